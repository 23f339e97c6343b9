"""An invoice's own number, among the other numbers on its page."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.dates import find_dates
from kitewell.formats.invoice.labels import Found, Place, above, labelled, of_an_earlier_invoice, opening, values_of
from kitewell.formats.invoice.titles import (
    CORRECTION,
    CREDIT_NOTE,
    INVOICE,
    ITEMS,
    NUMBER_WORD,
    OTHER_PAPER,
    RECEIPT,
    Title,
)
from kitewell.formats.invoice.values import letters_and_digits
from kitewell.formats.pages.layout import Row, fold

_CREDIT = rf"(?P<credit>{CREDIT_NOTE}|{CORRECTION}|korrektur|credit(?= (?:no|number|#)))"
_ABRIDGED = rf"(?P<short>re|rg|rech|rechn|inv|fact|bill|nota)|(?P<any>{RECEIPT}|beleg|bescheid|do[ck]umento?)"
_KIND = rf"(?:{_CREDIT}|{INVOICE}|note d'honoraires|{_ABRIDGED})"
_QUALIFIER = "(?:elettronica|accompagnatoria|immediata|differita|di cortesia|simplificada|ordinaria|de situation|vat)"
_LABEL = re.compile(
    rf"(?<![a-z])(?=[a-z#])(?P<first>(?:{NUMBER_WORD}|reference|ref\b)[. ]*(?:de la |de l'|de |di |du |d'|der "
    rf"|of )?)?{_KIND}"
    rf"(?:s?(?: (?:kopie|copy)| d'acompte| de solde| client| {_QUALIFIER})?"
    rf"(?: ?\([^()\t]*\))*[ .:-]*(?P<last>{NUMBER_WORD}|ref"
    rf"(?:erence)?\b|code\b|serial\b)(?: (?:{NUMBER_WORD}))?|(?![a-z]))"
)
_HEADING = re.compile(rf"(?:^|\t)(?:[a-z]+ )?(?:{INVOICE}|{RECEIPT}|bill|fact[a-z]{{2,4}}|inv[a-z]{{3,4}})(?:\t|$)")
_AN_INVOICE = re.compile("rechnung|invoice|fa[ct]tu")
_BARE = re.compile(
    rf"(?:(?:unsere|our|piece|serial|statement) )?(?:{NUMBER_WORD}|referenc(?:e|ia)|referenz|ref\b|folio|numer\b"
    r"|kenmerk)"
    rf"(?: de piece|\.? (?:{NUMBER_WORD}))?"
)
_LIKE_AN_INVOICES = re.compile(r"(?i)(?:#|inv|re|rg|rn|fa?c?t?)[ _/#-]?\d.*")
_OF_SOMETHING_ELSE = re.compile(
    r"kunde|kd|auftrag|bestell|liefer|angebot|vertrag|steuer|ust|konto|blz|iban|bic|tel|fax|mobil|phone|hr[ab]|seite"
    r"|page"
    r"|customer|client|order|\bp\.? ?o\b|account|tax|vat|gst|abn|\bein\b|reg|zip|post|swift|routing|bank|che(?:ck|que)"
    r"|track|contract|quot|project|commande|sire[nt]|tva|rcs|kvk|btw|klant|debit|iva|[cn]if|suite|room|box|version|user"
)
_WORD_OF_A_LABEL = re.compile(rf"(?:{NUMBER_WORD}|inv(?:oice)?\b)[. :#-]*")
_CITED = re.compile(
    r"(?:\b(?:zu[rm]?|aus|to|for|against|on|of|sur|op|van|voor|bij|pour|ref|betreft|lt|laut|siehe|see)\b|original"
    r"|origin|ursprung|oorspronk|bezug|bezieh|previous|prior|replac|ersetz|rempla|vervang|storn|cancel|annul|correct"
    r"|korrig|relat|concern|abzu?gl|less|vorherig|letzte|vorige|rectifica\b|\brif|riferi)"
    r"(?:[a-z]*[ .:-]+){0,3}$"
)
_OTHER_NUMBER = r"(?:kunden|kd|auftrags|debitoren|customer|account|order|client|klant)[a-z. -]{0,9}"
_TWO_LABELS = re.compile(rf"\b{_OTHER_NUMBER}/|/ ?{_OTHER_NUMBER}")
_DEDUCTED = re.compile(r"\t- ?\d[\d.,' ]*$")
"""The amount of an earlier part invoice, which a final invoice takes off."""
_YOURS = re.compile(r"\b(?:ihre|your|votre|uw) $")
_OURS = re.compile(rf"\b(?:unsere|our|notre|ons) (?:{NUMBER_WORD})")
_GOES_ON = re.compile(r"[^\s.,;:)]|[.,:]\S|(?: [a-z]{0,2}[-/]?\d\S*)+$| [a-z]$")
_IN_GROUPS = re.compile(r"(?:[A-Z]+ )?\d{2,4}(?: \d{3,4})+(?: \d\d?)?")
_WITHIN = re.compile(r"(?:ursprungs|original|bezugs|vor)")
_VALUE = re.compile(
    r"(?P<hash>#? ?)(?P<number>(?:[A-Z]{1,4}[ -] ?(?=\d))?[^\W_](?:[\w./\\-]*[^\W_])?(?: ?[/-] ?\d[\w/-]*"
    r"| \d[\d/-]*\b)*)"
)
_SERIES = re.compile(r"F[AKSV]? |FVS ")
"""In Poland, a number is such a prefix, a count, the month and the year: `FV 12/03/2026`."""
_LEADING_LABEL = re.compile(r"n[or](?:[.:]+ ?| )(?=\S*\d)")
"""As in `No. 42` below the heading."""
_NOT_A_NUMBER = re.compile(
    r"(?!20[1-4]\d\.\d\d$)[\d.,]*[.,]\d\d|\d+\.? ?(?:von|of|sur|van)\b.*|\d/\d|\d+(?:st|nd|rd|th|er)"
)
_PERIOD = re.compile(r"(?:(?:0?[1-9]|1[0-2]|Q[1-4])[/. -])?20[1-4]\d|20[1-4]\d[./-](?:0[1-9]|1[0-2]|20[1-4]\d)")
_LOOKALIKE = re.compile(r"(?<=\d)[OoIl](?![A-Z])|[OoIl]\d|^[01][A-Z]|[A-Z][01](?![\d/.-]|$)|[^\w/.# -]|\d[a-z]{2,}$")


class Numbers(NamedTuple):
    own: Found[str] | None
    doubt: Message | None
    cited: list[str]
    """Those of the invoices that a credit note or a correction names."""


def read_numbers(rows: Sequence[Row], title: Title, by_ocr: bool) -> Numbers:
    refers_back = title.kind in ("credit_note", "correction")
    found = sorted(_candidates(rows, refers_back), key=lambda candidate: max(candidate.rank, 1))
    if not refers_back and all(candidate.rank == 4 for candidate in found):
        found = _weighed(rows, found) or found
    if not found:
        return Numbers(None, Message("No invoice number was found."), [])
    found = _without_prefix_twins(found)
    best = found[0]
    others = {letters_and_digits(other.value): other.value for other in found if refers_back and other.rank >= 4}
    others.pop(letters_and_digits(best.value), None)
    # A page that calls itself a kind of invoice, or that cites another, can label its own number as an invoice's.
    if (
        refers_back
        and best.rank == 4
        and _is_labelled_as_own(best, found)
        and (others or _AN_INVOICE.search(title.word))
    ):
        found = [other._replace(rank=3) if other.rank == 4 else other for other in found]
    return Numbers(best, _doubt(found, by_ocr), list(others.values()))


def _without_prefix_twins(found: list[Found[str]]) -> list[Found[str]]:
    """Of `INV-0042` and `0042`, keep the one with its prefix, unless only the other is labelled as the number."""
    kept = list(found)
    for short, long in permutations(found[:6], 2):
        prefix = letters_and_digits(long.value).removesuffix(letters_and_digits(short.value))
        if prefix.isalpha() and prefix != letters_and_digits(long.value) and max(short.rank, long.rank) < 4:
            is_a_label = _WORD_OF_A_LABEL.fullmatch(prefix.lower()) and " " in long.value
            dropped = long if is_a_label or (short.rank == 0 and long.rank > 0) else short
            kept = [other for other in kept if other is not dropped]
    return kept or found


def _weighed(rows: Sequence[Row], vague: list[Found[str]]) -> list[Found[str]]:
    """The likeliest number where no label says that it is the invoice's: by its place, its form and its repeats.

    It gets a sure rank if much speaks for it and little for any other.
    """
    top = [row for row in rows[:30] if row.page == rows[0].page]
    headings = [index for index, row in enumerate(top) if _HEADING.search(row.folded)]
    scored: dict[str, tuple[float, Found[str]]] = {}
    for index, row in enumerate(top):
        if ITEMS.search(row.folded) and "\t" in row.text:
            break
        for start, end in row.cells:
            label_end = row.text.rfind(":", start, end) + 1 or start
            if opening_word := _BARE.match(row.folded, start):
                label_end = max(label_end, opening_word.end())
            begin = end - len(row.text[label_end:end].lstrip(" .:"))
            read = _number(row, begin) if begin < end else None
            if read is None and opening_word and re.fullmatch(r"[\w/-]{3,30}", row.text[begin:end]):
                read = row.text[begin:end], Place(row, begin, end)  # a number of letters only
            if read is None or read[1].end != end or _PERIOD.fullmatch(read[0]) or re.search(r"\d \d", read[0]):
                continue
            text, place = read
            label = row.folded[start:begin].strip() or _label_beside(top, index, place)
            if _OF_SOMETHING_ELSE.search(label) or OTHER_PAPER.search(" ".join(above(top, index, place, 1))):
                continue
            signs = (
                (2, any(0 <= index - heading <= 2 for heading in headings)),
                (2, _BARE.match(label)),
                (1, not _BARE.match(label) and re.search(NUMBER_WORD, label)),
                (2, _LIKE_AN_INVOICES.fullmatch(text)),
                (1, re.search(r"20[1-4]\d", text) and not text.isdigit()),
                (1, len(text) > 3 and sum(text.lstrip("#") in other.text for other in rows[:200]) > 1),
                (-2, not label and re.fullmatch(r"\d{4,5}|\d{3}-\d{3}-\d{4}|\d{9,}", text)),  # a postcode, a telephone
            )
            found = Found(text.lstrip("#"), place, " ".join(row.text[start:end].split()), 4)
            scored.setdefault(found.value, (sum(points for points, holds in signs if holds), found))
    ranked = sorted(scored.values(), key=lambda entry: -entry[0])
    if not ranked or ranked[0][0] < (3 if vague else 2):
        return []
    (points, best), second = ranked[0], ranked[1][0] if ranked[1:] else 0
    return [best._replace(rank=3) if points >= 3 and points - second >= 2 else best]


def _label_beside(rows: Sequence[Row], index: int, place: Place) -> str:
    """The cell to the left of a value if that ends like a label, and else the one above it."""
    left = place.row.folded[: place.start].rstrip("\t").rpartition("\t")[2]
    if left.endswith((":", "#", ".")) or re.search(rf"(?:{NUMBER_WORD})$", left) or _OF_SOMETHING_ELSE.search(left):
        return left
    over = " ".join(above(rows, index, place, 1))
    return (
        "" if re.search(r"\d", over) else over if re.search(NUMBER_WORD, over) or _OF_SOMETHING_ELSE.match(over) else ""
    )


def _is_labelled_as_own(best: Found[str], found: list[Found[str]]) -> bool:
    """Whether it follows a plain label for an invoice's number, and is nowhere cited as that of another invoice."""
    label = _LABEL.match(fold(best.evidence))
    is_cited = any(other.rank == 5 and other.value == best.value for other in found)
    return bool(label and (label["first"] or label["last"])) and not is_cited


def _doubt(found: list[Found[str]], by_ocr: bool) -> Message | None:
    """Why the best candidate may not be the invoice's number."""
    best = found[0]
    labelled_so = any(other.rank == 0 for other in found)
    rivals = [other for other in found if other.rank <= (1 if labelled_so else 3 if best.rank == 1 else best.rank)]
    same = [other for other in found if letters_and_digits(other.value) == letters_and_digits(best.value)]
    if rival := next((other for other in rivals if other not in same), None):
        return Message("The number can be {number} or {other}.", number=best.value, other=rival.value)
    if best.rank >= 4:
        return Message("The number in {evidence!r} may be that of another document.", evidence=best.evidence)
    if "/" in best.value and _TWO_LABELS.search(best.place.row.folded):
        return Message("{number} may be two numbers, of which only one is the invoice's.", number=best.value)
    if not _ends_clearly(best):
        return Message("It is not clear where the number {number} ends.", number=best.value)
    if by_ocr and (_LOOKALIKE.search(best.value) or not any(o.place.sure and o.value == best.value for o in same)):
        return Message("OCR may have misread the number {number}.", number=best.value)
    return None


def _ends_clearly(number: Found[str]) -> bool:
    after = number.place.after
    if re.search(r"\d \d", number.value):
        return number.rank == 0 and not after and bool(_IN_GROUPS.fullmatch(number.value))
    return not _GOES_ON.match(after) or (after[0] == " " and any(day.start == 1 for day in find_dates(after)))


def _candidates(rows: Sequence[Row], credit_note: bool) -> Iterator[Found[str]]:
    for index, label, match in labelled(rows, _LABEL):
        numbered = bool(match["first"] or match["last"])
        if (match["short"] or match["any"]) and not numbered:
            continue
        cited = _CITED.search(label.before) or _WITHIN.match(match[0]) or of_an_earlier_invoice(rows, index, label)
        cited = cited or bool(_YOURS.search(label.before) and any(_OURS.search(row.folded) for row in rows[:45]))
        in_an_item = re.search(r"\t.*\d[.,]\d\d(?![.\d])", label.row.text[label.end + len(label.after) :])
        is_deducted = in_an_item and _DEDUCTED.search(in_an_item[0])
        if cited or is_deducted or (in_an_item and index > 12) or bool(match["credit"]) > credit_note:
            rank = 5
        elif credit_note and not match["credit"]:
            rank = 3 if match["any"] else 4
        else:
            vague = match["any"] or match["last"] == "id" or match[0].startswith("abrechnungs")
            in_a_sentence = len(label.before.split()) > (2 if numbered or index < 15 else 0)
            rank = 3 if in_an_item or in_a_sentence else 2 if vague else 0 if numbered else 1
        values = values_of(rows, index, label, _number)
        if numbered and not values:
            yield from (odd._replace(rank=max(rank, 4)) for odd in values_of(rows, index, label, _like_a_date, False))
        for value in values:
            # Below a heading stands anything, such as a customer's number or a postcode.
            if numbered or not (value.place.row is not label.row and value.place.after.strip()):
                number = value.value if match["last"] and match["last"] != "#" else value.value.lstrip("#")
                in_a_table = value.place.row.text.count("\t") > label.row.text.count("\t") + 1
                unlikely = not numbered and (_PERIOD.fullmatch(number) or in_a_table)
                apart = not numbered and value.place.before == "" and label.row.text.count("\t") < 2
                yield value._replace(value=number, rank=max(rank, 4 if unlikely else 3 if apart else 0))
    top = [row for row in rows[:45] if row.page == rows[0].page]
    for index, label, match in opening(top, _BARE):
        for value in values_of(top, index, label, _number, below=len(match[0]) > 3):
            if len(value.value) > 2:
                foreign = "ref" in match[0] or any(map(OTHER_PAPER.match, above(top, index, label, 1)))
                rank = 3 if _under_heading(top, index) and not foreign else 4
                yield value._replace(value=value.value.lstrip("#"), rank=rank)


def _under_heading(rows: Sequence[Row], index: int) -> bool:
    """Whether `No.` alone can only mean the invoice's, and not that of an address or a customer."""
    return any(_LABEL.search(row.folded) for row in rows[max(0, index - 3) : index + 1])


def _like_a_date(row: Row, start: int) -> tuple[str, Place] | None:
    """The rest of the cell, if it looks like a date or an amount."""
    place = Place(row, start, row.cell_at(start)[1])
    return (place.text, place) if re.fullmatch(r"\d[\d./-]{2,20}", place.text) else None


def _number(row: Row, start: int) -> tuple[str, Place] | None:
    end = row.cell_at(start)[1]
    for day in find_dates(row.text[start:end]):
        if day.start == 0 and not re.match(r"[-/\w]", row.text[start + day.end : end]):
            return None
        if _SERIES.fullmatch(row.text, start, start + day.start):
            break
        if day.start and row.text[start + day.start - 1] == " ":
            end = start + day.start - 1
            break
    if word := _LEADING_LABEL.match(row.folded, start, end):
        start = word.end()
    match = _VALUE.match(row.text, start, end)
    if not match or not re.search(r"\d", number := match["number"]) or len(number) > 40:
        return None
    if re.match(r"[^\W\d]{2,} ", number) and not number.partition(" ")[0].isupper():  # a word, such as a month
        return None
    if _NOT_A_NUMBER.fullmatch(number) or re.match(r",\d\d|\s?%| (?:von|of|sur|van) \d+$", row.text[match.end() : end]):
        return None
    return match["hash"].strip() + number, Place(row, *match.span("number"))
