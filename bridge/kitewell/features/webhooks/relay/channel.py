"""The long poll: announce the hooks, fetch a batch, commit it, and acknowledge it with the next poll."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from kitewell.core.config.standby import Reason
from kitewell.core.device import Device
from kitewell.core.errors import Unavailable
from kitewell.core.messages import Advice, Message
from kitewell.core.store import tokens
from kitewell.core.store.tokens import SavedToken
from kitewell.core.supervisor import Health
from kitewell.features.webhooks.relay.access_record import AccessRecord
from kitewell.features.webhooks.relay.claiming import Claimant, Displaced
from kitewell.features.webhooks.relay.client import Gateway, GatewayRefused, connect
from kitewell.features.webhooks.relay.intake import Intake, Opened, opened
from kitewell.features.webhooks.relay.large_bodies import LargeBodies
from kitewell.features.webhooks.relay.link import Identity, Link
from kitewell.features.webhooks.relay.reporting import report_forever
from kitewell.features.webhooks.relay.routing import NoProject, route, unknown_hooks
from kitewell.features.webhooks.relay.senders import WaitingSenders
from kitewell_shared.protocol import MAX_BATCH, MAX_WAIT, Announcement, Batch, Grant, Hook, Notice, Poll

log = logging.getLogger(__name__)

DEFER_SECONDS = 3.0
PAUSE_AFTER_SMALL_BATCH = 0.003
"""In seconds. The batch's runs get the processor before the next poll does, and further requests gather."""
ANNOUNCE_SECONDS = 600.0
"""Hooks are announced this often even if nothing has changed here, since the gateway may have been restored."""
_CLONE = Message(
    "A clone of this bridge, as from a copied disk or virtual machine, has contacted the gateway. This bridge is still "
    "the one that is served, and the clone holds its work."
)


class _Announced(NamedTuple):
    """The hooks are announced again whenever any of this changes."""

    hooks: list[Hook]
    tokens: list[SavedToken]
    unknown_hooks: set[str]


class Relay:
    def __init__(self, device: Device) -> None:
        self.identity = identity = Identity(device.home, device.vault, device.standby)
        self.claimant = Claimant(identity)
        self.senders = WaitingSenders(self.claimant)
        self._large = LargeBodies(
            identity.opener, self.claimant, lambda whole: self._store(whole.message.group, [whole], [])
        )
        self._record = AccessRecord(identity.vault)
        self._turn = asyncio.Lock()
        """Keeps a claim from replacing the ticket of an announcement that is under way."""
        self._device = device
        self.intakes: dict[str, Intake] = {}
        """By project."""
        self.unopened: Sequence[str] = ()
        """Projects whose hooks the gateway must leave as they are. A renamed one stays here until it is open again."""
        self.link: Link | None = None
        self.public_url: str | None = None
        self.health: Health | None = None
        self.refused_hooks: Sequence[str] = ()
        """Hooks whose URL another device has on this gateway."""
        self.surplus_hooks: Sequence[str] = ()
        """Hooks beyond the number that the gateway allows this device."""
        self.unknown_hooks: dict[str, str] = {}
        """The gateway's hooks that this home does not know, as after a restore, with their groups. They stay valid."""
        self._ended_unknown: set[str] = set()
        self._accepted: _Announced | None = None
        self._changed = asyncio.Event()
        self._announced = asyncio.Event()
        self._deferred: dict[str, tuple[float, Message]] = {}
        """For each group whose requests cannot be stored: when to try again, and why."""
        self._stranded: set[str] = set()
        """Groups whose requests no project on this device can take."""

    @property
    def connected(self) -> bool:
        return self._accepted is not None

    def hooks_changed(self) -> None:
        if self._to_announce() != self._accepted:
            self._changed.set()

    def is_barred(self, link: Link | None) -> bool:
        """Whether standby forbids this gateway. A copy may use its embedded one, which no other bridge shares."""
        reason = self._device.standby.reason
        return reason is Reason.TRIAL or bool(reason and link and not link.embedded)

    async def end_unknown_hook(self, hook_id: str) -> None:
        self._ended_unknown.add(hook_id)  # or a new connection would bring it back before the gateway is told
        del self.unknown_hooks[hook_id]
        await self.until_announced()

    async def announce_if_connected(self) -> None:
        """Announce the hooks now. A gateway that is not connected learns of them at the next connect."""
        if self.connected:
            with suppress(Unavailable):
                await self.until_announced()

    async def until_announced(self, seconds: float = 10) -> None:
        """Wait until the gateway has the hooks as they are now. Those beyond its limit are offered once more."""
        if self.is_barred(self.link):
            raise Unavailable(self._device.standby.message)
        again = bool(self.surplus_hooks)
        try:
            async with asyncio.timeout(seconds):
                while again or self._to_announce() != self._accepted:
                    again = False
                    self._announced.clear()
                    self._changed.set()
                    await self._announced.wait()
        except TimeoutError:
            why = self.health.status().last_error if self.health else None
            raise Unavailable(
                "The gateway has not taken the change yet, and will once it is reached. {why}", why=why or ""
            ) from None

    async def serve(self, link: Link | None, health: Health) -> None:
        """Poll the gateway until cancelled. `link` is None in a trial of a backup."""
        self.link, self.health = link, health
        while True:
            if link is None or self.is_barred(link):
                raise Unavailable(self._device.standby.message)
            try:
                async with connect(link) as gateway:
                    self.claimant.ticket = None
                    grant = None if link.embedded else await self._claim(gateway, wants_record=True)
                    self._record.receive(grant.record if grant else None)
                    at_gateway = grant.hooks.items() if grant else ()
                    self.unknown_hooks = {id: group for id, group in at_gateway if id not in self._ended_unknown}
                    await self._announce(gateway, link)
                    health.succeeded()
                    with suppress(OSError, sqlite3.Error):  # a full disk must not keep the polls from going on
                        await self._warn_of_abandoned_gateway(link)
                    await self._until_wake(gateway, link, health)
            finally:
                self._accepted = None

    async def drain(self, link: Link) -> bool:
        """Fetch what waits at a gateway that is no longer used. Returns whether nothing is left."""
        async with connect(link) as gateway:
            await gateway.announce(Announcement(self.identity.bridge_id, self.identity.opener.public_key, [], [], True))
            acks: list[str] = []
            while acks := await self._take(await gateway.poll(Poll(self.identity.bridge_id, acks, [], 0))):
                pass
            self.claimant.ticket = None
            await self._large.fetch_all(gateway)
        return not (self._deferred or self._large.deferred)

    async def _warn_of_abandoned_gateway(self, link: Link) -> None:
        """Warn if the variables that chose a hosted gateway are gone, as in a new terminal.

        Senders still get 202 there.
        """
        self.identity.note_use(link)
        message = None
        if link.embedded and (url := self.identity.last_from_environment()):
            message = Message(
                "Requests wait at {url}, the gateway that this bridge last used. Set KITEWELL_RELAY_URL and "
                "KITEWELL_DEVICE_KEY again, connect to it, or disconnect from it.",
                url=url,
                advice=Advice("Connect to it", "connect {url}", "settings/gateway"),
            )
            log.warning("%s", message)
        await self._set_alert("gateway left", message)

    async def _until_wake(self, gateway: Gateway, link: Link, health: Health) -> None:
        """Poll until the computer wakes from sleep, after which the connection may be dead without showing it."""
        async with asyncio.TaskGroup() as group:
            jobs = (
                self.senders.serve(gateway),
                self._poll(gateway, health),
                self._large.serve(gateway),
                self._reannounce(gateway, link),
                report_forever(self._device, gateway, self.claimant),
            )
            tasks = [group.create_task(job) for job in jobs]
            await self._device.clock.jumped()
            for task in tasks:
                task.cancel()

    async def _poll(self, gateway: Gateway, health: Health) -> None:
        acks: list[str] = []
        busy, large_serial = False, 0
        while True:
            if self.claimant.is_due(busy=busy):
                await self._claim(gateway)
                busy = False
            now = time.monotonic()
            self._deferred = {name: entry for name, entry in self._deferred.items() if entry[0] > now}
            health.notes = [note for _, note in (self._large.deferred | self._deferred).values()]
            wait = DEFER_SECONDS if self._deferred else MAX_WAIT
            ticket = self.claimant.ticket
            try:
                batch = await gateway.poll(
                    Poll(self.identity.bridge_id, acks, list(self._deferred), wait, ticket, large_serial)
                )
            except GatewayRefused as refused:
                if not (refused.answer == 409 and ticket):
                    raise
                await self._reclaim(gateway)
                continue
            health.succeeded()
            if batch.large_serial != large_serial:
                large_serial = batch.large_serial
                self._large.waiting.set()
            acks = await self._take(batch)
            busy = busy or bool(acks)
            if 0 < len(acks) < MAX_BATCH // 2:
                await asyncio.sleep(PAUSE_AFTER_SMALL_BATCH)

    async def _claim(self, gateway: Gateway, *, reclaim: bool = False, wants_record: bool = False) -> Grant | None:
        try:
            async with self._turn:
                return await self.claimant.claim(gateway, reclaim=reclaim, wants_record=wants_record)
        except Displaced:
            await asyncio.gather(*(intake.project.refresh() for intake in self.intakes.values()))
            raise

    async def _reclaim(self, gateway: Gateway) -> None:
        grant = await self._claim(gateway, reclaim=True)
        self._changed.set()  # the other bridge may have announced its hooks
        if grant and grant.displaced_another:
            await self._set_alert("gateway clone", _CLONE)

    async def _take(self, batch: Batch) -> list[str]:
        groups = {message.group for message in batch.messages} | {notice.group for notice in batch.notices}
        if len(groups) == 1:  # the usual case needs no tasks
            return await self._take_group(groups.pop(), batch)
        return [id for ids in await asyncio.gather(*(self._take_group(g, batch) for g in groups)) for id in ids]

    async def _take_group(self, group: str, batch: Batch) -> list[str]:
        """Store a group's messages, and return the ids to acknowledge. A project that fails delays only its own."""
        arrived = [opened(self.identity.opener, message) for message in batch.messages if message.group == group]
        notices = [notice for notice in batch.notices if notice.group == group]
        if problem := await self._store(group, arrived, notices):
            self._deferred[group] = (time.monotonic() + DEFER_SECONDS, problem)
            return []
        return [each.message.id for each in arrived] + [notice.id for notice in notices]

    async def _store(self, group: str, arrived: list[Opened], notices: list[Notice]) -> Message | None:
        """Store requests and notices of one group. Returns why that has failed, if it has."""
        hook_ids = {each.message.hook_id for each in arrived} | {notice.hook_id for notice in notices}
        try:
            for project, own in route(self.identity.home, self.intakes, group, hook_ids).items():
                await self.intakes[project].take(
                    [each for each in arrived if each.message.hook_id in own],
                    [notice for notice in notices if notice.hook_id in own],
                )
        except Exception as error:
            note = Message("Requests for project {name} wait at the gateway: {reason}", name=group, reason=error)
            log.warning("%s", note)
            if isinstance(error, NoProject) and not self.unopened and group not in self._stranded:
                self._stranded.add(group)
                await self._set_alert(f"stranded {group}", _stranded(group))
            return note
        if group in self._stranded:
            self._stranded.remove(group)
            await self._set_alert(f"stranded {group}", None)
        return None

    async def _set_alert(self, key: str, message: Message | None) -> None:
        """Raise an alert in every project, or with None clear it."""
        with suppress(OSError, sqlite3.Error):  # a full disk must not keep the polls from going on
            await asyncio.gather(*(intake.set_alert(key, message) for intake in self.intakes.values()))

    async def _reannounce(self, gateway: Gateway, link: Link) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(ANNOUNCE_SECONDS):
                    await self._changed.wait()
            await self._announce(gateway, link)

    async def _announce(self, gateway: Gateway, link: Link) -> None:
        async with self._turn:
            self._changed.clear()
            taking_over = not link.embedded and self.identity.take_over_file.exists()
            intakes = list(self.intakes.values())
            await self._record.merge_into(intakes, taking_over=taking_over, all_open=not self.unopened)
            self.unknown_hooks = unknown_hooks(self.identity.home, self.intakes, self.unknown_hooks)
            announced = self._to_announce()
            welcome = await gateway.announce(self._announcement(link, announced.hooks, taking_over))
        if taking_over:
            self.identity.take_over_file.unlink(missing_ok=True)
        self.refused_hooks, self.surplus_hooks = welcome.refused_hooks, welcome.surplus_hooks
        self.public_url, self._accepted = welcome.public_url or link.url, announced
        self._announced.set()

    def _announcement(self, link: Link, hooks: list[Hook], taking_over: bool) -> Announcement:
        """What to announce.

        A hosted gateway keeps its own copy of a suspended hook; the embedded one's is from the backup.
        """
        announcement = partial(Announcement, self.identity.bridge_id, self.identity.opener.public_key, hooks)
        groups = list(self.unopened)
        if link.embedded:
            return announcement(keep_groups=groups, take_over=True)
        suspended = {
            hook.id: name for name, each in self.intakes.items() for hook in each.hooks.by_id.values() if hook.suspended
        }
        if self.claimant.ticket is None:  # such a gateway keeps only whole groups
            return announcement(keep_groups=[*groups, *set(suspended.values())], take_over=taking_over)
        return announcement(
            keep_groups=groups,
            take_over=taking_over,
            ticket=self.claimant.ticket,
            keep_hooks=[*suspended, *self._record.unmerged_hooks(), *self.unknown_hooks],
            record=self._record.locked(self.intakes.values()),
        )

    def _to_announce(self) -> _Announced:
        intakes = self.intakes.values()
        hooks = [hook for intake in intakes for hook in intake.hooks.announced()]
        saved = [token for intake in intakes for token in tokens.saved(intake.project.db.quick)]
        return _Announced(hooks, saved, set(self.unknown_hooks))


def _stranded(project: str) -> Message:
    return Message(
        "Requests wait at the gateway for project {project}, which is not on this device. Put its folders back, or "
        "create a project of that name, which takes them in and sets them aside.",
        project=project,
        advice=Advice("Create the project", "project create {project}", "projects"),
    )
