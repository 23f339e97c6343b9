"""Checking and closing a month, getting and mailing its packages, and saying how payments are booked."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from kitewell.core import editing_files as files
from kitewell.core.change import Change
from kitewell.core.config.editing import Keys
from kitewell.core.device import Device
from kitewell.core.errors import BadValue, Conflict, KitewellError, NotFound
from kitewell.core.field_errors import FieldError
from kitewell.core.messages import Message, suggestion
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import BOOKS
from kitewell.core.project import OpenProject
from kitewell.core.records import Download, Record, Run
from kitewell.features.closing import store, survey
from kitewell.features.closing.bank import tax_key
from kitewell.features.closing.checklist import Books, checklist
from kitewell.features.closing.records import ROBOT, Checklist, Month, MonthPackage, Outlook
from kitewell.features.closing.robots.month_close.config import Rate, Rule
from kitewell.features.datev import operations as exports
from kitewell.features.datev.records import READ, WRITE
from kitewell.features.datev.robots.account_datev.config import parse_account
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.mail.settings import Address
from kitewell.features.payments import store as payments
from kitewell.features.runs import operations as runs
from kitewell.formats.statements.records import as_iban
from kitewell_shared.transactions import Reader

_CONFIG: Keys = ("robots", ROBOT, "config")
_RECENT, _MOST_CLOSED = 6, 12
_WAIT = 300
_USUAL_ACCOUNTS = {
    Message("Rent"): (4210, 6310),
    Message("Bank fees"): (4970, 6855),
    Message("Insurance"): (4360, 6400),
    Message("Net wages"): (1740, 3720),
    Message("Wage tax"): (1741, 3730),
    Message("Social insurance"): (1742, 3740),
    Message("VAT prepayment"): (1780, 3820),
    Message("Transfer between own accounts"): (1360, 1460),
    Message("Owner's withdrawal"): (1800, 2100),
    Message("Owner's deposit"): (1890, 2180),
}
"""In SKR03 and in SKR04."""

Text = Annotated[str, Meta(max_length=200)]


class MonthState(Record, frozen=True):
    month: str
    packages: int
    """0 while it is open."""
    late: int | None
    """How many invoices and payments wait for a supplement. None while it is open."""


class MonthReport(Record, frozen=True):
    checklist: Checklist
    outlook: Outlook


class Closing(Record, frozen=True):
    run_id: str
    summary: Message
    written: bool
    package: MonthPackage | None
    """The new one, or else the month's last. None if the run has not ended yet."""


class NamedRule(Rule, frozen=True, kw_only=True, omit_defaults=False):
    name: str


class BookingSettings(Record, frozen=True):
    rules: list[NamedRule]
    adviser: str | None
    usual_accounts: dict[int, Message]


async def _books(project: OpenProject) -> Books:
    await project.refresh()
    return Books.of(project)


@operation(READ, Route("GET", "/months"))
async def list_months(project: OpenProject, *, with_late: bool = True) -> list[MonthState]:
    """The recent months and the last twelve that are closed, newest first."""
    books = Books.of(project)

    def read(db: Reader) -> list[MonthState]:
        closed, months = store.closed_months(db, _MOST_CLOSED), [Month.of(books.today)]
        while len(months) < _RECENT:
            months.append(months[-1].before)
        states = []
        for month in sorted({*months, *(Month.parse(name, books.today) for name in closed)}, reverse=True):
            packages = closed.get(str(month), 0)
            late = survey.count_late(db, month, books) if packages and with_late else None
            states.append(MonthState(str(month), packages, late))
        return states

    return await project.db.read(read)


@operation(READ)
async def get_checklist(project: OpenProject, *, month: str) -> Checklist:
    books = Books.of(project)
    period = Month.parse(month, books.today)
    return await project.db.read(lambda db: checklist(db, period, books))


@operation(READ)
async def get_outlook(project: OpenProject, *, month: str) -> Outlook:
    books = Books.of(project)
    period = Month.parse(month, books.today)
    return await project.db.read(lambda db: survey.outlook(db, period, books)[0])


@operation(READ, Route("GET", "/months/{month}"))
async def get_month(project: OpenProject, *, month: str) -> MonthReport:
    """A month's checklist and packages, and what booking it gives now, with the VAT by rate."""
    await project.refresh()
    return MonthReport(await get_checklist(project, month=month), await get_outlook(project, month=month))


@operation(WRITE, Route("POST", "/months/{month}/close", Status(200, 202, lambda closing: closing.package is None)))
async def close(project: OpenProject, actor: str, *, month: str) -> Closing:
    """Write the month's package or, if it is closed and something is new, a supplement."""
    period = Month.parse(month, (await _books(project)).today)
    run = await runs.start_run(project, actor, id=ROBOT, kind="robot", inputs={"month": str(period)}, wait=_WAIT)
    if run.ok is None:
        return Closing(run.run_id, Message("It is accepted, and is closed when its run can go on."), False, None)
    last = run.produced[0].ref if run.ok else store.standing(project.db.quick, str(period))[1]
    if last is None or run.state == "failed":
        raise KitewellError(run.explanation)
    return Closing(run.run_id, run.explanation, run.ok, await project.db.read(lambda db: store.get(db, last)))


@operation(READ, Route("GET", "/packages/{id:package_id}/files/{name}"))
async def get_package_file(project: OpenProject, *, package_id: str, name: str) -> Download:
    """One of a package's files."""
    return await exports.download_among(project, store.get(project.db.quick, package_id).files, name)


@operation(WRITE, Route("POST", "/packages/{id:package_id}/mail", runs.RUN_STATUS))
async def mail_package(project: OpenProject, actor: str, *, package_id: str) -> Run:
    """Draft the mail that takes a package to the tax adviser. It leaves after a person's approval."""
    store.get(project.db.quick, package_id)
    run = await runs.start_run(project, actor, id=ROBOT, kind="robot", inputs={"packageId": package_id})
    if run.ok is False:
        raise KitewellError(run.explanation)
    return run


@operation(BOOKS, Route("PUT", "/booking-settings/adviser"))
async def set_adviser(device: Device, project: OpenProject, *, to: Text = "") -> None:
    """Save the tax adviser's mail address in project.yaml."""
    try:
        address = Address.parse(to).address
    except BadValue as error:
        raise FieldError("to", error.message) from None
    if address != (await _books(project)).config.adviser:
        await files.change_project_file(device, project, {(*_CONFIG, "adviser"): address})


@operation(READ, Route("GET", "/booking-settings"))
async def get_settings(project: OpenProject) -> BookingSettings:
    """The rules for payments without an invoice in their order, the adviser's address, and some usual accounts."""
    books = Books.of(project)
    rules = [NamedRule(**msgspec.structs.asdict(rule), name=name) for name, rule in books.config.rules.items()]
    usual = {books.ledger.in_chart(*accounts): name for name, accounts in _USUAL_ACCOUNTS.items()}
    return BookingSettings(rules, books.config.adviser, usual)


def _checked_account(typed: str | int, vat: int | None, books: Books) -> tuple[int, Rate]:
    """An automatic account has its own rate, so that need not be given."""
    try:
        account = parse_account(str(typed))
        rate = books.ledger.automatic.get(account, 0) if vat is None else vat
        if rate not in (19, 7, 0):
            raise FieldError("vat", "The rate is 19, 7 or 0.")
        tax_key(account, rate, books.ledger)
    except (BadValue, HeldBack) as error:
        raise FieldError("account", error.message) from None
    return account, msgspec.convert(rate, Rate)


@operation(BOOKS, Route("POST", "/booking-settings/rules", Status(201)))
async def add_rule(
    device: Device,
    project: OpenProject,
    *,
    name: Text = "",
    account: str | int = "",
    vat: int | None = None,
    party: Text | None = None,
    iban: Text | None = None,
    text: Text | None = None,
    direction: Literal["in", "out"] | None = None,
) -> NamedRule:
    """Save a rule in project.yaml. It books each payment without an invoice that fits all of its conditions."""
    books, name = await _books(project), " ".join(name.split())
    if not name or name in books.config.rules:
        raise FieldError("name", "Give the rule a name that no other rule has.")
    if iban and not (iban := as_iban(iban)):
        raise FieldError("iban", "This is not an IBAN.")
    try:
        rule = Rule(*_checked_account(account, vat, books), party, iban, text, direction)
    except BadValue as error:
        raise FieldError("party", error.message) from None
    await files.change_project_file(device, project, {(*_CONFIG, "rules", name): msgspec.to_builtins(rule)})
    return NamedRule(**msgspec.structs.asdict(rule), name=name)


@operation(BOOKS, Route("DELETE", "/booking-settings/rules/{name}"))
async def remove_rule(device: Device, project: OpenProject, *, name: str) -> None:
    """Remove a rule. What it has booked in a package stays so."""
    if name not in (rules := (await _books(project)).config.rules):
        raise NotFound("There is no rule {name!r}.{hint}", name=name, hint=suggestion(name, rules))
    await files.change_project_file(device, project, {(*_CONFIG, "rules", name): None})


@operation(BOOKS, Route("PUT", "/booking-settings/banks"))
async def set_bank(device: Device, project: OpenProject, *, bank: Text, account: str | int = "") -> None:
    """Save in project.yaml which ledger account stands for a bank account."""
    books = await _books(project)
    number, rate = _checked_account(account, None, books)
    if rate or number >= 10**books.ledger.account_length:
        raise FieldError(
            "account", "This is no account for a bank. The usual one is {usual}.", usual=books.ledger.named("bank")
        )
    await files.change_project_file(device, project, {(*_CONFIG, "banks", as_iban(bank) or bank): number})


@operation(WRITE, Route("PUT", "/payments/{id:payment_id}/account"))
async def book_payment(
    project: OpenProject, actor: str, *, payment_id: str, account: str | int = "", vat: int | None = None
) -> None:
    """Choose the account for one payment that has no invoice. It goes before any rule."""
    chosen = _checked_account(account, vat, await _books(project))

    def write(change: Change) -> None:
        if payments.get(change.tx, payment_id).state != "open":
            raise Conflict("This payment is matched to an invoice, or has a proposal. Reject that first.")
        store.choose_account(change, payment_id, *chosen)

    await project.engine.commit(actor, write)


@operation(BOOKS, Route("POST", "/payments/{id:payment_id}/rule", Status(201)))
async def add_rule_like(
    device: Device, project: OpenProject, *, payment_id: str, account: str | int = "", vat: int | None = None
) -> NamedRule:
    """Save a rule for this payment, and for all others of its party that go the same way and have no invoice."""
    payment = payments.get(project.db.quick, payment_id)
    if not (party := payment.counterparty or payment.iban):
        raise FieldError("account", "This payment names no party. Book it alone, or add a rule for its text.")
    return await add_rule(
        device,
        project,
        name=party[:180] + (" (in)" if payment.amount > 0 else ""),
        account=account,
        vat=vat,
        party=None if payment.iban else party[:200],
        iban=payment.iban,
        direction="in" if payment.amount > 0 else "out",
    )
