"""Compares our records with another system's, and plans what makes them the same."""

from itertools import chain
from urllib.parse import quote

import msgspec

from kitewell.core.messages import Message
from kitewell.core.robots.options import options
from kitewell.features.integrations.records import Guard, Request
from kitewell.features.integrations.robots.data_sync.comparing import Difference, compare
from kitewell.features.integrations.robots.data_sync.config import Job
from kitewell.features.integrations.robots.data_sync.listing import whole_listing
from kitewell.features.integrations.robots.data_sync.sources import file_records, our_records, typed_like
from kitewell.formats.csv_out import csv_rows
from kitewell.formats.exact_json import as_text
from kitewell.sdk import Context, Decline, Invalid, Payload, Produced, Result
from kitewell.sdk.adapters import Http
from kitewell.sdk.documents import Documents

MAX_CHANGES = 20_000
NAMED_DELETES = 30
"""A request shows only their id for a record, so the plan's title gives the keys."""


def run(ctx: Context) -> Result:
    if not all(isinstance(record, dict) for record in ctx.inputs.get("records", ())):
        raise Decline("Each of `records` must be an object with its fields.")
    try:
        job = options(Job, ctx.config | ctx.inputs)
    except msgspec.ValidationError as error:
        raise Invalid("An input is wrong: {reason}.", reason=str(error).replace("`$.", "`")) from None
    if not (job.adapter or job.document_id):
        raise Decline("There is no other side to compare with. Give an `adapter`, or a file as `documentId`.")
    if not (key := job.key or {"contacts": "email", "invoices": "invoiceId"}.get(job.source or "")):
        raise Decline("Give the `key`: the field that tells records apart.")
    if not (ours := our_records(ctx, job, key)):
        raise Decline("We have no records, so nothing is planned: it would delete all of theirs.")
    if not job.adapter:
        difference = _within_limits(ours, file_records(ctx, job.document_id or "", key), job, key)
        return _result(difference, [_as_document(ctx, difference)] if _size(difference) else [])

    server = Http(ctx, job.adapter)
    standing = server.standing()
    if waiting := standing.waiting_run:
        raise Decline(
            "The plan of run {run} for {adapter} still waits, or is being carried out.",
            run=waiting,
            adapter=job.adapter,
        )
    theirs, listing = whole_listing(server, job)
    difference = _within_limits(ours, theirs, job, key)
    if job.document_id:
        difference = typed_like(difference, theirs)
    if (size := _size(difference)) > MAX_CHANGES:
        raise Decline("That takes {size:,} changes, and a plan holds up to {most:,}.", size=size, most=MAX_CHANGES)
    if size:
        requests = _requests(server, job, difference, listing)
        named = "; ".join(
            as_text(record[difference.key]).strip()[:100] for record in difference.deletes[:NAMED_DELETES]
        )
        title = f"In {job.adapter}: {_counts(difference)}" + (f": {named}" if named else "")
        server.propose(f"{title}; …" if len(difference.deletes) > NAMED_DELETES else title, requests, since=standing)
    return _result(difference, [])


def _within_limits(ours: list[Payload], theirs: list[Payload], job: Job, key: str) -> Difference:
    difference = compare(ours, theirs, job, key)
    deletes, shared = len(difference.deletes), difference.unchanged + len(difference.updates)
    usual = max(10, len(theirs) // 5) if shared else 0
    if deletes > (usual if job.max_deletes is None else job.max_deletes):
        raise Decline(
            "That would delete {deletes:,} of their {count:,} records, so nothing is planned. Check `key` and our"
            " records. If it is meant, set `maxDeletes` to {deletes}.",
            deletes=deletes,
            count=len(theirs),
        )
    return difference


def _requests(server: Http, job: Job, difference: Difference, listing: list[Guard]) -> list[Request]:
    """The plan's requests. Each change has its own record as its guard, which still works if the plan is resumed."""
    collection = job.path.partition("?")[0]
    requests = [Request.json("POST", collection, record) for record in difference.creates]
    for record, changes in [*difference.updates, *((record, None) for record in difference.deletes)]:
        if not (name := as_text(record.get(job.id)).strip()).strip("."):
            raise Decline(
                "One of their records has no {field!r}. Set `id` to the field that its URL ends with.", field=job.id
            )
        slash = "/" if collection.endswith("/") else ""
        url = f"{collection.rstrip('/')}/{quote(name, safe='')}{slash}".lstrip("/")
        seen = server.get(url)
        if not seen.ok and not (seen.status in (404, 405, 501) and job.guard_listing):
            seen.checked()
        if changes is None:
            request = Request("DELETE", url)
        else:
            request = Request.json(job.update, url, record | changes if job.update == "PUT" else changes)
        etag = seen.headers.get("etag", "") if seen.ok else ""
        headers = request.headers | ({"If-Match": etag} if etag.startswith('"') else {})
        requests.append(msgspec.structs.replace(request, headers=headers, guards=[seen.guard] if seen.ok else []))
    if job.guard_listing:
        requests[0].guards.extend(listing)
    return requests


def _as_document(ctx: Context, difference: Difference) -> Produced:
    rows = [
        *(("create", record) for record in difference.creates),
        *(("update", record | changes) for record, changes in difference.updates),
        *(("delete", record) for record in difference.deletes),
    ]
    columns = list(dict.fromkeys(chain([difference.key], *(record for _, record in rows))))
    cells = ([change, *map(record.get, columns)] for change, record in rows)
    name = f"sync-plan-{ctx.now.date()}.csv"
    return Produced(
        "document", Documents(ctx).add(csv_rows([["change", *columns], *cells]), name, announce=False), name
    )


def _size(difference: Difference) -> int:
    return len(difference.creates) + len(difference.updates) + len(difference.deletes)


def _numbers(difference: Difference) -> Payload:
    return {name: len(getattr(difference, name)) for name in ("creates", "updates", "deletes")}


def _counts(difference: Difference) -> Message:
    return Message("create {creates:,}, update {updates:,}, delete {deletes:,}", **_numbers(difference))


def _result(difference: Difference, produced: list[Produced]) -> Result:
    summary = Message("Planned: {counts}", counts=_counts(difference))
    summary = summary if _size(difference) else Message("Both sides are the same")
    if count := difference.without_key:
        summary = Message(
            "{summary}. Left out: {count:,} of ours with no {key}", summary=summary, count=count, key=difference.key
        )
    return Result(True, summary, produced, _numbers(difference) | {"unchanged": difference.unchanged})
