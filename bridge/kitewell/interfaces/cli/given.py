"""Parses a command's input: key-value pairs, and files to send."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import click


def key_values(pairs: Iterable[str], parameter: str) -> dict[str, str]:
    values = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            message = f"{pair!r} is not KEY=VALUE. Put a value with spaces in quotes."
            raise click.BadParameter(message, param_hint=parameter)
        values[key] = value
    return values


def json_in(file: BinaryIO) -> Any:
    """The value in the file of `--payload`."""
    try:
        return json.loads(file.read())
    except ValueError as error:
        raise click.UsageError(f"The payload is not JSON: {error}.") from None


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    return iter(partial(file.read, 1024**2), b"")


def _ids(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return [id.strip() for each in given for id in each.split(",") if id.strip()] if given else None


only_option = click.option(
    "--only", multiple=True, metavar="ID...", callback=_ids, help="The only workflows and robots to run and see."
)


class OnlyCommand(click.Command):
    """Reads `NAME --only a b` as `NAME --only a --only b`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled: list[str] = []
        for word in args:
            follows_id = spelled[-2:-1] == ["--only"] or "".join(spelled[-1:]).startswith("--only=")
            repeats = follows_id and not word.startswith("-") and not args[0].startswith("-")
            spelled += ["--only", word] if repeats else [word]
        return super().parse_args(ctx, spelled)
