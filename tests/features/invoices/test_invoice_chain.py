"""From a document to a checked invoice, through real workers."""

import csv
import hashlib
import io
import re
from datetime import date
from decimal import Decimal
from functools import partial

import pytest
from PIL import Image

from kitewell.core.errors import Conflict, Invalid, NotFound
from kitewell.core.principals import DEVICE_OWNER
from kitewell.features.documents import operations as documents
from kitewell.features.documents import reading
from kitewell.features.documents.store import get as get_document
from kitewell.features.invoices import decisions, derived
from kitewell.features.invoices import operations as invoices
from kitewell.features.invoices import store as stored
from tests.support.einvoices import cii, ubl
from tests.support.invoice_office import Office
from tests.support.invoices import IBAN, OTHER_IBAN, letter, pdf_of, pictures, saved
from tests.support.waiting import eventually


@pytest.fixture
def office(project):
    return Office(project)


async def joined(download):
    return b"".join([chunk async for chunk in download.chunks])


async def test_an_invoice_is_checked_with_no_set_up_and_no_task(office):
    invoice = await office.drop(pdf := pdf_of(letter()))
    assert (invoice.state, invoice.payable, invoice.iban) == ("checked", Decimal("1428.00"), IBAN)
    assert [robot for robot, _ in office.runs()][:3] == ["doc-detect", "invoice-capture", "invoice-check"]
    assert await office.tasks() == []
    text = reading.get_text(office.project.db.quick, office.document)
    assert (text.type, text.channel) == ("invoice", "finance")
    assert get_document(office.project.db.quick, office.document).content_hash == hashlib.sha256(pdf).hexdigest()
    assert (await reading.count_pages(office.project, office.document)).pages == 1
    png = await joined(await reading.preview_page(office.project, office.document, page=1, size=400))
    assert Image.open(io.BytesIO(png)).size == pytest.approx((283, 400), abs=1)
    with pytest.raises(NotFound, match="no page 2"):
        await reading.preview_page(office.project, office.document, page=2)


async def test_a_scan_is_read_once_and_then_found_by_its_words(office):
    invoice = await office.drop(saved(pictures(pdf_of(letter())), "TIFF"), "scan0001.tif")
    assert (invoice.source, invoice.number, invoice.gross) == ("ocr", "RE-2026-0042", Decimal("1428.00"))
    await documents.reprocess(office.project, DEVICE_OWNER, office.document)
    await office.rest()
    assert [robot for robot, _ in office.runs()].count("doc-ocr") == 1
    for words, count in {
        "kühl": 1,
        "KUEHLANLAGE hafenstrasse": 1,
        '"der wartung"': 0,
        'scan0001 "': 1,
        "a OR (": 0,
    }.items():
        assert len((reading.search_documents(office.project.db.quick, q=words)).items) == count, words


async def test_without_tesseracts_data_scans_are_declined_with_one_task_for_all(office):
    (office.project.paths.folder / "project.yaml").write_text("robots: {doc-ocr: {config: {languages: [zzz]}}}")
    await office.project.refresh()
    for size in (50, 60):
        await office.drop(saved([Image.new("L", (size, size))], "PNG"))
    (task,) = await office.tasks()
    assert office.runs().count(("doc-ocr", "declined")) == 2
    assert "apt-get install tesseract-ocr" in task.description


async def test_a_signed_pdf_is_read_and_kept_as_it_came(office):
    pdf = pdf_of(letter())
    xref, root = re.search(rb"startxref\s+(\d+)", pdf)[1], re.search(rb"/Root (\d+)", pdf)[1]
    signature = b"99 0 obj\n<</Type/Sig/Filter/Adobe.PPKLite/ByteRange[0 %d 0 0]/Contents<00>>>\nendobj\n" % len(pdf)
    table = b"xref\n99 1\n%010d 00000 n \ntrailer<</Size 100/Prev %s/Root %s 0 R>>\n" % (len(pdf), xref, root)
    signed = pdf + signature + table + b"startxref\n%d\n%%%%EOF\n" % (len(pdf) + len(signature))
    assert (await office.drop(signed)).state == "checked"
    assert await joined(await documents.get_content(office.project, id=office.document)) == signed


async def test_a_copy_never_silences_a_changed_iban(office):
    await office.drop(ubl(number="1"))
    held = await office.drop(pdf_of(letter(iban=OTHER_IBAN)))
    await office.drop(ubl(iban=""))
    assert (await office.again(held)).state == "review"
    await office.drop(ubl(number="3", iban=""))
    assert "IBAN has changed" in " ".join((await office.drop(ubl(number="3", iban=OTHER_IBAN))).review)


async def test_credit_notes_and_prepayments_set_the_payable(office):
    small = {"net": "100.00", "tax": "19.00", "gross": "119.00"}
    payables = {
        ubl("CreditNote", number="1", code="381", **small): "-119.00",
        cii(number="2", code="381", **small): "-119.00",
        cii(number="3", code="384", **{name: f"-{amount}" for name, amount in small.items()}): "-119.00",
        cii(number="4", code="389", **small): "119.00",
        cii(number="5", net="15387.08", tax="2923.55", gross="18310.63", prepaid="17808.00", due="502.63"): "502.63",
        ubl(number="6", net="21.41", tax="4.07", gross="25.48", rounding="-0.01", due="25.47"): "25.47",
    }
    for content, payable in payables.items():
        invoice = await office.drop(content)
        assert (invoice.state, invoice.payable) == ("checked", Decimal(payable))


async def test_the_paper_copy_of_an_e_invoice_is_set_aside_and_a_differing_one_is_reviewed(office):
    first = await office.drop(ubl())
    copy = await office.drop(pdf_of(letter(number="re 2026/0042".upper(), seller="NORDLICHT GmbH & Co. KG")))
    assert (copy.state, copy.duplicate_of, await office.tasks()) == ("duplicate", first.invoice_id, [])
    assert stored.documents(office.project.db.quick, invoice_id=first.invoice_id) == [
        first.document_id,
        copy.document_id,
    ]
    other = await office.drop(cii(net="100.00", tax="19.00", gross="119.00"))
    assert other.state == "review" and "may be a duplicate" in other.review[0]
    assert (await office.drop(cii(seller="Südwind AG", vat_id="ATU13585627"))).state == "checked"


async def test_paper_in_review_gives_way_to_its_xml(office):
    paper = await office.drop(pdf_of(letter().replace("228,00", "223,00")))
    assert (paper.state, len(await office.tasks())) == ("review", 1)
    assert (await office.drop(ubl())).state == "checked"
    assert ((await office.again(paper)).state, await office.tasks()) == ("duplicate", [])


async def test_a_changed_iban_is_held_until_a_person_confirms_it(office):
    await office.drop(ubl(number="1"))
    changed = await office.drop(ubl(number="2", iban=OTHER_IBAN))
    assert f"IBAN has changed from {IBAN} to {OTHER_IBAN}" in changed.review[0]
    assert (await office.drop(ubl(number="3", iban=OTHER_IBAN, seller="Nord Licht Service"))).state == "review"
    assert (await office.drop(ubl(number="1", iban=OTHER_IBAN))).state == "review"
    await office.project.engine.commit("owner", partial(decisions.confirm, invoice_id=changed.invoice_id))
    assert len(await office.tasks()) == 2
    assert (await office.drop(ubl(number="4", iban=OTHER_IBAN))).state == "checked"


async def test_a_date_far_in_the_future_is_reviewed(office):
    invoice = await office.drop(cii().replace(b"20260305", b"20920305"))
    assert invoice.review == ["Its date, 2092-03-05, lies far in the future."]


async def test_check_digits_and_the_approval_limit_make_one_task(office):
    (office.project.paths.folder / "project.yaml").write_text(
        "robots: {invoice-check: {config: {approvalLimit: 1000}}}"
    )
    await office.project.refresh()
    invoice = await office.drop(ubl(vat_id="DE136695977", iban=IBAN[:-1] + "1"))
    (task,) = await office.tasks()
    assert len(invoice.review) == 3
    assert all(part in task.description for part in ("IBAN", "VAT id", "approval limit of 1000"))


async def test_a_correction_is_checked_again_and_outlives_a_new_reading(office):
    invoice = await office.drop(pdf_of(letter(gross="1.482,00")))
    assert invoice.state == "review"
    await office.project.engine.commit(
        "owner", partial(decisions.correct, invoice_id=invoice.invoice_id, values={"Gross": "1.428,00 €"})
    )
    corrected = await office.again(invoice)
    assert (corrected.state, corrected.payable, await office.tasks()) == ("checked", Decimal("1428.00"), [])
    reread = stored.InvoiceValues(number="X", gross=Decimal(5))
    await office.project.engine.commit(
        "owner", lambda c: decisions.record(c, invoice_id=invoice.invoice_id, values=reread)
    )
    assert (await office.again(invoice)).gross == Decimal("1428.00")
    with pytest.raises(Conflict, match="no issueDate"):
        await office.project.engine.commit("owner", partial(decisions.confirm, invoice_id=invoice.invoice_id))
    for values, message in (({"gros": "1"}, "Did you mean 'gross'"), ({"gross": "1.428"}, "not clearly an amount")):
        with pytest.raises(Invalid, match=message):
            await office.project.engine.commit(
                "owner", partial(decisions.correct, invoice_id=invoice.invoice_id, values=values)
            )


async def test_a_locked_pdf_goes_to_review_and_other_files_make_no_task(office):
    for content in (b"Just a note", b"\0\1\2", b"<a xmlns='urn:x'>", b"Rechnungsnummer;Betrag\n1;2,00\n"):
        assert await office.drop(content, "rechnungen.csv" if b";" in content else "file") is None
    assert await office.drop(pdf_of(letter(), encrypt="secret"), "locked.pdf") is None
    (task,) = await office.tasks()
    assert (task.title, "password" in task.description) == ("locked.pdf cannot be read", True)


async def test_look_ups_and_the_export(office):
    first, second = await office.drop(ubl(number="A-1", seller="=1+1")), await office.drop(cii(number="B 2"))
    paid = {"invoice_id": first.invoice_id, "on": date(2026, 3, 9)}
    await office.project.engine.commit("owner", lambda change: derived.set_paid(change, **paid))
    db = office.project.db.quick
    for where in ({"paid": False}, {"number": "b2"}, {"seller": "NORDLICHT", "payable": Decimal(1428)}):
        assert [invoice.invoice_id for invoice in stored.find(db, where=where).items] == [second.invoice_id]
    assert [invoice.number for invoice in stored.with_numbers(db, numbers=["a1", "zz"])] == ["A-1"]
    table = await joined(await invoices.export_invoices(office.project, delimiter=";", due_by="4.4.2026"))
    (row,) = csv.DictReader(io.StringIO(table.decode("utf-8-sig")), delimiter=";")
    assert (row["seller"], row["gross"], row["paidOn"]) == ("'=1+1", "1428,00", "2026-03-09")


def test_the_commands_and_routes(bridge, tmp_path):
    (file := tmp_path / "Rechnung ä.pdf").write_bytes(pdf_of(letter(gross="1.482,00")))
    assert bridge.json("inspect", file)["invoice"]["number"] == "RE-2026-0042"
    assert bridge.sql("SELECT id FROM documents UNION SELECT id FROM agent_runs") == []
    bridge.start().cli("ingest", file)
    eventually(lambda: bridge.get("/invoices?state=review"))
    assert "add up to the total of 1482.00" in bridge.cli("invoices", "show", "RE-2026-0042").stdout
    assert bridge.json("invoices", "correct", "RE-2026-0042", "gross=1428")["corrected"] == ["gross", "due"]
    eventually(lambda: bridge.get("/invoices?state=checked"))
    assert [invoice["gross"] for invoice in bridge.json("invoices", "export")] == ["1428.00"]
    assert bridge.json("documents", "search", "wartung")[0]["fileName"] == file.name

    text = "Rechnung Nr. RE-2026-0043\nLieferant: Südwind AG\nDatum: 05.03.2026\nGesamtbetrag: 1.428,00 EUR"
    request = {"trigger": "invoice.imported", "inputs": {"rawText": text, "record": "true"}}
    answer = bridge.api("POST", "/agents/invoice-check/run", request).json
    assert answer["ok"] and "RE-2026-0043 of Südwind AG, 1428.00 EUR" in answer["summary"]
    assert [item["kind"] for item in answer["produced"]] == ["invoice", "task"]
    note = bridge.api("POST", "/documents:ingest", b"Just a note", {"X-Filename": "note.txt"}).json["documentId"]
    assert "neither an invoice number nor a total" in bridge.run("invoice-capture", documentId=note)["summary"]
    assert bridge.run("doc-detect", fileName="Mietvertrag.pdf")["summary"].endswith(
        "contract by its name, channel legal"
    )
