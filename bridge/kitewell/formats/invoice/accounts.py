"""Finds the supplier's bank account and tax numbers on a page, and distinguishes them from our own."""

import re
from collections.abc import Iterator, Sequence

from stdnum import iban

from kitewell.formats.invoice.labels import Place
from kitewell.formats.invoice.values import letters_and_digits
from kitewell.formats.pages.layout import Row

_COUNTRY_CODE = re.compile(r"[A-Z][A-Z][- ]?[\dO]|FR|ES")
"""Begins each IBAN and VAT id, and is found far more quickly."""
_ANOTHER_ID = re.compile(r"weee?|iban|glaubiger")
VAT_ID = re.compile(
    r"(?<![A-Z\d])(?:DE(?: ?\d){9}|ATU(?: ?\d){8}|NL(?:[ .]?\d){9}[ .]?B[ .]?\d\d|BE ?[01](?:[ .]?\d){9}|LU(?: ?\d){8}"
    r"|FR ?[\dA-Z]{2}(?: ?\d){9}|GB(?: ?\d){9}|IT ?\d{11}|ES ?[A-Z\d]\d{7}[A-Z\d]|IE ?\d{7}[A-Z]{1,2}|PL ?\d{10}"
    r"|DK(?: ?\d){8}|SE ?\d{12}|CZ ?\d{8,10}|FI ?\d{8}|PT ?\d{9}|CHE[- ]?\d{3}\.?\d{3}\.?\d{3})(?! ?\d{2}|\d)"
)
_THEIRS = re.compile(
    r"\b(?:ihre?[mr]?|your|votre|uw|vostr[oa]|kunden?|customer|cliente?|klant|buyer)\b|empfanger|kaufer"
)
_TAX_NUMBER = re.compile(
    r"(?:steuer-? ?n(?:umme)?r|st\.?-? ?nr|siret|siren|kvk(?:-?n(?:umme)?r)?)\W{0,4}(\d[\d/ ]{6,16}\d)"
)
IBAN = re.compile(r"(?<![A-Za-z\d])[A-Z]{2} ?[\dO]{2}(?:[ \t]?[A-Z\d]){11,32}")
_IBAN_LENGTHS = {"DE": 22, "AT": 20, "CH": 21, "NL": 18, "BE": 16, "FR": 27, "GB": 22, "LU": 20, "IE": 22, "IT": 27}
_MANDATE = re.compile(r"(?!.*(?:uberweis|transfer|overma)).*(?:mandat|lastschrift|direct debit|incasso)")
_MANDATE_ID = re.compile(r"mandats-?(?:ref|n|id)|mandate (?:ref|id)|machtigingskenmerk|reference (?:unique )?du mandat")
_DEBITED = re.compile(
    r"abgebucht|abbuch|eingezogen|buchen wir|ziehen wir|ihre[ms]? konto|your account|debited|prelev|afgeschreven"
    r"|afschrijv|uw (?:bank)?rekening|addebit|domiciliad|domiciliacion|cargo en|se cargara|su cuenta"
)


def read_iban(rows: Sequence[Row]) -> str | None:
    """The first account to pay into. One with wrong check digits counts only if it is labelled as an IBAN."""
    for index, place in _places(rows, IBAN):
        row = place.row
        lead = f"{rows[index - 1].folded if index else ''} {row.folded[: place.start]}"
        if _DEBITED.search(lead + row.folded[place.end :]) or _THEIRS.search(place.before):
            continue
        if _MANDATE.match(place.before) or _is_beside_a_mandate(rows, index):
            continue
        if valid := _valid_iban("".join(place.text.split())):
            return valid
        if "iban" in lead[-12:]:
            return re.sub(r"(?<=\d)(?:BIC|SWIFT).*|\s", "", place.text.partition("\t")[0])
    return None


def read_vat_id(rows: Sequence[Row], buyers_cells: Sequence[Place]) -> str | None:
    """The supplier's VAT id. None if two candidates remain, since one of them is most likely our own."""
    suppliers, buyers = set[str](), set[str]()
    for _, place in _places(rows, VAT_ID):
        row = place.row
        lead, opening = row.folded[: place.start][-40:], row.cell_at(place.start)[0]
        if _THEIRS.search(lead) or any(c.row is row and c.start <= opening <= c.end + 1 for c in buyers_cells):
            buyers.add(letters_and_digits(place.text))
        elif not _ANOTHER_ID.search(lead[-20:]):
            suppliers.add(letters_and_digits(place.text))
    left = suppliers - buyers or suppliers
    return left.pop() if len(left) == 1 else None


def read_tax_number(folded_text: str) -> str | None:
    found = _TAX_NUMBER.search(folded_text)
    return found[1] if found else None


def _places(rows: Sequence[Row], pattern: re.Pattern[str]) -> Iterator[tuple[int, Place]]:
    for index, row in enumerate(rows):
        if _COUNTRY_CODE.search(row.text):
            yield from ((index, Place(row, *match.span())) for match in pattern.finditer(row.text))


def _is_beside_a_mandate(rows: Sequence[Row], index: int) -> bool:
    """Whether the row is among a direct debit's details, which list our own account."""
    row, near = rows[index], rows[max(0, index - 2) : index + 3]
    block = (other for other in near if other.page == row.page and abs(other.middle - row.middle) < 3 * row.height)
    return row.folded.startswith(("iban", "konto")) and any(_MANDATE_ID.match(other.folded) for other in block)


def _valid_iban(text: str) -> str | None:
    """The valid IBAN that `text` begins with, even if OCR has read a zero as a letter."""
    lengths = [_IBAN_LENGTHS[text[:2]]] if text[:2] in _IBAN_LENGTHS else range(15, len(text) + 1)
    spellings = dict.fromkeys((text, text[:2] + text[2:].replace("O", "0")))
    readings = (spelling[:length] for length in lengths for spelling in spellings)
    return next((reading for reading in readings if iban.is_valid(reading, check_country=False)), None)
