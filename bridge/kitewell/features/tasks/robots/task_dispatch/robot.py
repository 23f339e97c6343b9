"""Creates a task or takes one that is there, and fills in who does it and by when."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import msgspec

from kitewell.core import objects
from kitewell.core.messages import Message, joined
from kitewell.core.records import Record
from kitewell.core.robots.options import options
from kitewell.features.tasks import store
from kitewell.features.tasks.records import Task
from kitewell.features.tasks.robots.task_dispatch.config import Config, Rule
from kitewell.formats.dates import typed_day
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.tasks import Tasks


class Inputs(Record, frozen=True):
    task_id: str = ""
    title: str = ""
    description: str = ""
    kind: str = ""
    assignee: str = ""
    due_date: str = ""
    document_id: str = ""
    links: list[Any] = []
    key: str = ""


def run(ctx: Context) -> Result:
    inputs = msgspec.convert(ctx.inputs, Inputs)
    if not inputs.task_id:
        return _create(ctx, inputs)
    # The event's assignee and due date may be older than what a person has set since.
    return _dispatch(ctx, Inputs() if ctx.trigger == "task.created" else inputs, ctx.call(store.get, inputs.task_id))


def _create(ctx: Context, inputs: Inputs) -> Result:
    if not (title := inputs.title.strip()):
        return Result(
            False, Message("There is nothing to dispatch. Give a title for a new task, or the taskId of one.")
        )
    tasks, key = Tasks(ctx), f"task-dispatch {inputs.key}" if inputs.key else None
    if key and (earlier := tasks.with_key(key)):
        return _result(
            Message("Already has the task “{title}”", title=earlier.title),
            _link(earlier),
            earlier.assignee,
            earlier.due_date,
        )
    kind, links = inputs.kind or "task", _links(ctx, inputs)
    rule = _first_rule(ctx, f"{title}\n{inputs.description}", kind, links)
    assignee, due = _assignee(ctx, inputs, rule), _due_date(ctx, inputs, rule)
    task = tasks.create(
        title, key=key, description=inputs.description, kind=kind, assignee=assignee, due_date=due, links=links
    )
    return _result(Message("Created the task “{title}”", title=title), task, assignee, due)


def _dispatch(ctx: Context, inputs: Inputs, task: Task) -> Result:
    """Fill in the assignee and the due date: from the inputs, or else the task, or else the first rule that matches."""
    if task.state == "done":
        return Result(True, "The task is done already.")
    rule = _first_rule(ctx, f"{task.title}\n{task.description}", task.kind, task.links)
    assignee, due = _assignee(ctx, inputs, rule, task.assignee), _due_date(ctx, inputs, rule, task.due_date)
    if (assignee, due) != (task.assignee, task.due_date):
        ctx.call(store.assign, task_id=task.task_id, version=task.version, assignee=assignee, due_date=due)
        return _result(Message("Dispatched the task “{title}”", title=task.title), _link(task), assignee, due)
    if assignee is None:
        return Result(False, "No rule names an assignee for this task, so it stays unassigned.")
    return _result(Message("Kept the task “{title}”", title=task.title), _link(task), assignee, due)


def _first_rule(ctx: Context, text: str, kind: str, links: Sequence[Produced]) -> Rule:
    return next((rule for rule in options(Config, ctx.config).rules if rule.when.matches(text, kind, links)), Rule())


def _assignee(ctx: Context, inputs: Inputs, rule: Rule, current: str | None = None) -> str | None:
    """The task's assignee. From a rule's team it picks the person with the fewest open tasks."""
    if (chosen := inputs.assignee.strip() or current) or not rule.assignee:
        return chosen
    workload = ctx.call(store.workload, rule.assignee)
    return rule.assignee[workload.index(min(workload))]


def _due_date(ctx: Context, inputs: Inputs, rule: Rule, current: date | None = None) -> date | None:
    if inputs.due_date:
        return typed_day(inputs.due_date, ctx.now.date())
    return current or (typed_day(rule.due, ctx.now.date()) if rule.due else None)


def _links(ctx: Context, inputs: Inputs) -> list[Produced]:
    try:
        links = msgspec.convert(inputs.links, list[Produced])
    except msgspec.ValidationError as error:
        raise Decline("Each of the links needs a kind and a ref. {error}", error=error) from None
    if inputs.document_id:
        links.append(ctx.call(objects.link_to, "document", inputs.document_id))
    return links


def _link(task: Task) -> Produced:
    return Produced("task", task.task_id, task.title)


def _result(done: Message, task: Produced, assignee: str | None, due: date | None) -> Result:
    who = Message("for {assignee}", assignee=assignee) if assignee else Message("unassigned")
    summary = joined(done, who, Message("due {day}", day=due) if due else None, by=", ")
    data = {"taskId": task.ref, "assignee": assignee, "dueDate": due and due.isoformat()}
    return Result(True, summary, [task], data)
