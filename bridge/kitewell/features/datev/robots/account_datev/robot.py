"""Books each invoice that is in no export yet, or says why it is held back."""

from kitewell.features.datev import ledger_settings, store
from kitewell.features.datev.robots.account_datev.exporting import (
    book_waiting,
    setup_question,
    store_file,
    summary_of,
    write_export,
)
from kitewell.features.datev.robots.account_datev.files import report
from kitewell.formats.dates import typed_day
from kitewell.sdk import Context, Invalid, Result


def run(ctx: Context) -> Result:
    first, last = (typed_day(day, ctx.now.date(), -1) if day else None for day in map(ctx.inputs.get, ("from", "to")))
    if first and last and first > last:
        raise Invalid("`from` is {first}, which is after `to`, {last}.", first=first, last=last)
    settings = ctx.call(ledger_settings.current)
    ledger = settings.ledger
    if settings.company is None or ledger.client is None:
        return Result(False, setup_question(None if settings.company else ctx.call(store.likely_company) or "", ledger))
    booked = book_waiting(ctx, ledger, first, last)
    if not booked.exported:
        remarks = booked.held + booked.changed
        listing = [store_file(ctx, *report(remarks, ctx.new_id()[:8]))] if remarks else []
        return Result(False, summary_of(booked), [file.link for file in listing])
    export, files = write_export(ctx, ledger, ledger.client, booked)
    return Result(True, summary_of(booked), [export, *(file.link for file in files)], {"exportId": export.ref})
