"""Which invoices the project's own company wrote, so that their money comes in."""

from collections.abc import Sequence

from kitewell.formats.invoice.values import name_key
from kitewell.formats.statements.records import full_iban
from kitewell.sdk.invoices import CLEARED
from kitewell.store.database import to_json
from kitewell.tenant import Tenant
from kitewell_shared.sqlite import Reader

_AMONG_OURS = "IN (SELECT value FROM json_each(:ours))"
OURS = f"coalesce(+seller_key {_AMONG_OURS} OR +vat_id {_AMONG_OURS}, 0)"
"""SQL on `invoices`, with `own_keys` as `:ours`."""


def names(tenant: Tenant) -> list[str]:
    """Its names and VAT ids, as account-datev's config gives them."""
    settings = tenant.settings.robots.get("account-datev")
    given = (settings and settings.config.get("company")) or []
    return [str(name) for name in (given if isinstance(given, list) else [given])]


def own_keys(db: Reader, company: Sequence[str]) -> str:
    """Also of each seller whose e-invoice asks for money into an account of the statements.

    A printed invoice does not count, since it names that account for a direct debit too.
    """
    ibans = {full_iban(account) for (account,) in db.execute("SELECT DISTINCT account FROM statements")}
    sellers = db.execute(
        "SELECT DISTINCT seller_key FROM invoices WHERE iban IN (SELECT value FROM json_each(?))"
        f" AND +state IN {CLEARED} AND json_extract(reading, '$.source') = 'xml'",
        (to_json(ibans - {None}),),
    )
    return to_json([*map(name_key, company), *(key for (key,) in sellers if key)])


def own_invoices(db: Reader, company: Sequence[str], among: Sequence[str]) -> set[str]:
    sql = f"SELECT id FROM invoices WHERE id IN (SELECT value FROM json_each(:among)) AND {OURS}"
    return {id for (id,) in db.execute(sql, {"among": to_json(among), "ours": own_keys(db, company)})}
