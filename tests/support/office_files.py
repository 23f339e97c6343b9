"""Small office files, written as their programs do."""

import zipfile
from datetime import date
from io import BytesIO

_OPEN_DOCUMENT = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def zipped(members):
    with zipfile.ZipFile(content := BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def open_document(kind, body):
    content = (
        f"<office:document-content {_OPEN_DOCUMENT}><office:body><office:{kind}>{body}</office:{kind}></office:body>"
        "</office:document-content>"
    )
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mimetype, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def ods(rows):
    def cell(value):
        kind = "date" if isinstance(value, date) else "string" if isinstance(value, str) else "float"
        stated = {"date": f'office:date-value="{value}"', "float": f'office:value="{value}"'}.get(kind, "")
        return f'<table:table-cell office:value-type="{kind}" {stated}><text:p>{value}</text:p></table:table-cell>'

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return open_document("spreadsheet", f'<table:table table:name="Sheet">{table}</table:table>')


def docx(body, footer=""):
    names = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "word/document.xml": f"<w:document {names}><w:body>{body}</w:body></w:document>",
            "word/footer1.xml": f"<w:ftr {names}>{footer}</w:ftr>",
        }
    )
