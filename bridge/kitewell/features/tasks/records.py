"""A task as people and robots see it, and the permissions for tasks."""

from datetime import date, datetime
from typing import Literal, NamedTuple, Self

from kitewell.core.messages import Message, literal
from kitewell.core.records import Produced, Record

READ, WRITE = "tasks:read", "tasks:write"

TaskState = Literal["open", "done"]


class Wording(NamedTuple):
    title: Message
    description: Message


class Task(Record, frozen=True, dict=True):
    task_id: str
    title: str
    description: str
    kind: str
    """`task`, or `review` where a robot was not sure."""
    state: TaskState
    assignee: str | None
    due_date: date | None
    links: list[Produced]
    version: int
    created_at: datetime
    completed_at: datetime | None
    completed_by: str | None

    def worded(self, title: Message, description: Message) -> Self:
        self.__dict__["wording"] = Wording(title, description)
        return self

    @property
    def wording(self) -> Wording:
        """The title and the description for the console, which can translate them."""
        return self.__dict__.get("wording") or Wording(literal(self.title), literal(self.description))
