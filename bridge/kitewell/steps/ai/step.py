"""`ai:` sends a prompt to a model that device.yaml names, and can demand JSON of a schema."""

import asyncio
import os
import re
import shutil
from typing import ClassVar

from kitewell.core.config.fields import Field
from kitewell.core.config.models import Model
from kitewell.core.config.values import Name
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.logs import MAX_OUTPUT
from kitewell.core.engine.probes import Probe, Probing
from kitewell.core.engine.step import Attempt, Outcome, StepContext
from kitewell.core.engine.tools import inherited
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message
from kitewell.core.models.client import complete, configured, require_served
from kitewell.core.records import Payload, RunState
from kitewell.formats.exact_json import as_text
from kitewell.steps.programs.files import private_file
from kitewell.steps.programs.handover import hand_over
from kitewell.steps.programs.scripts import exit_outcome

_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.S)


class Ai(Probing, frozen=True, kw_only=True):
    title: ClassVar[str] = "Ask a language model"
    has_whole_form: ClassVar[bool] = True

    ai: str
    model: Name
    system: str = ""
    schema: Payload | None = None

    def __post_init__(self) -> None:
        if not self.ai.strip():
            raise BadValue("`ai` needs a prompt.")

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        models = {name: name for name in context.project.device_settings.models}
        return [
            Field("ai", "Question", box="prose", required=True),
            Field("system", "Standing instructions", box="prose"),
            Field("model", "Model", "One from Settings, under Models", choices=models, required=True),
        ]

    @property
    def gist(self) -> str:
        return self.ai

    async def execute(self, attempt: Attempt) -> Outcome:
        model = configured(attempt.project, self.model)
        system, prompt = as_text(attempt.fill(self.system)), as_text(attempt.fill(self.ai))
        if self.schema is not None:
            from kitewell.steps.ai import answers

            wanted = answers.validator(self.schema)
            system = f"{system}\n\nAnswer with JSON alone, of this JSON Schema: {as_text(self.schema)}".lstrip()
        if model.url:
            answer = await complete(attempt.project, model, system, prompt, self.schema, attempt.log.say)
        else:
            status, answer = await _ask_agent(attempt, model, f"{system}\n\n{prompt}" if system else prompt)
            if status:
                attempt.log.say(answer)
                return exit_outcome(attempt, status)
        if len(answer.encode()) > MAX_OUTPUT:
            raise _too_large()
        if not (answer := _THOUGHTS.sub("", answer).strip()):
            raise KitewellError("The model gave an empty answer.")
        if self.schema is not None:
            try:
                answer = await asyncio.to_thread(answers.fitting_json, answer, wanted)
            except KitewellError:
                attempt.log.say(answer)
                raise
        attempt.log.stdout(answer.encode())
        output = attempt.log.output()
        attempt.log.say("")  # ends the log's line, without counting towards the output
        if output is None:  # it has grown by being written again as JSON
            raise _too_large()
        return Outcome(RunState.SUCCEEDED, Message("Done"), output)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        if not (model := configured(context.project, self.model)).url:
            _agent(model)
        if self.schema is not None:
            from kitewell.steps.ai import answers

            answers.validator(self.schema)
        return []

    def probe(self) -> Probe:
        return Probe(Message("The model {name}", name=self.model), _try, (self.model,))


def _too_large() -> KitewellError:
    return KitewellError("The model's answer is above {size} MiB.", size=MAX_OUTPUT // 1024**2)


def _agent(model: Model) -> list[str]:
    program, *arguments = model.argv
    if not (path := shutil.which(os.path.expanduser(program))):
        raise KitewellError("The model's command {program!r} is not installed, or not on the PATH.", program=program)
    return [os.path.abspath(path), *arguments]


async def _ask_agent(attempt: Attempt, model: Model, prompt: str) -> tuple[int, str]:
    answer = bytearray()
    status = await attempt.context.processes.run(
        _agent(model),
        env=inherited() | (await hand_over(attempt, {})).values,
        cwd=attempt.project.paths.folder,
        stdout=lambda chunk: answer.extend(chunk if len(answer) <= MAX_OUTPUT else b""),
        stderr=attempt.log.stderr,
        stdin=private_file(attempt.scratch("prompt"), prompt.encode(errors="replace")),
    )
    return status, answer.decode(errors="replace")


async def _try(context: StepContext, name: str) -> None:
    if (model := configured(context.project, name)).url:
        await require_served(context.project, model)


KIND = Ai
