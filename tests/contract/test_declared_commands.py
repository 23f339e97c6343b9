"""A declared command names its route as text, so these tests hold it to the operation."""

import click
import msgspec
import pytest
from click.testing import CliRunner

from kitewell.cli import main
from kitewell.core.arguments import arguments_type
from kitewell.core.features import features
from kitewell.interfaces.api.endpoints import PREFIX, find_endpoint
from kitewell.interfaces.cli.declared import DeclaredCommand, declare
from kitewell.interfaces.cli.groups import SUBCOMMANDS
from kitewell.interfaces.cli.session import Session
from kitewell.interfaces.spelling import PLACEHOLDER, camel_case


def declared_under(command):
    if isinstance(command, DeclaredCommand):
        yield command
    elif isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from declared_under(command.get_command(None, name))


@pytest.mark.parametrize("feature", features().values(), ids=features())
def test_a_declared_command_fits_an_operation_of_a_feature_that_it_may_use(feature):
    allowed = [features()[name] for name in (feature.name, *feature.depends_on)]
    modules = {each.module(name).__name__ for each in allowed for name in each.operations}
    added = {key: SUBCOMMANDS[key] for key in SUBCOMMANDS.keys()}  # noqa: SIM118
    found = {each for name in feature.commands for each in declared_under(main.get_command(None, name))}
    found -= {command for commands in added.values() for command in commands}
    for key in feature.extends.get("subcommands", ()):
        found |= {each for command in added[key] for each in declared_under(command)}
    for command in found:
        method, path = command.route.split()
        function = find_endpoint(method, PREFIX + PLACEHOLDER.sub("x", path))[0].operation.function
        takes = {field.encode_name for field in msgspec.structs.fields(arguments_type(function, "camel"))}
        own = {"yes", "output", *(name for _, name in PLACEHOLDER.findall(path))}
        sent = {camel_case(each.name) for each in command.params if each.expose_value and each.name not in own}
        assert (sent - takes, function.__module__ in modules) == (set(), True), command.route


@pytest.fixture
def answer(monkeypatch):
    """Make every call answer with a value, and return the list of calls."""

    def answer_with(value):
        calls = []
        monkeypatch.setattr(Session, "call", lambda _, *request, **parts: calls.append((*request, parts)) or value)
        return calls

    return answer_with


def test_cells_are_shortened_joined_and_filled_in(answer):
    answer([{"title": "A long\x1b title", "tags": ["a", "b"], "endsAt": None, "count": 0, "owner": None}])
    columns = {"title": "title:8", "tags": "tags", "ends": "endsAt:when|never", "n": "{count}x", "owner": "owner"}
    result = CliRunner().invoke(declare("list", "GET /things", "List.", columns=columns))
    assert result.stdout.splitlines()[1] == "A long …  a b   never  0x  -"


def test_nothing_is_sent_before_a_yes(answer):
    calls = answer(None)
    command = declare("drop", "DELETE /things/{name}", "Drop.", confirm="Drop {name}?", note="Dropped {name}.")
    assert (CliRunner().invoke(command, ["a/b"], input="n\n").exit_code, calls) == (1, [])
    result = CliRunner().invoke(command, ["a/b", "--yes"])
    assert (result.stdout, result.stderr, calls) == ("", "Dropped a/b.\n", [("DELETE", "/things/a%2Fb", {"query": {}})])
