"""A step that runs a script: its keys, running it with the step's log, and how it ended."""

import shlex
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

from kitewell.core.config.fields import Field
from kitewell.core.config.values import Variable
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.probes import Probing
from kitewell.core.engine.step import Attempt, Outcome, StepContext
from kitewell.core.engine.templates import references
from kitewell.core.engine.tools import inherited
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message
from kitewell.core.records import RunState
from kitewell.steps.programs.handover import fits_a_variable

VARIABLES = Field(
    "env",
    "Variables",
    'One on each line, like `WHO = ${inputs.name}`. The command then uses `"$WHO"`',
    "pairs",
    box="code",
)


class Scripted(Probing, frozen=True, kw_only=True):
    """A step that gives a script to a shell, here or elsewhere."""

    run: str
    shell: str = "sh"
    dir: str | None = None
    env: dict[Variable, str] = {}

    def __post_init__(self) -> None:
        if not self.run.strip() or "\0" in self.run or not shlex.split(self.shell):
            raise BadValue("`run` needs a command, and `shell` a program.")

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        return [Field("run", "Command", box="code"), VARIABLES]

    @property
    def gist(self) -> str:
        return self.run

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        if not fits_a_variable(self.run):
            return [Message("`run` is longer than the system lets a command be. Put it into a file, and run that.")]
        return never_filled(self.run)


def never_filled(command: str | list[str]) -> list[Message]:
    if path := next(references(command), None):
        reference = f"${{{'.'.join(path)}}}"
        return [
            Message(
                '{reference} is never filled into a command. Add `env: {{VALUE: "{reference}"}}` and use "$VALUE".',
                reference=reference,
            )
        ]
    return []


def outside_name(file_name: str) -> str:
    """A name for what a step creates outside the bridge, from its `ActiveStep.file_name`."""
    return f"kitewell-{file_name}"


async def run_logged(
    attempt: Attempt,
    argv: Sequence[str],
    values: Mapping[str, str],
    *,
    cwd: Path | None = None,
    stdin: Path | None = None,
) -> int:
    """Run a program whose standard output is the step's."""
    log, cwd = attempt.log, cwd or attempt.project.paths.folder
    return await attempt.context.processes.run(
        argv, env={**inherited(), **values}, cwd=cwd, stdout=log.stdout, stderr=log.stderr, stdin=stdin
    )


def exit_outcome(attempt: Attempt, status: int) -> Outcome:
    """The outcome of a program that wrote to the attempt's log."""
    if status == 0:
        return Outcome(RunState.SUCCEEDED, Message("Done"), attempt.log.output(), exit_code=status)
    if status > 0:
        how = Message("Exited with status {status}", status=status)
    else:
        how = Message("Ended by a signal ({signal})", signal=signal.strsignal(-status))
    return Outcome(RunState.FAILED, how, attempt.log.output(), exit_code=status)
