"""The bridge's calls to its gateway."""

import io
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, TypeVar, cast

import aiohttp
import msgspec
from yarl import URL

from kitewell.core.config.connections import proxy_for, verifying
from kitewell.core.errors import Unavailable
from kitewell.core.messages import Message, joined
from kitewell.features.webhooks.relay.link import Link
from kitewell_shared import protocol

T = TypeVar("T")

TIMEOUT_SECONDS = 10.0
"""The silence, beyond a poll's own wait, after which the connection counts as dead."""


class GatewayRefused(Unavailable):
    def __init__(self, answer: int, body: bytes) -> None:
        reason = ""
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            reason = msgspec.json.decode(body, type=dict[str, str]).get("message", "")
        super().__init__(joined(Message("The gateway answered {status}.", status=answer), reason[:300]))
        self.answer = answer


class _UnknownRoute(Unavailable):
    pass


class Response(NamedTuple):
    status: int
    body: bytes
    answered_request: str | None
    """The id of a sender's request, if a hook with `respond` has taken it. Any status then means that it is stored."""


class Gateway:
    def __init__(self, link: Link, session: aiohttp.ClientSession) -> None:
        self._link = link
        self._session = session
        self._headers = {protocol.KEY_HEADER: link.key, "Content-Type": protocol.CONTENT_TYPE}

    async def announce(self, announcement: protocol.Announcement) -> protocol.Welcome:
        return await self._call(protocol.ANNOUNCE_PATH, announcement, protocol.Welcome, 0)

    async def claim(self, claim: protocol.Claim) -> protocol.Grant | None:
        """Claim the device. Returns None if the gateway is of a release that takes no claims."""
        try:
            return await self._call(protocol.CLAIM_PATH, claim, protocol.Grant, 0)
        except _UnknownRoute:
            return None

    async def poll(self, poll: protocol.Poll) -> protocol.Batch:
        return await self._call(protocol.POLL_PATH, poll, protocol.Batch, poll.wait)

    async def large(self, poll: protocol.LargePoll) -> list[protocol.LargeMessage]:
        return await self._call(protocol.LARGE_PATH, poll, list[protocol.LargeMessage], 0)

    async def part(self, request: protocol.PartRequest) -> bytes | None:
        part: bytes | None = await self._call(protocol.PART_PATH, request, cast(Any, bytes | None), 0)
        return part

    async def answer(self, answer: protocol.SealedAnswer) -> bool:
        return await self._call(protocol.ANSWER_PATH, answer, bool, 0)

    async def report(self, report: protocol.Report) -> None:
        with suppress(_UnknownRoute):  # the gateway is of a release that takes no reports
            await self._call(protocol.REPORT_PATH, report, type(None), 0)

    async def post(self, path: str, headers: Mapping[str, str], body: bytes, wait: float = 0) -> Response:
        timeout = aiohttp.ClientTimeout(total=600, connect=TIMEOUT_SECONDS, sock_read=wait + TIMEOUT_SECONDS)
        url = URL(self._link.url + path)
        try:
            # A redirect would take the device key to a host that nobody configured.
            async with self._session.post(
                url,
                data=io.BytesIO(body) if len(body) > protocol.MAX_BODY else body,
                headers=headers,
                timeout=timeout,
                allow_redirects=False,
            ) as got:
                content = await got.read()
        except TimeoutError:
            raise Unavailable("{url} did not answer in time.", url=self._link.url) from None
        except aiohttp.ClientError as error:
            cause = error if isinstance(error, OSError) else type(error).__name__  # others may quote a proxy's password
            raise Unavailable("{url} cannot be reached: {cause}", url=self._link.url, cause=cause) from None
        response = Response(got.status, content, got.headers.get(protocol.ANSWERED_HEADER))
        if got.status >= 300 and not response.answered_request:
            raise GatewayRefused(got.status, content)
        return response

    async def _call(self, path: str, request: object, answer: type[T], wait: float) -> T:
        try:
            response = await self.post(path, self._headers, msgspec.msgpack.encode(request), wait)
            return msgspec.msgpack.decode(response.body, type=answer)
        except GatewayRefused as refused:
            if refused.answer == 401 and self._link.from_environment:
                raise Unavailable(
                    "The gateway does not know the key in KITEWELL_DEVICE_KEY, or has revoked it."
                ) from None
            if refused.answer != 404:
                raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            pass
        raise _UnknownRoute(
            "{url} does not answer like a Kitewell gateway. Give its base URL, not a hook's.", url=self._link.url
        )


@asynccontextmanager
async def connect(link: Link) -> AsyncIterator[Gateway]:
    url = URL(link.url)
    connector = aiohttp.TCPConnector(ssl=verifying(None) if url.scheme == "https" else True)
    async with aiohttp.ClientSession(
        connector=connector, proxy=proxy_for(url.origin()), cookie_jar=aiohttp.DummyCookieJar()
    ) as session:
        yield Gateway(link, session)
