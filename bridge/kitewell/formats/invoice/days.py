"""An invoice's date and its due date, among the other dates on its page."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from kitewell.core.messages import Message
from kitewell.formats.dates import FoundDate, find_dates
from kitewell.formats.invoice.countries import DAY_FIRST_IN_ENGLISH, DOLLARS, countries_in
from kitewell.formats.invoice.labels import Found, Place, above, labelled, of_an_earlier_invoice, opening, values_of
from kitewell.formats.invoice.titles import ITEMS, OTHER_PAPER
from kitewell.formats.invoice.values import Doubt
from kitewell.formats.pages.layout import Row

_ISSUED = re.compile(
    r"(?<![a-z])(?=[a-z]{2})(?:(?:rechnungs?|beleg|ausstellungs|gutschrifts?|factuur|faktura|nota|creditnota"
    r"|do[ck]ument(?:en)?|storno|korrektur|re|rg|rech|uitgifte)[ .-]*(?:datum|dat\b|tag)|(?:rechnungs|beleg)-? ?(?:/"
    r"|und|u\.) ?[a-z]+datum|(?:invoice|issue|issuing|document|bill|billing|statement|inv\.?|credit note|credit memo"
    r"|credit|tax)[ -]*"
    r"(?:date|dt\b)|tax point(?: date)?|date (?:of (?:issue|invoice)|issued)|(?:invoiced|issued)(?: on| at)?"
    r"|ausgestellt am|datum der (?:rechnung|ausstellung)|date (?:de la |de l'|de |d'|du )?(?:factur(?:e|ation)"
    r"|emission|avoir|document|edition|etablissement)|(?:emise?|etablie?|editee?) le|datum (?:van )?(?:de )?(?:factuur"
    r"|uitgifte)|(?:data|fecha) (?:de la |de |di |della |del )?(?:fa[ct]tura|emiss?ione?|expedicion|documento|doc\b)"
    r"|emessa il|data (?:de emissao|wystawienia)|datum vystaveni|fakturadat[ou]m?|date of bill)(?![a-z])"
)
_ISSUED_CUE = re.compile(r"da?t|tag|issued|invoiced|tax point|ausgestellt|em[ie]s|etabli|edite|fecha")
_DATE_WORD = re.compile(r"dat(?:e|um|ed|a)|fecha|erstellt am|created(?: (?:on|at))?|generated(?: on)?")
_DATE_ALONE = re.compile(rf"(?:^|(?<=\t)|(?<=[\d,|·•/-] )|(?<= )(?=dat(?:e|um):))(?:{_DATE_WORD.pattern})(?![a-z])")
_AFTER_NUMBER = re.compile(r"[\s,-]*(?:/|vom|von|du|en date du|of|dated|from|van|d\.d\.?|dd\.?|del|de fecha)\s+")
_DATED_HEADING = re.compile(r"(?:rechnung|invoice|facture|factuur) (?:vom|du|of|dated|van)")
_PAID_ON = re.compile(
    r"date paid|receipt date|paid (?:on|date|at)|(?:payment|transaction|purchase|sale) date|date of (?:payment"
    r"|purchase|sale)"
)
_TOWN = re.compile(
    r"(?:fait )?(?:a )?[a-z][a-z .'/()-]{1,30}(?:, ?| (?=den |le ))(?:den |le |am |the |op |a |li )?|le |den "
)
_DUE = re.compile(
    r"(?<![a-z])(?=[a-z]{2})(?:fallig(?:keit(?:sdatum|stag)?)?|zahlungs(?:ziel|frist|termin)|(?:zahlbar|zahlen"
    r"|uberweisen) .{0,50}?bis|zahlbar bis|zahlung bis|netto bis|ohne abzug bis|due(?: date)?|date due|(?:pay|payable"
    r"|payment) (?:by|before|until)|(?:date d')?echeance|date limite(?: de [a-z]+)?|(?:payer|regler|payable"
    r"|reglement) (?:avant|au plus tard|pour)|verval(?:datum|dag)|(?:betalen|voldoen|betaling) (?:voor|uiterlijk)"
    r"|uiterste betaaldatum|betaaltermijn|scadenza|entro il|vencimiento|bis(?=(?: zum)? \S+ (?:netto|ohne abzug)))"
    r"(?: (?:am|bis|zum|spatestens|on|by|le|au|op))*(?![a-z])"
)
_DUE_CUE = re.compile(r"fallig|zahl|bis|due|pay|echeance|limite|regle|verval|beta|voldoen|scadenza|entro|vencim")
_OTHER = re.compile(
    r"liefer|leistung|bestell|auftrag|zeitraum|fallig|zahl|deliver|ship|order|due|period|service|paid|livr|command"
    r"|echeance|prestation|lever|verval|betaal|beschreibung|bezeichnung|description|designation|omschrijving|menge|qty"
    r"|quantit|aantal|stunden|hours|uren|heures|ordine|consegna|scadenza|pedido|entrega|vencim|prochain|nachst|next"
    r"|valid|gultig|expir|until|\bbis\b|termin|\bstart|\bend\b|check|arriv|reise|birth|geboren|since|seit|vertrag"
    r"|contract"
    r"|angebot|quot|\bpay|code"
)
_NO_INVOICE = re.compile(
    r"(?:(?:ihre?|your|votre|uw|buyer's|purchase) )?(?:lieferschein|bestell|auftrag|order|delivery|commande|pakbon)"
)
_CITED = re.compile(r"(?:original|ursprung|oorspronk|previous|\bab|\bnach|from|after|\bna)[a-z]*\W*$")
_NOT_THIS_ONE = re.compile(r"\b(?:next|last|prior|nachste|letzte|vorherige|prochaine|derniere|volgende|vorige)\w* $")
_TIME = re.compile(r",? (?:um )?\d\d?:\d\d")
_MONTH_FIRST_WITH_DOTS = re.compile(r"(?<![\d.])(?:0?[1-9]|1[0-2])\.(?:1[3-9]|2\d|3[01])\.20\d\d\b|[Ss]ales [Tt]ax")
_OF_AN_INVOICE = re.compile(r"rechnung|invoice|fa[ct]tu", re.IGNORECASE)
_UNTIL = re.compile(r" ?(?:-|bis(?: zum)?|to|through|au|t/m|tot) ?(?:\d\d?[./ -]|[a-z]+ \d\d?,)")
_IN_DIGITS = re.compile(r"[-/] ?\d\d? ?[-/]")
_WEEKDAY = re.compile(r"(?:[a-z]+(?:tag|woch|day|di|dag|che)|[a-z]{2,3}\.?),? (?=\d|[a-z]+ \d)")
_LONGEST_TERM = 130
_NOT_ENGLISH = re.compile(r"rechnung|gutschrift|fa[ct]tur|factuur|avoir|creditnota|credito")
_AMERICAN = re.compile(
    r"\b[A-Z]{2},? \d{5}(?:-\d{4})?\b(?! [A-Z][a-zäöü])|\bUSA\b|United States|\$|USD|[Ss]ales [Tt]ax"
)


class Days(NamedTuple):
    issued: Found[date] | None
    due: Found[date] | None
    doubts: list[Doubt]


def read_days(
    rows: Sequence[Row], text: str, allowed: int | None, number: Found[str] | None, by_ocr: bool, refers_back: bool
) -> Days:
    """`allowed` is the days to pay it in, by its terms.

    A credit note or a correction `refers_back`: an invoice date on it may be that of the first invoice.
    """
    due = sorted(_due_dates(rows), key=lambda found: found.rank)
    found = list(_issue_dates(rows, number))
    if refers_back:
        found = [f._replace(rank=3) if f.rank == 0 and _OF_AN_INVOICE.search(f.evidence) else f for f in found]
    if by_ocr or all(candidate.rank for candidate in found):
        found += _unlabelled_dates(rows, {day.place for day in due})
    found.sort(key=lambda candidate: candidate.rank)
    day_first, proven = _order(text, [candidate.value for candidate in (*found[:1], *due[:1])], allowed)

    def settled(candidate: Found[FoundDate]) -> Found[date]:
        first, second = candidate.value.day_first, candidate.value.month_first
        day = (first or second) if day_first else (second or first)
        assert day
        return Found(day, candidate.place, candidate.evidence, candidate.rank)

    days, deadline = list(map(settled, found)), max(map(settled, due), key=lambda f: f.value, default=None)
    if not days:
        return Days(None, deadline, [Doubt("issueDate", Message("No invoice date was found."))])
    best, spelled, reason = days[0], found[0].value, None
    worst = 3 if refers_back and best.rank == 2 else 2 if best.rank == 1 else best.rank
    if rival := next((day for day in days if day.rank <= worst and day.value != best.value), None):
        reason = Message("The date can be {day} or {other}.", day=best.value, other=rival.value)
    elif best.rank > 3:
        reason = Message("No date is labelled as the invoice's; {day} is the first on the page.", day=best.value)
    elif not proven and spelled.day_first and spelled.month_first and spelled.day_first != spelled.month_first:
        reason = Message(
            "The date {printed} can be {day} or {other}.",
            printed=best.place.text,
            day=spelled.day_first,
            other=spelled.month_first,
        )
    elif _may_be_american(best, text):
        reason = Message("The date {printed} may have the month first.", printed=best.place.text)
    elif by_ocr and not any(day.place.sure and day.value == best.value for day in days):
        reason = Message("OCR may have misread the date {printed}.", printed=best.place.text)
    doubts = [Doubt("issueDate", reason)] if reason else []
    if deadline is None and allowed is not None:
        deadline = Found(best.value + timedelta(allowed), best.place, f"{allowed} days after the invoice's date")
    elif deadline and by_ocr and not deadline.place.sure and (deadline.value - best.value).days != allowed:
        doubts.append(
            Doubt("dueDate", Message("OCR may have misread the due date {printed}.", printed=deadline.place.text))
        )
    return Days(best, deadline, doubts)


def _may_be_american(day: Found[date], text: str) -> bool:
    """Whether a date with dots may have the month first, as on a few American pages."""
    open_to_it = day.value.month != day.value.day <= 12 and re.match(r"\d\d?\.\d\d?\.", day.place.text)
    return bool(open_to_it and _MONTH_FIRST_WITH_DOTS.search(text) and not _NOT_ENGLISH.search(text.lower()))


def _issue_dates(rows: Sequence[Row], number: Found[str] | None) -> Iterator[Found[FoundDate]]:
    for index, label, _ in labelled(rows, _ISSUED, _ISSUED_CUE):
        if _NOT_THIS_ONE.search(label.before) or of_an_earlier_invoice(rows, index, label):
            continue
        cited = _CITED.search(label.before)
        of_supply = label.folded.startswith("tax")  # a tax point counts where no invoice date is given
        rank = 4 if cited else 1 if of_supply else 0
        yield from (found._replace(rank=rank) for found in values_of(rows, index, label, _date))
    for index, row in enumerate(rows):
        start = row.text.find(number.value) if number and len(number.value) > 2 else -1
        start = number.place.start if number and start < 0 and row is number.place.row else start
        if number and start >= 0 and (word := _AFTER_NUMBER.match(row.folded, start + len(number.value))):
            label = Place(row, start, word.end() - 1)
            rank = 1 if number.rank < 4 else 4
            yield from (found._replace(rank=rank) for found in values_of(rows, index, label, _date, below=False))
    top = _top(rows)
    for index, label, _ in opening(top, _DATED_HEADING):
        yield from (found._replace(rank=1) for found in values_of(top, index, label, _date))
    for index, label, _ in opening(top, _PAID_ON):
        yield from (found._replace(rank=3) for found in values_of(top, index, label, _date))
    for index, label, _ in labelled(top, _DATE_ALONE, _DATE_WORD):
        beside = label.row.folded[: label.start].rsplit("\t", 3)[-3:]
        of_another = _OTHER.search(label.before[-40:]) or (label.folded == "dated" and label.before)
        in_its_block = any(OTHER_PAPER.fullmatch(cell.strip(": ")) for cell in above(top, index, label, 2))
        with_number = number and (label.row is number.place.row or number.evidence[:6] in label.row.text)
        near_another = not with_number and any(_NO_INVOICE.match(cell) and "dat" not in cell for cell in beside)
        qualified = re.search(r"[a-z] $", label.before) and not with_number
        for found in values_of(top, index, label, _date, below=not ITEMS.search(label.row.folded)):
            foreign = of_another or in_its_block or qualified or (near_another and found.place.row is not label.row)
            yield found._replace(rank=4 if foreign else 3 if near_another else 2)


def _unlabelled_dates(rows: Sequence[Row], due: set[Place]) -> Iterator[Found[FoundDate]]:
    top = _top(rows)
    undue = [
        (index, day, place)
        for index, row in enumerate(top)
        for day in find_dates(row.text)
        if (place := Place(row, day.start, day.end)) not in due
    ]
    header = next((i for i, row in enumerate(top) if ITEMS.search(row.folded) and "\t" in row.text), len(top))
    only = len({day[2:] for index, day, _ in undue if index < header} or {day[2:] for _, day, _ in undue}) == 1
    for index, day, place in undue:
        bare = not place.after.strip(" .") and not _OTHER.search(place.row.folded[: place.start])
        if index > header and "\t" in place.row.text:
            rank = 6  # an item's
        elif bare and (_TOWN.fullmatch(place.before) or _is_the_senders_town(top, place.before)):
            rank = 2
        elif only and _TIME.match(place.after) and not re.search(r"[a-z]\W*$", place.row.folded[: place.start]):
            rank = 3  # as a till prints it
        elif bare and index < 15 and place.text == place.row.text and not above(top, index, place, 1):
            rank = 3  # as a letter has it
        else:
            heading = top[index - 1].folded if index else ""
            is_unlabelled = not _OTHER.search(" ".join(above(top, index, place, 1)) if place.before else heading)
            is_the_one = only and is_unlabelled and index < header and len(place.before.split()) < 4
            rank = 6 if not bare else 3 if is_the_one else 5
        yield Found(day, place, place.row.text[place.row.cell_at(place.start)[0] : place.end], rank)


def _is_the_senders_town(rows: Sequence[Row], before: str) -> bool:
    town = before.strip()
    return len(town) > 2 and any(re.search(rf"\d{{4}} {re.escape(town)}\b", row.folded) for row in rows)


def _top(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows[:60] if row.page == rows[0].page]


def _due_dates(rows: Sequence[Row]) -> Iterator[Found[FoundDate]]:
    for index, label, _ in labelled(rows, _DUE, _DUE_CUE):
        for found in values_of(rows, index, label, _date)[:1]:
            if "%" not in label.folded + re.split("[,;]", found.place.after)[0] + re.split("[,;]", label.before)[-1]:
                yield found


def _date(row: Row, start: int) -> tuple[FoundDate, Place] | None:
    weekday = _WEEKDAY.match(row.folded, start)
    for begin in (start, *([weekday.end()] if weekday else [])):
        day = next(find_dates(row.text[begin : begin + 40].replace("\t", " ")), None)
        if day and day.start == 0 and not _UNTIL.match(row.folded, begin + day.end):
            return day, Place(row, begin, begin + day.end)
    return None


def _order(text: str, dates: list[FoundDate], allowed: int | None) -> tuple[bool, bool]:
    """Whether `03/04/2026` has the day first here, and whether the page proves that."""
    if all(day.day_first == day.month_first for day in dates):
        return True, True
    spelled = (day for line in text.splitlines() if _IN_DIGITS.search(line) for day in find_dates(line))
    telling = {bool(day.day_first) for day in spelled if not (day.day_first and day.month_first)}
    lower = text.lower()
    if _NOT_ENGLISH.search(lower) and not re.search("invoice|credit note", lower):
        return True, False not in telling
    if len(telling) == 1:
        return telling.pop(), True
    if len(dates) == 2:
        issued, due = dates
        readings = {True: (issued.day_first, due.day_first), False: (issued.month_first, due.month_first)}
        spans = {order: (end - start).days for order, (start, end) in readings.items() if start and end}
        agreed = [order for order, span in spans.items() if span == allowed]
        if len(fitting := agreed or [order for order, span in spans.items() if 0 <= span <= _LONGEST_TERM]) == 1:
            return fitting[0], True
    countries = set(countries_in(text))
    if countries and countries <= DAY_FIRST_IN_ENGLISH and not telling and "USD" not in text:
        return True, "$" not in text or not countries.isdisjoint(DOLLARS)
    american = bool(_AMERICAN.search(text))
    return not american, not american and not telling and bool(re.search(r"£|\bgbp\b|rechnung|factu", lower))
