"""The engine's records of a run: when it is requested, while it is worked on, and when it has ended."""

import hashlib
import sqlite3
from functools import cache
from typing import Any, Literal

from msgspec import Struct

from kitewell.core.config.graph import Node
from kitewell.core.config.step_kinds import step_kind
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.step_rows import Item, Place, indexes_of
from kitewell.core.messages import Message
from kitewell.core.records import Origin, Payload, RunState
from kitewell.formats import exact_json

Kind = Literal["workflow", "robot"]
RUN_ACTOR = "run:"
"""Followed by a run's id, the actor of a request that one of its steps has made."""
SMALL_BODY = 512 * 1024
"""A run holds its event's body up to this size, which is above what any variable takes."""
WITH_EVENT = (
    "SELECT r.seq, r.id, kind, target, origin, trigger, queue, scheduled_at, round, parent, inputs, event_id,"
    f" e.name, e.payload, length(e.body) AS size, CASE WHEN length(e.body) <= {SMALL_BODY} THEN e.body END AS body,"
    " e.file_generation, definition, state, urgent, started_at, concurrency, has_turn"
    " FROM agent_runs r {index} JOIN events e ON e.id = r.event_id"
)
"""The query for `active_run`, with the columns that a claim needs too."""


class NewRun(Struct, frozen=True):
    kind: Kind
    target: str
    """The workflow's or the robot's id."""
    origin: Origin
    trigger: str
    started_by: str
    inputs: Payload = {}
    urgent: bool = False
    """Starts even if its queue is full."""
    lane: str | None = None
    """Runs that share a lane go one at a time, in order."""
    batch: str | None = None
    scheduled_at: float | None = None
    parent: str | None = None

    @property
    def actor(self) -> str:
        return f"{self.kind}:{self.target}"


class ActiveRun(Struct):
    """The parts of a run that do not change while it works. Its steps share this record until it gives up its slot."""

    seq: int
    id: str
    kind: Kind
    target: str
    origin: str
    trigger: str
    queue: str
    scheduled_at: float | None
    round: int
    """How often a person has retried it."""
    parent: str | None
    inputs: Payload
    event_id: str
    event_name: str
    event_payload: str
    small_body: bytes | None
    has_large_body: bool
    """Such a body stays in the database. `event_bodies` reads both kinds."""
    file_generation: int | None
    """Set if it follows from a file in a watched folder."""
    workflow: Workflow
    cache: dict[object, Any] = {}
    """What its steps have read or decoded, so that each item of a loop need not do that again."""

    @property
    def actor(self) -> str:
        return f"{self.kind}:{self.target}"


def active_run(row: sqlite3.Row, workflow: Workflow) -> ActiveRun:
    return ActiveRun(
        seq=row["seq"],
        id=row["id"],
        kind=row["kind"],
        target=row["target"],
        origin=row["origin"],
        trigger=row["trigger"],
        queue=row["queue"],
        scheduled_at=row["scheduled_at"],
        round=row["round"],
        parent=row["parent"],
        inputs=workflow.default_inputs | exact_json.decode(row["inputs"]),
        event_id=row["event_id"],
        event_name=row["name"],
        event_payload=row["payload"],
        small_body=row["body"],
        has_large_body=(row["size"] or 0) > SMALL_BODY,
        file_generation=row["file_generation"],
        workflow=workflow,
    )


class ActiveStep(Struct, frozen=True):
    """A step instance that has been claimed for one attempt."""

    run: ActiveRun
    node: Node
    item: Item
    attempt: int = 1
    failures: int = 0
    round: int = 0
    approval_id: str | None = None
    """An approved plan, which the attempt carries out."""

    @property
    def place(self) -> Place:
        return Place(self.run.seq, self.node.position, self.item)

    @property
    def file_name(self) -> str:
        return file_name(self.run.id, self.node.position, self.item)

    @property
    def key(self) -> str:
        """The same at every attempt, and different for each step and item. It changes when a run starts over."""
        return ":".join(map(str, (self.run.id, self.round, self.node.id, *indexes_of(self.item))))


def file_name(run_id: str, position: int, item: Item) -> str:
    """Names what a step instance keeps outside the database. Each attempt finds there what the last one left."""
    return "-".join(map(str, (run_id, position + 1, *indexes_of(item))))


def key_hash(workflow_id: str, key: str) -> str:
    """How a `concurrency` or `debounce` key is stored, since its value may name a person."""
    return hashlib.sha256(f"{workflow_id}\0{key}".encode(errors="replace")).hexdigest()[:32]


class Ended(Struct, frozen=True):
    """A run that has finished, or that can go on only when a person acts or an event comes."""

    run_id: str
    kind: Kind
    target: str
    trigger: str
    state: RunState
    summary: Message
    seconds: float
    parent: str | None = None


@cache
def robot_workflow(robot_id: str) -> Workflow:
    """A robot that starts by itself runs as a workflow with one `robot:` step."""
    return Workflow(steps=[step_kind(["robot"])(id=robot_id, robot=robot_id)])
