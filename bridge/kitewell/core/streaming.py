"""Reading a body within a limit, and sending a download."""

import asyncio
import logging
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import suppress
from urllib.parse import quote

from aiohttp import web

from kitewell.core.errors import Invalid, KitewellError, TooLarge
from kitewell.core.records import Download

log = logging.getLogger(__name__)

STALL_SECONDS = 60
MAX_SMALL_BODY = 4 * 1024 * 1024


async def body_chunks(request: web.BaseRequest) -> AsyncIterator[bytes]:
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    while not request.content.at_eof():
        try:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await request.content.readany()
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise Invalid("The request's body did not arrive whole.") from None
        yield chunk


async def small_body(request: web.BaseRequest, what: str, most: int | None = None) -> bytearray:
    most = most or MAX_SMALL_BODY
    body = await gathered(body_chunks(request), most)
    if body is None:
        raise TooLarge("{what} can be up to {max_small_body} MiB.", what=what, max_small_body=most // 1024**2)
    return body


async def gathered(chunks: AsyncIterable[bytes], most: int) -> bytearray | None:
    """Join the chunks. Returns None as soon as they come to more than `most` bytes."""
    content = bytearray()
    async for chunk in chunks:
        content += chunk
        if len(content) > most:
            return None
    return content


async def stream(request: web.BaseRequest, download: Download) -> web.StreamResponse:
    """Send a download. The content may be hostile, so the headers tell a browser never to run it."""
    headers = {
        "Content-Type": download.media_type,
        "Cache-Control": "no-store",
        "Cross-Origin-Resource-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    if download.file_name:
        headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(download.file_name, safe='')}"
    response = web.StreamResponse(headers=headers)
    with suppress(ConnectionError):
        await response.prepare(request)
        try:
            async for chunk in download.chunks:
                if request.transport is None:
                    break
                await response.write(chunk)
        except KitewellError as error:
            log.error("%s", error)
            # The status is sent, so only closing the connection tells the client that the body is incomplete.
            if request.transport:
                request.transport.abort()
    return response


async def whole(content: bytes) -> AsyncIterator[bytes]:
    """A download's chunks, for content that is small and at hand."""
    yield content
