"""Receipts, for purchases that were paid on the spot: whether a page is one, and a till's shop, date and sums."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from statistics import median

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.formats.content import Content
from kitewell.formats.dates import FoundDate, find_dates
from kitewell.formats.invoice import till
from kitewell.formats.invoice.accounts import read_tax_number, read_vat_id
from kitewell.formats.invoice.countries import countries_in
from kitewell.formats.invoice.currency import receipt_currency
from kitewell.formats.invoice.labels import Found, Place
from kitewell.formats.invoice.names import CONTACT, FIRM, POSTCODE, STREET, goes_on
from kitewell.formats.invoice.number import read_numbers
from kitewell.formats.invoice.spots import TIME, dates
from kitewell.formats.invoice.titles import RECEIPT, TYPE_WORD
from kitewell.formats.invoice.values import LEGAL_FORM, Doubt, InvoiceValues, Line, name_key
from kitewell.formats.pages.layout import Row, fold

_MAX_ROWS = 250
_ROLL_WIDTH, _TILL_WIDTH = 50, 66
"""Characters across a usual till roll, and the most that a till may print. A letter has about a hundred."""
_WIDEST_ROLL = 340
"""In points: 120 mm."""
_HEADING = re.compile(rf"(?:{RECEIPT})\b")
_MINUTES = re.compile(r":[0-5]\d")
_OF_A_TILL = re.compile(
    r"cash[il]er|cash (?:bill|sale|inv)|come again|goods sold|\btable\b|waiter|\bserver\b|served by|terminal|\bpos\b"
    r"|counter"
    r"|sales associate|\bpump\b|\bpax\b|dine.?in|take.?(?:away|out)|for shopping|customer copy|simplified|\bkass[ea]\b"
    r"|kassierer|bedien|\btisch\b|\btse\b|\bbon\b|einkauf|ihren besuch|kundenbeleg|zapfsaule|\bsaule|fahrpreis|\btaxi"
    r"|caiss(?:e|ier)|visite|couverts|tot ziens|scontrino|documento commerciale|su visita|\bcaja\b|\bmesa\b"
)
_OF_AN_INVOICE = re.compile(
    r"due date|date due|payment due|fallig|zahlungsziel|zahlbar|uberweis|echeance|vervalda|scadenza|vencimiento"
    r"|\biban\b"
    r"|please (?:pay|remit)(?! at)|payment terms|\bnet \d\d\b|\d\d (?:days|tagen?|jours|dagen) net|auf rechnung"
    r"|on account"
    r"|bill(?:ed)? to|invoice to|rechnungs(?:adresse|anschrift|empfanger)|purchase order|anzahlung|skonto"
)
_TO_BE_PAID = re.compile(
    r"uberweisen|zahlbar (?:bis|innerhalb|binnen)|please (?:pay|remit)(?! at)|auf rechnung|due date"
)
_ANOTHER_DAY = re.compile(
    r"exp|valid|until|\btill\b|before|return|exchang|redeem|since|gultig|\bbis\b|umtausch|jusqu|geldig|effective"
    r"|w\.e\.f"
    r"|\bfrom\b|\bab\b|entry|einfahrt|\bin ?:|check.?in|arriv|anreise|deliver|\bact\b|approv"
)
_DAY_LABEL = re.compile(r"\bdat[eua]|fecha|tarikh")
_COMPACT = re.compile(r"(?<![\w-])(\d\d)[/ .-]?(\d\d)[/ .1-]?(20[1-4]\d)(?!\d)")
_NO_SHOP = re.compile(
    r"welcome|willkommen|bienvenu|thank|shopping (?:at|with)|www\.|danke|\bcopy\b|kopie|duplica|reprint|original"
    r"|manager|licensee|formerly|member of"
    r"|\bcash\b"
    r"|^(?:table|tisch|order|guest|check|bill|date|datum|customer|kunde|page|tax|gst|for|fur|from|von|to|an)\b"
    r"|\bstore ?#"
    r"|^(?:no|lot|unit|level|jalan|jln|taman|tmn|bandar|lorong)\b|\breg(?:istration)?\b|^co(?:mpany)?\.? ?no|posted|:$"
)
_SLOGAN = re.compile(r"(?: [a-zäöüß]{3,},?){3}|(?: [a-zäöüß]+){2}[.!]$")
_OWNER = re.compile(r"^(?:(?:own(?:ed)?|operated|managed) by|betreiber|inh(?:aber(?:in)?|\.))[: ]+", re.IGNORECASE)
_TRADE = re.compile(
    r"enterprise|trading|restaura|restoran|market|markt|\bmart\b|store|shop|bakery|backerei|caf[eé]|hardware|station"
    r"|pharma|farma|apotheke|kedai|\btaxi|hotel|tankstelle|supplies|services?\b|centre|center|perniagaan|syarikat"
    r"|bistro|book|\bbar\b|grill|imbiss|metzgerei|pizzeria"
)
_END_OF_A_NAME = re.compile(
    rf"[&+] .*|(?:\W*(?:[a-z]*(?:{_TRADE.pattern})[a-z]*|m|co|and|und|{LEGAL_FORM})\b)+(?:\W*|\W+\w*\d.*)"
)
"""A line that only names a trade or a legal form."""
_REGISTRATION = re.compile(r"^\W*(?:[a-z. ]{0,20}no\W*)?[a-z]{0,2} ?\d{5,12} ?[-.]? ?[a-z]?\W*$")


def is_receipt(content: Content) -> bool:
    """Whether it calls itself a receipt or comes from a till, and nothing on it asks for a later payment."""
    rows = content.rows
    if not rows or len(rows) > _MAX_ROWS or content.title.kind not in (None, "invoice"):
        return False
    text = content.folded
    is_titled = any(map(_is_a_heading, rows[:15]))
    width = _width(content)
    is_narrow = width <= _TILL_WIDTH
    may_be_one = is_titled or is_narrow or "change" in text or "ruckgeld" in text or _MINUTES.search(text)
    if not may_be_one or _TO_BE_PAID.search(text):
        return False
    against = 2 * min(len(set(_OF_AN_INVOICE.findall(text))), 2)
    if against > 2 and not (is_titled or is_narrow):
        return False
    entries = till.entries_of(rows)
    roles = {entry.role for entry in entries}
    if is_titled and content.title.kind is None and not is_narrow:
        may_be_unpaid = "tender" not in roles and (against or "sold to" in text)
        return bool(roles - {"item", "aside"}) and not (may_be_unpaid or re.search(r"invoice|rechnung|fa[ct]tu", text))
    paying = [entry for entry in entries if entry.role == "tender" and till.AT_A_TILL.search(entry.label)]
    of_a_till = (
        2 * is_titled,
        3 if "change" in roles and "tender" in roles else 1 if paying or "change" in roles else 0,
        bool(TIME.search(text)),
        min(len(set(_OF_A_TILL.findall(text))), 2),
    )
    others = (
        2 * is_narrow + (width <= _ROLL_WIDTH),
        -against,
        -1 if content.title.kind and not (paying or "change" in roles) else 0,
    )
    return bool(entries) and any(of_a_till) and sum(of_a_till) + sum(others) >= (3 if is_narrow else 4)


def _is_a_heading(row: Row) -> bool:
    """Whether a word for a receipt begins a cell, or follows one or two words, as in `Sales receipt`."""
    word = _HEADING.search(row.folded) if len(row.folded) < 60 else None
    before = Place(row, *word.span()).before if word else ""
    return bool(word) and len(before.split()) < 3 and not re.search(r"(?:on|upon|after|of|for|keep|this) $", before)


def is_from_a_till(content: Content) -> bool:
    """Whether a receipt is set as a till prints it, and not like an invoice."""
    return _width(content) <= _TILL_WIDTH or any(entry.role == "change" for entry in till.entries_of(content.rows))


def _width(content: Content) -> float:
    """How many characters wide its text is, if it may be on a till roll."""
    rows = content.rows
    frame = content.sheets[0].frame
    if content.source == "text" and (frame is None or abs(frame[0]) + abs(frame[3]) < 1 / _WIDEST_ROLL):
        return math.inf  # plain text, or a sheet of paper
    words = [word for row in rows for word in row.words]
    letter = median((word.right - word.left) / len(word.text) for word in words)
    lefts, rights = sorted(row.words[0].left for row in rows), sorted(row.words[-1].right for row in rows)
    stray = len(rows) // 15  # notes and stamps beside the paper
    return (rights[-1 - stray] - lefts[stray]) / max(letter, 0.01)


def read_receipt(content: Content, total: Decimal | None = None) -> InvoiceValues:
    """`total` is given if it is known already."""
    rows, text, by_ocr = content.rows, content.printed, content.source == "ocr"
    entries = till.entries_of(rows)
    sums = till.sums_of(rows, entries, total)
    countries = countries_in(text)
    day, day_doubt = _day(rows, countries, text)
    shop, shop_doubt = _shop(rows, by_ocr)
    currency, currency_doubt = receipt_currency(text)
    numbers = read_numbers(rows, content.title, by_ocr)
    number = numbers.own if numbers.own and numbers.own.rank < 3 and not numbers.doubt else None
    doubts = {"issueDate": day_doubt, "seller": shop_doubt, "currency": currency_doubt}
    values = InvoiceValues(
        is_receipt=True,
        number=number.value if number else None,
        issue_date=day.value if day else None,
        seller=shop,
        seller_vat_id=read_vat_id(rows, []),
        seller_tax_number=read_tax_number(content.folded),
        currency=currency,
        payment_means=till.payment_means(rows, entries),
        source="ocr" if by_ocr else "text",
        doubts=[Doubt(field, reason) for field, reason in doubts.items() if reason],
        evidence={name: found.evidence for name, found in (("number", number), ("issueDate", day)) if found},
    )
    if sums is None:
        return replace(values, doubts=[*values.doubts, Doubt("amounts", Message("No total was found."))])
    return _with_sums(values, sums, entries)


def _with_sums(values: InvoiceValues, sums: till.Sums, entries: list[till.Entry]) -> InvoiceValues:
    is_refund = sums.entry.negative and sums.entry.role != "tender"
    sign, doubts = -1 if is_refund else 1, [Doubt("amounts", sums.doubt, "total")] if sums.doubt else []
    if is_refund:
        doubts.append(Doubt("typeCode", Message("Its total is negative, so it may be a refund.")))
    net = None if sums.tax is None else sums.total - sums.tax
    return replace(
        values,
        net=None if net is None else sign * net,
        tax=None if sums.tax is None else sign * sums.tax + 0,
        gross=sign * sums.total,
        prepaid=sign * sums.total,
        due=Decimal("0.00"),
        vat=[replace(share, net=sign * (share.net or Decimal(0)), tax=sign * share.tax + 0) for share in sums.vat],
        lines=[] if is_refund else _lines(entries, sums.total, net),
        doubts=[*values.doubts, *doubts],
        evidence=values.evidence | {"gross": " ".join(sums.entry.place.row.text.split())[-200:]},
    )


def _lines(entries: list[till.Entry], total: Decimal, net: Decimal | None) -> list[Line]:
    """The items, if they add up to the total or to its net amount."""
    end = next((index for index, entry in enumerate(entries) if entry.role in ("final", "total", "subtotal")), 0)
    items = [(entry, -entry.value if entry.negative else entry.value) for entry in entries[:end] if entry.value]
    summed = sum(amount for _, amount in items)
    if summed == total:
        return [Line(entry.name, gross=amount) for entry, amount in items]
    return [Line(entry.name, net=amount) for entry, amount in items] if summed == net else []


def _day(rows: Sequence[Row], countries: list[str], text: str) -> tuple[Found[date] | None, Message | None]:
    """The day of the purchase. A till prints it with the time, and often more than once."""
    found = list(_dates(rows))
    if not found:
        return _compact_day(rows)
    telling = {bool(day.value.day_first) for day in found if not (day.value.day_first and day.value.month_first)}
    is_american = "US" in countries or ("$" in text and not countries)
    day_first = telling.copy().pop() if len(telling) == 1 else not is_american
    points: dict[date, float] = {}
    best: dict[date, Found[FoundDate]] = {}
    for candidate in found:
        first, second = candidate.value.day_first, candidate.value.month_first
        if day := (first or second) if day_first else (second or first):
            points[day] = points.get(day, 0) + (3 - candidate.rank) * (1 if candidate.place.sure else 0.4)
            if day not in best or candidate.place.sure > best[day].place.sure:
                best[day] = candidate
    day, *others = sorted(points, key=points.__getitem__, reverse=True)
    chosen, spelled, doubt = best[day], best[day].value, None
    order_is_open = len(telling) != 1 and ("CA" in countries or ("$" in text and not countries) or _is_mixed(countries))
    if others and points[day] - points[others[0]] < 1.5:
        doubt = Message("The date can be {day} or {other}.", day=day, other=others[0])
    elif chosen.rank == 3:
        doubt = Message("No date is labelled as the receipt's; {day} is the first on the page.", day=day)
    elif order_is_open and spelled.day_first and spelled.month_first and spelled.day_first != spelled.month_first:
        doubt = Message(
            "The date {printed} can be {day} or {other}.",
            printed=chosen.place.text,
            day=spelled.day_first,
            other=spelled.month_first,
        )
    elif not chosen.place.sure and points[day] < 2.4:
        doubt = Message("OCR may have misread the date {printed}.", printed=chosen.place.text)
    return Found(day, chosen.place, chosen.evidence), doubt


def _is_mixed(countries: list[str]) -> bool:
    return "US" in countries and len(countries) > 1


def _dates(rows: Sequence[Row]) -> Iterator[Found[FoundDate]]:
    """The dates, ranked from 0 for one with a time or a label to 3 for one that is said to be of something else."""
    for day, _, place in dates(rows):
        row, is_short = place.row, not re.search(r"\d{4}|[A-Za-z]", place.text)
        is_marked = TIME.search(row.text) or _DAY_LABEL.search(row.folded)
        year = (day.day_first or day.month_first or date.min).year
        if year < 2000 or (is_short and not is_marked and (len(place.text) < 8 or place.after.startswith("-"))):
            continue  # an article's code, or a house number
        rank = 3 if _ANOTHER_DAY.search(row.folded[: day.start]) else 0 if is_marked else 2
        yield Found(day, place, " ".join(row.text[row.cell_at(day.start)[0] : day.end].split()), rank)


def _compact_day(rows: Sequence[Row]) -> tuple[Found[date] | None, Message]:
    """A date whose faint separators OCR has lost."""
    for row in rows:
        for match in _COMPACT.finditer(row.text):
            for day in find_dates(".".join(match.groups())):
                if day.day_first:
                    doubt = Message("OCR may have misread the date {printed}.", printed=match[0])
                    return Found(day.day_first, Place(row, *match.span()), match[0]), doubt
    return None, Message("No date was found.")


def _shop(rows: Sequence[Row], by_ocr: bool) -> tuple[str | None, Message | None]:
    """The name at the top that most looks like a business's, and stands above its address."""
    found: dict[str, tuple[float, str, bool]] = {}
    usual = median(row.height for row in rows)
    head = next((index for index, row in enumerate(rows[:12]) if re.search(r"\d[.,]\d\d$", row.text) and index > 2), 12)
    past_the_address = False
    for index, row in enumerate(rows[:head]):
        name = _shop_name(rows, index)
        if name and (key := name_key(name)):
            below = [other.folded for other in rows[index + 1 : index + 3]]
            is_firm, is_sure = bool(_firm_in(name)), _is_mostly_sure(row)
            is_a_note = by_ocr and name.islower()  # often written by hand
            is_first = is_sure and not is_a_note and not any(sure for _, _, sure in found.values())
            points = (
                (4 if is_firm else 1.5 if _TRADE.search(fold(name)) else 0)
                + (2 if below and _is_address(below[0]) else 1 if any(map(_is_address, below)) else 0)
                + (1 if row.height > 1.2 * usual else 0)
                + (0.75 if index < 3 else 0)
                - (2 if is_a_note else 0)
                - (0 if is_sure else 0.5)
                + (1.25 if is_first else 0)
                + (1.25 if any(key.startswith(other) and key != other for other in found) else 0)  # it goes on
                - (1 if name[-1].isdigit() else 0)
                - (2.5 if past_the_address and not is_firm else 0)
            )
            found[key] = max(
                (points + (1 if key in found else 0), name, is_sure and not is_a_note),
                found.get(key, (-9, "", False)),
            )
        past_the_address = past_the_address or bool(found and _is_address(row.folded) and not row.folded.isdigit())
    ranked = sorted(found.values(), key=lambda candidate: -candidate[0])
    if not ranked:
        return None, Message("The shop is unknown: no name stands at the top.")
    points, name, is_sure = ranked[0]
    if points < 2:
        return name, Message("It is not clear that {name} is the shop.", name=name)
    return name, None if is_sure else Message("OCR may have misread the name {name}.", name=name)


def _shop_name(rows: Sequence[Row], index: int) -> str | None:
    cell = _wording(rows[index])
    name = re.split(r" ?[·•|] ?| - ", _OWNER.sub("", cell).strip(" *=-_#<>~"))[0]
    ends_a_name = index and (_END_OF_A_NAME.fullmatch(fold(name)) or goes_on(_wording(rows[index - 1]), name))
    if ends_a_name and len(name) < 40 and (first := _shop_name(rows, index - 1)):
        name = f"{first} {name}"
    if firm := _firm_in(name):
        name = name[: firm.end()]
    else:
        name = re.sub(r" ?\([^)]*\d.*| [A-Z]{0,2}\d{5,}.*|, .*\d.*", "", name)
    folded = fold(name)
    if len(re.findall("[a-z]", folded)) < 3 or len(name.split()) > 8 or _NO_SHOP.search(folded):
        return None
    is_other_text = TYPE_WORD.search(folded) or re.search(rf"{RECEIPT}|\d{{4}}|: ", folded) or _is_address(folded)
    return name if firm or not (is_other_text or _SLOGAN.search(name)) else None


def _wording(row: Row) -> str:
    """A row's text without the numbers beside it. Large letters can be so far apart that they look like columns."""
    cells = row.text.split("\t")
    if not re.search(r"[\d:]", row.text) and len(row.text) < 30:
        return " ".join(cells)
    return max(cells, key=lambda text: sum(map(str.isalpha, text)))


def _firm_in(name: str) -> re.Match[str] | None:
    return FIRM.search(fold(name)) or re.search(r" SB\b", name)


def _is_address(folded: str) -> bool:
    return bool(
        STREET.search(folded) or POSTCODE.search(folded) or CONTACT.search(folded) or _REGISTRATION.match(folded)
    )


def _is_mostly_sure(row: Row) -> bool:
    return 2 * sum(len(word.text) for word in row.words if word.sure) >= sum(len(word.text) for word in row.words)
