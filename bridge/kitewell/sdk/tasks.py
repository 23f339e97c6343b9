"""Tasks: things for a person to do."""

from collections.abc import Sequence
from datetime import date

from kitewell.core.errors import NotFound
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message
from kitewell.core.records import Produced
from kitewell.core.robots.context import Module, method
from kitewell.features.tasks import store
from kitewell.features.tasks.records import Task, TaskState

__all__ = ["Task", "TaskState", "Tasks"]


class Tasks(Module):
    get = method(store.get)
    find = method(store.find)
    workload = method(store.workload)
    complete = method(store.complete)

    def with_key(self, key: str) -> Task | None:
        """The task that was created with this key."""
        try:
            return self.get(keyed_id("task", key))
        except NotFound:
            return None

    def create(
        self,
        title: str | Message,
        *,
        key: str | None = None,
        description: str | Message = "",
        kind: str = "task",
        assignee: str | None = None,
        due_date: date | None = None,
        links: Sequence[Produced] = (),
    ) -> Produced:
        """Create a task. A second task with the same key is not created, even after the first is done."""
        task_id = keyed_id("task", key) if key else self._ctx.new_id()
        self._ctx.call(
            store.create,
            task_id=task_id,
            title=_stored(title),
            description=_stored(description),
            kind=kind,
            assignee=assignee,
            due_date=due_date,
            links=links,
        )
        return Produced("task", task_id, str(title))

    def assign(self, task: Task, assignee: str | None, due_date: date | None = None) -> None:
        """Set the assignee and the due date. If the task has changed since it was read, the robot runs again."""
        due = due_date or task.due_date
        self._ctx.call(
            store.assign,
            task_id=task.task_id,
            version=task.version,
            assignee=assignee,
            due_date=due,
        )


def _stored(text: str | Message) -> str:
    return (text if isinstance(text, Message) else Message(text)).stored()
