"""`workflow:` starts a run of another workflow, and waits for it. That run's `outputs` are the step's output."""

from collections.abc import Collection
from typing import ClassVar

from kitewell.core.config.fields import Field
from kitewell.core.config.inputs import Signature
from kitewell.core.config.steps import MAX_CALL_DEPTH
from kitewell.core.config.values import Duration, Name
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine import journal
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.step import Action, Attempt, Call, Outcome, StepContext
from kitewell.core.errors import Invalid, KitewellError
from kitewell.core.messages import Message
from kitewell.core.records import Payload, RunState


class CallStep(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Run another workflow"
    has_whole_form: ClassVar[bool] = True
    gives_json: ClassVar[bool] = True

    workflow: Name
    inputs: Payload = {}

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        return [
            Field("workflow", "Workflow", choices={id: id for id in context.catalog.workflows}, required=True),
            Field("inputs", "Inputs", "One on each line, like `target = ${inputs.target}`", "values", box="code"),
        ]

    @property
    def gist(self) -> str:
        return self.workflow

    async def execute(self, attempt: Attempt) -> Outcome:
        callers = journal.lineage(attempt.project.db.quick, attempt.run.id)
        if self.workflow in callers:
            circle = " → ".join([*callers[callers.index(self.workflow) :], self.workflow])
            return _refused(Message("These workflows call each other in a circle: {circle}.", circle=circle))
        if len(callers) > MAX_CALL_DEPTH:
            return _refused(Message("Calls of workflows can be nested {limit} deep.", limit=MAX_CALL_DEPTH))
        signature = Signature(self.workflow, self._callee(attempt.context).inputs)
        inputs = attempt.fill(self.inputs)
        try:
            inputs = signature.checked_inputs(inputs)
        except Invalid as error:
            return _refused(error.message)
        if attempt.log.mask.distinct.value(inputs) != inputs:
            return _refused(
                Message("An input holds a secret. Name it in the `secrets` of {id} instead.", id=self.workflow)
            )
        until = attempt.project.clock.now() + self.timeout if self.timeout else None
        summary = Message("Waits for its run of {workflow}", workflow=self.workflow)
        return Outcome(RunState.SUCCEEDED, summary, then=Call(self.workflow, inputs, until))

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        self._callee(context)
        return []

    def output_fields(self, catalog: Catalog) -> Collection[str] | None:
        entry = catalog.workflows.get(self.workflow)
        return entry.workflow.outputs if entry and entry.workflow else None

    def _callee(self, context: StepContext) -> Workflow:
        """Raises if there is no such workflow. While its file is broken, its run is held like any other."""
        entry = context.catalog.workflow(self.workflow)
        if entry.workflow is None:
            raise KitewellError("{file} is broken.", file=entry.path)
        return entry.workflow

    def time_limit(self, context: StepContext, workflow: Workflow) -> Duration | None:
        return None

    def repeats(self, catalog: Catalog, workflow: Workflow) -> bool:
        return True


def _refused(why: Message) -> Outcome:
    return Outcome(RunState.FAILED, why, final=True)


KIND = CallStep
