"""Mail as real programs write it, beside or against the standards."""

import base64
from datetime import UTC, datetime

import pytest

from kitewell.formats.mail.reading import read_mail
from tests.support.mail import PDF, message
from tests.support.mime import TOP, kept, multipart, part, picture, zipped

FILE = part("Content-Type: application/pdf; name=a.pdf", PDF)
IN_PIECES = b"\r\n".join(base64.b64encode(PDF[at : at + 10]) for at in range(0, len(PDF), 10))
SLOPPY = {
    "space after base64": multipart(FILE.replace(b"base64", b"Base64 ")),
    "semicolon after base64": multipart(FILE.replace(b"base64", b"base64;")),
    "base64 in quotes": multipart(FILE.replace(b"base64", b'"base64"')),
    "encoded piece by piece": multipart(FILE.replace(base64.encodebytes(PDF), IN_PIECES)),
    "footer of a virus scanner": TOP + FILE + b"\r\nChecked for viruses\r\n",
    "subject that is not folded": multipart(FILE, top=b"Subject: Invoice\r\nof March\r\n"),
    "space before a colon": multipart(FILE, top=b"Subject : Invoice\r\n"),
    "doubled carriage returns": multipart(FILE).replace(b"\r\n", b"\r\r\n"),
    "no semicolon": multipart(FILE.replace(b"pdf; ", b"pdf\r\n ")).replace(b"mixed; ", b"mixed\r\n\t"),
    "no closing boundary": multipart(FILE).removesuffix(b"--=mixed--\r\n"),
    "no empty line after the header": multipart(FILE, top=b"").replace(b"\r\n\r\n", b"\r\n", 1),
}


@pytest.mark.parametrize("flaw", SLOPPY)
def test_a_file_comes_out_whole_from_a_sloppy_mail(flaw):
    assert kept(SLOPPY[flaw]) == [("a.pdf", PDF)]


@pytest.mark.parametrize(
    ("raw", "reason"),
    [
        (multipart(FILE, top=TOP + b"\r\n"), "header is damaged"),
        (multipart(part("Content-Type: application/pdf; name=a.pdf", b"%PDF-" + bytes(565)))[:-91], "a.pdf may be cut"),
        (TOP + b'Content-Type: message/partial; id="x"; number=1; total=2\r\n\r\n' + multipart(FILE), "one piece"),
    ],
    ids=["empty line in the header", "cut off", "split by a copier"],
)
def test_a_mail_whose_files_may_be_missing_is_for_review(raw, reason):
    assert reason in " ".join(map(str, read_mail(raw).review))


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("ISO-8859-1", "cp1252", "„Büro“ 5 €"),
        ("gb2312", "gbk", "发票镕"),
        ("ks_c_5601-1987", "cp949", "똠방"),
        ("Shift_JIS", "cp932", "①請求"),
        ("windows-874", "cp874", "ใบแจ้ง"),
    ],
)
def test_a_charset_means_what_mail_programs_mean_by_it(charset, codec, text):
    subject = f"=?{charset}?B?{base64.b64encode(text.encode(codec)).decode()}?="
    mail = read_mail(part(f"Subject: {subject}\r\nContent-Type: text/plain; charset={charset}", text.encode(codec)))
    assert mail.heading.subject == mail.text == text


@pytest.mark.parametrize(
    ("kind", "content", "text"),
    [
        ("plain; format=flowed", "Total \r\nis \r\n5\r\n-- \r\nAda", "Total is 5\n-- \nAda"),
        ("plain; format=flowed; delsp=yes", "No.  \r\nRE- \r\n7\r\n> a \r\n> b", "No. RE-7\n> a \n> b"),
        ("html", "<xml><o:PixelsPerInch>96</o:PixelsPerInch></xml><pre>Net 5\r\nVAT 1</pre>", "Net 5\nVAT 1"),
    ],
)
def test_a_text_has_the_lines_that_its_reader_sees(kind, content, text):
    assert read_mail(part(f"Content-Type: text/{kind}", content.encode())).text == text


def test_of_alternatives_the_one_that_says_something_is_the_text_and_none_is_a_file():
    receipt = "Two coffees, 7.40 in all. " * 9
    versions = {"watch-html": "<b>7.40</b>", "plain": "Use HTML.", "x-amp-html": "<p>7.40", "html": f"<p>{receipt}"}
    parts = [part(f"Content-Type: text/{kind}", text.encode()) for kind, text in versions.items()]
    mail = read_mail(multipart(*parts, kind="alternative"))
    assert (mail.text, mail.parts) == (receipt.strip(), [])


def test_logos_and_the_fillers_of_exchange_become_no_documents():
    attached = "Content-Disposition: attachment; filename"
    raw = multipart(
        part("Content-Type: text/html", b'<img src="a.png"><img src="cid:b%40example.com">'),
        part("Content-Type: image/png\r\nContent-Location: a.png", picture(200, 50)),
        part(f"Content-Type: image/png\r\nContent-ID: <b@example.com>\r\n{attached}=b.png", picture(90, 90)),
        part(f"Content-Type: text/html\r\n{attached}=ATT00001.htm", b"<html><body><div><br></div></body></html>"),
        part(f"Content-Type: text/html\r\n{attached}=ATT00002.htm", b"<p>Pay by Friday"),
    )
    assert kept(raw) == [("ATT00002.htm", b"<p>Pay by Friday")]


def test_a_zip_from_a_mac_keeps_its_umlauts():
    archive = zipped(**{"M##ller.pdf": PDF}).replace(b"M##", "Mü".encode())
    assert kept(message(files=[("a.zip", archive)])) == [("Müller.pdf", PDF)]


@pytest.mark.parametrize(
    "date",
    [
        "Tue, 5 Jan 2027 09:30:00 +0100 (CET)",
        "Tue, 5 Jan 2027 09:30:00 +01:00",
        "Tue, 5 Jan 2027 09:30:00 GMT+0100",
        "Di, 5 Jan 2027 09:30:00 MEZ",
        "5-Jan-2027 03:30 -0500",
        "2027-01-05T09:30:00+01:00",
    ],
)
def test_a_date_keeps_its_zone(date):
    assert read_mail(f"Date: {date}\r\n\r\n".encode()).heading.sent_at == datetime(2027, 1, 5, 8, 30, tzinfo=UTC)


def test_recipients_on_several_lines_all_count():
    raw = b"To: a@example.com\r\nTo: b@example.com\r\nCc: c@example.com\r\n\r\n"
    assert read_mail(raw).heading.recipients == ["a@example.com", "b@example.com", "c@example.com"]
