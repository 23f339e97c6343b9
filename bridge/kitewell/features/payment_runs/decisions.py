"""A person's decisions on a payment run: approving it, fetching its file, and withdrawing what the bank never paid."""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Download
from kitewell.core.streaming import whole
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.payment_runs import planning, proposing, settling, store
from kitewell.features.payment_runs.records import WRITE, PaymentRun, PlannedTransfer, Transfer, bank_id
from kitewell.formats import sepa
from kitewell_shared.transactions import Reader

_PROPOSE_AGAIN = Advice("Propose a new run", "pay", "pay")
_SEE_RUN = Advice("See its transfers", "pay show {id}", "pay/{id}")


@operation(WRITE, Route("POST", "/payment-runs/{id:run_id}/approve"))
def approve(change: Change, run_id: str) -> PaymentRun:
    """Approve a proposal, exactly as it is. If any of its transfers would now be different, the answer is 409."""
    run = store.get(change.tx, run_id)
    if run.state == "withdrawn":
        raise Conflict("This run was withdrawn.", advice=_PROPOSE_AGAIN)
    if run.state != "proposed":
        return run
    transfers, terms = store.transfers_of(change.tx, run_id), store.terms_of(change.tx, run_id)
    if not transfers:
        raise Conflict("This proposal has nothing to pay.")
    company = COMPANY.of(change.project)
    if not company or terms.debtor.iban not in (str(account.iban) for account in company.accounts):
        raise Conflict("The account {iban} is no longer the company's.", iban=terms.debtor.iban, advice=_PROPOSE_AGAIN)
    terms = replace(terms, execute_on=sepa.next_banking_day(max(terms.execute_on, change.project.clock.today())))
    invoice_ids = [item.invoice_id for transfer in transfers for item in transfer.items]
    still_right = set(map(_substance, planning.plan_again(change.tx, change.project, terms, transfers).transfers))
    if changed := next((each for each in transfers if _substance(each) not in still_right), None):
        raise Conflict(
            "What is to be paid to {payee} has changed since this run was proposed, so nothing is approved.",
            payee=changed.payee,
            advice=_PROPOSE_AGAIN,
        )
    if len(transfers) != run.transfers:
        raise Conflict("An invoice of this proposal was erased, so nothing is approved.", advice=_PROPOSE_AGAIN)
    store.mark_written(change, run_id, terms)
    change.note("payment_run", run_id, "approved", {"transfers": run.transfers, "amount": run.amount})
    for invoice_id in invoice_ids:
        change.note("invoice", invoice_id, "payment_ordered", {"paymentRunId": run_id})
    settling.complete_task(change, run_id)
    settling.announce(change, "payment_run.written", run)
    return store.get(change.tx, run_id)


def _substance(transfer: PlannedTransfer) -> tuple[object, ...]:
    items = frozenset((item.invoice_id, item.amount, item.discount) for item in transfer.items)
    return transfer.payee, transfer.iban, transfer.reference, items


@operation(WRITE, Route("GET", "/payment-runs/{id:run_id}/file"))
async def download_file(project: OpenProject, run_id: str, *, version: sepa.Version = "09") -> Download:
    """The SEPA file of an approved run, in pain.001.001.09 or .03. Once a transfer is paid or withdrawn, it is 409."""
    content, name = await project.db.read(partial(_file, run_id=run_id, version=version))
    return Download("application/xml", whole(content), name)


def _file(db: Reader, run_id: str, version: sepa.Version) -> tuple[bytes, str]:
    run = store.get(db, run_id)
    if run.approved_at is None:
        advice = Advice("Approve it", "pay approve {id} -o FILE", "pay")
        raise Conflict("This run is only proposed, and has no file yet.", id=run_id, advice=advice)
    if run.pending != run.transfers:
        raise Conflict(
            "Transfers of this run are paid or withdrawn, so its file must not go to the bank again.",
            id=run_id,
            advice=_SEE_RUN,
        )
    transfers = [
        sepa.CreditTransfer(bank_id("KT", each.transfer_id), each.payee, each.iban, each.amount, each.reference)
        for each in store.transfers_of(db, run_id)
    ]
    debtor = store.terms_of(db, run_id).debtor
    order = sepa.Order(bank_id("KR", run_id), run.approved_at, run.execute_on, debtor, transfers)
    return sepa.write(order, version), f"sepa-{run.execute_on}-{run_id[-6:]}.xml"


@operation(WRITE, Route("POST", "/payment-runs/{id:run_id}/withdraw"))
def withdraw(change: Change, run_id: str) -> PaymentRun:
    """Take back a run that the bank never got, so that its invoices go into the next one. A proposal is deleted."""
    run = store.get(change.tx, run_id)
    if run.state == "proposed":
        proposing.discard(change, run_id)
        return replace(run, state="withdrawn")
    transfers = store.transfers_of(change.tx, run_id)
    if run.state != "withdrawn" and any(each.state in ("paid", "returned") for each in transfers):
        raise Conflict(
            "A statement shows that the bank got this run. Withdraw only the transfers that it has refused.",
            id=run_id,
            advice=_SEE_RUN,
        )
    _withdraw(change, run_id, (each for each in transfers if each.state == "pending"))
    return store.get(change.tx, run_id)


@operation(WRITE, Route("POST", "/payment-runs/transfers/{transferId}/withdraw"))
def withdraw_transfer(change: Change, transfer_id: str) -> Transfer:
    """Take back one transfer that the bank has refused, so that its invoices go into the next run."""
    transfer = store.transfer(change.tx, transfer_id)
    if transfer.state in ("paid", "returned"):
        raise Conflict("A statement shows that the bank has paid this transfer.")
    _withdraw(change, transfer.run_id, [transfer] if transfer.state == "pending" else [])
    settling.settle_collectively(change, store.get(change.tx, transfer.run_id))  # the rest may be one booking
    return store.transfer(change.tx, transfer_id)


def _withdraw(change: Change, run_id: str, transfers: Iterable[Transfer]) -> None:
    for transfer in transfers:
        store.set_state(change, [transfer.transfer_id], "withdrawn")
        settling.complete_task(change, f"changed {transfer.transfer_id}")
        for item in transfer.items:
            change.note("invoice", item.invoice_id, "payment_withdrawn", {"paymentRunId": run_id})
    settling.follow_transfers(change, [run_id])
