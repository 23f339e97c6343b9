"""Who is overdue, which reminders wait, and whether the bank statements are recent enough to be sure."""

from datetime import date, timedelta
from functools import partial

from msgspec.structs import replace

from kitewell.core.messages import Message
from kitewell.core.operations import Route, operation
from kitewell.core.principals import only_robot
from kitewell.core.project import OpenProject
from kitewell.core.queries import MAX_PAGE, Cursor, Limit
from kitewell.core.records import Page
from kitewell.core.robots.calls import RobotCall
from kitewell.core.robots.options import project_options
from kitewell.features.dunning import levels, store
from kitewell.features.dunning.records import READ, ROBOT, DunningStatus, Overdue, Reminder
from kitewell.features.dunning.robots.dunning.config import Config
from kitewell.features.invoices import open_items
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.payments import store as payments
from kitewell.features.payments.records import same_name
from kitewell.formats.invoice.values import name_key
from kitewell.formats.wording import day, money
from kitewell_shared.transactions import Reader

_PAYMENTS_COMPARED = 200
_NO_COMPANY = Message("Kitewell cannot tell who owes you until `company` is set in project.yaml.")


def config_of(project: OpenProject) -> Config:
    return project_options(Config, project, ROBOT)


@operation(READ, Route("GET", "/dunning"))
async def status(project: OpenProject) -> DunningStatus:
    """How many invoices are overdue and how many reminders wait, with a warning if the last statement is too old."""
    company, today = COMPANY.of(project), project.clock.today()
    accounts = [str(account.iban) for account in company.accounts] if company else []
    oldest = today - timedelta(config_of(project).statement_age_days)

    def read(db: Reader) -> DunningStatus:
        days = payments.last_days(db)
        until = min((days[iban] for iban in accounts if iban in days), default=max(days.values(), default=None))
        overdue = open_items.count_overdue(db, today)
        warning = _NO_COMPANY if company is None else _warning(until, oldest) if overdue else None
        return DunningStatus(overdue, store.count_drafts(db), until, warning)

    return await project.db.read(read)


@operation(robots=only_robot(ROBOT))
async def status_for_robot(call: RobotCall) -> DunningStatus:
    return await status(call.project)


def _warning(until: date | None, oldest: date) -> Message | None:
    if until is None:
        return Message("No bank statement is imported, so any of these invoices may be paid. Import one first.")
    if until < oldest:
        return Message(
            "The last bank statement ends on {day}, so an invoice may have been paid since. Import a newer one first.",
            day=day(until),
        )
    return None


@operation(READ, Route("GET", "/dunning/overdue"))
async def list_overdue(project: OpenProject, *, limit: Limit = 50, cursor: Cursor | None = None) -> Page[Overdue]:
    """Your invoices that are past their due date, the oldest first, each with its level and what comes next."""
    after_days, today, start = config_of(project).after_days, project.clock.today(), cursor or 0
    limit = min(limit, MAX_PAGE)

    def read(db: Reader) -> Page[Overdue]:
        items = open_items.overdue(db, today, limit + 1, start)
        return Page(levels.assess(db, items[:limit], after_days, today), str(start + limit) if items[limit:] else None)

    return await project.db.read(read)


@operation(READ, Route("GET", "/dunning/reminders"))
def list_reminders(
    db: Reader,
    *,
    approved: bool = False,
    invoice_id: str | None = None,
    limit: Limit = 50,
    cursor: Cursor | None = None,
) -> Page[Reminder]:
    """The drafts that wait for approval, or the reminders that were approved."""
    found = store.find(db, not approved, invoice_id, limit, cursor)
    if approved or not found.items:
        return found
    unmatched = payments.find(db, where={"state": "open"}, limit=_PAYMENTS_COMPARED).items
    payers = [(name_key(each.counterparty or ""), each) for each in unmatched if each.amount > 0]

    def with_doubt(reminder: Reminder) -> Reminder:
        is_customer = partial(same_name, name_key(reminder.customer))
        since = min((claim.issue_date or date.min for claim in reminder.claims), default=date.min)
        for payment in (payment for payer, payment in payers if payment.date >= since and is_customer(payer)):
            doubt = Message(
                "This customer has paid {amount} on {day}, which is matched to no invoice.",
                amount=money(payment.amount, payment.currency),
                day=day(payment.date),
            )
            return replace(reminder, problem=doubt)
        return reminder

    return Page([with_doubt(reminder) for reminder in found.items], found.next)
