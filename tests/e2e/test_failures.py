"""Failed runs, halted projects and wrong clocks, through the real commands and the console's forms."""

from tests.support.clocks import YEAR, ShiftedClock
from tests.support.console import Client
from tests.support.receiver import Receiver
from tests.support.waiting import eventually
from tests.support.web import send

JOB = "steps: {run: 'test $CODE = 0 -o -e mended'}\nenv: {CODE: '${inputs.code}'}"


def notice(console, path, body=""):
    return console.post(f"/p/default/{path}", body).json["notice"]


def test_failed_rows_stay_on_the_overview_until_they_are_settled(bridge):
    bridge.workflow("job", JOB)
    bridge.start()
    console = Client(bridge)
    failed = [bridge.api("POST", "/runs", {"id": "job", "inputs": {"code": code}}).json["runId"] for code in "1110"]
    assert "has 3 failed runs" in console.get("/p/default/overview").body.decode()
    assert console.get("/p/default/runs/failures?id=job").body.decode().count('id="run-') == 3
    assert notice(console, f"runs/{failed[0]}/dismiss") == "The run is dismissed."
    bridge.cli("dismiss", failed[1])
    assert [run["runId"] for run in bridge.json("failures", "job")] == [failed[2]]
    bridge.write("mended", "")
    assert notice(console, "runs/retry", "id=job") == "Queued 1 failed run again."
    assert "Nothing needs your attention" in console.get("/p/default/overview").body.decode()


def test_buttons_and_commands_say_when_a_halted_project_does_nothing(bridge):
    bridge.workflow("job", JOB)
    bridge.start()
    console = Client(bridge)
    notice(console, "overview/pause")
    assert "The project is paused" in notice(console, "workflows/job/resume")
    assert "The project is paused" in bridge.cli("resume", "job").stderr
    assert notice(console, "deliveries/retry") == "They are being sent again."
    notice(console, "projects/default/stop")
    assert "The project is paused" in notice(console, "projects/default/start")
    notice(console, "projects/default/stop")
    for path in ("overview/resume", "workflows/job/resume", "deliveries/retry"):
        assert "The project is stopped" in notice(console, path)
    page = console.get("/p/default/settings/defaults").body.decode()
    assert ">Skip them" in page.partition('value="off"')[2].partition("</option>")[0]


def test_one_start_a_year_ahead_loses_and_strands_nothing(bridge, tmp_path):
    clock = ShiftedClock(tmp_path, bridge)
    bridge.workflow("job", "steps: {run: test -e mended, retry: {limit: 1000, delay: 0.2s}}")
    bridge.workflow("old", "steps: {run: echo done}")
    with Receiver() as receiver:
        receiver.answer = lambda _: 503
        bridge.write("project.yaml", f"webhooks: {{erp: {{url: '{receiver.url}', events: [run.finished]}}}}")
        bridge.start().api("POST", "/runs", {"id": "old"})
        bridge.api("POST", "/runs", {"id": "job", "wait": 0})
        bridge.stop()
        clock.shift(YEAR)
        bridge.start()
        ahead = f"> created_at + {YEAR / 2}"
        eventually(
            lambda: bridge.sql(f"SELECT 1 FROM run_steps s JOIN agent_runs ON seq = run WHERE s.wake_at {ahead}")
        )
        eventually(lambda: bridge.sql(f"SELECT 1 FROM outbox WHERE next_at {ahead}"))
        bridge.stop()
        clock.shift(0)
        receiver.answer = lambda _: 200
        bridge.write("mended", "")
        bridge.start()
        eventually(lambda: bridge.sql("SELECT state FROM outbox") == [("delivered",)] * 2)
    assert bridge.sql("SELECT target, state FROM agent_runs") == [("old", "succeeded"), ("job", "succeeded")]


def test_a_declined_webhook_stays_in_view_through_a_rename_and_advice_is_a_link(bridge):
    text = "on: {webhook: true}\nsteps: {robot: task-dispatch, inputs: {title: Call, dueDate: '${event.%s}'}}"
    file = bridge.workflow("form", text % "typo")
    bridge.workflow("keyed", "secrets: {KEY: erp}\nsteps: {run: 'true'}")
    bridge.start()
    console = Client(bridge)
    send(bridge.url("form"), b'{"typo": "soon", "due": "2031-05-06"}', {"Content-Type": "application/json"})
    [run] = bridge.finished(1, "form")
    assert "Workflow form has 1 declined run" in bridge.cli("status").stdout
    assert f"runs/{run['runId']}/dismiss" in console.get(f"/p/default/runs/{run['runId']}").body.decode()
    file.unlink()
    bridge.workflow("order", text % "due")
    bridge.cli("hook", "move", "form", "order")
    assert "Workflow order has 1 declined run" in console.get("/p/default/overview").body.decode()
    bridge.cli("failures", "order", "--retry", "--fresh")
    eventually(lambda: "2031-05-06" in bridge.cli("tasks").stdout)
    assert bridge.get("/alerts") == []

    assert "Set it with `kitewell secret set erp`" in bridge.cli("run", "keyed", status=1).stdout
    page = console.get(f"/p/default/runs/{bridge.runs('keyed')[0]['runId']}").body.decode()
    assert 'href="/p/default/settings/secrets">Set it</a>' in page and "kitewell secret" not in page
