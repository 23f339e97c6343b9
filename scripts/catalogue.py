"""Writes docs/catalogue.md from the built-in robots' manifests, and docs/events.md from events/*.toml."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import get_args

from kitewell.core import features
from kitewell.core.config.reading import read_settings
from kitewell.core.config.robots import Category, Input, Manifest
from kitewell.core.engine.catalog import RobotEntry
from kitewell.core.events import KnownEvent, known_events
from kitewell.core.robots.config import default_config

DOCS = Path(__file__).resolve().parent.parent / "docs"


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [list(headings), *([cell.replace("|", "\\|").replace("\n", " ") for cell in row] for row in rows)]
    first, *rest = (f"| {' | '.join(line)} |" for line in lines)
    return "\n".join([first, "|---" * len(lines[0]) + "|", *rest])


def codes(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def typed(declared: Input) -> str:
    return declared.type + ", optional" * declared.optional


def robot_section(manifest: Manifest, folder: Path) -> Iterator[str]:
    yield f"### {manifest.id}"
    yield f"{manifest.name}. {manifest.description}".strip()
    if manifest.functions:
        yield "\n".join(f"- {function}" for function in manifest.functions)
    setup = f" Events start it only once project.yaml has `robots.{manifest.id}`." * manifest.needs_setup
    triggers = (
        f"the events that its `{manifest.triggers_from}` name" if manifest.triggers_from else codes(manifest.triggers)
    )
    yield f"Triggers: {triggers or 'none'}.{setup}"
    if inputs := manifest.inputs.items():
        yield table(("Input", "Type", "Meaning"), ((f"`{name}`", typed(i), i.description) for name, i in inputs))
    if config := default_config(RobotEntry(manifest, folder, built_in=True)).items():
        yield table(("Config", "Default"), ((f"`{k}`", f"`{json.dumps(v, ensure_ascii=False)}`") for k, v in config))


def catalogue() -> Iterator[str]:
    files = features.FOLDER.glob("*/robots/*/manifest.json")
    found = [(read_settings(file.read_bytes(), Manifest, str(file)), file.parent) for file in files]
    manifests, folders = [manifest for manifest, _ in found], {manifest.id: folder for manifest, folder in found}
    manifests.sort(key=lambda manifest: (get_args(Category).index(manifest.category), manifest.id))
    yield "# Built-in robots"
    yield (
        "`scripts/catalogue.py` writes this page from the manifests. Set a robot's config under `robots.<id>.config`\n"
        "in project.yaml. To write your own, see [robots.md](robots.md)."
    )
    rows = ((f"[{m.id}](#{m.id})", m.category, m.description or m.name) for m in manifests)
    yield table(("Robot", "Category", "Does"), rows)
    for category, members in groupby(manifests, lambda manifest: manifest.category):
        yield f"## {'CRM' if category == 'crm' else category.capitalize()}"
        for manifest in members:
            yield from robot_section(manifest, folders[manifest.id])


def fields_of(event: KnownEvent) -> str:
    stored = [f"`{key}` ({typed(Input.parse(kind))})" for key, kind in event.payload.items()]
    return ", ".join(
        [*stored, *(f"`{key}` ({kind}, only in `if` and `${{…}}`)" for key, kind in event.details.items())]
    )


def events() -> Iterator[str]:
    yield "# Events"
    yield (
        "`scripts/catalogue.py` writes this page from `bridge/kitewell/events/`. A workflow's `on.events`, a robot's\n"
        "`triggers` and an [outgoing webhook](outbox.md) can name these. `invoice` covers all that start with\n"
        "`invoice.`, and `*` stands for anything. Only Kitewell raises them."
    )
    rows = ((f"`{name}`", event.about, fields_of(event)) for name, event in sorted(known_events().items()))
    yield table(("Event", "Raised when", "Payload"), rows)


def pages() -> dict[Path, str]:
    """What each page should hold."""
    return {DOCS / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (catalogue, events)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8", newline="\n")
