"""The step forms change a workflow's file as little as a careful person would."""

import pytest

from kitewell.core import editing_files as files
from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.features.workflows import editing as workflow_steps
from kitewell.features.workflows.step_forms import SHARED, StepChoice, step_fields
from kitewell.interfaces.console.forms import Form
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
        if typed is not None:
            step = file.valid.steps[arguments["position"]]
            form = Form(await step_fields(project, **StepChoice.of(step)._asdict()), step)
            sent = {field.key: form.shown(field).replace("\n", "\r\n") for field in form.fields}
            arguments["changes"] = form.changes(sent | typed)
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
    with pytest.raises(Conflict, match="Step 3 uses the result of step 1"):
        await steps(text, workflow_steps.remove_step, position=0)
    with pytest.raises(Conflict, match="Step 3 uses the result of step 1"):
        await steps(text, workflow_steps.move_step, position=2, to=0)
    with pytest.raises(NotFound):
        await steps(text, workflow_steps.remove_step, position=-1)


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
    assert (step.title, [field.key for field in fields if field not in SHARED]) == (title, keys)
