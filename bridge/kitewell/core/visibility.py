"""Which read permissions the results of a workflow or a robot need, and hiding results from those who lack one.

A feature's `topic`, such as `invoices`, gives the permission for its objects, its events and its robots' results.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from kitewell.core.config.event_filters import name_matches
from kitewell.core.engine.catalog import RobotEntry
from kitewell.core.features import Feature, features
from kitewell.core.history import Happening
from kitewell.core.messages import Message
from kitewell.core.principals import Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Produced, Run

T = TypeVar("T")
Permissions = frozenset[str]


@cache
def feature_reads(name: str) -> Permissions:
    """A feature with no topic of its own shows those of the features that it depends on."""
    feature = features()[name]
    topics = [feature.topic] if feature.topic else [features()[other].topic for other in feature.depends_on]
    return frozenset(f"{topic}:read" for topic in topics if topic)


def robot_reads(robot: RobotEntry) -> Permissions:
    if robot.manifest.reads is not None:
        return frozenset(robot.manifest.reads)
    return feature_reads(robot.folder.parent.parent.name) if robot.built_in else frozenset()


def module_reads(module: str) -> Permissions:
    """What a robot learns by calling an operation in this module."""
    _, layer, *rest = module.split(".")
    if layer == "features":
        return feature_reads(rest[0]) if features()[rest[0]].topic else frozenset()
    about_any_object = rest[0] in ("history", "objects")
    return frozenset().union(*map(feature_reads, features())) if about_any_object else frozenset()


def kind_reads(kind: str) -> Permissions:
    """The permissions for reading an object of this kind."""
    return _reads_by_kind().get(kind, frozenset())


@cache
def _reads_by_kind() -> dict[str, Permissions]:
    def kinds(feature: Feature) -> list[Any]:
        return list(feature.module(feature.objects).OBJECTS.kinds) if feature.objects else []

    return {kind.name: feature_reads(name) for name, feature in features().items() for kind in kinds(feature)}


@cache
def _reads_by_event() -> dict[str, Permissions]:
    return {event: feature_reads(name) for name, feature in features().items() for event in feature.events}


@lru_cache(1024)
def _event_reads(pattern: str) -> Permissions:
    return frozenset().union(*(reads for name, reads in _reads_by_event().items() if name_matches(pattern, name)))


class Reads:
    """A project's record of what each workflow and robot has read. It outlasts changes to their files."""

    def __init__(self, project: OpenProject) -> None:
        self._project = project
        self._recorded: defaultdict[str, Permissions] = defaultdict(frozenset)
        for target, permission in project.db.quick.execute("SELECT target, permission FROM runnable_reads"):
            self._recorded[target] |= {permission}
        self._named: dict[str, list[tuple[str, str]]] = {}
        """What each version of a workflow's file names, by its hash."""

    async def record(self, target: str, permissions: Permissions) -> None:
        """Call this before a run gets the data."""
        if new := permissions - self._recorded[target]:
            sql = "INSERT OR IGNORE INTO runnable_reads (target, permission) VALUES (?, ?)"
            await self._project.db.write(lambda tx: tx.executemany(sql, [(target, each) for each in new]))
            self._recorded[target] |= new

    def of(self, target: str) -> Permissions:
        """The permissions for a runnable's results, with those for each robot, workflow and event that it uses."""
        catalog, needed, seen, waiting = self._project.engine.catalog, set[str](), set(), [target]
        while waiting:
            seen.add(id := waiting.pop())
            needed |= self._recorded.get(id, frozenset())
            if robot := catalog.robots.get(id):
                needed |= robot_reads(robot)
            for key, name in self._named_in(id):
                if key == "event":
                    needed |= _event_reads(name)
                elif name not in seen:
                    waiting.append(name)
        return frozenset(needed)

    def of_callers(self, workflow_id: str) -> Permissions:
        """Those of each workflow that can pass values to this one in a `workflow` step."""
        callers, waiting = set[str](), [workflow_id]
        while waiting:
            step = ("workflow", waiting.pop())
            waiting += (
                found := {id for id in self._project.engine.catalog.workflows if step in self._named_in(id)} - callers
            )
            callers |= found
        return frozenset().union(*map(self.of, callers))

    def _named_in(self, workflow_id: str) -> list[tuple[str, str]]:
        entry = self._project.engine.catalog.workflows.get(workflow_id)
        if not (entry and entry.workflow and entry.hash):
            return []
        if entry.hash not in self._named:
            events = [each if isinstance(each, str) else each.name for each in entry.workflow.on.events]
            self._named[entry.hash] = [*_names(entry.workflow), *(("event", name) for name in events)]
        return self._named[entry.hash]


def _names(settings: object) -> Iterator[tuple[str, str]]:
    """The robots, workflows and events that steps name, each after its key."""
    if isinstance(settings, msgspec.Struct):
        for key, value in msgspec.structs.asdict(settings).items():
            if key in ("robot", "workflow", "event") and isinstance(value, str):
                yield key, value
            yield from _names(value)
    elif isinstance(settings, list):
        for each in settings:
            yield from _names(each)


class Viewer:
    """What one principal may see of runs. Once made, it reads no database, so an export's thread can use it."""

    def __init__(self, project: OpenProject, principal: Principal) -> None:
        self._principal = principal
        self._robots = project.engine.catalog.robots
        self._reads_of = cache(project.part(Reads).of)
        self._reads_of_callers = cache(project.part(Reads).of_callers)

    def lacks(self, target: str, trigger: str = "") -> Permissions:
        """The permissions that it lacks for a runnable's results."""
        return self._principal.lacks(self._reads_of(target) | _reads_by_event().get(trigger, frozenset()))

    def lacks_for(self, run: Run) -> Permissions:
        robot = self._robots.get(run.agent_id or "")
        own_input = run.started_by == self._principal.actor and not any(name.endswith("Id") for name in run.inputs)
        if robot and robot.manifest.answers_starter and own_input:
            return frozenset()
        passed_on = self._reads_of_callers(run.workflow) if run.parent_run_id and run.workflow else frozenset()
        return self.lacks(run.workflow or run.agent_id or "", run.trigger) | self._principal.lacks(passed_on)

    def shown(self, result: T) -> T:
        """An operation's result, without what the principal may not read of the runs and the history in it."""
        shown: Any = result
        match result:
            case Run() if lacking := self.lacks_for(result):
                shown = _withheld(result, lacking)
            case Happening() if self._principal.lacks(kind_reads(result.kind)):
                shown = replace(result, details={})
            case Produced() if self._principal.lacks(kind_reads(result.kind)):
                shown = replace(result, label="")
            case Run() | Happening():
                pass
            case list():
                shown = [self.shown(each) for each in result]
            case dict():
                shown = {key: self.shown(each) for key, each in result.items()}
            case msgspec.Struct():
                parts = msgspec.structs.asdict(result).items()
                changed = {name: new for name, old in parts if (new := self.shown(old)) is not old and new != old}
                shown = replace(result, **changed) if changed else result
        return shown  # type: ignore[no-any-return]


def why_withheld(lacking: Permissions) -> Message:
    return Message("This is shown only to those who also have {permissions}.", permissions=", ".join(sorted(lacking)))


def _withheld(run: Run, lacking: Permissions) -> Run:
    why = why_withheld(lacking)
    hidden = replace(
        run,
        withheld=True,
        summary=str(why),
        inputs={},
        outputs=None,
        produced=[replace(each, label="") for each in run.produced],
        steps=[replace(step, summary="", output=None) for step in run.steps],
        advice=run.advice if run.held else None,
    )
    return hidden.explained_by(run.explanation if run.held else why)
