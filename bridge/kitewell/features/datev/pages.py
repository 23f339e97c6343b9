"""DATEV exports: what they need from a person, making one, and their files."""

from aiohttp import web

from kitewell.core.errors import Invalid
from kitewell.features.datev import operations, store
from kitewell.features.datev.records import NO_VAT_REASONS, ROBOT
from kitewell.features.runs import operations as runs
from kitewell.interfaces.console.pages import PageRoute, action, download
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    asked, problem = None, None
    try:
        asked = await visit.call(operations.get_questions)
    except Invalid as wrong_config:  # earlier exports can still be downloaded
        problem = wrong_config.message
    return await visit.page(
        "exports.html",
        exports=await visit.call(store.list_exports),
        questions=asked,
        problem=problem,
        reasons=NO_VAT_REASONS,
    )


async def export(visit: Visit) -> web.Response:
    inputs = {name: visit[name] for name in ("from", "to") if visit[name]}
    run = await visit.call(runs.start_run, id=ROBOT, kind="robot", inputs=inputs, wait=10)
    return visit.done("The export is ready.") if run.ok else visit.done(go=visit.url("runs", run.run_id))


PAGES = [
    PageRoute("GET", "exports", listed),
    PageRoute("POST", "exports", export),
    action("exports/setup", operations.set_up, "The settings are saved."),
    action("exports/suppliers", operations.set_supplier, "Saved. Its invoices go into the next export."),
    action("exports/changes/{invoice_id}/corrected", operations.acknowledge_change, "It is no longer reported."),
    download("exports/{export_id}/files/{name}", operations.get_export_file),
    action("exports/{export_id}/withdraw", store.withdraw, "Withdrawn. Its invoices go into the next export."),
]
