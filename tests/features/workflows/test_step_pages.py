"""The step forms change a workflow's file as little as a careful person would."""

import pytest

from kitewell.core import editing_files as files
from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.features.workflows import step_editing as workflow_steps
from kitewell.features.workflows.step_forms import LIMITS, StepChoice, StepForm, order_fields, step_fields
from tests.support.processes import write

BUILD = "  # builds it\n  - run: |\n      make\n      make check\n    retry: 5  # it is flaky\n"
ASK = "  # a person looks\n  - approve: Ship it?  # last chance\n"
TASK = "  - {robot: task-dispatch, inputs: {title: 007, links: [{kind: run, ref: x}]}}\n"
MAIL = "  - mail:\n      to: [Ada <ada@example.com>]\n      subject: >\n        Two\n\n        lines\n"


@pytest.fixture
def steps(device, project):
    """Writes the steps, and gives a function that calls an operation on them and gives the new text."""
    path = project.paths.folder / "workflows" / "w.yaml"

    async def call(text, operation, typed=None, **arguments):
        write(path, f"steps:\n{text}")
        await project.refresh()
        file = await files.workflow_file(project, id="w")
        if "position" in arguments:
            arguments["step"] = file.valid.graph.sections["steps"][arguments.pop("position")].id
        if typed is not None:
            node = file.valid.graph.by_id[arguments["step"]]
            own = await step_fields(project, **StepChoice.of(node.step)._asdict())
            fields = [*own, *order_fields(file.valid.graph.siblings(node)), *LIMITS]
            form = StepForm(fields, workflow_steps.as_written(file.valid, node))
            sent = {field.name: form.shown(field).replace("\n", "\r\n") for field in fields}
            ticks = [(field, form.ticks(field)) for field in fields if field.kind == "list" and field.choices]
            sent |= {f"{field.key}:{name}": "on" for field, choices in ticks for name in choices if choices[name]}
            arguments["changes"] = form.changes(
                {name: text for name, text in (sent | typed).items() if text is not None}
            )
        await operation(device, project, id="w", version=file.version, **arguments)
        return path.read_text().removeprefix("steps:\n")

    return call


@pytest.mark.parametrize("position", range(4))
async def test_a_step_that_is_saved_as_it_was_shown_changes_no_byte(steps, position):
    text = BUILD + ASK + TASK + MAIL
    assert await steps(text, workflow_steps.change_step, {}, position=position) == text


async def test_emptying_the_attempts_ends_retries_and_does_not_bring_back_their_default(steps):
    assert "retry" not in await steps(BUILD, workflow_steps.change_step, {"retry.limit": ""}, position=0)


@pytest.mark.parametrize("text", ["no", "007", "null", "a: b # c", "*x", "1e3", "2026-03-01", "a\x1b\nb", "- a\n  b"])
async def test_typed_text_reaches_a_robot_as_that_text(steps, project, text):
    await steps("  - robot: task-dispatch\n", workflow_steps.change_step, {"inputs.title": text}, position=0)
    assert project.engine.catalog.workflow("w").workflow.steps[0].inputs["title"].strip() == text


@pytest.mark.parametrize(("position", "to"), [(0, 1), (1, 0)])
async def test_comments_move_with_their_step(steps, position, to):
    assert await steps(BUILD + ASK, workflow_steps.move_step, position=position, to=to) == ASK + BUILD


async def test_comments_stay_with_their_steps_in_a_file_that_is_indented_otherwise(steps):
    text = "  -   run: a\n  # second\n  -   run: b\n  -   run: c\n"
    after = await steps(text, workflow_steps.change_step, {"name": "First"}, position=0)
    assert after == "  - run: a\n    name: First\n  # second\n  - run: b\n  - run: c\n"


async def test_a_required_field_that_is_emptied_is_named(steps):
    with pytest.raises(Invalid, match="Command: Fill this in"):
        await steps(BUILD, workflow_steps.change_step, {"run": " "}, position=0)


async def test_a_reference_by_position_keeps_meaning_the_same_step(steps, project):
    text = "  - run: first\n  - run: second\n  - approve: ${steps.step-1.output}\n"
    await steps(text, workflow_steps.move_step, position=0, to=1)
    moved = project.engine.catalog.workflow("w").workflow.steps
    assert [(step.id, step.run) for step in moved[:2]] == [("step-2", "second"), ("step-1", "first")]
    with pytest.raises(Conflict, match="Step step-3 uses the result of step step-1"):
        await steps(text, workflow_steps.remove_step, position=0)
    with pytest.raises(Conflict, match="Step step-3 uses the result of step step-1"):
        await steps(text, workflow_steps.move_step, position=2, to=0)
    with pytest.raises(NotFound):
        await steps(text, workflow_steps.remove_step, step="step-9")


async def test_a_step_joins_a_single_one_under_a_free_id(steps):
    text = await steps("  id: run\n  run: a\n", workflow_steps.add_step, stem="run", changes={("run",): "b\nc\n"})
    assert text == "  - id: run\n    run: a\n  - id: run-2\n    run: |\n      b\n      c\n"


async def test_a_change_to_a_step_does_not_spread_through_an_alias(steps, project):
    await steps("  - &one {run: a, env: {A: b}}\n  - *one\n", workflow_steps.change_step, {"env": "A = c"}, position=1)
    assert [step.env for step in project.engine.catalog.workflow("w").workflow.steps] == [{"A": "b"}, {"A": "c"}]


@pytest.mark.parametrize(
    ("text", "title", "keys"),
    [
        ("{ai: Why, model: local}", "Ask a language model", ["ai", "system", "model"]),
        ("{ssh: nas, run: ls}", "Run a command on another machine", ["run", "env"]),
        ("{browser: [{open: 'http://127.0.0.1/'}]}", "Use a browser", []),
    ],
)
async def test_a_kind_that_is_a_folder_brings_its_title_and_form(project, text, title, keys):
    [step] = files.settings_in("workflows/w.yaml", f"steps: [{text}]".encode()).steps
    fields = await step_fields(project, **StepChoice.of(step)._asdict())
    assert (step.title, [field.key for field in fields]) == (title, keys)


GRAPH = """\
  - {id: list, run: ls}
  - id: each
    needs: []
    if: inputs.all
    for_each: [1, '2', 007, {a: b}, "two\\nlines", '', null, '[x']
    limit: 2
    retry: {limit: 2, backoff: 1.5}
    steps:
      # it waits
      - wait: {event: a.b, where: {n: 1, m: [x, y]}, timeout: 3d}
      - {id: call, workflow: other, inputs: {n: 1, text: '1', deep: {a: [1]}}}
      - {id: post, http: {url: 'http://127.0.0.1/x', json: ['${steps.call.output}'], ok_statuses: [404]}}
  - {id: last, needs: [each], for_each: ['${steps.list.output}'], wait: 10m}
finally:
  - {id: tidy, run: rm x}
"""


def step_of(project, id):
    return project.engine.catalog.workflow("w").workflow.graph.by_id[id].step


@pytest.mark.parametrize("step", ["each", "each-1", "call", "post", "last", "tidy"])
async def test_a_step_of_a_graph_that_is_saved_as_it_was_shown_keeps_its_values(steps, step):
    before = files.settings_in("workflows/w.yaml", f"steps:\n{GRAPH}".encode())
    after = await steps(GRAPH, workflow_steps.change_step, {}, step=step)
    assert files.settings_in("workflows/w.yaml", f"steps:\n{after}".encode()) == before and "# it waits" in after


@pytest.mark.parametrize("step", ["each", "last"])
async def test_an_item_is_added_and_the_others_keep_their_types(steps, project, step):
    await steps(GRAPH, workflow_steps.change_step, {}, step=step)
    before = step_of(project, step)
    [field] = [field for field in order_fields([]) if field.key == "for_each"]
    await steps(GRAPH, workflow_steps.change_step, {"for_each": StepForm([], before).shown(field) + "\nnew"}, step=step)
    assert step_of(project, step).for_each == [*before.for_each, "new"]


@pytest.mark.parametrize(
    ("text", "typed", "written"),
    [
        ("{run: a, retry: 5}", {"retry.backoff": "2"}, "{run: a, retry: {limit: 5, backoff: 2}}"),
        ("{wait: 10m}", {"wait.duration": "", "wait.event": "a.b"}, "{wait: {event: a.b}}"),
        ("{run: a}", {"for_each": "${event.list}"}, "{run: a, for_each: '${event.list}'}"),
        ("{run: a, needs: []}", {"needs:[]": None}, "{run: a}"),
        (
            "{http: DELETE http://127.0.0.1/x}",
            {"http.query": "p = 2"},
            "{http: {url: 'http://127.0.0.1/x', method: DELETE, query: {p: 2}}}",
        ),
    ],
)
async def test_a_short_form_keeps_its_values_when_another_key_is_set(steps, project, text, typed, written):
    await steps(f"  - {text}\n", workflow_steps.change_step, typed, position=0)
    assert [step_of(project, "step-1")] == files.settings_in("workflows/w.yaml", f"steps: [{written}]".encode()).steps


async def test_a_delay_alone_does_not_switch_retries_on(steps):
    with pytest.raises(Invalid, match="Further attempts after a failure: Fill this in too"):
        await steps("  - run: a\n", workflow_steps.change_step, {"retry.delay": "1m"}, position=0)


async def test_steps_are_added_to_and_removed_from_groups_and_handlers(steps):
    new = {"stem": "run", "changes": {("run",): "b"}}
    assert "      - id: run\n        run: b\n  - {id: last" in await steps(
        GRAPH, workflow_steps.add_step, group="each", **new
    )
    assert "on_failure:\n  - id: run\n" in await steps(GRAPH, workflow_steps.add_step, section="on_failure", **new)
    assert "finally" not in await steps(GRAPH, workflow_steps.remove_step, step="tidy")
    assert "a.b" not in await steps(GRAPH, workflow_steps.remove_step, step="each-1")


@pytest.mark.parametrize(
    ("operation", "arguments", "reason"),
    [
        ("remove_step", {"step": "each"}, "Step last waits for step each"),
        ("remove_step", {"step": "call"}, "Step post uses the result of step call"),
        ("move_step", {"step": "post", "to": 0}, "Step post uses the result of step call"),
        ("change_step", {"step": "call", "changes": {("id",): "other"}}, "Step post uses the result of step call"),
        ("change_step", {"step": "post", "changes": {("needs",): []}}, "Step post uses the result of step call"),
    ],
)
async def test_no_edit_takes_away_what_another_step_needs(steps, operation, arguments, reason):
    with pytest.raises(Conflict, match=reason):
        await steps(GRAPH, getattr(workflow_steps, operation), **arguments)


async def test_a_condition_and_needs_that_name_a_step_by_position_follow_it(steps, project):
    for key in ("if: steps['step-1'].ok", "needs: [step-1]"):
        await steps(f"  - run: a\n  - run: b\n  - run: c\n    {key}\n", workflow_steps.move_step, position=0, to=1)
        assert step_of(project, "step-1").run == "a"


async def test_a_new_group_takes_its_steps_place_among_the_others(steps, project):
    await steps(GRAPH, workflow_steps.wrap_step, step="each")
    assert (step_of(project, "group").needs, step_of(project, "last").needs) == ([], ["group"])
    assert [step.id for step in step_of(project, "group").steps] == ["each"]
