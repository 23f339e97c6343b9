"""Reading a body within its size, its deadline and its tenant's share of the memory."""

import asyncio

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from kitewell_gateway.http import Rejection

REQUEST_BYTES = 32 * 1024
"""What a request counts for beside its body, so that the room also bounds how many there are."""


class Room:
    """The bytes in flight in this process. No tenant gets more than a quarter of them."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._share = size // 4
        self._used: dict[str, int] = {}

    def take(self, tenant: str, size: int) -> None:
        used = self._used.get(tenant, 0) + size
        if used > self._share or size > self._free:
            raise Rejection(503, "Too many requests are under way at once", retry_after=1)
        self._used[tenant] = used
        self._free -= size

    def give_back(self, tenant: str, size: int) -> None:
        self._free += size
        self._used[tenant] -= size


class Space:
    """One request's part of the room, held while a `with` block lasts."""

    __slots__ = ("_room", "_size", "_tenant")

    def __init__(self, room: Room, tenant: str) -> None:
        self._room = room
        self._tenant = tenant

    def __enter__(self) -> "Space":
        self._room.take(self._tenant, REQUEST_BYTES)
        self._size = REQUEST_BYTES
        return self

    def __exit__(self, *_: object) -> None:
        self._room.give_back(self._tenant, self._size)

    def take(self, size: int) -> None:
        self._room.take(self._tenant, size)
        self._size += size


async def read_body(request: web.BaseRequest, limit: int, seconds: float, space: Space) -> bytes:
    """The body as it was sent. A client that asks first is told to send only now, after all checks on its headers."""
    stream = request.content
    if stream.exception():  # the client has left meanwhile
        raise Rejection(400, "The body was cut off")
    if stream.is_eof():
        body = stream.read_nowait()
        space.take(len(body))
    elif (request.content_length or 0) > limit:
        raise _too_large(limit)
    else:
        if request.version == HttpVersion11 and request.headers.get("expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            request.writer.output_size = 0
        body = await _read_slowly(request, limit, seconds, space)
    if len(body) > limit:
        raise _too_large(limit)
    return body


async def _read_slowly(request: web.BaseRequest, limit: int, seconds: float, space: Space) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            while len(body) <= limit and (chunk := await request.content.readany()):
                space.take(len(chunk))
                body += chunk
    except TimeoutError:
        raise Rejection(408, f"The body did not arrive within {seconds:g} s") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise Rejection(400, "The body was cut off") from None
    return bytes(body)


def _too_large(limit: int) -> Rejection:
    return Rejection(413, f"The body is above {limit // 1024} KiB")
