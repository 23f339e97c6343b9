"""`kitewell-gateway key`, and where the gateway's key comes from."""

import os
from pathlib import Path

import click

from kitewell_gateway.cli.options import db_option, with_store
from kitewell_gateway.store import is_url
from kitewell_shared.files import read_or_create
from kitewell_shared.ids import new_token


def gateway_key(db: str, *, may_create: bool = True) -> bytes:
    if keys := os.environ.get("KITEWELL_GATEWAY_KEY", "").strip():
        return os.fsencode(keys)
    if is_url(db):
        raise click.UsageError("Set KITEWELL_GATEWAY_KEY, the same on every node. `key new` prints one.")
    if not (may_create or os.path.exists(f"{db}.key")):
        raise click.UsageError("Set KITEWELL_GATEWAY_KEY to the key that the gateway runs with.")
    try:
        return read_or_create(Path(f"{db}.key"), lambda: new_token().encode())
    except OSError as error:
        raise click.ClickException(f"The key file {db}.key cannot be used: {error.strerror}") from None


@click.group()
def key() -> None:
    """Make and replace the key under which senders' secrets are stored."""


@key.command()
def new() -> None:
    """Print a new key."""
    click.echo(new_token())


@key.command()
@db_option
def rotate(db: str) -> None:
    """Encrypt every secret again under the first key of KITEWELL_GATEWAY_KEY=NEW,OLD."""
    from kitewell_gateway.keys import Keys

    keys = gateway_key(db)
    done, unreadable = with_store(db, lambda store: Keys(keys).rotate(store))
    click.echo(f"{done} secrets are now under the first key.", err=True)
    if unreadable:
        raise click.ClickException(
            f"{unreadable} secrets are under none of these keys. Add the old key, or wait until their devices connect."
        )
