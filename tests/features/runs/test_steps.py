"""A run's steps, items and logs through the REST API, and retries with the current file."""

import csv
import io
import json

import pytest

from tests.support.processes import write
from tests.support.waiting import soon

NESTED = """
steps:
  - {id: lint, name: Check the style, run: echo clean}
  - id: regions
    needs: []
    for_each: [eu, us]
    steps:
      - {id: pack, run: echo "pack $KITEWELL_ITEM"}
      - {id: hosts, for_each: [a, {name: b}, "=1"], run: 'echo "$KITEWELL_ITEM"; [ $KITEWELL_INDEX != 1 ] || [ -e ok ]'}
  - {id: ship, run: echo shipped}
on_failure: {id: tell, run: echo told}
"""


@pytest.fixture
def start(rest, project):
    async def started(text, wait=60):
        write(project.paths.folder / "workflows/job.yaml", text)
        return f"/runs/{(await rest('POST', '/runs', {'id': 'job', 'wait': wait})).json['runId']}"

    return started


def rows(reply):
    return list(csv.DictReader(io.StringIO(reply.body.decode(), newline="")))


async def test_the_tree_has_every_step_and_counts_the_items_of_those_in_loops(rest, start):
    run = await start(NESTED)
    lint, regions, ship, tell = await rest.get(f"{run}/steps")
    assert (lint["title"], lint["state"], lint["output"]) == ("Check the style", "succeeded", "clean")
    assert (regions["needs"], regions["total"], regions["counts"]) == ([], 2, {"failed": 2})
    assert [(step["id"], step["state"], step["counts"]) for step in regions["children"]] == [
        ("pack", "succeeded", {"succeeded": 2}),
        ("hosts", "failed", {"succeeded": 4, "failed": 2}),
    ]
    assert (ship["needs"], ship["state"]) == (["lint", "regions"], "skipped")
    assert (tell["section"], tell["state"]) == ("on_failure", "succeeded")
    outline = await rest.get("/workflows/job/steps")
    assert [(step["id"], step["state"]) for step in outline] == [
        (id, None) for id in ("lint", "regions", "ship", "tell")
    ]

    second = await rest.get(f"{run}/steps/regions?item=1")
    assert (second["value"], second["children"][0]["output"], second["children"][1]["total"]) == ("us", "pack us", 3)
    assert (await rest.get(f"{run}/steps/hosts?item=1.1"))["value"] == {"name": "b"}


@pytest.mark.parametrize(
    ("query", "items"),
    [("", "0.0 0.1 0.2 1.0 1.1 1.2"), ("item=1", "1.0 1.1 1.2"), ("failed=true", "0.1 1.1"), ("item=1.2", "1.2")],
)
async def test_items_are_chosen_by_state_and_by_outer_item_and_come_page_by_page(rest, start, query, items):
    route, found = f"{await start(NESTED)}/steps/hosts/items?limit=2&{query}", []
    while route:
        reply = await rest("GET", route)
        found += [each["item"] for each in reply.json]
        route = reply.headers.get("Link", "").partition("/api/v1")[2].partition(">")[0]
    assert found == items.split()


async def test_what_does_not_exist_is_named(rest, start):
    run = await start(NESTED)
    for route, status, text in (
        ("steps/hots", 404, "Did you mean 'hosts'"),
        ("steps/regions?item=2", 404, "no item 2"),
        ("steps/lint?item=0", 404, "no item 0"),
        ("steps/lint/items:export", 404, "in no loop"),
        ("steps/hosts/items?item=x", 400, "such as 3"),
        ("logs?step=pack&item=0.0", 404, "no item 0.0"),
    ):
        reply = await rest("GET", f"{run}/{route}")
        assert (reply.status, text in reply.json["message"]) == (status, True), reply.json


async def test_a_download_has_every_item_even_those_not_begun_and_no_formula(rest, start):
    items = ["=1+1", *range(1, 250)]
    run = await start(f"steps: [{{id: each, for_each: {json.dumps(items)}, approve: Go?}}]")
    table = rows(await rest("GET", f"{run}/steps/each/items:export?format=csv"))
    assert [row["value"] for row in table] == ["'=1+1", *map(str, range(1, 250))]
    assert [row["state"] for row in table[:2]] == ["waiting", ""]
    assert [each["value"] for each in await rest.get(f"{run}/steps/each/items:export")] == items


async def test_a_group_or_loop_whose_steps_only_wait_is_waiting(rest, start):
    run = await start(
        "steps: [{steps: [{approve: Go?}]}, {needs: [], for_each: [1, 2], steps: [{run: 'true'}, {approve: Go?}]}]"
    )
    assert [step["state"] for step in await rest.get(f"{run}/steps")] == ["waiting", "waiting"]


async def test_a_secret_in_an_item_is_masked_wherever_it_is_shown(rest, start):
    await rest("PUT", "/secrets/key", {"value": "very-secret-value"})
    run = await start(
        "secrets: {KEY: key}\nsteps: [{id: list, run: echo $KEY},"
        " {id: each, for_each: '${steps.list.output}', run: echo $KITEWELL_ITEM}]"
    )
    for route in ("steps", "steps/each?item=0", "steps/each/items", "steps/each/items:export?format=csv", "logs"):
        body = (await rest("GET", f"{run}/{route}")).body
        assert b"***" in body and b"very-secret" not in body


async def test_logs_come_item_by_item_and_for_one_step_or_item_alone(rest, start):
    run = await start(NESTED)
    headings = [line for line in (await rest("GET", f"{run}/logs")).body.decode().splitlines() if "──" in line]
    assert [line.strip("─ ") for line in headings[:6]] == [
        *("lint", "pack, item 0", "hosts, item 0.0", "hosts, item 0.1", "hosts, item 0.2", "pack, item 1"),
    ]
    assert (await rest("GET", f"{run}/logs?step=pack&item=1")).body == b"pack us\n"
    assert b"pack eu" not in (await rest("GET", f"{run}/logs?step=regions&item=1")).body
    assert (await rest("GET", f"{run}/logs?step=pack&last=1")).body.decode() == "── pack, item 1 ──\npack us\n"


async def test_a_step_that_still_works_hides_no_log_of_the_step_beside_it(rest, start, project):
    slow = "{run: 'echo begun; until [ -e go ]; do sleep 0.02; done; echo ended'}"
    run = await start(f"steps: [{slow}, {{needs: [], run: echo quick}}]", wait=0)
    await soon(lambda: len(list(project.paths.logs.glob("*/*.log"))) == 2)
    assert (await rest("GET", f"{run}/logs")).body.decode() == "── step-1 ──\nbegun\n── step-2 ──\nquick\n"
    write(project.paths.folder / "go", "")
    assert b"ended" in (await rest("GET", f"{run}/logs?follow=true")).body


async def test_a_run_that_has_not_begun_shows_the_steps_of_its_file(rest, start, project):
    await rest("POST", "/projects/default/stop")
    run = await start(NESTED, wait=0)
    assert [step["state"] for step in await rest.get(f"{run}/steps")] == [None] * 4
    assert await rest.get(f"{run}/steps/regions/items") == []
    (project.paths.folder / "workflows/job.yaml").unlink()
    await project.refresh()
    assert await rest.get(f"{run}/steps") == []


BROKEN = "steps: [{id: once, run: echo x >> trace}, {id: then, run: exit 1}]"


@pytest.mark.parametrize("route", ["{run}/retry", "/runs:retry"])
async def test_a_retry_with_the_current_file_keeps_the_finished_step(rest, start, project, route):
    run = await start(BROKEN)
    assert await rest.get(f"{run}/changes") == {"changed": False}
    write(project.paths.folder / "workflows/job.yaml", BROKEN.replace("exit 1", "echo mended"))
    assert await rest.get(f"{run}/changes") == {"changed": True}
    await rest("POST", route.format(run=run), {"current": True})
    assert (await rest.get(f"{run}?wait=60"))["steps"][1]["output"] == "mended"
    assert (project.paths.folder / "trace").read_text() == "x\n"


async def test_a_change_to_a_called_workflow_counts_for_its_caller(rest, start, project):
    write(project.paths.folder / "workflows/child.yaml", BROKEN)
    run = await start("steps: [{workflow: child}]")
    write(project.paths.folder / "workflows/child.yaml", BROKEN.replace("exit 1", "echo mended"))
    assert await rest.get(f"{run}/changes") == {"changed": True}


async def test_a_batch_gives_each_rows_inputs_and_result_and_is_mended(rest, project):
    text = "env: {N: '${inputs.n}'}\nsteps: [{id: a, run: '[ $N != 2 ] && echo got $N'}]\nfinally: {run: echo tidy}"
    write(project.paths.folder / "workflows/job.yaml", text)
    batch = (
        f"/batches/{(await rest('POST', '/batches?id=job', {'rows': [{'n': 1}, {'n': 2, 'x': '@y'}]})).json['batchId']}"
    )

    async def table():
        for row in await rest.get(f"{batch}/rows"):
            await rest.get(f"/runs/{row['runId']}?wait=60")
        found = rows(await rest("GET", f"{batch}/rows:export?format=csv"))
        return [[row[name] for name in ("inputs.n", "inputs.x", "state", "output")] for row in found]

    assert await table() == [["1", "", "succeeded", "got 1"], ["2", "'@y", "failed", ""]]
    write(project.paths.folder / "workflows/job.yaml", text.replace("!= 2", "!= 3") + "\noutputs: {n: '${inputs.n}'}")
    await rest("POST", f"{batch}/retry", {"current": True})
    assert [row[2:] for row in await table()] == [["succeeded", "got 1"], ["succeeded", '{"n":2}']]
