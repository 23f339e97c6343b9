"""Proposes a payment run, for a person or for the robot. There is one proposal at a time, and it binds no invoice."""

from datetime import date, timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta

from kitewell.core.change import Change
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.field_errors import FieldError
from kitewell.core.messages import Advice, plural
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import only_robot
from kitewell.core.project import OpenProject
from kitewell.core.queries import MAX_PAGE
from kitewell.core.robots.calls import RobotCall
from kitewell.core.robots.options import project_options
from kitewell.features.invoices.company import follow_company
from kitewell.features.invoices.settings import COMPANY, Address, Company
from kitewell.features.payment_runs import planning, settling, store
from kitewell.features.payment_runs.records import READ, ROBOT, WRITE, PaymentRun, Plan, Terms, supplier_mark
from kitewell.features.payment_runs.robots.payment_run.config import Config
from kitewell.features.payments import store as payments
from kitewell.features.tasks import store as tasks
from kitewell.features.tasks.operations import Day
from kitewell.formats import sepa
from kitewell.formats.dates import typed_day
from kitewell.formats.invoice.values import letters_and_digits, name_key
from kitewell.formats.wording import money
from kitewell_shared.ids import new_id

Account = Annotated[str, Meta(description="One of the company's IBANs. By default the first")]
_FURTHEST = timedelta(365)


@operation(READ)
async def accounts(project: OpenProject) -> list[str]:
    company = COMPANY.of(project)
    return [str(account.iban) for account in company.accounts] if company else []


@operation(READ)
async def today(project: OpenProject) -> date:
    return project.clock.today()


@operation(WRITE, Route("POST", "/payment-runs", Status(201)))
async def propose(
    project: OpenProject, actor: str, *, due: Day | None = None, on: Day | None = None, account: Account | None = None
) -> PaymentRun:
    """Propose to pay all that is due by a day. It replaces the last proposal, and pays nothing until it is approved.

    `on` is the day on which the bank is to pay, by default the next banking day.
    """
    await project.refresh()
    plan = await _plan(project, due, on, account)
    return await project.engine.commit(actor, partial(_save, run_id=new_id(), plan=plan))


@operation(robots=only_robot(ROBOT))
async def plan_for_robot(call: RobotCall, due: str | None, account: str | None) -> Plan:
    return await _plan(call.project, due, None, account)


@operation(robots=only_robot(ROBOT))
def ask_for_approval(change: Change, run_id: str, plan: Plan) -> None:
    run = _save(change, run_id, plan)
    title = plural(
        run.transfers,
        "Approve a payment run: {count} transfer of {amount}",
        "Approve a payment run: {count:,} transfers of {amount}",
        amount=money(run.amount, "EUR"),
    )
    tasks.create(change, task_id=settling.task_id(run_id), title=title.stored(), kind="review", links=[run.link])


@operation(robots=only_robot(ROBOT))
def settle_again(change: Change, payment_id: str) -> None:
    """After a match was withdrawn, as when one invoice of a collective booking is rejected, the rest stay paid."""
    unmatched = [each for each in payments.with_ids(change.tx, [payment_id]) if each.state != "matched"]
    if unmatched and store.exists(change.tx):
        settling.settle(change, unmatched)


@operation(robots=only_robot(ROBOT))
def report_late_runs(change: Change) -> None:
    for run in store.find(change.tx, state="written", limit=MAX_PAGE).items:
        if run.late_on <= change.project.clock.today():
            settling.report_late(change, run)


def _save(change: Change, run_id: str, plan: Plan) -> PaymentRun:
    for earlier in store.find(change.tx, state="proposed").items:
        discard(change, earlier.run_id)
    store.save_proposal(change, run_id, plan)
    return store.get(change.tx, run_id)


def discard(change: Change, run_id: str) -> None:
    store.delete_proposal(change, run_id)
    settling.complete_task(change, run_id)


async def _plan(project: OpenProject, due: str | None, on: str | None, account: str | None) -> Plan:
    company = COMPANY.of(project)
    if not (company and company.accounts):
        advice = Advice("Name your company and its account", page="settings/company")
        raise Conflict(
            "A payment run needs the account to pay from: `company.accounts` in project.yaml.", advice=advice
        )
    config = project_options(Config, project, ROBOT)
    today = project.clock.today()
    execute_on = _day("on", on or "today", today)
    if not today <= execute_on <= today + _FURTHEST:
        raise FieldError("on", "The bank can pay from today until a year from now, and not on {day}.", day=execute_on)
    debtor, last_days = _debtor(company, account), await project.db.read(payments.last_days)
    terms = Terms(
        due_by=_day("due", due, today) if due else today + timedelta(config.due_within_days),
        execute_on=sepa.next_banking_day(execute_on),
        debtor=debtor,
        own_ibans=[str(each.iban) for each in company.accounts],
        cash_discounts=config.cash_discounts,
        excluded_suppliers=[supplier_mark(name_key(name)) for name in config.excluded_suppliers],
        report_after_days=config.report_after_days,
        statements_until=last_days.get(debtor.iban, last_days.get(None)),
    )
    await follow_company(project)
    return await project.db.read(partial(planning.plan, project=project, terms=terms))


def _day(field: str, text: str, today: date) -> date:
    try:
        return typed_day(text, today)
    except Invalid as error:
        raise FieldError(field, error.message) from None


def _debtor(company: Company, iban: str | None) -> sepa.Debtor:
    account = next((each for each in company.accounts if not iban or each.iban == letters_and_digits(iban)), None)
    if account is None:
        known = ", ".join(each.iban for each in company.accounts)
        raise FieldError("account", "{iban!r} is none of the company's accounts: {known}.", iban=iban, known=known)
    if not sepa.reaches(account.iban):
        raise FieldError("account", "The account {iban} is outside the SEPA area.", iban=account.iban)
    bic, address = letters_and_digits(account.bic or ""), company.address or Address()
    if bic and not sepa.is_bic(bic):
        advice = Advice("Correct it or leave it out", page="settings/company")
        raise Conflict("The BIC {bic} of your account is not valid.", bic=bic, advice=advice)
    return sepa.Debtor(
        company.name, str(account.iban), bic or None, address.street, address.postcode, address.city, address.country
    )
