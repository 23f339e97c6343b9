"""Limits of files: for each, how to make an input of a given size, and how to read that size back."""

import base64
import io
import json
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pypdfium2
import pytest
from PIL import Image

from kitewell.core.config.robots import RobotSettings
from kitewell.core.engine.catalog import read_file
from kitewell.core.errors import KitewellError, TooLarge
from kitewell.formats import archives, xml
from kitewell.formats.contacts.reading import read_address_book
from kitewell.formats.mail.reading import read_mail
from kitewell.formats.pages import pdf, rasters
from kitewell.formats.statements import read_statements
from kitewell.formats.tables import read_table
from kitewell.sdk.adapters import Guard, Http, Response
from tests.fuzz.files import zipped
from tests.limits.bridges import MIB
from tests.support import banking
from tests.support.caps import capped
from tests.support.invoices import with_attachment

IMAP = {"host": "127.0.0.1", "user": "a", "secret": "mail"}


class Limit(NamedTuple):
    size: int
    make: Callable
    read: Callable
    words: str
    """What the refusal must say."""

    def hold(self, seconds):
        """Under the memory that a robot's worker has."""
        fits = self.make(self.size)
        with capped(RobotSettings().memory_mb, seconds):
            assert self.read(fits) == self.size
        over = self.make(self.size + 1)
        with capped(RobotSettings().memory_mb, seconds), pytest.raises(KitewellError, match=self.words):
            self.read(over)


def _mail_of_files(count):
    part = "--b\r\nContent-Disposition: attachment; filename={0}.pdf\r\n\r\n%PDF-1.4 {0}\r\n"
    head = "From: a@example.com\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
    return (head + "".join(map(part.format, range(count))) + "--b--\r\n").encode()


def _forwarded(levels):
    wrapper = "From: a@example.com\r\nContent-Type: message/rfc822\r\n\r\n"
    return (wrapper * levels + f"From: a@example.com\r\n\r\n{levels}").encode()


def _mail_of_a_zip(megabytes):
    head = b"From: a@example.com\r\nContent-Type: application/zip\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    return head + base64.encodebytes(zipped({"a.pdf": b"%PDF-1.4".ljust(megabytes * MIB)}))


def _whole_mail(content):
    """A mail is never refused: what was not read is named for a person."""
    mail = read_mail(content)
    if mail.review:
        raise TooLarge(" ".join(map(str, mail.review)))
    return mail


def _members(content):
    with archives.opened(content) as archive:
        return archive.infolist()


def _pdf(pages):
    document = pypdfium2.PdfDocument.new()
    for _ in range(pages):
        document.new_page(100, 100).close()
    document.save(content := io.BytesIO())
    document.close()
    return content.getvalue()


def _picture(height):
    Image.new("1", (10_000, height)).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def _from_file(read):
    def from_file(content):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "file")).write_bytes(content)
            return read(path)

    return from_file


def _height(path):
    assert rasters.page_picture(path, "image/png", 0, 3000).getextrema() == (0, 0)
    with Image.open(path) as picture:
        return picture.height


def _setting(size, section, entry, read, words):
    """The limit of a value in project.yaml. `entry` makes the one entry of its section."""
    return Limit(
        size,
        lambda value: json.dumps({section: {"one": entry(value)}}).encode(),
        lambda data: read(getattr(read_file("project.yaml", data), section)["one"]),
        words,
    )


def _pdf_attaching(size):
    return with_attachment(_pdf(1), "a.xml", bytes(size))


def _attached(path):
    with closing(pypdfium2.PdfDocument(path)) as document:
        return sum(len(content) for _, content in pdf.attachments(document))


def _bookings(content):
    return sum(len(statement.entries) for statement in read_statements(content))


def _camt(count):
    return banking.camt([banking.entry("-1.00", f"RE-{number}") for number in range(count)])


def _mt940(count):
    entries = "".join(f":61:260102D1,00NTRFNONREF\n:86:RE-{number}\n" for number in range(count))
    return f":20:A\n:25:{banking.OWN}\n:60F:C260101EUR{count},00\n{entries}:62F:C260102EUR0,00\n-".encode()


def _export(count):
    rows = "".join(f"16.03.2026;RE-{number};-1,00\n" for number in range(count))
    return f"Buchungstag;Verwendungszweck;Betrag\n{rows}".encode()


def _table(size):
    """Ten columns, as an export has them. Empty lines fill it up."""
    row = b",".join([b"a short text"] * 9 + [b"and one that is twice as long"]) + b"\n"
    return (row.upper() + row * (size // len(row) - 1)).ljust(size, b"\n")


def _table_size(content):
    assert len(read_table(content).rows) == content.count(b"long\n")
    return len(content)


class _Pages(Http):
    """A listing of so many pages, with no server behind it. `large_listings.py` has one."""

    def __init__(self, count):
        super().__init__(None, "crm")
        self._count = count

    def read(self, request):
        number = int(request.url or 1)
        return Response(200, {}, b"", str(number + 1) if number < self._count else None, Guard(request, ""))


QUICK = {
    "pages of a listing": Limit(100_000, _Pages, lambda listing: sum(1 for _ in listing.pages()), "does not end"),
    "files in a mail": Limit(2000, _mail_of_files, lambda mail: len(_whole_mail(mail).parts), "2,000 files"),
    "levels of a mail": Limit(10, _forwarded, lambda mail: int(_whole_mail(mail).text.split()[-1]), "deep"),
    "members of a ZIP file": Limit(
        10_000,
        lambda count: zipped(dict.fromkeys(map(str, range(count)), b"")),
        lambda data: len(_members(data)),
        "10,000",
    ),
    "pages of a PDF": Limit(2000, _pdf, _from_file(lambda path: rasters.page_count(path, "application/pdf")), "2,000"),
    "folders of a mailbox": _setting(
        100,
        "mailboxes",
        lambda n: {"imap": IMAP, "folders": [f"f{i}" for i in range(n)]},
        lambda m: len(m.folders),
        "100",
    ),
    "megabytes of a mail": _setting(
        256, "mailboxes", lambda n: {"imap": IMAP, "max_size_mb": n}, lambda mailbox: mailbox.max_size_mb, "256"
    ),
    "pages of a scan": _setting(2000, "scanners", lambda n: {"max_pages": n}, lambda scan: scan.max_pages, "2,?000"),
    "dpi of a scan": _setting(1200, "scanners", lambda n: {"resolution": n}, lambda scan: scan.resolution, "1,?200"),
    "seconds for a delivery": _setting(
        300,
        "webhooks",
        lambda n: {"url": "http://127.0.0.1:9", "events": "a.b", "timeout": f"{n}s"},
        lambda w: w.timeout,
        "5m",
    ),
}
LARGE = {
    "bookings in camt": Limit(100_000, _camt, _bookings, "100,000 bookings"),
    "bookings in MT940": Limit(100_000, _mt940, _bookings, "100,000 bookings"),
    "bookings in CSV": Limit(100_000, _export, _bookings, "100,000 bookings"),
    "rows of a table": Limit(
        1_000_000, lambda count: b"a,b\n" + b"1,2\n" * count, lambda data: len(read_table(data).rows), "1,000,000 rows"
    ),
    "bytes of a table": Limit(128 * MIB, _table, _table_size, "128 MiB"),
    "contacts": Limit(
        100_000,
        lambda count: ("Name,Email\n" + "".join(f"Ada {n},a{n}@example.com\n" for n in range(count))).encode(),
        lambda data: len(read_address_book(data).contacts),
        "100,000",
    ),
    "bytes of XML": Limit(
        200 * MIB,
        lambda size: b"<a>%s</a>" % (b"x" * (size - 7)),
        lambda data: len(xml.parse(data).text) + 7,
        "200 MiB",
    ),
    "bytes attached to a PDF": Limit(200 * MIB, _pdf_attaching, _from_file(_attached), "200 MiB"),
    "MiB in a ZIP file": Limit(
        512, lambda size: zipped({"a": bytes(size * MIB)}), lambda data: _members(data)[0].file_size // MIB, "512 MiB"
    ),
    "MiB unpacked from a mail": Limit(
        256, _mail_of_a_zip, lambda mail: max(len(part.content) for part in _whole_mail(mail).parts) // MIB, "unpack"
    ),
    "rows of 10,000 pixels": Limit(8000, _picture, _from_file(_height), "80 million pixels"),
}
