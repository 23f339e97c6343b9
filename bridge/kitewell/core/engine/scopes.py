"""What `event`, `inputs`, `run`, `steps`, `item` and `index` mean in a reference. No payload can change that."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from kitewell.core.config.graph import Node
from kitewell.core.engine import event_bodies, loop_items, step_results
from kitewell.core.engine.references import NoValue, structured
from kitewell.core.engine.runs import ActiveRun, ActiveStep
from kitewell.core.engine.step_rows import DIGITS, Place, indexes_of
from kitewell.core.engine.walk import ending_of
from kitewell.core.errors import KitewellError
from kitewell.core.events import EVENT_DETAILS
from kitewell.core.project import Project
from kitewell.core.records import Origin, Payload, RunState
from kitewell.formats.exact_json import decode, decode_leniently
from kitewell.formats.forms import ESCAPED_BYTE, body_text, text_fields
from kitewell_shared.transactions import Reader

REQUEST_FIELDS = ("headers", "query")
ABOUT_EVENT = ("payload", *REQUEST_FIELDS)
"""After `event.`, these names never mean a field of the payload, and every other name always does."""
RUN_FIELDS = ("id", "event", "trigger")
HANDLER_FIELDS = ("state", "failed_step", "error")
"""The further fields of `run` in `on_failure` and `finally`."""
STEP_FIELDS = ("output", "summary", "produced", "ok", "state", "exit_code")


class Scopes:
    """Gives the value of a root. Without a step, as before a run starts, there are no results and no item."""

    def __init__(
        self, project: Project, run: ActiveRun, step: ActiveStep | None = None, db: Reader | None = None
    ) -> None:
        """`db` is the transaction that is storing the event, if that has not been committed yet."""
        self._db = db or project.db.quick
        self._project = project
        self._run = run
        self._step = step

    def __call__(self, root: str) -> Any:
        """Raises LookupError for a root that has no meaning here."""
        run, step = self._run, self._step
        if root == "inputs":
            return run.inputs
        if root == "event":
            if root not in run.cache:
                body = event_bodies.whole(self._db, run)
                run.cache[root] = event_scope(self._db, run.origin, run.event_name, event_payload(run), body)
            return run.cache[root]
        if root == "run":
            return self._about_run()
        if root == "steps":
            return _Results(self._project, step) if step else {}
        if step and step.node.loops:
            return _current_item(self._project, step, step.node.loops[-1])[root]
        raise LookupError(root)

    def _about_run(self) -> dict[str, Any]:
        run = self._run
        event = event_payload(run)["event"] if run.origin == Origin.WEBHOOK else run.event_name
        about = {"id": run.id, "event": event, "trigger": run.trigger}
        if self._step is None or self._step.node.section == "steps":
            return about
        state, summary, node = ending_of(self._project.db.quick, run.seq, run.workflow.graph.sections["steps"])
        failed = node if state is RunState.FAILED else None
        error = summary.sentence() if failed else ""
        return about | {"state": state.value, "failed_step": failed.id if failed else "", "error": error}


def event_payload(run: ActiveRun) -> Payload:
    """The event's stored payload. For a webhook, that describes the request."""
    if "payload" not in run.cache:
        run.cache["payload"] = decode(run.event_payload)
    payload: Payload = run.cache["payload"]
    return payload


def event_scope(db: Reader, origin: str, name: str, stored: Payload, body: bytes | None) -> dict[str, Any]:
    if origin != Origin.WEBHOOK:
        absent = NoValue("has no value: only a webhook has that. For a field, write ${event.payload.NAME}.")
        read_details = EVENT_DETAILS.get(name)
        return _Event(
            stored | read_details(db, stored) if read_details else stored, dict.fromkeys(REQUEST_FIELDS, absent)
        )
    return _Event(webhook_content(stored, body), {"headers": _headers(stored), "query": stored["query"]})


def _current_item(project: Project, step: ActiveStep, loop: Node) -> dict[str, Any]:
    depth = len(loop.loops)
    place, index = Place(step.run.seq, loop.position, step.item[: depth * DIGITS]), indexes_of(step.item)[depth]
    return {"item": loop_items.value(project, step.run, place, index), "index": index}


class _Results(Mapping[str, Any]):
    """The results of the steps that come before a step, by id. Each is read when it is asked for."""

    def __init__(self, project: Project, step: ActiveStep) -> None:
        self._project = project
        self._step = step
        self._graph = step.run.workflow.graph

    def __iter__(self) -> Iterator[str]:
        return (id for id, node in self._graph.by_id.items() if self._can_see(node))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, id: str) -> Any:
        node, step = self._graph.by_id[id], self._step
        if node in step.node.loops:
            return _current_item(self._project, step, node)
        if not self._can_see(node):
            raise KeyError(id)
        place = Place(step.run.seq, node.position, step.item[: len(node.loops) * DIGITS])
        if (result := step.run.cache.get(place)) is None:
            result = step_results.result(self._project, place)
            if node.role == "loop" and result["state"] != "skipped":
                result = _LoopResult(result, self._project, place._replace(position=node.children[0].position))
            elif _gives_json(node):
                result["output"] = structured(result["output"])
            if step.node.loops and not node.loops:
                step.run.cache[place] = result
        return result

    def _can_see(self, node: Node) -> bool:
        """A step inside a loop has a result only for the steps of the same item."""
        own = self._step.node
        return node.loops == own.loops[: len(node.loops)] and self._graph.precedes(node, own)


def _gives_json(node: Node) -> bool:
    """A group has the output of its last step."""
    return _gives_json(node.children[-1]) if node.role == "group" else node.role == "loop" or node.step.gives_json


class _LoopResult(Mapping[str, Any]):
    """A loop's result. Its output is put together from its items only if it is asked for."""

    def __init__(self, own: dict[str, Any], project: Project, bodies: Place) -> None:
        self._values = {name: value for name, value in own.items() if name != "output"}
        self._project = project
        self._bodies = bodies

    def __iter__(self) -> Iterator[str]:
        return iter(STEP_FIELDS)

    def __len__(self) -> int:
        return len(STEP_FIELDS)

    def __getitem__(self, name: str) -> Any:
        if name == "output" and name not in self._values:
            self._values[name] = step_results.loop_output(
                self._project.db.quick, self._project.secrets.vault, self._bodies
            )
        return self._values[name]


def webhook_content(request: Payload, body: bytes | None) -> Any:
    """A webhook's JSON, or else its form's fields, or else its text.

    A value that is not text is replaced by an error.
    """
    content_type, body = _headers(request).get("content-type", ""), body or b""
    with suppress(ValueError):
        return decode_leniently(body)
    sent: dict[str, list[str]] = {}
    for name, value in text_fields(content_type, body):
        sent.setdefault(name, []).append(value)
    if not sent:
        text = _checked(body_text(content_type, body))
        with suppress(ValueError):  # JSON in the character set that the request declares
            return decode_leniently(text) if isinstance(text, str) else text
        return text
    if "payload" in sent and "urlencoded" in content_type.lower():  # GitHub and Slack send their JSON in this field
        if isinstance(text := _checked(sent["payload"][-1]), KitewellError):
            return text
        with suppress(ValueError):
            if isinstance(inner := decode_leniently(text), dict | list):
                return inner
    return {name: _checked(", ".join(values), name) for name, values in sent.items()}


def _checked(text: str, name: str = "") -> str | KitewellError:
    if not (ESCAPED_BYTE.search(text) or ESCAPED_BYTE.search(name)):
        return text
    return KitewellError(
        "is not text in UTF-8, or in a charset that the request declares. Have the sender declare its charset in"
        " Content-Type, or read the file $WEBHOOK_PAYLOAD_FILE."
    )


def _headers(request: Payload) -> "_Headers":
    return _Headers({name: ", ".join(values) for name, values in request["headers"].items()})


class _Headers(dict[str, str]):
    """Headers that can be looked up in any letter case."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())


class _Event(dict[str, Any]):
    """The payload's fields. Looking up a name in ABOUT_EVENT gives that part of the event instead."""

    def __init__(self, payload: Any, request: Payload) -> None:
        super().__init__(payload if isinstance(payload, dict) else {})
        self._about = {"payload": payload, **request}
        if isinstance(payload, KitewellError):
            self["payload"] = payload  # so that `${event}` fails too

    def __getitem__(self, name: str) -> Any:
        if name in self._about:
            return self._about[name]
        if isinstance(unreadable := self._about["payload"], KitewellError):
            return unreadable
        if name == "name" and name not in self:
            return NoValue("has no value: the payload has no 'name'. The event's own name is ${run.event}.")
        return super().__getitem__(name)
