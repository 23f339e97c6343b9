"""The commands of `kitewell dunning`."""

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Failure, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain, table

_AT_ONCE, _MOST_DRAFTS = 1000, 2000

dunning = listing_group("dunning")
customer_option = click.option("--customer", metavar="NAME", help="All invoices of this customer, also later ones.")


def _amount(item: Json, field: str) -> str:
    return f"{item[field]} {item['currency'] or ''}".strip()


def _overview(session: Session, status: Json, limit: int) -> None:
    overdue, reminders = session.pages("/dunning/overdue", limit), session.pages("/dunning/reminders", limit)
    session.show({**status, "invoices": overdue, "reminders": reminders}, _overview_text)
    if reminders:
        say("Read one with `kitewell dunning show REMINDER`. Send them with `kitewell dunning approve --all`.")
    elif any(each["standing"] == "due" for each in overdue):
        say("`kitewell dunning draft` drafts the reminders that are due.")


def _overview_text(found: Json) -> str:
    if not found["invoices"]:
        return str(found["warning"] or "No invoice of yours is overdue.")
    overdue = [
        [
            short(i["customer"] or "", 28),
            i["number"],
            i["dueDate"],
            i["daysOverdue"],
            _amount(i, "open"),
            i["level"],
            i["explanation"],
        ]
        for i in found["invoices"]
    ]
    parts = [
        f"Overdue: {found['overdue']}\n"
        + table(["customer", "number", "due", "days", "open", "level", "next"], overdue)
    ]
    if drafts := found["reminders"]:
        rows = [
            [r["reminderId"], short(r["customer"], 28), r["level"], _amount(r, "total"), r["email"] or "no address"]
            for r in drafts
        ]
        parts.append(
            f"Waiting for approval: {found['drafts']}\n" + table(["reminder", "customer", "level", "total", "to"], rows)
        )
        parts += [plain(f"{each['customer']}: {each['problem']}") for each in drafts if each["problem"]]
    return "\n\n".join(filter(None, [*parts, found["warning"]]))


def _letter_text(reminder: Json) -> str:
    head = [f"To: {reminder['email'] or reminder['customer']}", f"Subject: {reminder['subject']}", ""]
    return "\n".join(map(plain, [*head, *reminder["text"].splitlines()]))


@dunning.command("list")
@limit_option
@with_session(offline=True)
def list_overdue(session: Session, limit: int) -> None:
    """Show who is overdue, and the reminders that wait for approval."""
    _overview(session, session.get("/dunning"), limit)


@dunning.command()
@limit_option
@with_session()
def draft(session: Session, limit: int) -> None:
    """Draft the reminders that are due. Nothing is sent."""
    _overview(session, session.post("/dunning/draft"), limit)


@dunning.command()
@click.argument("reminders", nargs=-1, metavar="[REMINDER]...")
@click.option("--all", "everything", is_flag=True, help="All that wait, but those whose customer may have paid.")
@click.option("--by-post", is_flag=True, help="Send no mail: you print and post them.")
@with_session()
def approve(session: Session, reminders: tuple[str, ...], everything: bool, by_post: bool) -> None:
    """Approve reminders, and put their mails into the outbox."""
    if bool(reminders) == everything:
        raise click.UsageError("Name the reminders, or give --all.")
    drafts = session.pages("/dunning/reminders", _MOST_DRAFTS) if everything else []
    ids = [*reminders, *(each["reminderId"] for each in drafts if not each["problem"])]
    doubted = [
        {"reminderId": d["reminderId"], "customer": d["customer"], "reason": d["problem"]}
        for d in drafts
        if d["problem"]
    ]
    result: Json = {"approved": [], "skipped": doubted, "warning": None}
    for start in range(0, len(ids), _AT_ONCE):
        answer = session.post("/dunning/approve", reminderIds=ids[start : start + _AT_ONCE], byPost=by_post)
        result = answer | {key: result[key] + answer[key] for key in ("approved", "skipped")}
    skipped = [
        plain(f"Skipped {each['customer'] or each['reminderId']}: {each['reason']}") for each in result["skipped"]
    ]
    if not result["approved"]:
        raise Failure(
            "\n".join(skipped) or "No reminder waits for approval. `kitewell dunning draft` drafts those that are due."
        )
    what_next = "Print and post them." if by_post else "Their mails are in the outbox."
    done = f"Approved: {len(result['approved'])}. {what_next}"
    session.show(result, lambda _: "\n".join(filter(None, [done, *skipped, result["warning"]])))


def _set_hold(session: Session, invoice: str | None, customer: str | None, on_hold: bool) -> None:
    if invoice and not customer:
        session.post(path("dunning", "invoices", id_of(session, invoice), "hold"), onHold=on_hold)
    elif customer and not invoice:
        session.post("/dunning/customers", name=customer, onHold=on_hold)
    else:
        raise click.UsageError("Name an invoice, or give --customer NAME.")
    say("On hold. No reminder is drafted or sent for it." if on_hold else "The hold has ended.")


@dunning.command()
@click.argument("invoice", required=False)
@customer_option
@with_session()
def hold(session: Session, invoice: str | None, customer: str | None) -> None:
    """Put an invoice or a customer on hold."""
    _set_hold(session, invoice, customer, True)


@dunning.command()
@click.argument("invoice", required=False)
@customer_option
@with_session()
def resume(session: Session, invoice: str | None, customer: str | None) -> None:
    """End the hold of an invoice or a customer."""
    _set_hold(session, invoice, customer, False)


dunning.declare("show", "GET /dunning/reminders/{reminder}", "Show a reminder's text.", done=_letter_text, offline=True)
dunning.declare(
    "customer",
    "POST /dunning/customers",
    "Set where a customer's reminders go, and their language.",
    click.argument("name"),
    click.option("--email", metavar="ADDRESS"),
    click.option("--language", type=click.Choice(("de", "en", "fr", "nl"), case_sensitive=False)),
    note="Saved. `kitewell dunning draft` drafts their reminder again.",
)
dunning.declare(
    "sent",
    "GET /dunning/reminders",
    "List the approved reminders, and whether each has left.",
    limit_option,
    fixed={"approved": True},
    columns={
        "reminder": "reminderId",
        "approved": "approvedOn",
        "customer": "customer:28",
        "level": "level",
        "total": "total",
        "state": "state",
    },
    done="No reminder has been approved yet.",
    offline=True,
)
