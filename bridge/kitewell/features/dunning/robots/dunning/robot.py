"""Drafts the reminders that are due, and asks a person to approve them."""

from kitewell.core.messages import Message, joined, plural
from kitewell.features.dunning import drafting, overview
from kitewell.sdk import Context, Result


def run(ctx: Context) -> Result:
    letters = ctx.call(drafting.due_letters)
    ctx.call(drafting.ask_for_approval, letters)
    if not letters:
        return Result(True, Message("No reminder is due."), [], {"drafts": 0})
    waiting = plural(len(letters), "{count} reminder waits for approval.", "{count:,} reminders wait for approval.")
    return Result(True, joined(waiting, ctx.call(overview.status_for_robot).warning), [], {"drafts": len(letters)})
