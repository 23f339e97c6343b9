"""The worker's side of a searchable PDF. It is no robot: nothing that it does is recorded."""

from kitewell.core.robots.wire import MAX_FRAME
from kitewell.features.documents.robot_reading import content_of
from kitewell.formats.pages.reading import language_list
from kitewell.formats.pages.searchable import searchable_pdf
from kitewell.sdk import Context, Invalid, Result
from kitewell.sdk.documents import Documents

_MAX_SIZE = MAX_FRAME - 1024**2


def run(ctx: Context) -> Result:
    document = Documents(ctx).get(ctx.inputs["documentId"])
    content = content_of(ctx, document)
    without_places = any(sheet.source == "ocr" and sheet.frame is None for sheet in content.sheets)  # as 0.1 stored it
    content.run_ocr(language_list(ctx.inputs["languages"]), ("unread", "ocr") if without_places else ("unread",))
    pdf = searchable_pdf(Documents(ctx).path(document.document_id), document.media_type, content.sheets)
    if len(pdf) > _MAX_SIZE:
        raise Invalid("A searchable PDF can be up to {size} MiB. Split the document.", size=_MAX_SIZE // 1024**2)
    return Result(True, "", data=pdf)
