"""How the API spells paths and the names of arguments. Every command imports this module, so it stays light."""

import re
from collections.abc import Callable, Mapping
from typing import Any

PLACEHOLDER = re.compile(r"\{(?:(\w+):)?(\w+)\}")
"""`{id}`, or `{id:task_id}` where the parameter that it fills has another name."""


def fill_path(path: str, values: Mapping[str, Any], quote: Callable[[str], str]) -> tuple[str, dict[str, Any]]:
    """The path with its placeholders filled, and the values that are left."""
    rest = dict(values)
    by_spelling = {camel_case(name): name for name in values}
    return PLACEHOLDER.sub(lambda found: quote(rest.pop(by_spelling[camel_case(found[2])])), path), rest


def camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)
