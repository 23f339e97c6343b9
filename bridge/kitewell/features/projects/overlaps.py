"""Finds a source, such as a folder or a mailbox, that two started projects both read."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import permutations, product
from typing import NamedTuple, Protocol

from kitewell.core.checks import Checks
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.device import Device
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Message
from kitewell.core.outbox.alerts import replace_alerts
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell_shared.threads import in_own_thread

_ALERTS = "shared "


class Shared(NamedTuple):
    source: Message
    """Such as "the folder /mnt/scans"."""
    item: Message
    """Such as "file"."""
    removes: bool
    """Whether one of the two moves or deletes what it takes, so that the other may never see it."""


class Source(Protocol):
    def shared_with(self, other: object) -> Shared | None:
        """What this source shares with `other`, which can be of another kind. This may block."""


SOURCES = ExtensionPoint[Callable[[OpenProject], Mapping[str, Source]]]("sources")
"""Gives what a project reads, by the key of each entry in project.yaml."""

_ByProject = Mapping[str, Mapping[str, Source]]


class Overlap(NamedTuple):
    project: str
    problem: Problem
    removes: bool


async def alert_on_overlaps(device: Device) -> None:
    checked = None
    while True:
        device.projects_changed.clear()
        if (state := (list(device.projects), _sources(device))) != checked:
            overlaps = await find_overlaps(state[1])
            for name, project in list(device.projects.items()):
                problems = [each.problem for each in overlaps if each.project == name]
                messages = {f"{_ALERTS}{problem.key}": problem.message for problem in problems}
                await project.db.write(partial(replace_alerts, project=project, prefix=_ALERTS, messages=messages))
            checked = state
        await device.projects_changed.wait()


async def find_overlaps(sources: _ByProject) -> list[Overlap]:
    """Each overlap, once for each of its two projects. This uses a thread, since an unreachable share may hang."""
    return await in_own_thread(lambda: list(_overlaps(sources))) if sources else []


def _sources(device: Device, also: OpenProject | None = None) -> _ByProject:
    """The sources of the projects that are not stopped, and of `also`. Empty if that is only one project."""
    projects = [each for each in device.projects.values() if each is also or not each.engine.queues.stopped]
    if len(projects) < 2:
        return {}
    return {each.name: {key: source for read in SOURCES for key, source in read(each).items()} for each in projects}


def _overlaps(sources: _ByProject) -> Iterator[Overlap]:
    for own, other in permutations(sources, 2):
        for (key, source), others in product(sources[own].items(), sources[other].values()):
            if shared := source.shared_with(others):
                yield Overlap(own, Problem(PROJECT_FILE, _message(shared, own, other), key), shared.removes)


def _message(shared: Shared, own: str, other: str) -> Message:
    missed = Message("a {item} may reach either of them, or both", item=shared.item)
    return Message(
        "Projects {own} and {other} both read {source}, so {result}. Change or stop one of them.",
        own=own,
        other=other,
        source=shared.source,
        result=missed if shared.removes else Message("each {item} is taken in twice", item=shared.item),
    )


async def overlaps_of(device: Device, project: OpenProject) -> list[Overlap]:
    """A project's overlaps. For a stopped project, these are the ones that starting it would cause."""
    return [each for each in await find_overlaps(_sources(device, project)) if each.project == project.name]


async def _problems(device: Device, project: OpenProject) -> list[Problem]:
    return [each.problem for each in await overlaps_of(device, project) if each.removes]


async def _advice(device: Device, project: OpenProject) -> list[Message]:
    return [each.problem.with_place() for each in await overlaps_of(device, project) if not each.removes]


CHECKS = Checks(setup=_problems, advice=_advice)
