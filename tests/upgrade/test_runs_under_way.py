"""Runs that the released bridge left at any point of their steps go on from there."""

import sqlite3
from contextlib import closing

import pytest

from kitewell.app.bridge import Bridge, Options
from kitewell.core.config.home import Home
from kitewell.core.engine import journal
from kitewell_shared.serving import Address
from tests.support.released import released_database
from tests.support.waiting import soon

STEPS = b"""
steps:
  - {id: a, run: echo again}
  - {id: b, run: 'echo "$A $KITEWELL_ATTEMPT"', env: {A: "${steps.a.output}"}, retry: 2}
  - {id: c, run: echo last}
"""
A_PLAN = {"state": "waiting", "attempt": 1, "approval_id": "p"}


@pytest.mark.parametrize(
    ("run", "second_step", "then", "outputs"),
    [
        ({"state": "queued"}, None, None, ["first", "first 1", "last"]),
        ({"state": "running", "attempt": 1}, None, None, ["first", "first 2", "last"]),
        ({"state": "running", "attempt": 1, "cancelled_by": "owner"}, None, None, ["first", ""]),
        ({"state": "waiting", "attempt": 2, "failures": 2, "wake_at": 5}, "failed", None, ["first", "first 3", "last"]),
        (A_PLAN, "waiting", "approve", ["first", "", "last"]),
        ({"state": "failed", "attempt": 3, "finished_at": 2}, "failed", "retry", ["first", "first 4", "last"]),
        (
            {"state": "cancelled", "finished_at": 2, "cancelled_by": "owner"},
            None,
            "retry",
            ["first", "first 1", "last"],
        ),
    ],
)
async def test_a_run_goes_on_at_its_step(tmp_path, run, second_step, then, outputs):
    home = Home(tmp_path / "home")
    paths = home.project("default")
    for folder in (paths.folder, paths.state):
        folder.mkdir(parents=True)
    released_database(paths.database)
    with closing(sqlite3.connect(paths.database)) as db, db:
        db.execute("INSERT INTO definitions VALUES ('d', ?)", (STEPS,))
        db.execute("INSERT INTO events VALUES ('e', 'run.requested', 's', 1, 0, '{}', NULL)")
        db.execute(
            "INSERT INTO agent_runs (id, event_id, kind, target, origin, trigger, started_by, queue, urgent, inputs,"
            f" created_at, started_at, definition, step, {', '.join(run)}) VALUES ('r', 'e', 'workflow', 'job',"
            f" 'request', 'manual', 'owner', 'default', 0, '{{}}', 4e9, 1, 'd', 1{', ?' * len(run)})",
            list(run.values()),
        )
        db.execute("INSERT INTO run_steps VALUES (1, 0, 'a', 'succeeded', 1, 0, 1, 1, 'Done', '[]', 'first')")
        if second_step:
            row = (second_step, run["attempt"])
            db.execute("INSERT INTO run_steps VALUES (1, 1, 'b', ?, ?, 1, 1, 1, 'Before', '[]', '')", row)
        if then == "approve":
            db.execute(
                "INSERT INTO approvals VALUES (1, 'p', 'r', 'proceed', 'Go?', 'waiting', 1, NULL, NULL, NULL, '{}')"
            )
    async with Bridge(home, Options(relay_listen=Address("127.0.0.1", 0)), running=True).opened() as device:
        project = device.projects["default"]
        if then == "approve":
            assert journal.get_run(project.db.quick, "r").approval_id == "p"
            await project.db.write(lambda tx: project.engine.transitions.decide(tx, "p", "owner", True))
        elif then == "retry":
            await project.db.write(lambda tx: project.engine.transitions.retry(tx, "r", "owner"))
        await soon(lambda: journal.get_run(project.db.quick, "r").finished_at)
        ended = journal.get_run(project.db.quick, "r")
    assert [(step.id, step.output) for step in ended.steps] == list(zip("abc", outputs, strict=False))
    assert ended.summary == ("Done" if len(outputs) == 3 else "Cancelled by owner")
