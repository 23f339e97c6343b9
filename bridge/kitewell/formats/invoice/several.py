"""Finds where each invoice begins in a file that holds several."""

import re
from itertools import groupby, pairwise
from operator import attrgetter

from kitewell.formats.content import Content
from kitewell.formats.invoice.titles import title_of
from kitewell.formats.invoice.values import InvoiceValues, letters_and_digits, name_key
from kitewell.formats.pages.layout import Row

_PAGE = attrgetter("page")
_NUMBER_LABEL = re.compile(r"(?:rechnungs|beleg)-? ?n|(?:invoice|receipt|bill)\W*(?:n[ou]|#)|fa[ckt]tu+r[ae]?\W*n")
_TITLES = ("invoice", "credit_note", "correction")
_LATER_PAGE = re.compile(r"\b(?:seite|blatt|page|pagina|blad|pag\.)[ :\t]*0?(?:[2-9]|[1-9]\d)\b(?![.,]\d)")
_FIRST_PAGE = re.compile(r"\b(?:seite|blatt|page|pagina|blad|pag\.)[ :\t]*0?1\b")


def invoice_starts(content: Content) -> list[int]:
    """The index of each invoice's first page, or none unless there are several.

    A page begins one if it has an invoice's heading and another number. A copy of an invoice stays with it, and so
    does an annex whose number or total the pages before it name, since it is part of their sum.
    """
    if content.einvoice or len(content.sheets) < 2:
        return []
    if not (
        titled := [page for page, rows in groupby(content.rows, _PAGE) if page and _may_begin(list(rows), content)]
    ):
        return []
    from kitewell.formats.invoice.printed import read_printed

    pieces = [content.of_pages(range(start, end)) for start, end in pairwise([0, *titled, len(content.sheets)])]
    starts, numbers, before, current = [0], set[str](), pieces[0], read_printed(pieces[0])
    for start, end, piece in zip(titled, [*titled[1:], len(content.sheets)], pieces[1:], strict=True):
        values = read_printed(piece)
        numbers.add(_key(current))
        if _is_another(values, current, before) and _key(values) not in numbers:
            starts.append(start)
            before, current = piece, values
        elif current.gross is None or not current.number:  # its total is yet to come
            before = content.of_pages(range(starts[-1], end))
            current = read_printed(before)
    if len(starts) > 1 and current.gross is None:
        starts.pop()
    return starts if len(starts) > 1 else []


def _may_begin(rows: list[Row], whole: Content) -> bool:
    """Whether a page has an invoice's heading or, with no heading at all, labels a number that the first page lacks."""
    text, title = " ".join(row.folded for row in rows), title_of(rows)
    if _LATER_PAGE.search(text) and not _FIRST_PAGE.search(text):
        return False
    if whole.title.kind == "bank_statement":  # its bookings name invoices
        from kitewell.formats.statements.printed_lines import lines_of

        if any(line.may_be_a_booking or line.kind == "closing" for line in lines_of(rows)):
            return False
    if title.kind or not _NUMBER_LABEL.search(text):
        return title.kind in _TITLES
    from kitewell.formats.invoice.number import read_numbers

    number = read_numbers(rows, title, False)[0]
    return number is not None and number.value not in whole.printed.partition("\f")[0]


def _key(values: InvoiceValues) -> str:
    return f"{name_key(values.seller or '')} {letters_and_digits(values.number or '')}"


def _is_another(values: InvoiceValues, current: InvoiceValues, pages: Content) -> bool:
    if not (values.number and current.number) or current.gross is None:
        return False
    number, own = letters_and_digits(values.number), letters_and_digits(current.number)
    if number == own:  # two suppliers can use one number
        seller, other = (name_key(each.seller or "") for each in (values, current))
        return seller != other and values.gross != current.gross and values.issue_date != current.issue_date
    if len(number) > 4 and number in letters_and_digits(pages.printed):
        return False
    if values.gross is None or abs(values.gross) >= abs(current.gross) or values.is_credit_note:
        return True
    whole, cents = f"{abs(values.gross):.2f}".split(".")
    figure = "[.,' ]?".join(whole)
    return not re.search(rf"(?<![\d.,]){figure}[.,]{cents}(?!\d)", pages.printed)
