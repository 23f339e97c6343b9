"""Splitting and joining documents for a person, and a scan as a searchable PDF."""

from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta

from kitewell.core.errors import Conflict
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.records import Download, Run
from kitewell.core.streaming import whole
from kitewell.features.documents import store as documents
from kitewell.features.documents.reading import has_preview
from kitewell.features.documents.records import READ, WRITE
from kitewell.features.runs.operations import Wait, start_run

Pages = Annotated[str, Meta(min_length=1, max_length=20_000, description="The pages of each part, such as 1-2 3 4,6")]


@operation(WRITE, Route("POST", "/documents/{id:document_id}/split"))
async def split_document(project: OpenProject, actor: str, document_id: str, *, pages: Pages, wait: Wait = 60) -> Run:
    """Make a document of each part of a PDF or TIFF file. They replace the whole and its earlier parts."""
    inputs = {"documentId": documents.get(project.db.quick, document_id).document_id, "pages": pages}
    return await start_run(project, actor, id="doc-split", kind="robot", inputs=inputs, wait=wait)


@operation(WRITE, Route("POST", "/documents:join"))
async def join_documents(
    project: OpenProject, actor: str, *, document_ids: Annotated[list[str], Meta(max_length=100)], wait: Wait = 60
) -> Run:
    """Make one PDF of several PDFs or pictures, in this order. It replaces them."""
    inputs = {"documentIds": [documents.get(project.db.quick, id).document_id for id in document_ids]}
    return await start_run(project, actor, id="doc-join", kind="robot", inputs=inputs, wait=wait)


@operation(READ, Route("GET", "/documents/{id:document_id}/searchable"))
async def searchable_pdf(project: OpenProject, document_id: str) -> Download:
    """A scan as a PDF with the recognised words invisibly on its pages. It is made anew, and is not stored."""
    document = documents.get(project.db.quick, document_id)
    if not has_preview(document.media_type):
        raise Conflict("{name} is neither a PDF nor a picture.", name=document.file_name)
    languages = project.engine.catalog.robot_settings("doc-ocr").config.get("languages")
    inputs = {"documentId": document_id, "languages": languages}
    content = await project.engine.robots.call("kitewell.features.splitting.searchable", inputs)
    return Download("application/pdf", whole(content), f"{PurePosixPath(document.file_name).stem} searchable.pdf")
