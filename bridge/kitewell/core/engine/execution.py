"""Makes one attempt at one claimed step, and commits it."""

import asyncio
import logging

from msgspec.structs import replace

from kitewell.core import approvals
from kitewell.core.clock import Deadlines
from kitewell.core.engine import loop_items
from kitewell.core.engine.expressions import is_true
from kitewell.core.engine.headroom import Headroom, is_shortage
from kitewell.core.engine.logs import MAX_OUTPUT, StepLog
from kitewell.core.engine.masking import Mask, mask_of
from kitewell.core.engine.run_secrets import RunSecrets, secrets_of
from kitewell.core.engine.runs import ActiveStep
from kitewell.core.engine.settling import Settling, Superseded
from kitewell.core.engine.step import Attempt, CutOff, Enter, Outcome, StepContext, action_of, repeats
from kitewell.core.engine.step_results import masked
from kitewell.core.engine.transitions import MAX_INTERRUPTS
from kitewell.core.errors import KitewellError, Stale, TooLarge
from kitewell.core.messages import Message
from kitewell.core.plans import plan_kind
from kitewell.core.queries import to_json
from kitewell.core.records import RunState
from kitewell_shared.backoff import backoff
from kitewell_shared.disk import has_room, is_disk_full

log = logging.getLogger(__name__)

MAX_CONFLICTS = 50
_LONG_WAIT = 8
"""After this many tries, the log names the resource that a run is waiting for."""


class Execution:
    def __init__(
        self, context: StepContext, settling: Settling, headroom: Headroom, deadlines: Deadlines, step: ActiveStep
    ) -> None:
        self._context = context
        self._settling = settling
        self._headroom = headroom
        self._deadlines = deadlines
        self.step = step
        self._scope: asyncio.Timeout | None = None
        self._cancelled: Message | None = None

    def cancel(self, why: Message) -> None:
        self._cancelled = why
        self._interrupt()

    async def drive(self) -> None:
        project, mask = self._context.project, mask_of(())
        began = project.clock.now()
        try:
            secrets = secrets_of(project, self.step.run)
            mask = secrets.mask
            await self._work(secrets)
        except Superseded:
            log.warning("The result of a step of run %s came too late, and was dropped", self.step.run.id)
        except Exception as error:
            await self._commit(failure(error, mask), began, mask)

    async def _work(self, secrets: RunSecrets) -> None:
        """Execute the step, and again after a conflict, a cut-off or a shortage. Those do not count as attempts."""
        project, step, mask = self._context.project, self.step, secrets.mask
        conflicts = cut_offs = repetitions = 0
        while True:
            async with self._headroom.for_step():
                began = project.clock.now()
                step_log = StepLog(project.paths.logs, step.run.id, step.node.position, mask, step.item)
                attempt = Attempt(self._context, step, secrets, step_log)
                try:
                    outcome = await self._attempt(attempt, may_repeat=cut_offs + 1 < MAX_INTERRUPTS)
                finally:
                    await attempt.close()
            if isinstance(outcome, Exception):
                repetitions += 1
                if not is_shortage(outcome):
                    cut_offs += 1
                elif repetitions == _LONG_WAIT:
                    log.warning("Run %s waits for the system: %s", step.run.id, mask.text(str(outcome)))
                await self._wait_for_room(repetitions)
                continue
            try:
                return await self._commit(outcome, began, mask)
            except Stale:
                conflicts += 1
                if conflicts == MAX_CONFLICTS:
                    raise
                await asyncio.sleep(backoff(conflicts, 0.002, 0.25))

    async def _commit(self, outcome: Outcome, began: float, mask: Mask) -> None:
        project = self._context.project
        outcome = masked(outcome, mask, project.secrets.vault)
        await project.db.write_patiently(lambda tx: self._settling.settle(tx, self.step, outcome, began))

    async def _wait_for_room(self, times: int) -> None:
        await asyncio.sleep(backoff(times, 0.1, 5))
        while not (self._cancelled or has_room(self._context.project.paths.state)):
            await asyncio.sleep(0.5)

    async def _attempt(self, attempt: Attempt, may_repeat: bool) -> Outcome | Exception:
        """Execute the step once.

        Returns the error if it should start again, after a cut-off or a shortage of resources.
        """
        node, workflow = self.step.node, self.step.run.workflow
        limit = action_of(node).time_limit(self._context, workflow) if node.role == "action" else None
        if limit:
            self._deadlines.add(limit, self._interrupt)
        try:
            async with asyncio.timeout(None) as scope:
                self._scope = scope
                if self._cancelled is None:
                    return await _execute(attempt)
        except Exception as error:
            if not scope.expired():
                cut_off = isinstance(error, CutOff) or is_disk_full(error)
                if ((cut_off and may_repeat) or is_shortage(error)) and repeats(node, self._context.catalog, workflow):
                    attempt.log.say(f"[Cut off, and starts again: {error}]")
                    return error
                return replace(failure(error, attempt.log.mask), final=node.role != "action")
        finally:
            self._scope = None
            self._deadlines.remove(self._interrupt)
        if self._cancelled:
            return Outcome(RunState.CANCELLED, self._cancelled, attempt.log.output())
        return Outcome(RunState.FAILED, Message("Timed out after {limit}", limit=limit), attempt.log.output())

    def _interrupt(self) -> None:
        if self._scope and not self._scope.expired():
            self._scope.reschedule(0)


async def _execute(attempt: Attempt) -> Outcome:
    node, project = attempt.node, attempt.project
    if attempt.step.approval_id:
        approval = approvals.get(project.db.quick, attempt.step.approval_id)
        return await plan_kind(approval.kind).act(approval, attempt)
    if node.condition is not None:
        try:
            holds = is_true(node.condition, attempt.scope)
        except KitewellError as error:
            return Outcome(RunState.FAILED, Message("if: {error}", error=error), final=True)
        if not holds:
            why = Message("Skipped, since this is false: {condition}", condition=node.condition)
            return Outcome(RunState.SKIPPED, why)
    if node.role == "action":
        return await action_of(node).execute(attempt)
    if node.role == "group":
        return Outcome(RunState.SUCCEEDED, Message(""), then=Enter(len(node.children)))
    if node.role == "loop":
        items = loop_items.as_list(attempt.fill(node.step.for_each))
        parts = await asyncio.to_thread(loop_items.parts_of, items, attempt.log.mask, project.secrets.vault)
        return Outcome(RunState.SUCCEEDED, Message(""), then=Enter(len(items), parts))
    return _outputs(attempt)


def _outputs(attempt: Attempt) -> Outcome:
    values = attempt.fill(attempt.run.workflow.outputs)
    if attempt.run.parent and attempt.log.mask.distinct.value(values) != values:
        raise KitewellError("An output holds a secret, which the calling workflow would not know to mask.")
    if len(text := to_json(values)) > MAX_OUTPUT:
        raise TooLarge("The outputs are above {size} MiB. Pass them on in a file.", size=MAX_OUTPUT // 1024**2)
    return Outcome(RunState.SUCCEEDED, Message("Done"), text)


def failure(error: Exception, mask: Mask) -> Outcome:
    """The outcome of an attempt that raised. Only errors that are meant for a person are quoted."""
    if isinstance(error, KitewellError):
        return Outcome(RunState.FAILED, mask.message(error.message))
    if isinstance(error, OSError):
        return Outcome(RunState.FAILED, Message(mask.text(str(error))))
    log.error("A step failed inside Kitewell", exc_info=error)
    message = Message("An error inside Kitewell ({kind}). The bridge's log has more.", kind=type(error).__name__)
    return Outcome(RunState.FAILED, message)
