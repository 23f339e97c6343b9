"""The bridge's own HTTP server, for the REST API and the console."""

import socket
from collections.abc import AsyncIterator, Awaitable
from contextlib import ExitStack, asynccontextmanager
from functools import cache, partial

from aiohttp import web

from kitewell.core.config.device import Tls
from kitewell.core.device import Device
from kitewell.core.errors import KitewellError
from kitewell.interfaces.api.server import Api
from kitewell_shared.connections import BoundedServer, Handler
from kitewell_shared.ids import new_token
from kitewell_shared.open_files import open_files_limit
from kitewell_shared.serving import Address, is_loopback, local_url

MAX_CONNECTIONS = 4096


def max_connections() -> int:
    """The limit for each of the bridge's servers, which leaves most open files to projects and their runs."""
    return min(MAX_CONNECTIONS, open_files_limit() // 8)


def listen(address: Address, option: str) -> socket.socket:
    try:
        return address.listen()
    except OSError as error:
        raise KitewellError(
            "Cannot listen on {address}: {reason}. Choose another with {option}.",
            address=address,
            reason=error.strerror,
            option=option,
        ) from None


@asynccontextmanager
async def serve_api(device: Device, address: Address, tls: Tls | None) -> AsyncIterator[dict[str, str]]:
    """Serve the API, and yield what the CLI needs: a plain HTTP address on loopback, and the owner's token."""
    token = new_token("kwo_")
    server = BoundedServer(_handler(device, token), max_connections(), keepalive_timeout=75)
    runner = web.ServerRunner(server, shutdown_timeout=1)
    with ExitStack() as sockets:
        context = None
        if tls:
            from kitewell.app.certificate import renewing_context

            context = renewing_context(device.home.root / tls.cert, device.home.root / tls.key)
        main = local = sockets.enter_context(listen(address, "--listen"))
        await runner.setup()
        try:
            await web.SockSite(runner, main, ssl_context=context).start()
            if tls or not is_loopback(address.host):
                local = sockets.enter_context(listen(Address("127.0.0.1", 0), "--listen"))
                await web.SockSite(runner, local).start()
            device.api_url = local_url(main, "https" if tls else "http")
            if device.running:
                sockets.callback(setattr, device, "follow_office", None)
                device.follow_office = partial(_follow_office, device, runner)
            yield {"url": local_url(local), "token": token}
        finally:
            await runner.cleanup()


async def _follow_office(device: Device, runner: web.ServerRunner) -> None:
    if device.settings.office or device.office:
        from kitewell.app.office import OfficeListener  # few bridges need it

        await device.part(OfficeListener).follow(runner)


def _handler(device: Device, owner_token: str) -> Handler:
    api = Api(device, owner_token)

    @cache
    def console() -> Handler:
        from kitewell.interfaces.console.server import (
            Console,  # only now, so that a bridge which no one looks at stays small
        )

        return Console(device).handle

    def handle(request: web.BaseRequest) -> Awaitable[web.StreamResponse]:
        for_console = device.running and not request.rel_url.raw_path.startswith("/api/")
        return console()(request) if for_console else api.handle(request)

    return handle
