"""A workflow's declared inputs, its own `if`, and `debounce`."""

import json

import pytest

from kitewell.core.outbox.alerts import active_alerts
from kitewell.features.runs import operations as runs
from tests.support.steps import bench
from tests.support.waiting import eventually, soon
from tests.support.web import send

__all__ = ["bench"]

INPUTS = """
inputs:
  who: string
  count: {type: integer, default: 2}
  price: number (optional)
  target: {choices: [staging, live], default: staging}
steps: [{run: 'echo "$A"', env: {A: "${inputs.who} ${inputs.count + 1} ${inputs.price} ${inputs.target}"}}]
"""
PUSH = """
on: {events: [push]}
if: event.ref != 'other'
steps: [{run: 'echo "$A"', env: {A: "${event.ref} ${event.n}"}}]
"""


async def push(project, **payload):
    await project.refresh()
    return (await runs.raise_event(project, "owner", name="push", payload=payload)).run_ids


async def ended(project, run_id):
    await soon(
        lambda: project.db.quick.execute("SELECT finished_at FROM agent_runs WHERE id = ?", (run_id,)).fetchall()[0][0]
    )
    return await runs.get_run(project, run_id=run_id)


async def test_inputs_are_converted_and_get_their_defaults(bench):
    run = await bench.run(INPUTS, inputs={"who": "Ada", "price": "19.90", "target": "Live"})
    assert run.steps[0].output == "Ada 3 19.90 live" and run.inputs["count"] == 2
    assert (await bench.run(INPUTS, inputs={"who": 7, "count": "", "price": ""})).steps[0].output == "7 3  staging"


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "needs the input 'who'"),
        ({"who": "a", "cuont": 1}, "Did you mean 'count'"),
        ({"who": "a", "count": "many"}, "must be of type integer"),
        ({"who": "a", "target": "prod"}, "must be one of: staging, live"),
    ],
)
async def test_wrong_inputs_are_refused_by_every_caller_before_there_is_a_run(bench, rest, inputs, words):
    bench.save(INPUTS)
    answer = await rest("POST", "/workflows/job/run", {"inputs": inputs})
    assert answer.status == 400 and words in answer.body.decode()
    batch = await rest(
        "POST", "/batches?id=job", {"rows": [{"who": "fine"}, {"cuont": 1} if "cuont" in inputs else inputs]}
    )
    assert batch.status == 400 and "Line 2" in batch.body.decode()
    bench.save(json.dumps({"steps": [{"workflow": "job", "inputs": inputs}]}), "caller")
    assert words in (await runs.start_run(bench.project, "owner", id="caller")).summary
    assert words in str((await rest.get("/workflows:check?id=caller"))["problems"]) and not await rest.get(
        "/runs?id=job"
    )


async def test_a_batchs_columns_fill_declared_inputs(bench, rest):
    bench.save(INPUTS)
    await rest("POST", "/batches?id=job", {"rows": [{"Who": "Ada", "Count": "1.000", "Note": "x"}], "decimal": ","})
    [run] = await rest.get("/runs?id=job")
    assert (await ended(bench.project, run["runId"])).steps[0].output == "Ada 1001  staging"


async def test_an_event_gets_the_defaults(bench, project):
    bench.save("on: {events: [push]}\nif: inputs.count == 2" + INPUTS.replace("who: string", "who: {default: Bo}"))
    assert (await ended(project, *await push(project))).steps[0].output == "Bo 3  staging"


async def test_a_false_if_is_recorded_with_no_run_and_no_alert(bench, project, rest):
    bench.save(PUSH)
    assert await push(project, ref="other") == [] and active_alerts(project.db.quick) == []
    assert (await ended(project, *await push(project, ref="main", n=1))).steps[0].output == "main 1"
    [filtered] = await rest.get("/filtered-events?workflow=job")
    assert (filtered["event"], filtered["outcome"]) == ("push", "filtered")
    assert filtered["reason"] == "The workflow's `if` is false: event.ref != 'other'"
    await project.db.write(lambda tx: tx.execute("DELETE FROM events WHERE id = ?", (filtered["eventId"],)))
    assert project.db.quick.execute("SELECT * FROM filtered_events").fetchall() == []


async def test_a_misspelt_name_fails_a_run_and_a_retry_tests_the_mended_condition(bench, project):
    bench.save(PUSH.replace("if: event.ref", "if: event.rfe"))
    failed = [await ended(project, *await push(project, ref=ref, n=1)) for ref in ("main", "other")]
    assert all(run.summary == "if: event.rfe has no value: there is no 'rfe'." and run.unresolved for run in failed)
    assert (await runs.retry_run(project, "owner", run_id=failed[1].run_id, wait=30)).state == "failed"
    bench.save(PUSH)
    retried = [await runs.retry_run(project, "owner", run_id=run.run_id, wait=30) for run in failed]
    assert [run.state for run in retried] == ["succeeded", "skipped"]


async def test_what_came_while_the_file_was_broken_is_tested_once_it_is_mended(bench, project):
    bench.save(PUSH)
    await project.refresh()
    bench.save(PUSH + "oops: 1")
    [other], [main] = await push(project, ref="other"), await push(project, ref="main", n=2)
    bench.save(PUSH)
    await project.refresh()
    assert [(await ended(project, id)).state for id in (other, main)] == ["skipped", "succeeded"]


async def test_a_request_is_tested_only_by_an_if_that_needs_no_event(bench):
    assert (await bench.run("if: event.ref == 'main'\ndebounce: 1h\nsteps: [{run: 'true'}]")).ok
    run = await bench.run("if: inputs.go\nsteps: [{run: 'true'}]", inputs={"go": "false"})
    assert (run.state, run.summary) == ("skipped", "The workflow's `if` is false: inputs.go")


async def pass_time(project, monkeypatch, seconds):
    now = project.clock.now
    monkeypatch.setattr(project.clock, "now", lambda: now() + seconds)
    project.engine.queues.timer.set()


async def test_a_burst_gives_one_run_for_each_key_with_its_last_event(bench, project, rest, monkeypatch):
    bench.save(PUSH + 'debounce: {wait: 10m, key: "${event.ref}"}')
    ids = [id for n in range(25) for ref in ("main", "dev", "other") for id in await push(project, ref=ref, n=n)]
    await rest("POST", "/workflows/job/pause")  # a change of pauses or files must not release the runs
    await rest("POST", "/workflows/job/resume")
    assert [run["held"] for run in await rest.get("/runs?id=job")] == ["It waits for the end of a burst of events"] * 2
    await pass_time(project, monkeypatch, 601)
    assert [(await ended(project, id)).steps[0].output for id in dict.fromkeys(ids)] == ["main 24", "dev 24"]
    outcomes = [(each["outcome"], each["runId"]) for each in await rest.get("/filtered-events?limit=100")]
    assert (outcomes.count(("debounced", ids[0])), outcomes.count(("filtered", None)), len(outcomes)) == (24, 25, 73)


async def test_a_steady_stream_starts_a_run_at_max(bench, project, monkeypatch):
    bench.save(PUSH + "debounce: {wait: 10m, max: 20m}")
    ids = []
    for n in range(4):
        ids += await push(project, ref="main", n=n)
        await pass_time(project, monkeypatch, 450)
    assert ids[0] == ids[2] != ids[3] and (await ended(project, ids[0])).steps[0].output == "main 2"


async def test_an_event_that_cannot_be_tested_replaces_none(bench, project, monkeypatch):
    bench.save(PUSH + "debounce: 10m")
    [good], [bad] = await push(project, ref="main", n=1), await push(project, n=2)
    assert (await ended(project, bad)).state == "failed"
    await pass_time(project, monkeypatch, 601)
    assert (await ended(project, good)).steps[0].output == "main 1"


async def test_concurrency_applies_when_the_burst_is_over(bench, project, monkeypatch):
    bench.save("on: {events: [push]}\ndebounce: 10m\nconcurrency: {policy: cancel}\nsteps: [{wait: 1d}]")
    first = await runs.start_run(project, "owner", id="job", wait=0)
    await push(project)
    assert not (await runs.get_run(project, run_id=first.run_id)).state.finished
    await pass_time(project, monkeypatch, 601)
    assert (await ended(project, first.run_id)).state == "cancelled"


def test_a_burst_of_webhooks_outlives_a_kill(bridge):
    bridge.workflow("job", PUSH.replace("{events: [push]}", "{webhook: true}") + "debounce: 1h")
    url = bridge.start().url("job")
    for n, ref in enumerate(["main", "main", "main", "other"]):
        assert send(url, json.dumps({"ref": ref, "n": n}).encode()).status == 202
    eventually(lambda: len(bridge.get("/filtered-events")) == 3)
    outcomes = [each["outcome"] for each in bridge.json("hook", "requests", "job")]
    assert outcomes == ["filtered", "held", "debounced", "debounced"]
    bridge.kill()
    bridge.sql("UPDATE agent_runs SET wake_at = wake_at - 3600")  # the hour passes while the bridge is down
    [run] = bridge.start().finished(1, "job")
    assert run["steps"][0]["output"] == "main 2" and "`if` is false" in bridge.cli("filtered", "job").stdout
    assert bridge.json("hook", "replay", "job", status=None)["state"] == "skipped"


def test_a_filtered_request_can_be_sent_again_once_the_condition_is_mended(bridge):
    workflow = PUSH.replace("{events: [push]}", "{webhook: true}")
    bridge.workflow("job", workflow)
    request = (bridge.start().url("job"), b'{"ref": "other", "n": 1}', {"Idempotency-Key": "one"})
    send(*request)
    eventually(lambda: bridge.get("/filtered-events"))
    bridge.workflow("job", workflow.replace("!=", "=="))
    send(*request)
    assert bridge.finished(1, "job")[0]["ok"]
