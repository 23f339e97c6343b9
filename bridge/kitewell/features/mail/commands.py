"""Mails, and the mailboxes that they come from."""

import sys

import click

from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Failure, Session, path, read_hidden, say, with_session
from kitewell.interfaces.cli.wording import Json, short, when
from kitewell_shared.tables import plain

STATES = ("received", "accepted", "review", "refused", "skipped", "outgoing")

mail = listing_group("mail")


def _state(mail: Json) -> str:
    return ": ".join(filter(None, (mail["delivery"] or mail["state"], mail["reason"])))


mail.declare(
    "list",
    "GET /mails",
    "List mails, newest first, with the reason for each that was not accepted.",
    click.argument("mailbox", required=False),
    click.option("--state", type=click.Choice(STATES, case_sensitive=False)),
    click.option("--address", metavar="ADDRESS", help="Only those from or to this address."),
    limit_option,
    columns={
        "mail": "mailId",
        "received": "receivedAt:when",
        "mailbox": "mailbox",
        "from": "sender:40",
        "subject": "subject:40",
        "documents": lambda mail: sum(1 for file in mail["attachments"] if file["documentId"]),
        "state": lambda mail: short(_state(mail), 210),
    },
    done="No mails. A new mailbox starts at now, unless it has `since:`.",
    offline=True,
)


def _mail_text(mail: Json) -> str:
    fields = {
        "Subject": mail["subject"],
        "From": mail["sender"],
        "To": ", ".join(mail["recipients"]),
        "Date": when(mail["sentAt"]),
        "Mailbox": " ".join(filter(None, (mail["mailbox"], mail["folder"]))),
        "State": _state(mail),
        "No reply": mail["automatic"],
    }
    lines = [f"{label}: {value}" for label, value in fields.items() if value]
    lines += [f"  {f['fileName']}  {f['documentId'] or 'skipped: ' + f['skipped']}" for f in mail["attachments"]]
    return "\n".join(map(plain, [*lines, "", *mail["text"].splitlines()])).rstrip()


@mail.command()
@click.argument("id", metavar="MAIL")
@with_session(offline=True)
def show(session: Session, id: str) -> None:
    """Show a mail, and what became of each file in it."""
    session.show(session.get(path("mails", id)) | session.get(path("mails", id, "text")), _mail_text)


def _mailboxes(session: Session, name: str | None) -> list[Json]:
    known: list[Json] = session.get("/mailboxes")
    if not known:
        raise Failure("The project has no mailbox. Add one under `mailboxes:` in project.yaml.", 400)
    if not (found := [mailbox for mailbox in known if name in (None, mailbox["name"])]):
        raise Failure(f"There is no mailbox {name!r}. Known here: {', '.join(box['name'] for box in known)}.")
    return found


def _test(session: Session, mailboxes: list[Json]) -> None:
    tests = [session.post(path("mailboxes", mailbox["name"], "test")) for mailbox in mailboxes]
    checks = [{"mailbox": test["mailbox"], **check} for test in tests for check in test["checks"]]
    lines = [f"{c['mailbox']} {c['name']}: {'ok' if c['ok'] else 'FAILED'}. {c['message']}" for c in checks]
    ok = all(test["ok"] for test in tests)
    session.show({"ok": ok, "checks": checks}, lambda _: "\n".join(map(plain, lines)))
    if not ok:
        sys.exit(1)


@mail.command()
@click.argument("mailbox", required=False)
@with_session(offline=True)
def test(session: Session, mailbox: str | None) -> None:
    """Try the login, the folders and SMTP of a mailbox, or of all. Nothing is changed or sent."""
    _test(session, _mailboxes(session, mailbox))


@mail.command()
@click.argument("name", metavar="[MAILBOX]", required=False)
@click.option("--provider", type=click.Choice(["microsoft", "google"], case_sensitive=False), help="Set up OAuth.")
@click.option("--client-id", metavar="ID", help="That of your own app at the provider.")
@click.option("--tenant", metavar="ID", help="Microsoft's directory, for an app of one organisation.")
@click.option("--paste", is_flag=True, help="The browser is on another computer: paste the address where it ends.")
@click.option("--browser/--no-browser", default=True, help="Whether to open the sign-in page.")
@with_session(offline=True)
def login(
    session: Session,
    name: str | None,
    provider: str | None,
    client_id: str | None,
    tenant: str | None,
    paste: bool,
    browser: bool,
) -> None:
    """Sign in to a mailbox, with its password or by OAuth, and test it."""
    mailbox, *others = _mailboxes(session, name)
    if others:
        raise click.UsageError(f"Say which mailbox: {', '.join(box['name'] for box in (mailbox, *others))}.")
    route = path("mailboxes", mailbox["name"])
    if provider or client_id or tenant:
        if not (provider and client_id):
            raise click.UsageError("Give both --provider and --client-id.")
        secret = read_hidden("The client's secret") if provider == "google" else None
        body = {"provider": provider, "clientId": client_id, "clientSecret": secret, "tenant": tenant}
        session.call("PUT", f"{route}/oauth", body=body)
    if provider or mailbox["login"] == "oauth":
        from kitewell.features.mail.sign_in import sign_in

        sign_in(session, mailbox["name"], paste, browser)
    else:
        session.call(
            "PUT", path("secrets", mailbox["secret"]), body={"value": read_hidden(f"Password of {mailbox['user']}")}
        )
    say(f"Saved as the secret {mailbox['secret']}.")
    _test(session, [mailbox])
