"""Books a month's payments: to their invoices' parties, by a rule, or else to the suspense account."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from kitewell.features.closing import store
from kitewell.features.closing.records import Month, Posting, UnknownBank
from kitewell.features.closing.robots.month_close.config import Config, Rule
from kitewell.features.closing.vat import tax_of
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.posting import OUTPUT_TAX_KEYS, voucher_of
from kitewell.features.datev.robots.account_datev.purchases import INPUT_TAX_KEYS, rate_key
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.periods import paid_on_the_spot
from kitewell.features.invoices.records import Invoice
from kitewell.features.payments import periods
from kitewell.features.payments.periods import BankLine
from kitewell.features.payments.records import same_name
from kitewell.features.payments.statement_records import StatementSummary
from kitewell.formats.datev.batch import MAX_AMOUNT, Booking
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell.formats.issuing.sale import rounded
from kitewell.formats.statements.records import full_iban, same_account
from kitewell_shared.transactions import Reader

SUSPENSE, BY_RULE, CHOSEN, GONE = "suspense", "rule", "chosen", "gone"
LOOK_BACK = timedelta(62)
"""An account whose last statement ended this long before a month no longer counts as being in use."""

_CHARGED_WITHIN = timedelta(10)
"""How long after a purchase the bank may book its card payment."""

BookingsOf = Callable[[Invoice], Sequence[Booking]]
"""An invoice's own bookings, which are none while it is held back."""


class Destination(NamedTuple):
    """Where a payment without a match is booked to."""

    basis: str
    account: int
    key: str = ""
    voucher: str = ""


def tax_key(account: int, vat: int, ledger: Ledger) -> str:
    """The key for a payment that is booked straight to an account. Raises HeldBack if the two do not fit."""
    if not 0 < account < 10 ** (ledger.account_length + 1):
        raise HeldBack(
            "An account has up to {digits} digits, so it cannot be {account}.",
            digits=ledger.account_length,
            account=account,
        )
    if ledger.small_business and (vat or account in ledger.automatic):
        raise HeldBack("A small business neither charges nor deducts VAT.")
    if vat and (account >= 10**ledger.account_length or account in ledger.reverse_charge):
        raise HeldBack("The account {account} takes no VAT rate.", account=account)
    return rate_key(account, vat, OUTPUT_TAX_KEYS if ledger.is_revenue(account) else INPUT_TAX_KEYS, ledger)


def bank_key(statement: StatementSummary) -> str:
    """What stands for a statement's account under `banks`. A file that names none is known by its kind of export."""
    return full_iban(statement.account) or statement.account or f"export-{(statement.export or 'unnamed')[:12]}"


class _Conditions:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self._party, self._text = name_key(rule.party or ""), " ".join((rule.text or "").casefold().split())
        self._iban = letters_and_digits(rule.iban or "")

    def fit(self, line: BankLine, party_key: str) -> bool:
        return (
            self._party in party_key
            and self._iban in ("", line.iban)
            and self.rule.direction in (None, "in" if line.amount > 0 else "out")
            and self._text in (line.reference or "").casefold()
        )


class Bank:
    def __init__(self, db: Reader, month: Month, config: Config, ledger: Ledger, own_ibans: Sequence[str]) -> None:
        self._db, self._month, self._config, self._ledger, self._own_ibans = db, month, config, ledger, own_ibans
        self._rules = [_Conditions(rule) for rule in config.rules.values()]
        self._chosen = store.chosen_accounts(db, month)
        self._party_keys: dict[str | None, str] = {}
        self.statements = periods.statements_with(db, month.first - LOOK_BACK)

    @cached_property
    def _ledger_accounts(self) -> dict[str, int | None]:
        """The company's first account, or else the only one with statements, has the chart's usual number."""
        imported = {bank_key(each) for each in self.statements.values() if each.state == "imported"}
        named = {full_iban(key) or key: account for key, account in self._config.banks.items()}
        usual = self._ledger.named("bank")
        if usual not in named.values():
            listed = [key for key in imported for iban in self._own_ibans[:1] if same_account(key, iban)]
            alone = imported if len(imported) == 1 and imported.isdisjoint(self._own_ibans) else ()
            named = dict.fromkeys(listed or alone, usual) | named
        return {key: named.get(key) for key in imported}

    @cached_property
    def _by_statement(self) -> dict[int, int | None]:
        return {seq: self._ledger_accounts.get(bank_key(each)) for seq, each in self.statements.items()}

    @cached_property
    def _receipts(self) -> dict[str, Invoice]:
        """For a payment, a purchase of its amount that was paid shortly before, as by card. No match covers those."""
        first, last = self._month.first - _CHARGED_WITHIN, self._month.last
        unused: dict[Decimal, dict[str, date]] = defaultdict(dict)
        for gross, day, invoice_id in paid_on_the_spot(self._db, first, last):
            unused[-gross][invoice_id] = day
        lines = periods.between(self._db, first, last, unmatched=True) if unused else []
        found: dict[str, Invoice] = {}
        for surely in (True, False):
            for line in (line for line in lines if line.amount in unused and line.payment_id not in found):
                near = [id for id, day in unused[line.amount].items() if day <= line.day <= day + _CHARGED_WITHIN]
                receipts = (invoices.get(self._db, id) for id in near)
                if receipt := next((each for each in receipts if not surely or _is_for(line, each)), None):
                    found[line.payment_id] = receipt
                    del unused[line.amount][receipt.invoice_id]
        return found

    @property
    def unknown_banks(self) -> list[UnknownBank]:
        unknown = {
            bank_key(each): each.link.label
            for seq, each in self.statements.items()
            if each.state == "imported" and not self._by_statement[seq] and self.overlaps(each)
        }
        return [UnknownBank(key, label) for key, label in unknown.items()]

    def overlaps(self, statement: StatementSummary) -> bool:
        first, last = self._month
        return (statement.first_date or first) <= last and (statement.last_date or last) >= first

    def can_book(self, line: BankLine) -> bool:
        return line.currency in (None, "EUR") and abs(line.amount) <= MAX_AMOUNT and line.amount == rounded(line.amount)

    def account_for(self, line: BankLine) -> Destination | None:
        """Raises HeldBack if a person must look first."""
        if chosen := self._chosen.get(line.payment_id):
            return Destination(f"{CHOSEN} {chosen[0]} {chosen[1]}", chosen[0], tax_key(*chosen, self._ledger))
        if line.state == "proposed":
            return None
        if receipt := self._receipts.get(line.payment_id):
            creditor = self._ledger.creditor(self._ledger.supplier(receipt))
            if _is_for(line, receipt):
                return Destination(f"receipt {receipt.invoice_id}", creditor, voucher=voucher_of(receipt))
            raise HeldBack(
                "{receipt} has this amount, and is booked. If this is its payment, book it to {creditor}.",
                receipt=receipt.link.label,
                creditor=creditor,
            )
        if line.counterparty not in self._party_keys:
            self._party_keys[line.counterparty] = name_key(line.counterparty or "")
        for conditions in self._rules:
            if conditions.fit(line, self._party_keys[line.counterparty]):
                rule = conditions.rule
                return Destination(BY_RULE, rule.account, tax_key(rule.account, rule.vat, self._ledger))
        if line.iban in self._own_ibans and line.iban != full_iban(self._statement_of(line).account):
            return Destination(BY_RULE, self._ledger.named("transit"))
        return None

    def postings(self, bookings_of: BookingsOf) -> tuple[list[Posting], list[Booking]]:
        """The postings that no package has yet, and all bookings of the month once those are added.

        A payment that a rule has booked stays so, even if the rule changes.
        """
        given, new, month = store.given_postings(self._db, self._month), [], list[Booking]()
        for line in periods.between(self._db, *self._month):
            before, bank = given.pop(line.payment_id, None), self._by_statement.get(line.statement)
            posting = self._posting(line, bank, bookings_of) if bank and line.amount and self.can_book(line) else None
            if posting and not _stands(before, posting):
                new.append(Posting(line.payment_id, posting.basis, posting.bookings, _reversals(before, _text(line))))
                month += posting.bookings
            elif before:
                month += before.bookings
        new += [Posting(id, GONE, [], _reversals(before, "")) for id, before in given.items() if before.bookings]
        return new, month

    def _statement_of(self, line: BankLine) -> StatementSummary:
        return self.statements[line.statement]

    def _posting(self, line: BankLine, bank: int, bookings_of: BookingsOf) -> Posting:
        if line.match_id and (matched := self._matched(line, line.match_id, bank, bookings_of)):
            return matched
        try:
            found = None if line.match_id else self.account_for(line)
        except HeldBack:  # the checklist gives the reason
            found = None
        to = found or Destination(SUSPENSE, self._config.suspense or self._ledger.named("suspense"))
        booking = Booking(line.amount, bank, to.account, to.key, line.day, to.voucher, _text(line))
        return Posting(line.payment_id, to.basis, [booking])

    def _matched(self, line: BankLine, match_id: str, bank: int, bookings_of: BookingsOf) -> Posting | None:
        """A booking for each invoice, with its number, so that DATEV closes the open item."""
        ledger, basis, bookings, total = self._ledger, f"match {match_id}", list[Booking](), Decimal(0)
        for share in periods.shares_of(self._db, match_id):
            invoice = invoices.get(self._db, share.invoice_id)
            side = 1 if invoice.direction == "outgoing" else -1
            person = ledger.debtor(invoice) if side > 0 else ledger.creditor(ledger.supplier(invoice))
            party = (None if invoice.expense else invoice.party) or _text(line)
            paid = Booking(side * share.amount, bank, person, "", line.day, voucher_of(invoice), party)
            total += paid.amount
            bookings.append(paid)
            if not share.discount:
                continue
            is_excess = share.discount * share.payable < 0
            parts = (
                self._excess(share.discount, side)
                if is_excess
                else self._discount(share.discount, side, bookings_of(invoice))
            )
            text = f"{'Überzahlung' if is_excess else 'Skonto'} {paid.text}"
            bookings += [
                paid._replace(amount=-side * part, account=person, contra_account=to, text=text)
                for to, part in parts.items()
            ]
            if not parts:
                basis += " without a discount"
        return (
            Posting(line.payment_id, basis, [each for each in bookings if each.amount])
            if total == line.amount
            else None
        )

    def _excess(self, amount: Decimal, side: int) -> Mapping[int, Decimal]:
        return {self._ledger.named("other income" if side > 0 else "other expense"): amount}

    def _discount(self, discount: Decimal, side: int, of_invoice: Sequence[Booking]) -> Mapping[int, Decimal]:
        """A discount lowers the VAT of each rate in proportion, so it waits while its invoice is held back."""
        gross, parts = sum(booking.amount for booking in of_invoice), dict[int, Decimal]()
        for booking in of_invoice:
            tax, name = tax_of(booking, self._ledger), "discount given" if side > 0 else "discount taken"
            has_vat = tax and tax.kind in ("sales", "purchases")
            account = self._ledger.named(f"{name} {tax.rate}" if tax and has_vat else name)
            parts[account] = parts.get(account, Decimal(0)) + rounded(discount * booking.amount / gross)
        if parts:
            parts[next(iter(parts))] += discount - sum(parts.values())
        return parts


def _stands(before: Posting | None, now: Posting) -> bool:
    """Whether an earlier package's bookings need no correction. The first of a payment's bookings has its bank."""
    if before is None or not before.bookings or before.bookings[0].account != now.bookings[0].account:
        return False
    return before.basis == now.basis or (before.basis, now.basis) == (BY_RULE, SUSPENSE)


def _is_for(line: BankLine, receipt: Invoice) -> bool:
    """A card payment often has the shop's name only in its reference."""
    shop = name_key(receipt.seller or "")
    return same_name(shop, name_key(line.counterparty or "")) or (len(shop) > 3 and shop in name_key(_text(line)))


def _text(line: BankLine) -> str:
    return " ".join(filter(None, (line.counterparty, line.reference)))


def _reversals(before: Posting | None, text: str) -> list[Booking]:
    earlier = before.bookings if before else []
    return [booking._replace(amount=-booking.amount, text=f"Storno {text}") for booking in earlier]
