"""Keeps a new workflow, mailbox or endpoint from inheriting what waited for a deleted one of the same name.

An entry that is deleted keeps all it had, since it may come back, as after a git checkout. Only when a different entry
takes its name is that put under another name, `NAME.deleted`, where the owner can still take it up.
"""

import asyncio
import hashlib
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.reading import BrokenFile
from kitewell.core.engine import pauses, unfinished
from kitewell.core.engine.catalog import has_definition
from kitewell.core.features import ExtensionPoint
from kitewell.core.lifecycle import WORKFLOW_STATE
from kitewell.core.messages import Advice, Message, plural
from kitewell.core.outbox import backlog
from kitewell.core.outbox.alerts import raise_alert, replace_alerts
from kitewell.core.outbox.deliveries import MOVE_DELIVERIES
from kitewell.core.outbox.queue import dead_alert
from kitewell.core.project import OpenProject
from kitewell.features.access.secret_uses import secrets_used_outside
from kitewell_shared.transactions import Reader, Transaction

RENAME_SECONDS = 600
_ALERTS = "deleted "
_SAVE = "INSERT OR REPLACE INTO known_entries (kind, name, fingerprint, secrets, deleted_at) VALUES (?, ?, ?, ?, ?)"


class RecipientKind(NamedTuple):
    """A section of project.yaml whose entries get deliveries."""

    section: str
    transports: tuple[str, ...]
    address: Callable[[Any], str]
    """An entry that comes back with the same address is the same entry."""
    secrets: Callable[[Any], list[str | None]]
    forget: Callable[[Transaction, OpenProject, str], None] | None = None
    """Deletes what else is stored under a retired entry's name."""


RECIPIENT_KINDS = ExtensionPoint[RecipientKind]("recipient_kinds")
"""By the noun that messages and the table `known_entries` use."""

ENDPOINTS = RecipientKind(
    section="webhooks",
    transports=("webhook",),
    address=lambda endpoint: endpoint.url,
    secrets=lambda endpoint: [endpoint.secret],
)


class _Entry(NamedTuple):
    fingerprint: str
    secrets: str = ""
    deleted_at: float | None = None


def follow_entries(tx: Transaction, project: OpenProject) -> None:
    """Record new and deleted entries after the files have changed. This runs before hooks and queues are updated."""
    present, known, now = _present(project), _known(tx), project.clock.now()
    gone = [(now, *key) for key, old in known.items() if key not in present and old.deleted_at is None]
    tx.executemany("UPDATE known_entries SET deleted_at = ? WHERE kind = ? AND name = ?", gone)
    for (kind, name), entry in present.items():
        old = known.get((kind, name))
        if entry is None or entry == old:
            continue
        if old and old.deleted_at is not None and not _is_back(tx, project, kind, name, old, entry):
            _retire(tx, project, kind, name, old)
        tx.execute(_SAVE, (kind, name, *entry))
        if kind == "workflow" and (old is None or old.deleted_at is not None):
            _follow_rename(tx, project, name, entry)
    alert_on_waiting(tx, project)


def _follow_rename(tx: Transaction, project: OpenProject, name: str, entry: _Entry) -> None:
    """Treat a new workflow as a rename if it has the steps of one that was just deleted."""
    rows = tx.execute(
        "SELECT name, fingerprint FROM known_entries WHERE kind = 'workflow' AND fingerprint != '' AND deleted_at > ?",
        (project.clock.now() - RENAME_SECONDS,),
    )
    for old_name, fingerprint in rows.fetchall():
        is_gone = old_name not in project.engine.catalog.workflows
        if is_gone and _is_back(tx, project, "workflow", name, _Entry(fingerprint), entry):
            project.engine.transitions.failures.follow_rename(tx, old_name, name)


async def recount_forever(project: OpenProject) -> None:
    """Update the alerts each hour, since what waits for a deleted entry changes without any file being saved."""
    while True:
        await asyncio.sleep(3600)
        await project.db.write(lambda tx: alert_on_waiting(tx, project))


def alert_on_waiting(tx: Transaction, project: OpenProject) -> None:
    """Alert on work that waits for deleted entries.

    A retired entry's deliveries are dead, and have the outbox's alert.
    """
    deleted = tx.execute(
        "SELECT kind, name FROM known_entries WHERE deleted_at IS NOT NULL AND (kind = 'workflow' OR fingerprint != '')"
    ).fetchall()
    messages = {
        f"{_ALERTS}{kind} {name}": Message(
            "The {kind} {name} is gone. {waiting}", kind=kind, name=name, waiting=waiting
        )
        for kind, name in deleted
        if (waiting := still_waiting(tx, kind, name))
    }
    replace_alerts(tx, project, _ALERTS, messages)


def still_waiting(db: Reader, kind: str, name: str) -> Message:
    """What waits for an entry that is gone, and what to do about it. Empty if nothing does."""
    if kind == "workflow":
        if runs := unfinished.count_not_started(db, name):
            return Message(
                "Still waiting for it: {runs}. Put its file back as workflows/{name}.yaml, or cancel them.",
                runs=plural(runs, "{count} run", "{count:,} runs"),
                name=name,
                advice=Advice("See the runs", "runs --state queued", "runs?state=queued"),
            )
        return Message("")
    if deliveries := _count_deliveries(db, kind, name):
        return Message(
            "Still waiting for it: {deliveries}. They are sent if the {kind} comes back with the same address.",
            deliveries=plural(deliveries, "{count} delivery", "{count:,} deliveries"),
            kind=kind,
            endpoint=name,
            advice=MOVE_DELIVERIES,
        )
    return Message("")


async def retire_removed(project: OpenProject, kind: str, name: str) -> Message:
    """Retire an entry that the owner removed, so that no namesake continues it. Returns what still waits for it."""

    def retire(tx: Transaction) -> Message:
        retired = _retire(tx, project, kind, name, _known(tx).get((kind, name), _Entry("")))
        alert_on_waiting(tx, project)
        return _left_behind(tx, kind, name, retired)

    return await project.db.write(retire)


def _known(db: Reader) -> dict[tuple[str, str], _Entry]:
    rows = db.execute("SELECT kind, name, fingerprint, secrets, deleted_at FROM known_entries")
    return {(kind, name): _Entry(*entry) for kind, name, *entry in rows}


def _present(project: OpenProject) -> dict[tuple[str, str], _Entry | None]:
    """The entries in the project's files now. A workflow's is None until its file is valid."""
    present: dict[tuple[str, str], _Entry | None] = {
        ("workflow", each.id): _Entry(each.hash) if each.hash else None
        for each in project.engine.catalog.workflows.values()
    }
    for noun in RECIPIENT_KINDS.keys():  # noqa: SIM118
        kind = RECIPIENT_KINDS[noun]
        for name, entry in project.settings.entries(kind.section).items():
            present[noun, name] = _Entry(_hashed(kind.address(entry)), " ".join(filter(None, kind.secrets(entry))))
    return present


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _is_back(db: Reader, project: OpenProject, kind: str, name: str, old: _Entry, new: _Entry) -> bool:
    """Whether a new entry is the deleted one again. A workflow is the same if its steps are."""
    if old.fingerprint in ("", new.fingerprint):
        return True
    catalog = project.engine.catalog
    if kind == "workflow" and has_definition(db, old.fingerprint):
        with suppress(BrokenFile):
            workflow = catalog.workflows[name].workflow
            return workflow is not None and catalog.pinned(old.fingerprint).steps == workflow.steps
    return False


def _retire(tx: Transaction, project: OpenProject, kind: str, name: str, old: _Entry) -> str:
    """Move a deleted entry's work to a new name, and return that name."""
    taken = {other for (other,) in tx.execute("SELECT name FROM known_entries WHERE kind = ?", (kind,))}
    names = (f"{name[:85]}.deleted{'' if number == 1 else f'-{number}'}" for number in count(1))
    retired = next(other for other in names if other not in taken)
    tx.execute("DELETE FROM known_entries WHERE kind = ? AND name = ?", (kind, name))
    tx.execute(_SAVE, (kind, retired, *_Entry("", deleted_at=project.clock.now())))
    if kind == "workflow":
        _retire_workflow(tx, project, name, retired)
    else:
        _retire_deliveries(tx, project, kind, name, retired)
        _retire_secrets(tx, project, kind, name, old)
        if forget := RECIPIENT_KINDS[kind].forget:
            forget(tx, project, name)
    return retired


def _retire_workflow(tx: Transaction, project: OpenProject, name: str, retired: str) -> None:
    for state in WORKFLOW_STATE:
        state.retire(tx, project, name, retired)
    unfinished.retire_runs(tx, name, retired)
    pauses.forget_workflow(tx, name)
    project.engine.transitions.failures.forget_streak(tx, "workflow", name)


def _retire_deliveries(tx: Transaction, project: OpenProject, kind: str, name: str, retired: str) -> None:
    why = Message("The {kind} {name} that it was meant for was deleted", kind=kind, name=name)
    for transport in RECIPIENT_KINDS[kind].transports:
        if backlog.retire(tx, project, transport, name, retired, why):
            raise_alert(tx, project, dead_alert(transport, retired), _left_behind(tx, kind, name, retired))


def _left_behind(db: Reader, kind: str, name: str, retired: str) -> Message:
    """A message on the deliveries that wait for a retired entry. It is empty if there are none."""
    if not (count := _count_deliveries(db, kind, retired)):
        return Message("")
    return Message(
        "The deleted {kind} {name} has left {deliveries} under the name {endpoint}. A new {kind} does not take"
        " them over by itself.",
        kind=kind,
        name=name,
        endpoint=retired,
        deliveries=plural(count, "{count} delivery", "{count:,} deliveries"),
        advice=MOVE_DELIVERIES,
    )


def _count_deliveries(db: Reader, kind: str, name: str) -> int:
    return sum(backlog.count_waiting(db, transport, name) for transport in RECIPIENT_KINDS[kind].transports)


def _retire_secrets(tx: Transaction, project: OpenProject, kind: str, name: str, old: _Entry) -> None:
    """Rename the entry's secrets, so that they reach no other server. One that was set again or is shared stays."""
    secrets, updated = project.secrets, project.secrets.updated()
    shared = secrets_used_outside(project, (PROJECT_FILE, RECIPIENT_KINDS[kind].section, name))
    for secret in set(old.secrets.split()) - shared:
        value = secrets.get(secret)
        if value and updated[secret] <= (old.deleted_at or 0):
            secrets.set(tx, f"{secret[:90]}.deleted", value, updated[secret])
            secrets.delete(tx, secret)
