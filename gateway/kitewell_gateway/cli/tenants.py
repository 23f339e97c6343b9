"""`kitewell-gateway tenant`."""

from collections import Counter
from collections.abc import Callable
from typing import TypeVar

import click
from msgspec.structs import astuple

from kitewell_gateway.cli import options
from kitewell_gateway.cli.options import db_option, json_option, name_argument, new_db_option, show, with_store
from kitewell_gateway.store.store import Store

Command = TypeVar("Command", bound=Callable[..., None])

_LIMITS: dict[str, tuple[Callable[[str], int], str]] = {
    "--rate": (options.count, "Requests a minute for each hook. A workflow can then only ask for fewer."),
    "--max-waiting": (options.count, "Requests that may wait for each device."),
    "--max-waiting-bytes": (options.size, "Their size, such as 500MiB."),
    "--max-hooks": (options.count, "Hooks of each device."),
    "--max-body": (options.body_size, "The largest body for any hook, such as 5MiB."),
}
_DEFAULT = 0
"""What `default` is read as, since None is an option that was not given."""


def limit_options(command: Command) -> Command:
    def or_default(parse: Callable[[str], int]) -> Callable[[str], int]:
        return lambda text: _DEFAULT if text.lower() == "default" else parse(text)

    for flag, (parse, text) in reversed(_LIMITS.items()):
        command = click.option(flag, type=or_default(parse), metavar="N|default", help=text)(command)
    return command


def _changes(limits: dict[str, int | None]) -> dict[str, int | None]:
    return {name: None if value == _DEFAULT else value for name, value in limits.items() if value is not None}


@click.group()
def tenant() -> None:
    """Keep tenants, and give them limits of their own."""


@tenant.command()
@name_argument
@new_db_option
@limit_options
def add(name: str, db: str, **limits: int | None) -> None:
    """Add a tenant. `device add --tenant` also does, with the gateway's limits."""
    with_store(db, lambda store: store.tenants.set(name, _changes(limits), new=True))
    click.echo(f"Added {name}.", err=True)


@tenant.command("set")
@name_argument
@db_option
@limit_options
def set_limits(name: str, db: str, **limits: int | None) -> None:
    """Change a tenant's limits, at once and on every node."""
    if not _changes(limits):
        raise click.UsageError(f"Name a limit to change: {', '.join(_LIMITS)}.")
    with_store(db, lambda store: store.tenants.set(name, _changes(limits)))
    click.echo(f"Changed {name}.", err=True)


@tenant.command()
@name_argument
@db_option
def remove(name: str, db: str) -> None:
    """Delete a tenant that has no devices."""
    with_store(db, lambda store: store.tenants.remove(name))
    click.echo(f"Removed {name}.", err=True)


@tenant.command("list")
@db_option
@json_option
def list_tenants(db: str, as_json: bool) -> None:
    """Show each tenant with its backlog and its own limits."""

    async def rows(store: Store) -> list[list[object]]:
        devices, waiting = Counter[str](), Counter[str]()
        for device in await store.devices():
            devices[device.ref.tenant] += 1
            waiting[device.ref.tenant] += device.waiting
        return [[t.name, devices[t.name], waiting[t.name], *astuple(t.limits)] for t in await store.tenants.all()]

    columns = ["name", "devices", "waiting", "rate", "maxWaiting", "maxWaitingBytes", "maxHooks", "maxBody"]
    show(columns, with_store(db, rows), as_json)
