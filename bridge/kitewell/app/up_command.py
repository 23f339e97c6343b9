"""`kitewell up`: its options."""

from collections.abc import Callable
from typing import TypeVar

import click

from kitewell.core.config.home import Home
from kitewell.interfaces.cli.session import loading, project_option, reported

T = TypeVar("T")


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="The address of the API and the console.  [127.0.0.1:8787]")
@click.option("--relay-listen", metavar="HOST:PORT", help="The embedded gateway's address.  [127.0.0.1:8788]")
@click.option("--public-url", metavar="URL", help="Where senders reach the embedded gateway.")
@project_option
def up(listen: str | None, relay_listen: str | None, public_url: str | None) -> None:
    """Run the bridge in the foreground."""
    with loading():
        from kitewell_shared import serving

        serving.import_aiohttp()
        from kitewell.app import up
        from kitewell.app.bridge import Options

    address = serving.Address.parse
    options = Options(_parsed(listen, address), _parsed(relay_listen, address), _parsed(public_url, serving.base_url))
    with reported():
        serving.run(up.up(Home.locate(), options))


def _parsed(text: str | None, parse: Callable[[str], T]) -> T | None:
    try:
        return parse(text) if text else None
    except ValueError as error:
        raise click.UsageError(str(error)) from None
