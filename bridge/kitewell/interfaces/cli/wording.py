"""Formats times, long texts and problems for a terminal."""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from kitewell_shared.tables import plain

Json = dict[str, Any]


def when(moment: str | None) -> str | None:
    return moment and datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def short(text: str, width: int = 70) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def problem_text(problem: Json) -> str:
    place = f"{problem['file']}:{problem['line']}" if problem["line"] else problem["file"]
    return plain(": ".join(filter(None, (place, problem["key"], problem["message"]))))


def outline(value: object, label: str, depth: int) -> Iterator[str]:
    """The lines that show a nested value in full, indented by depth."""
    indent = "  " * depth
    if isinstance(value, dict) and value:
        lines = [line for key, inner in value.items() for line in outline(inner, f"{key}:", depth + 1)]
        yield from [f"{indent}- {lines[0].lstrip()}", *lines[1:]] if label == "-" else [f"{indent}{label}", *lines]
    elif isinstance(value, list) and value:
        yield f"{indent}{label}"
        for inner in value:
            yield from outline(inner, "-", depth + 1)
    elif isinstance(value, str) and "\n" in value:
        yield f"{indent}{label}"
        yield from (f"{indent}  | {line}" for line in value.splitlines())
    else:
        yield f"{indent}{label} {value if isinstance(value, str) else json.dumps(value)}"
