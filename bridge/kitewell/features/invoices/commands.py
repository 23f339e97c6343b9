"""Listing, correcting, deciding on and exporting invoices."""

from collections.abc import Callable
from typing import Any

import click

from kitewell.features.invoices.naming import id_of
from kitewell.interfaces.cli.given import key_values
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.output import output_option, written
from kitewell.interfaces.cli.session import Session, path, with_session
from kitewell.interfaces.cli.wording import Json, short
from kitewell_shared.tables import plain

STATES = ("new", "review", "checked", "confirmed", "duplicate", "rejected")
_FIELDS = (
    *("number", "issueDate", "dueDate", "typeCode", "refersTo", "seller", "sellerVatId", "buyer", "iban", "currency"),
    *("net", "tax", "gross", "prepaid", "rounding", "due"),
)
_OFTEN_ABSENT = ("refersTo", "sellerVatId", "buyer", "prepaid", "rounding")

invoices = listing_group("invoices")


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--due", "due_by", metavar="DAY", help="Those due on this day or before it."),
        click.option("--until", metavar="DAY", help="Those dated this day or earlier."),
        click.option("--since", metavar="DAY", help="Those dated this day or later."),
        click.option("--customer", metavar="NAME"),
        click.option("--seller", metavar="NAME"),
        click.option("--direction", type=click.Choice(("incoming", "outgoing"), case_sensitive=False)),
        click.option("--receivable", is_flag=True, default=None, help="What you are still owed."),
        click.option("--paid/--unpaid", default=None, help="--unpaid gives what you still owe."),
        click.option("--state", type=click.Choice(STATES, case_sensitive=False)),
    ):
        command = option(command)
    return command


def _state(invoice: Json) -> str:
    words = [invoice["state"]]
    if invoice["paidOn"]:
        words.append(f"paid on {invoice['paidOn']}")
    if invoice["offsetBy"]:
        words.append("offset")
    if invoice["paymentProposed"]:
        words.append("a payment waits for confirmation")
    return ", ".join(words)


def _party(invoice: Json) -> str:
    return f"to {invoice['buyer'] or 'a customer'}" if invoice["direction"] == "outgoing" else invoice["seller"] or ""


def invoice_lines(invoice: Json) -> list[str]:
    """Each value under the name that `kitewell invoices correct` takes."""
    lines = []
    for field in _FIELDS:
        if invoice[field] is not None or field not in _OFTEN_ABSENT:
            seen = invoice["evidence"].get(field)
            remark = "  (corrected)" if field in invoice.get("corrected", ()) else f"  ← {seen}" if seen else ""
            lines.append(f"  {field:12} {'-' if invoice[field] is None else invoice[field]}{remark}")
    lines += [f"  {'vat':12} {share['rate']} % of {share['net']}: {share['tax']}" for share in invoice["vat"]]
    for discount in invoice["cashDiscounts"]:
        term = f"until {discount['until']}" if discount["until"] else f"within {discount['days']} days"
        lines.append(f"  {'discount':12} {discount['percent']} % {term}")
    lines += [
        f"  {'line':12} {line['quantity'] or ''} {line['name']}: {line['net'] or line['gross']}"
        for line in invoice["lines"]
    ]
    lines += [f"  {'paid by':12} {invoice['paymentMeans']}"] if invoice["isReceipt"] and invoice["paymentMeans"] else []
    lines += [f"  {'source':12} {invoice['source']}"]
    lines += [f"  {'layout':12} {invoice['learned']['layoutId']}"] if invoice["learned"] else []
    return lines + [f"  {kind:12} {text}" for kind in ("notes", "review") for text in invoice[kind]]


def _text(invoice: Json) -> str:
    lines = [
        f"{'Receipt' if invoice['isReceipt'] else 'Invoice'} {invoice['invoiceId']}: {_state(invoice)}",
        *invoice_lines(invoice),
    ]
    lines += [f"  {name:12} {invoice[name] or '-'}" for name in ("direction", "open")]
    lines += [f"  {name:12} {invoice[name]}" for name in ("documentId", "duplicateOf", "offsetBy") if invoice[name]]
    return "\n".join(map(plain, lines))


def _route(session: Session, id_or_number: str, *rest: str) -> str:
    return path("invoices", id_of(session, id_or_number), *rest)


invoices.declare(
    "list",
    "GET /invoices",
    "List invoices, newest first.",
    filter_options,
    click.option("--number", metavar="NUMBER"),
    limit_option,
    columns={
        "invoice": "invoiceId",
        "date": "issueDate",
        "party": lambda invoice: short(_party(invoice), 28),
        "number": "number",
        "payable": lambda invoice: invoice["payable"] and f"{invoice['payable']} {invoice['currency'] or ''}",
        "open": "open",
        "due": "dueDate",
        "state": _state,
    },
    done="No invoices.",
    offline=True,
)


@invoices.command()
@click.argument("id", metavar="INVOICE")
@with_session(offline=True)
def show(session: Session, id: str) -> None:
    """Show an invoice, and why it needs review. INVOICE is its id or its number."""
    session.show(session.get(_route(session, id)), _text)


@invoices.command()
@click.argument("id", metavar="INVOICE")
@click.argument("pairs", nargs=-1, required=True, metavar="FIELD=VALUE...")
@with_session()
def correct(session: Session, id: str, pairs: tuple[str, ...]) -> None:
    """Set values, such as gross=119,00 or issueDate=5.3.2026, and have it checked again."""
    values = key_values(pairs, "FIELD=VALUE")
    session.show(session.post(_route(session, id, "correct"), values=values), _text)


@invoices.command()
@click.argument("id", metavar="INVOICE")
@click.option("--book-again", is_flag=True, help="Confirm it although another has the same supplier and number.")
@with_session()
def confirm(session: Session, id: str, book_again: bool) -> None:
    """Clear an invoice for booking, whatever its check has found."""
    session.show(session.post(_route(session, id, "confirm"), bookAgain=book_again), _text)


@invoices.command()
@click.argument("id", metavar="INVOICE")
@with_session()
def reject(session: Session, id: str) -> None:
    """Keep an invoice from being booked or paid."""
    session.show(session.post(_route(session, id, "reject")), _text)


@invoices.command()
@click.option("--format", type=click.Choice(("csv", "json"), case_sensitive=False), default="csv")
@click.option("--delimiter", type=click.Choice((",", ";")), default=",", help="With ; amounts have a decimal comma.")
@filter_options
@output_option
@with_session(offline=True)
def export(session: Session, format: str, output: str, **query: Any) -> None:
    """Write out invoices as a table."""
    query["dueBy"] = query.pop("due_by")
    with written(output) as target:
        session.download("/invoices:export", target, format="json" if session.as_json else format, **query)


def _layouts_text(layouts: list[Json]) -> str:
    lines = []
    for layout in layouts:
        lines += [f"{layout['supplier']}: layout {layout['layoutId']}, from invoice {layout['invoiceId']}"]
        lines += [f"  {line}" for line in layout["learned"]]
    return "\n".join(map(plain, lines)) or "Nothing is learned yet. Confirm or correct an invoice that is in review."


invoices.declare(
    "learned",
    "GET /invoice-layouts",
    "Show the layouts that were learned from confirmed and corrected invoices.",
    click.option("--supplier", metavar="NAME"),
    limit_option,
    done=_layouts_text,
    offline=True,
)
invoices.declare(
    "forget",
    "DELETE /invoice-layouts/{layout}",
    "Forget a learned layout. LAYOUT is its id, or a supplier's name for all of theirs.",
    note="Forgot what was learned under {layout}.",
    offline=True,
)
