"""One day's activity, as a page and as data."""

from datetime import datetime, time, timedelta
from pathlib import Path

import jinja2
import msgspec

from kitewell.features.reports.activity import history_seconds
from kitewell.formats.dates import typed_day
from kitewell.formats.wording import counted
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.analytics import Analytics
from kitewell.sdk.documents import Documents

_PAGE = jinja2.Environment(autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined).from_string(
    Path(__file__).with_name("page.html").read_text("utf-8")
)
_WAITING = {
    "approvals": "Approvals",
    "openTasks": "Open tasks",
    "invoicesInReview": "Invoices in review",
    "paymentsToConfirm": "Payments to confirm",
    "queuedRuns": "Queued runs",
    "undelivered": "Undelivered in the outbox",
    "alerts": "Alerts",
}


def run(ctx: Context) -> Result:
    day = typed_day(ctx.inputs.get("day") or "today", ctx.now.date(), -1)
    if day > ctx.now.date() or day.year < 2000:
        return Result(False, f"There is no report for {day}.")
    start, end = (datetime.combine(day + timedelta(days), time()).astimezone() for days in (0, 1))
    activity = Analytics(ctx).activity(start, end)
    runs = {name: states for name, states in activity.runs.items() if name != "report-daily"}
    waiting = {label: count for name, label in _WAITING.items() if (count := activity.waiting[name])}
    pruned = (ctx.now - start).total_seconds() > ctx.call(history_seconds)
    gap = ". Runs and webhooks are incomplete: the day is older than `history` in device.yaml" if pruned else ""
    if not (activity.documents or activity.mails or runs or waiting):
        return Result(False, f"Nothing came in or ran on {day}, and nothing waits{gap}.")

    failed = {name: states["failed"] for name, states in activity.runs.items() if "failed" in states}
    ran = sum(sum(states.values()) for states in activity.runs.values())
    failed_names = f" ({', '.join(failed)})" if failed else ""
    waiting_counts = ", ".join(f"{name.lower()} {count:,}" for name, count in waiting.items())
    summary = (
        f"{day}: {counted(sum(activity.documents.values()), 'document')}, {counted(activity.mails, 'mail')} and"
        f" {counted(activity.webhooks, 'webhook')} came in. {counted(ran, 'run')}, {sum(failed.values()):,} failed"
        f"{failed_names}. Waiting: {waiting_counts or 'nothing'}{gap}"
    )
    labels = [f"{(start + timedelta(hours=hour)).astimezone():%H}" for hour in range(len(activity.hours))]
    highest = max(1, *(count for hour in activity.hours for count in hour.values()))
    page = _PAGE.render(
        day=day, summary=summary, activity=activity, waiting=waiting, labels=labels, highest=highest, now=ctx.now
    )
    name = f"report-{day}.html"
    file = Produced("document", Documents(ctx).add(page.encode(), name, announce=False), name)
    return Result(True, summary, [file], {"day": str(day), "documentId": file.ref, **msgspec.to_builtins(activity)})
