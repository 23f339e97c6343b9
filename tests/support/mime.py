"""Mails put together byte by byte, and what is found in them."""

import base64
import io
import zipfile

from PIL import Image

from kitewell.formats.mail.reading import read_mail

TOP = b"From: Ada <ada@example.com>\r\nSubject: Outer\r\n"


def part(headers, content):
    return f"{headers}\r\nContent-Transfer-Encoding: base64\r\n\r\n".encode() + base64.encodebytes(content)


def multipart(*parts, kind="mixed", top=TOP):
    line = f"--={kind}".encode()
    head = top + f'Content-Type: multipart/{kind}; boundary="={kind}"\r\n\r\n'.encode()
    return head + b"".join(line + b"\r\n" + content + b"\r\n" for content in parts) + line + b"--\r\n"


def zipped(**files):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def picture(width, height):
    Image.new("1", (width, height)).save(out := io.BytesIO(), "PNG")
    return out.getvalue()


def kept(raw):
    mail = read_mail(raw)
    assert mail.review == []
    return [(part.file_name, part.content) for part in mail.parts if not part.skipped]
