"""Makes sure that this bridge, and no copy of it, is the one that a hosted gateway serves."""

import asyncio
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from kitewell.core.config.standby import Reason
from kitewell.core.errors import Unavailable
from kitewell.features.webhooks.relay.client import Gateway, GatewayRefused, connect
from kitewell.features.webhooks.relay.link import Identity, Link
from kitewell_shared.files import write_whole
from kitewell_shared.protocol import MAX_TICKETS, Claim, Grant

CHECK_SECONDS = 3.0
"""How long a start waits for the gateway's answer before it goes on without one."""
RECLAIM_SECONDS = 1.0
"""The time that a running original has to take its place back from a clone that is starting."""
IDLE_SECONDS, BUSY_SECONDS = 600.0, 30.0
"""How often the ticket is replaced. A clone that is older than that is refused at once."""


class Displaced(Unavailable):
    """The gateway serves another bridge, and this home is now on standby."""


class Tickets(msgspec.Struct, frozen=True):
    serial: int = 0
    tickets: list[str] = msgspec.field(default_factory=lambda: ["first"])
    """The last one that was granted, and then each that was offered with no answer."""


class TicketFile:
    """The tickets by which a gateway tells this bridge from a clone of its disk. See `protocol.Claim`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._offered = False
        self._current = Tickets()
        with suppress(FileNotFoundError, msgspec.DecodeError):
            self._current = msgspec.json.decode(path.read_bytes(), type=Tickets)

    def offer(self) -> Tickets:
        """Add a new ticket, which is on the disk before it is sent. On a full disk the last one is offered again."""
        current = self._current
        if not self._offered and len(current.tickets) < MAX_TICKETS:
            with suppress(OSError):
                offer = Tickets(current.serial, [*current.tickets, os.urandom(16).hex()])
                write_whole(self._path, msgspec.json.encode(offer))
                self._current, self._offered = offer, True
        return self._current

    def granted(self, serial: int) -> str:
        """Record that the claim was granted, and return the ticket to show from now on."""
        ticket = self._current.tickets[-1]
        self._current, self._offered = Tickets(serial, [ticket]), False
        with suppress(OSError):  # what is on the disk names this ticket too
            write_whole(self._path, msgspec.json.encode(self._current))
        return ticket


class Claimant:
    def __init__(self, identity: Identity) -> None:
        self._identity = identity
        self._tickets = TicketFile(identity.home.keys / "gateway.tickets")
        self._granted_at = 0.0
        self.ticket: str | None = None
        """None while the gateway is the embedded one, or of a release that takes no claims."""

    @property
    def credentials(self) -> tuple[str, str | None]:
        """How each request from the bridge that is served begins. See `protocol.FromBridge`."""
        return self._identity.bridge_id, self.ticket

    def is_due(self, *, busy: bool) -> bool:
        return bool(self.ticket) and time.monotonic() - self._granted_at > (BUSY_SECONDS if busy else IDLE_SECONDS)

    async def claim(self, gateway: Gateway, *, reclaim: bool = False, wants_record: bool = False) -> Grant | None:
        identity, offer = self._identity, self._tickets.offer()
        claim = Claim(
            bridge_id=identity.bridge_id,
            public_key=identity.opener.public_key,
            serial=offer.serial,
            tickets=offer.tickets,
            take_over=identity.take_over_file.exists(),
            reclaim=reclaim,
            wants_record=wants_record,
        )
        try:
            grant = await gateway.claim(claim)
        except GatewayRefused as refused:
            if refused.answer != 409:
                raise
            identity.standby.enter(Reason.REFUSED)
            raise Displaced(identity.standby.message) from None
        self.ticket = self._tickets.granted(grant.serial) if grant else None
        self._granted_at = time.monotonic()
        return grant

    async def check_before_start(self, link: Link, *, was_running: bool) -> None:
        """Claim the device before the projects start, so that a clone is on standby before it repeats any work.

        A disk that was cloned while its bridge ran looks like one after a crash, until the original reclaims.
        """
        with suppress(Unavailable, OSError):  # also a timeout
            async with connect(link) as gateway, asyncio.timeout(CHECK_SECONDS) as deadline:
                if await self.claim(gateway) and was_running:
                    deadline.reschedule(asyncio.get_running_loop().time() + RECLAIM_SECONDS + CHECK_SECONDS)
                    await _let_original_reclaim()
                    await self.claim(gateway)


async def _let_original_reclaim() -> None:
    await asyncio.sleep(RECLAIM_SECONDS)
