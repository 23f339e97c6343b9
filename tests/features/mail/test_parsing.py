"""What is found in a mail, however its sender packed it."""

import binascii
import struct
from datetime import UTC, datetime
from email import message_from_bytes, policy

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs7
from hypothesis import given, settings
from hypothesis import strategies as st
from trustme import CA, KeyType

from kitewell.formats.mail.heading import Heading, one_line
from kitewell.formats.mail.reading import read_mail
from kitewell.formats.mail.writing import Enclosure, write_mail
from tests.support.mail import PDF, message
from tests.support.mime import TOP, kept, multipart, part, picture, zipped


def winmail(name, content):
    def attribute(level, id, data):
        return struct.pack("<BII", level, id, len(data)) + data + struct.pack("<H", sum(data) % 65536)

    codepage = attribute(1, 0x69007, struct.pack("<II", 1252, 0))
    file = attribute(2, 0x69002, bytes(14)) + attribute(2, 0x18010, name.encode("cp1252") + b"\0")
    return b"\x78\x9f\x3e\x22\1\0" + codepage + file + attribute(2, 0x6800F, content)


@pytest.fixture(scope="module")
def signer():
    authority = CA(key_type=KeyType.RSA)
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    return x509.load_pem_x509_certificate(authority.cert_pem.bytes()), key


@pytest.mark.parametrize(
    ("parameter", "name"),
    [
        ("filename*0*=UTF-8''M%C3%BC; filename*1*=ller.pdf", "Müller.pdf"),
        ("filename*=iso-8859-1'de'M%FCller.pdf", "Müller.pdf"),
        ('filename="=?utf-8?Q?Contract_?=27.docx"', "Contract 27.docx"),
        ('filename="=?utf-8?Q?Mu=CC=88l?=\r\n =?utf-8?Q?ler.pdf?="', "Müller.pdf"),
        ("filename=Rechnung März.pdf", "Rechnung März.pdf"),
        ('filename="../x.pdf"', "x.pdf"),
        ('filename="C:\\\\Temp\\\\x.pdf"', "x.pdf"),
        ('filename="=?utf-8?Q?a=0D=0Ab.pdf?="', "a b.pdf"),
        ('filename=".."', "attachment.pdf"),
        ('filename="Rechnung"', "Rechnung.pdf"),
        ('filename="Rechnung 05.01.2027"', "Rechnung 05.01.2027.pdf"),
        ("filename=M_ller.pdf; filename*=UTF-8''M%C3%BCller.pdf", "Müller.pdf"),
        ("filename*=''M%C3%BCller.pdf", "Müller.pdf"),
    ],
)
def test_a_file_keeps_its_name_and_its_ending_but_no_folder(parameter, name):
    assert kept(multipart(part(f"Content-Disposition: attachment; {parameter}", PDF))) == [(name, PDF)]


@pytest.mark.parametrize(
    "headers",
    [
        "Content-Type: application/pdf\r\nContent-Disposition: inline; filename=a.pdf\r\nContent-ID: <a>",
        "Content-Type: application/octet-stream; name=a.PDF",
        "Content-Type: application/pdf",
        "Content-Type: text/plain",
        "Content-Type: image/png\r\nContent-ID: <a>",
        "Content-Type: message/rfc822",
    ],
)
@pytest.mark.parametrize("content", [PDF, b"\r\nprinter junk\r\n" + PDF], ids=["clean", "late"])
def test_a_pdf_is_found_whatever_it_is_declared_as(headers, content):
    for raw in (multipart(b"\r\nHello", part(headers, content)), TOP + part(headers, content)):
        assert [found for _, found in kept(raw)] == [content]


def test_a_logo_is_skipped_with_its_reason_and_a_pasted_photo_is_not():
    html = part(
        "Content-Type: text/html", b'<style>p{}</style><p>Hi<br>Ada</p><img src="cid:logo"><img src="cid:photo">'
    )
    pictures = {"logo": picture(300, 80), "photo": picture(900, 1600)}
    inside = [part(f"Content-Type: image/png\r\nContent-ID: <{id}>", content) for id, content in pictures.items()]
    mail = read_mail(multipart(multipart(html, *inside, kind="related", top=b""), kind="alternative"))
    assert [part.skipped and str(part.skipped) for part in mail.parts] == [
        "A logo or another small picture in the text",
        None,
    ]
    assert mail.text == "Hi\nAda"


def test_files_are_found_in_forwards_winmail_zip_and_uuencode_and_office_files_stay_whole():
    sheet = zipped(**{"[Content_Types].xml": "<a/>"})
    archive = zipped(**{"in/b.pdf": PDF + b"b", "c.xlsx": sheet, "__MACOSX/._b.pdf": b"\0\5\x16\7"})
    inner = message("Inner", From="bob@example.net", files=[("winmail.dat", winmail("Käufe.zip", archive))])
    text = b"\r\nSee below\r\nbegin 644 d.txt\r\n" + binascii.b2a_uu(b"old till") + b"`\nend\n"
    raw = multipart(
        text,
        b"Content-Type: message/rfc822\r\n\r\n" + inner,
        part("Content-Type: message/rfc822", message(files=[("e.pdf", PDF)])),
    )
    assert kept(raw) == [("d.txt", b"old till"), ("b.pdf", PDF + b"b"), ("c.xlsx", sheet), ("e.pdf", PDF)]
    assert read_mail(raw).heading.sender == "ada@example.com"
    assert "Käufe.zip" in [part.file_name for part in read_mail(raw).parts]


@pytest.mark.parametrize("detached", [True, False])
def test_signed_mail_gives_its_pdf_and_not_its_signature(signer, detached):
    builder = pkcs7.PKCS7SignatureBuilder().set_data(
        multipart(part("Content-Type: application/pdf; name=a.pdf", PDF), top=b"")
    )
    builder = builder.add_signer(*signer, hashes.SHA256())
    if detached:
        raw = builder.sign(serialization.Encoding.SMIME, [pkcs7.PKCS7Options.DetachedSignature])
    else:
        raw = part("Content-Type: application/pkcs7-mime; name=smime.p7m", builder.sign(serialization.Encoding.DER, []))
    assert kept(TOP + raw) == [("a.pdf", PDF)]


def test_encrypted_mail_is_for_review(signer):
    enveloped = (
        pkcs7.PKCS7EnvelopeBuilder().set_data(PDF).add_recipient(signer[0]).encrypt(serialization.Encoding.SMIME, [])
    )
    armour = b"-----BEGIN PGP MESSAGE-----\n\nhQEMA\n-----END PGP MESSAGE-----\n"
    pgp = multipart(
        b"Content-Type: application/pgp-encrypted\r\n\r\nVersion: 1",
        part("Content-Type: application/octet-stream", armour),
        kind="encrypted",
    )
    for raw in (TOP + enveloped, pgp, TOP + b"\r\n" + armour):
        mail = read_mail(raw)
        assert list(map(str, mail.review)) == ["It is encrypted."] and all(part.skipped for part in mail.parts)


def test_mail_that_cannot_be_unpacked_is_not_handed_on_to_be_read_again():
    deep = message()
    for _ in range(12):
        deep = message(files=[("in.eml", deep)])
    for raw, reason in ((deep, "10 levels"), (message(files=[("a.dat", winmail("a.pdf", PDF)[:-20])]), "damaged")):
        mail = read_mail(raw)
        assert reason in str(mail.review[0]) and all(part.skipped for part in mail.parts)


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
def test_an_old_program_that_names_no_charset_is_understood(charset):
    top = "From: Jörg <j@example.com>\r\nSubject: Rechnung für März\r\n".encode(charset)
    file = 'Content-Type: application/pdf; name="Müller.pdf"\r\n\r\n'.encode(charset) + PDF
    mail = read_mail(multipart("\r\nGrüße, 5 €".encode(charset), file, top=top))
    assert (mail.heading.sender_name, mail.heading.subject) == ("Jörg", "Rechnung für März")
    assert (mail.text, mail.parts[0].file_name) == ("Grüße, 5 €", "Müller.pdf")


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Type: text/plain; charset*0=a; charset*=b\r\n\r\nTotal 5",
        b"Content-Type: text/plain; charset=base64\r\n\r\nTotal 5",
        b"Content-Type: text/html\r\n\r\n<p>\1</p>&#1;<table><tr><td>Total</td><td>5",
        b"Content-Type: text/html\r\n\r\n" + b"<div>" * 300 + b"Total 5",
    ],
    ids=["parameters", "charset", "controls", "depth"],
)
def test_a_sloppy_text_is_still_read(rest):
    assert read_mail(TOP + rest).text.endswith("Total 5")


def nested(levels):
    return zipped(**{"in.zip": nested(levels - 1)}) if levels else PDF


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: nested(12), "more than 10 levels"),
        (lambda: zipped(**{str(n): "x" for n in range(2001)}), "too much"),
        (lambda: zipped(a=bytes(1000)).replace(struct.pack("<I", 1000), struct.pack("<I", 300 << 20)), "too much"),
        (lambda: zipped(a=PDF)[:-30], "damaged"),
        (lambda: zipped(a=PDF).replace(b"\x14\0\0\0\x08\0", b"\x14\0\1\0\x08\0"), "password"),
    ],
)
def test_what_cannot_be_unpacked_is_kept_whole_and_the_rest_is_still_read(make, reason):
    mail = read_mail(message(files=[("bad", make()), ("good.pdf", PDF)]))
    assert reason in str(mail.review[0])
    assert [part.file_name for part in mail.parts if not part.skipped][1:] == ["good.pdf"]


@pytest.mark.parametrize(
    ("header", "automatic"),
    [
        ("Auto-Submitted: auto-generated", True),
        ("Auto-Submitted: No (a person)", False),
        ("Return-Path: <>", True),
        ("Return-Path: <ada@example.com>", False),
        ("Content-Type: multipart/report; boundary=x", True),
        ("List-Id: <news.example.com>", True),
        ("Precedence: Bulk", True),
        ("From: No-Reply@example.com", True),
        ("From: billing.donotreply@example.com", True),
        ("From: MAILER-DAEMON@example.com", True),
        ("From: arno.reply@example.com", False),
    ],
)
def test_automatic_mail_is_told_from_a_persons(header, automatic):
    assert bool(read_mail(f"{header}\r\nSubject: x\r\n\r\nText".encode()).heading.automatic_code) == automatic


@pytest.mark.parametrize(
    "sender",
    [
        "Lovelace, Ada <ada@example.com>",
        "boss@example.net <ada@example.com>",
        "=?utf-8?Q?boss=40example.net=2C?= <ada@example.com>",
        "ada@example.com (Ada)",
        '"Ada <ada@example.com>',
        "=?utf-8?Q?Ada_=3Cada=40example.com=3E?=",
    ],
)
def test_a_name_is_never_taken_for_the_address(sender):
    assert read_mail(f"From: {sender}\r\n\r\n".encode()).heading.sender == "ada@example.com"


SAMPLE = multipart(
    part("Content-Type: text/html; charset=utf-8", b"<p>Hi"),
    part("Content-Disposition: attachment; filename*0*=UTF-8''a; filename*1*=.zip", zipped(a=winmail("a", PDF))),
    top=b"From: =?utf-8?B?QWRh?= <ada@example.com>\r\nDate: 5 Jan 2027 09:30 +0100\r\nSubject: =?utf-8?Q?a?=\r\n",
)


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(st.integers(0, len(SAMPLE)), st.binary(max_size=3) | st.sampled_from([b"*", b"'", b'"', b"\n"])),
        max_size=6,
    )
)
def test_a_garbled_mail_is_still_read(changes):
    raw = SAMPLE
    for place, new in changes:
        raw = raw[:place] + new + raw[place + 1 :]
    mail = read_mail(raw)
    assert mail.text.encode() or mail.parts or mail.review or mail.heading.subject


HOSTILE = st.lists(
    st.text(max_size=40) | st.sampled_from(["\r\nBcc: x@y.z", "=?utf-8?Q?=0D=0ABcc:_x@y.z?=", '" <x@y.z>, "'])
).map("".join)


@settings(max_examples=40)
@given(HOSTILE, HOSTILE, HOSTILE)
def test_no_text_adds_a_header_or_a_recipient_to_what_is_written(subject, name, text):
    people = {"sender": "me@example.org", "sender_name": name[:100], "recipients": ["ada@example.com"]}
    heading = Heading(subject=subject[:500], sent_at=datetime.now(UTC), message_id="<1@example.org>", **people)
    raw = write_mail(heading, text, [Enclosure(name[:100] or "a", "application/pdf", PDF)], is_reply=True)
    written = message_from_bytes(raw, policy=policy.compat32)
    assert raw.isascii() and written["To"] == "ada@example.com" and len(written.keys()) <= 9
    assert not any("Bcc" in part for part in written.walk())
    back = read_mail(raw)
    assert (back.heading.sender, back.parts[-1].content) == ("me@example.org", PDF)
    assert (back.heading.subject or "").split() == one_line(subject[:500]).split()
