"""What doc-split and doc-join share: the pages that a person names, and storing a new document."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kitewell.features.documents.records import Document
from kitewell.features.splitting import replacing
from kitewell.formats.content import Content
from kitewell.sdk import Context, Invalid, Produced
from kitewell.sdk.documents import Documents
from kitewell.sdk.texts import Texts


def parts_named(text: str, count: int) -> list[list[int]]:
    """The indexes of each part's pages, from a text such as `1-2 3 4,6 7-`."""
    parts = []
    for word in re.sub(r"\s*,\s*", ",", re.sub(r"\s+[-–]\s+|–", "-", text)).replace(";", " ").split():
        pages: list[int] = []
        for span in word.split(","):
            if not (match := re.fullmatch(r"([0-9]{1,6})(-([0-9]{1,6})?)?", span)):
                raise Invalid("{text!r} names no pages. Write the parts like 1-2 3 4,6.", text=word[:40])
            first, last = int(match[1]), int(match[3] or (count if match[2] else match[1]))
            if not 1 <= first <= last <= count:
                raise Invalid("There are no pages {span}: the document has {count}.", span=span, count=count)
            pages += range(first - 1, last)
        parts.append(pages)
    if twice := [page for page, times in Counter(page for part in parts for page in part).items() if times > 1]:
        raise Invalid("Page {page} is named twice.", page=twice[0] + 1)
    if not parts or (len(parts) == 1 and "," in text and parts[0] == list(range(count))):
        raise Invalid("That gives the whole document. Separate the parts with spaces, like 1-2 3.")
    return parts


def add_part(
    ctx: Context, path: Path, name: str, sources: Sequence[Document], content: Content | None, by_hand: bool
) -> Produced:
    """Store a file that was made of the sources' pages. What OCR has read of them is not read again."""
    if by_hand:  # a new document each time, since one with the same pages may have been replaced and rejected
        with open(path, "ab") as file:
            file.write(f"\n% {ctx.run_id}\n".encode())
    for source in sources:  # each is noted as an origin, which erasures and trails follow
        id = Documents(ctx).add(path, name, channel=source.channel, parent_id=source.document_id)
    if by_hand:
        ctx.call(replacing.mark_arranged, id)
    if content and not content.needs_ocr and (layout := content.layout()):
        Texts(ctx).store(id, content.text, content.source, layout)
    return Produced("document", id, name)
