"""What is alerted, how it is delivered, and that nobody is flooded."""

import asyncio
import json
import socket
import sys

import pytest
from aiohttp import web

from kitewell.app import alerting
from kitewell.app.timekeeping import follow_clock
from kitewell.core.messages import Message
from kitewell.core.outbox import notifications
from kitewell.core.outbox.alerts import DAY, FREE_CHANGES, HOUR, active_alerts, clear_alert, raise_alert
from kitewell.core.outbox.deliveries import listed as listed_deliveries
from kitewell.core.outbox.queue import enqueue
from kitewell.core.supervisor import Service
from kitewell.features.access import secrets
from kitewell.features.alerts import operations as alerts
from kitewell.features.deliveries import operations as outbox
from kitewell.features.runs import operations as runs
from tests.support.buses import mock_bus
from tests.support.processes import write
from tests.support.waiting import soon

TITLE = f"Kitewell: default on {socket.gethostname()}"


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(alerting, "CHECK_SECONDS", 0.01)


@pytest.fixture
def told(quick, project, monkeypatch):
    """Gives the messages that have gone to the outbox, once nothing more is due."""
    monkeypatch.setattr(notifications, "has_desktop", lambda: True)
    monkeypatch.setattr("kitewell.features.alerts.transport.notify", lambda *_: asyncio.sleep(0))
    bodies, enqueue = [], notifications.enqueue
    monkeypatch.setattr(
        notifications, "enqueue", lambda *given: bodies.append(json.loads(given[-1])["body"]) or enqueue(*given)
    )

    async def messages():
        await soon(lambda: not sql(project, "SELECT 1 FROM alert_news WHERE due_at <= ?", project.clock.now()))
        return bodies

    return messages


def sql(project, query, *values):
    return [tuple(row) for row in project.db.quick.execute(query, values)]


def later(project, seconds):
    before = project.clock.now
    project.clock.now = lambda: before() + seconds


async def save(project, path, text):
    write(project.paths.folder / path, text)
    await project.refresh()


async def alert(project, key, message):
    await project.db.write(lambda tx: raise_alert(tx, project, key, Message(message)))


async def test_a_streak_of_failures_is_told_once_and_so_is_its_end(told, project):
    await save(
        project,
        "workflows/job.yaml",
        "steps: {run: 'echo $WORD; exit $CODE'}\nenv: {CODE: '${inputs.code}', WORD: hush}",
    )
    for code in (0, 1, 1, "dismiss", 1, 0, 0, 1):
        if code == "dismiss":
            assert [each.count for each in active_alerts(project.db.quick)] == [2]
            await alerts.dismiss_alerts(project, "owner")
        else:
            await runs.start_run(project, "owner", id="job", inputs={"code": code})
        await told()
    assert [message.split(" See ")[0] for message in await told()] == [
        "Workflow job is failing.",
        "Workflow job works again, after 3 failed runs. Workflow job has 1 failed run to retry or dismiss.",
        "Workflow job is failing.",
    ]
    assert "hush" not in str(await told())


async def test_a_waiting_approval_is_told_without_its_question(told, project):
    await save(project, "workflows/job.yaml", "steps: {approve: 'Pay ${inputs.who}?'}")
    await runs.start_run(project, "owner", id="job", inputs={"who": "Ada"})
    [message] = await told()
    assert "waits for a decision" in message
    assert "Ada" not in message


async def test_repeats_are_told_ever_more_rarely(told, project):
    for hour in range(48):
        await alert(project, "refused", f"Refused in hour {hour}")
        await told()
        later(project, HOUR + 1)
    assert 5 <= len(await told()) <= 8
    later(project, DAY)
    assert (await told())[-1] == "Refused in hour 47"


async def test_an_alert_that_flaps_is_slowed_and_its_last_state_is_told(told, project):
    for _ in range(10):
        await alert(project, "job", "Down")
        await told()
        await project.db.write(lambda tx: clear_alert(tx, project, "job", Message("Up")))
        await told()
    await alert(project, "job", "Down for good")
    assert len(await told()) == FREE_CHANGES
    later(project, HOUR)
    assert (await told())[FREE_CHANGES:] == ["Down for good"]


async def test_many_alerts_at_once_make_one_message(told, project):
    await asyncio.gather(*(alert(project, f"key {number}", f"Alert {number}") for number in range(300)))
    [message] = await told()
    assert message.splitlines()[10:] == ["And 290 more. See them all with `kitewell alerts`."]
    await alerts.dismiss_alerts(project, "owner")
    assert active_alerts(project.db.quick) == []


async def test_a_channel_that_keeps_failing_is_told_and_so_is_its_return(told, project):
    served = []

    async def serve(health):
        health.failed("No route to host")
        served.append(health)
        await asyncio.Event().wait()

    await project.channels.update([Service("mailbox", "office", serve)])
    await soon(lambda: served)
    later(project, alerting.FAILING_SECONDS)
    await soon(lambda: sql(project, "SELECT 1 FROM alerts"))
    assert "mailbox channel office has been failing" in (await told())[0]
    served[0].succeeded()
    await soon(lambda: not sql(project, "SELECT 1 FROM alerts"))
    assert (await told())[1:] == ["The mailbox channel office works again."]


async def test_an_apprise_url_gets_the_alert_and_apprise_stays_out_of_the_bridge(quick, project, aiohttp_server):
    received = []

    async def receive(request):
        received.append(await request.json())
        return web.Response(status=200 if len(received) > 1 else 400)

    app = web.Application()
    app.router.add_post("/s3cret", receive)
    server = await aiohttp_server(app)
    await secrets.set_secret(project, name="chat", value=f"json://127.0.0.1:{server.port}/s3cret")
    await save(project, "project.yaml", "alerts: [desktop, {secret: chat}]")
    await alert(project, "key", "Größe <b>")
    await soon(lambda: sql(project, "SELECT state FROM outbox") == [("delivered",)])
    assert [(each["title"], each["message"]) for each in received] == [(TITLE, "Größe <b>")] * 2
    assert "s3cret" not in str(sql(project, "SELECT * FROM outbox"))
    assert "apprise" not in sys.modules


async def test_a_dead_alert_shows_in_the_status_and_raises_no_further_one(quick, project):
    await save(project, "project.yaml", "alerts: nonsense://s3cret")
    await alert(project, "key", "Something")
    await soon(lambda: len(sql(project, "SELECT 1 FROM alerts")) == 2)
    assert sql(project, "SELECT key, due_at FROM alert_news") == [("key", None)]
    assert sql(project, "SELECT state FROM outbox") == [("dead",)]
    assert "s3cret" not in str(active_alerts(project.db.quick))


async def test_an_alert_whose_target_was_removed_is_dropped_and_not_delivered(project):
    await save(project, "project.yaml", "alerts: []")
    await project.db.write(lambda tx: enqueue(tx, project, "alert", "chat", "alert", b"{}"))
    await soon(lambda: sql(project, "SELECT 1 FROM outbox WHERE state != 'pending'"))
    [delivery] = listed_deliveries(project.db.quick).items
    assert delivery.state == "dropped" and "no longer a target" in str(delivery.last_error)
    assert (await outbox.retry_deliveries(project)).count == 0 and active_alerts(project.db.quick) == []


async def test_news_that_was_put_off_under_a_clock_ahead_is_sent_once_it_is_corrected(told, project):
    later(project, 365 * DAY)
    for message in ("First", "Again"):
        await alert(project, "refused", message)
        await told()
    later(project, -365 * DAY)
    await follow_clock(project, project.engine)
    assert await told() == ["First", "Again"]


async def test_the_desktop_gets_alerts_by_default_and_as_text(quick, project, monkeypatch):
    with mock_bus("notification_daemon") as desktop:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", desktop.address)
        await alert(project, "key", "Workflow <a> is failing")
        await soon(lambda: sql(project, "SELECT state FROM outbox") == [("delivered",)])
        [(_, method, arguments)] = desktop.call("GetCalls")[0]
    assert (method, arguments[3][1], arguments[4][1]) == (
        "Notify",
        TITLE,
        "Workflow &lt;a&gt; is failing",
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a desktop")
async def test_a_computer_without_a_desktop_collects_nothing(quick, project, monkeypatch):
    await alert(project, "first", "With no bus")
    await soon(lambda: sql(project, "SELECT due_at FROM alert_news") == [(None,)])
    assert sql(project, "SELECT 1 FROM outbox") == []
    with mock_bus() as bus:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.address)
        await alert(project, "second", "With a bus, as over ssh")
        await soon(lambda: sql(project, "SELECT state FROM outbox") == [("dropped",)])
        assert [str(tried.error) for tried in await alerts.send_test_alert(project)] == [
            "The desktop did not take the notification"
        ]
    assert len(active_alerts(project.db.quick)) == 2
