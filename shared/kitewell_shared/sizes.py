"""Sizes as people write them, such as 500MiB."""

import re

_UNITS = ("bytes", "KiB", "MiB", "GiB")


def parse_size(text: str) -> int | None:
    """The number of bytes, or None if the text is no size. `5MB` and `5m` also mean 5 MiB."""
    match = re.fullmatch(r"(\d{1,12}(?:\.\d{1,6})?) ?(?:([kmg])(?:i?b)?|b|bytes)?", text.strip().lower())
    return int(float(match[1]) * 1024 ** " kmg".index(match[2] or " ")) if match else None


def size_text(size: int) -> str:
    """The exact size in the largest unit that it is a whole number of."""
    power = next((power for power in (3, 2, 1) if size and size % 1024**power == 0), 0)
    return f"{size // 1024**power} {_UNITS[power]}"
