"""Commands that call one route and print its result.

    token.declare("revoke", "DELETE /tokens/{name}", "End a token at once.", note="Revoked {name}.", offline=True)

Such a command does not import its operation, so it starts as quickly as `--help`. `tests/contract` checks that the
route exists and takes the command's parameters.
"""

import string
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypedDict, Unpack

import click

from kitewell.interfaces.cli.output import written
from kitewell.interfaces.cli.session import Session, path, say, with_session
from kitewell.interfaces.cli.wording import short, when
from kitewell.interfaces.spelling import PLACEHOLDER, camel_case, fill_path
from kitewell_shared.tables import plain

Text = str | Callable[[Any], Any]
"""A function of the result, or a template that names the result's fields and the command's parameters.

`{createdAt:when}` is a local time, `{title:40}` is cut to that width, and `{expiresAt:when|never}` has a word for an
empty value. A list is joined with spaces.
"""
Parameter = Callable[[Any], Any]
"""A `click.option(…)` or `click.argument(…)`."""


class Behaviour(TypedDict, total=False):
    done: Text
    """What it prints. With `columns`, the template that it prints in place of an empty table."""
    columns: Mapping[str, Text]
    """For a list: each heading with its cell. A template of one field needs no braces, as in `createdAt:when`."""
    note: Text
    """A remark on standard error, which `--json` also prints."""
    confirm: str
    """A question that must be answered with yes first. It adds `--yes`."""
    fixed: Mapping[str, Any]
    """Arguments that are always sent."""
    then: Callable[[Session, Any], object]
    """Called last, with the result."""
    offline: bool
    """Whether it also works while the bridge is stopped."""


class DeclaredCommand(click.Command):
    route: str


def declare(name: str, route: str, about: str, *parameters: Parameter, **behaviour: Unpack[Behaviour]) -> click.Command:
    """Make a command for a route such as `POST /tasks/{task}/assign`.

    Each value in the path is an argument. The other `parameters` are sent under their names, in camelCase, unless they
    were left out. With `limit_option` the command follows the list's pages, and with `output_option` it downloads.
    """
    run = with_session(behaviour.get("offline", False))(partial(_run, route, behaviour))
    in_path = [click.argument(value) for _, value in PLACEHOLDER.findall(route)]
    asking = [click.option("--yes", is_flag=True, help="Do not ask.")] if "confirm" in behaviour else []
    for parameter in reversed([*in_path, *asking, *parameters]):
        run = parameter(run)
    command = click.command(name, cls=DeclaredCommand, help=about)(run)
    command.route = route
    return command


def _run(route: str, behaviour: Behaviour, session: Session, /, yes: bool = False, **given: Any) -> None:
    if "confirm" in behaviour and not yes:
        click.confirm(_text(behaviour["confirm"], given, None), abort=True, err=True)
    result = _request(session, route, {**given, **behaviour.get("fixed", {})})
    done = behaviour.get("done", "")
    if columns := behaviour.get("columns"):
        cells = {heading: partial(_cell, cell) for heading, cell in columns.items()}
        session.show_table(result, cells, _text(done, given, None))
    elif result is not None or done:
        session.show(result, partial(_text, done, given))
    if note := _text(behaviour.get("note", ""), given, result):
        say(note)
    if "then" in behaviour:
        behaviour["then"](session, result)


def _request(session: Session, route: str, values: Mapping[str, Any]) -> Any:
    method, _, template = route.partition(" ")
    address, rest = fill_path(template, values, lambda value: path(value)[1:])
    sent = {camel_case(name): value for name, value in rest.items() if value not in (None, ())}
    if "output" in sent:
        with written(sent.pop("output")) as file:
            return session.download(address, file, **sent)
    if method == "GET" and "limit" in sent:
        return session.pages(address, **sent)
    return session.call(method, address, **{"query" if method in ("GET", "DELETE") else "body": sent})


def _text(text: Text, given: Mapping[str, Any], result: object) -> str:
    if callable(text):
        return str(text(result) or "")
    return _Template().vformat(text, (), {**given, **(result if isinstance(result, dict) else {})})


def _cell(cell: Text, item: Mapping[str, Any]) -> object:
    if callable(cell):
        return cell(item)
    return _text(cell if "{" in cell else f"{{{cell}}}", {}, item) or None


class _Template(string.Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        style, _, if_empty = format_spec.partition("|")
        if value in (None, "", []):
            return if_empty
        text = plain(" ".join(map(str, value)) if isinstance(value, list) else str(value))
        if style == "when":
            return when(text) or ""
        return short(text, int(style)) if style else text
