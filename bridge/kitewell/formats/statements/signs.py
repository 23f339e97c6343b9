"""Each row's amount with its sign, in whichever way an export says that money came in or went out."""

import re
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from kitewell.core.errors import Invalid
from kitewell.formats.amounts import in_cents
from kitewell.formats.statements.balances import figure_in, label_of
from kitewell.formats.statements.hints import hints
from kitewell.formats.statements.notation import MARKED, SIGNS, Amounts
from kitewell.formats.statements.records import SignCertainty, as_iban
from kitewell.formats.statements.sections import Section, account_in
from kitewell.formats.tables import Row

_REPAYMENT = re.compile(r"payment(?: received)?[ ,-]+thank you|\bzahlung\S* erhalten", re.I)
_CREDIT_MARK = re.compile(r"(?:.*[\d\s])?CR", re.I)
_DEBIT_MARK = re.compile(r"(?:.*[\d\s])?D[RB]?", re.I)
_DEBIT_TYPE = re.compile(
    r"[a-z -]*(?:lastschrift|kartenzahlung|abbuchung|entgelt|gebühr(?:en)?|direct debit|card payment|prélèvement"
    r"|abhebung|geldautomat|withdrawal|purchase|incasso|betaalautomaat)"
)
_CARD = re.compile(
    r"kreditkarte|kartenkonto|credit ?card|carte de cr[ée]dit|\bvisa\b|master ?card|\b\d{4}[ \d-]{0,3}[X*]{2}", re.I
)
"""A card's name or masked number. Current accounts name cards too, so this only ever raises a question."""


class Signs:
    """Finds the signs of a section's amounts. `dated` are the section's rows that have a date."""

    def __init__(self, section: Section, amounts: Amounts, dated: list[Row]) -> None:
        self._section, self._amounts, self._dated = section, amounts, dated
        self._columns = section.columns
        self._marked_credits = self._lines_marked_as_credits()
        self.column = None if self._marked_credits else self._sign_column()
        self.open_line: int | None = None
        """That of the oldest booking, if the balances show every sign but its own."""
        self._debit_lines = self._debits_by_balance()
        self._debit_sign = 1 if self._mostly_negative("debit") else -1
        # Some card companies count what is owed to them: a charge is positive, and a repayment negative.
        self._credit_sign = -1 if self._is_repaid_with_a_minus("credit") else 1
        self._charges_are_positive = self._columns.has("charged_as") or (
            self._is_repaid_with_a_minus("amount")
            and 2 * self._negatives("amount") <= len(dated)
            and not (self._has_transfers() or self._columns.has_a_purpose)
        )
        self.certainty = self._certainty()

    def amount(self, row: Row) -> Decimal | None:
        amount = self._read(row, "amount")
        if amount is None:
            debit, credit = self._read(row, "debit"), self._read(row, "credit")
            if debit is None and credit is None:
                return None
            return in_cents(self._debit_sign * (debit or Decimal(0)) + self._credit_sign * (credit or 0))
        if self._debit_lines is not None:
            amount = -amount if row.line in self._debit_lines else amount
        elif self._marked_credits:
            amount = amount if row.line in self._marked_credits else -amount
        elif self.column is not None and self._columns.debit_mark:
            is_debit = row.cells[self.column].casefold() == self._columns.debit_mark.casefold()
            amount = -abs(amount) if is_debit else amount
        elif self.column is not None and amount > 0:
            if (mark := row.cells[self.column].lower()) not in SIGNS:
                raise Invalid("Line {line}: {mark!r} says neither debit nor credit.", line=row.line, mark=mark[:40])
            amount *= SIGNS[mark]
        elif amount > 0 and abs(self._find(row, "debit")) == amount:
            amount = -amount  # it has no sign, and stands in the debit column too
        elif self._charges_are_positive:
            amount = -amount
        if self._columns.has("fee") and (self._columns.has("balance") or self._columns.is_assigned):
            amount -= abs(self._read(row, "fee") or Decimal(0))
        return amount

    def _read(self, row: Row, role: str) -> Decimal | None:
        return self._amounts.read(self._section.cell(row, role), row.line)

    def _find(self, row: Row, role: str) -> Decimal:
        cell = self._section.cell(row, role)
        return (cell and self._amounts.find(cell)) or Decimal(0)

    def _wording(self, row: Row) -> str:
        return " ".join(row.cells[index] for index in (*self._columns.all_of("text"), *self._columns.free_text))

    def _negatives(self, role: str) -> int:
        return sum(self._find(row, role) < 0 for row in self._dated)

    def _mostly_negative(self, role: str) -> bool:
        figures = [amount for row in self._dated if (amount := self._find(row, role))]
        return 2 * sum(amount < 0 for amount in figures) >= len(figures)

    def _certainty(self) -> SignCertainty:
        """How sure the signs are.

        Most of a card's bookings are charges, so only many positive amounts raise a doubt.
        """
        if self.open_line:
            return "oldest open"
        if self._may_count_a_debt():
            return "doubtful"
        if self._states_its_signs():
            return "stated"
        positives, negatives = len(self._positives), self._negatives("amount")
        of_a_card = self._is_of_a_card()
        if not of_a_card and (self._has_transfers() or as_iban(account_in(self._section.above))):
            return "stated"
        if not positives or positives < negatives:
            return "assumed"
        repaid = any(_CARD.search(" ".join(row.cells)) for row in self._dated if self._find(row, "amount") < 0)
        if positives == negatives and not (of_a_card or repaid or self._is_balanced()):
            return "assumed"
        likely = (of_a_card or repaid) and positives >= max(3, 2 * negatives) and not self._has_transfers()
        return "likely charges" if likely else "doubtful"

    def _may_count_a_debt(self) -> bool:
        """Whether the balance may be a card's. It then proves the amounts, but not which way they go."""
        columns = self._columns
        is_owed = columns.balance_kind == "owed"
        if (columns.is_assigned and columns.has("debit")) or not columns.has("balance") or self.column is not None:
            return False
        if columns.has("debit", "credit") and not columns.has("amount"):
            out, into = columns.all_of("debit")[0], columns.all_of("credit")[0]
            is_named = "debit" in hints(columns.header[out]) or "debit" not in columns.found
            return not is_named and (out > into) != is_owed and not self._negatives("debit")
        repaid = any(_REPAYMENT.search(" ".join(row.cells)) for row in self._dated if self._find(row, "amount") < 0)
        unexplained = is_owed or not (any(columns.header) or columns.has("iban") or self._debit_lines)
        return repaid or (unexplained and len(self._positives) > 2 * self._negatives("amount"))

    def _debits_by_balance(self) -> set[int] | None:
        """The lines that lower the balance, in a table with no signs. None for any other table."""
        columns = self._columns
        if not columns.has("amount", "balance") or columns.has("debit") or self.column is not None:
            return None
        if self._marked_credits or self._negatives("amount") or any(map(self._is_marked, self._dated)):
            return None
        if any(cell.startswith("+") for cell in self._section.column("amount")):
            return None
        rows = [row for row in self._positives if self._section.cell(row, "balance")]
        for order in (rows, rows[::-1]):
            changes = {b.line: self._find(b, "balance") - self._find(a, "balance") for a, b in pairwise(order)}
            if order and all(abs(changes[row.line]) == self._find(row, "amount") for row in order[1:]):
                debits = {line for line, change in changes.items() if change < 0}
                if (sign := self._sign_of_oldest(order, debits)) is None and debits:
                    self.open_line = order[0].line
                return debits | {order[0].line} if sign == -1 else debits or None
        return None

    def _sign_of_oldest(self, rows: list[Row], debits: set[int]) -> int | None:
        """By the opening balance, by a word such as `Lastschrift`, or by a column that tells the other rows apart."""
        oldest, *others = rows
        amount, balance = self._find(oldest, "amount"), self._find(oldest, "balance")
        for row in (*self._section.above, *self._section.rows):
            if "opening" in map(label_of, row.cells) and (opening := figure_in(row, self._amounts)) is not None:
                return {amount: 1, -amount: -1}.get(balance - opening)
        for index, cell in enumerate(map(str.lower, oldest.cells)):
            if len(cell) > 3 and (sign := -1 if _DEBIT_TYPE.fullmatch(cell) else SIGNS.get(cell)):
                return sign
            marks = {(row.cells[index].lower(), row.line in debits) for row in others if index < len(row.cells)}
            if len(marks) == len(dict(marks)) == len({is_debit for _, is_debit in marks}) == 2 and cell in dict(marks):
                return -1 if dict(marks)[cell] else 1
        return {amount: 1, -amount: -1}.get(balance)

    def _states_its_signs(self) -> bool:
        if self._charges_are_positive or self._marked_credits or self.column is not None or self._debit_lines:
            return True
        if self._columns.has("debit") or not self._columns.has("amount"):
            return True
        cell = self._section.cell
        return any(
            cell(row, "amount").startswith("+")
            or self._is_marked(row)
            or _REPAYMENT.search(self._wording(row))
            or as_iban(cell(row, "iban")) not in (None, self._only_iban)
            for row in self._positives
        )

    @cached_property
    def _positives(self) -> list[Row]:
        """Without a first or a last row that states a balance."""
        ends = {row.line for row in (*self._dated[:1], *self._dated[-1:]) if any(map(label_of, row.cells))}
        return [row for row in self._dated if self._find(row, "amount") > 0 and row.line not in ends]

    @cached_property
    def _only_iban(self) -> str | None:
        """The IBAN that all of several rows share.

        It is the account's own, or that of the account that settles a card.
        """
        ibans = set(self._section.column("iban"))
        return as_iban(ibans.pop()) if len(ibans) == 1 < len(self._dated) else None

    def _has_transfers(self) -> bool:
        """Whether positive rows have what a card's charges lack: a balance, a payer, or a party and a purpose."""
        roles = ["balance", "payer", *(["name", "payee", "iban"] if self._columns.has_a_purpose else [])]
        return any(self._section.cell(row, role) for role in roles for row in self._positives)

    def _is_balanced(self) -> bool:
        """Whether the amounts cancel out, as a card's charges and their repayment do."""
        return not sum(self._find(row, "amount") for row in self._dated)

    def _is_marked(self, row: Row) -> bool:
        return MARKED.fullmatch(self._section.cell(row, "amount")) is not None

    def _lines_marked_as_credits(self) -> set[int]:
        """The lines marked `CR`, in a table that marks only credits. Empty for any other table."""
        amount = self._columns["amount"]
        if amount is None or self._columns.has("debit"):
            return set()
        indexes = {amount, amount + 1, *self._columns.all_of("sign")}
        marks = {row.line: [row.cells[index] for index in indexes if index < len(row.cells)] for row in self._dated}
        credits = {line for line, cells in marks.items() if any(map(_CREDIT_MARK.fullmatch, cells))}
        if not credits or self._negatives("amount"):
            return set()
        return set() if any(_DEBIT_MARK.fullmatch(cell) for cells in marks.values() for cell in cells) else credits

    def _is_of_a_card(self) -> bool:
        """Whether the table is a card's. A current account's table names a card only beside some of its bookings."""
        titles = (cell for row in self._section.above for cell in row.cells)
        if any(map(_CARD.search, {*titles, *self._section.column("account"), *self._section.column("any_account")})):
            return True
        return self._columns.has("card") and all(self._section.cell(row, "card") for row in self._positives)

    def _is_repaid_with_a_minus(self, role: str) -> bool:
        if self._columns.has("balance") or not self._columns.has(role):
            return False
        repayments = (row for row in self._dated if _REPAYMENT.search(self._wording(row)))
        return any(self._find(row, role) < 0 for row in repayments)

    def _sign_column(self) -> int | None:
        """The column that says debit or credit. Some banks leave it without a name, or call it `Type`."""
        if self._columns.has("sign") or any(self._find(row, "amount") < 0 for row in self._dated):
            return self._columns["sign"]
        words = [set(map(str.lower, cells)) for cells in zip(*(row.cells for row in self._dated), strict=False)]
        for index, used in enumerate(words):
            if "-" not in used and used <= SIGNS.keys():
                return index
        if self._columns.has("debit") or self._columns.has("balance"):
            return None
        # Where only some rows say that money went out, the others are refused, and not taken to have come in.
        texts = {index for role in ("reference", "text", "name") for index in self._columns.all_of(role)}
        for index, used in enumerate(words):
            if index not in texts and any(len(word) > 3 and SIGNS.get(word) == -1 for word in used):
                return index
        # A column of booking types that has both credits and direct debits shows that the signs were left out.
        for index, used in enumerate(words):
            if any(len(word) > 3 and SIGNS.get(word) == 1 for word in used) and any(map(_DEBIT_TYPE.fullmatch, used)):
                return index
        return None
