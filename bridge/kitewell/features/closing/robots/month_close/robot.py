"""Writes a month's package. Its files commit together with the record of what they hold, so nothing is in two."""

from kitewell.core.messages import Message, joined, plural
from kitewell.core.robots.options import options
from kitewell.features.closing import store, survey
from kitewell.features.closing.records import Month, MonthPackage, PackageContents
from kitewell.features.closing.robots.month_close import files
from kitewell.features.closing.robots.month_close.config import Config
from kitewell.features.datev import ledger_settings
from kitewell.features.datev import store as exports
from kitewell.features.datev.robots.account_datev.exporting import (
    book_waiting,
    setup_question,
    store_file,
    write_export,
)
from kitewell.sdk import Context, Invalid, Produced, Result
from kitewell.sdk.datev import Exports

MAX_ATTACHED = 18 * 1024**2
"""Encoded for mail, this stays below the 25 MB that most servers take."""


def run(ctx: Context) -> Result:
    settings = ctx.call(ledger_settings.current)
    if package_id := ctx.inputs.get("packageId"):
        return _draft_mail(ctx, options(Config, ctx.config), settings.company or "", ctx.call(store.get, package_id))
    month, ledger = Month.parse(ctx.inputs.get("month") or "last", ctx.now.date()), settings.ledger
    if settings.company is None or ledger.client is None:
        return Result(
            False, setup_question(None if settings.company else ctx.call(exports.likely_company) or "", ledger)
        )
    found, booked = ctx.call(survey.for_package, str(month)), book_waiting(ctx, ledger, *month)
    if not (booked.exported or found.postings):
        if found.earlier_packages:
            return Result(False, Message("{month} is closed, and nothing new can be booked.", month=str(month)))
        return Result(False, Message("{month} has nothing that can be booked.", month=str(month)))

    export, written = write_export(ctx, ledger, ledger.client, booked) if booked.exported else (None, [])
    package_id, title = ctx.new_id(), files.title(str(month), found.earlier_packages)
    for name, content in files.of_month(found, month, ledger, ledger.client, ctx.now):
        written.append(store_file(ctx, name, content))
    contents = PackageContents(
        files=written,
        export_id=export.ref if export else None,
        invoices=len(booked.exported),
        payments=len(found.postings),
        open_points=len(found.points),
        vat=found.vat,
    )
    ctx.call(store.record, package_id, str(month), found.last_package, contents, found.postings)
    produced = [Produced("package", package_id, title), *(file.link for file in written)]
    data = {"packageId": package_id, "month": str(month), "supplement": found.earlier_packages}
    return Result(True, _summary(month, found.earlier_packages, contents), produced, data)


def _summary(month: Month, supplement: int, contents: PackageContents) -> Message:
    done = Message("Supplement {number} to {month} is written.", number=supplement, month=str(month))
    points = plural(contents.open_points, "{count} point is still open.", "{count} points are still open.")
    return joined(
        done if supplement else Message("{month} is closed.", month=str(month)),
        Message(
            "Invoices: {invoices:,}. Payments: {payments:,}.", invoices=contents.invoices, payments=contents.payments
        ),
        points if contents.open_points else None,
    )


def _draft_mail(ctx: Context, config: Config, company: str, package: MonthPackage) -> Result:
    """The smallest files come first, so that it is the documents that stay behind if the mail would be too large."""
    if not config.adviser:
        raise Invalid("The tax adviser's mail address is not set. Enter it as `adviser` in the robot's settings.")
    if package.withdrawn:
        raise Invalid("This package was withdrawn, so it is not sent.")
    stored = Exports(ctx).vouchers([file.document_id for file in package.files])
    sizes = {file: document.size for file, document in zip(package.files, stored, strict=True)}
    title = files.title(package.month, package.supplement)
    attached, room = [], MAX_ATTACHED
    for file in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[file]) >= 0:
            attached.append(file)
    left_out = [file.file_name for file in sizes if file not in attached]
    question = Message("Send {title} to {to}?", title=title, to=config.adviser)
    if left_out:
        question = joined(question, Message("Too large to attach: {names}.", names=", ".join(left_out)))
    letter = {
        "to": [config.adviser],
        "subject": f"{company}: {title}",
        "text": files.mail_text(company, title, [file.file_name for file in sizes if file in attached], left_out),
        "attach": [file.document_id for file in sizes if file in attached],
    }
    ctx.propose("letter", question, letter | {"about": package.package_id, "mailbox": config.mailbox})
    return Result(True, Message("The mail to the tax adviser waits for approval."))
