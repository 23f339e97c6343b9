"""`respond:` answers the sender of the run's webhook, if it still waits at the gateway."""

from typing import Any, ClassVar

from kitewell.core.config.fields import WITH_REFERENCES, Field
from kitewell.core.config.webhook import Reply
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine import journal
from kitewell.core.engine.step import Action, Attempt, Outcome, StepContext
from kitewell.core.errors import Unavailable
from kitewell.core.messages import Message, joined
from kitewell.core.project import OpenProject
from kitewell.core.records import RunState
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.formats.exact_json import as_text, map_text


class Respond(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Answer the sender"
    has_whole_form: ClassVar[bool] = True

    respond: Reply

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        return [
            Field("respond.text", "Text", "Such as ${steps.ID.output}", box="prose"),
            Field("respond.json", "Or JSON", 'Such as {"text": "${steps.ID.output}"}', "value", box="code"),
            Field("respond.status", "Status", "200 by default", "value", attributes=WITH_REFERENCES),
        ]

    @property
    def gist(self) -> str:
        return self.respond.text or as_text(self.respond.status if self.respond.json is None else self.respond.json)

    async def execute(self, attempt: Attempt) -> Outcome:
        """The step succeeds also if no one waits: the sender has had the hook's `else`, and the run goes on."""
        project, masked = attempt.project, False
        assert isinstance(project, OpenProject)

        def mask(text: str) -> str:
            nonlocal masked
            masked |= (shown := attempt.log.mask.distinct.text(text)) != text
            return shown

        def fill(template: Any) -> Any:
            return map_text(attempt.fill(template), mask, keys=True)

        answer, senders = self.respond.answer(fill), project.device.part(Relay).senders
        run_id, parent = attempt.run.id, attempt.run.parent
        while parent and not senders.waits_for(run_id):  # a called workflow answers for its caller
            run_id, parent = parent, journal.run_row(project.db.quick, parent)["parent"]
        try:
            answered = await senders.answer(run_id, answer)
        except Unavailable as error:
            return _ended(joined(Message("The answer may not have reached the gateway."), error.message), False)
        if not answered:
            return _ended(Message("No sender was waiting for an answer"), False)
        if masked:
            return _ended(Message("The gateway took the answer, with *** in place of a secret"), True)
        return _ended(Message("The gateway took the answer for the waiting sender"), True)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        if (hook := workflow.on.hook) and not hook.responding:
            return [Message("No sender waits for this answer. Add `respond: true` to `on.webhook`.")]
        return []


def _ended(summary: Message, answered: bool) -> Outcome:
    return Outcome(RunState.SUCCEEDED, summary, as_text({"answered": answered}))


KIND = Respond
