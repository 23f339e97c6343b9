"""Reading an electronic invoice in UBL, CII (XRechnung, ZUGFeRD 2, Factur-X) or ZUGFeRD 1."""

import re
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import cache

from kitewell.core.messages import Message
from kitewell.formats import xml
from kitewell.formats.amounts import in_cents
from kitewell.formats.dates import parse_date
from kitewell.formats.invoice import terms
from kitewell.formats.invoice.means import means_in_text, means_of_code
from kitewell.formats.invoice.syntaxes import SYNTAXES
from kitewell.formats.invoice.values import (
    CREDIT_NOTE_CODES,
    UNCLEAR_CORRECTION,
    CashDiscount,
    Doubt,
    InvoiceValues,
    Line,
    PaymentMeans,
    VatShare,
    letters_and_digits,
)
from kitewell.formats.pages.layout import fold
from kitewell.formats.xml import Element

_ROOT = re.compile(rf"<(?:[\w.-]+:)?(?:{'|'.join(SYNTAXES)})\s[^>]*xmlns".encode())
_NUMBER = re.compile(r"[+-]?(?:\d{1,15}(?:\.\d{0,30})?|\.\d{1,30})", re.ASCII)
_NOT_SUMMED = ("GROUP", "INFORMATION")
"""Lines of ZUGFeRD's extended profile that head or explain others."""


def looks_like_einvoice(data: bytes) -> bool:
    """Whether the data begins like an e-invoice, even if it is too damaged to parse."""
    return bool(_ROOT.search(data[:65536].replace(b"\0", b"")))


def read_einvoice(root: Element) -> InvoiceValues | None:
    """The invoice's values, or None if this XML is not an e-invoice."""
    if xml.local_name(root) == "StandardBusinessDocument" and len(root):  # Peppol's envelope
        root = root[-1]
    paths = SYNTAXES.get(xml.local_name(root))
    if paths is None or paths["namespace"] not in str(root.tag):
        return None
    return _Reader(root, paths).values()


@cache
def _steps(paths: str) -> list[list[str]]:
    return [[f"{{*}}{name}" for name in path.split("/") if name != "."] for path in paths.split()]


class _Reader:
    def __init__(self, root: Element, paths: dict[str, str]) -> None:
        self._root = root
        self._paths = paths
        self._doubts: list[Doubt] = []
        self._currency = (self._text("currency") or "").upper() or None
        self._profile = (self._text("profile") or "").lower()

    def values(self) -> InvoiceValues:
        currency, issued, gross = self._currency, self._date("issueDate"), self._amount("gross")
        code = self._type_code(gross)
        ids, buyers_ids = self._tax_ids("taxIds"), self._tax_ids("buyerTaxIds")
        net, tax, vat = self._amount("net"), self._amount("tax"), self._vat()
        if tax is None and (vat or (net is not None and net == gross)):
            tax = sum((share.tax for share in vat), Decimal(0))
        charges, allowances = self._amount("charges"), self._amount("allowances")
        due = self._amount("due")
        return InvoiceValues(
            number=self._text("number"),
            issue_date=issued,
            due_date=max(filter(None, (self._day("dueDate", day) for day in self._all("dueDate"))), default=None),
            type_code=code,
            refers_to=", ".join((cited.text or "").strip() for cited in self._all("refersTo"))[:1000] or None,
            seller=self._text("seller"),
            seller_vat_id=letters_and_digits(ids.get("VA") or ids.get("VAT") or self._text("agentVatId") or "") or None,
            seller_tax_number=next((value for scheme, value in ids.items() if scheme not in ("VA", "VAT")), None),
            buyer=self._text("buyer"),
            buyer_vat_id=letters_and_digits(buyers_ids.get("VA") or buyers_ids.get("VAT") or "") or None,
            currency=currency,
            net=net,
            tax=None if tax is None else in_cents(tax),
            gross=gross,
            prepaid=self._prepaid(gross, due),
            rounding=self._amount("rounding"),
            third_party=self._third_party(),
            due=due,
            iban=self._iban(),
            payment_reference=self._text("reference"),
            payment_means=self._means(),
            vat=vat,
            cash_discounts=self._discounts(issued),
            lines=[self._line(line) for line in self._all("lines") if self._text("status", line) not in _NOT_SUMMED],
            adjustment=None if charges is None and allowances is None else (charges or 0) - (allowances or Decimal(0)),
            source="xml",
            doubts=self._doubts[:20],
        )

    def _prepaid(self, gross: Decimal | None, due: Decimal | None) -> Decimal | None:
        """The prepaid amount.

        Factur-X's MINIMUM profile has no element for it, so there it is the total minus the amount due.
        """
        stated = self._amount("prepaid")
        if stated is None and gross and due is not None and self._profile.endswith(":minimum") and 0 <= due / gross < 1:
            return gross - due
        return stated

    def _third_party(self) -> Decimal | None:
        """XRechnung's third-party payments.

        In other UBL the same element lists prepayments, whose sum is stated separately.
        """
        amounts = self._all("thirdParty") if "extension:xrechnung" in self._profile else []
        return in_cents(sum(filter(None, map(self._decimal, amounts)), Decimal(0))) if amounts else None

    def _type_code(self, gross: Decimal | None) -> str:
        is_note = xml.local_name(self._root) == "CreditNote"
        code, reason = self._text("typeCode") or ("381" if is_note else "380"), None
        if is_note and code not in CREDIT_NOTE_CODES:
            code, reason = (
                "381",
                Message("It is written as a credit note, but has the type {code} of an invoice.", code=code[:10]),
            )
        elif code in CREDIT_NOTE_CODES and gross is not None and gross < 0:
            reason = Message("It is a credit note with a negative total, which strictly means that we owe the amount.")
        elif code == "384" and gross is not None and gross > 0:
            reason = UNCLEAR_CORRECTION
        elif code == "325":
            reason = Message("It is a pro forma invoice, which is not booked.")
        elif not (code.isascii() and code.isdigit()):
            reason = Message("Its type is {code!r}, not a code like 380.", code=code[:40])
        if reason:
            self._doubts.append(Doubt("typeCode", reason))
        return code

    def _line(self, line: Element) -> Line:
        quantities = self._all("quantity", line)
        return Line(
            self._text("name", line) or "",
            self._number("quantity", line),
            quantities[0].get("unitCode") if quantities else None,
            self._number("price", line),
            self._amount("lineNet", line),
            self._number("lineRate", line),
        )

    def _vat(self) -> list[VatShare]:
        return [
            VatShare(
                self._number("vatRate", share) or Decimal(0),
                self._amount("vatNet", share),
                self._amount("vatTax", share) or Decimal("0.00"),
                self._text("vatCategory", share),
            )
            for share in self._all("vat")
            if all(map(self._is_in_currency, self._all("vatTax", share)))
        ]

    def _discounts(self, issued: date | None) -> list[CashDiscount]:
        stated = []
        for entry in self._all("discounts"):
            if percent := self._number("discountPercent", entry):
                days = self._number("discountDays", entry)
                within = int(days) if days is not None and 0 <= days < 1000 else None
                discount = CashDiscount(percent, within, base=self._amount("discountBase", entry))
                stated.append(terms.dated(discount, self._date("discountFrom", entry) or issued))
        return stated or terms.cash_discounts(fold("\n".join(note.text or "" for note in self._all("terms"))), issued)

    def _means(self) -> PaymentMeans | None:
        codes, notes = ([each.text or "" for each in self._all(name)] for name in ("means", "terms"))
        return means_of_code(codes) or means_in_text("\n\n".join(notes))

    def _iban(self) -> str | None:
        """The first account that looks like an IBAN. UBL uses one element for IBANs and for other account numbers."""
        accounts = (letters_and_digits(account.text or "") for account in self._all("iban"))
        return next((account for account in accounts if re.match(r"[A-Z]{2}\d\d", account)), None)

    def _tax_ids(self, name: str) -> dict[str, str | None]:
        return {self._scheme(entry): self._text("taxId", entry) for entry in self._all(name)}

    def _scheme(self, entry: Element) -> str:
        ids = self._all("taxId", entry)
        return (self._text("taxScheme", entry) or (ids and ids[0].get("schemeID")) or "").upper()

    def _all(self, name: str, within: Element | None = None) -> list[Element]:
        """The elements at the first of this value's paths that has any."""
        for steps in _steps(self._paths.get(name, "")):
            found: Iterable[Element] = [self._root if within is None else within]
            for step in steps:
                found = [child for parent in found for child in parent.iterchildren(step)]
            if filled := [element for element in found if len(element) or (element.text or "").strip()]:
                return filled
        return []

    def _text(self, name: str, within: Element | None = None) -> str | None:
        found = self._all(name, within)
        return (" ".join((found[0].text or "").split())[:1000] or None) if found else None

    def _number(self, name: str, within: Element | None = None) -> Decimal | None:
        found = self._all(name, within)
        return self._decimal(found[0]) if found else None

    def _amount(self, name: str, within: Element | None = None) -> Decimal | None:
        """An amount, preferably in the invoice's currency.

        It may be given a second time, in the currency of the tax.
        """
        found = self._all(name, within)
        if not found:
            return None
        element = next(filter(self._is_in_currency, found), found[0])
        if name == "gross" and not self._is_in_currency(element):
            reason = Message(
                "Its currency is {currency}, but its total is in {other}.",
                currency=self._currency,
                other=element.get("currencyID", "")[:10],
            )
            self._doubts.append(Doubt("currency", reason))
        number = self._decimal(element)
        return None if number is None else in_cents(number)

    def _is_in_currency(self, amount: Element) -> bool:
        return self._currency is None or (amount.get("currencyID") or self._currency).upper() == self._currency

    def _decimal(self, element: Element) -> Decimal | None:
        text = (element.text or "").strip()
        if _NUMBER.fullmatch(text):
            return Decimal(text)
        reason = Message(
            "{element} in line {line} is {text!r}, not a number like 1234.50.",
            element=xml.local_name(element),
            line=element.sourceline,
            text=text[:40],
        )
        self._doubts.append(Doubt("amounts", reason))
        return None

    def _date(self, name: str, within: Element | None = None) -> date | None:
        found = self._all(name, within)
        return self._day(name, found[0]) if found else None

    def _day(self, name: str, element: Element) -> date | None:
        text = (element.text or "").strip()
        day = parse_date(text) if text else None
        if text and (day is None or day != parse_date(text, day_first=False)):
            self._doubts.append(
                Doubt(
                    name,
                    Message("The {name} {text!r} is not a date as the standard writes it.", name=name, text=text[:40]),
                )
            )
        return day
