"""`kitewell-gateway device`."""

import json
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import click

from kitewell_gateway.cli import options
from kitewell_gateway.cli.keys import gateway_key
from kitewell_gateway.cli.options import db_option, json_option, name_argument, new_db_option, show, with_store
from kitewell_gateway.expiry import has_served
from kitewell_gateway.keys import ALERT, Keys
from kitewell_gateway.silence import send_alert
from kitewell_gateway.store.interface import Device
from kitewell_gateway.store.store import Store
from kitewell_gateway.store.watches import Watch
from kitewell_shared import alerts
from kitewell_shared.durations import duration_text
from kitewell_shared.ids import new_token, token_hash

tenant_option = click.option("--tenant", type=options.name, default="default", show_default=True, help="Whose it is.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask.")


@click.group()
def device() -> None:
    """Give devices their keys, see how they are doing, and get alerts about them."""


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


@device.command("set")
@name_argument
@db_option
@tenant_option
@click.option("--silent-after", type=options.duration, metavar="DURATION", help="When silence is news.  [10m]")
@click.option("--alert", metavar="URL|off", help="An apprise URL. With -, it is read from standard input.")
def set_watch(name: str, db: str, tenant: str, silent_after: float | None, alert: str | None) -> None:
    """Get an alert when a device goes silent, when it is back, and before its requests expire."""
    if silent_after is None and alert is None:
        raise click.UsageError("Name what to change: --silent-after, --alert.")
    url = (sys.stdin.readline() if alert == "-" else alert or "").strip()

    async def change(store: Store) -> Watch | None:
        found = await store.device(tenant, name)
        locked = None if alert is None else b""
        if alert is not None and url.lower() != "off":
            if not await alerts.is_url(url):
                raise click.UsageError("--alert takes a URL that apprise knows, such as ntfys://ntfy.example.com/ops.")
            locked = (await _keys_in_use(store, db)).lock(url.encode(), ALERT)
        await store.watches.set(found.ref, silent_after, locked)
        return await _watch_of(store, found)

    if watch := with_store(db, change):
        after = duration_text(watch.device.silent_after or 0)
        click.echo(
            f"An alert goes out once {name} has been silent for {after}. `device test-alert` tries it.", err=True
        )
    else:
        click.echo(f"No alert goes out about {name}. `--alert URL` names an address.", err=True)


@device_command
def test_alert(name: str, db: str, tenant: str) -> None:
    """Send a test to a device's address for alerts."""

    async def send(store: Store) -> str | None:
        if not (watch := await _watch_of(store, await store.device(tenant, name))):
            return f"{name} has no address for alerts. `device set --alert URL` gives it one."
        text = f"This is a test. Alerts about the device {name} reach you here."
        return await send_alert(await _keys_in_use(store, db), watch, "a test", text)

    if problem := with_store(db, send):
        raise click.ClickException(problem)
    click.echo("Sent.", err=True)


async def _watch_of(store: Store, found: Device) -> Watch | None:
    return next((watch for watch in await store.watches.all() if watch.device.ref == found.ref), None)


async def _keys_in_use(store: Store, db: str) -> Keys:
    """The keys that the nodes have. A new key file would be wrong for a gateway that got its key from the variable."""
    return Keys(gateway_key(db, may_create=not await has_served(store)))


@device.command("list")
@db_option
@click.option("--tenant", type=options.name, help="Only this tenant's.")
@json_option
def list_devices(db: str, tenant: str | None, as_json: bool) -> None:
    """Show whether each device is online, with its backlog, its version and how much needs attention there."""

    async def read(store: Store) -> list[dict[str, Any]]:
        watches = {watch.device.ref: watch for watch in await store.watches.all()}
        return [_described(d, watches.get(d.ref)) for d in await store.devices() if tenant in (None, d.ref.tenant)]

    devices = with_store(db, read)
    if as_json:
        click.echo(json.dumps(devices, indent=2))
        return
    columns = ["tenant", "name", "state", "lastContact", "waiting", "version", "attention", "alert"]
    rows = [{**each, "state": _state_text(each), "alert": _alert_text(each)} for each in devices]
    show(columns, [[row[column] for column in columns] for row in rows], as_json=False)


def _described(found: Device, watch: Watch | None) -> dict[str, Any]:
    contact = found.last_contact and datetime.fromtimestamp(found.last_contact, UTC).isoformat(timespec="seconds")
    online = bool(found.key_hash) and found.is_online(time.time())
    return {
        "tenant": found.ref.tenant,
        "name": found.name,
        "state": "active" if found.key_hash else "revoked",
        "presence": "online" if online else "silent",
        "lastContact": contact,
        "waiting": found.waiting,
        "waitingBytes": found.waiting_bytes,
        "version": found.version,
        "attention": found.attention,
        "alertAfter": found.silent_after if watch else None,
        "alertFailures": watch.failures if watch else 0,
    }


def _state_text(found: dict[str, Any]) -> str:
    if found["state"] == "revoked":
        return "revoked"
    if found["presence"] == "online":
        return "online"
    return f"silent since {found['lastContact']}" if found["lastContact"] else "never connected"


def _alert_text(found: dict[str, Any]) -> str | None:
    if found["alertFailures"]:
        return "cannot be sent"
    return f"after {duration_text(found['alertAfter'])}" if found["alertAfter"] else None
