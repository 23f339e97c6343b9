"""What a restore does with each kind of unfinished run."""

from datetime import UTC, datetime

from kitewell.core.engine import batches
from kitewell.core.engine.runs import NewRun
from kitewell.core.records import Event, Origin
from kitewell.features.backup.holding import Held, hold_unfinished
from tests.support.processes import write
from tests.support.waiting import soon


async def test_every_kind_is_held_and_a_lane_keeps_its_order(project):
    engine = project.engine
    write(project.paths.folder / "workflows" / "w.yaml", "steps: [{run: 'echo $KITEWELL_RUN_ID >> order'}]")
    await project.refresh()
    engine.queues.open = False

    def fill(tx):
        for lane in ("one", "one", None, None):
            engine.dispatch.record(tx, Event("x"), [NewRun("workflow", "w", Origin.REQUEST, "t", "me", {}, lane=lane)])
        tx.execute("UPDATE agent_runs SET definition = ? WHERE seq > 2", (engine.catalog.workflow("w").hash,))
        tx.execute("UPDATE agent_runs SET state = 'waiting' WHERE seq = 3")
        tx.execute("UPDATE agent_runs SET state = 'running', cancelled = 'Cancelled by me' WHERE seq = 4")
        tx.execute(
            "INSERT INTO run_steps (run, position, item, id, state, waits_for, wake_at, cancelled) VALUES"
            " (3, 0, '', 's', 'waiting', 'retry', 1e12, NULL), (4, 0, '', 's', 'running', NULL, NULL, 'Cancelled')"
        )
        batches.accept(tx, project, "workflow", "w", "rows.csv", "me", batches.parts_of([(2, {}), (3, {})]))

    def column(name):
        return [row[0] for row in project.db.quick.execute(f"SELECT {name} FROM agent_runs ORDER BY seq")]

    await project.db.write(fill)
    assert await hold_unfinished(project, datetime.now(UTC)) == Held(runs=5, deliveries=0)
    assert column("state") == ["waiting", "waiting", "waiting", "cancelled", "waiting", "waiting"]
    await project.db.write(lambda tx: tx.execute("UPDATE run_steps SET wake_at = 0 WHERE run = 3"))
    await project.db.write(engine.settling.wake_due)
    assert column("state")[2] == "waiting"

    engine.queues.open = True
    first, second = column("id")[:2]
    await project.db.write(lambda tx: engine.transitions.retry(tx, second, "me"))
    assert column("state")[1] == "queued"
    await project.db.write(lambda tx: engine.transitions.retry(tx, first, "me"))
    await soon(lambda: column("state")[1] == "succeeded")
    assert (project.paths.folder / "order").read_text().split() == [first, second]
