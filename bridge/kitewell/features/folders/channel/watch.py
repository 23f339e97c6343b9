"""Watches one folder by listing it regularly. The system's file events only make a change show sooner."""

import math
import os
import sys
import time
from collections.abc import Callable, Collection, Set
from contextlib import aclosing, suppress
from functools import partial
from itertools import chain
from typing import TypeVar

from msgspec.structs import replace

from kitewell.core.engine.engine import Engine
from kitewell.core.errors import Unavailable
from kitewell.core.file_events import FileEvents
from kitewell.core.project import Project
from kitewell.core.supervisor import Health
from kitewell.features.folders.channel.intake import Intake
from kitewell.features.folders.channel.listing import Listing
from kitewell.features.folders.channel.names import NameFilter, name_filter_among
from kitewell.features.folders.channel.pending import StuckFiles
from kitewell.features.folders.channel.share import Root, Share
from kitewell.features.folders.settings import FOLDERS, Folder

T = TypeVar("T")

CPU_SHARE = 1 / 300
TIME_SHARE = 1 / 10
"""The share of a core, and of a slow server's time, that each of the two scans may take."""
POLLS_WITH_EVENTS = 15
CPU_SHARE_WITH_EVENTS = 1 / 1000
"""The scan of every file is rarer while file events work."""
RETRY_SECONDS = 60
SECONDS_PER_FOLDER = 0.01
"""Between two starts of the watcher, which stalls every thread while it takes up its folders."""
_SHORTEST_REST = 0.02


class EventWatcher:
    """Keeps the system's file events on the folders that a listing has found."""

    def __init__(self, events: FileEvents, share: Share, subfolders: bool) -> None:
        self._share = share
        self._events = events
        # On Linux watchfiles walks a tree to watch it, also through links and into what is excluded.
        self._whole_tree = subfolders and sys.platform != "linux"
        self._root: Root | None = None
        self._folders: set[str] = set()
        self._watched: set[str] = set()
        """Their full paths."""
        self._since = 0.0
        self._outdated = False

    @property
    def complete(self) -> bool:
        """Whether a change of any file should raise an event."""
        return self._events.working and not self._outdated

    def next(self, seconds: float) -> set[str]:
        """The paths that have changed, or none after waiting so long. Blocks."""
        paths = self._events.next(seconds)
        self._outdated |= not paths.isdisjoint(self._watched)  # a folder that was replaced has lost its watch
        return paths

    def follow(self, root: Root, listing: Listing) -> None:
        # Other machines' writes raise no events, and watchfiles stalls every thread while a share keeps it waiting.
        folders: Set[str] = set() if not listing.local else {""} if self._whole_tree else listing.folders.keys()
        self._outdated |= folders != self._folders or not (self._root and self._root.identity == root.identity)
        age, failed = time.monotonic() - self._since, bool(folders) and not self._events.working
        if (self._outdated and age >= SECONDS_PER_FOLDER * len(self._folders)) or (failed and age >= RETRY_SECONDS):
            self._root, self._folders, self._since, self._outdated = root, set(folders), time.monotonic(), False
            self._watched = {os.path.normpath(self._share.at(folder)) for folder in folders}
            self._events.follow(self._watched, self._whole_tree)


class _Pace:
    """Repeats a scan at each poll, or less often if it is costly."""

    def __init__(self, poll: float) -> None:
        self._poll = poll
        self._began = -math.inf
        self._cpu = self._took = 0.0

    def due(self, polls: int = 1, cpu_share: float = CPU_SHARE) -> float:
        return self._began + max(polls * self._poll, self._cpu / cpu_share, min(self._took, 60) / TIME_SHARE)

    def timed(self, look: Callable[[], T]) -> T:
        began, cpu = time.monotonic(), time.thread_time()
        result = look()
        self._began, self._cpu, self._took = began, time.thread_time() - cpu, time.monotonic() - began
        return result

    def start_over(self) -> None:
        self._began = time.monotonic()


class Watch:
    def __init__(self, name: str, settings: Folder, project: Project, engine: Engine, health: Health) -> None:
        self._settings = settings
        self._project = project
        self._health = health
        self._share = Share(settings, project.paths, health.failed)
        self._listing = Listing(self._share, NameFilter(settings))
        self._neighbours: dict[str, Folder] = {}
        self._intake = Intake(name, settings, project, engine, self._share)
        self._stuck_files = StuckFiles(name, project, health)
        self._file_scan = _Pace(settings.poll)
        """Compares the stamp of every file."""
        self._folder_scan = _Pace(settings.poll)
        """Compares only the stamps of the folders, which is cheaper."""

    async def run(self) -> None:
        await self._intake.load()
        try:
            while True:
                try:
                    await self._follow()
                except Unavailable as error:
                    self._health.failed(error.message)
                    await self._project.clock.sleep(self._settings.poll)
        finally:
            self._stuck_files.withdraw()

    async def _follow(self) -> None:
        if self._intake.known_files.root is None:
            await self._begin()
        self._file_scan = _Pace(self._settings.poll)
        async with aclosing(FileEvents()) as events:
            watcher = EventWatcher(events, self._share, self._settings.subfolders)
            changes = await self._share.call(partial(self._first_scan, watcher))
            while True:
                await self._process(*changes)
                changes = await self._share.call(partial(self._scan_until_changes, watcher))

    async def _begin(self) -> None:
        def first_scan() -> tuple[Root, list[tuple[str, str]]]:
            if self._share.is_created_by_kitewell:
                with suppress(OSError):
                    os.mkdir(os.path.normpath(self._share.path))
            root = self._share.reach(None)
            unfiltered = Listing(self._share, NameFilter(replace(self._settings, include=[], exclude=[])))
            return root, list(unfiltered.everything()) if self._settings.existing == "skip" else []

        root, skipped = await self._share.call(first_scan)
        await self._project.db.write(lambda tx: self._intake.known_files.begin(tx, root, skipped))
        self._intake.known_files.root = root
        await self._intake.load()

    async def _process(self, root: Root, gone: list[str]) -> None:
        known_files = self._intake.known_files
        if root != known_files.root:
            await self._project.db.write(lambda tx: known_files.save_root(tx, root))
            known_files.root = root
        self._health.succeeded()
        await self._intake.forget(gone)
        await self._intake.take_due()
        await self._stuck_files.update(self._listing.problems.values(), self._intake.pending)

    def _first_scan(self, watcher: EventWatcher) -> tuple[Root, list[str]]:
        self._share.reach(self._intake.known_files.root)
        self._intake.late_writes.put_back_unknown()
        return self._scan(watcher, ())

    def _scan_until_changes(self, watcher: EventWatcher) -> tuple[Root, list[str]]:
        """Scan until there is work.

        This blocks, so that an unchanged folder wakes one thread and not the event loop.
        """
        intake, problems = self._intake, dict(self._listing.problems)
        while True:
            due = min(
                self._file_scan_due(watcher),
                self._folder_scan.due(),
                intake.pending.next_due(),
                intake.late_writes.due(),
            )
            with self._share.idle():
                reported = watcher.next(min(self._settings.poll, max(_SHORTEST_REST, due - time.monotonic())))
            root, gone = self._scan(watcher, reported)
            if gone or intake.pending.files or root != intake.known_files.root or problems != self._listing.problems:
                return root, gone
            self._health.succeeded()

    def _file_scan_due(self, watcher: EventWatcher) -> float:
        return (
            self._file_scan.due(POLLS_WITH_EVENTS, CPU_SHARE_WITH_EVENTS) if watcher.complete else self._file_scan.due()
        )

    def _scan(self, watcher: EventWatcher, reported: Collection[str]) -> tuple[Root, list[str]]:
        """Scan once, and return the root's state and the taken files that have gone. This blocks."""
        if self._neighbours != (folders := FOLDERS.of(self._project)):
            self._neighbours, self._file_scan = folders, _Pace(self._settings.poll)
            self._listing.names = name_filter_among(self._settings, folders.values(), self._project.paths)
        now, before = time.monotonic(), self._intake.known_files.root
        gone: list[str] = []
        if now >= self._intake.late_writes.due():
            self._share.reach(before)  # or the files on a share that has dropped would count as gone
            gone += self._intake.late_writes.look()
        if now >= self._file_scan_due(watcher):
            root = self._share.reach(before)
            self._folder_scan.start_over()
            gone += self._file_scan.timed(self._scan_all_files)
        else:
            changed = self._folder_scan.timed(self._listing.changed_folders) if now >= self._folder_scan.due() else []
            if before and watcher.complete and not (changed or reported):
                return before, gone
            root = self._share.reach(before)
            known = self._intake.knows if watcher.complete else None
            for path, stamp in chain(self._listing.reported(reported), self._listing.below(changed, known)):
                self._intake.observe(path, stamp)
        watcher.follow(root, self._listing)
        return root, gone

    def _scan_all_files(self) -> list[str]:
        gone = set(self._intake.taken)
        for path, stamp in self._listing.everything():
            gone.discard(path)
            self._intake.observe(path, stamp)
        unseen = tuple(f"{path}/" for path in self._listing.problems)
        return [path for path in gone if not f"{path}/".startswith(unseen)]
