"""The senders that wait at the gateway for a run's answer. Only memory has them: after a restart they get `else`."""

import asyncio
import time
from contextlib import suppress
from typing import NamedTuple

from kitewell.core.engine.runs import Ended
from kitewell.core.errors import Unavailable
from kitewell.features.webhooks.relay.claiming import Claimant
from kitewell.features.webhooks.relay.client import Gateway
from kitewell_shared.protocol import MAX_ANSWER_SECONDS, Answer, SealedAnswer
from kitewell_shared.sealing import seal_answer


class Sender(NamedTuple):
    message_id: str
    key: bytes


class WaitingSenders:
    def __init__(self, claimant: Claimant) -> None:
        self._claimant = claimant
        self._gateway: Gateway | None = None
        self._by_run: dict[str, tuple[float, list[Sender]]] = {}
        """Oldest first, each with the time by which its senders have certainly left."""
        self._unanswered: asyncio.LifoQueue[Sender] = asyncio.LifoQueue(10_000)

    def add(self, run_id: str | None, sender: Sender) -> None:
        """Let a sender wait for a run. Without a run, it gets the hook's `else` at once."""
        if run_id is None:
            with suppress(asyncio.QueueFull):
                self._unanswered.put_nowait(sender)
            return
        now = time.monotonic()
        while (oldest := next(iter(self._by_run), None)) and self._by_run[oldest][0] < now:
            del self._by_run[oldest]
        _, earlier = self._by_run.pop(run_id, (now, []))
        self._by_run[run_id] = (now + MAX_ANSWER_SECONDS, [*earlier, sender])

    def release(self, run: Ended) -> None:
        """Give `else` to the senders of a run that has come to rest without answering."""
        if self._by_run:
            self.dismiss(run.run_id)

    def dismiss(self, run_id: str) -> None:
        """Give `else` to the senders that have waited for a run so far."""
        for sender in self._take(run_id):
            self.add(None, sender)

    def waits_for(self, run_id: str) -> bool:
        return run_id in self._by_run

    async def answer(self, run_id: str, answer: Answer) -> bool:
        """Answer a run's senders, and return whether any still waited. Raises Unavailable if the gateway is away."""
        return any([await self._send(sender, answer) for sender in reversed(self._take(run_id))])

    async def serve(self, gateway: Gateway) -> None:
        self._gateway = gateway
        try:
            while True:
                sender = await self._unanswered.get()
                with suppress(Unavailable):  # then its time runs out
                    await self._send(sender, None)
        finally:
            self._gateway = None

    def _take(self, run_id: str) -> list[Sender]:
        return self._by_run.pop(run_id, (0, []))[1]

    async def _send(self, sender: Sender, answer: Answer | None) -> bool:
        sealed = seal_answer(sender.key, sender.message_id, answer)
        for last in (False, True):  # a connection may have been stale, or the ticket has just been replaced
            try:
                if self._gateway:
                    return await self._gateway.answer(
                        SealedAnswer(*self._claimant.credentials, sender.message_id, sealed)
                    )
            except Unavailable:
                if last:
                    raise
            await asyncio.sleep(0.05)
        raise Unavailable("The gateway is not connected.")
