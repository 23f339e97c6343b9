"""`kitewell check`: whether each file is valid, and whether each workflow would run unattended."""

import asyncio
from collections.abc import Iterable, Sequence

import msgspec

from kitewell.core.checks import CHECKS, Draft, missing_secrets, settings_problems
from kitewell.core.config.lines import with_line
from kitewell.core.config.schemas import SchemaName, schema
from kitewell.core.device import Device
from kitewell.core.engine.catalog import Catalog, WorkflowEntry
from kitewell.core.engine.probes import Probe, Probing, failures
from kitewell.core.engine.step import action_of, secret_names
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Payload, Problem, Record
from kitewell.features.workflows.call_checks import call_problems
from kitewell.features.workflows.event_checks import filter_problems, filters_of, unraised_events
from kitewell.features.workflows.lint import lint
from kitewell.features.workflows.reference_checks import reference_problems


class Verdict(Record, frozen=True):
    id: str
    will_run: bool
    problems: list[Problem]


class Check(Record, frozen=True):
    ok: bool
    broken_files: bool
    """Whether a file cannot be read at all, rather than lacking something to run."""
    problems: list[Problem]
    workflows: list[Verdict]
    advice: list[Message]
    """What is worth doing, but fails no check."""


@operation("agents.view", Route("GET", "/workflows:check"))
async def check(device: Device, project: OpenProject, *, id: str | None = None, quick: bool = False) -> Check:
    """Validate every file, and what each step needs to run unattended. `quick` tries no host, engine or browser."""
    await device.refresh()
    await project.refresh()
    catalog = project.engine.catalog
    entries = [catalog.workflow(id)] if id else list(catalog.workflows.values())
    verdicts = await verdicts_on(project, entries, quick)
    broken = [*filter(None, [device.problem]), *catalog.problems]
    problems = [*broken, *await settings_problems(project, Draft(project.settings))]
    remarks = await project.db.read(lambda db: list(lint(db, catalog, project.settings, entries)))
    advice = [remark.with_place() for remark in (*remarks, *await unraised_events(project))]
    for checks in CHECKS:
        problems += await checks.setup(device, project) if checks.setup else []
        advice += await checks.advice(device, project) if checks.advice else []
    problems = await asyncio.to_thread(_with_lines, problems, catalog)
    problems = list(dict.fromkeys([*problems, *(problem for verdict in verdicts for problem in verdict.problems)]))
    return Check(ok=not problems, broken_files=bool(broken), problems=problems, workflows=verdicts, advice=advice)


@operation("agents.view", Route("GET", "/schemas/{name}"))
async def get_schema(project: OpenProject, *, name: SchemaName) -> Payload:
    """The JSON Schema of a workflow's file, of project.yaml or of device.yaml."""
    return msgspec.json.decode(schema(name), type=Payload)


async def verdicts_on(project: OpenProject, entries: Sequence[WorkflowEntry], quick: bool) -> list[Verdict]:
    catalog, context = project.engine.catalog, project.engine.context
    found = {entry.id: [entry.problem] if entry.problem else [] for entry in entries}
    probes: dict[tuple[str, Probe], str] = {}  # for each workflow's probes, the key of the first step that has it
    for entry in entries:
        if entry.problem or not (workflow := entry.workflow):
            continue
        problems = found[entry.id]
        problems += missing_secrets(project, (("secrets", name) for name in secret_names(workflow)), entry.path)
        remarks = [
            *reference_problems(catalog, workflow),
            *call_problems(catalog, entry.id, workflow),
            *filter_problems(filters_of(workflow)),
        ]
        problems += [remark.located(catalog, entry) for remark in remarks]
        for node in workflow.graph.actions:
            step, key = action_of(node), node.key
            try:
                lacking = await step.check(context, workflow)
            except KitewellError as error:
                lacking = [error.message]
            problems += [Problem(entry.path, message, key) for message in lacking]
            if not (quick or lacking) and isinstance(step, Probing) and (probe := step.probe()):
                probes.setdefault((entry.id, probe), key)
        for checks in CHECKS:
            problems += checks.workflow(project, entry.path, workflow) if checks.workflow else []
        await asyncio.sleep(0)
    failed, paths = await failures(context, (probe for _, probe in probes)), {entry.id: entry.path for entry in entries}
    for (workflow_id, probe), key in probes.items():
        if probe in failed:
            found[workflow_id].append(Problem(paths[workflow_id], failed[probe], key))
    return [Verdict(id, not problems, _with_lines(problems, catalog)) for id, problems in found.items()]


def _with_lines(problems: Iterable[Problem], catalog: Catalog) -> list[Problem]:
    """Each problem once. A broken file's lines are not looked up, since its last valid version is in force."""
    broken, contents = {problem.file for problem in catalog.problems}, catalog.folder.contents
    return [
        problem if problem.file in broken else with_line(problem, contents.get(problem.file))
        for problem in dict.fromkeys(problems)
    ]
