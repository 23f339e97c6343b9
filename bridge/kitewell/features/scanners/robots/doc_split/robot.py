"""Makes a document of each run of pages between separator sheets."""

from contextlib import closing
from itertools import pairwise
from pathlib import PurePosixPath

from kitewell.core.messages import Message, plural
from kitewell.features.scanners.robots.doc_split.stacks import PdfStack, TiffStack
from kitewell.formats.separators import separator_pages
from kitewell.sdk import Context, Produced, Result
from kitewell.sdk.documents import Documents


def run(ctx: Context) -> Result:
    documents = Documents(ctx)
    whole = documents.get(ctx.inputs["documentId"])
    path = documents.path(whole.document_id)
    separators = separator_pages(path, whole.media_type)
    if not separators:
        return Result(False, Message("No separator sheet was found in it."))
    produced: list[Produced] = []
    with closing(PdfStack(path) if whole.media_type == "application/pdf" else TiffStack(path)) as stack:
        for before, after in pairwise([-1, *separators, len(stack)]):
            pages = list(range(before + 1, after))
            if pages and before >= 0 and stack.is_blank(pages[0]):  # the separator's own back
                del pages[0]
            if all(map(stack.is_blank, pages)):
                continue
            name = f"{PurePosixPath(whole.file_name).stem[:200]} part {len(produced) + 1}.{stack.ending}"
            # After an upgrade, the same pages may be written as other bytes.
            if earlier := documents.find(file_name=name, parent_id=whole.document_id).items:
                part_id = earlier[0].document_id
            else:
                stack.write(pages, part := ctx.scratch / "part")
                part_id = documents.add(part, name, channel=whole.channel, parent_id=whole.document_id)
            produced.append(Produced("document", part_id, name))
    if not produced:
        return Result(False, Message("It holds only separator sheets and blank pages."))
    summary = plural(
        len(produced),
        "Cut into {count} document. The whole is kept.",
        "Cut into {count:,} documents. The whole is kept.",
    )
    return Result(True, summary, produced, {"documentIds": [part.ref for part in produced]})
