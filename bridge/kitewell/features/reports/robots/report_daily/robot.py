"""One day's activity, as a page and as data."""

from datetime import date, datetime, time, timedelta
from pathlib import Path

import jinja2
import msgspec

from kitewell.core import translating
from kitewell.core.languages import speaking
from kitewell.core.messages import Message, joined, plural
from kitewell.features.reports.activity import history_seconds, report_language
from kitewell.formats.dates import typed_day
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.analytics import Activity, Analytics
from kitewell.sdk.documents import Documents

_TEMPLATES = jinja2.Environment(
    autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined, finalize=translating.shown
)
translating.install(_TEMPLATES)
_PAGE = _TEMPLATES.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
_WAITING = {
    "approvals": Message("Approvals"),
    "openTasks": Message("Open tasks"),
    "invoicesInReview": Message("Invoices in review"),
    "paymentsToConfirm": Message("Payments to confirm"),
    "queuedRuns": Message("Queued runs"),
    "undelivered": Message("Undelivered in the outbox"),
    "alerts": Message("Alerts"),
}
_INCOMPLETE = Message("Runs and webhooks are incomplete: the day is older than `history` in device.yaml")


def run(ctx: Context) -> Result:
    day = typed_day(ctx.inputs.get("day") or "today", ctx.now.date(), -1)
    if day > ctx.now.date() or day.year < 2000:
        return Result(False, Message("There is no report for {day}.", day=day))
    start, end = (datetime.combine(day + timedelta(days), time()).astimezone() for days in (0, 1))
    activity = Analytics(ctx).activity(start, end)
    runs = {name: states for name, states in activity.runs.items() if name != "report-daily"}
    waiting = {label: count for name, label in _WAITING.items() if (count := activity.waiting[name])}
    gap = _INCOMPLETE if (ctx.now - start).total_seconds() > ctx.call(history_seconds) else None
    if not (activity.documents or activity.mails or runs or waiting):
        return Result(False, joined(Message("Nothing came in or ran on {day}, and nothing waits.", day=day), gap))

    summary = joined(*_sentences(day, activity, waiting), gap, by=". ")
    labels = [f"{(start + timedelta(hours=hour)).astimezone():%H}" for hour in range(len(activity.hours))]
    highest = max(1, *(count for hour in activity.hours for count in hour.values()))
    with speaking(ctx.call(report_language)):
        page = _PAGE.render(
            day=day, summary=summary, activity=activity, waiting=waiting, labels=labels, highest=highest, now=ctx.now
        )
    name = f"report-{day}.html"
    file = Produced("document", Documents(ctx).add(page.encode(), name, announce=False), name)
    return Result(True, summary, [file], {"day": str(day), "documentId": file.ref, **msgspec.to_builtins(activity)})


def _sentences(day: date, activity: Activity, waiting: dict[Message, int]) -> list[Message]:
    came_in = Message(
        "{day}: {documents}, {mails} and {webhooks} came in",
        day=day,
        documents=plural(sum(activity.documents.values()), "{count} document", "{count:,} documents"),
        mails=plural(activity.mails, "{count} mail", "{count:,} mails"),
        webhooks=plural(activity.webhooks, "{count} webhook", "{count:,} webhooks"),
    )
    failed = {name: states["failed"] for name, states in activity.runs.items() if "failed" in states}
    ran = plural(
        sum(sum(states.values()) for states in activity.runs.values()),
        "{count} run, {failed:,} failed{names}",
        "{count:,} runs, {failed:,} failed{names}",
        failed=sum(failed.values()),
        names=f" ({', '.join(failed)})" if failed else "",
    )
    counts = joined(*(joined(name, Message("{count:,}", count=count)) for name, count in waiting.items()), by=", ")
    return [came_in, ran, Message("Waiting: {counts}", counts=counts or Message("nothing"))]
