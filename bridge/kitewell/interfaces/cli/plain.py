"""Makes a command from an operation that declares a `Command`. Its signature gives the arguments and options."""

import inspect
import re
import typing
from collections.abc import Iterable, Iterator
from typing import Any

import click
from msgspec import Meta

from kitewell.core.features import Feature
from kitewell.core.operations import Command, Operation, declared_in
from kitewell.interfaces.cli.declared import declare
from kitewell.interfaces.spelling import PLACEHOLDER, camel_case


def plain_commands(feature: Feature, modules: Iterable[str]) -> Iterator[tuple[list[str], click.Command]]:
    """A feature's declared commands, each with its words, such as `["tasks", "complete"]`."""
    for module in modules:
        for declared in declared_in(feature.module(module)):
            if declared.command:
                yield declared.command.words.split(), _command(declared, declared.command)


def _command(declared: Operation, command: Command) -> click.Command:
    route = declared.routes[0]
    not_asked = {"cursor", *route.fixed, *(camel_case(name) for _, name in PLACEHOLDER.findall(route.path))}
    parameters = list(inspect.signature(declared.function).parameters.values())[len(declared.supplied) :]
    return declare(
        command.words.split()[-1],
        f"{route.method} {PLACEHOLDER.sub(_argument_name, route.path)}",
        inspect.getdoc(declared.function) or "",
        *(_parameter(each) for each in parameters if camel_case(each.name) not in not_asked),
        done=command.done,
        columns=command.columns,
        note=command.note,
        offline=command.offline,
    )


def _argument_name(placeholder: re.Match[str]) -> str:
    """`{id:task_id}` and `{taskId}` are the argument TASK."""
    return "{" + re.sub(r"([A-Z])", r"_\1", placeholder[2]).lower().removesuffix("_id") + "}"


def _parameter(parameter: inspect.Parameter) -> Any:
    """The click argument or option for a parameter. `Annotated[…, Meta(description=…)]` gives an option its help."""
    if parameter.default is parameter.empty:
        return click.argument(parameter.name, metavar=parameter.name.removesuffix("_id").upper())
    parts = list(_parts(parameter.annotation))
    about = next((part.description for part in parts if isinstance(part, Meta) and part.description), None)
    option = f"--{parameter.name.replace('_', '-')}"
    if parameter.default is False:
        return click.option(option, is_flag=True, help=about)
    choices = [part for part in parts if isinstance(part, str)]
    kind = click.Choice(choices, case_sensitive=False) if choices else None
    return click.option(option, type=kind, default=parameter.default, show_default=True, help=about)


def _parts(annotation: object) -> Iterator[object]:
    """All that a type is made of, such as its literal values and its metadata."""
    for part in typing.get_args(annotation):
        yield part
        yield from _parts(part)
