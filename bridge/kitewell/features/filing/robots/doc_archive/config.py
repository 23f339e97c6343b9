"""The settings of doc-archive, and the paths that its patterns give."""

import re
from collections.abc import Mapping
from typing import Annotated

from kitewell.core.robots.options import Options, hint
from kitewell.formats.file_names import safe_name
from kitewell.sdk import Misconfigured

_PLACEHOLDERS = ("year", "month", "day", "date", "supplier", "number", "gross", "type", "channel", "name", "id")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_ENDING = re.compile(r"\.(?:pdf|xml|\{ext\})$", re.IGNORECASE)


def filled(pattern: str, values: Mapping[str, object], ending: str) -> str:
    """Fill in the pattern. The path gets the extension of the document's content, whatever the pattern says.

    Values come from strangers' documents, so each stays within one name.
    """

    def value(placeholder: re.Match[str]) -> str:
        if (name := placeholder[1].strip().lower()) not in values:
            known = ", ".join(f"{{{name}}}" for name in values)
            raise Misconfigured(
                "The pattern {pattern!r} has the unknown placeholder {placeholder}. Known: {known}.",
                pattern=pattern,
                placeholder=placeholder[0],
                known=known,
            )
        return "unknown" if values[name] is None else str(values[name])

    parts = [part for part in re.split(r"[/\\]", _ENDING.sub("", pattern.strip())) if part.strip() not in ("", ".")]
    if not parts or ".." in parts:
        raise Misconfigured("The pattern {pattern!r} must name a file within the folder.", pattern=pattern)
    return "/".join(safe_name(_PLACEHOLDER.sub(value, part)) for part in parts) + ending


def _pattern(text: str) -> str:
    if text:
        filled(text, dict.fromkeys(_PLACEHOLDERS), "")
    return text


Pattern = Annotated[str, _pattern]


class Config(Options, frozen=True):
    folder: Annotated[str | None, hint("Empty means the first folder that it may change")] = None
    pattern: Annotated[Pattern | None, hint("The path of an invoice")] = "{year}/{supplier}/{number}.pdf"
    other_pattern: Annotated[Pattern | None, hint("The path of any other document")] = "{year}/{type}/{name}"
