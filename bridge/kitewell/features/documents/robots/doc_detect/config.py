"""The settings of doc-detect."""

import re
from typing import Annotated, get_args

from msgspec import field

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint
from kitewell.formats.document_types import DocumentType

_CHANNELS = {"invoice": "finance", "reminder": "finance", "bank_statement": "finance", "contract": "legal"}


def _document_type(text: str) -> str:
    """Accepts `credit note`, `credit-note` and `creditNote` for `credit_note`."""
    name = re.sub(r"[ -]|(?<=[a-z])(?=[A-Z])", "_", text).lower()
    if name not in get_args(DocumentType):
        raise BadValue(
            "{text!r} is not a type of document. The types are {types}.",
            text=text,
            types=", ".join(get_args(DocumentType)),
        )
    return name


class Config(Options, frozen=True):
    channels: Annotated[
        dict[Annotated[str, _document_type], str | None], hint("The channel for each type of document")
    ] = field(default_factory=lambda: dict(_CHANNELS))

    def channel(self, type: DocumentType) -> str | None:
        """Credit notes and receipts go with invoices unless they have their own channels."""
        return self.channels.get(type) or (self.channel("invoice") if type in ("credit_note", "receipt") else None)
