"""Payment runs and their transfers, for the registry of objects. A transfer is kept or erased with its invoices."""

from kitewell.core.links import Follow, Link
from kitewell.core.objects import Kind, Objects, Personal

_TRANSFERS = Link("invoice", "transfer", "SELECT invoice_id, transfer FROM transfer_items")
_RUNS = Link("transfer", "payment_run", "SELECT id, run FROM transfers WHERE state != 'proposed'")
_RUN_TITLE = "printf('%s %d.%02d EUR', json_extract(terms, '$.executeOn'), cents / 100, cents % 100)"

OBJECTS = Objects(
    kinds=[Kind("payment_run", "payment_runs", title=_RUN_TITLE, page="pay/{id}")],
    traces=[Kind("transfer", "transfers", title="payee || ' ' || reference", personal="payee iban reference")],
    links={
        _TRANSFERS: Follow.ERASE | Follow.KEEP,
        _TRANSFERS.back: Follow.ERASE | Follow.KEEP,
        _TRANSFERS.then(_RUNS): Follow.TRAIL_BESIDE,
    },
    personal=[Personal("payment_instructions", "payee iban reference", "invoice", "invoice_id")],
    impersonal_tables="payment_runs transfer_items left_out_invoices",
)
