"""Lets requests that follow each other closely share their connections, which saves each its TLS handshake."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp

from kitewell.core.outbox import client

IDLE_SECONDS = 1
"""Less than servers commonly keep an idle connection open."""


class _Pool:
    """Closes itself once no one uses it."""

    def __init__(self) -> None:
        self.session = client.new_session(aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS))
        self.users = 0
        self.was_used = True
        self._closing = asyncio.create_task(self._close_when_idle())

    async def _close_when_idle(self) -> None:
        try:
            while self.users or self.was_used:
                self.was_used = False
                await asyncio.sleep(IDLE_SECONDS)
        finally:
            del _pools[asyncio.get_running_loop()]
            await self.session.close()


_pools: dict[asyncio.AbstractEventLoop, _Pool] = {}


@asynccontextmanager
async def shared_session() -> AsyncIterator[aiohttp.ClientSession]:
    """A request fails if its server closes a kept connection just then, so this is for those that will be retried."""
    loop = asyncio.get_running_loop()
    pool = _pools[loop] = _pools.get(loop) or _Pool()
    pool.users += 1
    try:
        yield pool.session
    finally:
        pool.users -= 1
        pool.was_used = True
