"""A document's type, from its content and only then from its name."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from kitewell.core.records import Payload
from kitewell.formats.content import Content
from kitewell.formats.correspondence import AMOUNT, is_letter, only_speaks_of_an_invoice
from kitewell.formats.document_types import DocumentType
from kitewell.formats.invoice.titles import PAYMENT_ADVICE, RECEIPT, TYPE_WORD, WORDS, Title
from kitewell.formats.pages.layout import fold
from kitewell.formats.pages.reading import PICTURES

_JUDGED = 30_000
"""How many characters from the start of a text are used."""
_TYPES: dict[str, DocumentType] = {
    "invoice": "invoice",
    "correction": "invoice",
    "credit_note": "credit_note",
    "reminder": "reminder",
    "contract": "contract",
    "bank_statement": "bank_statement",
    "delivery_note": "delivery_note",
}
_SIGNS: dict[DocumentType, tuple[str, ...]] = {
    "reminder": (
        r"mahn(?:ung|gebuhr)|erinner|remind|rappel|relance|herinner",
        r"uberfallig|noch nicht (?:be|ausge|einge)|kein(?:en)? zahlungseingang|overdue|unpaid|not yet|impayee?"
        r"|nog niet",
        r"gegenstandslos|disregard|pas tenir compte|sauf erreur|niet verzonden beschouwen|unverzuglich|immediate",
    ),
    "invoice": (
        r"rechnungs-?n|(?:rechnung|invoice|fa[ct]tur[ae]|factuur)\W+(?:n[ro°u.]|[a-z-]{0,4}\d)|de factur[ea]|factuurn"
        rf"|\b(?:{RECEIPT}|beleg|bill)s?[ .-]*(?:nr|no\b|n°|num|#)",
        r"rechnungs-?datum|(?:invoice|bill) date|date de factur|factuurdatum|rechnungsbetrag|amount due|net a payer"
        r"|te betalen|endbetrag|imponib",
        r"(?:mwst|ust|umsatzsteuer|vat|tax|tva|btw|iva)\b.{0,40}\d[.,]\d\d",
        r"(?:gesamt|summe|brutto|total|totaal).{0,40}(?:\n.{0,20})?\d[.,]\d\d",
    ),
    "bank_statement": (
        r"alter (?:konto|saldo)|anfangssaldo|opening balance|ancien solde|solde (?:initial|precedent)|beginsaldo",
        r"neuer (?:konto|saldo)|endsaldo|closing balance|nouveau solde|solde final|eindsaldo",
        r"buchungstag|wertstellung|valuta|value date|withdrawal|date de valeur|iban",
    ),
    "contract": (
        r"vertragspart|die parteien|the parties|les parties|partijen",
        r"nachfolgend|im folgenden|hereinafter|ci-apres|soussigne|hierna",
        r"kundigung|laufzeit|terminat|resiliation|opzeg",
        r"gerichtsstand|salvatorisch|governing law|governed by|droit applicable|§ ?1\b|article 1\b",
    ),
}
_PARTS = (
    r"bill(?:ed)? to|sold to|invoice to|facturar a|facturee? a|rechnungsadresse",
    r"due\b|fallig|echeance|vencimiento|verval|scadenza|\biban\b|payment terms",
    r"sub-? ?tota+l|zwischensumme|sous-total|netto|imponib",
    r"\b(?:qty|quantit[a-z]+|menge|anzahl|cantidad|aantal|hours|description)\b.*\b(?:pri[cjx]|preis|precio|rate"
    r"|amount)",
    r"\b(?:mwst|ust|vat|tax|tva|btw|iva|gst|impuesto)\b",
)
_ONLY_ON_INVOICES = re.compile(
    rf"{_SIGNS['invoice'][0]}|rechnungs-?(?:datum|betrag)|(?:invoice|bill) date|factuurdatum|amount due"
)
"""Offers and orders set out their sums as invoices do, but have none of these labels."""
_OF_A_BANK = (re.compile("saldo|solde|balance|kontostand"), re.compile("ban[kqc]|sparkasse|sort code|karte|card"))
_IN_A_NAME = re.compile("|".join(rf"\b(?P<{kind}>{words})" for kind, words in WORDS.items()))


class Detected(NamedTuple):
    type: DocumentType
    by: Literal["content", "name", "nothing"]


def describe_statement(path: Path, media_type: str, perhaps: bool = False) -> Payload | None:
    """A summary of a bank's file, or None for another file. Raises Invalid for a statement that cannot be read.

    With `perhaps`, it also describes a table of dates and amounts that shows no sign of a bank.
    """
    if media_type in ("application/pdf", "text/html", *PICTURES):
        return None
    from kitewell.formats.statements import describe

    return describe(path, perhaps)


def describe_printed_statement(content: Content, media_type: str, type: DocumentType) -> Payload | None:
    """The same for a PDF or a scan. One that was not detected as a statement is one only if its balances prove it."""
    if media_type != "application/pdf" and media_type not in PICTURES:
        return None
    if type == "bank_statement" or (
        (type in ("letter", "unknown") or "karten" in content.title.word)  # a card's statement is an `Abrechnung`
        and all(sign.search(content.folded) for sign in _OF_A_BANK)
    ):
        from kitewell.formats.statements import describe_pages

        found = describe_pages(content.rows)
        return found if found["entries"] or type == "bank_statement" else None
    return None


def detect(content: Content | None, file_name: str) -> Detected:
    if content and content.einvoice:
        return Detected("credit_note" if content.einvoice.is_credit_note else "invoice", "content")
    if content and content.is_receipt:
        return Detected("receipt", "content")
    text = fold(content.text[:_JUDGED]) if content and content.sheets else ""
    detected = _by_text(text, content.title if content and text else Title(), file_name)
    is_whole = len(text) < _JUDGED
    if detected.type in ("invoice", "credit_note") and is_whole and only_speaks_of_an_invoice(text):
        return Detected("reminder" if _sign_count("reminder", text) > 1 else "letter", "content")
    return detected


def _sign_count(type: DocumentType, text: str) -> int:
    return sum(bool(re.search(sign, text)) for sign in _SIGNS[type])


def _by_text(text: str, title: Title, file_name: str) -> Detected:
    kind = title.kind
    if re.fullmatch(PAYMENT_ADVICE, title.word):  # it repeats the numbers and sums of the invoices that it pays
        return Detected("letter", "content")
    if kind == "invoice":
        return Detected(
            "reminder" if all(re.search(sign, text) for sign in _SIGNS["reminder"]) else "invoice", "content"
        )
    letter = is_letter(text)
    signs = {type: _sign_count(type, text) for type in _SIGNS}
    bills = signs["invoice"] >= 3 and signs["contract"] < 2 and (kind != "other" or _ONLY_ON_INVOICES.search(text))
    if kind in ("contract", "delivery_note", "other") and bills:
        kind = "invoice"  # invoice-capture asks a person about its heading
    if kind in _TYPES:
        return Detected(_TYPES[kind], "content")
    if kind is None:
        if shown := next((type for type, count in signs.items() if count >= 3), None):
            return Detected(shown, "content")
        if not letter and signs["invoice"] > 1 and re.search(_SIGNS["invoice"][0], text) and AMOUNT.search(text):
            return Detected("invoice", "content")
        if not letter and _is_set_out_as_an_invoice(text):
            return Detected("invoice", "content")
        if not (letter and not AMOUNT.search(text)) and (named := _by_name(file_name)):
            return Detected(named, "name")
    return Detected("letter", "content") if letter else Detected("unknown", "nothing")


def _is_set_out_as_an_invoice(text: str) -> bool:
    """Whether a page with no heading that is known here has a total, and most of the other parts of an invoice."""
    return bool(re.search(_SIGNS["invoice"][3], text)) and sum(bool(re.search(part, text)) for part in _PARTS) >= 3


def _by_name(file_name: str) -> DocumentType | None:
    name = re.sub(r"[\W_]+", " ", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", file_name)))
    kinds = {match.lastgroup for match in TYPE_WORD.finditer(name)} or {m.lastgroup for m in _IN_A_NAME.finditer(name)}
    if not kinds and re.search(r"\b(?:brief|anschreiben|letter|lettre|courrier)\b", name):
        return "letter"
    return _TYPES.get(next((kind for kind in WORDS if kind in kinds), ""))
