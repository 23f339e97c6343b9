"""Books a whole month without storing anything, for the preview and for the robot that writes the package."""

from datetime import date
from functools import partial

from msgspec.structs import replace

from kitewell.core.languages import language
from kitewell.core.messages import Advice, Message, plural
from kitewell.core.operations import operation
from kitewell.core.principals import only_robot
from kitewell.core.project import OpenProject
from kitewell.core.records import Produced, Record
from kitewell.features.closing import store, vat
from kitewell.features.closing.checklist import MOST_SHOWN, Books, checklist
from kitewell.features.closing.records import ROBOT, Month, OpenPoint, Outlook, Posting, VatPreview
from kitewell.features.datev import changes
from kitewell.features.datev import store as exports
from kitewell.features.datev.robots.account_datev.final_invoices import may_be_final, refuse_invoiced_part
from kitewell.features.datev.robots.account_datev.posting import ExpenseWaits, bookings
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.invoices import periods
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.periods import Balance
from kitewell.features.invoices.records import Invoice
from kitewell.features.payments.periods import settled_after
from kitewell.formats.datev.batch import Booking
from kitewell_shared.transactions import Reader

_MOST_COUNTED = 1000
_MOST_LISTED = 10_000
"""Of each open point's examples, in the package."""
_EXPORTS = Advice("See the questions", "datev questions", "exports")


class Survey(Record, frozen=True, kw_only=True):
    points: list[OpenPoint]
    postings: list[Posting]
    vat: VatPreview
    open_items: list[Balance]
    earlier_packages: int
    last_package: str | None


@operation(robots=only_robot(ROBOT))
async def for_package(project: OpenProject, month: str) -> Survey:
    books = Books.of(project)
    period = Month.parse(month, books.today)

    def read(db: Reader) -> Survey:
        found, postings = outlook(db, period, books, _MOST_LISTED)
        earlier, last = store.standing(db, month)
        points = [*checklist(db, period, books, _MOST_LISTED).points, *found.points]
        return Survey(
            points=[replace(point, text=_in_german(point.text)) for point in points],
            postings=postings,
            vat=found.vat,
            open_items=list(periods.open_on(db, period.last, settled_after(db, period.last))),
            earlier_packages=earlier,
            last_package=last,
        )

    return await project.db.read(read)


def _in_german(text: Message) -> Message:
    """The package's files are in German, whoever closes the month."""
    return Message("{text}", text=text.sentence(language("de")))


def outlook(db: Reader, month: Month, books: Books, most: int = MOST_SHOWN) -> tuple[Outlook, list[Posting]]:
    waiting, booked, held = exports.waiting_ids(db, *month), list[Booking](), list[Produced]()
    for invoice in invoices.cleared_between(db, *month):
        try:
            booked += _bookings(db, books, invoice)
        except ExpenseWaits:  # the checklist has a point for those
            waiting.discard(invoice.invoice_id)
        except HeldBack as reason:
            if invoice.invoice_id in waiting:
                held.append(Produced("invoice", invoice.invoice_id, f"{invoice.link.label}: {reason}"))
    postings, of_bank = books.bank(db, month).postings(partial(_bookings_or_none, db, books))
    late = [each for each in changes.find(db).items if (each.invoice.issue_date or date.min) <= month.last]
    earlier = len(exports.waiting_ids(db, month.before.before.first, month.before.last, _MOST_COUNTED))
    points = [
        OpenPoint(
            "held",
            len(held),
            plural(
                len(held),
                "{count} invoice cannot be booked yet.",
                "{count:,} invoices cannot be booked yet.",
                advice=_EXPORTS,
            ),
            held[:most],
        ),
        OpenPoint(
            "changed",
            len(late),
            plural(
                len(late),
                "{count} invoice has changed since its export, and must be corrected in DATEV.",
                "{count:,} invoices have changed since their export, and must be corrected in DATEV.",
                advice=_EXPORTS,
            ),
            [Produced("invoice", c.invoice.invoice_id, f"{c.invoice.link.label}: {c.remark}") for c in late[:most]],
        ),
        OpenPoint(
            "earlier",
            earlier,
            Message(
                "Invoices of the two months before are in no package.",
                advice=Advice("See the months", "month", "months"),
            ),
        ),
    ]
    found = Outlook(
        points=[point for point in points if point.count],
        new_invoices=len(waiting) - len(held),
        new_payments=len(postings),
        vat=vat.preview([*booked, *of_bank], books.ledger),
    )
    return found, postings


def count_late(db: Reader, month: Month, books: Books) -> int:
    """How many invoices and payments of a closed month wait for a supplement."""
    postings, _ = books.bank(db, month).postings(partial(_bookings_or_none, db, books))
    return len(exports.waiting_ids(db, *month)) + len(postings)


def _bookings(db: Reader, books: Books, invoice: Invoice) -> list[Booking]:
    text_of = partial(exports.text_of, db)
    found = bookings(invoice, books.ledger, text_of, partial(exports.expense_of, db))
    if invoice.seller and may_be_final(invoice):
        refuse_invoiced_part(invoice, invoices.find(db, where={"seller": invoice.seller}).items, text_of)
    return found


def _bookings_or_none(db: Reader, books: Books, invoice: Invoice) -> list[Booking]:
    try:
        return _bookings(db, books, invoice)
    except HeldBack:
        return []
