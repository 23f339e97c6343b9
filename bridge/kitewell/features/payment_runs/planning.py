"""Chooses what a run pays: the invoices that are due, with their cash discounts and less credit notes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from functools import cache, partial

from kitewell.core.project import Project
from kitewell.features.invoices import open_items, supplier_history
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.open_items import OpenItem
from kitewell.features.payment_runs import instructions, store
from kitewell.features.payment_runs.records import Item, LeftOut, Plan, PlannedTransfer, Terms, supplier_mark
from kitewell.features.payments.settling import invoices_in_doubt
from kitewell.formats import sepa
from kitewell.formats.invoice.values import letters_and_digits
from kitewell_shared.transactions import Reader

MAX_TRANSFERS = 10_000
_NOTHING = Decimal("0.00")


def plan(db: Reader, project: Project, terms: Terms) -> Plan:
    return _Planner(db, project, terms).plan(open_items.payable_by(db, terms.due_by))


def plan_again(db: Reader, project: Project, terms: Terms, proposed: Sequence[PlannedTransfer]) -> Plan:
    """What would be proposed now for the invoices of these transfers, less any credit note that has come since."""
    ids = {item.invoice_id for transfer in proposed for item in transfer.items}
    if len(proposed) < MAX_TRANSFERS:  # a full run may have left credit notes out
        ids |= {credit.invoice_id for credit in open_items.credit_notes(db, "incoming")}
    return _Planner(db, project, terms).plan(
        item for item in open_items.with_ids(db, ids) if item.direction == "incoming"
    )


class _Planner:
    def __init__(self, db: Reader, project: Project, terms: Terms) -> None:
        self._terms = terms
        self._db, self._project = db, project
        self._instructions: dict[str, instructions.Instruction] = {}
        self._in_doubt: set[str] = set()
        self._excluded = set(terms.excluded_suppliers)
        self._is_cleared_iban = cache(partial(supplier_history.is_cleared_iban, db))
        self._is_valid_iban = cache(sepa.is_iban)
        self._was_paid = cache(lambda iban: store.has_paid(db, iban) or supplier_history.was_paid_before(db, iban))
        self._left_out: list[LeftOut] = []

    def plan(self, candidates: Iterable[OpenItem]) -> Plan:
        due = [item for item in candidates if self._is_due(item)]
        ids = [item.invoice_id for item in due]
        bound, self._instructions = store.bound(self._db, ids), instructions.of_invoices(self._db, ids)
        self._in_doubt = invoices_in_doubt(self._db, ids)
        chosen = []
        for item in due:
            if bound.get(item.invoice_id) == "pending" or (item.expense and not self._is_to_repay(item)):
                continue
            if reason := "paid_in_run" if item.invoice_id in bound else self._obstacle(item):
                self._leave_out([item], reason)
            else:
                chosen.append(item)
        groups = [group for items in _by_supplier(chosen) for group in self._set_off(items)]
        groups.sort(key=self._urgency)
        for group in groups[MAX_TRANSFERS:]:
            self._leave_out(group, "run_full")
        transfers = []
        for group in groups[:MAX_TRANSFERS]:
            transfer = self._transfer(group)
            if transfer.amount > sepa.MAX_AMOUNT:
                self._leave_out(group, "too_large")
            else:
                transfers.append(transfer)
        return Plan(self._terms, sorted(transfers, key=lambda each: each.payee.casefold()), self._left_out)

    def _is_due(self, item: OpenItem) -> bool:
        """An invoice is also paid early if its cash discount would end before the next run."""
        return item.is_credit or item.expense or self._pay_by(item) <= self._terms.due_by

    def _pay_by(self, item: OpenItem) -> date:
        return min([item.due_date or date.min, *(until for _, _, until in self._discount_terms(item))])

    def _urgency(self, group: Sequence[OpenItem]) -> date:
        return min(self._pay_by(item) for item in group if not item.is_credit)

    def _is_to_repay(self, item: OpenItem) -> bool:
        instruction = self._instructions.get(item.invoice_id)
        return instruction is not None and instruction.iban is not None

    def _obstacle(self, item: OpenItem) -> str | None:
        """The code of the reason to leave it out, if there is one."""
        instruction = self._instructions.get(item.invoice_id)
        choice = instruction.choice if instruction else None
        if choice in ("hold", "maybe_collected"):
            return choice
        if not item.cleared:
            return "not_cleared"
        if item.payment_proposed or item.invoice_id in self._in_doubt:
            return "payment_seen"
        if choice != "transfer" and not item.expense:
            if item.payment_means:
                return item.payment_means
            if self._excluded and supplier_mark(item.party_key) in self._excluded:
                return "excluded"
        if item.currency != "EUR":
            return "currency"
        return None if item.is_credit else self._obstacle_of_account(item) or self._missing_approval(item)

    def _missing_approval(self, item: OpenItem) -> str | None:
        """An invoice stays cleared if the rule that asks for its approvals is set later."""
        from kitewell.features.invoices import approving  # robots' workers import this module

        if not approving.may_have_rules(self._project):
            return None
        missing = approving.missing(self._db, self._project, invoices.get(self._db, item.invoice_id))
        return "not_approved" if missing else None

    def _obstacle_of_account(self, item: OpenItem) -> str | None:
        name, iban = self._payee(item)
        if not iban:
            return "no_iban"
        if iban in self._terms.own_ibans:
            return "own_iban"
        if not self._is_valid_iban(iban):
            return "invalid_iban"
        if not sepa.reaches(iban):
            return "not_sepa"
        if not name:
            return "no_name"
        if not item.expense and not self._is_cleared_iban(item.party_key, item.seller_vat_id, iban):
            return "iban_not_cleared"
        return None

    def _payee(self, item: OpenItem) -> tuple[str, str]:
        instruction = self._instructions[item.invoice_id] if item.expense else None
        name, iban = (instruction.payee, instruction.iban) if instruction else (item.seller, item.iban)
        return sepa.bank_text(name or "", sepa.MAX_NAME), letters_and_digits(iban or "")

    def _set_off(self, items: Sequence[OpenItem]) -> list[list[OpenItem]]:
        """The items of each transfer to one supplier.

        Each invoice gets its own, but the credit notes share one with as many invoices as it takes to exceed them.
        """
        credits, debts = [item for item in items if item.is_credit], [item for item in items if not item.is_credit]
        if not credits:
            return [[debt] for debt in debts]
        debts.sort(key=lambda debt: (not debt.credited_by(credits), -debt.open))
        for account in dict.fromkeys(map(self._payee_iban, debts)):
            together: list[OpenItem] = []
            balance = sum(credit.open for credit in credits)
            for debt in (debt for debt in debts if self._payee_iban(debt) == account):
                together.append(debt)
                balance += debt.open - self._discount(debt, credits)
                if balance > 0:
                    taken = {each.invoice_id for each in together}
                    return [[*together, *credits], *([other] for other in debts if other.invoice_id not in taken)]
        self._leave_out(debts, "covered")
        return []

    def _payee_iban(self, item: OpenItem) -> str:
        return self._payee(item)[1]

    def _transfer(self, group: Sequence[OpenItem]) -> PlannedTransfer:
        credits = [item for item in group if item.is_credit]
        discounts = [self._discount(item, credits) for item in group]
        items = [Item(item.invoice_id, item.open - off, off) for item, off in zip(group, discounts, strict=True)]
        name, iban = self._payee(group[0])
        reference = self._instructions[group[0].invoice_id].reference if group[0].expense else _reference(group)
        return PlannedTransfer(
            payee=name,
            iban=iban,
            amount=sum((item.amount for item in items), _NOTHING),
            reference=sepa.bank_text(reference or "", sepa.MAX_REFERENCE),
            items=items,
            first_payment=not self._was_paid(iban),
        )

    def _discount_terms(self, item: OpenItem) -> Iterator[tuple[Decimal, Decimal, date]]:
        """The rate, base and last day of each discount that holds when the bank pays, on a wholly open invoice."""
        if self._terms.cash_discounts and item.open == item.payable > 0 and not item.expense:
            for terms in item.cash_discounts:
                if terms.until and terms.until >= self._terms.execute_on and 0 < terms.percent < 100:
                    yield terms.percent, min(abs(terms.base or item.payable), item.payable), terms.until

    def _discount(self, item: OpenItem, credits: Sequence[OpenItem]) -> Decimal:
        """The best discount. There is none on the part that a credit note has taken back."""
        left = max(item.open - item.credited_by(credits), _NOTHING)
        amounts = (min(base, left) * percent / 100 for percent, base, _ in self._discount_terms(item))
        best = max(amounts, default=_NOTHING).quantize(_NOTHING, ROUND_HALF_UP)
        return best if best < item.open else _NOTHING

    def _leave_out(self, items: Iterable[OpenItem], reason: str) -> None:
        self._left_out += (LeftOut(item.invoice_id, reason, item.open, item.currency) for item in items)


def _by_supplier(items: Sequence[OpenItem]) -> Iterable[list[OpenItem]]:
    """A supplier is known by its VAT id, or by its name where an item has none. An expense stands alone."""
    vat_ids = {item.party_key: letters_and_digits(item.seller_vat_id) for item in items if item.seller_vat_id}
    suppliers: dict[str, list[OpenItem]] = defaultdict(list)
    for item in items:
        key = letters_and_digits(item.seller_vat_id or "") or vat_ids.get(item.party_key) or item.party_key
        suppliers[item.invoice_id if item.expense else key].append(item)
    return suppliers.values()


def _reference(group: Sequence[OpenItem]) -> str:
    """What the supplier reads. A structured reference stands alone, since their software looks for exactly that."""
    if len(group) > 1:
        debts = ", ".join(item.number or "?" for item in group if not item.is_credit)
        return f"{debts} ./. {', '.join(item.number or '?' for item in group if item.is_credit)}"
    number, asked = group[0].number or "", group[0].payment_reference or ""
    key = letters_and_digits(asked)
    if letters_and_digits(number) in key or sepa.is_creditor_reference(asked) or (key.isdigit() and len(key) >= 12):
        return asked
    return f"{number} {asked}"
