"""What `check`, a dry run and the schemas say of a workflow before it runs."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from kitewell.features.projects.starter import create_project
from kitewell.features.workflows.checks import check
from tests.support.steps import bench

__all__ = ["bench"]

ROOT = Path(__file__).parents[3]
CHILD = "inputs: {target: string}\nsteps: [{run: 'true'}]\noutputs: {url: x}"


def using(reference, **more):
    return {"run": "true", "env": {"A": reference}, **more}


A, LOOP = {"id": "a", "run": "true"}, {"id": "loop", "for_each": [1], "steps": [{"id": "inner", "run": "true"}]}


@pytest.mark.parametrize(
    ("workflow", "words"),
    [
        ({"steps": [A, {"run": "true", "if": "steps.aa.ok"}]}, "Did you mean 'a'"),
        ({"steps": [A, {"run": "true", "if": "steps.a.okay | default(true)"}]}, "Did you mean 'ok'"),
        ({"steps": [A, using("${steps.a.output}", needs=[])]}, "Add it to `needs`"),
        ({"steps": [LOOP, using("${steps.inner.output}")]}, "use ${steps.loop.output}"),
        ({"steps": [{"run": "true", "for_each": "${steps.list.output}"}]}, "No step before this one"),
        ({"steps": [{"run": "true", "if": "item > 1"}]}, "only inside a `for_each`"),
        ({"steps": [{"run": "echo ${item.id}", "for_each": [1]}]}, "never filled into a command"),
        ({"steps": [using("${run.error}")]}, "only in `on_failure` and `finally`"),
        ({"steps": [using("${inputs.a | lowr}")]}, "Did you mean 'lower'"),
        ({"steps": [using("${not event.a == main}")]}, "put it in quotes"),
        ({"steps": [using("${inputs.whoo | upper}")], "inputs": {"who": "string"}}, "Did you mean 'who'"),
        ({"steps": [A], "outputs": {"b": "${steps.b.output}"}}, "No step before this one"),
        ({"steps": [A], "if": "steps.a.ok"}, "before the run has started"),
        ({"steps": [A], "on": {"events": ["mail.accepted"]}, "if": "event.subjet"}, "Did you mean 'subject'"),
        ({"steps": [A], "debounce": {"wait": 5, "key": "${run.id}"}}, "before the run has started"),
        ({"steps": [A], "on": {"webhook": True}, "inputs": {"who": "string"}}, "needs a `default`"),
        ({"steps": [A], "inputs": {"n": {"type": "integer", "default": "x"}}}, "must be of type integer"),
        ({"steps": [A, {"run": "true", "if": "steps.a.state == 'success'"}]}, "Did you mean 'succeeded'"),
        (
            {"steps": [A], "inputs": {"to": {"choices": ["live"]}}, "if": "inputs.to in ['live', 'prod']"},
            "never 'prod'",
        ),
        ({"steps": [A], "debounce": {"wait": 5, "key": "event.ref"}}, 'Write "${event.ref}"'),
        ({"steps": [{"id": "a", "http": "http://127.0.0.1:1"}, using("", for_each="${steps.a.output}")]}, "no list"),
        ({"steps": [{"workflow": "job"}]}, "circle: job → job"),
        ({"steps": [A], "finally": [{"steps": [{"workflow": "back"}]}]}, "circle: job → back → job"),
        ({"steps": [{"workflow": "child"}]}, "needs the input 'target'"),
        (
            {"steps": [{"id": "a", "workflow": "child", "inputs": {"target": 1}}, using("${steps.a.output.urll}")]},
            "'url'",
        ),
        ({"steps": [{"id": "a", "http": "http://127.0.0.1:1"}, using("${steps.a.output.items}")]}, "body, headers"),
        ({"steps": [{"wait": {"event": "invoice.paid", "where": {"nummer": "${run.id}"}}}]}, "Did you mean 'number'"),
        ({"steps": [{"wait": {"event": "order.placed", "where": {"total": ">2000"}}}]}, "cannot compare"),
    ],
)
async def test_check_finds_a_mistake(bench, workflow, words):
    bench.save(CHILD, "child")
    bench.save("steps: [{workflow: job}]", "back")
    assert words in await bench.problems(json.dumps(workflow))


@pytest.mark.parametrize(
    ("condition", "words"),
    [("! event.draft", "Write `not`"), ("!event.draft", "Write `not`"), ("'a' in event.b", "double quotes around all")],
)
async def test_an_if_that_yaml_would_change_is_refused(bench, condition, words):
    assert words in await bench.problems(f"name: Größe!\nsteps:\n  - if: {condition}\n    run: 'true'")


async def test_check_accepts_what_works_and_names_the_line_of_what_does_not(bench):
    text = """\
inputs: {n: {type: integer, default: 1}}
steps:
  - {id: a, run: 'for item in x; do echo ${item}; done', continue_on_error: true}
  - id: outer
    for_each: ${steps.a.output | lines}
    if: not steps.a.ok or item != 'y'
    steps:
      - {id: b, run: 'true'}
      - for_each: [1]
        run: 'true'
        env: {A: "${steps.outer.item} ${steps.b.output} ${index + inputs.n}"}
on_failure: [{run: 'true', env: {A: "${run.error} ${steps.outer.state}"}}]
"""
    assert await bench.problems(text) == "" and (await bench.run(text)).ok
    bench.save(text.replace("steps.b.output", "steps.c.output").replace("continue_on_error: true", "retry: 1"))
    found = await check(bench.device, bench.project)
    assert [(problem.line, problem.key) for problem in found.problems] == [(11, "steps[1].steps[1].env.A")]
    assert any("continue_on_error" in str(advice) for advice in found.advice)


async def test_check_refuses_calls_that_are_nested_too_deeply(bench):
    for level in range(1, 11):
        bench.save(f"steps: [{{workflow: w{level + 1}}}]", f"w{level}")
    bench.save("steps: [{run: 'true'}]", "w11")
    assert await bench.problems("steps: [{workflow: w2}]") == ""
    assert "nested 10 deep" in await bench.problems("steps: [{workflow: w1}]")


PLANNED = """\
inputs: {target: {default: staging}}
on: {webhook: true}
if: event.ref == 'main'
steps:
  - {id: build, run: touch built, env: {REF: "${event.ref}", TO: "${inputs.target | upper}"}}
  - {id: never, if: inputs.target == 'live', run: touch built}
  - {id: each, for_each: [1, 2, 3], if: item > 1, http: "POST http://127.0.0.1:1/${item}"}
  - {id: maybe, if: steps.build.output, steps: [{id: inner, approve: "${steps.build.output}?"}]}
"""


async def test_a_dry_run_shows_what_is_known_and_runs_nothing(bench, rest):
    bench.save(PLANNED)
    planned = (await rest("POST", "/workflows/job/dry-run", {"payload": {"ref": "main"}})).json
    build, never, each, maybe = planned["steps"]
    assert [step["prospect"] for step in planned["steps"]] == ["runs", "skipped", "runs", "depends"]
    assert build["action"] == {"run": "touch built", "env": {"REF": "main", "TO": "STAGING"}}
    assert (each["items"], each["action"]["http"]["url"]) == (2, "http://127.0.0.1:1/2")
    assert maybe["steps"][0]["prospect"] == "depends"
    assert maybe["steps"][0]["action"] == {"approve": "${steps.build.output}?"} and never["action"] == {}
    for payload, words in (({"ref": "dev"}, "`if` is false"), ({}, "event.ref has no value")):
        planned = (await rest("POST", "/workflows/job/dry-run", {"payload": payload})).json
        assert planned["steps"] == [] and words in planned["reason"]
    assert await rest.get("/runs") == [] and not (bench.folder / "built").exists()


def test_the_commands_work_while_the_bridge_is_stopped(bridge):
    bridge.workflow("job", PLANNED)
    shown = bridge.cli("run", "job", "--dry-run", "-i", "target=live").stdout
    assert "TO: LIVE" in shown and "REF: ${event.ref}" in shown and "for each of 2 items" in shown
    assert bridge.sql("SELECT * FROM agent_runs") == []
    assert "debounce" in json.loads(bridge.cli("schema", "workflow").stdout)["properties"]


def test_a_dry_run_prints_lists_as_yaml_has_them_and_passes_over_a_loop_without_items(bridge):
    wait = {"wait": {"event": "done", "where": {"target": "staging"}}}
    post = {"http": {"url": "http://127.0.0.1:1", "json": [{"a": "x", "b": "y"}]}}
    bridge.workflow("job", json.dumps({"steps": [wait, post, {"for_each": [], "steps": [A]}]}))
    shown = bridge.cli("run", "job", "--dry-run").stdout
    assert "target:\n            - staging\n" in shown and "- a: x\n            b: y\n" in shown
    assert "(after step-2; for each of 0 items): would be skipped" in shown


def validator(name):
    schema = json.loads((ROOT / f"bridge/kitewell/core/config/schemas/{name}.json").read_bytes())
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def loaded(text):
    """As an editor reads it, which takes a date for text."""
    return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text), default=str))


def test_every_example_in_the_manual_fits_its_schema():
    validators = {name: validator(name) for name in ("workflow", "project", "device")}
    pages = "".join(page.read_text("utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    blocks = "".join(re.findall(r"^```yaml\n(.*?)^```", pages, re.M | re.S))
    _, *parts = re.split(r"^# (\S+)\.yaml\b.*\n", blocks, flags=re.M)
    assert len(parts) > 40
    for name, text in zip(parts[::2], parts[1::2], strict=True):
        if checker := validators.get("workflow" if name.startswith("workflows/") else name):
            assert [error.message for error in checker.iter_errors(loaded(text))] == [], text


@pytest.mark.parametrize(
    "text",
    ["step: []", "steps: [{runn: a}]", "steps: [{run: a, limit: many}]", "steps: [{steps: [{http: {urll: a}}]}]"],
)
def test_the_schema_refuses_a_mistake(text):
    assert not validator("workflow").is_valid(loaded(text))


async def test_the_starter_files_point_to_schemas_that_they_fit(device):
    create_project(device.home, "new")
    for file in (device.home.projects / "new").rglob("*.yaml"):
        text = file.read_text("utf-8")
        schema = file.parent / re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]
        jsonschema.validate(loaded(text), json.loads(schema.read_bytes()))
