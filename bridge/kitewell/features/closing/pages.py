"""The months, and one month's checklist with the forms that mend it."""

from aiohttp import web

from kitewell.features.closing import operations, store
from kitewell.interfaces.console.pages import PageRoute, action, download
from kitewell.interfaces.console.visit import Visit


async def listed(visit: Visit) -> web.Response:
    if visit["month"]:
        return await show(visit)
    return await visit.page("months.html", months=await visit.call(operations.list_months, with_late=False))


async def late(visit: Visit) -> web.Response:
    """This and `outlook` book whole months, so they come after their page."""
    return visit.part(
        "late_months.html", months=[each for each in await visit.call(operations.list_months) if each.late]
    )


async def show(visit: Visit) -> web.Response:
    found, settings = await visit.call(operations.get_checklist), await visit.call(operations.get_settings)
    return await visit.page("month.html", found=found, settings=settings)


async def outlook(visit: Visit) -> web.Response:
    return visit.part("month_outlook.html", outlook=await visit.call(operations.get_outlook))


async def close(visit: Visit) -> web.Response:
    closing = await visit.call(operations.close)
    return visit.done(closing.summary, None if closing.package else visit.url("runs", closing.run_id))


async def book(visit: Visit) -> web.Response:
    if visit["always"]:
        await visit.call(operations.add_rule_like)
        return visit.done("The rule is saved.")
    await visit.call(operations.book_payment)
    return visit.done("Saved. It is booked so in the month's next package.")


async def mail(visit: Visit) -> web.Response:
    await visit.call(operations.set_adviser)
    run = await visit.call(operations.mail_package)
    return visit.done(go=visit.url("approvals", run.approval_id) if run.approval_id else visit.url("runs", run.run_id))


PAGES = [
    PageRoute("GET", "months", listed),
    PageRoute("GET", "months/late", late),
    PageRoute("GET", "months/{month}", show),
    PageRoute("GET", "months/{month}/outlook", outlook),
    PageRoute("POST", "months/{month}/close", close),
    PageRoute("POST", "months/payments/{payment_id}/book", book),
    action("months/payments/{payment_id}/unbook", store.forget_account, "It has no account again."),
    action("months/rules/add", operations.add_rule, "The rule is saved."),
    action("months/rules/remove", operations.remove_rule, "The rule is removed."),
    action("months/banks/set", operations.set_bank, "Saved."),
    download("months/packages/{package_id}/files/{name}", operations.get_package_file),
    PageRoute("POST", "months/packages/{package_id}/mail", mail),
    action(
        "months/packages/{package_id}/withdraw", store.withdraw, "Withdrawn. Its contents go into the next package."
    ),
]
