"""Workflows: the list, and each one's runs, events and file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.fields import Field
from kitewell.core.config.inputs import WorkflowInput
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.step_tree import outline
from kitewell.core.events import known_events
from kitewell.core.languages import translated, words
from kitewell.core.messages import Message, joined
from kitewell.core.principals import SOME_WORKFLOW
from kitewell.features.runs import batches
from kitewell.features.runs import operations as runs
from kitewell.features.runs.layout import draw
from kitewell.features.runs.operations import last_runs
from kitewell.features.workflows import checks, filtered_events, operations, step_forms
from kitewell.features.workflows.editing import delete_workflow
from kitewell.interfaces.console.forms import Form
from kitewell.interfaces.console.notices import unless_halted
from kitewell.interfaces.console.pages import PageRoute, action
from kitewell.interfaces.console.visit import Visit
from kitewell.interfaces.console.wording import one_line

PAGE = 100


async def listed(visit: Visit) -> web.Response:
    wanted, start = visit["q"].strip().casefold(), visit.number("cursor") or 0
    found = [w for w in await visit.call(operations.list_workflows) if wanted in f"{w.id} {w.name}".casefold()]
    shown = found[start : start + PAGE]
    last = await visit.call(last_runs, ids=[workflow.id for workflow in shown])
    more = start + PAGE if found[start + PAGE :] else None
    return await visit.page("workflows.html", workflows=shown, last=last, more=more)


async def opened(visit: Visit) -> tuple[operations.WorkflowInfo, files.File[Workflow]]:
    workflow = await visit.call(operations.get_workflow)
    return workflow, await visit.call(files.workflow_file)


async def show(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    verdict = (await visit.call(checks.check, quick=True)).workflows[0]
    recent = await visit.call(runs.list_runs, kind="workflow", limit=20)
    needed = [] if workflow.problem else await visit.call(batches.needed_inputs)
    return await visit.page(
        "workflow.html",
        workflow=workflow,
        file=file,
        verdict=verdict,
        runs=recent,
        run_form=_run_form(file.settings.inputs if file.settings else {}, needed),
        outline=outline(file.settings.graph) if file.settings else [],
        filtered=await visit.call(filtered_events.list_filtered_events, workflow=workflow.id, limit=10),
        draw=draw,
        steps=step_forms,
    )


def _run_form(declared: Mapping[str, WorkflowInput], needed: list[str]) -> Form:
    """Asks for the declared inputs, or else for those that the steps refer to."""
    fields = [Field(f"inputs.{name}", words(name), literal=True) for name in needed if name not in declared]
    for name, each in declared.items():
        choices = {one_line(choice): one_line(choice) for choice in each.choices}
        choices = choices or ({"true": translated("Yes"), "false": translated("No")} if each.type == "boolean" else {})
        if choices and each.default is None:
            choices = {"": translated("Choose one" if each.required else "Not set")} | choices
        box: Literal["code", ""] = "code" if each.type in ("object", "array") else ""
        hint = translated("{hint} (in JSON)").format(hint=each.description).lstrip() if box else each.description
        picker = {"type": "date"} if each.type == "date" else {}
        field = Field(f"inputs.{name}", words(name), hint, "value", choices, each.required, box, attributes=picker)
        fields.append(replace(field, literal=True))
    return Form(fields, {"inputs": {name: each.default for name, each in declared.items()}})


async def check(visit: Visit) -> web.Response:
    """Check the workflow. The page does this only on request, since it contacts the steps' hosts."""
    found = await visit.call(checks.check)
    problems = found.workflows[0].problems
    results = [(False, problem.with_place()) for problem in problems] or [
        (True, Message("It has what it needs to run unattended."))
    ]
    return visit.part("tested.html", results=results, advice=found.advice)


async def run(visit: Visit) -> web.Response:
    declared = (await visit.call(files.workflow_file)).valid.inputs
    may_be_unset = {name for name, each in declared.items() if each.default is None}
    inputs = {name: text for name, text in visit.under("inputs").items() if text or name not in may_be_unset}
    if any(name not in inputs for name in await visit.call(batches.needed_inputs)):
        return visit.done("It needs inputs. Fill them in here, and run it.", visit.url("workflows", visit["id"]))
    started = await visit.call(runs.start_run, kind="workflow", inputs=inputs, wait=0)
    return visit.done(go=visit.url("runs", started.run_id))


def _events(workflow: Workflow | None) -> Form:
    choices = {name: event.about for name, event in sorted(known_events().items())}
    return Form([Field("on.events", "It starts when", kind="list", choices=choices)], workflow)


async def events(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    return await visit.page("workflow_events.html", workflow=workflow, file=file, form=_events(file.settings))


async def save_events(visit: Visit) -> web.Response:
    _, file = await opened(visit)
    await visit.change(file.name, _events(file.valid).changes(visit.given))
    return visit.done("The events are saved.")


async def edit(visit: Visit) -> web.Response:
    workflow, file = await opened(visit)
    return await visit.page("workflow_file.html", workflow=workflow, file=file)


async def delete(visit: Visit) -> web.Response:
    waiting = await visit.call(delete_workflow)
    return visit.done(joined(Message("The workflow was deleted."), waiting), visit.url("workflows"))


PAGES = [
    PageRoute("GET", "workflows", listed, (SOME_WORKFLOW,)),
    PageRoute("GET", "workflows/{id}", show, ("agents.view",)),
    PageRoute("POST", "workflows/{id}/check", check, ("agents.view",)),
    PageRoute("POST", "workflows/{id}/run", run, ("agents.run",)),
    action("workflows/{id}/pause", operations.pause, "The workflow is paused."),
    action(
        "workflows/{id}/resume",
        operations.resume,
        unless_halted("The workflow runs again.", "The workflow has no pause of its own."),
    ),
    PageRoute("GET", "workflows/{id}/events", events, ("agents.view",)),
    PageRoute("POST", "workflows/{id}/events", save_events),
    PageRoute("GET", "workflows/{id}/file", edit, ("agents.view",)),
    PageRoute("POST", "workflows/{id}/delete", delete),
]
