"""How one invoice is to be paid, where that is not what it states: not at all, by transfer, or to a colleague."""

from typing import NamedTuple

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.queries import to_json
from kitewell.features.invoices import store as invoices
from kitewell.features.payment_runs import store
from kitewell.features.payment_runs.records import READ, WRITE, Choice
from kitewell_shared.transactions import Reader


class Instruction(NamedTuple):
    choice: Choice | None
    payee: str | None
    iban: str | None
    reference: str | None


def of_invoices(db: Reader, invoice_ids: list[str]) -> dict[str, Instruction]:
    rows = db.execute(
        "SELECT invoice_id, choice, payee, iban, reference FROM payment_instructions"
        " WHERE invoice_id IN (SELECT value FROM json_each(?))",
        (to_json(invoice_ids),),
    )
    return {invoice_id: Instruction(*rest) for invoice_id, *rest in rows}


@operation(READ)
def choice_for(db: Reader, invoice_id: str) -> Choice | None:
    instruction = of_invoices(db, [invoice_id]).get(invoice_id)
    return instruction.choice if instruction else None


@operation(WRITE, Route("POST", "/payment-runs/invoices/{invoiceId}/hold"))
def hold(change: Change, invoice_id: str) -> None:
    """Keep an invoice out of payment runs, as during a dispute."""
    require_not_bound(change.tx, invoice_id)
    choose(change, invoice_id, "hold")


@operation(WRITE, Route("POST", "/payment-runs/invoices/{invoiceId}/include"))
def include(change: Change, invoice_id: str) -> None:
    """End an invoice's hold. One that is not on hold is then paid by transfer, even if it says otherwise."""
    choose(change, invoice_id, None if choice_for(change.tx, invoice_id) == "hold" else "transfer")


def choose(change: Change, invoice_id: str, choice: Choice | None) -> None:
    invoices.get(change.tx, invoice_id)
    change.tx.execute(
        "INSERT INTO payment_instructions (invoice_id, choice) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET choice = ?2",
        (invoice_id, choice),
    )
    change.note("invoice", invoice_id, "payment_held" if choice == "hold" else "payment_allowed")


def repay(change: Change, invoice_id: str, payee: str | None, iban: str | None, reference: str | None) -> None:
    """Have an expense repaid to this account in the next run. With no IBAN it is not repaid."""
    require_not_bound(change.tx, invoice_id)
    change.tx.execute(
        "INSERT INTO payment_instructions (invoice_id, payee, iban, reference) VALUES (?1, ?2, ?3, ?4)"
        " ON CONFLICT DO UPDATE SET payee = ?2, iban = ?3, reference = ?4",
        (invoice_id, payee, iban, reference),
    )
    from kitewell.features.invoices import approving  # robots' workers import this module

    approving.follow(change, invoice_id)


def other_payee(db: Reader, invoice_id: str) -> str | None:
    instruction = of_invoices(db, [invoice_id]).get(invoice_id)
    return f"{instruction.payee}, {instruction.iban}" if instruction and instruction.iban else None


def require_not_bound(db: Reader, invoice_id: str) -> None:
    if transfer := store.binding_transfer(db, invoice_id):
        advice = Advice("See that run", "pay show {id}", "pay/{id}")
        raise Conflict("It is in a payment run whose file has been written.", id=transfer.run_id, advice=advice)
