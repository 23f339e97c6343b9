"""Checking and closing a month, and the rules for payments without an invoice."""

from pathlib import Path

import click

from kitewell.interfaces.cli.groups import listing_group
from kitewell.interfaces.cli.output import folder_option, make_folder, save_download
from kitewell.interfaces.cli.session import Failure, Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json
from kitewell_shared.tables import plain, table

_EXAMPLES = 10
_VAT = click.option("--vat", type=click.Choice(("19", "7", "0")), help="The rate that its amount includes.")

month = listing_group("month")


@month.command()
@click.argument("month", default="last")
@folder_option
@click.option("--mail", is_flag=True, help="Also draft the mail to the tax adviser.")
@with_session()
def close(session: Session, month: str, folder: Path, mail: bool) -> None:
    """Write the tax adviser's package for a month, or a supplement if it is closed, and save the files."""
    make_folder(folder)
    try:
        closing = session.post(path("months", month, "close"))
    except Failure as failure:
        if failure.status == 422:
            say(_points_text(session.get(path("months", month))))
        raise
    if not (package := closing["package"]):
        raise Failure(f"{closing['summary']} See `kitewell runs {closing['runId']}`.")
    say(plain(closing["summary"] + ("" if closing["written"] else " These are the files of its last package.")))
    if points := _points_text(session.get(path("months", month))):
        say(points)
    _save(session, package, folder)
    if mail:
        say(_drafted(session.post(path("packages", package["packageId"], "mail"))))


@month.command()
@click.argument("month", default="last")
@click.option("--supplement", type=click.IntRange(0), metavar="N", help="0 is the close itself. By default, all.")
@folder_option
@with_session(offline=True)
def get(session: Session, month: str, supplement: int | None, folder: Path) -> None:
    """Save the files of a closed month again."""
    packages = [each for each in _packages(session, month) if supplement in (None, each["supplement"])]
    if not packages:
        raise Failure(f"There is no supplement {supplement} to {month}.")
    make_folder(folder)
    files = [str(file) for package in reversed(packages) for file in _files(session, package, folder)]
    session.show(packages, lambda _: "\n".join(map(plain, files)))


@month.command()
@click.argument("month", default="last")
@click.option("--to", metavar="ADDRESS", help="The tax adviser's. It is saved for later months.")
@with_session()
def mail(session: Session, month: str, to: str | None) -> None:
    """Draft the mail with a month's last package. It leaves once you approve it."""
    package = _packages(session, month)[0]
    if to:
        session.call("PUT", "/booking-settings/adviser", body={"to": to})
    session.show(session.post(path("packages", package["packageId"], "mail")), _drafted)


@month.command()
@click.argument("month")
@with_session(offline=True)
def withdraw(session: Session, month: str) -> None:
    """Take back a month's last package, which was not imported into DATEV. Its contents go into the next."""
    taken = session.post(path("packages", _packages(session, month)[0]["packageId"], "withdraw"))
    session.show(taken, lambda _: f"Withdrawn. Invoices: {taken['invoices']}. Payments: {taken['payments']}.")


@month.command()
@click.argument("payment")
@click.argument("account")
@_VAT
@click.option("--always", is_flag=True, help="Save a rule for all payments of this party.")
@with_session(offline=True)
def book(session: Session, payment: str, account: str, vat: str | None, always: bool) -> None:
    """Say to which account a payment without an invoice is booked."""
    if always:
        rule = session.post(path("payments", payment, "rule"), account=account, vat=vat)
        session.show(rule, lambda _: plain(f"Saved the rule {rule['name']}."))
    else:
        session.call("PUT", path("payments", payment, "account"), body={"account": account, "vat": vat})
        say(plain(f"It is booked to {account} in the month's next package."))


def _packages(session: Session, month: str) -> list[Json]:
    found = session.get(path("months", month))["checklist"]
    if not (packages := [package for package in found["packages"] if not package["withdrawn"]]):
        raise Failure(f"{found['month']} is not closed. `kitewell month close {found['month']}` closes it.")
    return packages


def _files(session: Session, package: Json, folder: Path) -> list[Path]:
    names = [file["fileName"] for file in package["files"]]
    return [save_download(session, path("packages", package["packageId"], "files", n), folder, n) for n in names]


def _save(session: Session, package: Json, folder: Path) -> None:
    files = _files(session, package, folder)
    session.show(package, lambda _: "\n".join(plain(str(file)) for file in files))


def _drafted(run: Json) -> str:
    return f"The mail is drafted. Send it with `kitewell approve {run['runId']}`."


def _points_text(report: Json) -> str:
    lines = []
    for point in (*report["checklist"]["points"], *report["outlook"]["points"]):
        lines.append(f"- {point['text']}")
        lines += [f"    {each['ref']}  {each['label']}" for each in point["examples"][:_EXAMPLES]]
    return "\n".join(map(plain, lines))


def _report_text(report: Json) -> str:
    found, outlook = report["checklist"], report["outlook"]
    closed = any(not package["withdrawn"] for package in found["packages"])
    rows = [[f"{t['kind']} {t['detail']}", f"{t['rate']} %", t["net"], t["tax"]] for t in outlook["vat"]["totals"]]
    return "\n".join(
        [
            f"{found['month']} is {'closed' if closed else 'open'}.",
            _points_text(report) or "Nothing on the checklist is open.",
            f"For its next package: invoices {outlook['newInvoices']}, payments {outlook['newPayments']}.",
            table(["VAT preview", "rate", "net", "VAT"], [*rows, ["to pay", "", "", outlook["vat"]["payable"]]]),
        ]
    )


def _rules_text(settings: Json) -> str:
    keys = ["name", "account", "vat", "party", "iban", "text", "direction"]
    rows = [[rule[key] for key in keys] for rule in settings["rules"]]
    return table(keys, rows) if rows else "No rules. `kitewell month add-rule` saves one."


month.declare(
    "list",
    "GET /months",
    "List the recent and the closed months.",
    columns={
        "month": "month",
        "state": lambda each: "closed" if each["packages"] else "open",
        "supplements": lambda each: max(each["packages"] - 1, 0) or None,
        "waiting for a supplement": lambda each: each["late"] or None,
    },
    offline=True,
)
month.declare(
    "check", "GET /months/{month}", "Show a month's checklist, and its VAT by rate.", done=_report_text, offline=True
)
month.declare(
    "rules", "GET /booking-settings", "List the rules for payments without an invoice.", done=_rules_text, offline=True
)
month.declare(
    "add-rule",
    "POST /booking-settings/rules",
    "Book each payment without an invoice that fits all the given conditions, such as rent, fees or wages.",
    click.argument("name"),
    click.argument("account"),
    _VAT,
    click.option("--party", metavar="NAME", help="A part of the other side's name."),
    click.option("--iban", metavar="IBAN"),
    click.option("--text", metavar="TEXT", help="A part of the payment's reference."),
    click.option("--direction", type=click.Choice(("in", "out"), case_sensitive=False)),
    done="Saved the rule {name}.",
    offline=True,
)
month.declare(
    "remove-rule", "DELETE /booking-settings/rules/{name}", "Remove a rule.", note="Removed {name}.", offline=True
)
month.declare(
    "unbook",
    "DELETE /payments/{payment}/account",
    "Take back the account that you chose for a payment.",
    note="It has no account again.",
    offline=True,
)
month.declare(
    "bank",
    "PUT /booking-settings/banks",
    "Say which ledger account stands for a bank account.",
    click.argument("bank"),
    click.argument("account"),
    note="Payments of {bank} are booked to {account}.",
    offline=True,
)
