"""An invoice's bookings, one for each VAT rate, or why it cannot be booked without a person."""

from collections.abc import Callable
from decimal import Decimal

from msgspec.structs import replace

from kitewell.core.messages import Message, joined
from kitewell.features.datev.robots.account_datev.config import Supplier
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.purchases import Share, eu_vat_id, purchase_shares, rate_key
from kitewell.features.datev.robots.account_datev.rates import CENT, HeldBack, by_rate
from kitewell.features.datev.robots.account_datev.reasons import TextOf, evidence_of
from kitewell.features.expenses.records import Expense
from kitewell.features.invoices.records import Invoice
from kitewell.formats.datev.batch import MAX_AMOUNT, Booking, voucher_number
from kitewell.formats.invoice.values import letters_and_digits

ExpenseOf = Callable[[str], Expense | None]
"""Gives the expense of the invoice with this id."""

OUTPUT_TAX_KEYS = {19: "3", 7: "2", 0: ""}
_NOT_CLEARED = {
    "new": Message("It is not checked yet."),
    "review": Message("It waits for review."),
    "duplicate": Message("It is a duplicate."),
    "rejected": Message("It was rejected."),
}


def voucher_of(invoice: Invoice) -> str:
    """What the invoice's bookings and its payments' have as Belegfeld 1. A receipt may have no number."""
    return invoice.number or (f"B-{invoice.invoice_id[:8]}" if invoice.is_receipt else "")


class ExpenseWaits(HeldBack):
    """A colleague's receipt is booked only once it is approved."""


def bookings(invoice: Invoice, ledger: Ledger, text_of: TextOf, expense_of: ExpenseOf) -> list[Booking]:
    if invoice.state == "duplicate" and invoice.review:
        raise HeldBack(invoice.review[0])
    if not invoice.cleared:
        raise HeldBack(joined(_NOT_CLEARED[invoice.state], *invoice.review[:1]))
    expense = expense_of(invoice.invoice_id) if invoice.expense else None
    if expense and not expense.is_approved:
        raise ExpenseWaits("It is an expense that waits for approval.")
    if invoice.direction_unclear:
        buyer = invoice.buyer or Message("an unknown buyer")
        raise HeldBack("It is addressed to {buyer}. Confirm it if that is your company.", buyer=buyer)
    if not (invoice.gross and invoice.issue_date):
        raise HeldBack("It has no date." if invoice.gross else "It has no amount.")
    if not voucher_number(voucher := voucher_of(invoice)):
        raise HeldBack("It has no number that DATEV takes.")
    if invoice.currency != "EUR":
        currency = invoice.currency or Message("unknown")
        raise HeldBack("Its currency is {currency}, and only euros are exported.", currency=currency)
    if abs(invoice.gross) > MAX_AMOUNT or invoice.gross % CENT or not 2000 <= invoice.issue_date.year < 2100:
        raise HeldBack("Its amount or its date is beyond what DATEV's format holds.")
    if invoice.direction == "outgoing":
        if not invoice.buyer:
            raise HeldBack("It names no customer. Correct the invoice's `buyer`.")
        side, person, shares = 1, ledger.debtor(invoice), _sale_shares(invoice, invoice.gross, ledger, text_of)
    else:
        supplier = ledger.supplier(invoice)
        if expense and (account := _account_of(expense, supplier, ledger)):
            supplier = replace(supplier, expense=account)
        side, person = -1, ledger.creditor(supplier)
        shares = purchase_shares(invoice, invoice.gross, supplier, ledger, text_of)
    return [
        Booking(
            amount=share.gross * invoice.sign * side,
            account=person,
            contra_account=share.account,
            key=share.key,
            day=invoice.issue_date,
            voucher=voucher,
            text=invoice.party or voucher,
            due_date=invoice.due_date,
            document=invoice.document_id,
            reverse_charge_case=share.case,
            eu_vat_id=share.eu_vat_id,
        )
        for share in shares
    ]


def _account_of(expense: Expense, supplier: Supplier, ledger: Ledger) -> int | None:
    """What a person chose for this expense goes before its supplier's account, and that before a guessed category."""
    if expense.own_account or not expense.accounts or (supplier.expense and expense.sorted_by != "person"):
        return expense.own_account
    return ledger.in_chart(expense.accounts["SKR03"], expense.accounts["SKR04"])


def _sale_shares(invoice: Invoice, gross: Decimal, ledger: Ledger, text_of: TextOf) -> list[Share]:
    shares = []
    for rate, amount in by_rate(invoice, gross).items():
        account = ledger.revenue.get(rate) if rate else _revenue_without_vat(invoice, ledger, text_of)
        if account is None:
            raise HeldBack("The robot's config has no `revenue` account for {rate} % VAT.", rate=rate)
        key = rate_key(account, rate, OUTPUT_TAX_KEYS, ledger)
        shares.append(Share(amount, account, key, None, None if rate else eu_vat_id(invoice.buyer_vat_id)))
    return shares


def _stated_exemption(invoice: Invoice, ledger: Ledger) -> str | None:
    """The name of the account for a sale without VAT whose kind is certain, and is not within the EU."""
    categories = {share.category for share in invoice.vat if not share.rate}
    country = letters_and_digits(invoice.buyer_vat_id or "")[:2]
    if categories == {"AE"} and invoice.source == "xml" and country.isalpha() and not eu_vat_id(invoice.buyer_vat_id):
        return "domestic reverse charge" if country == "DE" else "service outside the EU"
    if ledger.small_business and categories <= {"E", None}:
        return "small business"
    return "export" if categories == {"G"} else "zero-rated" if categories == {"Z"} else None


def _revenue_without_vat(invoice: Invoice, ledger: Ledger, text_of: TextOf) -> int | None:
    """The accounts for sales within the EU each fill their own line of the VAT return, so they take no other sale."""
    configured = ledger.revenue.get(0)
    if configured is not None and configured not in ledger.eu_revenue.values():
        return configured
    if configured is None and (name := _stated_exemption(invoice, ledger)):
        return ledger.named(name)
    account = ledger.eu_revenue.get(evidence_of(invoice, text_of(invoice)).wording)
    if account and (eu_vat_id(invoice.buyer_vat_id) or account == configured):
        return account
    if configured:
        raise HeldBack(
            "It does not show the kind of sale within the EU that {account} is for. Book it by hand.",
            account=configured,
        )
    return None
