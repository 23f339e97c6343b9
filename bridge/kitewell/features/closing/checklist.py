"""What keeps a month from being complete, as far as that shows without booking it."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from kitewell.core.messages import Advice, Message, plural
from kitewell.core.project import OpenProject
from kitewell.core.records import Produced
from kitewell.core.robots.options import project_options
from kitewell.features.closing import store
from kitewell.features.closing.bank import BY_RULE, CHOSEN, Bank, Destination, bank_key
from kitewell.features.closing.records import ROBOT, BookedPayment, Checklist, Month, OpenPoint, UnbookedPayment
from kitewell.features.closing.robots.month_close.config import Config
from kitewell.features.datev import ledger_settings
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.invoices import periods as invoices
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.payments import periods
from kitewell.features.payments.periods import BankLine
from kitewell.features.payments.statement_records import StatementSummary
from kitewell_shared.transactions import Reader

MOST_SHOWN = 50
_QUIET_DAYS = timedelta(3)
"""A statement may end this much before the month does, as it does before a weekend."""
_STATEMENTS = Advice("See the statements", "statements", "statements")
_IMPORT = Advice("Import it", "ingest FILE", "documents")


class Books(NamedTuple):
    """The settings of one moment, to be read beside one snapshot of the database."""

    config: Config
    ledger: Ledger
    has_company: bool
    own_ibans: list[str]
    today: date

    @classmethod
    def of(cls, project: OpenProject) -> "Books":
        config = project_options(Config, project, ROBOT)
        company, ledger = COMPANY.of(project), ledger_settings.of(project).ledger
        ibans = [str(account.iban) for account in company.accounts] if company else []
        return cls(config, ledger, company is not None, ibans, project.clock.today())

    def bank(self, db: Reader, month: Month) -> Bank:
        return Bank(db, month, self.config, self.ledger, self.own_ibans)


def checklist(db: Reader, month: Month, books: Books, most: int = MOST_SHOWN) -> Checklist:
    from kitewell.features.expenses import store as expenses  # robots' workers import this module

    bank = books.bank(db, month)
    proposed, left_out, unbooked, booked = _sorted_payments(db, month, bank)
    undecided, examples = invoices.undecided(db, *month, most)
    unknown_banks, unapproved = bank.unknown_banks, expenses.waiting(db, *month)
    points = [
        OpenPoint(
            "setup",
            int(not (books.has_company and books.ledger.client)),
            Message(
                "Your company's name, the Beraternummer or the Mandantennummer is not set.",
                advice=Advice("Enter them", "datev setup", "exports"),
            ),
        ),
        OpenPoint("running", int(books.today <= month.last), Message("The month is not over yet.")),
        OpenPoint(
            "review",
            undecided,
            plural(
                undecided,
                "{count} invoice waits for review.",
                "{count:,} invoices wait for review.",
                advice=Advice("See them", "invoices --state review", "invoices?state=review"),
            ),
            examples,
        ),
        OpenPoint(
            "expenses",
            len(unapproved),
            plural(
                len(unapproved),
                "{count} expense waits for approval.",
                "{count:,} expenses wait for approval.",
                advice=Advice("See them", "expenses --state waiting", "expenses"),
            ),
            [expense.link for expense in unapproved[:most]],
        ),
        *(OpenPoint("statements", 1, text) for text in _statement_problems(month, bank)),
        OpenPoint(
            "bank",
            len(unknown_banks),
            Message(
                "The ledger account for {banks} is not known, so its payments are left out.",
                banks=", ".join(each.bank for each in unknown_banks),
                advice=Advice("Name it", "month bank BANK ACCOUNT", f"months/{month}#banks"),
            ),
        ),
        OpenPoint(
            "proposed",
            len(proposed),
            plural(
                len(proposed),
                "{count} payment has a match that waits for you.",
                "{count:,} payments have a match that waits for you.",
                advice=Advice("Decide", "payments --state proposed", "payments?state=proposed"),
            ),
            list(map(_link, proposed[:most])),
        ),
        OpenPoint(
            "unbooked",
            len(unbooked),
            plural(
                len(unbooked),
                "{count} payment has no document and no rule, and goes to the suspense account.",
                "{count:,} payments have no document and no rule, and go to the suspense account.",
                advice=Advice("Give each an account", "month book PAYMENT ACCOUNT", f"months/{month}#unbooked"),
            ),
            [_link(line) for line, _ in unbooked[:most]],
        ),
        OpenPoint(
            "left-out",
            len(left_out),
            plural(
                len(left_out),
                "{count} payment is not in euros and cents, and must be booked by hand.",
                "{count:,} payments are not in euros and cents, and must be booked by hand.",
            ),
            list(map(_link, left_out[:most])),
        ),
    ]
    return Checklist(
        month=str(month),
        points=[point for point in points if point.count],
        unbooked=[
            UnbookedPayment(line.payment_id, line.day, line.amount, line.counterparty, line.reference, problem)
            for line, problem in unbooked[:most]
        ],
        booked=[
            BookedPayment(_link(line), to.account, to.key, to.basis.startswith(CHOSEN)) for line, to in booked[:most]
        ],
        unknown_banks=unknown_banks,
        packages=store.of_month(db, month),
    )


class _Sorted(NamedTuple):
    """The month's payments that have no confirmed match."""

    proposed: list[BankLine]
    left_out: list[BankLine]
    """DATEV's batch cannot hold them."""
    unbooked: list[tuple[BankLine, Message | None]]
    booked: list[tuple[BankLine, Destination]]


def _sorted_payments(db: Reader, month: Month, bank: Bank) -> _Sorted:
    found = proposed, left_out, unbooked, booked = _Sorted([], [], [], [])
    given = store.given_bases(db, month)
    foreign = any(each.currency not in (None, "EUR") for each in bank.statements.values() if bank.overlaps(each))
    for line in periods.between(db, *month, unmatched=not foreign):
        if not bank.can_book(line):
            left_out.append(line)
        elif line.state == "proposed":
            proposed.append(line)
        elif line.state == "open" and line.amount:
            problem = None
            try:
                destination = bank.account_for(line)
            except HeldBack as reason:
                destination, problem = None, reason.message
            if given.get(line.payment_id) == BY_RULE and (destination is None or destination.basis == BY_RULE):
                continue
            if destination:
                booked.append((line, destination))
            else:
                unbooked.append((line, problem))
    return found


def _link(line: BankLine) -> Produced:
    words = (str(line.day), str(line.amount), line.currency, line.counterparty, (line.reference or "")[:60])
    return Produced("payment", line.payment_id, " ".join(filter(None, words)))


def _statement_problems(month: Month, bank: Bank) -> Iterator[Message]:
    by_account: dict[str, list[StatementSummary]] = {}
    for each in bank.statements.values():
        if each.state == "held" and bank.overlaps(each):
            yield Message("The statement {name} waits for your answer.", name=each.link.label, advice=_STATEMENTS)
        elif each.state == "imported" and each.last_date:
            by_account.setdefault(bank_key(each), []).append(each)
        if each.gap and each.first_date and each.gap.after <= month.last and each.first_date >= month.first:
            text = "A statement of {account} is missing between {after} and {before}."
            yield Message(text, account=bank_key(each), after=each.gap.after, before=each.first_date, advice=_IMPORT)
    if not any(bank.overlaps(each) for each in bank.statements.values()):
        yield Message("There is no bank statement for {month}.", month=str(month), advice=_IMPORT)
        return
    for account, statements in by_account.items():
        if (end := max(each.last_date or date.min for each in statements)) < month.last - _QUIET_DAYS:
            text = "The bookings of {account} end on {day}, so a statement may be missing."
            yield Message(text, account=account, day=end, advice=_IMPORT)
