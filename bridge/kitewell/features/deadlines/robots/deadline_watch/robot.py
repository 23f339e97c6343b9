"""Flags the deadlines that have come near or passed since the last run."""

from datetime import timedelta

import msgspec

from kitewell.core.messages import Message, joined
from kitewell.core.robots.options import options
from kitewell.features.deadlines import store
from kitewell.features.deadlines.robots.deadline_watch.config import Config
from kitewell.formats.calendar import Deadline
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.tasks import Tasks

AT_ONCE = 1000
MAX_LINKS = 100


def run(ctx: Context) -> Result:
    config, today = options(Config, ctx.config), ctx.now.date()
    found = ctx.call(store.unflagged, today, today + timedelta(config.days_before), AT_ONCE)
    ctx.raise_event("deadlines.checked", {"flagged": len(found)})
    if not found:
        return Result(False, Message("No deadline has come near or passed that is not flagged already."))
    ctx.call(store.flag, today, found)
    ahead, passed = [d for d in found if d.day >= today], [d for d in found if d.day < today]
    counts = joined(
        Message("{count:,} near", count=len(ahead)) if ahead else None,
        Message("{count:,} passed", count=len(passed)) if passed else None,
        by=", ",
    )
    links = {d.ref: Produced("task" if d.kind == "task" else "invoice", d.ref, d.label[:200]) for d in found}
    task = Tasks(ctx).create(
        Message("Deadlines on {day}: {counts}", day=today, counts=counts),
        description="\n".join([*_lines("Near", ahead), *_lines("Passed", passed)]),
        kind="deadlines",
        assignee=config.assignee,
        links=list(links.values())[:MAX_LINKS],
    )
    more = Message("The next run goes on") if len(found) == AT_ONCE else None
    summary = joined(Message("Deadlines: {counts}", counts=counts), more, by=". ")
    return Result(True, summary, [task], msgspec.to_builtins({"approaching": ahead, "passed": passed}))


def _lines(heading: str, deadlines: list[Deadline]) -> list[str]:
    return [f"{heading}:", *(f"  {d.day}  {d.title}" for d in deadlines)] if deadlines else []
