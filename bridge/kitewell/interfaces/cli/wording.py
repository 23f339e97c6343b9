"""Formats times, long texts and problems for a terminal."""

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
