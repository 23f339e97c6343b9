"""Turns the settled files of a watched folder into documents: store, commit, and only then clear away."""

import asyncio
from functools import partial
from itertools import groupby

from kitewell.core.change import Change
from kitewell.core.engine.engine import Engine
from kitewell.core.messages import Message
from kitewell.core.project import Project
from kitewell.core.store.blobs import Draft, fault_of
from kitewell.features.documents import damage
from kitewell.features.documents import store as documents
from kitewell.features.documents.records import document_id
from kitewell.features.folders.channel.clearing import Cleared, LateWrites, clear_away
from kitewell.features.folders.channel.known_files import KnownFiles
from kitewell.features.folders.channel.listing import written_at
from kitewell.features.folders.channel.names import DELETING, DONE
from kitewell.features.folders.channel.pending import PendingFiles
from kitewell.features.folders.channel.reading import BATCH_FILES, Changed, Reading, read_batch
from kitewell.features.folders.channel.share import Share
from kitewell.features.folders.settings import Folder
from kitewell_shared.transactions import Transaction


class Intake:
    def __init__(self, name: str, settings: Folder, project: Project, engine: Engine, share: Share) -> None:
        self._name = name
        self._settings = settings
        self._project = project
        self._engine = engine
        self._share = share
        self.known_files = KnownFiles(project.db.quick, name, settings)
        self.pending = PendingFiles(settings)
        self.late_writes = LateWrites(share, settings.poll)
        self.taken: dict[str, str] = {}
        """The stamps of the files whose content is committed."""
        self._skipped: dict[str, str] = {}

    async def load(self) -> None:
        self.taken = await self._project.db.read(partial(self.known_files.stamps, taken=True))
        away = (f"{DELETING}/",) if self._settings.after == "keep" else (f"{DELETING}/", f"{DONE}/")
        for place in [path for path in self.taken if path.startswith(away)]:
            self.late_writes.add(place, self.taken.pop(place))
        if self._settings.existing == "skip":
            self._skipped = await self._project.db.read(partial(self.known_files.stamps, taken=False))

    def knows(self, path: str) -> bool:
        return path in self.taken or path in self._skipped

    def observe(self, path: str, stamp: str) -> None:
        if self._settings.after == "keep" and self.taken.get(path) == stamp:
            return
        if not (path in self._skipped and stamp.startswith(self._skipped[path])):
            self.pending.observe(path, stamp)

    async def take_due(self) -> None:
        due = {path: self.pending.files[path].stamp for path in self.pending.due()}
        generations = self._engine.file_loops.generations({path: written_at(stamp) for path, stamp in due.items()})
        for path in due.keys() - generations.keys():
            self.pending.wait_for_next_poll(path)
            del due[path]
        db = self._project.db.quick
        hashes = {path: self.known_files.content_hash(db, path) or "" for path in due if path in self.taken}
        erased = {file for file in hashes.items() if not documents.has_content(db, file[1])}
        committed = {path: stamp for path, stamp in due.items() if self.taken.get(path) == stamp}
        if stored := {path: hashes[path] for path in committed if (path, hashes[path]) not in erased}:
            for path in await asyncio.to_thread(self._damaged, stored):  # such a file is read again before it goes
                del committed[path]
        await self._finish(committed)
        if len(committed) < len(due):
            unread = (file for file in due.items() if file[0] not in committed)
            read = partial(read_batch, self._share, self._project.blobs, unread, erased)
            while readings := await self._share.call(read):
                await self._take(readings, due, generations)

    def _damaged(self, hashes: dict[str, str]) -> list[str]:
        return [path for path, digest in hashes.items() if fault_of(self._project.blobs.path(digest), digest)]

    async def forget(self, paths: list[str]) -> None:
        """Forget files that have gone. If one comes back it is read again, and recognised by its content."""
        for start in range(0, len(paths), 4 * BATCH_FILES):
            await self._project.db.write(partial(self.known_files.forget, paths=paths[start : start + 4 * BATCH_FILES]))
        for path in paths:
            self.taken.pop(path, None)

    async def _take(self, readings: dict[str, Reading], due: dict[str, str], generations: dict[str, int]) -> None:
        drafts = {path: reading for path, reading in readings.items() if isinstance(reading, Draft)}
        stamps = {path: due[path] for path in drafts}
        if drafts:
            await self._project.db.write(partial(self._commit, drafts, stamps, generations))
            self.taken |= stamps
        for path, reading in readings.items():
            if isinstance(reading, Message):
                self.pending.retry_later(path, reading)
            elif path not in drafts:
                del self.pending.files[path]
                if isinstance(reading, Changed):
                    self.observe(path, reading.stamp)
        await self._finish(stamps)

    def _commit(
        self, drafts: dict[str, Draft], stamps: dict[str, str], generations: dict[str, int], tx: Transaction
    ) -> None:
        for generation, paths in groupby(drafts, generations.__getitem__):
            receive = partial(self._receive, {path: drafts[path] for path in paths}, stamps)
            self._engine.dispatch.apply(tx, f"channel:{self._name}", receive, file_generation=generation)

    def _receive(self, drafts: dict[str, Draft], stamps: dict[str, str], change: Change) -> None:
        for path, draft in drafts.items():
            if path not in self.taken or self.known_files.content_hash(change.tx, path) != draft.content_hash:
                documents.receive(change, documents.Arrival.of(draft, path.rpartition("/")[2], self._name))
            else:
                damage.forget(change.tx, self._project, document_id(draft.content_hash))
            self.known_files.record(change.tx, path, stamps[path], draft.content_hash)

    async def _finish(self, files: dict[str, str]) -> None:
        cleared = Cleared()
        if files and self._settings.after != "keep":
            cleared = await self._share.call(partial(clear_away, self._share, files, self._settings.after == "delete"))
            if cleared.maybe_open:
                await self._project.db.write(partial(self._record_places, places=cleared.maybe_open))
            for path, place in cleared.maybe_open.items():
                self.late_writes.add(place, self.taken.pop(path))
            await self.forget(
                [path for path in files if path not in cleared.refused and path not in cleared.maybe_open]
            )
        for path in files:
            if path in cleared.refused:
                self.pending.retry_later(path, cleared.refused[path])
            else:
                del self.pending.files[path]

    def _record_places(self, tx: Transaction, places: dict[str, str]) -> None:
        for path, place in places.items():
            self.known_files.move(tx, path, place)
