"""What programs and people rely on changes only on purpose.

After a change that is meant, run `UPDATE_SNAPSHOTS=1 pytest tests/contract`, and read the snapshots' diff.
"""

import importlib
import inspect
import json
import os
import pkgutil
import runpy
from pathlib import Path

import click
import msgspec
import pytest

import kitewell.cli
import kitewell.sdk
import kitewell.testing
import kitewell_gateway.cli
from kitewell.core.events import known_events
from kitewell.interfaces.api.openapi import document

SNAPSHOTS = Path(__file__).with_name("snapshots")


def as_json(value):
    return json.dumps(msgspec.to_builtins(value), indent=1, sort_keys=True, ensure_ascii=False) + "\n"


def helps(command, name, parent=None):
    context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=100)
    yield f"$ {context.command_path} --help\n{command.get_help(context)}\n"
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from helps(command.get_command(context, inner), inner, context)


def parameters(function):
    """Names and defaults. A robot's code does not depend on the annotations."""
    bare = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature(bare[1:]))


def public_names(module):
    """Its `__all__`, or else what it defines."""
    defined = (name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__)
    return sorted(getattr(module, "__all__", None) or (name for name in defined if not name.startswith("_")))


def sdk_names():
    inner = [each.name for each in pkgutil.iter_modules(kitewell.sdk.__path__)]
    modules = [f"kitewell.sdk.{name}" for name in inner]
    for module in (kitewell.sdk, *map(importlib.import_module, modules), kitewell.testing):
        for name in public_names(module):
            value = getattr(module, name)
            fields = getattr(value, "__struct_fields__", ())
            yield f"{module.__name__}.{name}" + (f": {', '.join(fields)}" if fields else "")
            for member, inside in inspect.getmembers(value) if inspect.isclass(value) else ():
                if not member.startswith("_") and (inspect.isfunction(inside) or isinstance(inside, property)):
                    yield f"    .{member}{parameters(inside) if inspect.isfunction(inside) else ''}"


CONTRACTS = {
    "openapi.json": lambda: as_json(document() | {"info": None}),
    "events.json": lambda: as_json(known_events()),
    "kitewell-help.txt": lambda: "\n".join(helps(kitewell.cli.main, "kitewell")),
    "gateway-help.txt": lambda: "\n".join(helps(kitewell_gateway.cli.main, "kitewell-gateway")),
    "sdk.txt": lambda: "\n".join(sdk_names()) + "\n",
}


def test_the_schemas_for_editors_are_current():
    for path, today in runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "schemas.py"))["files"]().items():
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(today, "utf-8", newline="\n")
        assert today.splitlines() == path.read_text("utf-8").splitlines()


@pytest.mark.parametrize("name", CONTRACTS)
def test_the_outside_is_as_it_was(name):
    today = CONTRACTS[name]()
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / name).write_text(today, "utf-8")
    assert today.splitlines() == (SNAPSHOTS / name).read_text("utf-8").splitlines()
