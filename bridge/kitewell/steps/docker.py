"""`docker:` runs a command in an image, through the CLI of Docker or Podman."""

import asyncio
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta

from kitewell.core.config.values import Settings
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.probes import Probe
from kitewell.core.engine.step import Attempt, Outcome, StepContext
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message
from kitewell.steps.programs import containers
from kitewell.steps.programs.files import private_file
from kitewell.steps.programs.handover import fits_a_variable, hand_over
from kitewell.steps.programs.scripts import Scripted, exit_outcome, never_filled, outside_name, run_logged
from kitewell.steps.programs.shells import Shell, shell_of
from kitewell.steps.programs.variables import identity

Image = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.:/@-]*\Z", description="an image's name, like alpine:3")]

FILES = "/kitewell"
"""Where the container finds the payload or the document."""
_ENGINE_FAILED = 125
_LINE = re.compile(r"""(?!["'])[^\r\n]{0,8000}""")
"""What every reader of an --env-file leaves as it is."""


class Mount(Settings, frozen=True, kw_only=True):
    source: str
    target: str
    options: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"((?:[A-Za-z]:(?=[\\/].*:/))?[^:]+):(/[^:]*)(?::([\w,]+))?", text)
        if not match or "${" in text:
            raise BadValue(
                "Expected a path here and one in the container, like ./data:/data:ro, not {text!r}.", text=text
            )
        return cls(source=match[1], target=match[2], options=match[3] or "")


class Docker(Scripted, frozen=True, kw_only=True):
    title: ClassVar[str] = "Run a container"

    docker: Image
    run: str = ""
    args: list[str] = []
    """For the image's own entry point, in place of `run`."""
    mounts: list[Mount] = []
    network: str | None = None
    user: str | None = None
    pull: Literal["never", "missing", "always"] = "never"
    engine: Literal["docker", "podman"] | None = None

    def __post_init__(self) -> None:
        if self.run:
            super().__post_init__()
            if self.args:
                raise BadValue("Give either `run`, for a shell, or `args`, for the image's own entry point.")

    async def execute(self, attempt: Attempt) -> Outcome:
        context, name = attempt.context, outside_name(attempt.step.file_name)
        engine = await containers.remove_container(context, self.engine, name)
        arguments, values = await self._arguments(attempt)
        try:
            status = await run_logged(attempt, [engine, "run", "--name", name, *arguments], values)
        except asyncio.CancelledError:
            try:
                await containers.remove_container(context, engine, name)
            except KitewellError as error:
                attempt.log.say(f"The container {name} may still run. {error}")
            raise
        if status:  # the CLI may have ended before the container
            await containers.remove_container(context, engine, name)
        if status == _ENGINE_FAILED and self.pull == "never":
            await containers.require_image(context, engine, self.docker)
        return exit_outcome(attempt, status)

    async def clear_up(self, context: StepContext, file_name: str) -> None:
        await containers.remove_container(context, self.engine, outside_name(file_name))

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        problems = never_filled([self.run, *self.args])
        try:
            containers.installed(self.engine)
            self._volumes(context)
        except KitewellError as error:
            problems.append(error.message)
        return problems

    def probe(self) -> Probe:
        return Probe(
            Message("The container engine"), _try, (self.engine, self.docker if self.pull == "never" else None)
        )

    async def _arguments(self, attempt: Attempt) -> tuple[list[str], dict[str, str]]:
        """What follows `docker run`, and the variables for that process."""
        shell = shell_of(*shlex.split(self.shell)) if self.run else Shell([])
        values, script, files = await hand_over(
            attempt, self.env, shell, self.run, lambda p: f"{FILES}/{p.name}", _fits
        )
        # In a file, PATH or DOCKER_HOST cannot steer the CLI itself. What no line can hold, it passes on by name.
        by_name = {name: value for name, value in values.items() if not _LINE.fullmatch(value)}
        lines = "".join(f"{name}={value}\n" for name, value in values.items() if name not in by_name)
        volumes = [*self._volumes(attempt.context), *([f"{_gathered(attempt, files)}:{FILES}:ro,z"] if files else [])]
        options = {"workdir": self.dir, "network": self.network, "user": self.user, "pull": self.pull}
        arguments = [
            *("--rm", "--stop-timeout=0", f"--env-file={private_file(attempt.scratch('env'), lines.encode())}"),
            *(f"--env={name}" for name in by_name),
            *(f"--volume={volume}" for volume in volumes),
            *(f"--{option}={value}" for option, value in options.items() if value),
            *(f"--entrypoint={program}" for program in shell.argv[:1]),
            self.docker,
            *([*shell.argv[1:], script] if self.run else self.args),
        ]
        return arguments, by_name | identity(attempt)

    def _volumes(self, context: StepContext) -> list[str]:
        volumes = []
        for mount in self.mounts:
            if not (source := context.project.paths.resolve(mount.source)).exists():
                raise KitewellError("{source} does not exist, so it cannot be mounted. Create it.", source=source)
            volumes.append(f"{source.resolve()}:{mount.target}:{mount.options or 'rw'}")
        return volumes


def _fits(entry: str) -> bool:
    """Whether a value can be passed as a variable.

    An engine stores those as JSON, which alters bytes that are not UTF-8.
    """
    return fits_a_variable(entry) and entry.encode(errors="replace") == os.fsencode(entry)


def _gathered(attempt: Attempt, files: list[Path]) -> Path:
    """One folder that any user in the container can read. On this side, the state folder keeps others out."""
    folder = attempt.scratch("files")
    folder.mkdir()
    folder.chmod(0o755)
    for file in files:
        Path(shutil.move(file, folder)).chmod(0o644)
    return folder


async def _try(context: StepContext, wanted: str | None, image: str | None) -> None:
    engine = await containers.remove_container(context, wanted, outside_name("check-1"))
    if image:
        await containers.require_image(context, engine, image)


KIND = Docker
