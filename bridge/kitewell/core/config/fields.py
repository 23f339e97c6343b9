"""A field of a form in the console, for one key of a user's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["text", "number", "switch", "secret", "list", "lines", "items", "pairs", "values", "value", "json"]
"""A `list` has commas or, with choices, ticks. A `value` is text, unless it reads as a number, a boolean or JSON.

`items` has one value on each line, or one reference to a whole list. `values` are `pairs` of a name and a value.
"""


@dataclass(frozen=True)
class Field:
    key: str
    """`imap.host` is the key `host` in the mapping `imap`. Further dots are part of the key."""
    label: str
    hint: str = ""
    kind: Kind = "text"
    choices: Mapping[str, str] = field(default_factory=dict)
    required: bool = False
    box: Literal["", "prose", "code"] = ""
    """For several lines."""
    leading: bool = False
    """Whether emptying it removes the whole mapping that it is in."""
    short: bool = False
    """Whether a file can give it in that mapping's short form, as in `retry: 5`. A leading field always can."""
    default: str = ""
    """What it shows while the mapping that it is in is missing."""
    rare: bool = False
    """Whether a step's form folds it away while it is empty."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    literal: bool = False
    """Whether its texts are shown as they are, since they are a user's, or translated already."""

    @property
    def name(self) -> str:
        """Its name in the form. `id` is taken by the page's address."""
        return "own_id" if self.key == "id" else self.key

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(self.key.split(".", 1))


WITH_REFERENCES = {"list": "references"}
"""The `attributes` of a step's field that offers the references which the step can use."""
