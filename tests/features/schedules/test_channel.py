"""Slots on time, catch-up, stops, pauses, and clocks that jump."""

import asyncio
import time

import pytest

from kitewell.core.errors import Invalid
from kitewell.core.outbox.alerts import active_alerts
from kitewell.features.runs import operations as runs
from kitewell.features.schedules import operations as schedules
from kitewell.features.workflows import operations as workflows
from tests.support.schedules import UNTIL_RELEASED, scheduled, seconds, zone  # noqa: F401
from tests.support.waiting import soon

# ruff: noqa: F811

HOURLY = "{hourly: 0}"


def alerts(project):
    return [str(alert.message) for alert in active_alerts(project.db.quick)]


async def test_a_slot_runs_once_and_is_told_its_time(scheduled):
    await scheduled.save(
        "[{daily: 6pm, timezone: Asia/Tokyo}, {daily: 6pm, timezone: Asia/Seoul}]", "echo $KITEWELL_SCHEDULED_AT"
    )
    await scheduled.go("2031-06-02T08:59:59")
    assert scheduled.runs() == []
    await scheduled.go("2031-06-02T09:00")
    assert await scheduled.slots() == ["02 09:00"]
    assert scheduled.sql("SELECT output FROM run_steps") == [("2031-06-02T18:00:00+09:00",)]
    assert scheduled.missed() == []


async def test_a_wake_is_noticed_without_waiting_out_the_sleep(scheduled, project, monkeypatch):
    await scheduled.save("{daily: 4pm}")
    clock, offset = project.clock, scheduled.now + 1 - time.monotonic()
    clock.now = lambda: time.monotonic() + offset
    monkeypatch.setattr("kitewell.features.schedules.scheduler.ZONE_CHECK_SECONDS", 3600)
    watching = asyncio.create_task(clock.watch())
    await soon(lambda: project.channels.statuses()[0].last_success.timestamp() >= scheduled.now + 0.5)
    offset += 8 * 3600
    await soon(scheduled.runs)
    watching.cancel()
    assert scheduled.missed() == [("asleep", 1, 1)]


async def test_only_a_run_on_time_passes_a_full_queue(scheduled, project):
    await scheduled.write("project.yaml", "queues: {default: 1}")
    await scheduled.save("manual", UNTIL_RELEASED, id="hog")
    await runs.start_run(project, "owner", id="hog", wait=0)
    await scheduled.save(HOURLY)
    await scheduled.go("2031-06-02T09:00")
    assert await scheduled.slots() == ["02 09:00"]
    await scheduled.go("2031-06-02T10:30")
    assert scheduled.runs()[1:] == [("02 10:00", "queued")]
    scheduled.release()
    assert await scheduled.slots() == ["02 09:00", "02 10:00"]


async def test_three_days_away_runs_the_last_day_in_order_and_one_at_a_time(scheduled, project):
    await scheduled.save('{cron: "*/5 * * * *"}', "mkdir alone && echo $KITEWELL_SCHEDULED_AT >> order && rmdir alone")
    await scheduled.go("2031-06-05T08:32")
    slots = await scheduled.slots()
    assert (len(slots), slots[0], slots[-1]) == (288, "04 08:35", "05 08:30")
    order = (project.paths.folder / "order").read_text().split()
    assert order == sorted(set(order))
    assert scheduled.missed() == [("asleep", 864, 288)]
    assert "missed 864 slots because the computer was asleep" in alerts(project)[0]


@pytest.mark.parametrize(
    ("own", "projects", "slots"),
    [
        ("{policy: latest}", "false", ["02 11:00"]),
        ("{policy: skip}", "true", ["02 09:00"]),
        ("{window: 2h}", "{policy: latest}", ["02 10:00", "02 11:00"]),
        ("false", "true", []),
        ("true", "false", ["02 09:00", "02 10:00", "02 11:00"]),
        ("", "false", []),
        ("", "{policy: latest}", ["02 11:00"]),
    ],
)
async def test_catch_up_follows_the_workflow_and_then_its_project(scheduled, own, projects, slots):
    await scheduled.write("project.yaml", f"catch_up: {projects}")
    await scheduled.save(HOURLY, more=f"catch_up: {own}")
    await scheduled.go("2031-06-02T11:30")
    assert await scheduled.slots() == slots
    assert scheduled.missed() == [("asleep", 3, len(slots))]


@pytest.mark.parametrize(
    ("catch_up", "later"),
    [("true", ["02 10:00", "02 11:00"]), ("{policy: latest}", ["02 11:00"]), ("{policy: skip}", []), ("false", [])],
)
async def test_a_slot_that_finds_the_one_before_running_follows_the_policy(scheduled, catch_up, later):
    await scheduled.save(HOURLY, UNTIL_RELEASED, more=f"catch_up: {catch_up}")
    for hour in ("09", "10", "11"):
        await scheduled.go(f"2031-06-02T{hour}:00")
    assert [state for _, state in scheduled.runs()].count("running") == 1
    scheduled.release()
    assert await scheduled.slots() == ["02 09:00", *later]
    assert scheduled.missed() == [("still running", 1, int(bool(later)))] * 2


async def test_ten_workflows_that_catch_up_respect_their_queue(scheduled):
    await scheduled.write("project.yaml", "queues: {default: 2}")
    for number in range(10):
        await scheduled.save(HOURLY, UNTIL_RELEASED, id=f"job{number}")
    await scheduled.go("2031-06-02T09:30")
    assert scheduled.sql("SELECT state, count(*) FROM agent_runs GROUP BY 1") == [("queued", 8), ("running", 2)]


async def test_time_before_a_schedule_existed_is_never_caught_up(scheduled):
    await scheduled.save("{daily: 8am}")
    await scheduled.save("{daily: 9am, enabled: false}")
    await scheduled.go("2031-06-02T09:30")
    await scheduled.save("{daily: 9am}")
    await scheduled.save("[]")
    await scheduled.go("2031-06-03T09:30")
    await scheduled.save("{daily: 9am}")
    assert scheduled.runs() == scheduled.missed() == []
    await scheduled.go("2031-06-04T09:00")
    assert await scheduled.slots() == ["04 09:00"]


@pytest.mark.parametrize("id", ["job", None])
async def test_paused_time_is_never_caught_up(scheduled, project, id):
    await scheduled.save(HOURLY)
    await workflows.pause(project, id=id)
    await scheduled.go("2031-06-02T09:00")
    assert await schedules.next_times(project, id="job") == await schedules.coming(project) == []
    await project.channels.update([])  # the rest of the pause passes unseen, as while the bridge is stopped
    scheduled.now = seconds("2031-06-02T10:30")
    await project.db.write(lambda tx: project.engine.queues.set_pause(tx, "paused", id or "", False))
    scheduled.now = seconds("2031-06-02T11:30")
    await project.refresh()
    await scheduled.go()
    assert await scheduled.slots() == ["02 11:00"]
    assert scheduled.missed() == [("not running", 1, 1)]


async def test_a_stop_ends_only_runs_that_began_before_its_slot(scheduled, project):
    await scheduled.save("[{daily: 9am}, {daily: 6pm, action: stop}]", UNTIL_RELEASED, more="catch_up: false")
    workflow = project.engine.catalog.workflow("job").workflow
    assert workflow.timeout(workflow.steps[0]) is None
    await scheduled.go("2031-06-02T09:00")
    await project.channels.update([])
    scheduled.now = seconds("2031-06-02T19:00")
    await runs.start_run(project, "owner", id="job", wait=0)
    await project.refresh()
    await soon(lambda: scheduled.runs() == [("02 09:00", "cancelled"), (None, "running")])


@pytest.mark.parametrize("catch_up", ["true", "false", "{policy: skip}"])
async def test_a_restart_replaces_the_run(scheduled, catch_up):
    await scheduled.save("{hourly: 0, action: restart}", UNTIL_RELEASED, more=f"catch_up: {catch_up}")
    await scheduled.go("2031-06-02T09:00")
    await scheduled.go("2031-06-02T10:00")
    await soon(lambda: scheduled.runs() == [("02 09:00", "cancelled"), ("02 10:00", "running")])
    assert scheduled.missed() == []
    await scheduled.go("2031-06-02T13:30")
    last = [("02 10:00", "running")] if catch_up == "false" else [("02 10:00", "cancelled"), ("02 13:00", "running")]
    await soon(lambda: scheduled.runs()[1:] == last)


async def test_a_restart_waits_for_the_end_of_a_run_that_was_started_by_hand(scheduled, project):
    script = f'trap "sleep 0.3; echo end >> order; exit" TERM; echo start >> order; {UNTIL_RELEASED}'
    order = project.paths.folder / "order"
    await scheduled.save("{hourly: 0, action: restart}", script)
    await runs.start_run(project, "owner", id="job", wait=0)
    await soon(order.exists)
    await scheduled.go("2031-06-02T09:00")
    await soon(lambda: len(order.read_text().split()) == 3)
    assert order.read_text().split() == ["start", "end", "start"]
    assert scheduled.missed() == []


async def test_a_jump_from_1970_stays_within_the_window_and_the_cap(scheduled):
    await scheduled.go("1970-01-01T00:10")
    await scheduled.save('{cron: "* * * * *"}', UNTIL_RELEASED, more="catch_up: {window: 30d}")
    await scheduled.go("2031-06-02T08:30:30")
    assert (len(scheduled.runs()), scheduled.runs()[0][0], scheduled.runs()[-1][0]) == (1000, "01 15:51", "02 08:30")
    assert scheduled.sql("SELECT count >= 10000, at_least FROM missed_slots") == [(1, 1)]
    await scheduled.go("2031-06-02T08:35:30")
    assert [state for _, state in scheduled.runs()].count("queued") == 1000


async def test_a_clock_set_back_repeats_no_slot(scheduled):
    await scheduled.save(HOURLY)
    for moment in ("09:00", "08:50", "09:00", "10:00", "07:30", "08:59", "09:00", "10:00", "11:00"):
        await scheduled.go(f"2031-06-02T{moment}")
        await scheduled.ended()
    assert [slot for slot in await scheduled.slots() if slot != "02 08:00"] == ["02 09:00", "02 10:00", "02 11:00"]


async def test_a_year_ahead_and_back_warns_and_resumes(scheduled, project):
    await scheduled.save("{daily: 9am}")
    await scheduled.go("2032-06-20T08:30")
    assert await scheduled.slots() == ["19 09:00"]
    await scheduled.go("2031-06-02T08:40")
    assert any("clock was set back" in message for message in alerts(project))
    await scheduled.go("2031-06-02T09:00")
    assert await scheduled.slots() == ["19 09:00", "02 09:00"]


async def test_a_slot_that_passes_while_the_clock_is_ahead_is_caught_up(scheduled):
    await scheduled.save("{daily: 9am}")
    await scheduled.go("2032-06-20T08:30")
    await scheduled.ended()
    await scheduled.go("2031-06-02T09:20")
    assert await scheduled.slots() == ["19 09:00", "02 09:00"]


async def test_a_pause_that_ends_while_the_clock_is_ahead_does_not_last_until_then(scheduled, project):
    await scheduled.save("{daily: 9am}")
    await workflows.pause(project)
    await scheduled.go("2032-06-20T08:30")
    await workflows.resume(project)
    await scheduled.go("2031-06-02T08:40")
    await scheduled.go("2031-06-02T09:00")
    assert await scheduled.slots() == ["02 09:00"]


async def test_a_retried_slot_waits_for_the_one_that_runs(scheduled, project):
    await scheduled.save(HOURLY, f"test -e mended || exit 1; {UNTIL_RELEASED}")
    await scheduled.go("2031-06-02T09:00")
    assert await scheduled.ended() == [("02 09:00", "failed")]
    (project.paths.folder / "mended").touch()
    for moment in ("10:00", "11:00"):
        await scheduled.go(f"2031-06-02T{moment}")
    first, _, last = (id for (id,) in scheduled.sql("SELECT id FROM agent_runs ORDER BY seq"))
    await runs.retry_run(project, "owner", run_id=first)
    await runs.cancel_run(project, "owner", run_id=last)
    assert [state for _, state in scheduled.runs()] == ["queued", "running", "cancelled"]
    scheduled.release()
    assert await scheduled.slots() == ["02 09:00", "02 10:00"]


async def test_a_deleted_workflow_stops_warning_of_missed_slots(scheduled, project):
    await scheduled.save(HOURLY)
    await scheduled.go("2031-06-02T09:30")
    assert await scheduled.slots() == ["02 09:00"] and len(alerts(project)) == 1
    (project.paths.folder / "workflows/job.yaml").unlink()
    await project.refresh()
    assert alerts(project) == []


async def test_a_clock_that_starts_in_1970_and_is_corrected_backfills_nothing(scheduled):
    await scheduled.save(HOURLY)
    await scheduled.go("1970-01-02T00:10")
    await scheduled.go("2031-06-02T09:30")
    assert await scheduled.slots() == ["02 09:00"]


async def test_a_journey_neither_doubles_nor_loses_a_day(scheduled, zone):
    await scheduled.save("{daily: 9am}")
    await scheduled.go("2031-06-02T09:00")
    await scheduled.ended()
    zone("America/New_York")
    await scheduled.go("2031-06-02T13:00")
    await scheduled.go("2031-06-03T13:00")
    assert await scheduled.slots() == ["02 09:00", "03 13:00"]
    await scheduled.go("2031-06-04T05:00")
    zone("Asia/Tokyo")
    await scheduled.go()
    assert await scheduled.slots() == ["02 09:00", "03 13:00", "04 00:00"]


async def test_a_restart_that_a_journey_repeats_leaves_the_run_alone(scheduled, zone):
    await scheduled.save("{daily: 9am, action: restart}", UNTIL_RELEASED)
    await scheduled.go("2031-06-02T09:00")
    zone("America/New_York")
    await scheduled.go("2031-06-02T13:00")
    assert scheduled.sql("SELECT state, cancelled FROM agent_runs") == [("running", None)]


async def test_a_caught_up_step_retries_until_the_network_is_back(scheduled):
    steps = "steps:\n  - {run: test -e released, retry: {limit: 3, delay: 20s}}"
    await scheduled.write("workflows/job.yaml", f"on: {{schedule: {HOURLY}}}\n{steps}")
    await scheduled.go("2031-06-02T09:30")
    await soon(lambda: scheduled.runs() == [("02 09:00", "waiting")])
    scheduled.release()
    await scheduled.go("2031-06-02T09:31")
    scheduled.project.engine.queues.timer.set()
    assert await scheduled.slots() == ["02 09:00"]


async def test_a_hung_run_times_out_and_the_next_slot_runs(scheduled):
    steps = "steps:\n  - {run: 'test -e released || { touch began; sleep 300 & wait; }', timeout: 1s}"
    await scheduled.write("workflows/job.yaml", f"on: {{schedule: {HOURLY}}}\n{steps}")
    await scheduled.go("2031-06-02T09:00")
    assert await scheduled.ended() == [("02 09:00", "failed")]
    scheduled.release()
    await scheduled.go("2031-06-02T10:00")
    assert (await scheduled.ended())[1][0] == "02 10:00"
    assert scheduled.missed() == []


async def test_next_gives_the_times_that_then_fire(scheduled, project):
    await scheduled.save("[{daily: [9am, 11am]}, {hourly: 0, timezone: Asia/Kolkata}, {daily: noon, action: stop}]")
    times = await schedules.next_times(project, id="job")
    assert [
        (slot.at.isoformat(), slot.action)
        for slot in await schedules.coming(project, after="2031-06-02T11:45Z", count=2)
    ] == [
        ("2031-06-02T12:00:00+00:00", "stop"),
        ("2031-06-02T18:00:00+05:30", "start"),
    ]
    await scheduled.go("2031-06-02T11:45")
    assert scheduled.sql("SELECT scheduled_at FROM agent_runs") == [(at.timestamp(),) for at in times]


async def test_a_schedule_can_be_tried_before_it_is_saved(project):
    slots = await schedules.preview(
        project, schedule={"weekly": "Mon 9am", "timezone": "asia/tokyo"}, after="2027-01-01"
    )
    assert [slot.at.isoformat() for slot in slots][::4] == ["2027-01-04T09:00:00+09:00", "2027-02-01T09:00:00+09:00"]
    with pytest.raises(Invalid, match=r"^cron: .*never comes"):
        await schedules.preview(project, schedule={"cron": "0 0 30 2 *"})
    with pytest.raises(Invalid, match="not a day"):
        await schedules.preview(project, schedule={"hourly": 5}, after="soon")
