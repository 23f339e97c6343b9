"""Turns the settled files of a watched folder into documents: store, commit, and only then clear away."""

from functools import partial

from kitewell.channels.folder.clearing import clear_away
from kitewell.channels.folder.ledger import Ledger
from kitewell.channels.folder.reading import BATCH_FILES, Changed, Reading, Trouble, read_batch
from kitewell.channels.folder.share import Share
from kitewell.channels.folder.waiting import Waiting
from kitewell.config.folders import Folder
from kitewell.engine.engine import Engine
from kitewell.modules import documents
from kitewell.modules.change import Change
from kitewell.store.blobs import Draft
from kitewell.tenant import Tenant


class Intake:
    def __init__(self, name: str, settings: Folder, tenant: Tenant, engine: Engine, share: Share) -> None:
        self._name = name
        self._settings = settings
        self._tenant = tenant
        self._engine = engine
        self._share = share
        self.ledger = Ledger(tenant.db.quick, name, settings)
        self.waiting = Waiting(settings)
        self.taken: dict[str, str] = {}
        """The stamps of the files whose content is committed."""
        self._skipped: dict[str, str] = {}

    async def load(self) -> None:
        self.taken = await self._tenant.db.read(partial(self.ledger.stamps, taken=True))
        if self._settings.existing == "skip":
            self._skipped = await self._tenant.db.read(partial(self.ledger.stamps, taken=False))

    def knows(self, path: str) -> bool:
        return path in self.taken or path in self._skipped

    def saw(self, path: str, stamp: str) -> None:
        if self._settings.after == "keep" and self.taken.get(path) == stamp:
            return
        if not (path in self._skipped and stamp.startswith(self._skipped[path])):
            self.waiting.saw(path, stamp)

    async def take_due(self) -> None:
        due = {path: self.waiting.files[path].stamp for path in self.waiting.due()}
        committed = {path: stamp for path, stamp in due.items() if self.taken.get(path) == stamp}
        await self._finish(committed)
        if len(committed) < len(due):
            unread = (file for file in due.items() if file[0] not in committed)
            while readings := await self._share.call(partial(read_batch, self._share, self._tenant.blobs, unread)):
                await self._take(readings, due)

    async def forget(self, paths: list[str]) -> None:
        """If such a file comes back it is read again, and known by its content."""
        for start in range(0, len(paths), 4 * BATCH_FILES):
            await self._tenant.db.write(partial(self.ledger.forget, paths=paths[start : start + 4 * BATCH_FILES]))
        for path in paths:
            del self.taken[path]

    async def _take(self, readings: dict[str, Reading], due: dict[str, str]) -> None:
        drafts = {path: reading for path, reading in readings.items() if isinstance(reading, Draft)}
        stamps = {path: due[path] for path in drafts}
        if drafts:
            await self._engine.commit(f"channel:{self._name}", partial(self._receive, drafts, stamps))
            self.taken |= stamps
        for path, reading in readings.items():
            if isinstance(reading, Trouble):
                self.waiting.put_off(path, reading.reason)
            elif path not in drafts:
                del self.waiting.files[path]
                if isinstance(reading, Changed):
                    self.saw(path, reading.stamp)
        await self._finish(stamps)

    def _receive(self, drafts: dict[str, Draft], stamps: dict[str, str], change: Change) -> None:
        for path, draft in drafts.items():
            if path not in self.taken or self.ledger.content_hash(change.tx, path) != draft.content_hash:
                documents.receive(change, documents.Arrival.of(draft, path.rpartition("/")[2], self._name))
            self.ledger.record(change.tx, path, stamps[path], draft.content_hash)

    async def _finish(self, files: dict[str, str]) -> None:
        refused: dict[str, str] = {}
        if files and self._settings.after != "keep":
            refused = await self._share.call(partial(clear_away, self._share, files, self._settings.after == "delete"))
            await self.forget([path for path in files if path not in refused])
        for path in files:
            if path in refused:
                self.waiting.put_off(path, refused[path])
            else:
                del self.waiting.files[path]
