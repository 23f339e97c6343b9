"""Retrying and dismissing failed runs, one at a time or in bulk."""

from collections.abc import Callable
from functools import partial

from kitewell.core.engine import batches, failures, journal
from kitewell.core.errors import Conflict
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, Run, RunState
from kitewell.features.runs.operations import Current, in_parts, require_known
from kitewell_shared.transactions import Transaction


class Resolved(Record, frozen=True):
    count: int
    """How many failed runs there were."""


@operation("agents.run", Route("POST", "/runs/{runId}/dismiss"))
async def dismiss_run(project: OpenProject, actor: str, *, run_id: str) -> Run:
    """Accept that a run has failed or declined. It stops asking for attention, and is pruned like any other."""

    def dismiss(tx: Transaction) -> None:
        if (state := journal.run_row(tx, run_id)["state"]) not in (RunState.FAILED, RunState.DECLINED):
            raise Conflict(
                "Only a failed or declined run can be dismissed, and this one's state is {state}.", state=state
            )
        project.engine.transitions.failures.dismiss(tx, run_id, actor)

    await project.db.write(dismiss)
    return journal.get_run(project.db.quick, run_id)


@operation("agents.run", Route("POST", "/runs:dismiss"))
async def dismiss_runs(
    project: OpenProject, actor: str, *, id: str | None = None, batch: str | None = None
) -> Resolved:
    """Dismiss every failed run, or those of one workflow, robot or batch."""
    await _require_known(project, id, batch)
    return await _resolve(project, None, id, batch, partial(project.engine.transitions.failures.dismiss, actor=actor))


async def dismiss_failures_of(project: OpenProject, actor: str, kind: str, target: str) -> None:
    await _resolve(project, kind, target, None, partial(project.engine.transitions.failures.dismiss, actor=actor))


@operation("agents.run", Route("POST", "/runs:retry"))
async def retry_runs(
    project: OpenProject,
    actor: str,
    *,
    id: str | None = None,
    batch: str | None = None,
    fresh: bool = False,
    current: Current = False,
) -> Resolved:
    """Queue every failed run again that has not been dismissed, or those of one workflow, robot or batch."""

    def retry(tx: Transaction, run_id: str) -> bool:
        if not failures.is_unresolved(tx, run_id):  # someone else was quicker
            return False
        project.engine.transitions.retry(tx, run_id, actor, fresh, current)
        return True

    await project.refresh()
    await _require_known(project, id, batch)
    return await _resolve(project, None, id, batch, retry)


async def _require_known(project: OpenProject, id: str | None, batch: str | None) -> None:
    await require_known(project, id)
    if batch:
        await project.db.read(partial(batches.get, batch_id=batch))


async def _resolve(
    project: OpenProject, kind: str | None, id: str | None, batch: str | None, act: Callable[[Transaction, str], bool]
) -> Resolved:
    run_ids = await project.db.read(lambda db: failures.unresolved(db, kind, id, batch))
    return Resolved(await in_parts(project, run_ids, act))
