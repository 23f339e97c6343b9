"""One IMAP connection, with a deadline on every command. The only module that imports aioimaplib."""

import asyncio
import logging
import re
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from aioimaplib import aioimaplib

from kitewell.core.messages import Message, joined
from kitewell.features.mail.servers import SLOWEST_UPLOAD
from kitewell.features.mail.servers.errors import Refused, ServerError
from kitewell.features.mail.servers.imap_frames import Frames, TooLong
from kitewell.formats.mail.heading import one_line

logging.getLogger("aioimaplib").setLevel(logging.ERROR)  # below that it logs tokens and mails

Lines = list[bytes | bytearray]
"""An answer: lines as bytes, and literals as bytearray. The last line is the server's verdict."""

_LISTED = b"* LIST "
_EXTENDED_SEARCH = b"* ESEARCH "
_EXISTS = re.compile(rb"\* \d+ EXISTS", re.IGNORECASE)


class _Sasl(aioimaplib.Command):  # type: ignore[misc]
    """Answers the first challenge, and a second one, which only explains a refusal, with an empty line."""

    def __init__(self, wire: "Wire", mechanism: str, answer: str) -> None:
        super().__init__("AUTHENTICATE", wire.new_tag(), mechanism)
        self._wire = wire
        self._answer = answer

    def append_to_resp(self, line: bytes, result: str = "Pending") -> None:
        if line.startswith(b"+"):
            self._wire.send(self._answer)
            self._answer = ""
        else:
            super().append_to_resp(line, result)


class Wire(aioimaplib.IMAP4ClientProtocol):  # type: ignore[misc]
    """A connection for one task at a time. After any ServerError it is closed for good."""

    def __init__(self, timeout: float) -> None:
        super().__init__(asyncio.get_running_loop())
        self.new_mail = asyncio.Event()
        """Set when the server announces a mail, during whichever command, and when the connection ends."""
        self._timeout = timeout
        self._greeted = asyncio.Event()
        self._deadline: asyncio.Timeout | None = None
        self._ended: Message | None = None
        self._farewell = ""
        self._longer = 0.0
        self._frames = Frames()
        self._addressee: aioimaplib.Command | None = None
        """Of the last line, and so of a literal that follows."""
        self._continued: aioimaplib.Command | None = None
        """Set after a literal, since the next line is the rest of the one before."""

    @classmethod
    async def dial(cls, host: str, port: int, context: ssl.SSLContext | None, timeout: float) -> "Wire":
        wire = cls(timeout)
        try:
            async with asyncio.timeout(timeout):
                await wire.loop.create_connection(lambda: wire, host, port, ssl=context)
            async with wire._answered():
                await wire._greeted.wait()
        except BaseException:
            wire.end()
            raise
        return wire

    async def start_tls(self, host: str, context: ssl.SSLContext) -> None:
        await self.command("STARTTLS")
        self._frames, self._continued = Frames(), None  # nothing that came in plain text may pass as verified
        async with asyncio.timeout(self._timeout):
            self.transport: asyncio.Transport | None = await self.loop.start_tls(
                self.transport, self, context, server_hostname=host
            )

    async def command(self, name: str, *arguments: str, uid: bool = False, literal: bytes | None = None) -> Lines:
        """Send a command, whose arguments must be quoted already. Raises Refused for NO and BAD."""
        self.literal_data = literal
        size = () if literal is None else (f"{{{len(literal)}}}",)
        answers = "FETCH" if name == "STORE" else None
        command = aioimaplib.Command(
            name, self.new_tag(), *arguments, *size, prefix="UID" if uid else "", untagged_resp_name=answers
        )
        return await self._run(command, len(literal or b"") / SLOWEST_UPLOAD)

    async def authenticate(self, mechanism: str, answer: str) -> None:
        await self._run(_Sasl(self, mechanism, answer))

    async def idle(self, seconds: float) -> None:
        """Wait in IDLE until the server announces a mail, but no longer than `seconds`."""
        running = asyncio.create_task(self.execute(aioimaplib.Command("IDLE", self.new_tag())))
        accepted = asyncio.create_task(self.wait_for_idle_response())
        try:
            async with self._answered():
                await asyncio.wait([running, accepted], return_when=asyncio.FIRST_COMPLETED)
            await self.wait_for_new_mail(seconds)
            async with self._answered():
                if not running.done():
                    self.idle_done()
                await running
        finally:
            running.cancel()
            accepted.cancel()

    async def wait_for_new_mail(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.new_mail.wait()

    def end(self, reason: Message | None = None) -> None:
        if self._ended is None:
            reason = reason or Message("The IMAP server closed the connection")
            self._ended = Message("{reason}.", reason=joined(reason, self._farewell.rstrip("."), by=": "))
        if self.transport:
            self.transport.abort()
        self.new_mail.set()
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)

    async def _run(self, command: aioimaplib.Command, longer: float = 0) -> Lines:
        async with self._answered(longer):
            result, lines = await self.execute(command)
        if result != "OK":
            raise Refused(words(lines[-1]))
        if command.name in ("LOGIN", "AUTHENTICATE", "SELECT", "EXAMINE"):
            self.state = aioimaplib.SELECTED if command.name in ("SELECT", "EXAMINE") else aioimaplib.AUTH
        answer: Lines = lines
        return answer

    @asynccontextmanager
    async def _answered(self, longer: float = 0) -> AsyncIterator[None]:
        """Put a deadline on a command. aioimaplib would wait for ever on a connection that is silent or gone."""
        if self._ended:
            raise ServerError(self._ended)
        try:
            async with asyncio.timeout(self._timeout + longer) as self._deadline:
                self._longer = longer
                yield
        except TimeoutError:
            self._deadline = None
            self.end(Message("The IMAP server gave no answer within {seconds:g} s", seconds=self._timeout))
            raise ServerError(self._ended) from None
        finally:
            self._deadline = None

    def data_received(self, data: bytes) -> None:
        if self._deadline and not self._ended and not self._deadline.expired():
            self._deadline.reschedule(self.loop.time() + self._timeout + self._longer)
        try:
            for frame in self._frames.feed(data):
                if isinstance(frame, bytearray):
                    self._continued = self._addressee or aioimaplib.Command("IGNORED", "")
                    self._continued.append_to_resp(frame)
                else:
                    self._addressee, self._continued = self._handle_line(frame, self._continued), None
        except (aioimaplib.AioImapException, ValueError):
            self.end(Message("The server's answer is not IMAP"))
        except TooLong:
            self.end(Message("The server's answer is too long"))

    def connection_lost(self, error: Exception | None) -> None:
        self.end()

    def _handle_line(self, line: bytes, current: aioimaplib.Command | None) -> aioimaplib.Command | None:
        if current is None and line.startswith(b"* "):
            if _EXISTS.match(line):
                self.new_mail.set()
            elif line.upper().startswith(b"* BYE"):
                self._farewell = words(line[5:])
                self.end()
        if self.state != aioimaplib.CONNECTED:
            return super()._handle_line(line, current)
        if line.upper().startswith(b"* OK"):
            self.state = aioimaplib.NONAUTH
            self._greeted.set()
        else:
            self.end(Message("The server does not greet as an IMAP server does"))
        return None

    def _untagged_response(self, line: bytes) -> aioimaplib.Command | None:
        """aioimaplib drops every `* ` from a line, also that in a folder's name, and it ignores ESEARCH."""
        if line[: len(_EXTENDED_SEARCH)].upper() == _EXTENDED_SEARCH and (
            search := self.pending_async_commands.get("SEARCH")
        ):
            search.append_to_resp(line[len(b"* ") :])
            return search
        if line[: len(_LISTED)].upper() == _LISTED and (listing := self.pending_async_commands.get("LIST")):
            listing.append_to_resp(line[len(_LISTED) :])
            return listing
        return super()._untagged_response(line)


def words(line: Sequence[int]) -> str:
    """What a server said, fit for a message."""
    return one_line(bytes(line[:300]).decode(errors="replace")).rstrip(".") + "."


def quoted(text: str) -> str:
    return str(aioimaplib.quoted(text))
