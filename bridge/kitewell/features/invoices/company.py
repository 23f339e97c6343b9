"""Keeps the stored invoices in step with `company` in project.yaml."""

import hashlib

import msgspec

from kitewell.core.change import Change
from kitewell.core.project import OpenProject, Project
from kitewell.features.invoices.settings import COMPANY
from kitewell_shared.transactions import Reader


async def follow_company(project: OpenProject) -> None:
    """Update every invoice for the current company. Progress is stored, so it survives a crash and callers share it."""
    while _next_after(project.db.quick, project) is not None:
        await project.engine.commit("owner", _advance)


def _fingerprint(project: Project) -> str:
    return hashlib.sha256(msgspec.json.encode(COMPANY.of(project), enc_hook=str)).hexdigest()


def _next_after(db: Reader, project: Project) -> int | None:
    sql = "SELECT done_up_to FROM directions_basis WHERE fingerprint = ?"
    row = db.execute(sql, (_fingerprint(project),)).fetchone()
    return row[0] if row else 0


def _advance(change: Change) -> None:
    after = _next_after(change.tx, change.project)
    if after is not None and change.tx.execute("SELECT 1 FROM invoices LIMIT 1").fetchone():
        from kitewell.features.invoices import directions  # an idle bridge does not load the invoice modules

        after = directions.update_batch(change, after)
    else:
        after = None
    sql = "INSERT OR REPLACE INTO directions_basis (id, fingerprint, done_up_to) VALUES (1, ?, ?)"
    change.tx.execute(sql, (_fingerprint(change.project), after))
