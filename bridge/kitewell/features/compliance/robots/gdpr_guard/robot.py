"""Asks the bridge what it holds. No summary, title or file name names the person, since those outlast an erasure."""

import re

import msgspec

from kitewell.core.messages import Message, joined
from kitewell.core.objects import count_by_kind
from kitewell.features.compliance.erasure.operations import find_holdings, plan_erasure
from kitewell.features.compliance.erasure.records import ErasurePlan, Holdings
from kitewell.features.compliance.robots.gdpr_guard.export import write_export
from kitewell.features.documents.records import EXPORT_PREFIX
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.documents import Documents


def run(ctx: Context) -> Result:
    given = {name: ctx.inputs.get(name, "") for name in ("name", "email", "also", "spare")}
    person = [given["name"], *re.split(r"[,;\n]", given["email"]), *re.split(r"[;\n]|,(?=.*[\d@])", given["also"])]
    spare = re.findall(r"[^\s,;]+", given["spare"])
    return _plan(ctx, person, spare) if ctx.inputs.get("erase") else _export(ctx, person, spare)


def _plan(ctx: Context, person: list[str], spare: list[str]) -> Result:
    plan = ctx.call(plan_erasure, person, spare)
    erase, keep = ({kind: len(items) for kind, items in part.items()} for part in (plan.erase, plan.keep))
    if not erase:
        kept = Message(
            "Nothing to erase: all that was found must be kept ({kept}). The run's output has the reasons.",
            kept=count_by_kind(keep),
        )
        summary = kept if keep else Message("Nothing to erase: this person was not found.")
        return Result(False, joined(summary, _remarks(plan)), data={"keep": plan.keep})
    ctx.propose("erase", Message("Erase {erased} for good?", erased=count_by_kind(erase)), msgspec.to_builtins(plan))
    summary = Message(
        "An erasure of {erased} waits for approval. It keeps {kept}.",
        erased=count_by_kind(erase),
        kept=count_by_kind(keep),
    )
    return Result(True, joined(summary, _remarks(plan)), data={"erase": erase, "keep": keep})


def _export(ctx: Context, person: list[str], spare: list[str]) -> Result:
    held = ctx.call(find_holdings, person, spare)
    counts = {kind: len(items) for kind, items in held.items.items()}
    if not counts:
        return Result(False, joined(Message("Nothing was found about this person."), _remarks(held)))
    name = f"{EXPORT_PREFIX}{ctx.now:%Y-%m-%d}.zip"
    document_id = Documents(ctx).add(write_export(ctx, held), name, announce=False)
    found = Message("Found {found}.", found=count_by_kind(counts))
    summary = joined(found, _remarks(held), Message("The export is the document {id}.", id=document_id))
    return Result(
        True, summary, [Produced("document", document_id, name)], {"documentId": document_id, "found": counts}
    )


def _remarks(found: ErasurePlan | Holdings) -> Message:
    accents = Message("The name was also found with accents that were not given.")
    unread = Message("Documents whose content could not be searched: {count:,}.", count=found.unread)
    return joined(accents if found.spellings else None, unread if found.unread else None)
