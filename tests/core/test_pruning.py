"""What `history` removes, and what a jump of the clock must neither remove nor strand."""

import sqlite3
import time
from contextlib import closing
from functools import partial

import pytest

from kitewell.app.timekeeping import follow_clock
from kitewell.core.engine import pruning
from kitewell.core.engine.pruning import prune
from kitewell.core.outbox.alerts import active_alerts
from kitewell.core.outbox.deliveries import listed as listed_deliveries
from kitewell.core.records import Event
from kitewell.core.store.database import project_database
from kitewell.features.runs import failures
from kitewell.features.runs import operations as runs
from kitewell.features.runs.pruning import prune_runs
from kitewell.features.webhooks.relay.hooks import Hooks
from kitewell.features.webhooks.relay.requests import Entry, Search, page, remember
from kitewell.features.workflows.checks import check as check_workflows
from kitewell_shared.protocol import RECENT_REQUESTS
from tests.support.clocks import DAY, YEAR, jump, live_through
from tests.support.processes import write
from tests.support.receiver import Receiver
from tests.support.released import released_database
from tests.support.waiting import soon


async def run(project, text="steps: {run: 'true'}", id="job", **options):
    write(project.paths.folder / f"workflows/{id}.yaml", text)
    return await runs.start_run(project, "owner", id=id, **options)


def count(project, table):
    return project.db.quick.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


async def test_a_jump_ahead_removes_nothing_and_runs_still_age_afterwards(project):
    await live_through(project, days=31)
    await run(project, "steps: {run: echo kept}")
    for seconds in (YEAR, YEAR, -2 * YEAR):
        jump(project, seconds)
        await live_through(project, days=2)
        assert (count(project, "agent_runs"), count(project, "events")) == (1, 1)
        assert list(project.paths.logs.rglob("*.log"))
    await live_through(project, days=33)
    assert (count(project, "agent_runs"), count(project, "events")) == (0, 0)


async def test_a_run_under_a_clock_that_is_years_behind_is_kept_for_the_whole_history(project):
    await live_through(project, days=31)
    jump(project, -7 * YEAR)
    await prune(project)
    await run(project)
    jump(project, 7 * YEAR)
    await live_through(project, days=28)
    assert count(project, "agent_runs") == 1
    await live_through(project, days=3)
    assert count(project, "agent_runs") == 0


async def test_events_from_the_future_do_not_keep_later_ones_from_being_pruned(project, monkeypatch):
    monkeypatch.setattr(pruning, "CHUNK", 2)
    for seconds in (YEAR, -YEAR):
        jump(project, seconds)
        for _ in range(3):
            await project.db.write(lambda tx: project.engine.dispatch.record(tx, Event("order"), []))
    await live_through(project, days=31)
    assert count(project, "events") == 3


async def test_a_failed_run_is_kept_until_it_is_dismissed(project):
    failed = await run(project, "steps: {run: 'echo why; false'}")
    await run(project, id="other")
    await live_through(project, days=31)
    assert (count(project, "agent_runs"), count(project, "events")) == (1, 1)
    assert list(project.paths.logs.rglob(f"{failed.run_id}.*"))
    await failures.dismiss_run(project, "owner", run_id=failed.run_id)
    assert await prune(project) == 1


@pytest.mark.parametrize(("then", "left"), [("wait", 0), ("lengthen", 2), ("prune", 0)])
async def test_a_shorter_history_says_what_it_will_remove_a_day_before(device, project, then, left):
    async def set_history(text):
        write(device.home.device_file, f"history: {text}")
        await device.refresh()
        await prune(project)

    await run(project)
    await run(project)
    await live_through(project, days=10)
    await set_history("7d")
    [alert] = active_alerts(project.db.quick)
    assert "will remove 2 runs" in str(alert.message)
    assert str(alert.message) in map(str, (await check_workflows(device, project)).advice)
    assert (await prune_runs(device, project, dry_run=True)).runs == 2
    await live_through(project, days=0.75, steps_a_day=12)
    assert count(project, "agent_runs") == 2
    if then == "lengthen":
        await set_history("30d")
    if then == "prune":
        assert (await prune_runs(device, project)).runs == 2
    else:
        await live_through(project, days=0.5, steps_a_day=12)
    assert count(project, "agent_runs") == left and active_alerts(project.db.quick) == []


async def test_a_retry_that_was_planned_under_a_clock_ahead_keeps_its_delay(project):
    jump(project, YEAR)
    waiting = await run(project, "steps: {run: test -e go, retry: {limit: 1, delay: 1h}}", wait=0)
    await soon(lambda: count(project, "run_steps WHERE wake_at NOT NULL"))
    jump(project, -YEAR)
    for _ in range(2):
        await follow_clock(project, project.engine)
    (wake_at,) = project.db.quick.execute("SELECT wake_at FROM run_steps").fetchone()
    assert 3500 < wake_at - time.time() <= 3600
    (project.paths.folder / "go").touch()
    jump(project, 3600)
    await follow_clock(project, project.engine)
    assert (await runs.get_run(project, run_id=waiting.run_id, wait=30)).ok


async def test_a_delivery_is_neither_given_up_by_a_jump_ahead_nor_left_there(project, monkeypatch):
    monkeypatch.setattr("kitewell.core.outbox.sender.backoff", lambda *_: 600)
    with Receiver() as receiver:
        receiver.answer = lambda _: 503
        endpoint = f"alerts: []\nwebhooks: {{erp: {{url: '{receiver.url}', events: [order]}}}}"
        write(project.paths.folder / "project.yaml", endpoint)
        await project.refresh()
        await project.engine.commit("owner", lambda change: change.raise_event("order", {}))
        await soon(lambda: count(project, "outbox WHERE attempts = 1"))
        jump(project, YEAR)
        project.new_deliveries.put_nowait(("webhook", "erp"))
        await soon(lambda: count(project, "outbox WHERE attempts = 2"))
        assert [each.state for each in listed_deliveries(project.db.quick).items] == ["pending"]
        receiver.answer = lambda _: 200
        jump(project, -YEAR)
        await follow_clock(project, project.engine)
        await soon(lambda: count(project, "outbox WHERE state = 'delivered'"))


async def test_the_url_of_a_missing_workflow_outlasts_a_jump(project):
    await run(project, "on: {webhook: true}\nsteps: {run: 'true'}")
    (project.paths.folder / "workflows/job.yaml").unlink()
    await project.refresh()
    for seconds, urls in [(YEAR, 1), *[(2 * DAY, 1)] * 14, (3 * DAY - 1, 0)]:
        jump(project, seconds)
        await project.db.write(project.part(Hooks).reconcile)
        assert len(project.part(Hooks).announced()) == urls


async def test_a_released_journal_goes_on_aging_after_the_upgrade(tmp_path):
    path, now = tmp_path / "project.db", time.time()
    released_database(path)
    with closing(sqlite3.connect(path)) as db, db:
        db.executemany(
            "INSERT INTO agent_runs (id, event_id, kind, target, origin, trigger, started_by, queue, urgent, inputs,"
            " state, created_at, finished_at) VALUES (?1, '', '', '', '', '', '', '', 0, '{}', 'succeeded', ?1, ?1)",
            [(now - days * DAY,) for days in (31, 20, 0)],
        )
    async with project_database(path) as db:
        assert [pruning.count_prunable(db.quick, at, 30 * DAY) for at in (now, now + YEAR)] == [1, 1]


async def test_requests_from_a_gateway_whose_clock_was_ahead_do_not_hide_later_ones(project):
    await run(project, "on: {webhook: true}\nsteps: {run: 'true'}")
    hook, now = project.part(Hooks).of("job").id, time.time()
    ahead = [Entry(hook, f"2-{number}", now + YEAR, "", 0, "filtered") for number in range(RECENT_REQUESTS)]
    for entries in (ahead, [Entry(hook, "1", now, "", 0, "filtered")]):
        await project.db.write(partial(remember, entries=entries))
    assert "1" in [request.id for request in page(project.db.quick, "job", Search(), 20, None).items]
