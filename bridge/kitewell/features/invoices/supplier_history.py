"""What a supplier's other invoices say about one: whether it came before, and which account is the usual one."""

from kitewell.core import history
from kitewell.core.operations import operation
from kitewell.core.principals import ANY_ROBOT
from kitewell.features.invoices import store
from kitewell.features.invoices.records import CLEARED, SET_ASIDE, Invoice, Precedents
from kitewell.formats.invoice.values import name_key
from kitewell_shared.transactions import Reader

_SAME_SUPPLIER = "(+seller_key = :seller OR +vat_id = :vat_id)"
_NOT_SET_ASIDE = f"seq != :seq AND +state NOT IN {SET_ASIDE}"
_CLEARED = f"seq != :seq AND +state IN {CLEARED}"
_SAME_NUMBER = f"SELECT id FROM invoices WHERE number_key = :number AND {_SAME_SUPPLIER}"
_ORIGINAL = (
    f"{_SAME_NUMBER} AND {_NOT_SET_ASIDE} AND (+seq < :seq OR +state IN {CLEARED}) ORDER BY state NOT IN {CLEARED}, seq"
)
_REJECTED = f"{_SAME_NUMBER} AND seq != :seq AND +state = 'rejected' ORDER BY seq DESC"
_OTHERS = (
    "SELECT other.id FROM invoices own CROSS JOIN invoices other"
    f" WHERE own.seq = :seq AND +other.state NOT IN {SET_ASIDE}"
)
_TOTAL = "coalesce(json_extract({0}.corrections, '$.gross'), json_extract({0}.reading, '$.gross'))"
_LOOKALIKE = (
    f"{_OTHERS} AND other.number_key = own.number_key AND +other.issue_date = own.issue_date"
    " AND +other.payable_cents = own.payable_cents AND +other.seq != own.seq"
    f" AND (+other.seq < :seq OR +other.state IN {CLEARED}) AND coalesce(+other.vat_id = own.vat_id, 1)"
)
_SAME_PURCHASE = (
    f"{_OTHERS} AND other.issue_date = own.issue_date AND +other.seq != own.seq"
    f" AND (+other.seq < :seq OR +other.state IN {CLEARED}) AND (+other.number_key IS NULL OR own.number_key IS NULL)"
    f" AND {_TOTAL.format('other')} = {_TOTAL.format('own')}"
)
_CORRECTED_COPY = (
    f"{_OTHERS} AND other.read_number_key IN (own.number_key, own.read_number_key) AND +other.seq < own.seq"
    " AND (json_extract(other.reading, '$.issueDate') = own.issue_date OR +other.issue_date = own.issue_date)"
    " AND (json_extract(other.reading, '$.gross') = json_extract(own.reading, '$.gross')"
    " OR +other.payable_cents = own.payable_cents)"
)

_Keys = dict[str, str | int | None]
"""The parameters of these queries."""


@operation(robots=ANY_ROBOT)
def precedents(
    db: Reader, *, invoice_id: str, number: str | None, seller: str | None, seller_vat_id: str | None, iban: str | None
) -> Precedents:
    """Look up the supplier's earlier invoices, by name or by VAT id. The invoice itself need not be stored."""
    own = db.execute("SELECT seq FROM invoices WHERE id = ?", (invoice_id,)).fetchone()
    keys: _Keys = {
        "seq": own[0] if own else 2**62,
        "number": store.key_of(number),
        "seller": name_key(seller or "") or None,
        "vat_id": store.key_of(seller_vat_id),
        "iban": store.key_of(iban),
    }

    def first(sql: str) -> Invoice | None:
        row = db.execute(f"{sql} LIMIT 1", keys).fetchone()
        return store.get(db, row[0]) if row else None

    original = first(_ORIGINAL)
    return Precedents(
        original=original,
        usual_iban=_usual_iban(db, keys) if iban else None,
        rejected=first(_REJECTED),
        lookalike=None if original else first(_LOOKALIKE),
        same_purchase=None if original else first(_SAME_PURCHASE),
        cleared_before=any(entry.action in CLEARED for entry in history.of_all(db, [invoice_id])),
        corrected_copy=None if original else first(_CORRECTED_COPY),
        known_supplier=_exists(db, f"invoices WHERE seller_key = :seller AND {_CLEARED}", keys),
    )


def is_cleared_iban(db: Reader, seller_key: str, vat_id: str | None, iban: str) -> bool:
    """Whether this is the supplier's first IBAN, or one that a person has confirmed on an invoice of theirs."""
    keys: _Keys = {"seq": 0, "seller": seller_key, "vat_id": store.key_of(vat_id), "iban": iban}
    confirmed = f"invoices WHERE iban = :iban AND {_SAME_SUPPLIER} AND +state = 'confirmed'"
    return _iban(db, keys, _NOT_SET_ASIDE, latest=False) == iban or _exists(db, confirmed, keys)


def was_paid_before(db: Reader, iban: str) -> bool:
    """Whether an invoice with this IBAN has been paid."""
    return _exists(db, "invoices WHERE iban = :iban AND +paid_on IS NOT NULL", {"iban": iban})


def _usual_iban(db: Reader, keys: _Keys) -> str | None:
    """The supplier's usual IBAN, or None if this invoice's is trusted: their first one, or one on a cleared invoice."""
    first = _iban(db, keys, f"{_NOT_SET_ASIDE} AND seq < :seq", latest=False)
    if first == keys["iban"] or _exists(db, f"invoices WHERE iban = :iban AND {_SAME_SUPPLIER} AND {_CLEARED}", keys):
        return None
    return _iban(db, keys, _CLEARED, latest=True) or first


def _iban(db: Reader, keys: _Keys, condition: str, *, latest: bool) -> str | None:
    """The supplier's first or latest IBAN.

    Name and VAT id are queried apart, so that each reads one row of its index.
    """
    sql = "SELECT seq, iban FROM invoices WHERE {} AND iban IS NOT NULL AND {} ORDER BY seq {} LIMIT 1"
    rows = sorted(
        (seq, iban)
        for supplier in ("seller_key = :seller", "vat_id = :vat_id")
        for seq, iban in db.execute(sql.format(supplier, condition, "DESC" if latest else "ASC"), keys)
    )
    return rows[-1 if latest else 0][1] if rows else None


def _exists(db: Reader, table_and_condition: str, keys: _Keys) -> bool:
    return db.execute(f"SELECT 1 FROM {table_and_condition} LIMIT 1", keys).fetchone() is not None
