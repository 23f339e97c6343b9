"""Recognising a page as one of a known supplier in a known layout."""

import re
from collections.abc import Sequence

from kitewell.formats.content import Content
from kitewell.formats.invoice import spots
from kitewell.formats.invoice.accounts import IBAN, VAT_ID
from kitewell.formats.invoice.lessons import Lesson
from kitewell.formats.invoice.values import InvoiceValues, letters_and_digits, name_key
from kitewell.formats.pages.layout import Row

_MARK = re.compile(
    r"(?:@|www\.|//)[a-z\d.-]{4,}"
    r"|(?:\b(?:tel|phone|fon|fax|hr[ab]|kvk|sire[nt]|reg|gst|abn|steuer)[a-z. -]{0,12}\W{0,3}|\+)\d[\d /().-]{4,18}\d"
    r"|(?<![\d./-])\d{4,5} (?:[a-z]{2} )?[a-zß]{3,}|\b[a-z]{2},? \d{5}\b|\b[a-z]{1,2}\d[a-z\d]? \d[a-z][a-z\d]\b"
    r"|(?:stra(?:ß|ss)e|str\.|weg|platz|allee|laan|straat) \d+|\b\d+,? (?:[a-z]+ ){0,2}(?:street|st|road|rd|ave|rue)\b"
)
_AMOUNT = re.compile(r"\d[.,]\d\d(?![.\d])")
_EDGE = 30
"""Rows at the top and at the foot, in which a supplier's own details stand."""


def marks_of(content: Content) -> list[str]:
    """The domains, telephone numbers, ids and parts of addresses on a page. Those of the buyer are among them."""
    rows = _outside_the_items(content.rows)
    found = _MARK.findall("\n".join(row.folded for row in rows)) + VAT_ID.findall("\n".join(row.text for row in rows))
    return sorted({letters_and_digits(mark) for mark in found})[:40]


def ibans_of(content: Content) -> list[str]:
    return sorted({letters_and_digits(found) for found in IBAN.findall(content.printed)})[:20]


def fixed_words(rows: Sequence[Row]) -> list[str]:
    return sorted({word for row in _outside_the_items(rows) for word in re.findall("[a-z]{4,}", row.folded)})[:300]


def _outside_the_items(rows: Sequence[Row]) -> list[Row]:
    """The rows above the first amount and below the last, which hardly change from one invoice to the next."""
    priced = [line for line, row in enumerate(rows) if _AMOUNT.search(row.text)] or [_EDGE]
    return [*rows[: min(priced[0], _EDGE)], *rows[priced[-1] + 1 :][-_EDGE:]]


def fits(lesson: Lesson, content: Content, read: InvoiceValues) -> bool:
    """Whether the page is that supplier's, in that layout. Many firms use the same program, so a layout is not enough.

    Another IBAN does not speak against it: the invoice must get the supplier's name, so that the change is noticed.
    """
    vat_id = lesson.replacements["sellerVatId"][0]
    if vat_id and read.seller_vat_id not in (None, vat_id):
        return False
    if _share(lesson.words, re.findall("[a-z]{4,}", content.folded)) < 0.6:
        return False
    marks = _share(lesson.marks, marks_of(content))
    is_sure = all(doubt.field != "seller" for doubt in read.doubts)
    names = {name_key(name) for name in (lesson.supplier, lesson.supplier_as_read) if name}
    if (
        is_sure
        and read.seller
        and not any(spots.is_alike(name_key(read.seller), n, read.source == "ocr") for n in names)
    ):
        return False
    if marks > 0.6 and read.seller and read.seller == lesson.supplier_as_read and (is_sure or read.is_receipt):
        return True
    if lesson.name_at:
        places = [spots.anchor_of(content, spot) for spot in spots.mentions(content.rows, lesson.supplier)]
        if any(spots.is_near(place, lesson.name_at) for place in places) or (places and marks > 0.6):
            return True
        if read.source != "ocr":
            return False
    buyers_marks = 0 if read.is_receipt else 2  # its street and its town
    same_account = bool(lesson.ibans) and lesson.ibans == ibans_of(content)
    same_id = bool(vat_id) and read.seller_vat_id == vat_id
    return (marks > 0.8 and (len(lesson.marks) > buyers_marks or same_account)) or (same_id and marks > 0.6)


def _share(wanted: Sequence[str], found: Sequence[str]) -> float:
    return len(set(wanted).intersection(found)) / len(wanted) if wanted else 1
