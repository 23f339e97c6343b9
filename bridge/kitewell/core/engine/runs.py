"""The engine's records of a run: when it is requested, when it is claimed, and when it has ended."""

from functools import cache
from typing import Literal

from msgspec import Struct

from kitewell.core.config.step_kinds import step_kind
from kitewell.core.config.workflow import Workflow
from kitewell.core.messages import Message
from kitewell.core.records import Origin, Payload, Produced, RunState

Kind = Literal["workflow", "robot"]
RUN_ACTOR = "run:"
"""Followed by a run's id, the actor of a request that one of its steps has made."""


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

    @property
    def actor(self) -> str:
        return f"{self.kind}:{self.target}"


class ActiveRun(Struct):
    """A claimed run. `step` and the counts are kept equal to its row's."""

    seq: int
    id: str
    kind: Kind
    target: str
    origin: str
    trigger: str
    queue: str
    lane: str | None
    scheduled_at: float | None
    step: int
    attempt: int
    failures: int
    approval_id: str | None
    started_at: float
    inputs: Payload
    produced: list[Produced]
    event_name: str
    event_payload: str
    event_body: bytes | None
    file_generation: int | None
    """Set if it follows from a file in a watched folder."""
    workflow: Workflow

    @property
    def actor(self) -> str:
        return f"{self.kind}:{self.target}"


class Ended(Struct, frozen=True):
    """A run that has finished or has begun to wait for a person."""

    run_id: str
    kind: Kind
    target: str
    trigger: str
    state: RunState
    summary: Message
    seconds: float


@cache
def robot_workflow(robot_id: str) -> Workflow:
    """A robot that starts by itself runs as a workflow with one `robot:` step."""
    return Workflow(steps=[step_kind(["robot"])(id=robot_id, robot=robot_id)])
