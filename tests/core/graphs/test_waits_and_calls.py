"""Steps that wait for a time, an event or another workflow, and hold no slot meanwhile."""

import asyncio

import pytest

from kitewell.core.config.event_filters import EventFilter
from kitewell.core.engine import failures
from kitewell.core.principals import owner
from kitewell.features.access import secrets
from kitewell.features.approvals import operations as approvals
from tests.support.processes import BIN
from tests.support.waiting import soon

CONFIRMED = {"id": "ok", "wait": {"event": "deploy.confirmed", "where": {"target": "${inputs.target}"}}}


async def test_a_wait_for_an_event_takes_only_its_own_and_gives_its_payload(graphs):
    await graphs.raise_event("deploy.confirmed", target="a*", by="too early")
    workflow = {"queue": "alone", "steps": [CONFIRMED], "outputs": {"by": "${steps.ok.output.by}"}}
    first, second = await graphs.play(workflow, target="a*"), await graphs.play(None, target=2000)
    assert first.state == second.state == "waiting" and first.summary == "Waits for the event deploy.confirmed"
    await graphs.raise_event("deploy.confirmed", target="ab", by="another")
    await graphs.raise_event("deploy.confirmed", target="2000.00", by="Ben")
    assert (await graphs.ended(second.run_id)).outputs == {"by": "Ben"} and not graphs.now(first.run_id).finished_at
    await graphs.raise_event("deploy.confirmed", target=["x", "A*"], by="Ada")
    assert (await graphs.ended(first.run_id)).outputs == {"by": "Ada"}


async def test_an_event_before_its_wait_is_not_missed_and_ends_only_one_of_two_waits_in_a_row(graphs):
    steps = [
        {"id": "slow", "run": "echo >> trace; until [ -e go ]; do sleep 0.01; done"},
        {"id": "one", "wait": {"event": "done"}},
        {"id": "beside", "needs": ["slow"], "wait": {"event": "done"}},
        {"id": "more", "for_each": [1, 2], "wait": {"event": "done"}},
    ]
    outputs = {id: f"${{steps.{id}.output}}" for id in ("one", "beside", "more")}
    run_id = await graphs.start({"steps": steps, "outputs": outputs})
    await soon(graphs.lines)
    for number in (1, 2):
        await graphs.raise_event("done", n=number)
    (graphs.folder / "go").touch()
    assert (await graphs.rest(run_id)).state == "waiting"
    await graphs.raise_event("done", n=3)
    assert (await graphs.ended(run_id)).outputs == {
        "one": {"n": 1},
        "beside": {"n": 1},
        "more": [{"n": 2}, {"n": 3}],
    }


@pytest.mark.parametrize("where", [{}, {"n": "${item}"}])
async def test_a_long_loop_of_waits_looks_at_each_event_a_few_times_and_takes_its_own(graphs, monkeypatch, where):
    looks, matches, numbers = [], EventFilter.matches, list(range(120))
    monkeypatch.setattr(EventFilter, "matches", lambda *arguments: looks.append(1) or matches(*arguments))
    steps = [{"wait": {"event": "go"}}, {"id": "all", "for_each": numbers, "wait": {"event": "done", "where": where}}]
    run = await graphs.play({"steps": steps, "outputs": {"got": "${steps.all.output | map(attribute='n')}"}})
    early = reversed(numbers[:-2]) if where else numbers[:-2]
    await asyncio.gather(*(graphs.raise_event("done", n=number) for number in early))
    await graphs.raise_event("go")
    for number in numbers[-2:]:
        assert (await graphs.rest(run.run_id)).state == "waiting"
        await graphs.raise_event("done", n=number)
    assert (await graphs.ended(run.run_id)).outputs == {"got": numbers} and len(looks) < 3 * len(numbers)


async def test_a_wait_whose_event_does_not_come_fails_and_a_retry_finds_a_late_one(graphs):
    run = await graphs.ended(await graphs.start({"steps": [{"wait": {"event": "late", "timeout": "10ms"}}]}))
    assert run.summary == "Step step-1: The event did not come in time"
    await graphs.raise_event("late")
    assert (await graphs.retry(run.run_id)).ok


async def test_a_run_can_wait_for_the_end_of_another(graphs):
    run = await graphs.play({"steps": [{"wait": {"event": "run.finished", "where": {"workflow": "other"}}}]})
    await graphs.start({"steps": [{"run": "true"}]}, id="other")
    assert (await graphs.ended(run.run_id)).ok


def test_a_command_raises_the_event_that_ends_a_wait_once_for_each_key(bridge):
    wait = "{for_each: [1, 2], id: both, wait: {event: deploy.confirmed, where: {region: eu}}}"
    bridge.workflow("job", f"steps: [{wait}]\noutputs: {{got: '${{steps.both.output}}'}}")
    bridge.write("body.json", '{"n": 1}')
    command = f"{BIN}/kitewell raise deploy.confirmed region=eu --payload body.json --key $KITEWELL_STEP_KEY"
    bridge.workflow("confirm", f"steps: [{{run: '{command}; {command}'}}]")
    run_id = bridge.start().run("job")["runId"]
    assert bridge.run("confirm")["steps"][0]["output"].endswith("deploy.confirmed was raised before with this key.")
    assert bridge.cli("raise", "deploy.confirmed", "region=eu").stdout == "Raised deploy.confirmed.\n"
    got = bridge.get(f"/runs/{run_id}?wait=30")["outputs"]["got"]
    assert got == [{"n": 1, "region": "eu"}, {"region": "eu"}]


async def test_a_wait_keeps_its_deadline_over_a_restart(bridge):
    bridge.write("workflows/job.yaml", "steps: [{wait: 1d}, {run: echo after}]")
    bridge.start()
    bridge.cli("run", "job", "--no-wait")
    deadline = "SELECT wake_at FROM run_steps WHERE state = 'waiting'"
    before = await soon(lambda: bridge.sql(deadline))
    bridge.kill()
    bridge.start()
    assert bridge.sql(deadline) == before


async def test_parents_that_fill_the_queue_hold_no_slot_and_get_their_childrens_outputs(graphs):
    graphs.save(
        'steps: [{id: a, run: "echo $((N * 2))", env: {N: "${inputs.n}"}}]\noutputs: {n: "${steps.a.output}"}', "double"
    )
    call = {"id": "call", "workflow": "double", "inputs": {"n": "${inputs.n}"}}
    parent = {"steps": [call], "outputs": {"n": "${steps.call.output.n}"}}
    ids = [await graphs.start(parent if n == 0 else None, n=n) for n in range(12)]
    runs = [await graphs.ended(id) for id in ids]
    assert [run.outputs for run in runs] == [{"n": str(2 * n)} for n in range(12)]
    assert graphs.now(runs[0].steps[0].child_run_id).parent_run_id == ids[0]


async def test_a_retry_of_the_parent_goes_on_with_the_same_child_and_only_the_parent_is_a_failure(graphs):
    graphs.save("steps: [{run: echo once >> trace}, {id: second, run: '[ -e fixed ]'}]", "child")
    run = await graphs.play({"steps": [{"workflow": "child", "retry": {"limit": 1, "delay": "1ms"}}]})
    assert run.summary.startswith("Step step-1: child: Step second: Exited with status 1. See its run")
    assert failures.unresolved(graphs.project.db.quick) == [run.run_id]
    graphs.save("steps: [{run: echo once >> trace}, {id: second, run: echo mended >> trace}]", "child")
    assert (await graphs.retry(run.run_id, current=True)).ok and graphs.lines() == ["once", "mended"]
    assert graphs.sql("SELECT count(*) FROM agent_runs") == [(2,)]


async def test_a_cancel_and_a_timeout_reach_the_grandchild_whose_finally_comes_first(graphs):
    graphs.save("steps: [{run: 'echo began >> trace; sleep 600'}]\nfinally: [{run: echo inner >> trace}]", "inner")
    graphs.save("steps: [{workflow: inner}]", "middle")
    run_id = await graphs.start("steps: [{workflow: middle}]\nfinally: [{run: echo outer >> trace}]")
    await soon(graphs.lines)
    await graphs.cancel(run_id)
    assert (await graphs.ended(run_id)).summary == "Cancelled by owner" and graphs.lines() == [
        "began",
        "inner",
        "outer",
    ]
    run = await graphs.ended(await graphs.start("steps: [{workflow: middle, timeout: 50ms}]"))
    assert run.summary == "Step step-1: Timed out after 0.05s"
    assert graphs.sql("SELECT DISTINCT state FROM agent_runs WHERE parent IS NOT NULL") == [("cancelled",)]


async def test_a_parent_comes_to_rest_when_its_child_waits_for_a_person(graphs):
    graphs.save("steps: [{approve: Deploy?}]", "child")
    run = await graphs.play({"steps": [{"workflow": "child"}]})
    assert (run.state, run.at_rest) == ("waiting", True)
    await approvals.approve(graphs.project, owner(), id=run.approval_id)
    assert (await graphs.ended(run.run_id)).ok


async def test_a_circle_and_calls_that_are_nested_too_deeply_fail(graphs):
    graphs.save("steps: [{workflow: job}]", "other")
    assert "in a circle: job → other → job" in (await graphs.play("steps: [{workflow: other}]")).summary
    for depth in range(1, 12):
        graphs.save(f"steps: [{{workflow: w{depth + 1}}}]" if depth < 11 else "steps: [{run: 'true'}]", f"w{depth}")
    assert (await graphs.play("steps: [{workflow: w2}]")).ok
    assert "nested 10 deep" in (await graphs.play("steps: [{workflow: w1}]")).summary


async def test_a_secret_does_not_pass_between_a_parent_and_its_child(graphs):
    await secrets.set_secret(graphs.project, name="token", value="hunter2hunter2")
    tell = 'secrets: {T: token}\nsteps: [{id: a, run: "echo $T"}'
    graphs.save(tell + ']\noutputs: {t: "${steps.a.output}"}', "child")
    assert "An output holds a secret" in (await graphs.play("steps: [{workflow: child}]")).summary
    run = await graphs.play(tell + ', {workflow: child, inputs: {t: "${steps.a.output}"}}]')
    assert "An input holds a secret" in run.summary and "hunter2" not in "".join(graphs.project.db.quick.iterdump())


async def test_commands_that_run_kitewell_do_not_hang_their_queue(bridge):
    bridge.write("workflows/parent.yaml", f"queue: one\nsteps: [{{run: '{BIN}/kitewell run child'}}]")
    bridge.write("workflows/child.yaml", "queue: one\nsteps: [{workflow: leaf}]")
    bridge.write("workflows/leaf.yaml", "queue: one\nsteps: [{run: 'true'}]")
    bridge.start()
    for _ in range(2):
        bridge.cli("run", "parent", "--no-wait")
    await soon(lambda: bridge.sql("SELECT count(*) FROM agent_runs WHERE state = 'succeeded'") == [(6,)])
    [(_, first_end), (second_start, _)] = bridge.sql(
        "SELECT started_at, finished_at FROM agent_runs WHERE target = 'parent'"
    )
    assert first_end <= second_start


async def test_what_waited_for_an_erased_run_goes_on(graphs):
    graphs.save("concurrency: 1\nsteps: [{approve: Go?}]", "child")
    first = await graphs.play("steps: [{workflow: child}]")
    second = await graphs.start(None)
    await soon(lambda: graphs.sql("SELECT 1 FROM agent_runs WHERE held = 'same_key'"))

    def erase(tx):
        tx.execute("DELETE FROM agent_runs WHERE parent = ?", (first.run_id,))
        graphs.project.engine.queues.after_erasure(tx)

    await graphs.project.db.write(erase)
    assert "has been erased" in (await graphs.ended(first.run_id)).summary
    assert (await graphs.rest(second)).approval_id
