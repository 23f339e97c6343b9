"""The proposed payment run, the earlier ones, and an invoice's place in them."""

from aiohttp import web

from kitewell.features.invoices.records import Invoice
from kitewell.features.payment_runs import decisions, instructions, proposing, store
from kitewell.features.payment_runs.records import OVERRIDABLE, PaymentRun
from kitewell.interfaces.console.pages import PageRoute, action, download
from kitewell.interfaces.console.panels import Places, places
from kitewell.interfaces.console.visit import Visit


async def _contents(visit: Visit, run: PaymentRun) -> dict[str, object]:
    return {
        "transfers": await visit.call(store.list_transfers, run_id=run.run_id, cursor=visit.number("after")),
        "left_out": await visit.call(store.list_left_out, run_id=run.run_id, cursor=visit.number("left_after")),
        "overridable": OVERRIDABLE,
    }


async def overview(visit: Visit) -> web.Response:
    proposal = next(iter((await visit.call(store.find, state="proposed", cursor=None)).items), None)
    return await visit.page(
        "pay.html",
        accounts={iban: iban for iban in await visit.call(proposing.accounts)},
        today=await visit.call(proposing.today),
        runs=await visit.call(store.find, limit=20),
        run=proposal,
        **(await _contents(visit, proposal) if proposal else {}),
    )


async def show(visit: Visit) -> web.Response:
    run = await visit.call(store.get)
    return await visit.page(
        "payment_run.html", run=run, today=await visit.call(proposing.today), **await _contents(visit, run)
    )


async def propose(visit: Visit) -> web.Response:
    await visit.call(proposing.propose)
    return visit.done(go=visit.url("pay"))


async def approve(visit: Visit) -> web.Response:
    run = await visit.call(decisions.approve)
    return visit.done("Approved. Download the file, and upload it to your bank.", visit.url("pay", run.run_id))


async def withdraw(visit: Visit) -> web.Response:
    run = await visit.call(decisions.withdraw)
    return visit.done("The run is withdrawn." if run.approved_at else "The proposal is discarded.", visit.url("pay"))


async def instruct(visit: Visit) -> web.Response:
    """Hold or include an invoice. From a proposal, the form also has its terms, and the run is proposed again."""
    await visit.call(instructions.hold if visit["choice"] == "hold" else instructions.include)
    if visit["due"]:
        await visit.call(proposing.propose)
    return visit.done(
        "The invoice is on hold." if visit["choice"] == "hold" else "Saved.", visit.url("pay") if visit["due"] else None
    )


async def on_invoice(visit: Visit, invoice: Invoice) -> Places:
    if invoice.direction != "incoming":
        return {}
    transfer = await visit.call(store.binding_transfer, invoice_id=invoice.invoice_id)
    choice = await visit.call(instructions.choice_for, invoice_id=invoice.invoice_id)
    return await places(visit, "transfer_of_invoice.html", invoice=invoice, transfer=transfer, choice=choice)


PAGES = [
    PageRoute("GET", "pay", overview),
    PageRoute("POST", "pay", propose),
    PageRoute("POST", "pay/invoices/{invoice_id}", instruct),
    action("pay/transfers/{transfer_id}/withdraw", decisions.withdraw_transfer, "The transfer is withdrawn."),
    PageRoute("GET", "pay/{run_id}", show),
    download("pay/{run_id}/file", decisions.download_file),
    PageRoute("POST", "pay/{run_id}/approve", approve),
    PageRoute("POST", "pay/{run_id}/withdraw", withdraw),
]
