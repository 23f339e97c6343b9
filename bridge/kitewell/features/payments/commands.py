"""Payments with their matches."""

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Columns, Session, path, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain

payments = listing_group("payments")


def _amount(payment: Json) -> str:
    return f"{payment['amount']} {payment['currency'] or ''}".strip()


def payment_text(payment: Json) -> str:
    lines = [
        f"{payment['date']}  {_amount(payment)}  {payment['counterparty'] or ''}".strip() + f": {payment['state']}"
    ]
    lines += [f"  {text}" for text in (payment["reference"], payment["iban"]) if text]
    if match := payment["match"]:
        for share in match["shares"]:
            discount = f", and {share['discount'].lstrip('-')} written off" if share["discount"].strip("-0.") else ""
            back = f", of which {share['overpaid']} is owed back" if share["overpaid"].strip("-0.") else ""
            lines.append(
                f"  {share['amount']} of {share['payable']}{discount}{back}: {share['label']}  {share['invoiceId']}"
            )
        lines += [f"  {match['reason']}", f"  Match {match['matchId']}"]
    return "\n".join(map(plain, [*lines, f"  Payment {payment['paymentId']}"]))


@payments.command("list")
@click.option("--state", type=click.Choice(("open", "proposed", "matched"), case_sensitive=False))
@click.option("--invoice", metavar="INVOICE", help="Those that are matched to it, or proposed for it.")
@click.option("--document", metavar="DOCUMENT", help="Those that this statement file added.")
@limit_option
@with_session(offline=True)
def list_payments(session: Session, state: str | None, invoice: str | None, document: str | None, limit: int) -> None:
    """List payments, the last to be imported first. With --state proposed, each comes with its reasons."""
    invoice = invoice and id_of(session, invoice)
    found = session.pages("/payments", limit, state=state, invoiceId=invoice, documentId=document)
    if found and (state == "proposed" or invoice):
        session.show(found, lambda _: "\n\n".join(map(payment_text, found)))
        return
    columns: Columns = {
        "payment": lambda payment: payment["paymentId"],
        "date": lambda payment: payment["date"],
        "amount": _amount,
        "counterparty": lambda payment: short(payment["counterparty"] or "", 28),
        "reference": lambda payment: short(payment["reference"] or "", 32),
        "state": lambda payment: payment["state"],
        "match": lambda payment: payment["match"] and payment["match"]["matchId"],
    }
    session.show_table(found, columns, "No payments. `kitewell ingest FILE` brings in a bank statement.")


payments.declare("show", "GET /payments/{payment}", "Show a payment with its match.", done=payment_text, offline=True)
payments.declare("confirm", "POST /payments/matches/{match}/confirm", "Confirm a proposed match.", done=payment_text)
payments.declare(
    "reject",
    "POST /payments/matches/{match}/reject",
    "Reject a proposed match, or undo a confirmed one.",
    done=payment_text,
)


@payments.command()
@click.argument("id", metavar="PAYMENT")
@click.argument("invoices", nargs=-1, required=True, metavar="INVOICE...")
@click.option("--settle", is_flag=True, help="Count what stays open of the last invoice as a discount.")
@click.option("--overpaid", is_flag=True, help="Keep what was paid too much as owed back.")
@click.option("--other-party", is_flag=True, help="Match it although its other party is not the invoice's.")
@with_session()
def assign(session: Session, id: str, invoices: tuple[str, ...], **choices: bool) -> None:
    """Match a payment to invoices yourself."""
    ids = [id_of(session, invoice) for invoice in invoices]
    choices["otherParty"] = choices.pop("other_party")
    session.show(session.post(path("payments", id, "assign"), invoiceIds=ids, **choices), payment_text)
