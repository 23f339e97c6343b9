"""`kitewell-gateway device`."""

from collections.abc import Callable
from datetime import UTC, datetime

import click

from kitewell_gateway.cli import options
from kitewell_gateway.cli.options import db_option, json_option, name_argument, new_db_option, show, with_store
from kitewell_shared.ids import new_token, token_hash

tenant_option = click.option("--tenant", type=options.name, default="default", show_default=True, help="Whose it is.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


@click.group()
def device() -> None:
    """Give devices their keys, and take them away."""


def device_command(command: Callable[..., None]) -> click.Command:
    return device.command()(name_argument(db_option(tenant_option(command))))


@device.command()
@name_argument
@new_db_option
@tenant_option
def add(name: str, db: str, tenant: str) -> None:
    """Add a device, and print its key once."""
    key = new_token("kwd_")
    with_store(db, lambda store: store.add_device(tenant, name, token_hash(key)))
    click.echo(key)


@device_command
def rotate(name: str, db: str, tenant: str) -> None:
    """Replace a device's key, and print the new one once. Its hooks and backlog stay."""
    key = new_token("kwd_")
    with_store(db, lambda store: store.set_device_key(tenant, name, token_hash(key)))
    click.echo(key)


@device_command
def revoke(name: str, db: str, tenant: str) -> None:
    """End a device's key and its hooks' URLs. `rotate` brings them back."""
    with_store(db, lambda store: store.set_device_key(tenant, name, None))
    click.echo(f"Revoked {name}.", err=True)


@device_command
@yes_option
def reset(name: str, db: str, tenant: str, yes: bool) -> None:
    """Let a device that lost its state pin a new encryption key."""
    if not yes:
        _confirm(db, tenant, name, "are sealed to the old key and will be lost")
    dropped = with_store(db, lambda store: store.unpin_device(tenant, name))
    click.echo(f"Reset {name}, and dropped {dropped} unreadable requests.", err=True)


@device_command
@yes_option
def remove(name: str, db: str, tenant: str, yes: bool) -> None:
    """Delete a device, with its hooks and its backlog."""
    if not yes:
        _confirm(db, tenant, name, "will be deleted with the device")
    dropped = with_store(db, lambda store: store.remove_device(tenant, name))
    click.echo(f"Removed {name}, and dropped {dropped} requests.", err=True)


def _confirm(db: str, tenant: str, name: str, fate: str) -> None:
    waiting = with_store(db, lambda store: store.device(tenant, name)).waiting
    click.confirm(f"{waiting} waiting requests {fate}. Go on?", abort=True, err=True)


@device.command("list")
@db_option
@click.option("--tenant", type=options.name, help="Only this tenant's.")
@json_option
def list_devices(db: str, tenant: str | None, as_json: bool) -> None:
    """Show each device with its last contact and its backlog."""
    rows = [
        [
            d.ref.tenant,
            d.name,
            "active" if d.key_hash else "revoked",
            d.last_contact and datetime.fromtimestamp(d.last_contact, UTC).isoformat(timespec="seconds"),
            d.waiting,
        ]
        for d in with_store(db, lambda store: store.devices())
        if tenant in (None, d.ref.tenant)
    ]
    show(["tenant", "name", "state", "lastContact", "waiting"], rows, as_json)
