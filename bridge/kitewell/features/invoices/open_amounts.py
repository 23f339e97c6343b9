"""What is still to be paid of each invoice. This is the only writer of `open_cents`, which every view reads."""

from decimal import Decimal
from typing import NamedTuple

from kitewell.features.invoices.records import CLEARED, SET_ASIDE, Standing
from kitewell.formats.amounts import cents
from kitewell.formats.invoice.values import letters_and_digits
from kitewell_shared.transactions import Reader, Transaction

OPEN = "open_cents IS NOT 0"
"""SQL on `invoices`. It includes those whose amount was not read."""
NOT_OUTGOING = "coalesce(direction, 'incoming') = 'incoming'"
OWED = f"{OPEN} AND {NOT_OUTGOING}"
"""What we owe. With no company that is every open invoice; with one, never another firm's."""
OWED_OR_RECEIVABLE = f"{OPEN} AND direction IS NOT 'unclear'"


def stated(field: str) -> str:
    """SQL for an invoice's value: a person's correction if there is one, or else what was read."""
    path = f"'$.{field}'"
    corrected = f"corrections != '{{}}' AND json_type(corrections, {path}) IS NOT NULL"
    return f"json_extract(iif({corrected}, corrections, reading), {path})"


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def standing(db: Reader, invoice_id: str) -> Standing:
    """How much of the invoice its confirmed matches cover."""
    settled, paid = db.execute("SELECT settled_cents, paid_cents FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
    return Standing(settled=money(settled or 0), paid=money(paid))


class OffsetGroup(NamedTuple):
    """What a credit note shares with the invoices that it could cancel."""

    seller_key: str | None
    customer_key: str
    cents: int | None


_OF_GROUP = "FROM invoices WHERE seller_key = ? AND customer_key = ? AND payable_cents = ? AND paid_on IS NULL"


def group_of(db: Reader, invoice_id: str) -> OffsetGroup:
    sql = "SELECT seller_key, customer_key, abs(payable_cents) FROM invoices WHERE id = ?"
    return OffsetGroup(*db.execute(sql, (invoice_id,)).fetchone())


def update(tx: Transaction, invoice_id: str, former_group: OffsetGroup | None = None) -> None:
    """Recompute the open amount, after any change to an invoice's values, state or confirmed matches."""
    (partner,) = tx.execute("SELECT offset_by FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
    offsets: dict[str, str | None] = dict.fromkeys(filter(None, (invoice_id, partner)))
    for group in {group_of(tx, invoice_id), former_group}:
        if group and group.cents:
            released, pairs = _offsets(tx, group, group.cents)
            offsets = dict.fromkeys(released) | offsets | pairs
    for affected, offset_by in offsets.items():
        _store(tx, affected, offset_by)


def _offsets(db: Reader, group: OffsetGroup, amount: int) -> tuple[list[str], dict[str, str]]:
    """A credit note cancels the invoice that it refers to, if their amounts are equal and neither has a payment.

    One that refers to none cancels the only earlier invoice of its amount.
    Gives the invoices that are paired now, and the pairs as they should be, in both directions.
    """
    parties = (group.seller_key, group.customer_key)
    unpaid = f"+state IN {CLEARED} AND settled_cents IS NULL"
    credits = db.execute(
        f"SELECT id, offset_by, issue_date, {stated('refersTo')}, {stated('currency')}, {unpaid} {_OF_GROUP}"
        f" ORDER BY {stated('refersTo')} IS NULL, issue_date, seq",
        (*parties, -amount),
    ).fetchall()
    paired: list[str] = []
    pairs: dict[str, str] = {}
    for credit, offset_by, day, refers_to, currency, is_unpaid in credits:
        paired += [credit, offset_by] if offset_by else []
        which, value = ("number_key = ?", letters_and_digits(refers_to)) if refers_to else ("issue_date <= ?", day)
        sql = f"SELECT id {_OF_GROUP} AND {which} AND {stated('currency')} IS ? AND {unpaid} LIMIT 2"
        debts = [debt for (debt,) in db.execute(sql, (*parties, amount, value, currency))] if is_unpaid else []
        if len(debts) == 1 and debts[0] not in pairs:
            pairs |= {credit: debts[0], debts[0]: credit}
    return paired, pairs


def _store(tx: Transaction, invoice_id: str, offset_by: str | None) -> None:
    row = tx.execute("SELECT state, paid_on, payable_cents FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
    if row is None:  # a former partner that was erased
        return
    open_cents: int | None
    if offset_by or row["state"] in SET_ASIDE:
        open_cents = 0
    elif row["payable_cents"] is None:
        open_cents = 0 if row["paid_on"] else None
    else:
        payable = money(row["payable_cents"])
        rest = standing(tx, invoice_id).unsettled(payable)
        marked_as_paid = row["paid_on"] and rest * payable > 0
        open_cents = 0 if marked_as_paid else cents(rest)
    tx.execute(
        "UPDATE invoices SET open_cents = ?1, offset_by = ?2"
        " WHERE id = ?3 AND (open_cents IS NOT ?1 OR offset_by IS NOT ?2)",
        (open_cents, offset_by, invoice_id),
    )
