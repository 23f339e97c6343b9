"""Branches, conditions, loops, handlers and outputs."""

import pytest

from kitewell.core.principals import owner
from kitewell.features.access import secrets
from kitewell.features.approvals import operations as approvals
from tests.support.waiting import soon


def states(run):
    return {step.id: step.state for step in run.steps}


def meet(name, others):
    """A command that ends only once all of them have begun."""
    return f"touch {name}; " + "; ".join(f"until [ -e {other} ]; do sleep 0.01; done" for other in others)


async def test_branches_run_side_by_side_also_in_a_queue_of_one(graphs):
    steps = [{"id": id, "needs": [], "run": meet(id, "abc") + f"; echo {id}"} for id in "abc"]
    join = {"id": "join", "run": 'echo "$ALL"', "env": {"ALL": "${steps.a.output}${steps.b.output}${steps.c.output}"}}
    run = await graphs.play({"queue": "alone", "steps": [*steps, join]})
    assert run.ok and run.steps[-1].output == "abc"


async def test_a_failed_branch_lets_its_running_sibling_finish_and_skips_what_needs_it(graphs):
    run_id = await graphs.start("""
        steps:
          - {id: bad, run: exit 3}
          - {id: slow, needs: [], run: "until [ -e go ]; do sleep 0.01; done"}
          - {id: after-bad, needs: bad, run: echo}
          - {id: after-slow, needs: slow, run: echo}
          - {id: join, run: echo}
        on_failure: {id: tell, run: 'echo "$WHY"', env: {WHY: "${run.failed_step}: ${run.error}"}}
        finally: {id: tidy, run: 'echo "$STATE"', env: {STATE: "${run.state} ${steps.join.state}"}}
        """)
    await soon(lambda: states(graphs.now(run_id)).get("join") == "skipped")
    assert graphs.now(run_id).state == "running"
    (graphs.folder / "go").touch()
    run = await graphs.rest(run_id)
    assert (run.state, run.summary) == ("failed", "Step bad: Exited with status 3")
    assert [(step.state, step.output or step.summary) for step in run.steps[2:]] == [
        ("skipped", "Skipped, since bad did not succeed"),
        ("succeeded", "Done"),
        ("skipped", "Skipped, since bad did not succeed"),
        ("succeeded", "bad: Exited with status 3"),
        ("succeeded", "failed skipped"),
    ]


async def test_a_step_cannot_read_the_result_of_a_parallel_branch(graphs):
    steps = [{"id": "a", "run": "echo 1"}, {"needs": [], "run": "echo", "env": {"A": "${steps.a.output}"}}]
    run = await graphs.play({"steps": steps})
    assert run.state == "failed" and "steps.a.output" in run.summary


async def test_a_loop_runs_as_many_items_at_a_time_as_its_limit_and_gives_their_outputs_in_order(graphs):
    command = meet('"$KITEWELL_ITEM"', "abcdefgh") + '; echo "$KITEWELL_INDEX$X"'
    loop = {"id": "all", "for_each": list("abcdefgh"), "limit": 8, "run": command, "env": {"X": "${item}"}}
    run = await graphs.play({"steps": [loop], "outputs": {"list": "${steps.all.output}"}})
    assert run.outputs == {"list": ["0a", "1b", "2c", "3d", "4e", "5f", "6g", "7h"]} and run.summary == "8 items"
    assert states(run) == {"all": "succeeded"} and run.steps[0].output.startswith('["0a","1b"')


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ('[1, "two", {"n": 19.90}]', ["1", "two", '{"n":19.90}']),
        ("a.txt\r\n\r\nb c.txt\r\n", ["a.txt", "b c.txt"]),
        ("", []),
        ('{"items": []}', "got an object"),
        ("[1, 2", "not valid JSON"),
        ('{"n": 1.10}\r\n\r\n{"n": [2]}\r\n', ['{"n":1.10}', '{"n":[2]}']),
        ('{"n": 1}\n', ['{"n":1}']),
        ('{"data": {"items": [1]}}', "got an object"),
        ("null\n", "got null"),
        ("nullify\nnull", ["nullify", "null"]),
    ],
)
async def test_a_loop_over_an_output_takes_a_json_list_or_lines(graphs, printed, expected):
    (graphs.folder / "list").write_bytes(printed.encode())
    loop = {"for_each": "${steps.list.output}", "run": 'echo "$KITEWELL_ITEM" >> trace'}
    run = await graphs.play({"steps": [{"id": "list", "run": "cat list"}, loop]})
    assert (run.ok and graphs.lines() == expected) if isinstance(expected, list) else expected in run.summary


async def test_nested_loops_see_their_own_item_the_outer_one_and_the_steps_of_their_own_round(graphs):
    run = await graphs.play("""
        steps:
          - id: shops
            for_each: [{name: north, orders: [1, 2]}, {name: south, orders: []}, {name: west, orders: [3, 4]}]
            limit: 3
            steps:
              - {id: login, run: 'echo "key-$NAME"', env: {NAME: "${item.name}"}}
              - for_each: ${item.orders}
                if: item != 4
                run: echo "$LINE"
                env: {LINE: "${steps.shops.item.name} ${item} ${steps.login.output}"}
        outputs: {first: "${steps.shops.output.0.1}", last: "${steps.shops.output.2}"}
        """)
    assert run.outputs == {"first": "north 2 key-north", "last": ["west 3 key-west", ""]}


async def test_lists_and_objects_stay_values_through_loops_groups_and_calls(graphs):
    graphs.save('steps: [{run: "true"}]\noutputs: {n: "${inputs.n}"}', "child")
    (graphs.folder / "printed").write_text('{\n  "price": 19.5\n}')
    run = await graphs.play("""
        steps:
          - {id: calls, for_each: [a, b], steps: [{for_each: [x], workflow: child, inputs: {n: "${item}"}}]}
          - {id: group, steps: [{workflow: child, inputs: {n: x}}]}
          - {id: commands, for_each: [cat printed, echo 7, "echo [1"], run: 'eval "$KITEWELL_ITEM"'}
          - {id: command, run: cat printed}
        outputs:
          calls: ${steps.calls.output}
          group: ${steps.group.output}
          commands: ${steps.commands.output}
          command: ${steps.command.output}
        """)
    assert run.outputs == {
        "calls": [[{"n": "x"}], [{"n": "x"}]],
        "group": {"n": "x"},
        "commands": [{"price": 19.5}, "7", "[1"],
        "command": '{\n  "price": 19.5\n}',
    }
    shown = {step.id: step.output for step in run.steps}
    assert (shown["calls"], shown["commands"]) == ('[[{"n":"x"}],[{"n":"x"}]]', '[{"price":19.5},"7","[1"]')


async def test_a_retry_repeats_only_the_failed_items_under_their_old_keys(graphs):
    command = 'echo "$KITEWELL_ITEM $KITEWELL_STEP_KEY" >> trace; [ -e fixed ] || [ $((KITEWELL_ITEM % 2)) = 0 ]'
    run = await graphs.play({"steps": [{"id": "post", "for_each": [0, 1, 2, 3], "run": command}]})
    assert run.summary == "Step post: 2 of 4 items did not succeed. Item 1: Exited with status 1"
    (graphs.folder / "fixed").touch()
    assert (await graphs.retry(run.run_id)).ok
    first = graphs.lines()[:4]
    assert graphs.lines()[4:] == [first[1], first[3]] and len({line.split()[1] for line in first}) == 4
    await graphs.project.db.write(lambda tx: tx.execute("UPDATE agent_runs SET state = 'failed'"))
    await graphs.retry(run.run_id, fresh=True)
    assert len(graphs.lines()) == 10 and not set(graphs.lines()[6:]) & set(first)


async def test_items_that_hold_a_secret_arrive_whole_and_are_stored_masked(graphs):
    await secrets.set_secret(graphs.project, name="token", value="hunter2hunter2")
    steps = [
        {"id": "list", "run": 'echo "a-$TOKEN"; echo b'},
        {"id": "each", "for_each": "${steps.list.output}", "steps": [{"run": 'echo "$KITEWELL_ITEM"'}]},
        {"run": 'echo "$ALL" > trace', "env": {"ALL": "${steps.each.output}"}},
    ]
    run = await graphs.play({"secrets": {"TOKEN": "token"}, "steps": steps})
    assert graphs.lines() == ['["a-hunter2hunter2","b"]'] and run.steps[1].output == '["a-***","b"]'
    assert "hunter2" not in "".join(graphs.project.db.quick.iterdump())


async def test_delays_grow_by_the_backoff_up_to_their_bound(graphs):
    retry = {"limit": 5, "delay": "1h", "backoff": 3, "max_delay": "5h"}
    run_id, delays = await graphs.start({"steps": [{"run": "false", "retry": retry}]}), []
    for attempts in (1, 2, 3):
        sql = f"SELECT round(wake_at - waits_since) FROM run_steps WHERE wake_at > 0 AND attempts = {attempts}"
        delays += (await soon(lambda sql=sql: graphs.sql(sql)))[0]
        await graphs.project.db.write(lambda tx: tx.execute("UPDATE run_steps SET wake_at = 0"))
        graphs.project.engine.queues.timer.set()
    assert delays == [3600, 3 * 3600, 5 * 3600] and not graphs.now(run_id).finished_at


async def test_a_cancel_reaches_every_branch_and_item_and_finally_still_runs(graphs):
    run_id = await graphs.start("""
        steps:
          - {id: loop, for_each: [1, 2, 3, 4], limit: 2, run: "echo >> trace; sleep 600"}
          - {id: ask, needs: [], approve: Go on?}
          - {id: nap, needs: [], wait: 1d}
          - {id: event, needs: [], wait: {event: never}}
        on_failure: {id: tell, run: echo}
        finally: {id: tidy, run: echo}
        """)
    await soon(lambda: len(graphs.lines()) == 2 and len(graphs.now(run_id).steps) == 3)
    await graphs.cancel(run_id)
    run = await graphs.ended(run_id)
    assert (run.state, run.summary, len(graphs.lines())) == ("cancelled", "Cancelled by owner", 2)
    assert states(run) == dict.fromkeys(("loop", "ask", "nap", "event"), "cancelled") | {"tidy": "succeeded"}
    assert graphs.sql("SELECT state FROM approvals") == [("withdrawn",)] and not graphs.sql("SELECT 1 FROM event_waits")


async def test_only_a_second_cancel_ends_finally(graphs):
    run_id = await graphs.start({"steps": [{"wait": "1d"}], "finally": [{"run": "echo >> trace; sleep 600"}]})
    await soon(lambda: graphs.now(run_id).state == "waiting")
    await graphs.cancel(run_id)
    await soon(graphs.lines)
    assert graphs.now(run_id).state == "running"
    await graphs.cancel(run_id)
    assert (await graphs.ended(run_id)).state == "cancelled"


async def test_a_failure_in_finally_fails_the_run_and_a_retry_repeats_only_that(graphs):
    last = [{"run": "echo tidy >> trace"}, {"id": "push", "run": "[ -e fixed ]"}]
    run = await graphs.play({"steps": [{"run": "echo main >> trace"}], "finally": last})
    assert run.summary == "Step push: Exited with status 1"
    (graphs.folder / "fixed").touch()
    assert (await graphs.retry(run.run_id)).ok and graphs.lines() == ["main", "tidy"]


async def test_a_run_that_goes_on_after_its_last_step_has_failed_names_that_step(graphs):
    run = await graphs.play({"steps": [{"id": "last", "run": "exit 2", "continue_on_error": True}]})
    assert (run.state, run.summary) == ("succeeded", "Step last: Exited with status 2")


async def test_each_item_can_wait_for_its_own_approval(graphs):
    body = [{"approve": "Pay ${item}?"}, {"run": 'echo "$KITEWELL_ITEM" >> trace'}]
    run = await graphs.play({"steps": [{"for_each": ["Ada", "Ben"], "limit": 2, "steps": body}]})
    asked = dict(graphs.sql("SELECT title, id FROM approvals"))
    assert run.state == "waiting" and run.approval_id in asked.values()
    await approvals.approve(graphs.project, owner(), id=asked["Pay Ben?"])
    await soon(graphs.lines)
    await approvals.reject(graphs.project, owner(), id=asked["Pay Ada?"])
    run = await graphs.ended(run.run_id)
    assert run.state == "cancelled" and "Item 0: Rejected by owner" in run.summary and graphs.lines() == ["Ben"]


@pytest.mark.parametrize(
    ("steps", "line", "said"),
    [
        ("- {id: a, run: x}\n- {needs: aa, run: x}", 3, "No step has the id 'aa'. Did you mean 'a'?"),
        ("- {id: a, needs: b, run: x}\n- {id: b, run: x}", 2, "wait for each other"),
        ("- {id: a, needs: a, run: x}", 2, "a → a"),
        ("- steps: [{id: a, run: x}]\n- {needs: a, run: x}", 3, "not in the same list"),
        ("- {id: a, run: x}\n- steps:\n  - {id: a, run: x}", 4, "Two steps have the id 'a'"),
        ("- {run: x, limit: 3}", 2, "needs `for_each`"),
        ("- {run: x, for_each: a.txt}", 2, "like ${steps.list.output}."),
        ("- {run: x, depends: [a]}", 2, "Write `needs`."),
        ("- steps: []", 2, "at least one step"),
        ("- wait: soon", 2, "not a duration"),
        ("- wait: {event: a, until: 2027-01-01}", 2, "needs a duration"),
        ("- " + "{steps: [" * 11 + "{run: x}" + "]}" * 11, 2, "nested 10 deep"),
        ("- " + "{for_each: [1], steps: [" * 5 + "{run: x}" + "]}" * 5, 2, "nested 4 deep"),
    ],
)
async def test_a_mistake_in_the_graph_is_named_with_its_line(graphs, steps, line, said):
    graphs.save(f"steps:\n{steps}")
    await graphs.project.refresh()
    problem = graphs.project.engine.catalog.workflow("job").problem
    assert (problem.line, said in str(problem.message)) == (line, True), problem


async def test_a_built_in_robot_does_not_store_a_secret_from_a_loops_item(graphs):
    await secrets.set_secret(graphs.project, name="token", value="hunter2hunter2")
    task = {"for_each": "${steps.list.output}", "robot": "task-dispatch", "inputs": {"title": "Check ${item}"}}
    run = await graphs.play({"secrets": {"TOKEN": "token"}, "steps": [{"id": "list", "run": 'echo "$TOKEN"'}, task]})
    assert run.ok and graphs.sql("SELECT title FROM tasks") == [("Check ***",)] and len(run.produced) == 1
