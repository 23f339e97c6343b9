"""The settings of data-sync."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import Meta

from kitewell.core.records import Payload
from kitewell.core.robots.options import Options, Reference, hint


class Config(Options, frozen=True):
    source: Annotated[Literal["contacts", "invoices"] | None, hint("Our records")] = None
    adapter: Annotated[str | None, hint("The other system")] = None
    path: Annotated[str, hint("Of their listing, below the adapter's URL")] = ""
    key: Annotated[str | None, hint("The field that tells records apart")] = None
    fields: Annotated[dict[str, str], hint('Their fields with ours, such as {"mail": "email"}')] = {}
    max_deletes: Annotated[int, Meta(ge=0)] | None = None
    delete: Annotated[bool, hint("Whether to delete the records that only they have")] = True
    id: Annotated[str, hint("Their field that names a record in its URL")] = "id"
    update: Literal["PATCH", "PUT"] = "PATCH"
    items: Annotated[str | None, hint("Where the records are in a page's JSON, such as data.people")] = None
    page_param: str | None = None
    cursor_param: str | None = None
    cursor_field: str | None = None
    guard_listing: bool = True

    def named_entries(self) -> Iterator[Reference]:
        if self.adapter:
            yield Reference("adapter", "adapters", self.adapter, needs_grant=True)


class Job(Config, frozen=True):
    """What one run is to compare: its inputs, over its config."""

    records: list[Payload] | None = None
    document_id: str | None = None
