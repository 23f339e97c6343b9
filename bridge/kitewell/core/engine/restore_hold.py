"""Makes every run that would go on by itself wait for a person, as a restore needs."""

from kitewell.core.engine.held_reasons import BEHIND
from kitewell.core.engine.transitions import Transitions
from kitewell.core.messages import Message
from kitewell_shared.transactions import Transaction


def hold_runs(tx: Transaction, transitions: Transitions, why: Message, *, also_running: bool = True) -> int:
    """Gives the number of runs that now wait. Runs that were being cancelled are ended.

    Pass `also_running=False` if the engine has started, since its running runs are really at work.
    """
    rows = tx.execute(
        "SELECT seq, id, held, cancelled_by FROM agent_runs WHERE state = 'queued' OR (state = 'running' AND ?)"
        " OR (state = 'waiting' AND wake_at IS NOT NULL) ORDER BY seq",
        (also_running,),
    ).fetchall()
    for seq, run_id, held, cancelled_by in rows:
        if not cancelled_by:
            transitions.hold(tx, run_id, why)
            if held == BEHIND:  # in whichever order they are approved, a lane's runs go one at a time
                tx.execute("UPDATE agent_runs SET held = ? WHERE seq = ?", (BEHIND, seq))
    cancelled = [row for row in rows if row["cancelled_by"]]
    for row in cancelled:
        transitions.finish_cancelled(tx, row["seq"], row["cancelled_by"])
    return len(rows) - len(cancelled)
