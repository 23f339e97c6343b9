"""Retention periods and legal holds."""

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Session, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain

retention = listing_group("retention")


def _term_text(term: Json) -> str:
    period = f"kept until {term['keepUntil']}" if term["keepUntil"] else "no period"
    held = f", under the hold {term['holdId']}" if term["holdId"] else ""
    return plain(f"{term['fileName']}: {term['type']} of {term['year']}, {period}{held}")


retention.declare(
    "list",
    "GET /retention",
    "List each type's period, and count the documents that are past it.",
    columns={"type": "type", "years": "years:|none"} | {name: name for name in ("documents", "candidates", "held")},
    offline=True,
)
retention.declare(
    "candidates",
    "GET /retention/candidates",
    "List the documents that are past their period and under no hold.",
    click.option("--type", metavar="TYPE", help="Such as invoice."),
    limit_option,
    columns={"document": "documentId", "type": "type", "kept until": "keepUntil", "name": "fileName:70"},
    done="No candidates.",
    offline=True,
)
retention.declare(
    "show", "GET /retention/documents/{document}", "Show until when a document is kept.", done=_term_text, offline=True
)
retention.declare(
    "holds",
    "GET /retention/holds",
    "List legal holds, newest first.",
    click.option("--all", "released", flag_value="true", help="Also those that were released."),
    limit_option,
    columns={
        "hold": "holdId",
        "on": "ref:|everything",
        "placed": "placedAt:when",
        "released": "releasedAt:when",
        "reason": "reason:70",
    },
    done="No holds.",
    offline=True,
)


@retention.command()
@click.argument("ref", metavar="[OBJECT]", required=False)
@click.option("--everything", is_flag=True, help="Hold the whole project.")
@click.option("--reason", required=True, metavar="TEXT")
@with_session()
def hold(session: Session, ref: str | None, everything: bool, reason: str) -> None:
    """Keep a document, invoice, task, case or contact from erasure."""
    placed = session.post("/retention/holds", ref=ref and id_of(session, ref), everything=everything, reason=reason)
    session.show(placed, lambda _: f"Held. `kitewell retention release {placed['holdId']}` ends it.")
