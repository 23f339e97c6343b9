"""`concurrency` and `throttle`."""

from tests.support.waiting import soon

GATE = {"wait": {"event": "go", "where": {"n": "${inputs.n}"}}}


def keyed(policy, limit=1, **more):
    return {"concurrency": {"key": "${inputs.key}", "policy": policy, "limit": limit}, "steps": [GATE], **more}


async def start_all(graphs, workflow, keys):
    return [await graphs.start(None if n else workflow, key=key, n=n) for n, key in enumerate(keys)]


async def becomes(graphs, ids, states):
    await soon(lambda: [graphs.now(id).state for id in ids] == states.split())


async def test_runs_with_one_key_take_turns_in_order_also_while_they_wait(graphs):
    ids = await start_all(graphs, keyed("queue", limit=2), "aaaaab")
    await becomes(graphs, ids, "waiting waiting queued queued queued waiting")
    assert "same concurrency key" in graphs.now(ids[2]).held and not graphs.now(ids[2]).at_rest
    await graphs.cancel(ids[2])
    await graphs.raise_event("go", n=1)
    await becomes(graphs, ids, "waiting succeeded cancelled waiting queued waiting")
    await graphs.project.db.write(lambda tx: graphs.project.engine.transitions.retry(tx, ids[2], "owner"))
    await graphs.raise_event("go", n=0)
    await becomes(graphs, ids, "succeeded succeeded waiting waiting queued waiting")


async def test_cancel_replaces_the_older_run_and_the_newer_waits_for_its_finally(graphs):
    tidy = {"run": "until [ -e go ]; do sleep 0.01; done"}
    [first] = await start_all(graphs, keyed("cancel", **{"finally": [tidy]}), "a")
    await graphs.rest(first)
    ids = [first, await graphs.start(None, key="a", n=1), await graphs.start(None, key="a", n=2)]
    await becomes(graphs, ids, "running cancelled queued")
    (graphs.folder / "go").touch()
    await becomes(graphs, ids, "cancelled cancelled waiting")
    assert graphs.now(first).summary == f"Cancelled for the newer run {ids[1]}, which has the same concurrency key"


async def test_skip_records_the_newer_run_with_its_reason_and_raises_no_alert(graphs):
    ids = await start_all(graphs, keyed("skip"), "aab")
    await becomes(graphs, ids, "waiting skipped waiting")
    assert ids[0] in graphs.now(ids[1]).summary and graphs.sql("SELECT * FROM alerts") == []


async def test_a_key_without_a_value_fails_a_webhooks_run_but_not_one_that_is_started_by_hand(graphs):
    run = await graphs.request([{"run": "true"}], b"{}", concurrency={"key": "${event.ref}"})
    assert run.state == "failed" and run.summary.startswith("concurrency: ") and run.unresolved
    assert (await graphs.play(None)).ok


async def test_a_throttle_starts_so_many_in_any_period_in_order_and_loses_none(graphs):
    ids = await start_all(graphs, {"throttle": "2/200ms", "steps": [{"run": "true"}]}, range(7))
    starts = [(await graphs.ended(id)).started_at.timestamp() for id in ids]
    assert starts == sorted(starts) and all(
        late - early > 0.199 for early, late in zip(starts, starts[2:], strict=False)
    )


async def test_cancelling_the_next_throttled_run_hands_its_timer_on(graphs):
    ids = await start_all(graphs, {"throttle": "1/h", "steps": [{"run": "true"}]}, range(3))
    await becomes(graphs, ids, "succeeded queued queued")
    await graphs.cancel(ids[1])
    assert graphs.sql("SELECT id FROM agent_runs WHERE wake_at IS NOT NULL") == [(ids[2],)]
    graphs.save("steps: [{run: 'true'}]")
    await graphs.project.refresh()
    assert (await graphs.ended(ids[2])).ok
