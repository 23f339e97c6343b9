"""The tasks' table. The functions that robots and the API call directly are declared here."""

import sqlite3
from collections.abc import Sequence
from datetime import date

import msgspec

from kitewell.core import history, notices, users
from kitewell.core.change import Change
from kitewell.core.errors import Invalid, NotFound, Stale
from kitewell.core.history import Happening
from kitewell.core.messages import Advice, Message, from_stored, literal
from kitewell.core.operations import Route, operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.queries import Cursor, Limit, newest_first, to_json
from kitewell.core.records import Page, Produced, moment
from kitewell.features.tasks.records import READ, Task, TaskState
from kitewell_shared.transactions import Reader


def _task(row: sqlite3.Row) -> Task:
    return Task(
        task_id=row["id"],
        title=row["title"],
        description=row["description"],
        kind=row["kind"],
        state=row["state"],
        assignee=row["assignee"],
        due_date=row["due_date"] and date.fromisoformat(row["due_date"]),
        links=msgspec.json.decode(row["links"], type=list[Produced]),
        version=row["version"],
        created_at=moment(row["created_at"]),
        completed_at=moment(row["completed_at"]),
        completed_by=row["completed_by"],
    ).worded(*(from_stored(row[f"{part}_message"]) or literal(row[part]) for part in ("title", "description")))


@operation(READ, Route("GET", "/tasks/{id:task_id}"), robots=ANY_ROBOT)
def get(db: Reader, task_id: str) -> Task:
    """One task."""
    row = db.execute("SELECT * FROM tasks WHERE id = ?", (task_id,)).fetchone()
    if row is None:
        raise NotFound("There is no task {id!r}.", id=task_id, advice=Advice("List the tasks", "tasks", "inbox"))
    return _task(row)


@operation(READ, Route("GET", "/tasks/{id:task_id}/history"))
def get_history(db: Reader, task_id: str, *, limit: Limit = 100, cursor: Cursor | None = None) -> Page[Happening]:
    """What happened to a task, newest first."""
    return history.of_object(db, task_id, "task", limit, cursor)


@operation(READ, robots=ANY_ROBOT)
def find(
    db: Reader,
    *,
    state: TaskState | None = "open",
    kind: str | None = None,
    assignee: str | None = None,
    link: str | None = None,
    due_by: date | None = None,
    limit: Limit = 100,
    cursor: Cursor | None = None,
) -> Page[Task]:
    """A page of tasks, newest first. `link` is the id of an object that they link to."""
    conditions = {
        "+state = ?" if link else "state = ?": state,
        "kind = ?": kind,
        "assignee = ? COLLATE NOCASE": assignee,
        "seq IN (SELECT task FROM task_links WHERE ref = ?)": link,
        "due_date <= ?": due_by and due_by.isoformat(),
    }
    return newest_first(db, "SELECT * FROM tasks", conditions, _task, limit, cursor)


def state_sql(id_column: str) -> str:
    """SQL for the state of the task that another table's column names. It is NULL if there is no such task."""
    return f"(SELECT state FROM tasks WHERE tasks.id = {id_column})"


def linked_from_open(db: Reader, refs: Sequence[str], subject_kind: str) -> set[str]:
    """Those of these objects that an open review task links to, if its first link is of this kind."""
    rows = db.execute(
        "SELECT ref FROM task_links CROSS JOIN tasks ON seq = task WHERE ref IN (SELECT value FROM json_each(?))"
        " AND +state = 'open' AND +kind = 'review' AND json_extract(links, '$[0].kind') = ?",
        (to_json(refs), subject_kind),
    )
    return {ref for (ref,) in rows}


def is_done(db: Reader, task_id: str) -> bool:
    return bool(db.execute(f"SELECT {state_sql('?')} = 'done'", (task_id,)).fetchone()[0])


@operation(READ)
def count_open(db: Reader, most: int = 1000) -> int:
    """How many tasks are open, counted up to `most`."""
    sql = "SELECT count(*) FROM (SELECT 1 FROM tasks WHERE state = 'open' LIMIT ?)"
    return int(db.execute(sql, (most,)).fetchone()[0])


@operation(robots=ANY_ROBOT)
def workload(db: Reader, assignees: Sequence[str]) -> list[int]:
    """How many open tasks each assignee has."""
    sql = "SELECT count(*) FROM tasks INDEXED BY tasks_by_assignee WHERE state = 'open' AND assignee = ? COLLATE NOCASE"
    return [db.execute(sql, (assignee,)).fetchone()[0] for assignee in assignees]


@operation(robots=ANY_ROBOT)
def create(
    change: Change,
    *,
    task_id: str,
    title: str,
    description: str = "",
    kind: str = "task",
    assignee: str | None = None,
    due_date: date | None = None,
    links: Sequence[Produced] = (),
) -> None:
    """Create a task, unless there is one with this id. `title` and `description` are plain text or stored messages."""
    messages = [text if str(from_stored(text)) != text else None for text in (title, description)]
    title, description = str(from_stored(title)), str(from_stored(description))
    if not title.strip():
        raise Invalid("A task needs a title.")
    due, assignee = due_date and due_date.isoformat(), _as_user(change.tx, assignee)
    inserted = change.tx.execute(
        "INSERT OR IGNORE INTO tasks (id, title, description, kind, assignee, due_date, links, created_at,"
        " title_message, description_message) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (task_id, title, description, kind, assignee, due, to_json(links), change.now, *messages),
    )
    if inserted.rowcount:
        refs = {(link.ref, inserted.lastrowid) for link in links}
        change.tx.executemany("INSERT INTO task_links (ref, task) VALUES (?, ?)", refs)
        change.note("task", task_id, "created", {"assignee": assignee, "dueDate": due})
        payload = {"taskId": task_id, "title": title, "kind": kind, "assignee": assignee, "dueDate": due}
        change.raise_event("task.created", payload)
        _tell(change, task_id, assignee)


@operation(robots=ANY_ROBOT)
def assign(change: Change, *, task_id: str, version: int, assignee: str | None, due_date: date | None) -> None:
    due, assignee = due_date and due_date.isoformat(), _as_user(change.tx, assignee)
    if assignee != get(change.tx, task_id).assignee:
        _tell(change, task_id, assignee)
    sql = "UPDATE tasks SET assignee = ?, due_date = ?, version = version + 1 WHERE id = ? AND version = ?"
    if not change.tx.execute(sql, (assignee, due, task_id, version)).rowcount:
        raise Stale("The task {task_id} was changed meanwhile.", task_id=get(change.tx, task_id).task_id)
    change.note("task", task_id, "assigned", {"assignee": assignee, "dueDate": due})


@operation(robots=ANY_ROBOT)
def complete(change: Change, task_id: str) -> None:
    """Mark a task as done, unless it is already."""
    task = get(change.tx, task_id)
    if task.state == "open":
        sql = "UPDATE tasks SET state = 'done', completed_at = ?, completed_by = ?, version = version + 1 WHERE id = ?"
        change.tx.execute(sql, (change.now, change.actor, task_id))
        change.note("task", task_id, "completed")
        change.raise_event("task.completed", {"taskId": task_id, "title": task.title, "kind": task.kind})


def _as_user(db: Reader, assignee: str | None) -> str | None:
    """A user's name as it is stored, however it was typed. Any other text can be an assignee too."""
    return user.name if assignee and (user := users.find(db, assignee)) else assignee


def _tell(change: Change, task_id: str, assignee: str | None) -> None:
    if assignee and (user := users.find(change.tx, assignee)):
        notices.tell(change, [user], Message("A task was assigned to you."), f"tasks/{task_id}")
