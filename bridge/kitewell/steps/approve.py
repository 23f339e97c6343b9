"""`approve:` waits for a person, and shows the steps that their yes would start."""

from contextlib import suppress
from typing import Any, ClassVar

import msgspec

from kitewell.core.config.fields import Field
from kitewell.core.config.steps import written_keys
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.step import Action, Attempt, Outcome, Plan, StepContext
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.quorum import Quorum
from kitewell.core.records import RunState
from kitewell.formats.exact_json import as_text


class Approve(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Ask for approval"
    has_whole_form: ClassVar[bool] = True

    approve: str
    by: list[str] = []
    """The users and roles who may decide."""
    count: int = 1
    """How many different people have to say yes."""

    def __post_init__(self) -> None:
        Quorum.of(self.by, self.count)

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        return [
            Field("approve", "Question", "The run waits in the inbox until you decide", required=True),
            Field("by", "Who decides", "Users and roles, with commas between them. If empty, all who may", "list"),
            Field("count", "How many of them", "Each person counts once", "number"),
        ]

    @property
    def gist(self) -> str:
        return self.approve

    @property
    def fixes_following_steps(self) -> bool:
        return Quorum.of(self.by, self.count).needs_people

    async def execute(self, attempt: Attempt) -> Outcome:
        graph = attempt.run.workflow.graph
        after = {node for around in attempt.node.lineage() for node in around.downstream if node.role != "outputs"}
        following = [node.step for node in graph.nodes if node in after]
        details = {"workflow": attempt.run.target, "then": [_shown(attempt, step) for step in following]}
        question = Message(as_text(attempt.fill(self.approve)))
        plan = Plan("proceed", question, details, Quorum.of(self.by, self.count))
        return Outcome(RunState.SUCCEEDED, Message("Waits for approval"), plan=plan)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        shortage = Quorum.of(self.by, self.count).shortage(context.project.db.quick)
        return [shortage] if shortage else []


def _shown(attempt: Attempt, step: msgspec.Struct) -> dict[str, Any]:
    """A step's keys as written, with the values that are known by now. A command's text is never filled in."""
    shown = written_keys(step)
    for key in shown.keys() - {"run", "if", "steps"}:
        with suppress(KitewellError):
            shown[key] = attempt.log.mask.value(attempt.fill(shown[key]))
    return dict(shown)


KIND = Approve
