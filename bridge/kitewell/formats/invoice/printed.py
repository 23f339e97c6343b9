"""Reading an invoice from its printed pages, with no template."""

from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.formats.content import Content
from kitewell.formats.correspondence import doubt_of_correspondence
from kitewell.formats.invoice import terms
from kitewell.formats.invoice.accounts import read_iban
from kitewell.formats.invoice.currency import read_currency
from kitewell.formats.invoice.days import read_days
from kitewell.formats.invoice.figures import Figure, figures_of
from kitewell.formats.invoice.kinds import self_billing_doubt, type_code, type_doubt
from kitewell.formats.invoice.labels import mend_labels
from kitewell.formats.invoice.lessons import Knowledge
from kitewell.formats.invoice.lines import items_summing_to, lines_of
from kitewell.formats.invoice.number import read_numbers
from kitewell.formats.invoice.parties import Parties, read_parties
from kitewell.formats.invoice.payments import Balance
from kitewell.formats.invoice.receipts import is_from_a_till, read_receipt
from kitewell.formats.invoice.titles import title_of
from kitewell.formats.invoice.totals import Settled, Totals, settle
from kitewell.formats.invoice.values import (
    SELF_BILLED,
    Doubt,
    InvoiceValues,
    letters_and_digits,
    with_parties_swapped,
)
from kitewell.formats.pages.layout import Row


def read_printed(content: Content, known: Knowledge | None = None, settled: Settled | None = None) -> InvoiceValues:
    """Read an invoice or a receipt."""
    known, settled = known or Knowledge(), settled or Settled()
    if not content.is_receipt:
        return _read_invoice(content, known, settled)
    as_a_till = read_receipt(content, settled.total)
    return as_a_till if is_from_a_till(content) else _as_a_receipt(_read_invoice(content, known, settled), as_a_till)


def _as_a_receipt(values: InvoiceValues, as_a_till: InvoiceValues) -> InvoiceValues:
    """A receipt on a full page. A doubt goes if the reading as a till receipt gives the same value with none."""
    unsure = {doubt.field for doubt in as_a_till.doubts}
    agreed = {
        "number": values.number is None,
        "amounts": values.gross == as_a_till.gross,
        "seller": values.seller == as_a_till.seller and not values.buyer,
        "issueDate": values.issue_date == as_a_till.issue_date and "USD" not in (values.currency, as_a_till.currency),
    }
    if agreed["amounts"] and values.tax is None:
        values = replace(values, net=as_a_till.net, tax=as_a_till.tax, vat=as_a_till.vat)
    return replace(
        values,
        is_receipt=True,
        prepaid=values.gross,
        rounding=None,
        due=None if values.gross is None else Decimal("0.00"),
        currency=values.currency or as_a_till.currency,
        payment_means=as_a_till.payment_means,
        doubts=[doubt for doubt in values.doubts if doubt.field in unsure or not agreed.get(doubt.field)],
    )


def _read_invoice(content: Content, known: Knowledge, settled: Settled, *, in_full: bool = True) -> InvoiceValues:
    """Unless it is read `in_full`, its parties and its lines are left out, which take the longest."""
    rows, text, folded, by_ocr = content.rows, content.printed, content.folded, content.source == "ocr"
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
    totals, balance = settle(figures, rows, folded, discounts, by_ocr, settled) or (None, None)
    gross = totals.gross if totals else None
    parties = read_parties(content, known) if in_full else Parties()
    currency, currency_doubt = read_currency(text, figures, gross)
    code = type_code(kind, folded, gross)
    doubts = [Doubt("number", number_doubt)] if number_doubt else []
    doubts += filter(None, [totals.doubt if totals else Doubt("amounts", Message("No total was found."))])
    doubts += [Doubt("seller", parties.doubt)] if parties.doubt else []
    if kind not in (None, "invoice", "credit_note", "correction"):
        doubts.append(Doubt("typeCode", Message("Its heading is not that of an invoice."), f"heading {title.word}"))
    if reason := type_doubt(code, rows, gross, balance.due if balance else None, figures):
        doubts.append(Doubt("typeCode", reason))
    elif code == "381" and (reason := self_billing_doubt(title, folded, gross, bool(cited))):
        doubts.append(Doubt("typeCode", reason, f"heading {title.word}"))
    doubts += [Doubt("currency", currency_doubt)] if currency_doubt else []
    found = {"number": number, "issueDate": days.issued, "dueDate": days.due}
    evidence = {name: value.evidence if value else None for name, value in found.items()}
    evidence |= {
        "seller": parties.seller_label and f"{parties.seller_label} {parties.seller}",
        "buyer": parties.buyer_lines,
    }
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
    if not (totals and balance):
        return values
    values = _with_amounts(values, totals, balance)
    return _with_lines(values, totals, figures, rows) if in_full else values


def _written_by_the_buyer(values: InvoiceValues) -> InvoiceValues:
    """Swap the parties of a self-billed invoice, which has the customer's letterhead and goes to the supplier."""
    reason = Message(
        "It seems to be self-billing, in which {sender} is the customer and {addressee} is the supplier. If"
        " it is not, correct its type.",
        sender=values.seller or Message("its sender"),
        addressee=values.buyer or Message("its addressee"),
    )
    evidence = {name: words for name, words in values.evidence.items() if name != "buyer"}
    doubts = [Doubt("typeCode", reason, "self-billing"), *values.doubts]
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


def _with_lines(values: InvoiceValues, totals: Totals, figures: list[Figure], rows: Sequence[Row]) -> InvoiceValues:
    """Add the items, if they make the net amount, a subtotal before discounts and charges, or the total."""
    gross, rates = totals.gross, {share.rate for share in totals.vat}
    subtotals = [f.value for f in figures if f.role == "net" and not f.in_column and f.line < gross.line][-3:]
    for total in dict.fromkeys(filter(None, (totals.net, *totals.steps, *subtotals, gross.value))):
        if items := items_summing_to(total, figures, gross):
            is_net = total != gross.value or not totals.tax
            lines = lines_of(items, figures, rows, rates, net=is_net)
            summed = sum(line.net or 0 for line in lines)
            adjustment = (values.net or values.gross or 0) - summed if is_net else None
            return replace(values, lines=lines, adjustment=adjustment or None)
    return values


def disagreements(stated: InvoiceValues, content: Content) -> list[Doubt]:
    """Where the page of a hybrid invoice shows something other than its XML. What it leaves out does not count."""
    shown, reasons = _read_invoice(content, Knowledge(), Settled(), in_full=False), []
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
