"""Hands in a receipt as an expense, and changes who paid it and how it is sorted."""

from collections.abc import AsyncIterator
from pathlib import PureWindowsPath
from typing import Annotated

from msgspec import Meta

from kitewell.core.change import Change
from kitewell.core.errors import Conflict
from kitewell.core.field_errors import FieldErrors
from kitewell.core.messages import Advice, Message, joined, suggestion
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import BUILT_IN_ROBOTS
from kitewell.core.project import OpenProject
from kitewell.core.queries import to_json
from kitewell.features.documents import store as documents
from kitewell.features.expenses import charges, sorting, store
from kitewell.features.expenses.categories import CATEGORIES
from kitewell.features.expenses.records import WRITE, Expense, expense_id
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.records import invoice_id
from kitewell.features.payment_runs import instructions
from kitewell.formats import sepa
from kitewell.formats.invoice.values import letters_and_digits, name_key

MAX_RECEIPT = 50 * 1024 * 1024
_MAX_NAME, MAX_NOTE = 70, 1000
Card = Annotated[bool, Meta(description="It was paid with the company's card, so nothing is repaid")]


@operation(WRITE, Route("POST", "/expenses:upload", Status(201), max_body=MAX_RECEIPT))
async def upload(
    project: OpenProject,
    actor: str,
    body: AsyncIterator[bytes],
    file_name: str,
    *,
    paid_by: str = "",
    card: Card = False,
    iban: str | None = None,
    note: str = "",
) -> Expense:
    """Hand in the body as a receipt that `paidBy` has paid. The same file again gives the expense that is there."""
    _check(paid_by=paid_by, iban=iban, note=note)
    arrival = await _keep(project, body, file_name)

    def commit(change: Change) -> Expense:
        document_id = documents.receive(change, arrival).document_id
        return submit(change, document_id=document_id, paid_by=paid_by, card=card, iban=iban, note=note)

    return await project.engine.commit(actor, commit)


async def _keep(project: OpenProject, body: AsyncIterator[bytes], file_name: str) -> documents.Arrival:
    import asyncio  # robots import this module

    from kitewell.core.streaming import gathered

    if not (content := await gathered(body, MAX_RECEIPT)):
        too_large = Message("A receipt can be up to {most} MiB.", most=MAX_RECEIPT // 1024**2)
        raise FieldErrors({"file": too_large if content is None else Message("The file is empty.")})
    with project.blobs.drafting() as draft:
        await asyncio.to_thread(draft.write, bytes(content))
        await asyncio.to_thread(project.blobs.keep, [draft])
    return documents.Arrival.of(draft, PureWindowsPath(file_name).name, "expenses")


@operation(WRITE, Route("POST", "/expenses", Status(201)), robots=BUILT_IN_ROBOTS)
def submit(
    change: Change, *, document_id: str, paid_by: str = "", card: Card = False, iban: str | None = None, note: str = ""
) -> Expense:
    """Make an expense of a stored document. Its invoice is then no longer paid to its supplier."""
    _check(paid_by=paid_by, iban=iban, note=note)
    documents.get(change.tx, document_id)
    id, invoice = expense_id(document_id), store.invoice_of(change.tx, invoice_id(document_id))
    if store.stored(change.tx, invoice_id(document_id)):
        earlier = store.get(change.tx, id)
        if name_key(earlier.paid_by) != name_key(paid_by):
            advice = Advice("See it", "expenses show {id}", "expenses/{id}")
            raise Conflict(
                "This receipt was handed in already, as paid by {name}.", name=earlier.paid_by, id=id, advice=advice
            )
        return earlier
    if invoice:
        instructions.require_not_bound(change.tx, invoice.invoice_id)
        if invoice.direction == "outgoing" or (invoice.paid_on and not card):
            raise Conflict("The {invoice} is your own, or the company has paid it already.", invoice=invoice.outline)
    store.insert(change, document_id, " ".join(paid_by.split()), card, letters_and_digits(iban or "") or None, note)
    if invoice:
        sorting.mark_invoice(change, invoice.invoice_id, True)
    sorting.announce(change, document_id)
    return store.get(change.tx, id)


@operation(WRITE, Route("PATCH", "/expenses/{id:expense_id}"))
def edit(
    change: Change,
    expense_id: str,
    *,
    category: str | None = None,
    account: str | int | None = None,
    paid_by: str | None = None,
    card: Card | None = None,
    iban: str | None = None,
    note: str | None = None,
) -> Expense:
    """Change an expense. Its category and its account are learned for its seller.

    An empty `account` stands for the category's. A change of whom it repays ends its approval.
    """
    category, typed = category and category.strip().lower(), None if account is None else str(account).strip()
    _check(paid_by=paid_by, iban=iban, note=note, category=category, account=typed)
    before = store.get(change.tx, expense_id)
    require_read(before)
    own_account = before.own_account if typed is None else int(typed) if typed else None
    if category and category != before.category and own_account == before.own_account:
        own_account = None  # it was chosen for the former category
    if (category or before.category, own_account) != (before.category, before.own_account):
        chosen = {"category": category or before.category, "account": own_account}
        store.update(change, expense_id, **chosen, sorted_by="person", sorted_at=change.now)
        change.note("expense", expense_id, "sorted", chosen)
        for other in store.waiting_of_seller(change.tx, before.seller):
            sorting.learn(change, other, before.seller)
    if note is not None:
        store.update(change, expense_id, note=note)
    _change_payee(
        change, before, " ".join((paid_by or before.paid_by).split()), before.card if card is None else card, iban
    )
    invoices.update(change, before.invoice_id)
    return store.get(change.tx, expense_id)


def require_read(expense: Expense) -> None:
    if expense.state == "split":
        raise Conflict("This file holds several receipts, and each is an expense of its own.")
    if expense.state == "reading":
        raise Conflict("This receipt is still being read. Try again in a moment.")


def _change_payee(change: Change, before: Expense, paid_by: str, card: bool, typed_iban: str | None) -> None:
    iban = before.iban if typed_iban is None else letters_and_digits(typed_iban) or None
    if (paid_by, card) == (before.paid_by, before.card) and (card or iban == before.iban):
        return
    instructions.require_not_bound(change.tx, before.invoice_id)
    if name_key(paid_by) != name_key(before.paid_by) and iban == before.iban:
        iban = None  # it was the former payee's
    preparers = to_json([*store.prepared_by(change.tx, before.expense_id), change.actor])
    store.update(
        change,
        before.expense_id,
        paid_by=paid_by,
        paid_by_key=name_key(paid_by),
        card=card,
        iban=iban,
        prepared_by=preparers,
    )
    change.note("expense", before.expense_id, "payee_changed")
    if before.is_approved:
        sorting.end_approval(change, before.expense_id)
    charges.look_for_charge(change, before.expense_id)


def _check(
    *, paid_by: str | None, iban: str | None, note: str | None, category: str | None = None, account: str | None = None
) -> None:
    problems = {}
    if paid_by is not None and not (name_key(paid_by) and len(paid_by) <= _MAX_NAME):
        problems["paid_by"] = Message("Give the name of who paid, in up to {most} characters.", most=_MAX_NAME)
    if compact := letters_and_digits(iban or ""):
        if not sepa.is_iban(compact):
            problems["iban"] = Message("This is not an IBAN: its length or its check digits are wrong.")
        elif not sepa.reaches(compact):
            problems["iban"] = Message("This account is outside the SEPA area.")
    if len(note or "") > MAX_NOTE:
        problems["note"] = Message("A note can have up to {most:,} characters.", most=MAX_NOTE)
    if category and category not in CATEGORIES:
        unknown = Message("There is no category {name!r}.", name=category)
        problems["category"] = joined(unknown, suggestion(category, CATEGORIES), by="")
    if account and not (account.isascii() and account.isdigit() and 3 <= len(account) <= 8 and int(account)):
        problems["account"] = Message("An account is a number of 3 to 8 digits, such as 4930.")
    if problems:
        raise FieldErrors(problems)
