"""All that Kitewell reads from one file, as `kitewell inspect` shows it."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import msgspec

from kitewell.core.messages import Message
from kitewell.core.records import Payload
from kitewell.formats import mail
from kitewell.formats.content import Content
from kitewell.formats.detection import describe_printed_statement, describe_statement, detect
from kitewell.formats.document_types import BOOKED_TYPES
from kitewell.formats.invoice import checks
from kitewell.formats.invoice.capture import read_invoice
from kitewell.formats.invoice.several import invoice_starts
from kitewell.formats.media import HEAD, MAIL_TYPES, media_type
from kitewell.formats.pages.reading import LANGUAGES

MAX_SHOWN = 5_000_000
"""Characters of text."""


def inspect(path: Path, file_name: str, languages: Sequence[str] = LANGUAGES) -> Payload:
    with open(path, "rb") as file:
        kind = media_type(file.read(HEAD), file_name)
    if kind in MAIL_TYPES:
        return {"mediaType": kind, "type": "mail", **mail.describe(path)}
    content = Content(path, kind)
    if content.needs_ocr:
        content.run_ocr(languages)
    statement = None if content.einvoice else describe_statement(path, kind)
    type = "bank_statement" if statement else detect(content, file_name).type
    if not (statement or content.einvoice) and (statement := describe_printed_statement(content, kind, type)):
        type = "bank_statement"
    elif type == "unknown":
        statement = describe_statement(path, kind, perhaps=True)
    found: Payload = {"statement": statement} if statement else {}
    if starts := invoice_starts(content):  # once it is stored, it is split
        parts = [range(start, end) for start, end in pairwise([*starts, len(content.sheets)])]
        each = [{"pages": [index + 1 for index in part], **describe_invoice(content.of_pages(part))} for part in parts]
        note = Message("This is the first of {count} invoices in the file.", count=len(each))
        found |= {"invoice": each[0] | {"review": [*each[0]["review"], str(note)]}, "invoices": each}
    elif type in BOOKED_TYPES:
        found["invoice"] = describe_invoice(content)
    return {"mediaType": kind, "type": type, "text": content.text[:MAX_SHOWN], **found}


def describe_invoice(content: Content) -> Payload:
    values = read_invoice(content)
    findings = list(checks.reliability(values))
    described: Payload = msgspec.to_builtins(values, enc_hook=str)
    del described["doubts"]
    return described | {
        "review": [str(finding.text) for finding in findings if finding.blocks],
        "notes": [*(str(f.text) for f in findings if not f.blocks), *(str(f.text) for f in checks.tax_ids(values))],
    }
