"""What people and programs ask of tasks, where that is more than one function of the store."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta
from msgspec.structs import replace

from kitewell.core.calling import holds
from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Forbidden
from kitewell.core.features import ExtensionPoint
from kitewell.core.history import Happening, kind_of
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.operations import Command, Route, Status, operation
from kitewell.core.principals import DEVICE_OWNER, OWN_TASKS, Principal, user_in
from kitewell.core.project import OpenProject, Project
from kitewell.core.queries import MAX_PAGE, Cursor, Limit
from kitewell.core.records import Page, Produced
from kitewell.core.users import normal_name
from kitewell.features.tasks import store
from kitewell.features.tasks.records import READ, WRITE, Task, TaskState
from kitewell.formats.dates import typed_day
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

TaskGuard = Callable[[Reader, Task], Message | None]
"""Says why a person cannot mark a task as done, for a task that stands for a decision in another feature."""
TASK_GUARDS = ExtensionPoint[TaskGuard]("task_guards")

Day = Annotated[str, Meta(description="A date, `today`, `tomorrow`, or a distance such as `3d`")]
Line = Annotated[str, Meta(max_length=1000)]


class TaskView(NamedTuple):
    task: Task
    decision: Message | None
    """Why it cannot be marked as done."""
    history: Page[Happening]


@operation((READ, OWN_TASKS), Route("GET", "/tasks"))
async def list_tasks(
    project: OpenProject,
    principal: Principal = DEVICE_OWNER,
    *,
    state: TaskState | Literal["all"] = "open",
    kind: str | None = None,
    assignee: str | None = None,
    mine: Annotated[bool, Meta(description="Only those that are assigned to the caller")] = False,
    link: str | None = None,
    due_by: Day | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Task]:
    """Tasks, newest first. `link` is the id of an object that they link to."""
    if mine or not holds(principal, READ):
        assignee = _assignee(principal)
    wanted, due = None if state == "all" else state, _day(project, due_by)
    return await project.db.read(
        partial(
            store.find, state=wanted, kind=kind, assignee=assignee, link=link, due_by=due, limit=limit, cursor=cursor
        )
    )


@operation(WRITE, Route("POST", "/tasks", Status(201)))
async def create_task(
    project: OpenProject,
    actor: str,
    idempotency_key: str | None = None,
    *,
    title: Line,
    description: str = "",
    kind: Line = "task",
    assignee: Line | None = None,
    due_date: Day | None = None,
    links: Annotated[list[Produced], Meta(max_length=100)] | None = None,
) -> Task:
    """Create a task. The same Idempotency-Key gives the one that it created. A link's empty kind is filled in."""
    links = [link if link.kind else replace(link, kind=kind_of(project.db.quick, link.ref)) for link in links or ()]
    task_id, due = keyed_id("requested task", idempotency_key or new_id()), _day(project, due_date)
    create = partial(store.create, title=Message(title).stored(), description=Message(description).stored(), kind=kind)
    await project.engine.commit(
        actor, partial(create, task_id=task_id, assignee=assignee or None, due_date=due, links=links)
    )
    task = store.get(project.db.quick, task_id)
    if (task.title, task.description) != (title, description):
        raise Conflict("This Idempotency-Key was already used for another task.")
    return task


@operation(WRITE, Route("POST", "/tasks/{id:task_id}/assign"))
def assign_task(
    change: Change,
    task_id: str,
    *,
    assignee: Line | None = None,
    due_date: Day | None = None,
    version: Cursor | None = None,
) -> Task:
    """Change who does a task, or by when. Empty text clears either. With `version`, a change since then is 409."""
    task = store.get(change.tx, task_id)
    store.assign(
        change,
        task_id=task_id,
        version=task.version if version is None else version,
        assignee=task.assignee if assignee is None else assignee or None,
        due_date=task.due_date if due_date is None else _day(change.project, due_date),
    )
    return store.get(change.tx, task_id)


@operation(WRITE, Route("POST", "/tasks/{id:task_id}/complete"), command=Command("tasks complete", "{title}: {state}"))
def complete_task(change: Change, task_id: str) -> Task:
    """Mark a task as done. One that waits for a decision on an invoice or a match is refused."""
    if reason := awaited_decision(change.tx, task_id):
        raise Conflict(reason)
    store.complete(change, task_id)
    return store.get(change.tx, task_id)


@operation(OWN_TASKS)
def complete_own_task(change: Change, task_id: str) -> Task:
    _require_own(store.get(change.tx, task_id), user_in(change.actor))
    return complete_task(change, task_id)


@operation((READ, OWN_TASKS))
def view_task(db: Reader, principal: Principal, task_id: str) -> TaskView:
    task = store.get(db, task_id)
    if not holds(principal, READ):
        _require_own(task, principal.user)
    return TaskView(task, awaited_decision(db, task_id), store.get_history(db, task_id))


@operation((READ, OWN_TASKS))
def count_for_top_bar(db: Reader, principal: Principal) -> int:
    """The open tasks of a user, and for the device's owner all."""
    return (
        len(store.find(db, assignee=principal.user, limit=MAX_PAGE).items) if principal.user else store.count_open(db)
    )


def _assignee(principal: Principal) -> str:
    """The name under which tasks are assigned to the caller."""
    return principal.user or principal.actor


def _require_own(task: Task, user: str | None) -> None:
    if normal_name(task.assignee or "") != user:
        raise Forbidden("This task is not assigned to you.")


def awaited_decision(db: Reader, task_id: str) -> Message | None:
    """Why a task cannot be marked as done, if it cannot."""
    task = store.get(db, task_id)
    return next(filter(None, (guard(db, task) for guard in TASK_GUARDS)), None)


def _day(project: Project, text: str | None) -> date | None:
    return typed_day(text, project.clock.today()) if text else None
