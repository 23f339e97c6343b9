"""The readers of files that users and strangers bring, each with good inputs to start from."""

import io
import tempfile
import zipfile
from contextlib import suppress
from datetime import UTC, date
from itertools import islice
from pathlib import Path

import msgspec
import openpyxl
from PIL import Image

from kitewell.core import features
from kitewell.core.config.device import DeviceSettings
from kitewell.core.config.reading import read_settings
from kitewell.core.engine.catalog import read_file
from kitewell.core.errors import Invalid
from kitewell.core.messages import encode_stored
from kitewell.formats.amounts import parse_amount
from kitewell.formats.completeness import what_is_missing
from kitewell.formats.contacts.reading import read_address_book
from kitewell.formats.dates import find_dates, parse_date, typed_day
from kitewell.formats.file_names import safe_name
from kitewell.formats.inspection import inspect
from kitewell.formats.mail.reading import read_mail
from kitewell.formats.pages.layout import rows_of, typed_sheet
from kitewell.formats.statements import read_statements
from kitewell.formats.statements.printed import read_printed
from kitewell.formats.tables import read_table
from tests.formats import test_bank_columns
from tests.formats.test_bank_exports import LAYOUTS
from tests.formats.test_office_files import outlook_mail, paragraph
from tests.formats.test_printed_statements import LAYOUTS as PRINTED
from tests.formats.test_statements import MT940
from tests.support import banking, einvoices, invoices
from tests.support.mail import PDF, message
from tests.support.office_files import docx, ods, open_document

ROWS = [["Name", "E-Mail", "Telefon", "Betrag"], ["Müller, Jörg", "jm@example.com", "+49 40 123456", "1,50"]]
CSV = "\r\n".join(";".join(row) for row in ROWS).encode()
VCARD = """BEGIN:VCARD
VERSION:3.0
N:Müller;Jörg;;Dr.;
FN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:J=C3=B6rg
ORG:Nordlicht;Einkauf
item1.EMAIL;TYPE=INTERNET,PREF:jm@example.com
TEL;TYPE=CELL:+49 40 123456
ADR;TYPE=WORK:;;Hafenstraße 12;Hamburg;;20457;DE
BDAY:1980-02-29
PHOTO;ENCODING=b:AAAA
END:VCARD
"""
WORKFLOW = """
on:
  webhook: {verify: github, secret: [new, old], events: [issues]}
  events: [{name: document.created, where: {fileName: "*.pdf"}}]
  schedule:
    - {weekly: "mon,thu 9:00", timezone: Europe/Berlin, skip_holidays: DE-BY}
    - cron: ["*/15 1-5 * * mon#2", "0 9 L jan-jun *"]
    - daily: [6pm, noon]
    - hourly: 30
catch_up: {window: 24h, policy: all}
steps:
  - &first {run: echo, shell: bash -e, env: {A: "${event.a.0}"}, timeout: 1h30m, retry: {limit: 3, delay: 5s}}
  - {<<: *first, id: again}
  - {robot: task-dispatch, inputs: {n: 1.10, deep: [1, {b: null}]}}
  - approve: Go on?
"""
PROJECT = """
queues: {slow: 2}
folders: {inbox: {path: inbox, settle: 20s, include: ["*.pdf"], after: move}}
mailboxes:
  office: {imap: {host: 127.0.0.1, port: 993, user: a@example.com, secret: mail}, since: 30d, max_size_mb: 10}
webhooks: {erp: {url: "http://127.0.0.1:9/in", secret: key, events: [run.finished], timeout: 30s}}
robots: {old-erp: {read: [/opt/erp], network: true, memory_mb: 512, config: {a: [1]}}}
"""


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _workbook():
    book = openpyxl.Workbook()
    for row in [*ROWS, ["Ada", "ada@example.com", 4012345, date(2026, 3, 5)]]:
        book.active.append(row)
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as saved:  # less the time of saving, so that a seed gives the same inputs
        return zipped({name: saved.read(name) for name in saved.namelist() if name != "docProps/core.xml"})


def _bytes(*texts):
    return [text if isinstance(text, bytes) else text.encode() for text in texts]


def _camt():
    parts = banking.detail("-1.00", "A 1") + banking.detail("-2.00", "A 2")
    entries = [banking.entry("-1428.00", "RE-42"), banking.entry("-3.00", details=parts)]
    return _bytes(banking.camt(entries, "2000.00", "569.00"))[0]


def _mails():
    plain = message("Grüße", "Hallo\n> zitiert\n", Message_ID="<1@example.com>", References="<0@example.com>")
    head = "From: =?utf-8?q?J=C3=B6rg?= <j@example.com>\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
    parts = (
        "Content-Type: text/html; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n<p>a=FC</p>",
        "Content-Type: text/plain\r\n\r\nbegin 644 a.txt\r\n#0V%T\r\n`\r\nend",
        f"Content-Disposition: attachment; filename*0*=utf-8''%C3%BC; filename*1=.pdf\r\n\r\n{PDF.decode()}",
        f"Content-Type: message/rfc822\r\n\r\n{plain.decode()}",
    )
    mixed = head + "".join(f"--b\r\n{part}\r\n" for part in parts) + "--b--\r\n"
    archive = b"From: a@example.com\r\nContent-Type: application/zip\r\n\r\n" + zipped({"a.pdf": PDF, "b.eml": plain})
    return _bytes(plain, mixed, archive, b"\x78\x9f\x3e\x22\x01\x00\x01\x0c\x80\x02\x00\x02\0\0\0hi\xd1\0")


def _pictures():
    pictures = []
    for format in ("PNG", "JPEG", "TIFF"):
        Image.new("L", (8, 8)).save(content := io.BytesIO(), format)
        pictures.append(content.getvalue())
    return pictures


def _inspect(name):
    def parse(data):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "file")).write_bytes(data)
            msgspec.json.encode(inspect(path, name))

    return parse


def _sent_on(read):
    """What is read must also survive the way to the database."""
    return lambda data: msgspec.msgpack.encode(read(data), enc_hook=encode_stored)


def _outlook_mail():
    with tempfile.TemporaryDirectory() as folder:
        return outlook_mail(Path(folder), **{"a.pdf": PDF})


def _printed_statement(data):
    lines = ("".join(cell.ljust(60) for cell in line.split("|")) for line in data.decode(errors="replace").split("\n"))
    return read_printed(rows_of([typed_sheet("\n".join(lines))]))


def _workflow(data):
    workflow = read_file("workflows/a.yaml", data)
    msgspec.json.encode(workflow, enc_hook=str)
    for schedule in workflow.on.schedule:
        for rule in schedule.rules():
            list(islice(rule.times(1_800_000_000, UTC), 2))


def _words(data):
    text = data.decode(errors="replace")
    for read in (parse_amount, parse_date, safe_name, lambda text: list(find_dates(text))):
        read(text)
    with suppress(Invalid):
        typed_day(text, date(2026, 3, 5))


def _manifests():
    return [path.read_bytes() for path in sorted(features.FOLDER.glob("*/robots/*/manifest.json"))]


TARGETS = {
    "camt": (lambda: [_camt(), zipped({"camt.xml": _camt()})], _sent_on(read_statements)),
    "mt940": (lambda: _bytes(MT940), _sent_on(read_statements)),
    "bank exports": (lambda: _bytes(*LAYOUTS.values()), _sent_on(read_statements)),
    "bank exports without names": (lambda: _bytes(*test_bank_columns.LAYOUTS.values()), _sent_on(read_statements)),
    "ofx": (lambda: _bytes(test_bank_columns.OFX), _sent_on(read_statements)),
    "xls and ods": (lambda: [save(test_bank_columns.TABLE) for save in (test_bank_columns.xls, ods)], read_table),
    "word files": (
        lambda: [docx(paragraph("Text")), open_document("text", "<text:p>Text</text:p>")],
        _inspect("a.docx"),
    ),
    "outlook": (lambda: [_outlook_mail()], _sent_on(read_mail)),
    "printed statements": (lambda: _bytes(*PRINTED.values()), _printed_statement),
    "tables": (lambda: [CSV, CSV.decode().encode("utf-16"), _workbook()], lambda data: read_table(data).records()),
    "contacts": (lambda: [CSV, VCARD.encode(), _workbook()], _sent_on(read_address_book)),
    "mail": (_mails, _sent_on(read_mail)),
    "e-invoices": (lambda: _bytes(einvoices.ubl(), einvoices.cii()), _inspect("a.xml")),
    "printed invoices": (
        lambda: _bytes(invoices.letter() + "\nZahlbar in 30 Tagen, 2 % Skonto in 10"),
        _inspect("a.txt"),
    ),
    "completeness": (
        lambda: [PDF, _camt(), zipped({"a": b"b"}), *_pictures()],
        lambda data: what_is_missing(io.BytesIO(data), len(data), "a.xml"),
    ),
    "amounts and dates": (lambda: _bytes("-1.428,00 €", "5. März 2026", "2026-03-05", "03/05/26", "30d"), _words),
    "workflows": (lambda: _bytes(WORKFLOW), _workflow),
    "project.yaml": (
        lambda: _bytes(PROJECT),
        lambda data: msgspec.json.encode(read_file("project.yaml", data), enc_hook=str),
    ),
    "device.yaml": (
        lambda: [b"listen: 127.0.0.1:8787\ngrace: 10s\nhistory: 30d\nkeep_awake: true\npublic_url: https://a.example"],
        lambda data: read_settings(data, DeviceSettings, "device.yaml"),
    ),
    "manifests": (
        _manifests,
        lambda data: msgspec.json.encode(read_file("robots/a/manifest.json", data), enc_hook=str),
    ),
}
