"""A person builds, follows and mends a graph, in Chromium and in a terminal."""

import csv
import json
import os
import pty
import subprocess

from playwright.sync_api import expect

from tests.e2e import test_console
from tests.e2e.test_console import follow, press, state
from tests.support.processes import BIN
from tests.support.waiting import eventually

browser, page = test_console.browser, test_console.page

SHARDS = """
steps:
  - {id: lint, name: Check the style, run: echo clean; echo x >> trace}
  - id: tests
    needs: []
    for_each: [1, 2, "<b>3</b>"]
    run: echo "shard $KITEWELL_ITEM" | tee -a trace; until [ -e go ]; do sleep 0.02; done; [ $KITEWELL_INDEX != 1 ]
  - {id: ship, run: echo shipped}
"""


def node(page, id):
    return page.locator(f"#step-{id} > foreignObject > a")


def open_node(page, id):
    with page.expect_navigation():
        node(page, id).click()


def test_a_run_is_followed_in_its_graph_and_its_failed_item_is_mended(page, bridge):
    bridge.workflow("ci", SHARDS)
    follow(page, "Workflows", "ci")
    press(page, "Run now")
    expect(node(page, "lint")).to_contain_text("Succeeded")
    expect(node(page, "tests")).to_contain_text("0 of 3")
    expect(node(page, "ship")).to_contain_text("Not run")
    lint, tests, ship = (node(page, id).bounding_box() for id in ("lint", "tests", "ship"))
    assert lint["y"] == tests["y"] < ship["y"] and lint["x"] < ship["x"] < tests["x"]
    (bridge.folder / "go").touch()
    expect(node(page, "tests")).to_contain_text("2 succeeded, 1 failed")
    run_page = page.url

    open_node(page, "tests")
    expect(page.locator("#item-2")).to_contain_text("shard <b>3</b>")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    with open(download.value.path(), newline="") as file:
        assert [row["state"] for row in csv.DictReader(file)] == ["succeeded", "failed", "succeeded"]
    follow(page, "Item 1")
    expect(page.get_by_role("log")).to_have_text("shard 2")
    follow(page, "Edit the step")
    page.locator("[name=run]").fill('echo "mended $KITEWELL_ITEM" >> trace')
    press(page, "Save", "is saved")

    page.goto(run_page)
    expect(page.locator(".heading button").first).to_have_text("Retry with the current file")
    press(page, "Retry with the current file")
    expect(state(page)).to_have_text("Succeeded")
    trace = (bridge.folder / "trace").read_text().splitlines()
    assert sorted(trace) == ["mended 2", "shard 1", "shard 2", "shard <b>3</b>", "x"]


def test_a_graph_is_built_from_forms_alone(page, bridge):
    def add(link, kind, fields):
        follow(page, link)
        page.get_by_label("What it does").select_option(kind)
        for name, text in fields.items():
            page.locator(f"[name='{name}']").fill(text)

    bridge.workflow("made", "steps: [{id: greet, run: 'echo $WHO $KITEWELL_ITEM', env: {WHO: '${inputs.who}'}}]")
    follow(page, "Workflows", "made", "Options", "Add an input")
    page.get_by_label("Name").fill("who")
    page.get_by_label("Choices").fill("Ada\nEva")
    page.locator("[name=default]").fill("Eva")
    press(page, "Add", "is saved")
    page.get_by_label("Outputs for its caller").fill("said = ${steps.group.output}")
    page.get_by_label("Starts at most").fill("often")
    press(page, "Save the options")
    expect(page.locator("form .answer")).to_contain_text("Starts at most: Expected a number of starts")
    page.get_by_label("Starts at most").fill("10/m")
    page.get_by_label("Unfinished runs at a time").fill("1")
    press(page, "Save the options", "are saved")

    follow(page, "Summary")
    open_node(page, "greet")
    press(page, "Put it into a group", "now in this group")
    page.get_by_label("Once for each of").fill("1\n2")
    press(page, "Save", "is saved")
    add("Add a step", "wait", {"wait.duration": "0.01s"})
    page.get_by_text("When it runs").click()
    page.get_by_label("Nothing: it starts at once").check()
    page.get_by_label("Only if").fill("inputs.who == 'Ada'")
    press(page, "Add", "is added")
    add("Add a step for the end", "run", {"run": "echo tidy"})
    press(page, "Add", "is added")
    expect(page.locator("#graph .node")).to_have_count(4)

    expect(page.get_by_label("Who")).to_have_value("Eva")
    press(page, "Run")
    expect(state(page)).to_have_text("Succeeded")
    [run] = bridge.runs()
    assert run["outputs"] == {"said": ["Eva 1", "Eva 2"]}
    assert [(step["id"], step["state"]) for step in run["steps"][1:]] == [("wait", "skipped"), ("run", "succeeded")]


def test_the_terminal_shows_the_tree_as_it_goes_and_mends_the_run(bridge):
    bridge.start().workflow("ci", SHARDS)
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def shows_progress():
        with open(screen, "rb", buffering=0, closefd=False) as file:
            shown.extend(file.read() or b"")
        return "├─ tests: running, 0 of 3 ended" in shown.decode(errors="replace")

    command = [BIN / "kitewell", "run", "ci"]
    with subprocess.Popen(command, env=bridge.env, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        try:
            eventually(shows_progress)
        finally:
            (bridge.folder / "go").touch()
        printed = process.communicate()[0]
    os.close(screen)
    os.close(terminal)
    assert process.returncode == 1 and "\x1b" not in printed
    assert ": 2 succeeded, 1 failed  (at once)" in printed and "└─ ship: skipped  (after lint, tests)" in printed

    run = bridge.runs()[0]["runId"]
    assert [item["value"] for item in bridge.json("items", run, "--failed")] == [2]
    bridge.cli("items", run, "-o", bridge.folder / "items.json")
    assert len(json.loads((bridge.folder / "items.json").read_text())) == 3
    bridge.workflow("ci", SHARDS.replace("!= 1", "!= 9"))
    assert "--current uses the file" in bridge.cli("retry", run, status=1).stderr
    assert "tests: succeeded" in bridge.cli("retry", run, "--current").stdout
