"""What a search for a person gives: the plan of an erasure, or the data for an access export."""

from kitewell.core.records import Payload, Record
from kitewell.features.documents.records import Document


class ErasurePlan(Record, frozen=True):
    person: list[str]
    erase: dict[str, list[str]]
    """By kind: each thing's id and label."""
    keep: dict[str, list[str]]
    """By kind: each kept thing's id and label, with the reason."""
    spare: list[str]
    unread: int
    """Documents that have no text to search."""
    spellings: list[str] = []
    """The accented words that were found for a name that was given without those accents."""


class Holding(Record, frozen=True):
    id: str
    label: str
    kept: str | None
    """Why an erasure would leave it."""
    data: list[Payload]


class Holdings(Record, frozen=True):
    person: list[str]
    items: dict[str, list[Holding]]
    files: list[Document]
    """The documents among them, less those that list many people, such as bank statements."""
    unread: int
    spellings: list[str]
