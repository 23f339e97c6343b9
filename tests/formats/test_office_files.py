"""The text of docx, odt, xls and ods files, and mails that Outlook has saved."""

from datetime import UTC, datetime

import msgforge
import pytest

from kitewell.core.errors import Invalid
from kitewell.formats.contacts.reading import read_address_book
from kitewell.formats.inspection import inspect
from kitewell.formats.mail.reading import read_mail
from kitewell.formats.mail.texts import as_text
from tests.formats.test_bank_columns import xls
from tests.support.invoices import letter
from tests.support.mail import PDF
from tests.support.office_files import docx, ods, open_document


@pytest.fixture
def inspected(tmp_path):
    def inspected(content, name):
        (tmp_path / "file").write_bytes(content)
        return inspect(tmp_path / "file", name)

    return inspected


def paragraph(*runs):
    return "<w:p>" + "".join(f"<w:r><w:t>{run}</w:t></w:r>" for run in runs) + "</w:p>"


@pytest.mark.parametrize("name", ["a.docx", "download"])
def test_a_docx_gives_its_paragraphs_tables_and_footer_but_not_what_was_deleted(inspected, name):
    table = f"<w:tbl><w:tr><w:tc>{paragraph('Summe')}</w:tc><w:tc>{paragraph('12')}</w:tc></w:tr></w:tbl>"
    deleted = "<w:p><w:pPr><w:tabs><w:tab/></w:tabs></w:pPr><w:del><w:r><w:delText>alt</w:delText></w:r></w:del></w:p>"
    content = docx(paragraph("Kühl", "anlage") + table + deleted, footer=paragraph("Nordlicht"))
    assert inspected(content, name)["text"] == "Kühlanlage\nSumme\t12\nNordlicht"


def test_an_odt_gives_its_text_with_spans_and_breaks(inspected):
    body = "<text:h>Titel</text:h><text:p>Kühl<text:span>an</text:span>lage<text:tab/>7<text:line-break/>Ende</text:p>"
    assert inspected(open_document("text", body), "a.odt")["text"] == "Titel\nKühlanlage\t7\nEnde"


def test_an_invoice_in_a_docx_is_read_like_one_in_plain_text(inspected):
    found = inspected(docx("".join(map(paragraph, letter().replace("&", "&amp;").splitlines()))), "a.docx")["invoice"]
    plain = inspected(letter().encode(), "a.txt")["invoice"]
    assert found["gross"] and (found["number"], found["gross"]) == (plain["number"], plain["gross"])


@pytest.mark.parametrize(("save", "name"), [(xls, "a.xls"), (ods, "a.ods")])
def test_old_and_open_workbooks_are_indexed_and_are_address_books(inspected, save, name):
    content = save([["Name", "E-Mail"], ["Jörg", "j@example.com"]])
    assert inspected(content, name)["text"] == "Name  E-Mail\nJörg  j@example.com\n"
    assert read_address_book(content).contacts[0].emails == ["j@example.com"]


def test_a_damaged_docx_is_reported_and_a_damaged_archive_is_only_stored(inspected):
    with pytest.raises(Invalid, match="damaged"):
        inspected(docx("")[:90], "a.docx")
    assert inspected(docx("")[:90], "a.zip")["type"] == "unknown"


def outlook_mail(tmp_path, **attachments):
    mail = msgforge.Message(
        subject="Rechnung für März",
        html_body="<p>Viele Grüße</p>",
        sender=("joerg@example.com", "Müller, Jörg"),
        to=[("office@example.org", "Büro")],
        bcc=[("boss@example.org", "")],
        sent=datetime(2026, 3, 9, 12, tzinfo=UTC),
    )
    for name, content in attachments.items():
        (tmp_path / name).write_bytes(content)
        mail.attach(str(tmp_path / name))
    mail.save(str(tmp_path / "saved.msg"))
    return (tmp_path / "saved.msg").read_bytes()


def test_an_outlook_file_is_a_mail_with_its_sender_text_and_attachments(inspected, tmp_path):
    found = inspected(outlook_mail(tmp_path, **{"Rechnung März.pdf": PDF}), "a.msg")
    mail = found["mail"]
    assert (mail["from"], mail["fromName"], mail["to"]) == ("joerg@example.com", "Müller, Jörg", ["office@example.org"])
    assert (mail["subject"], mail["date"], mail["review"]) == ("Rechnung für März", "2026-03-09T12:00:00+00:00", [])
    assert [(part["fileName"], part["size"]) for part in mail["attachments"]] == [("Rechnung März.pdf", len(PDF))]
    assert found["text"] == "Viele Grüße"


def test_an_outlook_file_inside_a_mail_is_taken_apart_too(tmp_path):
    inner = outlook_mail(tmp_path, **{"a.pdf": PDF})
    parts = read_mail(outlook_mail(tmp_path, **{"forwarded.msg": inner})).parts
    assert [part.content for part in parts if not part.skipped] == [PDF]


def test_an_outlook_file_that_is_cut_off_goes_to_review(tmp_path):
    content = outlook_mail(tmp_path, **{"a.pdf": PDF + b" " * 20_000})
    assert all("damaged" in str(read_mail(content[:size]).review) for size in (600, len(content) - 9000))


@pytest.mark.parametrize("label", ["utf-8", "iso-8859-1", "Windows-1252", "us-ascii", None, "made-up"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_mail_with_the_wrong_charset_label_keeps_its_letters(label, encoding):
    assert as_text("Viele Grüße, 5 €".encode(encoding), label) == "Viele Grüße, 5 €"


def test_one_damaged_letter_does_not_spoil_the_others():
    assert as_text("Grüße ".encode() + b"\xc3", "utf-8") == "Grüße \ufffd"
