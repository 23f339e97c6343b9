"""Settles transfers by the bank's bookings, and reports what is late, has come back, or was paid otherwise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from uuid import UUID

from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.ids import keyed_id
from kitewell.core.messages import Message, plural
from kitewell.core.queries import MAX_PAGE
from kitewell.core.records import Produced
from kitewell.features.invoices import open_amounts
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import SET_ASIDE
from kitewell.features.payment_runs import instructions, store
from kitewell.features.payment_runs.records import Item, PaymentRun, Transfer
from kitewell.features.payments import matches
from kitewell.features.payments import store as payments
from kitewell.features.payments.records import Match, Payment, Resembling, Share, same_name
from kitewell.features.tasks import store as tasks
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell.formats.statements.records import full_iban
from kitewell.formats.wording import day, money
from kitewell_shared.transactions import Reader

_BANK_ID = re.compile(r"K([RT])([0-9A-F]{12}7[0-9A-F]{19})")
_COLLECTIVE = re.compile(r"sammel|sammler|batch|bulk|collective|verzamel|remise|remesa|distinta|anzahl|datei", re.I)
_BOOKED_WITHIN = timedelta(30)
"""After the day on which a run was to be paid, for a collective booking that does not name it."""
_SHORTEST_CUT = 27
"""Some banks shorten a reference, though not below this many characters."""


def follow_payments(change: Change, payment_ids: Sequence[str]) -> None:
    """Settle the transfers that a statement's new payments are, one by one or together."""
    if not store.exists(change.tx):
        return
    new = [each for each in payments.with_ids(change.tx, payment_ids) if each.currency in ("EUR", None)]
    settle(change, new)
    last_days = {full_iban(each.account): each.date for each in sorted(new, key=lambda each: each.date)}
    for run in _written(change.tx):
        if last_days.get(run.account, last_days.get(None, date.min)) >= run.late_on:
            report_late(change, run)


def settle(change: Change, unmatched: Sequence[Payment]) -> None:
    written = _written(change.tx)
    pending: dict[Decimal, list[Transfer]] = defaultdict(list)
    for run in reversed(written):
        for transfer in _unbooked(change.tx, run):
            pending[transfer.amount].append(transfer)
    since = {run.run_id: store.approved_on(run) for run in written}
    for payment in (each for each in unmatched if each.amount < 0 and not each.rejected):
        if transfers := _named(change.tx, payment):
            transfers = [each for each in transfers if each.payment_id is None]
            if sum(each.amount for each in transfers) == -payment.amount:
                _book(change, payment, transfers)
            continue
        for transfer in pending[-payment.amount]:
            fits = payment.date >= since[transfer.run_id] and _resembles(payment, transfer)
            if fits and store.transfer(change.tx, transfer.transfer_id).payment_id is None:
                _book(change, payment, [transfer])
                break
    for run in reversed(_written(change.tx)):
        settle_collectively(change, run)
    for payment in (each for each in unmatched if each.amount > 0 and not (each.rejected or each.match)):
        for transfer in _named(change.tx, payment, "T"):
            if transfer.amount == payment.amount and transfer.payment_id:
                _take_back(change, payment, transfer)


def settle_collectively(change: Change, run: PaymentRun) -> None:
    """Look for one booking with the sum of the run's pending transfers. If only its amount fits, a person is asked."""
    transfers = _unbooked(change.tx, run)
    total = -sum((each.amount for each in transfers), Decimal(0))
    like = Resembling(store.approved_on(run), run.execute_on + _BOOKED_WITHIN, [], total, total)
    for payment in reversed(payments.find(change.tx, where={"resembling": like}).items) if transfers else ():
        names = _bank_ids(payment)
        if payment.rejected or payment.currency not in ("EUR", None) or (names and ("R", run.run_id) not in names):
            continue
        if full_iban(payment.account) not in (None, run.account) or payment.iban not in (None, run.account):
            continue
        if names or _COLLECTIVE.search(f"{payment.counterparty} {payment.reference}"):
            _book(change, payment, transfers)
            return
        shares = _shares(change.tx, transfers)
        if payment.match is None and matches.outdated(change.tx, shares) is None:
            reason = Message("The amount is that of the payment run of {day}.", day=day(run.execute_on))
            matches.propose(
                change, payment_id=payment.payment_id, version=payment.version, shares=shares, reason=reason
            )
            return


def follow_match(change: Change, match: Match) -> None:
    """Keep transfers in step with matches that a person or payment-match confirms, and with those that end."""
    if match.state in ("rejected", "withdrawn"):
        follow_transfers(change, store.forget_payment(change, match.payment_id))
    elif match.state == "confirmed" and (found := store.pending_for(change.tx, [s.invoice_id for s in match.shares])):
        payment = payments.get(change.tx, match.payment_id)
        paid = {share.invoice_id: share.amount for share in match.shares}
        runs = {id: store.get(change.tx, id) for id in {transfer.run_id for transfer in found}}
        names = _bank_ids(payment)
        for transfer in found:
            run = runs[transfer.run_id]
            is_the_transfer = (
                sum(paid.get(item.invoice_id, 0) for item in transfer.items) == transfer.amount
                and payment.date >= store.approved_on(run)
                and payment.iban in (None, transfer.iban, run.account)
                and (not names or ("T", transfer.transfer_id) in names or ("R", run.run_id) in names)
            )
            if is_the_transfer:
                store.set_payment(change, [transfer.transfer_id], payment.payment_id)
            else:
                _warn(change, transfer, Message("Another payment has gone to an invoice in a payment run"))
        follow_transfers(change, runs)


def follow_invoice(change: Change, invoice_id: str) -> None:
    """Warn if an invoice, or the one that this credit note cancels, no longer fits the file that the bank may have."""
    if not store.exists(change.tx):
        return
    ids = [id for id in (invoice_id, invoices.get(change.tx, invoice_id).offset_by) if id]
    for transfer in store.pending_for(change.tx, ids):
        if not all(_still_fits(change.tx, transfer, item) for item in transfer.items):
            _warn(change, transfer, Message("An invoice has changed after its payment run was written"))


def _still_fits(db: Reader, transfer: Transfer, item: Item) -> bool:
    invoice = invoices.get(db, item.invoice_id)
    same_account = invoice.expense or item.amount < 0 or letters_and_digits(invoice.iban or "") == transfer.iban
    is_owed = invoice.state not in SET_ASIDE and invoice.direction != "outgoing"
    return is_owed and same_account and invoice.open == item.amount + item.discount


def follow_transfers(change: Change, run_ids: Iterable[str]) -> None:
    for run_id in run_ids:
        if state := store.follow_transfers(change, run_id):
            change.note("payment_run", run_id, state)
            if state != "written":
                complete_task(change, f"late {run_id}")
                announce(change, f"payment_run.{state}", store.get(change.tx, run_id))


def report_late(change: Change, run: PaymentRun) -> None:
    title = plural(
        run.pending,
        "No statement shows {count} transfer of the payment run of {day}",
        "No statement shows {count:,} transfers of the payment run of {day}",
        day=day(run.execute_on),
    )
    what_next = Message(
        "Import the newest statement. If the bank never got the file, upload it or withdraw the run. If the bank has"
        " refused a transfer, withdraw that transfer, and its invoices go into the next run."
    )
    _create_task(change, f"late {run.run_id}", title, what_next, [run.link])


def announce(change: Change, name: str, run: PaymentRun) -> None:
    change.raise_event(name, {"paymentRunId": run.run_id, "transfers": run.transfers, "amount": str(run.amount)})


def task_id(key: str) -> str:
    return keyed_id("task", f"payment run {key}")


def complete_task(change: Change, key: str) -> None:
    with suppress(NotFound):
        tasks.complete(change, task_id(key))


def _create_task(change: Change, key: str, title: Message, description: Message, links: list[Produced]) -> None:
    tasks.create(
        change, task_id=task_id(key), title=title.stored(), description=description.stored(), kind="review", links=links
    )


def _links(db: Reader, transfer: Transfer) -> list[Produced]:
    return [store.get(db, transfer.run_id).link, *(Produced("invoice", i.invoice_id, i.label) for i in transfer.items)]


def _warn(change: Change, transfer: Transfer, title: Message) -> None:
    what_next = Message(
        "The run's file pays {amount} to {payee}. If the bank has not paid it yet, cancel it there, and then withdraw"
        " the transfer here.",
        amount=money(transfer.amount, "EUR"),
        payee=transfer.payee,
    )
    _create_task(change, f"changed {transfer.transfer_id}", title, what_next, _links(change.tx, transfer))


def _written(db: Reader) -> list[PaymentRun]:
    return store.find(db, state="written", limit=MAX_PAGE).items


def _unbooked(db: Reader, run: PaymentRun) -> list[Transfer]:
    return [each for each in store.transfers_of(db, run.run_id) if each.state != "withdrawn" and not each.payment_id]


def _bank_ids(payment: Payment) -> list[tuple[str, str]]:
    """The runs (R) and transfers (T) that a booking names. Banks break such an id across lines."""
    text = letters_and_digits(f"{payment.end_to_end_id or ''}{payment.reference or ''}")
    return list(dict.fromkeys((kind, str(UUID(digits))) for kind, digits in _BANK_ID.findall(text)))


def _named(db: Reader, payment: Payment, kinds: str = "TR") -> list[Transfer]:
    """The transfers that a booking names by their own ids or, without those, by the id of a withdrawn run."""
    names = [(kind, id) for kind, id in _bank_ids(payment) if kind in kinds]
    if ids := [id for kind, id in names if kind == "T"]:
        return store.written_transfers(db, ids)
    withdrawn = (id for _, id in names if store.exists(db, id) and store.get(db, id).state == "withdrawn")
    return [transfer for id in withdrawn for transfer in store.transfers_of(db, id)]


def _resembles(payment: Payment, transfer: Transfer) -> bool:
    """For a statement without the transfers' ids: whether the payee and the reference are the transfer's."""
    if payment.iban:
        is_payee = payment.iban == transfer.iban
    else:
        is_payee = same_name(name_key(payment.counterparty or ""), name_key(transfer.payee))
    if not is_payee:
        return False
    sent, booked = letters_and_digits(transfer.reference), letters_and_digits(payment.reference or "")
    if sent not in booked:
        return len(booked) >= _SHORTEST_CUT and sent.startswith(booked)
    spaced = r"[\W_]*".join(sent)
    return bool(re.search(rf"(?<!\d){spaced}(?!\d)", payment.reference or "", re.I))  # RE-1 is not in RE-12


def _shares(db: Reader, transfers: Sequence[Transfer]) -> list[Share]:
    return [_share(db, item) for transfer in transfers for item in transfer.items]


def _share(db: Reader, item: Item) -> Share:
    """What the item pays of its invoice as that is now. If it has been paid otherwise, the excess is owed back."""
    payable = invoices.get(db, item.invoice_id).payable or Decimal("0.00")
    left = open_amounts.standing(db, item.invoice_id).unsettled(payable)
    share = Share(item.invoice_id, item.label, payable, item.amount)
    if left == item.amount + item.discount:
        return replace(share, discount=item.discount)
    if left * item.amount <= 0:
        return replace(share, overpaid=item.amount)
    return replace(share, overpaid=item.amount - left) if abs(item.amount) > abs(left) else share


def _book(change: Change, payment: Payment, transfers: Sequence[Transfer]) -> None:
    match = matches.add(change, payment, _shares(change.tx, transfers), Message("It was ordered by a payment run."))
    store.set_payment(change, [each.transfer_id for each in transfers], payment.payment_id)
    matches.confirm(change, match)
    follow_transfers(change, {each.run_id for each in transfers})
    if transfers[0].state == "withdrawn":
        title = Message("The bank has paid {payment}, which you had withdrawn", payment=payment.link.label)
        what_next = Message("Its invoices count as paid. If a later run pays them too, ask for that money back.")
        _create_task(change, f"paid {payment.payment_id}", title, what_next, _links(change.tx, transfers[0]))


def _take_back(change: Change, payment: Payment, transfer: Transfer) -> None:
    """Reopen the invoices of a returned transfer. They go on hold, since the same transfer would come back again."""
    if not store.set_return(change, transfer.transfer_id, payment.payment_id):
        return
    store.set_state(change, [transfer.transfer_id], "returned")
    went_out = payments.get(change.tx, transfer.payment_id or "").match
    ids = {item.invoice_id for item in transfer.items}
    shares = [
        replace(share, amount=-share.amount, discount=-share.discount, overpaid=Decimal("0.00"))
        for share in (went_out.shares if went_out else ())
        if share.invoice_id in ids
    ]
    if shares:
        matches.confirm(change, matches.add(change, payment, shares, Message("A transfer of a payment run came back.")))
    for item in transfer.items:
        if item.amount > 0:
            instructions.choose(change, item.invoice_id, "hold")
    title = Message(
        "The transfer of {amount} to {payee} has come back", amount=money(transfer.amount, "EUR"), payee=transfer.payee
    )
    what_next = Message(
        "Its invoices are open again, and on hold. Check the IBAN with the payee, and then end the hold."
    )
    _create_task(change, f"returned {transfer.transfer_id}", title, what_next, _links(change.tx, transfer))
