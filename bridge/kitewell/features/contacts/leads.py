"""Leads: a contact's enquiries, with the task to follow them up."""

import sqlite3
from functools import partial
from typing import Literal

from kitewell.core.change import Change
from kitewell.core.errors import NotFound, Stale
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import Cursor, Limit, newest_first
from kitewell.core.records import Page, moment
from kitewell.features.contacts import store
from kitewell.features.contacts.records import READ, Enquiry, Lead
from kitewell.features.tasks import store as tasks
from kitewell.features.tasks.records import TaskState
from kitewell_shared.transactions import Reader

_STATE = f"coalesce({tasks.state_sql('task_id')}, 'done')"
_SELECT = f"SELECT *, {_STATE} AS state FROM leads"


def _enquiry(row: sqlite3.Row) -> Enquiry:
    return Enquiry(
        enquiry_id=row["id"],
        at=moment(row["at"]),
        subject=row["subject"],
        message=row["message"],
        mail_id=row["mail_id"],
        thread_id=row["thread_id"],
    )


def _lead(db: Reader, row: sqlite3.Row) -> Lead:
    enquiries = db.execute("SELECT * FROM enquiries WHERE lead_id = ? ORDER BY seq", (row["id"],))
    return Lead(
        lead_id=row["id"],
        contact_id=row["contact_id"],
        task_id=row["task_id"],
        state=row["state"],
        created_at=moment(row["created_at"]),
        enquiries=list(map(_enquiry, enquiries)),
    )


@operation(READ, Route("GET", "/leads/{id:lead_id}"))
def get(db: Reader, lead_id: str) -> Lead:
    """One lead."""
    row = db.execute(f"{_SELECT} WHERE id = ?", (lead_id,)).fetchone()
    if row is None:
        raise NotFound("There is no lead {id!r}.", id=lead_id, advice=Advice("List the leads", "leads"))
    return _lead(db, row)


@operation(READ, Route("GET", "/leads"))
def list_leads(
    db: Reader,
    *,
    state: TaskState | Literal["all"] = "open",
    contact_id: str | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Lead]:
    """Leads with their enquiries, newest first. A lead is open while its follow-up task is."""
    conditions = {f"{_STATE} = ?": None if state == "all" else state, "contact_id = ?": contact_id}
    return newest_first(db, _SELECT, conditions, partial(_lead, db), limit, cursor)


@operation(robots=ANY_ROBOT)
def home_of(db: Reader, enquiry: Enquiry, contact_id: str) -> Lead | None:
    """The lead that has this enquiry or its thread, or else the contact's open one."""
    row = db.execute(
        "SELECT lead_id FROM enquiries WHERE id = ? UNION ALL SELECT lead_id FROM enquiries WHERE thread_id = ?"
        f" UNION ALL SELECT id FROM leads WHERE contact_id = ? AND {_STATE} = 'open' LIMIT 1",
        (enquiry.enquiry_id, enquiry.thread_id, contact_id),
    ).fetchone()
    return get(db, row[0]) if row else None


@operation(robots=ANY_ROBOT)
def add(change: Change, lead_id: str, enquiry: Enquiry, contact_id: str, task_id: str) -> None:
    """Creates the lead if it is new. If its task or the enquiry's lead changes first, the robot runs again."""
    store.get(change.tx, contact_id)
    home = home_of(change.tx, enquiry=enquiry, contact_id=contact_id)
    if home and home.lead_id != lead_id:
        raise Stale("The contact got a lead meanwhile.")
    if home and home.has(enquiry) and home.task_id == task_id:
        return
    if home and (home.has(enquiry) or (home.state == "open" and home.task_id != task_id)):
        raise Stale("The lead got another task meanwhile.")
    if tasks.is_done(change.tx, task_id):
        raise Stale("The lead's task is done, so nobody would see this enquiry.")
    sql = "INSERT OR IGNORE INTO leads (id, contact_id, task_id, created_at) VALUES (?, ?, ?, ?)"
    if change.tx.execute(sql, (lead_id, contact_id, task_id, change.now)).rowcount:
        change.raise_event("lead.created", {"leadId": lead_id, "contactId": contact_id, "taskId": task_id})
    at = enquiry.at.timestamp()
    change.tx.execute(
        "INSERT INTO enquiries (id, lead_id, mail_id, thread_id, at, subject, message) VALUES (?, ?, ?, ?, ?, ?, ?)",
        (enquiry.enquiry_id, lead_id, enquiry.mail_id, enquiry.thread_id, at, enquiry.subject, enquiry.message),
    )
    change.tx.execute("UPDATE leads SET task_id = ? WHERE id = ?", (task_id, lead_id))
    change.note("lead", lead_id, "enquired", {"mailId": enquiry.mail_id})
