"""One scan, from its first page to the commit that makes it a document or holds it for review."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.errors import NotFound, TooLarge
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message, joined, plural
from kitewell.core.project import OpenProject, Project
from kitewell.core.records import Produced
from kitewell.core.robots.context import Result
from kitewell.core.store.blobs import MAX_SIZE, Blobs, Draft
from kitewell.features.documents import store as documents
from kitewell.features.documents.records import document_id
from kitewell.features.documents.store import Arrival
from kitewell.features.scanners.channel.spool import sheets_in
from kitewell.features.tasks import store as tasks
from kitewell.formats.scan_pdf import Sheet, write_pdf
from kitewell_shared.files import sync_folder
from kitewell_shared.ids import new_id

SPOOLS = "scans"
_TOO_LARGE = Message(
    "The PDF would be above {mib} MiB. Scan fewer pages, or at a lower resolution.", mib=MAX_SIZE >> 20
)


def pages(count: int) -> Message:
    return plural(count, "{count} page", "{count:,} pages")


class Stack:
    def __init__(self, project: OpenProject, row: sqlite3.Row) -> None:
        self._project = project
        self._id: str = row["id"]
        self._scanner: str = row["scanner"]
        self._run_id: str = row["run_id"]
        self._name = f"scan {datetime.fromtimestamp(row['started_at']):%Y-%m-%d %H%M%S}"
        self._task_id = keyed_id("task", f"scan {self._id}")
        self.spool = project.paths.state / SPOOLS / self._id

    @classmethod
    async def begin(cls, project: OpenProject, scanner: str, run_id: str) -> Self:
        sql = "INSERT INTO scans (id, scanner, run_id, started_at) VALUES (?, ?, ?, ?) RETURNING *"
        values = (new_id(), scanner, run_id, project.clock.now())
        stack = cls(project, await project.db.write(lambda tx: tx.execute(sql, values).fetchone()))

        def make_spool() -> None:
            stack.spool.mkdir(parents=True)
            for folder in stack.spool.parents[:2]:
                sync_folder(folder)

        await asyncio.to_thread(make_spool)
        return stack

    async def sheets(self) -> list[Sheet]:
        return await asyncio.to_thread(sheets_in, self.spool)

    async def deliver(self, sheets: Sequence[Sheet], remove_blank: bool, fronts: "Stack | None" = None) -> Result:
        """Make a document of the scan, and send it through the robots.

        If pages are left out, the original is its parent.
        """
        kept = [sheet for sheet in sheets if not (remove_blank and sheet.blank)]
        if not kept:
            return await self.hold(sheets, Message("Every page is blank. Is the paper the right way up?"))
        removed = len(sheets) - len(kept)
        original = await self._pdf(sheets, " original") if removed else None
        final = await self._pdf(kept)
        if final is None or (removed and original is None):
            return await self.hold(sheets, _TOO_LARGE)

        def receive(change: Change) -> None:
            parent = documents.receive(change, original, announce=False).document_id if original else None
            documents.receive(change, replace(final, parent_id=parent))
            if fronts:
                change.tx.execute("DELETE FROM scans WHERE id = ?", (fronts._id,))
                with suppress(NotFound):  # erased meanwhile
                    tasks.complete(change, task_id=fronts._task_id)

        await self._close(receive)
        summary = Message("Scanned {pages}.", pages=pages(len(sheets)))
        if removed:
            summary = Message("Scanned {pages}, and left out {blank} blank.", pages=pages(len(sheets)), blank=removed)
        produced = [_produced(arrival) for arrival in (final, original) if arrival]
        return Result(True, summary, produced, {"documentId": produced[0].ref, "pages": len(kept)})

    async def hold(self, sheets: Sequence[Sheet], problem: Message) -> Result:
        """Keep what was scanned for a person to look at. No robot sees it until they say so."""
        if not sheets:
            await self._close(lambda _: None)
            return Result(False, problem)
        pdf = await self._pdf(sheets, " incomplete")
        arrivals = [pdf] if pdf else [await self._picture(number, sheet) for number, sheet in enumerate(sheets, 1)]
        title = Message("Check an incomplete scan of {pages}", pages=pages(len(sheets)))
        await self._close(lambda change: self._store_for_review(change, arrivals, title, problem))
        summary = Message(
            "{problem} Kept {pages} as incomplete, held for review.", problem=problem, pages=pages(len(sheets))
        )
        return Result(False, summary, [*map(_produced, arrivals), Produced("task", self._task_id, str(title))])

    async def await_backs(self, sheets: Sequence[Sheet]) -> Result:
        """Keep the front sides in the spool, and create a task that stays open until the backs are scanned."""
        pdf = await self._pdf(sheets, " fronts")
        if pdf is None:
            return await self.hold(sheets, _TOO_LARGE)
        title = Message("Scan the backs of {pages}", pages=pages(len(sheets)))
        advice = Message("Turn the stack over, and scan again with the side `backs`.")

        def wait(change: Change) -> None:
            self._store_for_review(change, [pdf], title, advice)
            change.tx.execute("DELETE FROM scans WHERE scanner = ? AND fronts_id IS NOT NULL", (self._scanner,))
            change.tx.execute("UPDATE scans SET fronts_id = ? WHERE id = ?", (_produced(pdf).ref, self._id))

        await self._commit(wait)
        produced = [_produced(pdf), Produced("task", self._task_id, str(title))]
        return Result(
            True, Message("Scanned the fronts, {pages}. {next}", pages=pages(len(sheets)), next=advice), produced
        )

    def _store_for_review(self, change: Change, arrivals: Sequence[Arrival], title: Message, why: Message) -> None:
        for arrival in arrivals:
            documents.receive(change, arrival, announce=False)
        links = [_produced(arrival) for arrival in arrivals]
        description = joined(
            why, Message("To use these pages as they are, have their document read again (reprocess it)."), by="\n"
        )
        tasks.create(
            change,
            task_id=self._task_id,
            title=title.stored(),
            description=description.stored(),
            kind="review",
            links=links,
        )

    async def _pdf(self, sheets: Sequence[Sheet], suffix: str = "") -> Arrival | None:
        """Store pages as a PDF, or return None if it is too large. It has the scan's id, so a rescan is new."""

        def fill(draft: Draft) -> None:
            write_pdf(draft.write, sheets, self._id.encode())

        try:
            return await asyncio.to_thread(_store, self._project.blobs, fill, f"{self._name}{suffix}.pdf")
        except TooLarge:
            return None

    async def _picture(self, number: int, sheet: Sheet) -> Arrival:
        path = Path(sheet.path)
        name = f"{self._name} page {number}{path.suffix}"
        return await asyncio.to_thread(_store, self._project.blobs, lambda draft: draft.write(path.read_bytes()), name)

    async def _close(self, job: Callable[[Change], None]) -> None:
        def close(change: Change) -> None:
            job(change)
            change.tx.execute("DELETE FROM scans WHERE id = ?", (self._id,))

        await self._commit(close)

    async def _commit(self, job: Callable[[Change], None]) -> None:
        """Commit at once, and not with the run's result, since a retry cannot scan the paper again."""
        await self._project.db.write(
            lambda tx: self._project.engine.dispatch.apply(tx, "robot:doc-scan", job, self._run_id)
        )
        await remove_unused_spools(self._project)


async def remove_unused_spools(project: Project) -> None:
    """Remove the spools that have no row. A scan's row is committed before its spool is made, so none is in use."""
    for spool in await asyncio.to_thread(lambda: list((project.paths.state / SPOOLS).glob("*"))):
        if not project.db.quick.execute("SELECT 1 FROM scans WHERE id = ?", (spool.name,)).fetchone():
            await asyncio.to_thread(shutil.rmtree, spool, ignore_errors=True)


def _produced(arrival: Arrival) -> Produced:
    return Produced("document", document_id(arrival.content_hash), arrival.file_name)


def _store(blobs: Blobs, fill: Callable[[Draft], None], file_name: str) -> Arrival:
    with blobs.drafting() as draft:
        fill(draft)
        blobs.keep([draft])
    return Arrival.of(draft, file_name, "scanner")
