"""Makes every run that would go on by itself wait for a person, as a restore needs."""

from kitewell.core.engine.transitions import Transitions
from kitewell.core.messages import Message
from kitewell_shared.transactions import Transaction


def hold_runs(tx: Transaction, transitions: Transitions, why: Message, *, also_running: bool = True) -> int:
    """Gives the number of runs that now wait. The steps that were being cancelled are ended.

    Pass `also_running=False` if the engine has started, since its running runs are really at work.
    """
    cancelled = "SELECT seq FROM agent_runs WHERE state = 'running' AND cancelled IS NOT NULL AND ?"
    for (seq,) in tx.execute(cancelled, (also_running,)).fetchall():
        transitions.recover(tx, seq)
    rows = tx.execute(
        "SELECT * FROM agent_runs WHERE state = 'queued' OR (state = 'running' AND ?) OR (state = 'waiting'"
        " AND approval_id IS NULL AND EXISTS (SELECT 1 FROM run_steps INDEXED BY steps_unfinished"
        " WHERE finished_at IS NULL AND run = seq AND state = 'waiting' AND waits_for != 'approval')) ORDER BY seq",
        (also_running,),
    ).fetchall()
    for row in rows:
        transitions.hold(tx, row, why)
    return len(rows)
