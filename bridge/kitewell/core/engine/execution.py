"""Takes one claimed run through its steps."""

import asyncio
import logging
from functools import partial

from kitewell.core import approvals
from kitewell.core.clock import AwakeTimer
from kitewell.core.engine.headroom import Headroom, is_shortage
from kitewell.core.engine.logs import StepLog
from kitewell.core.engine.masking import DISTINCT, Mask, mask_of
from kitewell.core.engine.runs import ActiveRun
from kitewell.core.engine.step import Attempt, CutOff, Outcome, StepContext, action_at, secret_names
from kitewell.core.engine.step_results import masked
from kitewell.core.engine.transitions import MAX_INTERRUPTS, Transitions
from kitewell.core.errors import KitewellError, Stale
from kitewell.core.messages import Message
from kitewell.core.plans import plan_kind
from kitewell.core.records import RunState
from kitewell.core.store.secrets import MissingSecret
from kitewell_shared.backoff import backoff
from kitewell_shared.disk import has_room, is_disk_full

log = logging.getLogger(__name__)

MAX_CONFLICTS = 50
_LONG_WAIT = 8
"""After this many tries, the log names the resource that a run is waiting for."""


class Execution:
    def __init__(self, context: StepContext, transitions: Transitions, headroom: Headroom, run: ActiveRun) -> None:
        self._context = context
        self._transitions = transitions
        self._headroom = headroom
        self.run = run
        self._scope: asyncio.Timeout | None = None
        self._cancelled_by: str | None = None

    def cancel(self, actor: str) -> None:
        self._cancelled_by = actor
        self._interrupt()

    async def drive(self) -> None:
        project, run = self._context.project, self.run
        try:
            secrets = {name: project.secrets.require(name) for name in secret_names(run.workflow)}
        except MissingSecret as missing:
            await project.db.write_patiently(
                partial(self._transitions.fail, seq=run.seq, outcome=failure(missing, Mask([])))
            )
            return
        hook = run.workflow.on.webhook
        senders = [project.secrets.get(name) or "" for name in getattr(hook, "secret", ())]
        mask = mask_of((*secrets.values(), *(secret for secret in senders if len(secret) >= DISTINCT)))
        while await self._step(secrets, mask):
            pass

    async def _step(self, secrets: dict[str, str], mask: Mask) -> bool:
        """Make an attempt at the current step and commit it. Returns whether the next step follows."""
        project, run = self._context.project, self.run
        conflicts = cut_offs = repeats = 0
        while True:
            async with self._headroom.for_step():
                began = project.clock.now()
                attempt = Attempt(self._context, run, secrets, StepLog(project.paths.logs, run.id, run.step, mask))
                try:
                    outcome = await self._attempt(attempt, may_repeat=cut_offs + 1 < MAX_INTERRUPTS)
                finally:
                    await attempt.close()
            if isinstance(outcome, Exception):
                repeats += 1
                if not is_shortage(outcome):
                    cut_offs += 1
                elif repeats == _LONG_WAIT:
                    log.warning("Run %s waits for the system: %s", run.id, mask.text(str(outcome)))
                await self._wait_for_room(repeats)
                continue
            try:
                return await self._commit(outcome, began, mask)
            except Stale as stale:
                conflicts += 1
                if conflicts == MAX_CONFLICTS:
                    return await self._commit(Outcome(RunState.FAILED, stale.message), began, mask)
                await asyncio.sleep(backoff(conflicts, 0.002, 0.25))
            except Exception as error:
                return await self._commit(failure(error, mask), began, mask)

    async def _commit(self, outcome: Outcome, began: float, mask: Mask) -> bool:
        run = self.run
        outcome = masked(outcome, mask, self._context.project.secrets.vault, run)
        goes_on = await self._context.project.db.write_patiently(
            lambda tx: self._transitions.settle(tx, run, outcome, began)
        )
        if goes_on:
            run.step, run.attempt, run.failures, run.approval_id = run.step + 1, 1, 0, None
            run.produced += outcome.produced
        return goes_on

    async def _wait_for_room(self, times: int) -> None:
        await asyncio.sleep(backoff(times, 0.1, 5))
        while not (self._cancelled_by or has_room(self._context.project.paths.state)):
            await asyncio.sleep(0.5)

    async def _attempt(self, attempt: Attempt, may_repeat: bool) -> Outcome | Exception:
        """Execute the step once.

        Returns the error if it should start again, after a cut-off or a shortage of resources.
        """
        run, project = self.run, self._context.project
        step = action_at(run.workflow, run.step)
        limit = step.time_limit(self._context, run.workflow)
        timer = AwakeTimer(project.clock, limit, self._interrupt) if limit else None
        try:
            async with asyncio.timeout(None) as scope:
                self._scope = scope
                if self._cancelled_by is None:
                    if run.approval_id is None:
                        return await step.execute(attempt)
                    approval = approvals.get(project.db.quick, run.approval_id)
                    return await plan_kind(approval.kind).act(approval, attempt)
        except Exception as error:
            if not scope.expired():
                cut_off = isinstance(error, CutOff) or is_disk_full(error)
                if ((cut_off and may_repeat) or is_shortage(error)) and step.repeats(
                    self._context.catalog, run.workflow
                ):
                    attempt.log.say(f"[Cut off, and starts again: {error}]")
                    return error
                return failure(error, attempt.log.mask)
        finally:
            self._scope = None
            if timer:
                timer.cancel()
        if self._cancelled_by:
            return Outcome(
                RunState.CANCELLED, Message("Cancelled by {actor}", actor=self._cancelled_by), attempt.log.output()
            )
        return Outcome(RunState.FAILED, Message("Timed out after {limit}", limit=limit), attempt.log.output())

    def _interrupt(self) -> None:
        if self._scope and not self._scope.expired():
            self._scope.reschedule(0)


def failure(error: Exception, mask: Mask) -> Outcome:
    """The outcome of an attempt that raised. Only errors that are meant for a person are quoted."""
    if isinstance(error, KitewellError):
        return Outcome(RunState.FAILED, mask.message(error.message))
    if isinstance(error, OSError):
        return Outcome(RunState.FAILED, Message(mask.text(str(error))))
    log.error("A step failed inside Kitewell", exc_info=error)
    message = Message("An error inside Kitewell ({kind}). The bridge's log has more.", kind=type(error).__name__)
    return Outcome(RunState.FAILED, message)
