"""`kitewell-gateway serve`."""

import gc
import logging
import socket
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from importlib.util import find_spec

import click

from kitewell_gateway.cli import options
from kitewell_gateway.cli.keys import gateway_key
from kitewell_gateway.cli.options import new_db_option, with_store
from kitewell_gateway.counts import Counts
from kitewell_gateway.logs import start_logging
from kitewell_gateway.store.interface import Limits
from kitewell_gateway.store.store import Store
from kitewell_shared import serving
from kitewell_shared.open_files import raise_open_files_limit
from kitewell_shared.protocol import PLAIN_RATE, VERIFIED_RATE
from kitewell_shared.serving import Address

log = logging.getLogger(__name__)
DEFAULTS = Limits()


@click.command(context_settings={"auto_envvar_prefix": "KITEWELL_GATEWAY", "show_default": True})
@new_db_option
@click.option("--listen", type=Address.parse, default="127.0.0.1:8788", metavar="HOST:PORT")
@click.option("--public-url", type=serving.base_url, metavar="URL", help="Where senders reach this gateway.")
@click.option("--metrics-listen", type=Address.parse, metavar="HOST:PORT", help="Serve Prometheus metrics here.")
@click.option("--workers", type=click.IntRange(1, 256), default=1, help="Processes that share the address.")
@click.option("--log-format", type=click.Choice(["text", "json"], case_sensitive=False), default="text")
@click.option(
    "--rate",
    type=options.count,
    show_default=f"{VERIFIED_RATE} if it verifies its sender, else {PLAIN_RATE}",
    help="Requests a minute for each hook. A workflow can then only ask for fewer.",
)
@click.option(
    "--max-waiting", type=options.count, default=DEFAULTS.max_waiting, help="Requests that may wait for a device."
)
@click.option("--max-waiting-bytes", type=options.size, default="1GiB", help="Their size.")
@click.option("--max-body", type=options.body_size, default="25MiB", help="The largest body that any hook takes.")
@click.option("--max-connections", type=options.count, default=DEFAULTS.max_connections, help="Of each worker.")
def serve(
    db: str,
    listen: Address,
    public_url: str | None,
    metrics_listen: Address | None,
    workers: int,
    log_format: str,
    rate: int | None,
    max_waiting: int,
    max_waiting_bytes: int,
    max_body: int,
    max_connections: int,
) -> None:
    """Run the gateway until it is stopped. Each option is also a variable, such as KITEWELL_GATEWAY_PUBLIC_URL."""
    serving.import_aiohttp()
    from kitewell_gateway import app

    if metrics_listen and not find_spec("prometheus_client"):
        raise click.UsageError("Metrics need prometheus-client. Install Kitewell with its extra, `kitewell[postgres]`.")
    if workers > 1 and sys.platform == "win32":
        raise click.UsageError("Windows cannot share an address among workers. Leave out --workers.")
    start_logging(log_format == "json")
    key, counts = gateway_key(db), Counts(workers)
    limits = Limits(rate, max_waiting, max_waiting_bytes, max_body=max_body, max_connections=max_connections)
    listener, metrics_listener = _listen(listen), _listen(metrics_listen) if metrics_listen else None
    raise_open_files_limit(sys.maxsize)

    def announce() -> None:
        if metrics_listener:
            log.info("Metrics are at %s/metrics", serving.local_url(metrics_listener))
        log.info("Listening on %s", serving.local_url(listener))

    def work(number: int, ready: Callable[[], None]) -> None:
        async def run(store: Store) -> None:
            stop = serving.stop_on_signal()
            async with AsyncExitStack() as stack:
                if metrics_listener:
                    from kitewell_gateway.metrics import serve_metrics

                    await stack.enter_async_context(serve_metrics(store, counts, metrics_listener))
                await stack.enter_async_context(app.serve(store, key, listener, limits, public_url, counts))
                # Requests in flight are many small objects that die young, and need no collector.
                gc.freeze()
                gc.set_threshold(20_000)
                ready()
                await stop.wait()
                log.info("Stopping, once the requests under way are answered")

        counts.use_row(number)
        try:
            with_store(db, run)
        except click.ClickException as error:
            log.error("%s", error.message)
            sys.exit(1)

    if workers == 1:
        work(0, announce)
    else:
        from kitewell_gateway.workers import supervise

        sys.exit(0 if supervise(workers, work, announce, listener) else 1)


def _listen(address: Address) -> socket.socket:
    try:
        return address.listen()
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {address}: {error.strerror}") from None
