"""Counts the candidates, and names the first of them."""

from kitewell.core.messages import Message, joined
from kitewell.features.compliance import retention
from kitewell.sdk import Context, Result

NAMED = 1000


def run(ctx: Context) -> Result:
    tallies = [tally for tally in ctx.call(retention.tallies) if tally.documents]
    if not tallies:
        return Result(False, "There are no documents yet.")
    total, count = sum(tally.documents for tally in tallies), sum(tally.candidates for tally in tallies)
    types = ", ".join(f"{tally.type} {tally.candidates:,}" for tally in tallies if tally.candidates)
    summary = (
        Message(
            "Past their retention period: {count:,} of {total:,} documents ({types}).",
            count=count,
            total=total,
            types=types,
        )
        if count
        else Message("Past their retention period: 0 of {total:,} documents.", total=total)
    )
    if held := sum(tally.held for tally in tallies):
        summary = joined(summary, Message("Left out under a legal hold: {count:,}.", count=held))
    named = ctx.call(retention.candidates, limit=min(count, NAMED)).items if count else []
    return Result(True, summary, data={"types": tallies, "candidates": [term.document_id for term in named]})
