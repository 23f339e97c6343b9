"""Reading an invoice from its printed pages, with no template."""

import re
from decimal import Decimal

from kitewell.formats.content import Content
from kitewell.formats.invoice import terms
from kitewell.formats.invoice.currency import read_currency
from kitewell.formats.invoice.days import read_days
from kitewell.formats.invoice.figures import Figure, figures_of
from kitewell.formats.invoice.labels import mend_labels
from kitewell.formats.invoice.number import read_number
from kitewell.formats.invoice.parties import read_ibans, read_parties
from kitewell.formats.invoice.titles import heading
from kitewell.formats.invoice.totals import Totals, settle
from kitewell.formats.invoice.values import Doubt, InvoiceValues, VatShare, letters_and_digits

_SELF_BILLED = re.compile(r"gutschrifts?verfahren|selbst ausgestellt|self.?bill|autofactur|uitgereikt door afnemer")
_OWED_TO_US = re.compile(r"guthaben|erstattung|ihren gunsten|refund|your favou?r|rembours|votre faveur|tegoed")


def read_printed(content: Content, by_ocr: bool) -> InvoiceValues:
    rows, text = content.rows, content.printed
    if by_ocr:
        mend_labels(rows)
    kind, folded = heading(rows) if by_ocr else content.heading, content.folded  # OCR's labels are mended by now
    code = "389" if _SELF_BILLED.search(folded) else {"credit_note": "381", "correction": "384"}.get(kind or "", "380")
    refers_back = kind in ("credit_note", "correction")
    number, number_doubt = read_number(rows, refers_back, by_ocr)
    days = read_days(rows, text, terms.days_allowed(folded), number, by_ocr, refers_back)
    figures = figures_of(rows)
    totals = settle(figures, folded, by_ocr)
    parties = read_parties(rows, folded)
    currency, currency_doubt = read_currency(text, figures, totals.gross if totals else None)
    issued = days.issued.value if days.issued else None
    reasons = {
        "number": number_doubt,
        "amounts": totals.doubt if totals else "No total was found.",
        "seller": parties.doubt,
        "typeCode": _type_doubt(kind, code, totals, figures),
        "currency": currency_doubt,
    }
    evidence = {"number": number, "issueDate": days.issued, "dueDate": days.due}
    sign = -1 if totals and totals.gross.negative else 1

    def signed(name: str) -> Decimal | None:
        amount = getattr(totals, name, None)
        return None if amount is None else sign * amount + 0

    return InvoiceValues(
        number=number.value if number else None,
        issue_date=issued,
        due_date=days.due.value if days.due else None,
        type_code=code,
        seller=parties.seller,
        seller_vat_id=parties.vat_id,
        seller_tax_number=parties.tax_number,
        buyer=parties.buyer,
        currency=currency,
        net=signed("net"),
        tax=signed("tax"),
        gross=sign * totals.gross.value if totals else None,
        prepaid=signed("prepaid"),
        rounding=signed("rounding"),
        due=signed("due"),
        iban=next(iter(read_ibans(rows)), None),
        vat=[VatShare(s.rate, s.net and sign * s.net, sign * s.tax + 0) for s in (totals.vat if totals else ())],
        cash_discounts=terms.cash_discounts(folded, issued),
        source="ocr" if by_ocr else "text",
        doubts=[*(Doubt(field, reason) for field, reason in reasons.items() if reason), *days.doubts],
        evidence={name: " ".join(found.evidence.split()) for name, found in evidence.items() if found}
        | ({"gross": " ".join(totals.gross.place.row.text.split())[-200:]} if totals else {}),
    )


def disagreements(stated: InvoiceValues, content: Content) -> list[Doubt]:
    """Where the page of a hybrid invoice shows something other than its XML. What it leaves out does not count."""
    shown, reasons = read_printed(content, by_ocr=False), []
    unsure = {doubt.field for doubt in shown.doubts}
    page = letters_and_digits(content.printed)
    if stated.number and shown.number:
        number = letters_and_digits(stated.number)
        if number not in page if "number" in unsure else number != letters_and_digits(shown.number):
            reasons.append(("number", shown.number, stated.number))
    if stated.issue_date and shown.issue_date not in (None, stated.issue_date) and "issueDate" not in unsure:
        reasons.append(("date", str(shown.issue_date), str(stated.issue_date)))
    if stated.gross is not None and shown.gross is not None:
        accepted = {abs(stated.gross), abs(stated.due or stated.gross)}
        printed = {figure.value for figure in figures_of(content.rows)} if "amounts" in unsure else {abs(shown.gross)}
        if not accepted & printed:
            reasons.append(("total", str(shown.gross), str(stated.gross)))
    if stated.iban and shown.iban and stated.iban not in page:
        reasons.append(("IBAN", shown.iban, stated.iban))
    return [Doubt("page", f"The page shows the {name} {seen}, but its XML says {xml}.") for name, seen, xml in reasons]


def _type_doubt(kind: str | None, code: str, totals: Totals | None, figures: list[Figure]) -> str | None:
    if kind not in (None, "invoice", "credit_note", "correction"):
        return "Its heading is not that of an invoice."
    if code == "380" and totals and totals.gross.negative:
        return "Its total is negative, but it does not call itself a credit note."
    if code == "380" and totals and (due := totals.due) and due > 0:
        labels = (f.place.row.folded[: f.place.start] for f in figures if f.value == due and f.role != "net")
        if any(_OWED_TO_US.search(label) and len(label.split()) < 5 for label in labels):
            return f"It may owe us the {due}, but it does not call itself a credit note."
    if code == "384" and totals and not totals.gross.negative:
        return "It corrects an invoice, and may replace it, add to it or refund this amount."
    return None
