"""What waits for a person, and their decision."""

import click

from kitewell.features.runs.terminal import finish_with, run_text
from kitewell.interfaces.cli.given import key_values
from kitewell.interfaces.cli.groups import limit_option
from kitewell.interfaces.cli.session import Failure, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, outline, when
from kitewell_shared.tables import plain

note_option = click.option("--note", metavar="TEXT", help="Recorded with the decision.")
digest_option = click.option("--digest", metavar="DIGEST", help="Only if the plan is the one that showed this digest.")


def approval_text(approval: Json) -> str:
    lines = [approval["title"]]
    for key, value in approval["details"].items():
        if value is not None:
            lines += outline(value, f"{key}:", 1)
    if approval["by"] or approval["count"] > 1:
        given = ", ".join(vote["person"] for vote in approval["votes"]) or "no one yet"
        lines.append(
            f"  Needs {approval['count']} of {', '.join(approval['by']) or 'all who decide'}; approved by {given}"
        )
    named = f"Run {approval['runId']}" if approval["runId"] else f"Approval {approval['approvalId']}"
    lines.append(f"  {named}, asked {when(approval['createdAt'])}, digest {approval['digest']}")
    if approval["decidedBy"]:
        decision = f"  {approval['state'].title()} by {approval['decidedBy']}, {when(approval['decidedAt'])}"
        lines.append(": ".join(filter(None, (decision, approval["note"]))))
    return "\n".join(map(plain, lines))


def _meant(session: Session, id: str, digest: str | None) -> str:
    """The id to send a decision to. If a run waits for several and no digest chooses one, this lists them."""
    if digest:
        return id
    waiting = session.pages("/approvals", 1000, runId=id)
    if len(waiting) > 1:
        choices = (plain(f"  {approval['approvalId']}  {approval['title']}") for approval in waiting)
        raise Failure("\n".join(["The run waits for several decisions. Give one of these ids instead:", *choices]))
    return str((waiting[0] if waiting else session.get(path("approvals", id)))["approvalId"])


@click.command()
@click.argument("id", required=False, metavar="[RUN]")
@click.option("--all", "everything", is_flag=True, help="Also those that were decided.")
@limit_option
@with_session(offline=True)
def approvals(session: Session, id: str | None, everything: bool, limit: int) -> None:
    """Show what waits for a decision, and exactly what a yes would do."""
    if id:
        found = session.pages("/approvals", limit, runId=id) or [session.get(path("approvals", id))]
    else:
        found = session.pages("/approvals", limit, state="all" if everything else "waiting")
    session.show(found, lambda _: "\n\n".join(map(approval_text, found)))
    if not session.as_json:
        waits = any(approval["state"] == "waiting" for approval in found)
        say("\nDecide with `kitewell approve RUN` or `kitewell reject RUN`." if waits else "Nothing waits.")


@click.command()
@click.argument("id", metavar="RUN")
@note_option
@digest_option
@click.option("--edit", "pairs", multiple=True, metavar="KEY=VALUE", help="Change the plan, where its kind allows.")
@click.option("--wait/--no-wait", default=True, help="Whether to wait for the run to end.")
@with_session()
def approve(
    session: Session, id: str, note: str | None, digest: str | None, pairs: tuple[str, ...], wait: bool
) -> None:
    """Let a waiting run go on. RUN can also be an approval's id."""
    edits = key_values(pairs, "--edit")
    route = path("approvals", _meant(session, id, digest), "approve")
    approval = session.post(route, digest=digest, note=note, edits=edits)
    if approval["subject"] or approval["state"] == "waiting":
        session.show(approval, approval_text)
        return
    if not session.as_json:
        say(approval_text(approval))
    finish_with(session, session.get(path("runs", approval["runId"])), wait)


@click.command()
@click.argument("id", metavar="RUN")
@note_option
@digest_option
@with_session()
def reject(session: Session, id: str, note: str | None, digest: str | None) -> None:
    """End a waiting run without doing what it planned."""
    approval = session.post(path("approvals", _meant(session, id, digest), "reject"), digest=digest, note=note)
    if approval["subject"]:
        session.show(approval, approval_text)
    else:
        session.show(session.get(path("runs", approval["runId"])), run_text)
