"""The questions that a DATEV export has for a person, their answers in project.yaml, and an export's files."""

from functools import partial

from kitewell.core import editing_files as files
from kitewell.core.config.editing import Changes, Keys
from kitewell.core.device import Device
from kitewell.core.errors import Invalid, NotFound
from kitewell.core.messages import suggestion
from kitewell.core.operations import Route, operation
from kitewell.core.principals import BOOKS
from kitewell.core.project import OpenProject
from kitewell.core.records import Download, Record
from kitewell.features.datev import changes, ledger_settings, store
from kitewell.features.datev.records import READ, ROBOT, WRITE, ExportFile, LateChange, NoVatReason, Wording
from kitewell.features.datev.robots.account_datev.config import CLIENTS, CONSULTANTS
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.features.datev.robots.account_datev.posting import bookings
from kitewell.features.datev.robots.account_datev.purchases import ReasonUnknown
from kitewell.features.datev.robots.account_datev.rates import HeldBack
from kitewell.features.datev.robots.account_datev.reasons import FITTING_WORDINGS, evidence_of
from kitewell.features.documents import operations as documents
from kitewell.features.invoices import store as invoices
from kitewell.features.invoices.company import follow_company
from kitewell.features.invoices.settings import FirmName
from kitewell.formats.invoice.values import name_key
from kitewell_shared.transactions import Reader

_CONFIG: Keys = ("robots", ROBOT, "config")


class SupplierQuestion(Record, frozen=True):
    """Why does this supplier charge no VAT?"""

    supplier: str
    proposal: NoVatReason
    wording: Wording
    """What the invoice says. A supplier is asked about once for each wording."""
    invoice_id: str
    """The latest of its invoices that wait for the answer."""


class Questions(Record, frozen=True, kw_only=True):
    company: str | None
    likely_company: str | None
    """While `company` is not set, the name that the invoices suggest."""
    consultant: int | None
    client: int | None
    suppliers: list[SupplierQuestion]
    changes: list[LateChange]
    """To be corrected in DATEV."""


@operation(READ, Route("GET", "/datev/questions"))
async def get_questions(project: OpenProject) -> Questions:
    """The settings that an export needs, the suppliers that it asks about, and what has changed since its export."""
    await project.refresh()
    settings = ledger_settings.of(project)
    config, company = settings.config, settings.company

    def read(db: Reader) -> Questions:
        return Questions(
            company=company,
            likely_company=None if company else store.likely_company(db),
            consultant=config.consultant,
            client=config.client,
            suppliers=_supplier_questions(db, settings.ledger),
            changes=changes.find(db).items,
        )

    return await project.db.read(read)


@operation(BOOKS, Route("POST", "/datev/setup"))
async def set_up(
    device: Device,
    project: OpenProject,
    *,
    company: FirmName | None = None,
    consultant: int | None = None,
    client: int | None = None,
) -> Questions:
    """Save the company's name, the Beraternummer or the Mandantennummer in project.yaml."""
    for name, number, valid in (("consultant", consultant, CONSULTANTS), ("client", client, CLIENTS)):
        if number is not None and number not in valid:
            raise Invalid(
                "A {name} number is from {first} to {last}, so it cannot be {number}.",
                name=name,
                first=valid[0],
                last=valid[-1],
                number=number,
            )
    given = {("company", "name"): company, (*_CONFIG, "consultant"): consultant, (*_CONFIG, "client"): client}
    if not (settings := {keys: value for keys, value in given.items() if value is not None}):
        raise Invalid("Give the company's name, the consultant number or the client number.")
    await files.change_project_file(device, project, settings)
    await follow_company(project)
    return await get_questions(project)


@operation(BOOKS, Route("POST", "/datev/suppliers"))
async def set_supplier(device: Device, project: OpenProject, *, supplier: FirmName, no_vat: NoVatReason) -> Questions:
    """Save in project.yaml why a supplier charges no VAT. It holds for its later invoices of the same kind."""
    await project.refresh()
    ledger = ledger_settings.of(project).ledger
    await files.change_project_file(
        device, project, await project.db.read(lambda db: _answer(db, ledger, supplier, no_vat))
    )
    return await get_questions(project)


def _answer(db: Reader, ledger: Ledger, supplier: str, reason: NoVatReason) -> Changes:
    """The answer is about the invoice that the question showed, or else the supplier's latest that waits."""
    latest = invoices.find(db, where={"seller": supplier}, limit=1).items
    name = ledger.entry_name(latest[0].seller_vat_id if latest else None, supplier)
    questions = _supplier_questions(db, ledger)
    if not (name or latest):
        hint = suggestion(supplier, [question.supplier for question in questions])
        raise NotFound("No invoice has the supplier {supplier!r}.{hint}", supplier=supplier, hint=hint)
    entry = (*_CONFIG, "suppliers", name or latest[0].seller or supplier)
    asked = [question.invoice_id for question in questions if name_key(question.supplier) == name_key(supplier)]
    waiting = (
        invoice for invoice in store.waiting_without_vat(db) if name_key(invoice.seller or "") == name_key(supplier)
    )
    invoice = invoices.get(db, invoice_id=asked[0]) if asked else next(waiting, None)
    if invoice is None:
        return {(*entry, "noVat"): reason}
    saved, wording = ledger.supplier(invoice), evidence_of(invoice, store.text_of(db, invoice)).wording
    for_wording: Changes = {(*entry, "noVatIf", wording): reason}
    if wording in saved.no_vat_if or (asked and saved.no_vat):
        return for_wording
    return {(*entry, "noVat"): reason, **({} if wording in FITTING_WORDINGS[reason] else for_wording)}


@operation(WRITE, Route("POST", "/datev/changes/{invoiceId}/corrected"))
async def acknowledge_change(project: OpenProject, actor: str, *, invoice_id: str) -> Questions:
    """Say that a change after an invoice's export has been made in DATEV too, so that it is no longer reported."""
    await project.engine.commit(actor, lambda change: changes.acknowledge(change, invoice_id))
    return await get_questions(project)


@operation(READ, Route("GET", "/datev/exports/{id:export_id}/files/{name}"))
async def get_export_file(project: OpenProject, *, export_id: str, name: str) -> Download:
    """One of an export's files."""
    return await download_among(project, store.get(project.db.quick, export_id).files, name)


async def download_among(project: OpenProject, among: list[ExportFile], name: str) -> Download:
    files = {file.file_name: file.document_id for file in among}
    if name not in files:
        raise NotFound("It has no file {name!r}.{hint}", name=name, hint=suggestion(name, files))
    content = await documents.get_content(project, id=files[name])
    return Download(content.media_type, content.chunks, name)


def _supplier_questions(db: Reader, ledger: Ledger) -> list[SupplierQuestion]:
    questions: dict[str, SupplierQuestion] = {}
    for invoice in store.waiting_without_vat(db):
        if invoice.seller and (key := name_key(invoice.seller)) not in questions:
            try:
                bookings(invoice, ledger, partial(store.text_of, db), partial(store.expense_of, db))
            except ReasonUnknown as unknown:
                wording, proposal, _ = unknown.evidence
                questions[key] = SupplierQuestion(invoice.seller, proposal, wording, invoice.invoice_id)
            except HeldBack:
                continue  # the export's report gives that reason
    return list(questions.values())
