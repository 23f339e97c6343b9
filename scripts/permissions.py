"""Writes docs/permissions.md, the table of what each role may call. A test calls each operation to check it."""

import importlib
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import kitewell
from kitewell.core.calling import holds
from kitewell.core.operations import Operation, declared_in
from kitewell.core.principals import OWNER, Principal
from kitewell.core.roles import permissions_of
from kitewell.core.users import ROLES, Role

PAGE = Path(__file__).parent.parent / "docs" / "permissions.md"
SOURCE = Path(kitewell.__file__).parent
INTRODUCTION = """# Permissions

Which [role](people.md#roles) may call each operation. `scripts/permissions.py` writes this page, and a test calls every
operation as every role and compares. An operation with no route is used by the console's pages.

`all` means that it concerns the whole computer, and needs an owner of all projects. A `yes` can be narrower than it
looks: see [whose workflows and results someone sees](people.md#workflows-robots-and-their-results)."""


def operations() -> list[Operation]:
    """All but those that only robots call."""
    files = [file for file in sorted(SOURCE.rglob("*.py")) if "\n@operation(" in file.read_text("utf-8")]
    names = (
        ".".join(file.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__") for file in files
    )
    declared = (each for name in names for each in declared_in(importlib.import_module(name)))
    return [each for each in declared if each.routes or not (each.robots and each.permissions == (OWNER,))]


def name_of(operation: Operation) -> str:
    module = operation.function.__module__.removeprefix("kitewell.").removeprefix("features.")
    return f"{module}.{operation.function.__name__}"


def _cell(operation: Operation, role: Role) -> str:
    if holds(Principal(role, permissions_of(role)), *operation.permissions):
        return "yes"
    return "all" if role == "owner" else ""


def _lines() -> Iterator[str]:
    yield INTRODUCTION
    for topic, group in groupby(sorted(operations(), key=name_of), lambda each: name_of(each).partition(".")[0]):
        yield f"\n## {topic}\n\n| Operation | Route | {' | '.join(ROLES)} |\n|---|---|{'---|' * len(ROLES)}"
        for each in group:
            route = f"`{each.routes[0].method} {each.routes[0].path}`" if each.routes else ""
            cells = [name_of(each), re.sub(r"\{(\w+):\w+\}", r"{\1}", route), *(_cell(each, role) for role in ROLES)]
            yield f"| {' | '.join(cells)} |"


def page() -> str:
    return "\n".join(_lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
