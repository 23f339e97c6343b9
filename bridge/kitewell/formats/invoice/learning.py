"""Drawing a lesson from an invoice that a person has settled, and reading the next one in that layout by it."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.formats.content import Content
from kitewell.formats.dates import FoundDate
from kitewell.formats.invoice import spots, till
from kitewell.formats.invoice.figures import figures_of
from kitewell.formats.invoice.labels import Place
from kitewell.formats.invoice.layouts import fixed_words, ibans_of, marks_of
from kitewell.formats.invoice.lessons import FIELD_NAMES, Lesson, Rule
from kitewell.formats.invoice.printed import read_printed
from kitewell.formats.invoice.roles import TOTALS
from kitewell.formats.invoice.spots import Spot
from kitewell.formats.invoice.totals import Settled
from kitewell.formats.invoice.values import Direction, Doubt, InvoiceValues, Learned
from kitewell.formats.pages.layout import fold

T = TypeVar("T")

_DATES = {"issueDate": "issue_date", "dueDate": "due_date"}
_FIXED = {
    "buyer": "buyer",
    "sellerVatId": "seller_vat_id",
    "sellerTaxNumber": "seller_tax_number",
    "currency": "currency",
    "typeCode": "type_code",
    "iban": "iban",
}
"""The fields that stay the same from one invoice to the next, by their names in JSON."""


def learn(content: Content, right: InvoiceValues, direction: Direction | None) -> Lesson | None:
    """The lesson from a page whose values are `right`. `direction` is one that a person has set."""
    if not (right.seller and right.gross is not None and content.rows):
        return None
    read = read_printed(content)
    rules = {"number": _number_rule(content, right.number, read)}
    rules |= {field: _date_rule(content, field, getattr(right, name), read) for field, name in _DATES.items()}
    rules["gross"] = _amount_rule(content, "gross", right.gross, read)
    accepted, means_paid, with_total = _settled_doubts(content, right)
    for field in ("net", "tax"):
        if getattr(right, field) != getattr(with_total, field):
            rules[field] = _amount_rule(content, field, getattr(right, field), with_total)
    name = next(spots.mentions(content.rows, right.seller), None)
    return Lesson(
        supplier=right.seller,
        supplier_as_read=read.seller,
        name_at=spots.anchor_of(content, name) if name else None,
        marks=marks_of(content),
        ibans=ibans_of(content),
        words=fixed_words(content.rows),
        rules={field: rule for field, rule in rules.items() if rule},
        replacements={field: (getattr(read, name), getattr(right, name)) for field, name in _FIXED.items()},
        accepted=accepted,
        means_paid=means_paid,
        ids=[id for id in (right.iban, right.seller_vat_id) if id],
        direction=direction,
    )


def _settled_doubts(content: Content, right: InvoiceValues) -> tuple[list[str], list[str], InvoiceValues]:
    """The doubts that the page raises even with its total known, those that mean that it is paid, and that reading."""
    accepted: list[str] = []
    while True:  # each reading names only the first doubt about the amounts
        read = read_printed(content, settled=Settled(abs(right.gross or Decimal(0)), accepted))
        if not (new := [doubt.about for doubt in read.doubts if doubt.about and doubt.about not in accepted]):
            break
        accepted = [*accepted, *new]
    left = right.computed_due if right.due is None else right.due
    if left == read.due:
        return accepted, [], read
    of_the_balance = [about for about in accepted if about.startswith("balance")]
    if left == 0:
        return accepted, of_the_balance, read
    return [about for about in accepted if not about.startswith(("balance", "rival"))], [], read


def _rule(
    content: Content, found: Sequence[Spot[T]], is_right: Callable[[T], bool], evidence: str | None, corrected: bool
) -> Rule | None:
    """The rule that leads to the right ones among these spots. `evidence` has the words of the general reading."""
    right = [spot for spot in found if is_right(spot.value)]
    as_read = [spot for spot in right if not corrected and evidence and _is_read_from(content, spot, evidence)]
    anchors = []
    for spot in (as_read or right)[:3]:
        anchor = spots.anchor_of(content, spot)
        for tried in (anchor, replace(anchor, shared=True)):
            if all(is_right(other.value) for other in spots.at(content, tried, found)):
                anchors.append(tried)
                break
    return Rule(anchors, corrected) if anchors or (corrected and right) else None


def _is_read_from(content: Content, spot: Spot[Any], evidence: str) -> bool:
    anchor, words = spots.anchor_of(content, spot), set(re.findall(r"[^\W\d_]{2,}|#", fold(evidence)))
    return any(label and label.split()[-1] in words for label in (anchor.before, anchor.above))


def _number_rule(content: Content, number: str | None, read: InvoiceValues) -> Rule | None:
    if not number:
        return None
    pattern, evidence = _shape(number), read.evidence.get("number")
    rule = _rule(content, spots.matches(content.rows, pattern), number.__eq__, evidence, number != read.number)
    return rule and replace(rule, pattern=pattern)


def _shape(number: str) -> str:
    """A pattern for numbers like this one: its separators, with any digits, or digits and letters, between them."""
    parts = re.findall(r"[^\W_]+|.", number)
    return "".join(
        r"\d+" if part.isdigit() else r"[^\W_]+" if part.isalnum() and not part.isalpha() else re.escape(part)
        for part in parts
    )


def _date_rule(content: Content, field: str, day: date | None, read: InvoiceValues) -> Rule | None:
    found = spots.dates(content.rows) if day else []
    corrected = day != getattr(read, _DATES[field])
    rule = _rule(content, found, lambda spelled: day in spelled[2:], read.evidence.get(field), corrected)
    own = (spot.value for spot in found if day in spot.value[2:])
    orders = {spelled.day_first == day for spelled in own if spelled.day_first != spelled.month_first}
    return rule and replace(rule, day_first=orders.pop() if len(orders) == 1 else None)


def amounts(content: Content, is_receipt: bool) -> list[Spot[Decimal]]:
    """The amounts on a page, those that are labelled as totals first, and then from the bottom."""
    if is_receipt:
        entries = reversed(till.entries_of(content.rows))
        return [Spot(entry.value, content.rows.index(entry.place.row), entry.place) for entry in entries]
    figures = sorted(figures_of(content.rows), key=lambda f: (f.in_column, f.role not in TOTALS, -f.line))
    return [Spot(figure.value, figure.line, figure.place) for figure in figures[:300]]


def _amount_rule(content: Content, field: str, amount: Decimal | None, read: InvoiceValues) -> Rule | None:
    if amount is None:
        return None
    found, corrected = amounts(content, read.is_receipt), amount != getattr(read, field)
    rule = _rule(content, found, abs(amount).__eq__, read.evidence.get(field), corrected)
    return replace(rule, anchors=rule.anchors[:1]) if rule else None  # an item can equal the total by chance


def places_of(content: Content, values: InvoiceValues) -> Iterator[tuple[str, Place]]:
    """Where each value stands, by its name in JSON. Of several places, the one that it was read from counts."""
    rows, sums = content.rows, amounts(content, values.is_receipt)
    texts = {"number": values.number, "seller": values.seller, "buyer": values.buyer, "iban": values.iban}
    texts |= {"sellerVatId": values.seller_vat_id, "sellerTaxNumber": values.seller_tax_number}
    found: dict[str, Sequence[Spot[Any]]] = {
        field: list(spots.mentions(rows, text))[:20] for field, text in texts.items() if text
    }
    for field, name in _DATES.items():
        found[field] = [spot for spot in spots.dates(rows) if (day := getattr(values, name)) and day in spot.value[2:]]
    for field in ("net", "tax", "gross"):
        found[field] = [spot for spot in sums if (amount := getattr(values, field)) and spot.value == abs(amount)]
    for field, places in found.items():
        as_read = (spot for spot in places if _is_read_from(content, spot, values.evidence.get(field, "")))
        if spot := next(as_read, places[0] if places else None):
            yield field, spot.place


def apply(content: Content, read: InvoiceValues, id: str, lesson: Lesson) -> InvoiceValues:
    """The values by a lesson whose layout the page has. Whatever the lesson does not explain keeps its doubt."""
    type_as_read, right_type = lesson.replacements["typeCode"]
    is_settled = any(doubt.field == "typeCode" and doubt.about in lesson.accepted for doubt in read.doubts)
    if type_as_read != right_type and not (is_settled and read.type_code == type_as_read):
        return read  # its parties may be the other way round
    page = _Page(content, read, lesson)
    page.take_amounts()
    page.take_number()
    for field in _DATES:
        page.take_date(field)
    page.take_fixed_values()
    values = page.values
    same_buyer = read.buyer == lesson.replacements["buyer"][0]
    ids = [id for id in lesson.ids if id in (values.iban, values.seller_vat_id)]
    doubts = [doubt for doubt in values.doubts if doubt.about not in lesson.accepted or doubt.field == "amounts"]
    return replace(values, doubts=doubts, learned=Learned(id, ids, lesson.direction if same_buyer else None))


class _Page:
    """A reading that a lesson improves field by field."""

    def __init__(self, content: Content, read: InvoiceValues, lesson: Lesson) -> None:
        self._content = content
        self._lesson = lesson
        self.values = read

    def take_amounts(self) -> None:
        lesson, found = self._lesson, amounts(self._content, self.values.is_receipt)
        spot = self._find("gross", found, lambda value: value)
        if spot is None or not self._may_replace("gross", spot.value, self.values.gross and abs(self.values.gross)):
            return
        self.values = read_printed(self._content, settled=Settled(spot.value, lesson.accepted, lesson.means_paid))
        if not (spot.place.sure or self.values.tax):
            self._doubt("amounts", Message("OCR may have misread the total {printed}.", printed=spot.place.text))
        sign = -1 if (self.values.gross or 0) < 0 else 1
        for field in ("net", "tax"):
            if part := self._find(field, found, lambda value: value):
                self._set(vat=[], **{field: sign * part.value})

    def take_number(self) -> None:
        rule = self._lesson.rules.get("number")
        spot = self._find("number", spots.matches(self._content.rows, rule.pattern), str) if rule else None
        if rule and spot and (rule.corrected or not re.match(r"[-/.]\w", spot.place.after)):  # or it is only a part
            self._take("number", "number", spot.value, spot)

    def take_date(self, field: str) -> None:
        if not (rule := self._lesson.rules.get(field)):
            return
        told = (other.day_first for other in (rule, *self._lesson.rules.values()) if other.day_first is not None)
        day_first = next(told, None)

        def day_of(spelled: FoundDate) -> date | None:
            if day_first is not None:
                return spelled.day_first if day_first else spelled.month_first
            days = {spelled.day_first, spelled.month_first} - {None}
            return days.pop() if len(days) == 1 else None

        spot = self._find(field, spots.dates(self._content.rows), day_of)
        if spot and (day := day_of(spot.value)):
            self._take(field, _DATES[field], day, spot)

    def take_fixed_values(self) -> None:
        """Repeat the corrections of what is read the same again. An IBAN is replaced only if no account has changed."""
        self._set(seller=self._lesson.supplier)
        self._clear("seller")
        for field, (as_read, right) in self._lesson.replacements.items():
            is_the_same = field != "iban" or ibans_of(self._content) == self._lesson.ibans
            if getattr(self.values, _FIXED[field]) == as_read and is_the_same:
                self._set(**{_FIXED[field]: right})
                if field == "currency" and right:
                    self._clear(field)

    def _find(self, field: str, found: Sequence[Spot[T]], value_of: Callable[[T], object]) -> Spot[T] | None:
        """The spot that the field's rule leads to. Without one, a field that was once misread is in doubt."""
        if not (rule := self._lesson.rules.get(field)):
            return None
        led_to = [spot for anchor in rule.anchors for spot in spots.at(self._content, anchor, found)]
        if len({value_of(spot.value) for spot in led_to}) == 1:
            return max(led_to, key=lambda spot: spot.place.sure)
        if rule.corrected:
            reason = Message(
                "Its {field} is not where it stood on the invoice that was corrected.", field=FIELD_NAMES[field]
            )
            self._doubt("amounts" if field in ("gross", "net", "tax") else field, reason)
        return None

    def _may_replace(self, field: str, value: object, read: object) -> bool:
        """Whether the rule's value counts. It is doubted if it differs from a sure reading that was never corrected."""
        doubted = "amounts" if field == "gross" else field
        is_unsure = read is None or any(doubt.field == doubted for doubt in self.values.doubts)
        if value == read or is_unsure or self._lesson.rules[field].corrected:
            return True
        self._doubt(
            doubted, Message("Its {field} can be {one} or {other}.", field=FIELD_NAMES[field], one=read, other=value)
        )
        return False

    def _take(self, field: str, name: str, value: object, spot: Spot[Any]) -> None:
        read = getattr(self.values, name)
        was_sure = value == read and all(doubt.field != field for doubt in self.values.doubts)
        if was_sure or not self._may_replace(field, value, read):
            return
        self._clear(field)
        words = " ".join(spot.place.row.text[: spot.place.end].split()[-6:])
        self._set(evidence=self.values.evidence | {field: words}, **{name: value})
        if not spot.place.sure:
            self._doubt(field, Message("OCR may have misread {printed}.", printed=spot.place.text))

    def _set(self, **fields: object) -> None:
        self.values = replace(self.values, **fields)

    def _clear(self, field: str) -> None:
        self._set(doubts=[doubt for doubt in self.values.doubts if doubt.field != field])

    def _doubt(self, field: str, reason: Message) -> None:
        self._set(doubts=[*self.values.doubts, Doubt(field, reason)])
