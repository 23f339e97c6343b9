"""`kitewell run --dry-run`: prints the steps that a run would take, as a tree."""

import sys
from collections.abc import Iterator
from typing import BinaryIO

from kitewell.core.messages import plural
from kitewell.interfaces.cli.given import json_in
from kitewell.interfaces.cli.session import Session, path, say, with_session
from kitewell.interfaces.cli.wording import Json, outline, problem_text
from kitewell_shared.tables import plain

_PROSPECTS = {"runs": "would run", "skipped": "would be skipped", "depends": "may run", "fails": "would fail"}
_SECTIONS = {"on_failure": "If a step fails:", "finally": "At the end, in any case:"}


@with_session(offline=True)
def show_dry_run(session: Session, id: str, inputs: dict[str, str], sample: BinaryIO | None, event: str | None) -> None:
    """Exits with 1 if the run is known to fail."""
    payload = json_in(sample) if sample else None
    planned = session.post(path("workflows", id, "dry-run"), inputs=inputs, payload=payload, event=event)
    session.show(planned, lambda _: "\n".join(map(plain, _lines(planned))))
    if not session.as_json:
        say("\n".join([*map(problem_text, planned["problems"]), "Nothing was run."]))
    if not planned["ok"]:
        sys.exit(1)


def _lines(planned: Json) -> Iterator[str]:
    yield f"{planned['workflow']}: {'would fail, for the problems below' if planned['problems'] else _verdict(planned)}"
    if planned["inputs"]:
        yield from outline(planned["inputs"], "inputs:", 1)
    section = "steps"
    for step in planned["steps"]:
        if section != (section := step["section"]):
            yield _SECTIONS[section]
        yield from _step_lines(step, 1)


def _verdict(planned: Json) -> str:
    return ". ".join(filter(None, (_PROSPECTS[planned["prospect"]], planned["reason"])))


def _step_lines(step: Json, depth: int) -> Iterator[str]:
    notes = [f"after {', '.join(step['needs'])}"] if step["needs"] else []
    if step["forEach"]:
        counted = step["items"] is not None and plural(step["items"], "for {count} item", "for each of {count:,} items")
        notes.append(str(counted or "for each item"))
    title = f"{step['id']} ({'; '.join(notes)})" if notes else step["id"]
    yield f"{'  ' * depth}{title}: {_verdict(step)}"
    for key, value in step["action"].items():
        yield from outline(value, f"{key}:", depth + 2)
    for inner in step["steps"]:
        yield from _step_lines(inner, depth + 1)
