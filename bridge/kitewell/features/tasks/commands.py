"""The commands of `kitewell tasks`."""

import click

from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Session, path, with_session
from kitewell.interfaces.cli.wording import Json, when
from kitewell_shared.tables import plain

tasks = listing_group("tasks")
due_option = click.option("--due", metavar="DAY", help="A date, tomorrow, or a distance such as 3d.")


def task_text(task: Json) -> str:
    facts = [task["state"], task["assignee"] or "unassigned", task["dueDate"] and f"due {task['dueDate']}"]
    lines = [f"{task['title']}: {', '.join(filter(None, facts))}"]
    lines += [f"  {line}" for line in task["description"].splitlines()]
    lines += [f"  {link['kind']} {link['ref']}  {link['label']}" for link in task["links"]]
    if task["completedAt"]:
        lines.append(f"  Completed by {task['completedBy']}, {when(task['completedAt'])}")
    return "\n".join(map(plain, [*lines, f"  Task {task['taskId']}"]))


tasks.declare(
    "list",
    "GET /tasks",
    "List open tasks, newest first.",
    click.option("--state", type=click.Choice(("open", "done", "all"), case_sensitive=False), default="open"),
    click.option("--all", "state", flag_value="all", help="Also those that are done."),
    click.option("--assignee", metavar="NAME"),
    click.option("--kind", metavar="KIND", help="Such as review."),
    click.option("--link", metavar="OBJECT", help="Those about this document, invoice or other object."),
    click.option("--due", "due_by", metavar="DAY", help="Those due on this day or before it."),
    limit_option,
    columns={"task": "taskId", "state": "state", "due": "dueDate", "assignee": "assignee", "title": "title:70"},
    done="No tasks.",
    offline=True,
)
tasks.declare("show", "GET /tasks/{task}", "Show a task with its description and links.", done=task_text, offline=True)


@tasks.command()
@click.argument("title")
@click.option("--description", metavar="TEXT")
@click.option("--assignee", metavar="NAME")
@due_option
@click.option("--link", "refs", multiple=True, metavar="OBJECT", help="The id of what it is about. Can be repeated.")
@with_session()
def add(session: Session, due: str | None, refs: tuple[str, ...], **fields: str | None) -> None:
    """Create a task."""
    links = [{"kind": "", "ref": ref} for ref in refs]
    session.show(session.post("/tasks", dueDate=due, links=links, **fields), task_text)


@tasks.command()
@click.argument("id", metavar="TASK")
@click.argument("assignee", required=False)
@due_option
@with_session()
def assign(session: Session, id: str, assignee: str | None, due: str | None) -> None:
    """Change who does a task, or by when. Empty text clears either."""
    if assignee is None and due is None:
        raise click.UsageError("Give an assignee, --due, or both.")
    session.show(session.post(path("tasks", id, "assign"), assignee=assignee, dueDate=due), task_text)
