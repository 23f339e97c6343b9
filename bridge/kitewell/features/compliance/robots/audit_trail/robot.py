"""Stores an object's trail as a document."""

import codecs

import msgspec

from kitewell.core.history import Happening
from kitewell.core.messages import Advice, Message
from kitewell.features.compliance import trail
from kitewell.formats.csv_out import csv_rows
from kitewell.sdk import Context, Invalid, Produced, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices


def run(ctx: Context) -> Result:
    ref, format = ctx.inputs["id"].strip().lower(), ctx.inputs.get("format", "").strip(" .").lower() or "json"
    if format not in ("json", "csv"):
        raise Invalid("A trail is written as json or csv, not as {format!r}.", format=format)
    numbered = Invoices(ctx).find(number=ref, limit=2).items
    if len(numbered) > 1:
        raise Invalid(
            "Several invoices have this number. Give the id of one.", advice=Advice("List them", "invoices", "invoices")
        )
    ref = numbered[0].invoice_id if numbered else ref
    entries = ctx.call(trail.of, ref)
    content = _csv(entries) if format == "csv" else msgspec.json.format(msgspec.json.encode(entries))
    name = f"trail-{ref}.{format}"
    document_id = Documents(ctx).add(content, name, announce=False)
    summary = Message("Entries in the trail: {count:,}. It is the document {id}.", count=len(entries), id=document_id)
    data = {"documentId": document_id, "entries": len(entries)}
    return Result(True, summary, [Produced("document", document_id, name)], data)


def _csv(entries: list[Happening]) -> bytes:
    rows = [
        (e.at, e.kind, e.ref, e.action, e.actor, e.run_id, msgspec.json.encode(e.details).decode()) for e in entries
    ]
    return codecs.BOM_UTF8 + csv_rows([("at", "kind", "ref", "action", "actor", "runId", "details"), *rows])
