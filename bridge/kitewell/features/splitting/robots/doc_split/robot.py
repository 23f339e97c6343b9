"""Makes a document of each part: between separator sheets, between invoices, or of the pages that a person names."""

from contextlib import closing
from itertools import pairwise
from pathlib import PurePosixPath

from kitewell.core.messages import plural
from kitewell.features.documents.records import Document
from kitewell.features.documents.robot_reading import content_of
from kitewell.features.splitting import replacing
from kitewell.features.splitting.parts import add_part, parts_named
from kitewell.formats.content import Content
from kitewell.formats.invoice.several import invoice_starts
from kitewell.formats.pages.rasters import page_count
from kitewell.formats.pages.stacks import PdfStack, TiffStack
from kitewell.formats.separators import STACK_TYPES, separator_pages
from kitewell.sdk import Context, Decline, Produced, Result
from kitewell.sdk.documents import Documents


def run(ctx: Context) -> Result:
    documents = Documents(ctx)
    whole = documents.get(ctx.inputs["documentId"])
    if whole.media_type not in STACK_TYPES:
        raise Decline("Only a PDF or a TIFF file can be split.")
    path, given = documents.path(whole.document_id), ctx.inputs.get("pages", "").strip()
    count = page_count(path, whole.media_type)
    with closing(PdfStack(path) if whole.media_type == "application/pdf" else TiffStack(path)) as stack:
        content = None
        if given:
            parts, content = parts_named(given, count), content_of(ctx, whole)
        elif separators := separator_pages(path, whole.media_type):
            if not (parts := _between(separators, stack)):
                raise Decline("It holds only separator sheets and blank pages.")
        elif starts := invoice_starts(content := content_of(ctx, whole)):
            parts = [list(range(start, end)) for start, end in pairwise([*starts, count])]
        else:
            raise Decline("No separator sheet was found in it, and no second invoice.")
        if given or (content and not documents.find(parent_id=whole.document_id).items):
            replacing.stage(ctx, [whole.document_id])
        produced = [
            _part(ctx, whole, stack, number, pages, content, by_hand=bool(given))
            for number, pages in enumerate(parts, 1)
        ]
    summary = plural(
        len(produced),
        "Cut into {count} document. The whole is kept.",
        "Cut into {count:,} documents. The whole is kept.",
    )
    return Result(True, summary, produced, {"documentIds": [part.ref for part in produced]})


def _between(separators: list[int], stack: PdfStack | TiffStack) -> list[list[int]]:
    parts = []
    for before, after in pairwise([-1, *separators, len(stack)]):
        pages = list(range(before + 1, after))
        if pages and before >= 0 and stack.is_blank(pages[0]):  # the separator's own back
            del pages[0]
        if not all(map(stack.is_blank, pages)):
            parts.append(pages)
    return parts


def _part(
    ctx: Context,
    whole: Document,
    stack: PdfStack | TiffStack,
    number: int,
    pages: list[int],
    content: Content | None,
    by_hand: bool,
) -> Produced:
    name = f"{PurePosixPath(whole.file_name).stem[:200]} part {number}.{stack.ending}"
    # After an upgrade, the same pages may be written as other bytes.
    if not by_hand and (earlier := Documents(ctx).find(file_name=name, parent_id=whole.document_id).items):
        return Produced("document", earlier[0].document_id, name)
    stack.write(pages, path := ctx.scratch / "part")
    return add_part(ctx, path, name, [whole], content and content.of_pages(pages), by_hand)
