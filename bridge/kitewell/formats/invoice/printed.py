"""Reading an invoice from its printed pages, with no template."""

from decimal import Decimal

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.formats.content import Content
from kitewell.formats.correspondence import doubt_of_correspondence
from kitewell.formats.invoice import terms
from kitewell.formats.invoice.accounts import read_iban
from kitewell.formats.invoice.currency import read_currency
from kitewell.formats.invoice.days import read_days
from kitewell.formats.invoice.figures import figures_of
from kitewell.formats.invoice.kinds import self_billing_doubt, type_code, type_doubt
from kitewell.formats.invoice.labels import mend_labels
from kitewell.formats.invoice.number import read_numbers
from kitewell.formats.invoice.parties import read_parties
from kitewell.formats.invoice.payments import Balance
from kitewell.formats.invoice.titles import title_of
from kitewell.formats.invoice.totals import Totals, settle
from kitewell.formats.invoice.values import (
    SELF_BILLED,
    Doubt,
    InvoiceValues,
    letters_and_digits,
    with_parties_swapped,
)


def read_printed(content: Content, by_ocr: bool) -> InvoiceValues:
    rows, text, folded = content.rows, content.printed, content.folded
    if by_ocr:
        mend_labels(rows)
    title = title_of(rows) if by_ocr else content.title  # OCR's labels are mended by now
    kind = title.kind
    refers_back = kind in ("credit_note", "correction")
    number, number_doubt, cited = read_numbers(rows, title, by_ocr)
    days = read_days(rows, text, terms.days_allowed(folded), number, by_ocr, refers_back)
    issued = days.issued.value if days.issued else None
    figures = figures_of(rows)
    discounts = terms.cash_discounts(folded, issued)
    totals, balance = settle(figures, rows, folded, discounts, by_ocr) or (None, None)
    gross = totals.gross if totals else None
    parties = read_parties(rows, folded)
    currency, currency_doubt = read_currency(text, figures, gross)
    code = type_code(kind, folded, gross)
    reasons = {
        "number": number_doubt,
        "amounts": totals.doubt if totals else Message("No total was found."),
        "seller": parties.doubt,
        "typeCode": type_doubt(kind, code, rows, gross, balance.due if balance else None, figures)
        or (self_billing_doubt(title, folded, gross, bool(cited)) if code == "381" else None),
        "currency": currency_doubt,
    }
    found = {"number": number, "issueDate": days.issued, "dueDate": days.due}
    evidence = {name: value.evidence if value else None for name, value in found.items()}
    evidence |= {
        "seller": parties.seller_label and f"{parties.seller_label} {parties.seller}",
        "buyer": parties.buyer_lines,
    }
    doubts = [Doubt(field, reason) for field, reason in reasons.items() if reason]
    values = InvoiceValues(
        number=number.value if number else None,
        issue_date=issued,
        due_date=days.due.value if days.due else None,
        type_code=code,
        refers_to=", ".join(cited[:20]) or None,
        seller=parties.seller,
        seller_vat_id=parties.vat_id,
        seller_tax_number=parties.tax_number,
        buyer=parties.buyer,
        currency=currency,
        iban=read_iban(rows),
        cash_discounts=discounts,
        source="ocr" if by_ocr else "text",
        doubts=[*doubts, *days.doubts, *doubt_of_correspondence(folded, parties.buyer)],
        evidence={name: " ".join(words.split()) for name, words in evidence.items() if words},
    )
    if code == SELF_BILLED and not parties.seller_label:
        values = _written_by_the_buyer(values)
    return _with_amounts(values, totals, balance) if totals and balance else values


def _written_by_the_buyer(values: InvoiceValues) -> InvoiceValues:
    """Swap the parties of a self-billed invoice, which has the customer's letterhead and goes to the supplier."""
    reason = Message(
        "It seems to be self-billing, in which {sender} is the customer and {addressee} is the supplier. If"
        " it is not, correct its type.",
        sender=values.seller or Message("its sender"),
        addressee=values.buyer or Message("its addressee"),
    )
    evidence = {name: words for name, words in values.evidence.items() if name != "buyer"}
    doubts = [Doubt("typeCode", reason), *values.doubts]
    return replace(values, doubts=doubts, evidence=evidence, **with_parties_swapped(values))


def _with_amounts(values: InvoiceValues, totals: Totals, balance: Balance) -> InvoiceValues:
    sign = -1 if totals.gross.negative else 1

    def signed(amount: Decimal | None) -> Decimal | None:
        return None if amount is None else sign * amount + 0  # the sum makes 0 of -0

    return replace(
        values,
        net=signed(totals.net),
        tax=signed(totals.tax),
        gross=signed(totals.gross.value),
        prepaid=signed(balance.prepaid),
        rounding=signed(balance.rounding),
        due=signed(balance.due),
        vat=[replace(share, net=signed(share.net), tax=signed(share.tax)) for share in totals.vat],
        evidence=values.evidence | {"gross": " ".join(totals.gross.place.row.text.split())[-200:]},
    )


def disagreements(stated: InvoiceValues, content: Content) -> list[Doubt]:
    """Where the page of a hybrid invoice shows something other than its XML. What it leaves out does not count."""
    shown, reasons = read_printed(content, by_ocr=False), []
    unsure = {doubt.field for doubt in shown.doubts}
    page = letters_and_digits(content.printed)
    if stated.number and shown.number:
        number = letters_and_digits(stated.number)
        if number not in page if "number" in unsure else number != letters_and_digits(shown.number):
            reasons.append((Message("number"), shown.number, stated.number))
    if stated.issue_date and shown.issue_date not in (None, stated.issue_date) and "issueDate" not in unsure:
        reasons.append((Message("date"), str(shown.issue_date), str(stated.issue_date)))
    if stated.gross is not None and shown.gross is not None:
        accepted = {abs(stated.gross), abs(stated.due or stated.gross)}
        printed = {figure.value for figure in figures_of(content.rows)} if "amounts" in unsure else {abs(shown.gross)}
        if not accepted & printed:
            reasons.append((Message("total"), str(shown.gross), str(stated.gross)))
    if stated.iban and shown.iban and stated.iban not in page:
        reasons.append((Message("IBAN"), shown.iban, stated.iban))
    return [
        Doubt(
            "page", Message("The page shows the {name} {seen}, but its XML says {xml}.", name=name, seen=seen, xml=xml)
        )
        for name, seen, xml in reasons
    ]
