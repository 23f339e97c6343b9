"""The packages of each month, how they have booked its payments, and the accounts that a person has chosen."""

import sqlite3
from collections.abc import Sequence

import msgspec

from kitewell.core import history
from kitewell.core.change import Change
from kitewell.core.errors import Conflict, NotFound, Stale
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, operation
from kitewell.core.principals import only_robot
from kitewell.core.queries import to_json
from kitewell.core.records import moment
from kitewell.features.closing.records import ROBOT, Month, MonthPackage, PackageContents, Posting
from kitewell.features.datev import store as exports
from kitewell.features.datev.records import READ, WRITE
from kitewell.features.payments import store as payments
from kitewell.formats.datev.batch import Booking
from kitewell_shared.transactions import Reader

_bookings = msgspec.json.Decoder(list[Booking]).decode
_GIVEN = "FROM month_packages k CROSS JOIN month_payments ON package = k.seq WHERE month = ? ORDER BY k.seq"


def _package(db: Reader, row: sqlite3.Row) -> MonthPackage:
    mailed = history.last(db, row["id"], "mailed")
    return MonthPackage(
        **msgspec.structs.asdict(msgspec.json.decode(row["contents"], type=PackageContents)),
        package_id=row["id"],
        month=row["month"],
        supplement=row["position"] - 1,
        withdrawn=bool(row["withdrawn"]),
        mail_id=mailed.details["mailId"] if mailed else None,
        created_at=moment(row["created_at"]),
    )


@operation(READ, Route("GET", "/packages/{id:package_id}"), robots=only_robot(ROBOT))
def get(db: Reader, package_id: str) -> MonthPackage:
    """One of the tax adviser's packages."""
    row = db.execute("SELECT * FROM month_packages WHERE id = ?", (package_id,)).fetchone()
    if row is None:
        raise NotFound("There is no package {id!r}.", id=package_id, advice=Advice("See the months", "month", "months"))
    return _package(db, row)


def of_month(db: Reader, month: Month) -> list[MonthPackage]:
    """Newest first, with those that were withdrawn."""
    rows = db.execute("SELECT * FROM month_packages WHERE month = ? ORDER BY seq DESC", (str(month),))
    return [_package(db, row) for row in rows.fetchall()]


def standing(db: Reader, month: str) -> tuple[int, str | None]:
    """How many packages of a month are not withdrawn, and the id of the last of them."""
    sql = "SELECT position, id FROM month_packages WHERE month = ? AND NOT withdrawn ORDER BY seq DESC"
    position, package_id = db.execute(sql, (month,)).fetchone() or (0, None)
    return position, package_id


def closed_months(db: Reader, most: int) -> dict[str, int]:
    """The latest months that are closed, each with its number of packages."""
    sql = "SELECT month, count(*) FROM month_packages WHERE NOT withdrawn GROUP BY month ORDER BY month DESC LIMIT ?"
    return dict(db.execute(sql, (most,)).fetchall())


def given_bases(db: Reader, month: Month) -> dict[str, str]:
    """For each payment that the adviser has, the basis of its bookings."""
    return dict(db.execute(f"SELECT payment_id, basis {_GIVEN}", (str(month),)).fetchall())


def given_postings(db: Reader, month: Month) -> dict[str, Posting]:
    rows = db.execute(f"SELECT payment_id, basis, bookings {_GIVEN}", (str(month),))
    return {id: Posting(id, basis, _bookings(bookings)) for id, basis, bookings in rows}


@operation(robots=only_robot(ROBOT))
def record(
    change: Change,
    package_id: str,
    month: str,
    after: str | None,
    contents: PackageContents,
    postings: Sequence[Posting],
) -> None:
    """Store a package that follows the one with the id `after`. If that is no longer the last, the robot runs again."""
    earlier, last = standing(change.tx, month)
    if last != after:
        raise Stale("The month's packages have changed meanwhile.")
    seq = change.tx.execute(
        "INSERT INTO month_packages (id, month, position, created_at, contents) VALUES (?, ?, ?, ?, ?)",
        (package_id, month, earlier + 1, change.now, to_json(contents)),
    ).lastrowid
    change.tx.executemany(
        "INSERT INTO month_payments (package, payment_id, basis, bookings) VALUES (?, ?, ?, ?)",
        [
            (seq, p.payment_id, p.basis, to_json([booking._replace(text="") for booking in p.bookings]))
            for p in postings
        ],
    )
    change.note("package", package_id, "written")
    counts = {"invoices": contents.invoices, "payments": contents.payments, "openPoints": contents.open_points}
    change.raise_event("month.closed", {"packageId": package_id, "month": month, "supplement": earlier, **counts})


@operation(WRITE, Route("POST", "/packages/{id:package_id}/withdraw"))
def withdraw(change: Change, package_id: str) -> MonthPackage:
    """Take back a month's last package, which was not imported into DATEV. Its contents go into the next."""
    from kitewell.core import approvals  # robots' workers import this module

    if (package := get(change.tx, package_id)).withdrawn:
        return package
    if standing(change.tx, package.month)[1] != package_id:
        raise Conflict("A later supplement builds on this package. Withdraw that first.")
    if waiting := approvals.waiting_run_with(change.tx, "letter", {"about": package_id}):
        advice = Advice("Reject it first", "reject {run}", "approvals/{run}")
        raise Conflict("A mail with this package waits for approval.", run=waiting, advice=advice)
    change.tx.execute("UPDATE month_packages SET withdrawn = 1 WHERE id = ?", (package_id,))
    sql = "DELETE FROM month_payments WHERE package = (SELECT seq FROM month_packages WHERE id = ?)"
    change.tx.execute(sql, (package_id,))
    if package.export_id:
        exports.withdraw(change, package.export_id)
    change.note("package", package_id, "withdrawn")
    return get(change.tx, package_id)


def chosen_accounts(db: Reader, month: Month) -> dict[str, tuple[int, int]]:
    """The account and the VAT rate that a person has chosen, by payment."""
    sql = "SELECT payment_id, account, vat FROM payment_accounts WHERE day BETWEEN ? AND ?"
    return {id: (account, vat) for id, account, vat in db.execute(sql, (str(month.first), str(month.last)))}


def choose_account(change: Change, payment_id: str, account: int, vat: int) -> None:
    sql = "INSERT OR REPLACE INTO payment_accounts (payment_id, day, account, vat) VALUES (?, ?, ?, ?)"
    change.tx.execute(sql, (payment_id, str(payments.date_of(change.tx, payment_id)), account, vat))
    change.note("payment", payment_id, "booked", {"account": account, "vat": vat})


@operation(WRITE, Route("DELETE", "/payments/{id:payment_id}/account"))
def forget_account(change: Change, payment_id: str) -> None:
    """Take back the account that was chosen for a payment."""
    if not change.tx.execute("DELETE FROM payment_accounts WHERE payment_id = ?", (payment_id,)).rowcount:
        raise NotFound("No account was chosen for the payment {id!r}.", id=payment_id)
    change.note("payment", payment_id, "unbooked")
