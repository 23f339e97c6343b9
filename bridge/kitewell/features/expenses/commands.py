"""The commands of `kitewell expenses`."""

import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click

from kitewell.features.expenses.categories import CATEGORIES
from kitewell.interfaces.cli.given import chunks_of
from kitewell.interfaces.cli.groups import limit_option, listing_group
from kitewell.interfaces.cli.session import Failure, Session, path, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain

_WAIT_SECONDS = 60

expenses = listing_group("expenses")
iban_option = click.option("--iban", metavar="IBAN", help="Where to repay it. By default the colleague's known one.")
note_option = click.option("--note", metavar="TEXT", help="Such as the occasion and the guests.")


def _total(expense: Json) -> str:
    return f"{expense['gross'] or ''} {expense['currency'] or ''}".strip()


def _text(expense: Json) -> str:
    accounts = expense["ownAccount"] or ", ".join(
        f"{number} in {chart}" for chart, number in expense["accounts"].items()
    )
    repaid_to = f"{expense['iban']}{' (new)' if expense['newIban'] else ''}" if expense["iban"] else "no IBAN is known"
    fields = {
        "paid by": expense["paidBy"] + (", with the company's card" if expense["card"] else ""),
        "repay to": None if expense["card"] else repaid_to,
        "seller": expense["seller"],
        "date": expense["date"],
        "total": _total(expense),
        "category": expense["category"] and f"{expense['category']} ({expense['sortedBy']})",
        "account": accounts,
        "note": expense["note"],
        "invoice": expense["version"] and expense["invoiceId"],
    }
    lines = [f"  {name:10} {value}" for name, value in fields.items() if value]
    lines += [f"  {'look at':10} {finding}" for finding in expense["findings"]]
    return "\n".join(map(plain, [f"Expense {expense['expenseId']}: {expense['state']}", *lines]))


def _when_read(session: Session, expense_id: str) -> Json:
    """Wait until the receipt is sorted and checked. After a minute, give it as it is."""
    deadline, route = time.monotonic() + _WAIT_SECONDS, path("expenses", expense_id)
    while time.monotonic() < deadline:
        expense = session.get(route)
        is_unchecked = expense["version"] and session.get(path("invoices", expense["invoiceId"]))["state"] == "new"
        if expense["state"] != "reading" and not is_unchecked:
            break
        time.sleep(0.1)
    found: Json = session.get(route)
    return found


@expenses.command()
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--paid-by", required=True, metavar="NAME", help="The colleague who paid.")
@click.option("--card", is_flag=True, help="It was paid with the company's card, so nothing is repaid.")
@iban_option
@note_option
@with_session()
def add(session: Session, files: tuple[Path, ...], paid_by: str, **given: Any) -> None:
    """Hand in receipts, and show what is read from them."""
    added = []
    for file in files:
        headers, query = {"X-Filename": quote(file.name, errors="replace")}, {"paidBy": paid_by, **given}
        try:
            with file.open("rb") as content:
                added.append(
                    session.call("POST", "/expenses:upload", query=query, content=chunks_of(content), headers=headers)
                )
        except (OSError, Failure) as error:
            before = f" The {len(added)} before it were handed in." if added else ""
            reason = error.message if isinstance(error, Failure) else f"It cannot be read: {error.strerror}."
            raise Failure(f"{file}: {reason}{before}", getattr(error, "status", 0)) from None
    read = [_when_read(session, expense["expenseId"]) for expense in added]
    session.show(read if read[1:] else read[0], lambda _: "\n\n".join(map(_text, read)))


expenses.declare(
    "list",
    "GET /expenses",
    "List expenses, newest first.",
    click.option("--state", type=click.Choice(("waiting", "approved"), case_sensitive=False)),
    click.option("--paid-by", metavar="NAME"),
    limit_option,
    columns={
        "expense": "expenseId",
        "date": "date",
        "paid by": "paidBy:20",
        "seller": "seller:24",
        "total": _total,
        "category": "category",
        "state": "state",
    },
    done="No expenses. `kitewell expenses add FILE --paid-by NAME` hands one in.",
    offline=True,
)
expenses.declare("show", "GET /expenses/{expense}", "Show an expense.", done=_text, offline=True)
expenses.declare(
    "edit",
    "PATCH /expenses/{expense}",
    "Change an expense. Its category and its account are learned for its seller.",
    click.option("--category", type=click.Choice(tuple(CATEGORIES), case_sensitive=False)),
    click.option("--account", metavar="NUMBER", help="In place of the category's."),
    click.option("--paid-by", metavar="NAME"),
    click.option("--card/--no-card", default=None, help="Whether it was paid with the company's card."),
    iban_option,
    note_option,
    done=_text,
)
expenses.declare(
    "approve",
    "POST /expenses/{expense}/approve",
    "Approve another person's expense.",
    click.option("--again", is_flag=True, help="Although an approved one has the same day and total."),
    done=_text,
)
expenses.declare(
    "reject", "POST /expenses/{expense}/reject", "Keep an expense from being repaid or booked.", done=_text
)
expenses.declare(
    "remove",
    "DELETE /expenses/{expense}",
    "Say that it is no expense.",
    note="Its document is an ordinary invoice again.",
)
