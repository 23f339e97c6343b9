"""Fills in `${event.…}`, `${inputs.…}` and `${steps.…}`, once and as data."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

from kitewell.engine.runs import ActiveRun
from kitewell.formats.forms import text_fields
from kitewell.model import KitewellError, Origin, Payload, suggestion
from kitewell_shared.senders import Delivery
from kitewell_shared.sqlite import Reader

_REFERENCE = re.compile(r"\$\{\s*((?:event|inputs|steps)(?:[.\[][^}]*?)?)\s*\}")
_TOO_LARGE = object()


def fill(template: Any, scope: Callable[[str], Any]) -> Any:
    """A text that is one reference becomes the value itself, of whatever type."""
    if isinstance(template, dict):
        return {key: fill(value, scope) for key, value in template.items()}
    if isinstance(template, list):
        return [fill(value, scope) for value in template]
    if not isinstance(template, str) or "${" not in template:
        return template
    if whole := _REFERENCE.fullmatch(template):
        return _look_up(whole[1], scope)
    return _REFERENCE.sub(lambda match: as_text(_look_up(match[1], scope)), template)


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()


def references(template: Any) -> Iterator[list[str]]:
    """The path of each reference in a template."""
    if isinstance(template, str):
        yield from (_path(match[1]) for match in _REFERENCE.finditer(template))
    elif isinstance(template, dict | list | tuple):
        for value in template.values() if isinstance(template, dict) else template:
            yield from references(value)


def scope_of(root: str, run: ActiveRun, payload: Payload, db: Reader) -> Any:
    if root == "inputs":
        return run.inputs
    if root == "steps":
        sql = "SELECT * FROM run_steps WHERE run = ? AND position < ?"
        return {
            row["id"]: {
                "output": _TOO_LARGE if row["output"] is None else row["output"],
                "summary": row["summary"],
                "ok": row["state"] == "succeeded",
                "state": row["state"],
                "exit_code": row["exit_code"],
                "produced": msgspec.json.decode(row["produced"]),
            }
            for row in db.execute(sql, (run.seq, run.step))
        }
    about: Payload = {"name": run.event_name, "payload": payload}
    if run.origin == Origin.WEBHOOK:
        headers = {name: ", ".join(values) for name, values in payload["headers"].items()}
        body = _content(Delivery(headers, run.event_body or b""))
        about = {"name": payload["event"], "payload": body, "body": body, "query": payload["query"]}
        about["headers"] = _Headers(headers)
    fields = about["payload"] if isinstance(about["payload"], dict) else {}
    return _EventScope(fields, about)


def _content(delivery: Delivery) -> Any:
    """A webhook's JSON, or else its form's fields, or else its text."""
    if delivery.data is not None:
        return delivery.data
    return text_fields(delivery.header("content-type"), delivery.body) or delivery.body.decode(errors="replace")


class _Headers(dict[str, str]):
    """Found by their names in any letter case."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())


class _EventScope(dict[str, Any]):
    """The payload's fields, and behind them `name`, `payload` and what else is known about the event."""

    def __init__(self, fields: Payload, about: Payload) -> None:
        super().__init__(fields)
        self._about = about

    def __missing__(self, key: str) -> Any:
        return self._about[key]


def _path(reference: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", reference)


def _look_up(reference: str, scope: Callable[[str], Any]) -> Any:
    root, *keys = _path(reference)
    value = scope(root)
    for key in keys:
        if isinstance(value, str):  # a step's output may be JSON
            with suppress(msgspec.DecodeError, RecursionError):
                value = msgspec.json.decode(value)
        try:
            value = value[int(key)] if isinstance(value, list) else value[key]
        except (LookupError, TypeError, ValueError):
            hint = suggestion(key, value) if isinstance(value, dict) and root != "event" else ""
            raise KitewellError(f"${{{reference}}} has no value: there is no {key!r}.{hint}") from None
        if value is _TOO_LARGE:
            raise KitewellError(f"${{{reference}}} was too large to keep. Pass it on in a file.")
    return dict(value) if isinstance(value, dict) else value
