"""Issuing, cancelling and sending invoices. Each is checked at once, and then done by a robot's run."""

import asyncio
from base64 import b64decode
from collections.abc import AsyncIterator
from contextlib import suppress

import msgspec

from kitewell.core import editing_files as files
from kitewell.core.device import Device
from kitewell.core.errors import Conflict, KitewellError
from kitewell.core.field_errors import FieldError
from kitewell.core.messages import Message
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import BOOKS
from kitewell.core.project import OpenProject
from kitewell.core.records import Download, Payload, Record, Run
from kitewell.core.streaming import whole
from kitewell.features.documents import operations as documents
from kitewell.features.invoices.records import READ, WRITE
from kitewell.features.invoices.settings import COMPANY
from kitewell.features.issuing import orders, store
from kitewell.features.issuing.composing import company_lacks
from kitewell.features.issuing.records import REQUEST, ROBOT, SENDER, IssuedInvoice
from kitewell.features.mail.servers.account import senders
from kitewell.features.runs import operations as runs
from kitewell.formats.issuing.sale import Sale
from kitewell.formats.media import media_type
from kitewell_shared.files import drafting

_WAIT = 120
_LOGO_NAMES = {"image/png": "logo.png", "image/jpeg": "logo.jpg"}


class Issuing(Record, frozen=True):
    run_id: str
    summary: Message
    invoice: IssuedInvoice | None
    """None if its run is held or has not ended yet. It goes on by itself."""


class Defaults(Record, frozen=True):
    """What the form for a new invoice starts from."""

    due_days: int
    format: str
    small_business: bool
    accounts: dict[str, str]
    """The company's IBANs, each with its label."""
    can_send: bool
    company_lacks: list[str]


_ISSUED = Status(201, 202, lambda issuing: issuing.invoice is None)


@operation(WRITE, Route("POST", "/issued-invoices", _ISSUED))
async def issue(project: OpenProject, actor: str, idempotency_key: str | None = None, *, invoice: Payload) -> Issuing:
    """Issue an invoice or a credit note, with the keys of an invoice's file. An Idempotency-Key is its `key`."""
    given = {"key": idempotency_key, **invoice} if idempotency_key else invoice
    draft = await asyncio.to_thread(orders.read_draft, given)
    return await _run(project, actor, {"invoice": orders.as_payload(draft)})


@operation(WRITE, Route("POST", "/issued-invoices/{id:invoice_id}/cancel", _ISSUED))
async def cancel(project: OpenProject, actor: str, *, invoice_id: str) -> Issuing:
    """Cancel an issued invoice by a credit note. Asking again gives the same credit note."""
    return await _run(project, actor, {"cancel": invoice_id})


async def _run(project: OpenProject, actor: str, inputs: Payload) -> Issuing:
    await project.refresh()
    await orders.next_order(project, **inputs)
    run = await runs.start_run(project, actor, id=ROBOT, kind="robot", inputs=inputs, trigger=REQUEST, wait=_WAIT)
    if run.ok is False:
        raise KitewellError(run.explanation)
    issued = await project.db.read(lambda db: store.get(db, run.produced[0].ref)) if run.ok else None
    waits = Message("It is accepted, and is issued when its run can go on.")
    return Issuing(run.run_id, run.explanation if issued else waits, issued)


async def start_recurring(project: OpenProject, recurring_id: str, issued: int) -> None:
    """The key allows one try a day. A run that fails raises the usual alert."""
    key = f"recurring {recurring_id} {issued} {project.clock.today()}"
    with suppress(Conflict):  # that run has been pruned
        await runs.start_run(
            project, "schedule", key, id=ROBOT, kind="robot", inputs={"recurring": recurring_id}, trigger="schedule"
        )


@operation(WRITE)
async def get_defaults(project: OpenProject) -> Defaults:
    company, config = COMPANY.of(project), orders.config_of(project)
    return Defaults(
        due_days=config.due_days,
        format=config.format,
        small_business=bool(company and company.small_business),
        accounts={account.iban: account.iban for account in company.accounts} if company else {},
        can_send=bool(senders(project)),
        company_lacks=company_lacks(company, config, project.clock.today()),
    )


@operation(WRITE)
async def compose(project: OpenProject, *, invoice: Payload) -> Sale:
    """The invoice as it would be issued now."""
    order = (await orders.next_order(project, invoice=invoice | {"key": None})).order
    assert order
    return order.sale


@operation(WRITE, Route("POST", "/issued-invoices:preview"))
async def preview(project: OpenProject, *, invoice: Payload) -> Download:
    """The invoice as a PDF that is marked as a draft. It takes no number, and nothing is stored."""
    await project.refresh()
    sale = msgspec.to_builtins(await compose(project, invoice=invoice))
    content = await project.engine.robots.call("kitewell.features.issuing.robots.invoice_issue.preview", sale)
    return Download("application/pdf", whole(b64decode(content)), "draft.pdf")


@operation(READ, Route("GET", "/issued-invoices/{id:invoice_id}/file"))
async def get_file(project: OpenProject, *, invoice_id: str) -> Download:
    """The PDF or the XRechnung, exactly as it was issued."""
    issued = await project.db.read(lambda db: store.get(db, invoice_id))
    content = await documents.get_content(project, id=issued.document_id)
    return Download(content.media_type, content.chunks, issued.file_name)


@operation(WRITE, Route("POST", "/issued-invoices/{id:invoice_id}/send", runs.RUN_STATUS))
async def send(project: OpenProject, actor: str, *, invoice_id: str, to: str | None = None) -> Run:
    """Draft the mail for an issued invoice. It leaves after a person's approval."""
    await project.db.read(lambda db: store.get(db, invoice_id))
    run = await runs.start_run(project, actor, id=SENDER, kind="robot", inputs={"invoiceId": invoice_id, "to": to})
    if run.ok is False:
        raise KitewellError(run.explanation)
    return run


@operation(BOOKS, Route("PUT", "/issued-invoices:logo", max_body=orders.MAX_LOGO))
async def set_logo(device: Device, project: OpenProject, body: AsyncIterator[bytes]) -> None:
    """Save the body, a PNG or JPEG picture, in the project's folder as the logo of later invoices."""
    content = bytearray()
    async for chunk in body:
        content += chunk
        if len(content) > orders.MAX_LOGO:
            raise FieldError("file", "A logo can be up to 5 MiB.")
    if not (name := _LOGO_NAMES.get(media_type(bytes(content), ""))):
        raise FieldError("file", "The logo must be a PNG or JPEG picture.")

    def write() -> None:
        with drafting(project.paths.folder / name) as draft:
            draft.file.write(content)

    await asyncio.to_thread(write)
    await files.change_project_file(device, project, {("robots", ROBOT, "config", "logo"): name})
