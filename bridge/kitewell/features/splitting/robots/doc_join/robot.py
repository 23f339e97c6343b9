"""Makes one PDF of the pages of several documents."""

from pathlib import PurePosixPath

from kitewell.core.messages import plural
from kitewell.features.splitting import replacing
from kitewell.features.splitting.parts import add_part
from kitewell.formats.pages.reading import PICTURES
from kitewell.formats.pages.stacks import join_as_pdf
from kitewell.sdk import Context, Decline, Result
from kitewell.sdk.documents import Documents


def run(ctx: Context) -> Result:
    documents, ids = Documents(ctx), [str(id) for id in ctx.inputs["documentIds"]]
    if len(ids) < 2 or len(set(ids)) < len(ids):
        raise Decline("Name at least two documents, each once.")
    sources = [documents.get(id) for id in ids]
    if other := next((source for source in sources if source.media_type not in ("application/pdf", *PICTURES)), None):
        raise Decline("{name} is neither a PDF nor a picture.", name=other.file_name)
    replacing.stage(ctx, ids)
    files = [(documents.path(source.document_id), source.media_type) for source in sources]
    count = join_as_pdf(files, path := ctx.scratch / "joined")
    name = f"{PurePosixPath(sources[0].file_name).stem[:200]} joined.pdf"
    joined = add_part(ctx, path, name, sources, None, by_hand=True)
    summary = plural(
        count, "Joined {count} page. The originals are kept.", "Joined {count:,} pages. The originals are kept."
    )
    return Result(True, summary, [joined], {"documentId": joined.ref})
