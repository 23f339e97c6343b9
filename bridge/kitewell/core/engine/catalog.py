"""A project's workflows, robots and settings as they are now. While a file is broken its last valid version is kept."""

import asyncio
import hashlib
import os
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from kitewell.core import features
from kitewell.core.config.event_filters import name_matches
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.project_files import MANIFEST, PROJECT_FILE, ConfigFolder
from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.robots import Input, Manifest, RobotSettings
from kitewell.core.config.schedule.entries import Entry, entries_of
from kitewell.core.config.step_kinds import step_kind
from kitewell.core.config.steps import Step
from kitewell.core.config.workflow import Workflow
from kitewell.core.errors import NotFound
from kitewell.core.messages import Message, suggestion
from kitewell.core.project import Project
from kitewell.core.records import Event, Problem
from kitewell_shared.transactions import Reader, Transaction

_DEFAULT_ROBOT_SETTINGS = RobotSettings()


class WorkflowEntry(Struct, frozen=True):
    id: str
    path: str
    workflow: Workflow | None
    """The last valid version; None if there never was one."""
    hash: str | None
    problem: Problem | None
    timetable: tuple[Entry, ...] = ()


class RobotEntry(Struct, frozen=True):
    manifest: Manifest
    folder: Path
    built_in: bool
    problem: Problem | None = None

    @property
    def package(self) -> str:
        """The Python package of a built-in robot."""
        return f"kitewell.features.{self.folder.parent.parent.name}.robots.{self.folder.name}"

    @property
    def implemented(self) -> bool:
        return bool(self.manifest.command) or os.path.isfile(
            f"{self.folder}/robot.py"
        )  # a Path costs five times as much


class _File(Struct, frozen=True):
    content: bytes | Problem
    problem: Problem | None
    valid: Workflow | Manifest | ProjectSettings | None = None
    hash: str | None = None
    timetable: tuple[Entry, ...] = ()


def read_file(path: str, content: bytes) -> Workflow | Manifest | ProjectSettings:
    """Parse one of a project's files. Raises BrokenFile."""
    if path.startswith("workflows/"):
        return _read_workflow(path, content)
    if path.startswith("robots/"):
        return read_settings(content, Manifest, path)
    if path != PROJECT_FILE:
        raise BrokenFile(Problem(path, Message("This file is not read. Name it {name}.", name=PROJECT_FILE)))
    return read_settings(content, ProjectSettings, path)


def has_definition(db: Reader, digest: str) -> bool:
    """Whether the version of a file with this hash is still stored."""
    return bool(db.execute("SELECT 1 FROM definitions WHERE hash = ?", (digest,)).fetchone())


def _read_workflow(path: str, content: bytes) -> Workflow:
    try:
        return read_settings(content, Workflow, path, {Step: step_kind})
    except BrokenFile as broken:
        if broken.problem.line or not broken.problem.key:
            raise
        from kitewell.core.config.lines import with_line  # only for a mistake, to keep an idle bridge small

        raise BrokenFile(with_line(broken.problem, content)) from None


def _workflow_id(path: str) -> str:
    return path.removeprefix("workflows/").rpartition(".")[0]


def _parsed(path: str, content: bytes | Problem) -> _File:
    if isinstance(content, Problem):
        return _File(content, content)
    try:
        valid = read_file(path, content)
    except BrokenFile as broken:
        return _File(content, broken.problem)
    timetable = entries_of(_workflow_id(path), valid.on.schedule) if isinstance(valid, Workflow) else ()
    return _File(content, None, valid, hashlib.sha256(content).hexdigest()[:32], timetable)


@cache
def _built_in_robots() -> dict[str, RobotEntry]:
    """Their manifests are known to be valid, so they skip `read_settings`, which would slow down each start."""
    decode = msgspec.json.Decoder(Manifest, dec_hook=lambda _, text: Input.parse(text)).decode
    files = sorted(features.FOLDER.glob(f"*/robots/*/{MANIFEST}"), key=lambda file: file.parent.name)
    manifests = {file.parent: decode(file.read_bytes()) for file in files}
    return {manifest.id: RobotEntry(manifest, folder, built_in=True) for folder, manifest in manifests.items()}


class Catalog:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.folder = ConfigFolder(project.paths.folder)
        self.workflows: dict[str, WorkflowEntry] = {}
        self.timetable: list[Entry] = []
        """The enabled schedules of all workflows."""
        self.robots = _built_in_robots()
        self.problems: list[Problem] = []
        self.awaited: set[str] = set()
        """The names of the events that the workflows' steps can wait for."""
        self.saved = False
        """Whether the database has the files as they were last read."""
        self._indexed = self.folder.contents
        self._files: dict[str, _File] = {}
        self._manifests: list[str] = []
        self._listening: list[tuple[str, Workflow]] = []
        self.pinned = lru_cache(64)(self._read_pinned)
        """The workflow that a run started with, by its hash."""
        self.subscribers = lru_cache(256)(self._subscribers)

    async def load(self) -> bool:
        """Read the files again, and return whether any has changed."""
        contents = await asyncio.to_thread(self.folder.read)
        if contents is self._indexed:
            return False
        files = await asyncio.to_thread(lambda: {path: self._read(path, text) for path, text in contents.items()})
        self._files = {path: self._or_last_valid(path, file) for path, file in files.items()}
        self.saved = False
        self._index()
        self._indexed = contents
        return True

    def save(self, tx: Transaction) -> None:
        """Store the valid files.

        Runs keep their version, and after a restart a broken file falls back to its stored one.
        """
        tx.after_rollback(partial(setattr, self, "saved", False))
        self.saved = True
        saved = dict(tx.execute("SELECT path, hash FROM config_files").fetchall())
        tx.executemany("DELETE FROM config_files WHERE path = ?", [(path,) for path in saved.keys() - self._files])
        for path, file in self._files.items():
            if file.problem is None and saved.get(path) != file.hash:
                tx.execute("INSERT OR IGNORE INTO definitions (hash, content) VALUES (?, ?)", (file.hash, file.content))
                tx.execute("INSERT OR REPLACE INTO config_files (path, hash) VALUES (?, ?)", (path, file.hash))

    def looks_stale(self) -> bool:
        """Whether any file seems to have been saved since the last `load` that has ended."""
        return self.folder.looks_changed() or self.folder.contents is not self._indexed

    def is_stale(self, target: str) -> bool:
        """Whether what a run of this workflow or robot depends on may have been saved since the last `load`."""
        robot = self.robots.get(target)
        if target in self.workflows:
            paths = [self.workflows[target].path, *self._manifests]
        elif robot:
            paths = [] if robot.built_in else [f"robots/{robot.folder.name}/{MANIFEST}"]
        else:
            return True
        return any(map(self.folder.changed, [PROJECT_FILE, *paths])) or self.folder.contents is not self._indexed

    def workflow(self, workflow_id: str) -> WorkflowEntry:
        if workflow_id not in self.workflows:
            raise NotFound(
                "There is no workflow {workflow_id!r}.{hint}",
                workflow_id=workflow_id,
                hint=suggestion(workflow_id, self.workflows),
            )
        return self.workflows[workflow_id]

    def robot(self, robot_id: str) -> RobotEntry:
        if robot_id not in self.robots:
            raise NotFound(
                "There is no robot {robot_id!r}.{hint}", robot_id=robot_id, hint=suggestion(robot_id, self.robots)
            )
        return self.robots[robot_id]

    def robot_settings(self, robot_id: str) -> RobotSettings:
        return self._project.settings.robots.get(robot_id, _DEFAULT_ROBOT_SETTINGS)

    def triggers_on(self, manifest: Manifest) -> bool:
        settings = self._project.settings.robots.get(manifest.id)
        return settings.enabled if settings else not manifest.needs_setup

    def workflows_for(self, event: Event) -> Iterator[str]:
        for workflow_id, workflow in self.subscribers(event.name)[0]:
            if any(wanted.matches(event) for wanted in workflow.on.events):
                yield workflow_id

    def is_built_in(self, kind: str, target: str) -> bool:
        return kind == "robot" and target in self.robots and self.robots[target].built_in

    def robots_for(self, event: Event) -> list[Manifest]:
        return self.subscribers(event.name)[1]

    def _subscribers(self, name: str) -> tuple[list[tuple[str, Workflow]], list[Manifest]]:
        workflows = [pair for pair in self._listening if any(name_matches(e.name, name) for e in pair[1].on.events)]
        manifests = [robot.manifest for robot in self.robots.values() if self.triggers_on(robot.manifest)]
        return workflows, [
            m for m in manifests if any(t != "manual" and name_matches(t, name) for t in self._triggers(m))
        ]

    def _triggers(self, manifest: Manifest) -> list[str]:
        if not manifest.triggers_from:
            return manifest.triggers
        rules = (manifest.config | self.robot_settings(manifest.id).config).get(manifest.triggers_from) or []
        if isinstance(rules, list) and all(isinstance(r, dict) and isinstance(r.get("event"), str) for r in rules):
            return [rule["event"] for rule in rules]
        return manifest.triggers  # with broken rules it runs, and says what is wrong

    def _read(self, path: str, content: bytes | Problem) -> _File:
        known = self._files.get(path)
        return known if known and known.content == content else _parsed(path, content)

    def _or_last_valid(self, path: str, file: _File) -> _File:
        if file.valid is None:
            sql = "SELECT content FROM config_files JOIN definitions USING (hash) WHERE path = ?"
            if row := self._project.db.quick.execute(sql, (path,)).fetchone():
                return replace(self._read(path, row["content"]), content=file.content, problem=file.problem)
        return file

    def _read_pinned(self, digest: str) -> Workflow:
        row = self._project.db.quick.execute("SELECT content FROM definitions WHERE hash = ?", (digest,)).fetchone()
        return _read_workflow("workflows/(as the run began)", row[0])

    def _index(self) -> None:
        settings = ProjectSettings.defaults()
        self.problems = [file.problem for file in self._files.values() if file.problem]
        self.workflows, self.robots = {}, dict(_built_in_robots())
        for path, file in self._files.items():
            if isinstance(file.valid, ProjectSettings):
                settings = file.valid
            elif path.startswith("workflows/"):
                workflow = file.valid if isinstance(file.valid, Workflow) else None
                entry = WorkflowEntry(_workflow_id(path), path, workflow, file.hash, file.problem, file.timetable)
                if (first := self.workflows.setdefault(entry.id, entry)) is not entry:
                    message = Message("{other} has the same id. Rename one of them.", other=first.path)
                    self.problems.append(Problem(path, message))
            elif isinstance(file.valid, Manifest):
                robot = RobotEntry(file.valid, (self.folder.root / path).parent, False, file.problem)
                if self.robots.setdefault(file.valid.id, robot) is not robot:
                    self.problems.append(Problem(path, Message("Another robot has this id. Choose a new one."), "id"))
        self._project.settings = settings
        self.timetable = [entry for workflow in self.workflows.values() for entry in workflow.timetable]
        self._manifests = [path for path in self._files if path.startswith("robots/")]
        self._listening = [(e.id, e.workflow) for e in self.workflows.values() if e.workflow and e.workflow.on.events]
        steps = (node.step for e in self.workflows.values() if e.workflow for node in e.workflow.graph.actions)
        self.awaited = {name for step in steps if (name := getattr(step, "awaited_event", None))}
        self.subscribers.cache_clear()
