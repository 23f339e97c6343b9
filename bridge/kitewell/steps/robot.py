"""`robot:` runs a robot. A robot that starts by itself is a run with this one step."""

from dataclasses import replace
from typing import ClassVar

from kitewell.core.config.fields import WITH_REFERENCES, Field
from kitewell.core.config.values import Duration, Name
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.step import Action, Attempt, Outcome, StepContext
from kitewell.core.engine.templates import placeholders
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message, suggestion
from kitewell.core.records import Payload


class Robot(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Run a robot"
    has_whole_form: ClassVar[bool] = True

    robot: Name
    inputs: Payload = {}

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        from kitewell.features.robots.forms import input_fields  # it imports the console

        robot = context.catalog.robots.get(robot_id)
        return [replace(field, attributes=WITH_REFERENCES) for field in input_fields(robot)] if robot else []

    async def execute(self, attempt: Attempt) -> Outcome:
        robot = attempt.context.catalog.robot(self.robot)
        if robot.problem:
            raise KitewellError(robot.problem.with_place())
        run = attempt.context.robots.run
        if attempt.run.kind == "robot":
            return await run(robot, attempt.run.inputs, attempt)
        inputs, mask = attempt.fill(self.inputs), attempt.log.mask.distinct
        from_steps = [] if mask.is_empty else [name for name, text in self.inputs.items() if _reads_results(text)]
        masked = inputs | {name: mask.value(inputs[name]) for name in from_steps}
        if masked == inputs:
            return await run(robot, inputs, attempt)
        attempt.log.say("[An input holds a secret. Whatever the robot stores has *** in its place.]")
        if robot.built_in:  # it has no use for a secret, and could cut or change one so that no mask finds it
            return await run(robot, masked, attempt)
        return await run(robot, inputs, attempt, mask)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        robot = context.catalog.robot(self.robot)
        declared, problems = robot.manifest.inputs, []
        if robot.problem:
            problems.append(Message("{file} is broken.", file=robot.problem.file))
        if refusal := context.robots.refusal(robot):
            problems.append(refusal)
        for name, input in declared.items():
            if not input.optional and name not in self.inputs:
                problems.append(Message("Robot {id} needs the input {name!r}.", id=self.robot, name=name))
        for name in self.inputs.keys() - declared:
            hint = suggestion(name, declared)
            problems.append(Message("Robot {id} has no input {name!r}.{hint}", id=self.robot, name=name, hint=hint))
        return problems

    def time_limit(self, context: StepContext, workflow: Workflow) -> Duration | None:
        own = context.catalog.robot_settings(self.robot).timeout
        return workflow.timeout(self) if self.timeout is not None or own is None else own or None

    def repeats(self, catalog: Catalog, workflow: Workflow) -> bool:
        robot = catalog.robots.get(self.robot)
        return super().repeats(catalog, workflow) and not (robot and robot.manifest.on_interrupt == "hold")


def _reads_results(template: object) -> bool:
    """Whether a value can come from a step's output, as a loop's item can."""
    return any(path[0] in ("steps", "item") for each in placeholders(template) for path in each.paths)


KIND = Robot
