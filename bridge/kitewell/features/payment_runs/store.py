"""The tables of payment runs: reading them, storing a proposal, and changing the state of runs and transfers."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal

from kitewell.core.change import Change
from kitewell.core.errors import NotFound
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.queries import MAX_PAGE, Cursor, Limit, from_json, newest_first, to_json
from kitewell.core.records import Page, moment
from kitewell.features.invoices.objects import INVOICE
from kitewell.features.invoices.open_amounts import money
from kitewell.features.payment_runs.records import (
    READ,
    REASONS,
    ExplainedLeftOut,
    Item,
    PaymentRun,
    Plan,
    RunState,
    Terms,
    Transfer,
    TransferState,
)
from kitewell.formats.amounts import cents
from kitewell.formats.wording import day
from kitewell_shared.ids import new_id
from kitewell_shared.transactions import Reader

_AMONG = "IN (SELECT value FROM json_each(?))"
_RUNS = (
    "SELECT *, (SELECT count(*) FROM transfers t WHERE t.state = 'pending' AND run = r.id) AS pending"
    " FROM payment_runs r"
)
_LABEL = f"(SELECT {INVOICE.title} FROM invoices WHERE id = invoice_id)"
_RECENT = timedelta(7)
_LIST_RUNS = Advice("List the runs", "pay list", "pay")


def _warning(terms: Terms, proposed_on: date) -> Message | None:
    if terms.statements_until is None:
        return Message("No statement of this account is imported. Hold any invoice that you have paid by hand.")
    if terms.statements_until < proposed_on - _RECENT:
        return Message(
            "The account's last statement ends on {day}. Hold any invoice that you have paid by hand since.",
            day=day(terms.statements_until),
        )
    return None


def _run(row: sqlite3.Row) -> PaymentRun:
    terms = from_json(row["terms"], Terms)
    return PaymentRun(
        run_id=row["id"],
        state=row["state"],
        due_by=terms.due_by,
        execute_on=terms.execute_on,
        account=terms.debtor.iban,
        transfers=row["transfers"],
        amount=money(row["cents"]),
        discount=money(row["discount_cents"]),
        left_out=row["left_out"],
        pending=row["pending"],
        late_on=terms.execute_on + timedelta(terms.report_after_days),
        warning=_warning(terms, moment(row["created_at"]).date()) if row["state"] == "proposed" else None,
        created_at=moment(row["created_at"]),
        approved_at=moment(row["approved_at"]),
        approved_by=row["approved_by"],
    )


@operation(READ, Route("GET", "/payment-runs/{id:run_id}"))
def get(db: Reader, run_id: str) -> PaymentRun:
    """One payment run."""
    row = db.execute(f"{_RUNS} WHERE id = ?", (run_id,)).fetchone()
    if row is None:
        raise NotFound(
            "There is no payment run {id!r}. If it was a proposal, a newer one has replaced it.",
            id=run_id,
            advice=_LIST_RUNS,
        )
    return _run(row)


@operation(READ, Route("GET", "/payment-runs"))
def find(
    db: Reader, *, state: RunState | None = None, limit: Limit = 50, cursor: Cursor | None = None
) -> Page[PaymentRun]:
    """Payment runs, newest first."""
    return newest_first(db, _RUNS, {"state = ?": state}, _run, limit, cursor)


def terms_of(db: Reader, run_id: str) -> Terms:
    return from_json(db.execute("SELECT terms FROM payment_runs WHERE id = ?", (run_id,)).fetchone()[0], Terms)


def exists(db: Reader, run_id: str | None = None) -> bool:
    """Whether a file was written for this run, or for any."""
    sql = "SELECT 1 FROM payment_runs WHERE state != 'proposed' AND (?1 IS NULL OR id = ?1) LIMIT 1"
    return db.execute(sql, (run_id,)).fetchone() is not None


@operation(READ, Route("GET", "/payment-runs/{id:run_id}/transfers"))
def list_transfers(
    db: Reader, run_id: str, *, state: TransferState | None = None, limit: Limit = 50, cursor: Cursor | None = None
) -> Page[Transfer]:
    """A run's transfers, in the order of its file."""
    get(db, run_id)
    limit = min(limit, MAX_PAGE)
    condition = "run = ? AND coalesce(+state = ?, 1) AND seq > ? ORDER BY seq LIMIT ?"
    rows = db.execute(f"SELECT * FROM transfers WHERE {condition}", (run_id, state, cursor or 0, limit + 1)).fetchall()
    return Page(_transfers(db, rows[:limit]), str(rows[limit - 1]["seq"]) if len(rows) > limit else None)


@operation(READ, Route("GET", "/payment-runs/{id:run_id}/left-out"))
def list_left_out(
    db: Reader, run_id: str, *, limit: Limit = 50, cursor: Cursor | None = None
) -> Page[ExplainedLeftOut]:
    """What was due and is not in the run, with the reasons."""
    get(db, run_id)
    limit = min(limit, MAX_PAGE)
    sql = f"SELECT *, {_LABEL} AS label FROM left_out_invoices WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?"
    rows = db.execute(sql, (run_id, cursor or 0, limit + 1)).fetchall()
    found = [
        ExplainedLeftOut(
            row["invoice_id"], row["reason"], money(row["cents"]), row["currency"], row["label"], REASONS[row["reason"]]
        )
        for row in rows[:limit]
    ]
    return Page(found, str(rows[limit - 1]["seq"]) if len(rows) > limit else None)


def _transfers(db: Reader, rows: Sequence[sqlite3.Row]) -> list[Transfer]:
    items: dict[str, list[Item]] = defaultdict(list)
    sql = f"SELECT transfer, invoice_id, cents, discount_cents, {_LABEL} FROM transfer_items WHERE transfer {_AMONG}"
    for transfer, invoice_id, amount, discount, label in db.execute(
        f"{sql} ORDER BY +seq", (to_json([row["id"] for row in rows]),)
    ):
        items[transfer].append(Item(invoice_id, money(amount), money(discount), label))
    return [
        Transfer(
            payee=row["payee"],
            iban=row["iban"],
            amount=money(row["cents"]),
            reference=row["reference"],
            items=items[row["id"]],
            first_payment=bool(row["first_payment"]),
            transfer_id=row["id"],
            run_id=row["run"],
            state=row["state"],
            payment_id=row["payment_id"],
        )
        for row in rows
    ]


def _where(db: Reader, condition: str, *values: object) -> list[Transfer]:
    return _transfers(db, db.execute(f"SELECT * FROM transfers WHERE {condition} ORDER BY +seq", values).fetchall())


def transfer(db: Reader, transfer_id: str) -> Transfer:
    if found := written_transfers(db, [transfer_id]):
        return found[0]
    raise NotFound("No written run has a transfer {id!r}.", id=transfer_id, advice=_LIST_RUNS)


def written_transfers(db: Reader, transfer_ids: Sequence[str]) -> list[Transfer]:
    return _where(db, f"id {_AMONG} AND +state != 'proposed'", to_json(transfer_ids))


def transfers_of(db: Reader, run_id: str) -> list[Transfer]:
    return _where(db, "run = ?", run_id)


def pending_for(db: Reader, invoice_ids: Sequence[str]) -> list[Transfer]:
    items = f"SELECT transfer FROM transfer_items WHERE binding AND invoice_id {_AMONG}"
    return _where(db, f"id IN ({items}) AND +state = 'pending'", to_json(invoice_ids))


@operation(READ)
def binding_transfer(db: Reader, invoice_id: str) -> Transfer | None:
    """The pending or paid transfer of an invoice."""
    found = _where(db, "id = (SELECT transfer FROM transfer_items WHERE binding AND invoice_id = ?)", invoice_id)
    return found[0] if found else None


def bound(db: Reader, invoice_ids: Sequence[str]) -> dict[str, TransferState]:
    """The state of the pending or paid transfer of each invoice that has one."""
    sql = "SELECT invoice_id, state FROM transfer_items CROSS JOIN transfers t ON t.id = transfer WHERE binding"
    return dict(db.execute(f"{sql} AND invoice_id {_AMONG}", (to_json(invoice_ids),)).fetchall())


def has_paid(db: Reader, iban: str) -> bool:
    return db.execute("SELECT 1 FROM transfers WHERE iban = ? AND state = 'paid'", (iban,)).fetchone() is not None


def save_proposal(change: Change, run_id: str, plan: Plan) -> None:
    tx, numbered = change.tx, {new_id(): each for each in plan.transfers}
    discount = sum((item.discount for each in plan.transfers for item in each.items), Decimal(0))
    amount = sum((each.amount for each in plan.transfers), Decimal(0))
    tx.execute(
        "INSERT INTO payment_runs (id, state, terms, transfers, cents, discount_cents, left_out, created_at)"
        " VALUES (?, 'proposed', ?, ?, ?, ?, ?, ?)",
        (run_id, to_json(plan.terms), len(numbered), cents(amount), cents(discount), len(plan.left_out), change.now),
    )
    tx.executemany(
        "INSERT INTO transfers (id, run, state, payee, iban, cents, reference, first_payment)"
        " VALUES (?, ?, 'proposed', ?, ?, ?, ?, ?)",
        ((id, run_id, t.payee, t.iban, cents(t.amount), t.reference, t.first_payment) for id, t in numbered.items()),
    )
    tx.executemany(
        "INSERT INTO transfer_items (transfer, invoice_id, cents, discount_cents) VALUES (?, ?, ?, ?)",
        ((id, i.invoice_id, cents(i.amount), cents(i.discount)) for id, each in numbered.items() for i in each.items),
    )
    # What a person can mend comes first.
    left_out = sorted(plan.left_out, key=lambda each: each.reason in ("direct_debit", "card", "excluded", "run_full"))
    tx.executemany(
        "INSERT INTO left_out_invoices (run, invoice_id, reason, cents, currency) VALUES (?, ?, ?, ?, ?)",
        ((run_id, each.invoice_id, each.reason, cents(each.open), each.currency) for each in left_out[:MAX_PAGE]),
    )


def delete_proposal(change: Change, run_id: str) -> None:
    change.tx.execute("DELETE FROM payment_runs WHERE id = ? AND state = 'proposed'", (run_id,))


def mark_written(change: Change, run_id: str, terms: Terms) -> None:
    change.tx.execute(
        "UPDATE payment_runs SET state = 'written', terms = ?, approved_at = ?, approved_by = ? WHERE id = ?",
        (to_json(terms), change.now, change.actor, run_id),
    )
    ids = [id for (id,) in change.tx.execute("SELECT id FROM transfers WHERE run = ?", (run_id,))]
    set_state(change, ids, "pending")


def set_state(change: Change, transfer_ids: Sequence[str], state: TransferState) -> None:
    """Only a pending or paid transfer keeps its invoices out of other runs."""
    ids = to_json(transfer_ids)
    change.tx.execute(f"UPDATE transfers SET state = ? WHERE id {_AMONG}", (state, ids))
    sql = f"UPDATE transfer_items SET binding = ? WHERE transfer {_AMONG}"
    change.tx.execute(sql, (state in ("pending", "paid"), ids))


def set_payment(change: Change, transfer_ids: Sequence[str], payment_id: str) -> None:
    sql = f"UPDATE transfers SET payment_id = ?, state = iif(state = 'pending', 'paid', state) WHERE id {_AMONG}"
    change.tx.execute(sql, (payment_id, to_json(transfer_ids)))


def set_return(change: Change, transfer_id: str, payment_id: str) -> bool:
    """Returns False if another booking has brought the transfer back already."""
    sql = "UPDATE transfers SET return_id = ? WHERE id = ? AND return_id IS NULL"
    return change.tx.execute(sql, (payment_id, transfer_id)).rowcount > 0


def forget_payment(change: Change, payment_id: str) -> set[str]:
    """Make the transfers that this booking has paid pending again. Returns their runs."""
    change.tx.execute("UPDATE transfers SET return_id = NULL WHERE return_id = ?", (payment_id,))
    sql = "UPDATE transfers SET payment_id = NULL, state = iif(state = 'paid', 'pending', state) WHERE payment_id = ?"
    return {run for (run,) in change.tx.execute(f"{sql} RETURNING run", (payment_id,)).fetchall()}


def follow_transfers(change: Change, run_id: str) -> RunState | None:
    """Give a written run the state that its transfers come to. Returns that state if it is new."""
    has = "EXISTS (SELECT 1 FROM transfers INDEXED BY transfers_by_state WHERE run = ?1 AND state"
    state = (
        f"CASE WHEN {has} = 'pending') THEN 'written' WHEN {has} IN ('paid', 'returned')) THEN 'settled'"
        " ELSE 'withdrawn' END"
    )
    sql = f"UPDATE payment_runs SET state = {state} WHERE id = ?1 AND state != {state} RETURNING state"
    changed = change.tx.execute(sql, (run_id,)).fetchall()
    return changed[0][0] if changed else None


def approved_on(run: PaymentRun) -> date:
    """No booking before this day can be one of the run's."""
    return (run.approved_at or run.created_at).astimezone().date()
