"""A project's hooks. They live in its database, so a broken or missing file ends no URL."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from kitewell.core.config.webhook import Webhook
from kitewell.core.engine import unfinished
from kitewell.core.errors import Conflict, NotFound
from kitewell.core.messages import Advice, Message
from kitewell.core.outbox.alerts import clear_alert, raise_alert
from kitewell.core.project import OpenProject
from kitewell.core.queries import to_json
from kitewell.core.store import clock_logs
from kitewell.features.webhooks.relay import suspension
from kitewell_shared import protocol
from kitewell_shared.ids import new_id, new_token, token_hash
from kitewell_shared.sealing import CannotOpen, Vault
from kitewell_shared.transactions import Reader, Transaction

VANISHED_DAYS = 30
_ALLOW = "DELETE FROM suspended_hooks WHERE hook_id = ?"
_END_URL = "INSERT OR IGNORE INTO ended_urls (token_hash) VALUES (?)"


class Hook(Struct, frozen=True):
    id: str
    workflow: str
    settings: Webhook
    token: str | None
    """None once its URL has ended."""
    suspended: bool = False
    """Its URL came back with a restore, and may have been replaced since."""


class Hooks:
    def __init__(self, project: OpenProject) -> None:
        self._project = project
        self._engine = project.engine
        self.by_id: dict[str, Hook] = {}
        self._load()

    def of(self, workflow_id: str) -> Hook:
        """The workflow's hook whose URL is shown."""
        live = [hook for hook in self.by_id.values() if hook.workflow == workflow_id and hook.token]
        if not live:
            entry = self._engine.catalog.workflow(workflow_id)
            advice = entry.problem or Message("Add `on: {{webhook: true}}` to {path}.", path=entry.path)
            raise NotFound("Workflow {workflow_id} has no webhook. {remedy}", workflow_id=workflow_id, remedy=advice)
        return live[-1]

    def announced(self) -> list[protocol.Hook]:
        return [self._announced(hook, hook.token) for hook in self.by_id.values() if hook.token and not hook.suspended]

    def _announced(self, hook: Hook, token: str) -> protocol.Hook:
        settings, respond = hook.settings, hook.settings.responding
        return protocol.Hook(
            id=hook.id,
            group=self._project.name,
            token_hash=token_hash(token),
            check=self.check(settings),
            rate=settings.rate,
            max_body=settings.body_limit,
            respond=respond.announced() if respond else None,
        )

    def check(self, settings: Webhook) -> protocol.SenderCheck | None:
        def values(names: list[str]) -> list[str]:
            return [value[:4096] for value in map(self._project.secrets.get, names) if value]

        return settings.sender_check(values(settings.secret), values(settings.verify_token or settings.secret))

    def reconcile(self, tx: Transaction) -> None:
        """Add, update and end hooks so that they match the workflow files."""
        workflows, now = self._engine.catalog.workflows, self._project.clock.now()
        expiry = clock_logs.observe(tx, "vanished hooks", now, VANISHED_DAYS * 86400).expiry()
        served = set()
        for row in tx.execute("SELECT * FROM hooks WHERE locked_token IS NOT NULL").fetchall():
            entry = workflows.get(row["workflow"])
            triggers = entry.workflow.on if entry and entry.workflow else None
            served.add(row["workflow"])
            if entry and entry.problem:
                continue
            if triggers and triggers.hook:
                sql = "UPDATE hooks SET settings = ?, vanished_at = NULL WHERE id = ?"
                tx.execute(sql, (to_json(triggers.hook), row["id"]))
                clear_alert(tx, self._project, f"vanished {row['id']}")
            elif (triggers and triggers.webhook is False) or expiry.covers(row["vanished_at"] or now):
                self._end(tx, row["id"])
            elif row["vanished_at"] is None:
                tx.execute("UPDATE hooks SET vanished_at = ? WHERE id = ?", (now, row["id"]))
                raise_alert(tx, self._project, f"vanished {row['id']}", _vanished(row["workflow"]))
        for entry in workflows.values():
            if entry.id not in served and entry.workflow and entry.workflow.on.hook and not entry.problem:
                self._add(tx, Hook(new_id(), entry.id, entry.workflow.on.hook, new_token()))
        tx.after_commit(self._load)

    def rotate(self, tx: Transaction, workflow_id: str) -> None:
        """End all of the workflow's URLs, and give it a new one."""
        kept = self.of(workflow_id)
        for hook_id in self._live_ids(tx, workflow_id):
            self._replace_token(tx, hook_id, new_token() if hook_id == kept.id else None)
        tx.after_commit(self._load)

    def allow(self, tx: Transaction, workflow_id: str) -> None:
        """Lift the suspension of the workflow's URLs."""
        tx.executemany(_ALLOW, [(hook_id,) for hook_id in self._live_ids(tx, workflow_id)])
        tx.after_commit(self._load)

    def retire(self, tx: Transaction, workflow_id: str, retired_id: str) -> None:
        """Keep a deleted workflow's URLs from the new one that has its id. `webhook: false` in that one ends them."""
        successor = self._engine.catalog.workflows[workflow_id].workflow
        for hook_id in self._live_ids(tx, workflow_id):
            if successor and successor.on.webhook is False:
                self._end(tx, hook_id)
            else:
                clear_alert(tx, self._project, f"vanished {hook_id}")
                raise_alert(tx, self._project, f"vanished {hook_id}", _replaced(workflow_id, retired_id))
        tx.execute("UPDATE hooks SET workflow = ? WHERE workflow = ?", (retired_id, workflow_id))

    def ended_urls(self) -> set[bytes]:
        """The token hashes of the URLs that were ended."""
        return {digest for (digest,) in self._project.db.quick.execute("SELECT token_hash FROM ended_urls")}

    def merge(self, tx: Transaction, others: Sequence[Hook], ended_urls: Sequence[bytes]) -> None:
        """Take in what another copy of the project knew: its live hooks, and the URLs that it had ended."""
        tx.executemany(_END_URL, [(digest,) for digest in ended_urls])
        own, ended = self._read(tx), self.ended_urls().union(ended_urls)
        current = {other.id: other for other in others if other.token and token_hash(other.token) not in ended}
        before = tx.execute("SELECT total_changes()").fetchone()[0]
        for hook in own.values():
            token = current[hook.id].token if hook.id in current else None
            if hook.suspended and token and token == hook.token:
                tx.execute(_ALLOW, (hook.id,))
            elif hook.token and (token_hash(hook.token) in ended or (hook.suspended and token)):
                self._replace_token(tx, hook.id, token)
        for other in current.values():
            if other.id not in own:
                self._add(tx, other)
        if tx.execute("SELECT total_changes()").fetchone()[0] != before:
            self.reconcile(tx)

    def move(self, tx: Transaction, old: str, new: str) -> None:
        """Give a workflow's URL, and the requests that wait for it, to another."""
        self.of(new)
        entry = self._engine.catalog.workflows.get(old)
        if entry and entry.workflow and entry.workflow.on.hook:
            raise Conflict(
                "Workflow {old} still uses its webhook. Rename or remove {path} first.", old=old, path=entry.path
            )
        sql = "UPDATE hooks SET workflow = ?, assigned_at = ? WHERE workflow = ?"
        if not tx.execute(sql, (new, self._project.clock.now(), old)).rowcount:
            raise NotFound("No workflow {old!r} has had a webhook.", old=old)
        unfinished.move_webhook_runs(tx, old, new)
        if entry is None:
            self._engine.transitions.failures.follow_rename(tx, old, new)
        self.reconcile(tx)
        self._engine.queues.reconsider(tx)

    def _add(self, tx: Transaction, hook: Hook) -> None:
        tx.execute(
            "INSERT INTO hooks (id, workflow, locked_token, settings, assigned_at) VALUES (?, ?, ?, ?, ?)",
            (
                hook.id,
                hook.workflow,
                self._lock(hook.id, hook.token),
                to_json(hook.settings),
                self._project.clock.now(),
            ),
        )

    def _end(self, tx: Transaction, hook_id: str) -> None:
        self._replace_token(tx, hook_id, None)
        clear_alert(tx, self._project, f"vanished {hook_id}")

    def _replace_token(self, tx: Transaction, hook_id: str, token: str | None) -> None:
        (locked,) = tx.execute("SELECT locked_token FROM hooks WHERE id = ?", (hook_id,)).fetchone()
        if old := self._unlock(hook_id, locked):
            tx.execute(_END_URL, (token_hash(old),))
        tx.execute("UPDATE hooks SET locked_token = ? WHERE id = ?", (self._lock(hook_id, token), hook_id))
        if tx.execute(_ALLOW, (hook_id,)).rowcount:
            suspension.settle_alert(tx, self._project)

    def _live_ids(self, db: Reader, workflow_id: str) -> list[str]:
        sql = "SELECT id FROM hooks WHERE workflow = ? AND locked_token IS NOT NULL"
        return [hook_id for (hook_id,) in db.execute(sql, (workflow_id,))]

    def _lock(self, hook_id: str, token: str | None) -> bytes | None:
        return self._project.secrets.vault.lock(token.encode(), f"hook {hook_id}") if token else None

    def _unlock(self, hook_id: str, locked: bytes | None) -> str | None:
        try:
            return self._project.secrets.vault.unlock(locked, f"hook {hook_id}").decode() if locked else None
        except CannotOpen:
            raise Conflict("Its hooks were encrypted under another key. Restore state/keys from a backup.") from None

    def _load(self) -> None:
        self.by_id = self._read(self._project.db.quick)

    def _read(self, db: Reader) -> dict[str, Hook]:
        sql = "SELECT *, id IN (SELECT hook_id FROM suspended_hooks) AS suspended FROM hooks ORDER BY assigned_at"
        return {
            row["id"]: Hook(
                row["id"],
                row["workflow"],
                msgspec.json.decode(row["settings"], type=Webhook),
                self._unlock(row["id"], row["locked_token"]),
                bool(row["suspended"]),
            )
            for row in db.execute(sql).fetchall()
        }


def _replaced(workflow_id: str, retired_id: str) -> Message:
    return Message(
        "Workflow {id} is new, and has a URL of its own. Requests to the URL of the deleted one are held.",
        id=workflow_id,
        retired=retired_id,
        advice=Advice("Give that URL and its requests to the new one", "hook move {retired} {id}"),
    )


def _vanished(workflow_id: str) -> Message:
    return Message(
        "Workflow {id} or its `webhook` key is gone. Its URL keeps accepting for {days} days, and requests are held."
        " `webhook: false` ends the URL.",
        id=workflow_id,
        days=VANISHED_DAYS,
        advice=Advice("After a rename, move the URL", "hook move {id} NEW"),
    )


def are_readable(db: Reader, vault: Vault) -> bool:
    """Whether this key decrypts the token of every hook."""
    try:
        for id, locked in db.execute("SELECT id, locked_token FROM hooks WHERE locked_token IS NOT NULL").fetchall():
            vault.unlock(locked, f"hook {id}")
    except CannotOpen:
        return False
    return True
