"""Documents and set-aside files, for the registry of objects."""

from kitewell.core import history
from kitewell.core.links import Follow, Link
from kitewell.core.objects import CREATED_AT, InCases, Kind, Objects, Personal, Retention
from kitewell.features.documents.records import MAX_TEXT

PARTS = Link("document", "document", "SELECT parent_id, id FROM documents")
_ARRIVALS = history.entries_sql("arrived", origin="from")
ORIGINS = Link("document", "document", f"SELECT ref, origin FROM {_ARRIVALS}")
"""Each mail or stack that a document came in. Its `parent_id` is only the first."""
ARRIVALS = Link("document", "document", f"SELECT ref, coalesce(origin, '') FROM {_ARRIVALS}")
"""Like ORIGINS, with an empty id for each time that the document came by itself."""

WITHOUT_TEXT = (
    "SELECT id, content_hash, media_type FROM documents d"
    " WHERE NOT EXISTS (SELECT 1 FROM document_texts t WHERE t.seq = d.seq AND text != '')"
    f" OR (size > {MAX_TEXT} AND media_type LIKE 'text/%')"
)
"""The documents whose stored text is missing or cut short, so that a search must read their files."""
_OF_TEXT = "(SELECT {} FROM document_texts t WHERE t.seq = documents.seq)"
DETECTED_TYPE = _OF_TEXT.format("type")

OBJECTS = Objects(
    kinds=[
        Kind(
            "document",
            "documents",
            title="file_name",
            page="documents/{id}",
            in_cases=InCases(
                "'arrived'",
                text=f"coalesce({_OF_TEXT.format('t.file_name || char(10) || text')}, file_name)",
                search="seq IN (SELECT rowid FROM text_index WHERE text_index MATCH :phrases)",
            ),
            personal="file_name",
            exported=f"file_name, channel, {CREATED_AT}, {_OF_TEXT.format('text')} AS text",
        )
    ],
    traces=[
        Kind("set-aside file", "set_aside_contents", "media_type", key="content_hash", exported="media_type, size")
    ],
    links={
        PARTS: Follow.HOLD | Follow.CASE | Follow.TRAIL_AHEAD,
        ORIGINS: Follow.ERASE | Follow.TRAIL_BEHIND,  # a mail or a stack holds the bytes of its parts
    },
    personal=[
        Personal("document_texts", "text", "document", "(SELECT id FROM documents WHERE seq = document_texts.seq)"),
        Personal("history", "details", "document", "ref", "kind = 'document'"),
    ],
    retention=[
        Retention("document", f"coalesce(replace({DETECTED_TYPE}, 'receipt', 'invoice'), 'unknown')", priority=-1)
    ],
    derived_tables="text_index text_index_config text_index_data text_index_docsize text_index_idx",
    impersonal_tables="damaged_documents document_keys set_aside_contents",
    after_erasure=["INSERT INTO text_index (text_index) VALUES ('optimize')"],  # a delete only adds a marker
)
