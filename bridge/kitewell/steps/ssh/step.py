"""`ssh:` runs a command on another machine, whose key the owner has approved."""

import asyncio
import shlex
from collections.abc import Sequence
from typing import ClassVar

from kitewell.core.config.values import Name
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.probes import Probe
from kitewell.core.engine.step import Attempt, Outcome, StepContext
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message
from kitewell.features.ssh.hosts import Target
from kitewell.steps.programs.handover import hand_over
from kitewell.steps.programs.scripts import Scripted, exit_outcome, outside_name, run_logged
from kitewell.steps.programs.shells import shell_of
from kitewell.steps.programs.variables import identity
from kitewell.steps.ssh import remote
from kitewell.steps.ssh.client import Login


class Ssh(Scripted, frozen=True, kw_only=True):
    title: ClassVar[str] = "Run a command on another machine"

    ssh: Target
    key: str | None = None
    key_secret: Name | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.key and self.key_secret:
            raise BadValue("Give either `key`, a file, or `key_secret`, the name of a secret.")

    @property
    def login(self) -> Login:
        return Login(self.ssh, self.key, self.key_secret)

    async def execute(self, attempt: Attempt) -> Outcome:
        folder, shell = f"/tmp/{outside_name(attempt.step.file_name)}", shell_of(*shlex.split(self.shell))
        with self.login.client(attempt.project) as client:
            handover = await hand_over(attempt, self.env, shell, self.run, lambda path: f"{folder}/{path.name}")
            argv = [*shell.argv, handover.script]
            sent = await asyncio.to_thread(remote.run_input, client.folder / "run", handover, argv, self.dir)
            try:
                command = [*client.argv, remote.command(folder, "run")]
                status = await run_logged(attempt, command, identity(attempt), stdin=sent)
            except asyncio.CancelledError:
                try:
                    stop = remote.stop_input(client.folder / "stop")
                    await client.ask(attempt.context, remote.command(folder, "stop"), stop)
                except KitewellError as error:
                    attempt.log.say(f"The command may run until {self.ssh.address} misses the connection. {error}")
                raise
            client.raise_own_failure(status)
        return exit_outcome(attempt, status)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        problems = await super().check(context, workflow)
        try:
            self.login.require(context.project)
        except KitewellError as error:
            problems.append(error.message)
        return problems

    def probe(self) -> Probe:
        return Probe(
            Message("The host {host}", host=self.ssh.address), _try, (self.login, shlex.split(self.shell)[0], self.dir)
        )

    def secret_names(self) -> Sequence[str]:
        return [self.key_secret] if self.key_secret else []


async def _try(context: StepContext, login: Login, shell: str, directory: str | None) -> None:
    with login.client(context.project) as client:
        await client.ask(context, "exec sh", remote.trial_input(client.folder / "trial", shell, directory))


KIND = Ssh
