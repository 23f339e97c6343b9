"""Fills a case from all that is stored, or files one object in the cases that it belongs in."""

from collections import Counter
from contextlib import suppress

import msgspec

from kitewell.core.messages import Message
from kitewell.core.objects import count_by_kind
from kitewell.core.robots.options import options
from kitewell.features.cases.records import Case
from kitewell.features.cases.robots.case_file.config import Config
from kitewell.formats.references import pattern_of, reference_key
from kitewell.sdk import Context, NotFound, Result
from kitewell.sdk.cases import Cases
from kitewell.sdk.contacts import Contacts

MAX_NEW_CASES = 10
"""An object that names more new references is a list of them."""
MAX_SHOWN = 2000


def run(ctx: Context) -> Result:
    inputs, cases = ctx.inputs, Cases(ctx)
    refs = [inputs[name] for name in ("invoiceId", "mailId", "taskId", "documentId") if name in inputs]
    if ctx.trigger == "task.created":
        inputs.pop("title", None)  # the task's
    if any(inputs.get(name) for name in ("caseId", "reference", "title", "contactId")):
        return _gather(ctx, cases, refs)
    if not refs:
        return Result(False, "Give a case, a reference or a contact to gather for, or an object to file.")
    # In this order, a case that another run opens meanwhile is either found here or makes this run start again.
    new_references = _new_references(cases, options(Config, ctx.config).references, refs[0])
    homes = cases.homes(refs[0])
    for case in homes:
        cases.add(case.case_id, refs)
    for reference in new_references:
        homes.append(case := cases.open(reference, reference))
        cases.add(case.case_id, list({*refs, *cases.search(reference, None)}))
    if not homes:
        return Result(False, "This belongs in no open case: by reference, by thread or by contact.")
    data = {"caseIds": [case.case_id for case in homes]}
    summary = Message("Filed in {cases}", cases=", ".join(case.title for case in homes))
    return Result(True, summary, [case.link for case in homes], data)


def _gather(ctx: Context, cases: Cases, refs: list[str]) -> Result:
    reference, title, contact_id = (ctx.inputs.get(name) or None for name in ("reference", "title", "contactId"))
    for ref in refs:
        cases.words(ref)  # declines if there is no such object
    case = cases.get(ctx.inputs["caseId"]) if "caseId" in ctx.inputs else _known(cases, reference)
    if case is None and not (reference or title):
        case = next(iter(cases.of_contact(ctx.inputs["contactId"])), None)
    if case and case.state == "closed":
        closed = Message("The case {title} is closed. Open it again to file more in it.", title=case.title)
        return Result(False, closed, [case.link])
    if case:
        reference, contact_id = case.reference, case.contact_id
    found = {*refs, *cases.search(reference, contact_id)}
    if case is None:
        if not (found or title):
            return Result(False, "Nothing stored belongs to this. To open an empty case, give it a title.")
        name = title or reference or Contacts(ctx).get(ctx.inputs["contactId"]).label
        case = cases.open(name, reference, contact_id, first=not (title or reference))
    found.add(case.case_id)  # stands for what the case holds, to which more may be linked by now
    cases.add(case.case_id, list(found))
    timeline = cases.timeline(case.case_id, list(found))
    kinds = Counter({entry.ref: entry.kind for entry in timeline}.values())
    holds = count_by_kind(dict(sorted(kinds.items()))) if kinds else Message("nothing yet")
    data = {"caseId": case.case_id, "timeline": msgspec.to_builtins(timeline[-MAX_SHOWN:])}
    return Result(True, Message("The case {title} holds {holds}", title=case.title, holds=holds), [case.link], data)


def _known(cases: Cases, reference: str | None) -> Case | None:
    with suppress(NotFound):
        return cases.get(reference) if reference else None
    return None


def _new_references(cases: Cases, shapes: list[str], ref: str) -> list[str]:
    words = cases.words(ref) if shapes else ""
    named = {reference_key(m[0]): m[0].upper() for shape in shapes for m in pattern_of(shape).finditer(words)}
    if len(named) > MAX_NEW_CASES:
        return []
    return [reference for reference in named.values() if not _known(cases, reference)]
