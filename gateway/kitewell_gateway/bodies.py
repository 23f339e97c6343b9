"""Reading a body within its size, its deadline and its tenant's share of the memory."""

import asyncio

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError

from kitewell_gateway.http import Rejection
from kitewell_gateway.memory_budget import Reservation, overloaded
from kitewell_gateway.spool import Spool
from kitewell_shared.protocol import MAX_BODY
from kitewell_shared.sizes import size_text


async def read_body(
    request: web.BaseRequest, limit: int, seconds: float, reservation: Reservation, spool: Spool | None = None
) -> bytes:
    """The body as it was sent. A client that asks first is told to send only now, after all checks on its headers.

    With a `spool`, a large body goes there, and the result is empty. Each of its parts gets `seconds`.
    """
    stream = request.content
    if stream.exception():  # the client has left meanwhile
        raise Rejection(400, "The body was cut off")
    if stream.is_eof() and not spool:
        body = stream.read_nowait()
        if len(body) > limit:
            raise too_large(limit)
        reservation.take(len(body))
        return body
    if (request.content_length or 0) > limit:
        raise too_large(limit)
    if request.version == HttpVersion11 and request.headers.get("expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        request.writer.output_size = 0
    return await _read_slowly(request, limit, seconds, reservation, spool)


async def _read_slowly(
    request: web.BaseRequest, limit: int, seconds: float, reservation: Reservation, spool: Spool | None
) -> bytes:
    body, deadline, aborted = bytearray(), asyncio.timeout(seconds), False
    reservations = [reservation, spool.reservation] if spool else [reservation]

    def abort() -> None:
        nonlocal aborted
        aborted = True
        if not deadline.expired():
            deadline.reschedule(0)

    async def move_part(spool: Spool) -> None:
        part = bytes(memoryview(body)[:MAX_BODY])
        del body[:MAX_BODY]
        await spool.append(part)
        reservation.give_back(len(part))

    for each in reservations:
        each.budget.begin_upload(each, abort)
    try:
        async with deadline:
            while chunk := await request.content.readany():
                if (spool.size if spool else 0) + len(body) + len(chunk) > limit:
                    raise too_large(limit)
                reservation.take(len(chunk))
                body += chunk
                while spool and len(body) > MAX_BODY:
                    await move_part(spool)
                    if not (aborted or deadline.expired()):
                        deadline.reschedule(asyncio.get_running_loop().time() + seconds)
    except TimeoutError:
        if aborted:  # to make room
            raise overloaded() from None
        what = f"The body's next {size_text(MAX_BODY)}" if spool and spool.size else "The body"
        raise Rejection(408, f"{what} did not arrive within {seconds:g} s") from None
    except (web.RequestPayloadError, HttpProcessingError, ConnectionError):
        raise Rejection(400, "The body was cut off") from None
    finally:
        for each in reservations:
            each.budget.end_upload(each)
    if spool and spool.size:
        await move_part(spool)
    return bytes(body)


def too_large(limit: int) -> Rejection:
    return Rejection(413, f"The body is above {size_text(limit)}")
