"""Reads the rows of a bank's export, once the roles of its columns are known."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from kitewell.core.errors import Invalid
from kitewell.formats.statements.assignment import DateOrder
from kitewell.formats.statements.balances import (
    Label,
    Step,
    after_booking,
    between_balances,
    figure_in,
    label_of,
    running,
)
from kitewell.formats.statements.narrative import in_one_cell
from kitewell.formats.statements.notation import Amounts, currency_in, read_dates
from kitewell.formats.statements.records import Entry, Statement, as_iban, stated
from kitewell.formats.statements.sections import Section, account_in, with_continuations
from kitewell.formats.statements.signs import Signs
from kitewell.formats.tables import Row, column_key

_NOT_BOOKED = re.compile(
    r"(?:umsatz |noch |opérations )?(?:vorgemerkt|vormerkung|nicht gebucht|offen|ausstehend|reserviert|abgelehnt"
    r"|in bearbeitung|fehlgeschlagen|abgebrochen|pending|processing|reserved|reverted|declined|rejected|failed"
    r"|cancell?ed|en attente|en cours|à venir|refusé|annulé|in behandeling|gereserveerd|geweigerd|reserver(?:at|t|et)"
    r"|preliminär|prel\.?|pendiente|pendente|retenido|non contabilizzato|autorizzato|blokada|oczekująca|authori[sz]ed)"
    r"(?:e|en)?(?: (?:ums(?:ä|ae)tze|buchungen|transactions))?:?",
    re.IGNORECASE,
)
_BANKS_OWN_NUMBER = re.compile(r"'?\d{9,}'?")
_NUMERIC_DATE = re.compile(r"\b\d\d?/\d\d?/\d{4}\b")
_WORD = re.compile(r"[^\W\d_]{4}")
_TELLING = re.compile(r"[^\W\d_]\w*.{2}|\d{6}")
"""A cell that is more than a mark or a row's number, which differs between two exports."""
_OTHER_CELLS_LENGTH = 4000
_KEPT_ROLES = ("reference", "text", "invoice", "name", "payer", "payee", "fee")


def read_section(section: Section, format: str, date_order: DateOrder | None) -> list[Statement]:
    """A statement for each account and currency in a table."""
    return list(_Reader(with_continuations(section), date_order).statements(format))


class _Reader:
    """Reads one section of an export."""

    def __init__(self, section: Section, date_order: DateOrder | None) -> None:
        self._above, self._columns, self._rows = section
        self._cell, self._column, columns = section.cell, section.column, section.columns
        figures = [cell for role in ("amount", "debit", "credit", "balance") for cell in self._column(role)]
        titled = (cell for row in self._above if any(map(label_of, row.cells)) for cell in row.cells)
        self._amounts = Amounts(figures, beside=titled)
        british = columns.currency == "GBP" or "GBP" in self._column("currency") or any("£" in c for c in figures[:50])
        day_first = columns.day_first or british or self._amounts.mark == ","
        period = (word for row in self._above for cell in row.cells for word in _NUMERIC_DATE.findall(cell))
        self._dates = read_dates(self._column("date"), self._column("value_date"), date_order, day_first, period)
        self._fill_in_dates()
        self._dated = [row for row in self._rows if self._dates.get(self._cell(row, "date"))]
        self._signs = Signs(section, self._amounts, self._dated)
        self._pieces = {role: columns.pieces(role) for role in ("reference", "text", "name", "payer", "payee")}
        self._pieces["invoice"] = columns.all_of("invoice")[: None if "invoice" in columns.found else 1]
        self._ibans = columns.pieces("iban")[: None if columns.own_account else 1]
        names = [name for name in self._column("name") if name]
        if all(map(as_iban, names)):  # `Counterparty` beside `Name` is empty, or holds IBANs
            self._ibans = columns.all_of("name")[:1] if names else self._ibans
            self._pieces["name"] = columns.all_of("name")[1:2]
        if own_iban := self._own_iban():
            self._ibans = []
        self._account = account_in(self._above) or own_iban or columns.own_account
        self._kept = sorted({*columns.unknown, *(index for role in _KEPT_ROLES for index in columns.all_of(role))})
        if columns.has("text") and self._has_the_banks_own_references():
            self._pieces["reference"] = columns.pieces("text") + columns.pieces("reference")
        self._stated: dict[Label, Decimal] = {}

    def statements(self, format: str) -> Iterator[Statement]:
        booked: dict[tuple[str | None, str | None], list[tuple[Entry, Step]]] = {}
        account, pending, among_pending = self._account, 0, False
        if len(named := set(self._column("any_account")) - {""}) == 1:
            account = account or named.pop()
        for row in self._above:
            self._note_balance(row)
            among_pending = _heading(row, among_pending)
        for row in self._rows:
            dated = bool(self._dates.get(self._cell(row, "date")))
            if self._note_balance(row, dated):
                continue
            if not dated and not any(re.search(r"[1-9]", self._cell(row, r)) for r in ("amount", "debit", "credit")):
                among_pending = _heading(row, among_pending)
            elif among_pending or self._is_pending(row, dated):
                pending += 1
            elif dated or sum(bool(cell) and not self._amounts.find(cell) for cell in row.cells) > 1:  # no bare total
                entry, step = self._entry(row)
                booked.setdefault((self._cell(row, "account") or account, entry.currency), []).append((entry, step))
        for (own, currency), found in (booked or {(account, self._columns.currency): []}).items():
            opening, closing, fault = running([step for _, step in found])
            if opening is None and not fault and (enclosed := between_balances([step for _, step in found])):
                found, (opening, closing, _) = found[enclosed[0]], enclosed[1]
            if len(booked) <= 1 and "opening" in self._stated and not fault:
                opening = self._stated["opening"]
                closing = self._stated.get("closing", self._stated.get("balance", closing))
            elif len(booked) <= 1:
                closing = self._stated.get("closing", closing)
            open_entry = next((at for at, (_, step) in enumerate(found) if step.line == self._signs.open_line), None)
            yield Statement(
                format=format,
                layout=self._layout(),
                account=as_iban(own) or own,
                currency=currency,
                entries=[entry for entry, _ in found],
                opening=opening,
                closing=closing,
                pending=pending,
                fault=fault,
                signs="stated" if open_entry is None and self._signs.open_line else self._signs.certainty,
                open_entry=open_entry,
            )
            pending = 0

    def _layout(self) -> str:
        """It names the columns of text that were inferred, since another file of this layout may be read otherwise."""
        columns = self._columns
        found = [f" {role}{columns.all_of(role)}" for role in self._pieces if role in columns.found]
        free = f" free{columns.free_text}" if columns.free_text else ""
        return " ".join(map(column_key, columns.header))[:200] + "".join(found) + free

    def _fill_in_dates(self) -> None:
        """Some banks date only the first booking of a day. A row's own balance shows that it is a booking."""
        index, day = self._columns["date"], ""
        if index is None or not self._columns.has("balance"):
            return
        for row in self._rows:
            if self._dates.get(row.cells[index]):
                day = row.cells[index]
            elif not (row.cells[index] or self._cell(row, "value_date") or any(map(label_of, row.cells))):
                has_an_amount = any(self._amounts.find(self._cell(row, role)) for role in ("amount", "debit", "credit"))
                row.cells[index] = day if has_an_amount and self._cell(row, "balance") else ""

    def _text(self, row: Row, role: str) -> str:
        return " ".join(row.cells[index] for index in self._pieces[role]).strip()

    def _own_iban(self) -> str | None:
        """The account's own IBAN, from a column that is only called `IBAN` and has one value for several parties."""
        ibans = {self._cell(row, "iban") for row in self._dated} if self._columns.iban_may_be_own else set()
        if len(ibans) != 1:
            return None
        parties = {column_key(self._text(row, "name") or self._text(row, "payee"))[:5] for row in self._dated}
        return as_iban(ibans.pop()) if len(parties - {""}) > 1 else None

    def _has_the_banks_own_references(self) -> bool:
        """Whether a column that is only called `Reference` has a long number in every booking."""
        index = self._columns["reference"]
        if index is None or column_key(self._columns.header[index]) not in ("reference", "referenz"):
            return False
        return all(_BANKS_OWN_NUMBER.fullmatch(row.cells[index]) for row in self._dated)

    def _note_balance(self, row: Row, dated: bool = False) -> bool:
        """Whether the row states a balance or a total in place of a booking."""
        if dated and len(row.cells) - row.cells.count("") > 6:
            return False
        label = next(filter(None, map(label_of, row.cells)), None)
        if label is None or (dated and self._is_a_booking(row, label)):
            return False
        if (figure := figure_in(row, self._amounts)) is not None:
            self._stated[label] = -figure if self._columns.balance_kind == "owed" else figure
        return True

    def _is_a_booking(self, row: Row, label: Label) -> bool:
        """Whether a dated row with a balance's label is a booking.

        The label may be a shop's name, such as `New Balance`.
        """
        if (amount := self._signs.amount(row)) is None:
            return False
        if label == "balance" and self._has_an_opening and not self._columns.has("balance"):
            return False  # if it is a booking after all, the balances will not reconcile
        if label in ("balance", "total"):
            return True
        if (balance := self._amounts.find(self._cell(row, "balance"))) is not None:
            return amount not in (0, balance)
        return any(column_key(cell).startswith("newbalance") for cell in row.cells) and not self._has_an_opening

    @cached_property
    def _has_an_opening(self) -> bool:
        return any(label_of(cell) == "opening" for row in (*self._above, *self._rows) for cell in row.cells)

    def _is_pending(self, row: Row, dated: bool) -> bool:
        day = self._cell(row, "date")
        never_booked = self._cell(row, "value_date") or self._cell(row, "status").lower() == "storniert"
        if not dated and (_NOT_BOOKED.fullmatch(day) or (not day.strip("-") and never_booked)):
            return True
        if self._cell(row, "pending").lower() in ("ja", "yes", "true"):
            return True
        if effect := self._cell(row, "effect"):
            return column_key(effect) == "memo"
        return any(_NOT_BOOKED.fullmatch(self._cell(row, role)) for role in ("status", "value_date"))

    def _entry(self, row: Row) -> tuple[Entry, Step]:
        width = max(len(self._columns.header), (self._signs.column or 0) + 1)
        if any(row.cells[width:]):
            raise Invalid("Line {line} has more cells than the header. Export the statement again.", line=row.line)
        if not (day := self._dates.get(self._cell(row, "date"))):
            raise Invalid("Line {line}: {cell!r} is not a date.", line=row.line, cell=self._cell(row, "date")[:40])
        if (amount := self._signs.amount(row)) is None:
            raise Invalid("Line {line} has a date but no amount. The file may be cut off.", line=row.line)
        cells, pieces = row.cells, self._pieces
        side = "payer" if amount > 0 and self._columns.has("payer") else "payee"
        party = pieces["name"] if self._text(row, "name") else pieces[side]
        purpose = pieces["reference"] if self._text(row, "reference") else pieces["text"] + pieces["invoice"]
        purpose = purpose or [index for index in self._columns.free_text if _TELLING.search(cells[index])]
        name, parsed = (
            " ".join(cells[index] for index in party),
            in_one_cell(" ".join(cells[i] for i in purpose).strip()),
        )
        currency = next(filter(None, (self._cell(row, role) for role in ("currency", "amount", "debit", "credit"))))
        other_cells = [cell for index in self._kept if (cell := cells[index]) and index not in party + purpose]
        words = None if name.strip() or parsed.reference else stated(" ".join(filter(_WORD.search, other_cells)))
        ibans = (as_iban(cells[index]) for index in self._ibans)
        entry = Entry(
            date=day,
            amount=amount,
            currency=self._columns.currency or currency_in(currency),
            counterparty=stated(name) or parsed.counterparty,
            iban=next((iban for iban in ibans if iban and iban != self._columns.own_account), parsed.iban),
            reference=parsed.reference or words,
            end_to_end_id=stated(self._cell(row, "end_to_end_id")) or parsed.end_to_end_id,
            value_date=self._dates.get(self._cell(row, "value_date")),
            bank_reference=stated(self._cell(row, "bank_reference")),
            other_cells=" | ".join(other_cells)[:_OTHER_CELLS_LENGTH] or None,
        )
        balance = self._amounts.read(self._cell(row, "balance"), row.line)
        return entry, Step(row.line, day, amount, after_booking(balance, amount, self._columns.balance_kind))


def _heading(row: Row, among_pending: bool) -> bool:
    """Whether the rows below this one are pending. Only a heading of a few words changes that."""
    text = " ".join(row.cells).strip()
    if sum(map(bool, row.cells)) > 1 or len(text.split()) > 5:
        return among_pending
    return bool(_NOT_BOOKED.fullmatch(text))
