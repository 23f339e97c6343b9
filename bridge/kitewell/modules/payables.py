"""What is still to be paid, summed in SQL so that it is quick for any number of invoices."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from functools import partial

import msgspec
from msgspec.structs import replace

from kitewell.model import Page
from kitewell.modules import company, matches
from kitewell.modules.calls import Call, action, query
from kitewell.sdk.analytics import Due, Payable
from kitewell.sdk.invoices import CLEARED
from kitewell.store.database import Cursor, to_json
from kitewell_shared.sqlite import Reader

_PAGE = 20_000
_decode = msgspec.json.Decoder(Payable).decode


def stated(field: str) -> str:
    """SQL for an invoice's value, with a person's correction over it."""
    path = f"'$.{field}'"
    corrected = f"corrections != '{{}}' AND json_type(corrections, {path}) IS NOT NULL"
    return f"json_extract(iif({corrected}, corrections, reading), {path})"


OPEN = (
    "paid_on IS NULL AND +state NOT IN ('duplicate', 'rejected') AND +payable_cents IS NOT 0"
    " AND +invoices.id NOT IN (SELECT value FROM json_each(:cancelled))"
)
"""SQL on `invoices`, with `cancelled` as `:cancelled`."""
LABEL = f"trim(coalesce({stated('seller')}, '') || ' ' || coalesce({stated('number')}, ''))"


def money(cents: int) -> Decimal:
    return Decimal(cents).scaleb(-2)


def cancelled(db: Reader) -> str:
    """Each credit note that takes back the whole of just one unpaid invoice of its supplier, and that invoice."""
    untouched = (
        f"SELECT id, issue_date, seller_key, abs(payable_cents), {stated('currency')} FROM invoices"
        f" WHERE +paid_on IS NULL AND +state IN {CLEARED} AND NOT EXISTS (SELECT 1 FROM match_invoices"
        " CROSS JOIN matches m ON m.seq = match WHERE invoice_id = invoices.id AND m.state = 'confirmed')"
        " AND +issue_date IS NOT NULL AND +seller_key IS NOT NULL"
    )
    credits = db.execute(f"{untouched} AND payable_cents < 0").fetchall()
    debts: defaultdict[tuple[object, ...], list[tuple[str, str]]] = defaultdict(list)
    sql = f"{untouched} AND payable_cents IN (SELECT value FROM json_each(?)) ORDER BY +issue_date"
    for id, day, *alike in db.execute(sql, (to_json({credit[3] for credit in credits}),)):
        debts[*alike].append((id, day))
    credit_of = {}
    for id, day, *alike in credits:
        earlier = [debt for debt, issued in debts[*alike][:2] if issued <= day]
        if len(earlier) == 1:
            credit_of[earlier[0]] = id
    return to_json([*credit_of, *credit_of.values()])


@query
def cleared(db: Reader, *, cursor: Cursor | None = None) -> Page[Payable]:
    rows = db.execute(
        "SELECT seq, id, payable_cents, iif(corrections = '{}', reading, json_patch(reading, corrections))"
        f" FROM invoices WHERE paid_on IS NULL AND +state IN {CLEARED} AND seq > ? ORDER BY seq LIMIT ?",
        (cursor or 0, _PAGE),
    ).fetchall()
    found = [
        replace(_decode(values), invoice_id=id, payable=None if cents is None else str(money(cents)))
        for _, id, cents, values in rows
    ]
    return Page(found, str(rows[-1][0]) if len(rows) == _PAGE else None)


@action
async def by_day(call: Call) -> list[Due]:
    return await call.tenant.db.read(partial(dues, names=company.names(call.tenant)))


def dues(db: Reader, names: Sequence[str] = ()) -> list[Due]:
    given = {"ours": company.own_keys(db, names), "cancelled": cancelled(db)}
    group = f"{stated('currency')}, due_date, state IN {CLEARED}, {company.OURS}"
    in_part = db.execute(
        f"SELECT id, {group} FROM invoices WHERE id IN (SELECT invoice_id FROM match_invoices) AND +{OPEN}", given
    ).fetchall()
    standings = matches.standings(db, invoice_ids=[row[0] for row in in_part])
    settled: defaultdict[tuple[object, ...], Decimal] = defaultdict(Decimal)
    for invoice_id, *key in in_part:
        if invoice_id in standings:
            settled[*key] += standings[invoice_id].settled
    rows = db.execute(
        f"SELECT {group}, count(*), count(*) - count(payable_cents), coalesce(sum(payable_cents), 0)"
        f" FROM invoices WHERE {OPEN} GROUP BY 1, 2, 3, 4",
        given,
    )
    return [
        Due(
            *(currency, day and date.fromisoformat(day), bool(is_cleared), count, unknown),
            *(money(cents) - settled[currency, day, is_cleared, ours], bool(ours)),
        )
        for currency, day, is_cleared, ours, count, unknown, cents in rows
    ]
