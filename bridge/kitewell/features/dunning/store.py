"""The tables of reminders and of holds. A draft that no longer holds is deleted, and never changed."""

import sqlite3
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import msgspec

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.queries import Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page, moment
from kitewell.features.dunning.records import READ, Customer, Letter, Reminder, ReminderState, customer_id
from kitewell.features.mail import receipts
from kitewell.features.tasks import store as tasks
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

_AMONG = "IN (SELECT value FROM json_each(?))"
SEE_REMINDERS = Advice("See the reminders", "dunning", "dunning")


class Reminded(NamedTuple):
    """An invoice's last reminder that has reached the customer, or is on its way."""

    level: int
    day: date
    is_queued: bool


def _state(db: Reader, row: sqlite3.Row) -> tuple[ReminderState, Message | None]:
    if row["state"] == "draft":
        return "draft", None
    if row["mail_id"] is None:
        return "by_post", None
    progress = receipts.progress(db, row["mail_id"], row["mailbox"], 1)
    if row["state"] == "stopped" and progress.delivery != "sent":
        return "stopped", Message("It no longer held before its mail had left.")
    return progress.delivery, progress.reason


def _reminder(db: Reader, row: sqlite3.Row) -> Reminder:
    state, problem = _state(db, row)
    return Reminder(
        **msgspec.structs.asdict(from_json(row["letter"], Letter)),
        reminder_id=row["id"],
        state=state,
        problem=problem,
        created_at=moment(row["created_at"]),
        approved_on=row["approved_on"] and date.fromisoformat(row["approved_on"]),
        approved_by=row["approved_by"],
        mail_id=row["mail_id"],
    )


@operation(READ, Route("GET", "/dunning/reminders/{id:reminder_id}"))
def get(db: Reader, reminder_id: str) -> Reminder:
    """One reminder, with its text."""
    if found := with_ids(db, [reminder_id]):
        return found[0]
    raise NotFound(
        "There is no reminder {id!r}. If it was a draft, a payment, a hold or a newer draft has ended it.",
        id=reminder_id,
        advice=SEE_REMINDERS,
    )


def with_ids(db: Reader, reminder_ids: Sequence[str]) -> list[Reminder]:
    return [
        _reminder(db, row) for row in db.execute(f"SELECT * FROM reminders WHERE id {_AMONG}", (to_json(reminder_ids),))
    ]


def find(db: Reader, drafts: bool, invoice_id: str | None, limit: Limit, cursor: Cursor | None) -> Page[Reminder]:
    conditions = {
        ("+" if invoice_id else "") + ("state = ?" if drafts else "state != ?"): "draft",
        "id IN (SELECT reminder FROM reminder_invoices WHERE invoice_id = ?)": invoice_id,
    }
    return newest_first(db, "SELECT * FROM reminders", conditions, lambda row: _reminder(db, row), limit, cursor)


@operation(READ)
def count_drafts(db: Reader) -> int:
    return int(db.execute("SELECT count(*) FROM reminders WHERE state = 'draft'").fetchone()[0])


def has_any(db: Reader) -> bool:
    return db.execute("SELECT 1 FROM reminders").fetchone() is not None


def _rows_about(db: Reader, invoice_ids: Collection[str]) -> list[sqlite3.Row]:
    sql = (
        "SELECT invoice_id, level, id, state, approved_on, mailbox, mail_id FROM reminder_invoices"
        f" CROSS JOIN reminders ON id = reminder WHERE invoice_id {_AMONG} ORDER BY +seq"
    )
    return db.execute(sql, (to_json(list(invoice_ids)),)).fetchall()


def reminded(db: Reader, invoice_ids: Collection[str]) -> dict[str, Reminded]:
    """A reminder whose mail has failed or was stopped does not count."""
    found = {}
    for row in _rows_about(db, invoice_ids):
        if (state := _state(db, row)[0]) in ("queued", "sent", "by_post"):
            found[row["invoice_id"]] = Reminded(row["level"], date.fromisoformat(row["approved_on"]), state == "queued")
    return found


def in_drafts(db: Reader, invoice_ids: Collection[str]) -> set[str]:
    return {row["invoice_id"] for row in _rows_about(db, invoice_ids) if row["state"] == "draft"}


def about_invoices(db: Reader, invoice_ids: Collection[str]) -> list[str]:
    return list(dict.fromkeys(row["id"] for row in _rows_about(db, invoice_ids)))


def about_customer(db: Reader, name: str) -> list[str]:
    return [id for (id,) in db.execute("SELECT id FROM reminders WHERE customer_id = ?", (customer_id(name),))]


def save_drafts(change: Change, letters: Sequence[Letter], with_task: bool) -> None:
    """Replace all drafts. One that is the same as before keeps its id."""
    rows = change.tx.execute("SELECT letter, id, task_id FROM reminders WHERE state = 'draft'").fetchall()
    known, wanted = {row["letter"]: row["id"] for row in rows}, {to_json(letter): letter for letter in letters}
    task_id = next((row["task_id"] for row in rows if row["task_id"]), None)
    new = [(text, letter) for text, letter in reversed(wanted.items()) if text not in known]
    if with_task and new and (task_id is None or tasks.is_done(change.tx, task_id)):
        task_id, title = new_id(), Message("Payment reminders wait for your approval")
        description = Message("Nothing is sent until you approve it.", advice=SEE_REMINDERS)
        tasks.create(change, task_id=task_id, title=title.stored(), description=description.stored(), kind="review")
    for text, letter in new:
        reminder_id = new_id()
        change.tx.execute(
            "INSERT INTO reminders (id, state, customer_id, letter, created_at) VALUES (?, 'draft', ?, ?, ?)",
            (reminder_id, letter.customer_id, text, change.now),
        )
        change.tx.executemany(
            "INSERT INTO reminder_invoices (invoice_id, reminder, level) VALUES (?, ?, ?)",
            [(claim.invoice_id, reminder_id, claim.level) for claim in letter.claims],
        )
    change.tx.execute("UPDATE reminders SET task_id = ? WHERE state = 'draft'", (task_id,))
    _delete_drafts(change, [id for text, id in known.items() if text not in wanted])


def stop(change: Change, reminder_ids: Sequence[str], but_mails: bool = False) -> None:
    """Delete those that are drafts, and take the mail of the others out of the outbox if it is still there."""
    sql = f"SELECT id, state, mailbox, mail_id FROM reminders WHERE id {_AMONG}"
    rows = change.tx.execute(sql, (to_json(reminder_ids),)).fetchall() if reminder_ids else []
    _delete_drafts(change, [row["id"] for row in rows if row["state"] == "draft"])
    for row in () if but_mails else rows:
        if row["mail_id"] and receipts.take_back(change, row["mail_id"], row["mailbox"]):
            change.tx.execute("UPDATE reminders SET state = 'stopped' WHERE id = ?", (row["id"],))
            change.note("reminder", row["id"], "stopped")


def mark_approved(change: Change, reminder_id: str, mailbox: str | None, mail_id: str | None) -> None:
    rows = change.tx.execute(
        "UPDATE reminders SET state = 'approved', approved_on = ?, approved_by = ?, mailbox = ?, mail_id = ?"
        " WHERE id = ? RETURNING task_id",
        (change.project.clock.today().isoformat(), change.actor, mailbox, mail_id, reminder_id),
    )
    _complete_tasks(change, rows.fetchall())


def _delete_drafts(change: Change, reminder_ids: Sequence[str]) -> None:
    if reminder_ids:
        rows = change.tx.execute(f"DELETE FROM reminders WHERE id {_AMONG} RETURNING task_id", (to_json(reminder_ids),))
        _complete_tasks(change, rows.fetchall())


def _complete_tasks(change: Change, ended: Sequence[sqlite3.Row]) -> None:
    """The task ends with the last draft."""
    if not change.tx.execute("SELECT 1 FROM reminders WHERE state = 'draft'").fetchone():
        for task_id in {row["task_id"] for row in ended} - {None}:
            with suppress(NotFound):
                tasks.complete(change, task_id)


def customers(db: Reader, names: Collection[str]) -> dict[str, Customer]:
    """What is known of these customers, by the names as they were given."""
    ids = {name: customer_id(name) for name in names}
    sql = f"SELECT id, name, email, language, on_hold FROM dunning_customers WHERE id {_AMONG}"
    rows = db.execute(sql, (to_json(list(ids.values())),))
    known = {id: Customer(name, email, language, bool(on_hold)) for id, name, email, language, on_hold in rows}
    return {name: known.get(id) or Customer(name) for name, id in ids.items()}


def save_customer(change: Change, customer: Customer) -> None:
    change.tx.execute(
        "INSERT OR REPLACE INTO dunning_customers (id, name, email, language, on_hold) VALUES (?, ?, ?, ?, ?)",
        (customer_id(customer.name), customer.name, customer.email, customer.language, customer.on_hold),
    )


def held(db: Reader, invoice_ids: Collection[str]) -> set[str]:
    sql = f"SELECT invoice_id FROM dunning_holds WHERE invoice_id {_AMONG}"
    return {id for (id,) in db.execute(sql, (to_json(list(invoice_ids)),))}


def set_hold(change: Change, invoice_id: str, on_hold: bool) -> None:
    if on_hold:
        change.tx.execute("INSERT OR IGNORE INTO dunning_holds (invoice_id) VALUES (?)", (invoice_id,))
    else:
        change.tx.execute("DELETE FROM dunning_holds WHERE invoice_id = ?", (invoice_id,))
