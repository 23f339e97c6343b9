"""What `check` says beyond the steps' own needs."""

import json
import re
from pathlib import Path

import pytest

from kitewell.core.engine.tools import STEP_VARIABLES
from kitewell.features.access import secrets
from kitewell.features.workflows.checks import check as check_workflows
from tests.support.processes import write


async def test_a_robot_s_grants_count_for_its_workflow(bench):
    write(
        bench.folder / "project.yaml",
        """
        adapters: {erp: {url: "http://127.0.0.1:9/", secret: erp-key}}
        robots: {task-dispatch: {read: [lists], adapters: [erp]}}
        """,
    )
    workflow = "steps: [{robot: task-dispatch, inputs: {title: Hello}}]"
    problems = await bench.problems(workflow)
    assert "lists does not exist" in problems and "kitewell secret set erp-key" in problems
    assert len((await check_workflows(bench.device, bench.project)).problems) == 2
    (bench.folder / "lists").mkdir()
    await secrets.set_secret(bench.project, name="erp-key", value="value")
    assert await bench.problems(workflow) == ""


async def test_not_starting_at_login_is_advice(bench, monkeypatch):
    for starts, count in ((False, 1), (True, 0)):
        monkeypatch.setattr("kitewell.features.device.autostart.starts_at_login", lambda _, starts=starts: starts)
        checked = await check_workflows(bench.device, bench.project)
        assert (checked.ok, sum("kitewell autostart on" in advice for advice in map(str, checked.advice))) == (
            True,
            count,
        )


async def test_a_command_too_long_to_start_will_not_run(bench):
    assert "Put it into a file" in await bench.problems(f"steps: [{{run: 'echo {'x' * 140_000}'}}]")


@pytest.mark.parametrize("shell", ["my env/sh", "env/sh -e", "~/env/sh"])
async def test_a_shell_s_path_starts_at_the_project_s_folder(bench, monkeypatch, shell):
    monkeypatch.setenv("HOME", str(bench.folder))
    for name in ("env", "my env"):
        (bench.folder / name).mkdir()
        (bench.folder / name / "sh").symlink_to("/bin/sh")
    workflow = f"steps: [{{run: echo ran, shell: {shell}, dir: workflows}}]"
    assert await bench.problems(workflow) == ""
    assert (await bench.run(workflow)).steps[0].output == "ran"


@pytest.mark.parametrize(
    ("on", "value", "cause"),
    [
        ("{}", "${inputs.x:-5}", "write `| default("),
        ("{}", "${inputs.x || 5}", "write `| default("),
        ("{}", "${inputs.x | uper}", "Did you mean 'upper'"),
        ("{}", "${steps.a.stdout}", "a step has no 'stdout'"),
        ("{}", "${steps.b.output}", "No step before this one"),
        ("{}", "${run.name}", "never has a value"),
        ("{}", "${{ secrets.TOKEN }}", "`secrets: {VARIABLE: name}`"),
        ("{}", "${{ inputs.x }}", "Write ${inputs.x}."),
        ("{}", "${input.x}", "A reference starts with"),
        ("{events: order}", "${event.query}", "Only a webhook"),
        ("{events: invoice.paid}", "${event.name}", "${run.event}"),
        ("{events: document.created}", "${event.file_name}", "Did you mean 'fileName'?"),
        ("{events: [document.created, order]}", "${event.any} ${inputs.Price (EUR)} ${event.og:title}", None),
        ("{webhook: true}", "${event.ref} ${event.headers.x-id} ${steps.a.output.items.0} ${run.event}", None),
    ],
)
async def test_a_reference_that_can_never_work_is_named_with_its_line(bench, on, value, cause):
    bench.save(f"on: {on}\nsteps:\n  - {{id: a, run: ':'}}\n  - approve: |\n      Is this right?\n      {value}\n")
    checked = await check_workflows(bench.device, bench.project)
    assert [(p.line, cause in str(p.message)) for p in checked.problems] == ([(6, True)] if cause else [])


@pytest.mark.parametrize(("pattern", "lines"), [(">2000", [5]), ("<= 19.90", [5]), ("!=paid", [5]), ("<a@b.c>", [])])
async def test_a_comparison_in_where_is_named_with_its_line(bench, pattern, lines):
    bench.save(f"on:\n  events:\n    name: order\n    where:\n      gross: '{pattern}'\nsteps: {{run: ':'}}")
    assert [problem.line for problem in (await check_workflows(bench.device, bench.project)).problems] == lines


@pytest.mark.parametrize(
    ("lines", "advised"),
    [
        (["echo a", "grep x file", "echo b"], [5]),
        (["./try", "if [ $? = 1 ]; then echo b; fi"], [5]),
        (["n=$(cat a | grep -c x)", "mkdir out", "echo $n"], [4, 5]),
        (["grep x file || true", "mkdir -p out", "rm -f a", "./try || echo $?", "grep x file"], []),
        (["set +e", "grep x file", "echo $?"], []),
    ],
)
async def test_check_points_at_a_line_that_may_stop_a_script(bench, lines, advised):
    bench.save("name: Job\nsteps:\n  - run: |\n" + "".join(f"      {line}\n" for line in lines))
    checked = await check_workflows(bench.device, bench.project)
    assert (
        checked.ok
        and [int(a.split(":")[1]) for a in map(str, checked.advice) if "first failed command" in a] == advised
    )


async def advised_lines(bench, words):
    advice = map(str, (await check_workflows(bench.device, bench.project)).advice)
    return [int(line.split(":")[1]) for line in advice if words in line]


async def test_check_points_at_a_variable_that_a_step_does_not_inherit(bench):
    bench.save(
        "env: {KITEWELL_OWN: a}\nsteps:\n  - run: |\n      echo $KITEWELL_OWN $KITEWELL_HOME $KITEWELL_INPUTS\n"
        '      psql "${KITEWELL_GATEWAY_DB}"\n      KITEWELL_RELAY_URL=x ./other\n'
    )
    assert await advised_lines(bench, "A step does not get") == [5]


def test_check_knows_each_variable_that_the_manual_gives_a_step():
    manual = (Path(__file__).parents[2] / "docs" / "workflows.md").read_text("utf-8")
    table = manual.partition("## What a command gets")[2].partition("\n## ")[0]
    assert {"KITEWELL_RUN_ID"} < set(re.findall(r"KITEWELL_\w+", table)) <= set(STEP_VARIABLES)


async def test_check_points_at_a_cron_line_with_a_day_and_a_numbered_weekday(bench):
    lines = ["0 9 * * mon#2", "0 9 8-14 * mon#2", "0 9 13 * fri", "0 9 1 * 5L"]
    bench.save("on:\n  schedule:\n" + "".join(f"    - cron: '{line}'\n" for line in lines) + "steps: {run: ':'}")
    assert await advised_lines(bench, "For the weekday alone") == [4, 6]


async def test_check_points_at_a_reference_that_the_last_payload_makes_doubtful(bench):
    steps = [{"run": ":", "env": {"A": "${event.payload.id} ${event.name}"}}]
    for body, count in ((b'{"payload": {"id": 1}}', 2), (b'{"id": 1, "name": "Ada"}', 0)):
        await bench.request(steps, body)
        advice = list(map(str, (await check_workflows(bench.device, bench.project)).advice))
        assert sum(line.startswith("workflows/job.yaml:1: steps[0].env.A") for line in advice) == count


@pytest.mark.parametrize(
    ("event", "where", "cause"),
    [
        ("invoice.cleared", {"gross": "2000..5000"}, "cannot compare"),
        ("invoice.cleared", {"gross": "2.000,00"}, "like 2000.00"),
        ("invoice.cleared", {"gross": ["1", "2,000.00"]}, "like 2000.00"),
        ("invoice.paid", {"gross": "2000 EUR"}, "like 2000.00"),
        ("invoice.cleared", {"seller": "!Acme"}, "or negate"),
        ("invoice.cleared", {"seller": "/^Acme/"}, "no regular expression"),
        ("invoice.cleared", {"gros": "2000"}, "Did you mean 'gross'?"),
        ("document.created", {"file_name": "a"}, "Did you mean 'fileName'?"),
        ("invoice.cleared", {"dueDate": "31.03.2026"}, "like 2026-03-31"),
        ("mail.accepted", {"automatic": "no"}, "like true"),
        ("invoice.cleared", {"gross": "2000.00", "dueDate": "2026-03-*", "seller": "A, B & Co.", "number": "1-2"}, ""),
        ("mail.accepted", {"automatic": False, "subject": "/api/"}, ""),
        ("order", {"total": "2.000,00", "label": "!urgent"}, ""),
    ],
)
async def test_a_where_that_can_never_fit_will_not_run(bench, event, where, cause):
    found = await bench.problems(json.dumps({"on": {"events": {"name": event, "where": where}}, "steps": {"run": ":"}}))
    assert cause in found and bool(found) == bool(cause)


async def test_doubled_braces_in_a_command_will_not_run(bench):
    assert "Pass the value in `env`" in await bench.problems("steps: [{run: 'echo ${{ inputs.x }}'}]")
