"""Runs git for a project's folder, with the user's own credentials and without ever asking for any."""

import asyncio
import re
from pathlib import Path
from typing import NamedTuple

from kitewell.core.engine.child import end_group
from kitewell.core.engine.tools import inherited
from kitewell.core.errors import Conflict, Unavailable

SECONDS = 300
MAX_OUTPUT = 1024 * 1024
_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh",  # the others can name a program to run
}
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Output(NamedTuple):
    text: str
    whole: bool


async def git(folder: Path, *arguments: str, login_url: str | None = None) -> str:
    return (await git_output(folder, *arguments, login_url=login_url)).text.rstrip("\n")


async def git_output(folder: Path, *arguments: str, login_url: str | None = None) -> Output:
    """What git prints, up to `MAX_OUTPUT`. Raises Conflict with git's own words if it fails.

    git uses `login_url` in place of the same URL without its password, and so does not write that into the folder.
    """
    environment = {name: value for name, value in inherited().items() if name not in _OF_ANOTHER_REPOSITORY}
    if login_url:
        environment["GIT_CONFIG_COUNT"] = str((number := int(environment.get("GIT_CONFIG_COUNT") or 0)) + 1)
        environment[f"GIT_CONFIG_KEY_{number}"] = f"url.{login_url}.insteadOf"
        environment[f"GIT_CONFIG_VALUE_{number}"] = without_password(login_url)
    try:
        child = await asyncio.create_subprocess_exec(
            *("git", "-c", "core.quotePath=false", *arguments),
            cwd=folder,
            env=environment | _ENVIRONMENT,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,  # without a terminal, ssh cannot ask either
        )
    except FileNotFoundError:
        raise Unavailable("git is not installed, or not on the bridge's PATH.") from None
    try:
        async with asyncio.timeout(SECONDS):
            output, errors = await asyncio.gather(_read(child.stdout), _read(child.stderr))
            await child.wait()
    except TimeoutError:
        raise Unavailable("git did not finish within {seconds} s.", seconds=SECONDS) from None
    finally:
        if child.returncode is None:
            end_group(child.pid)
            await child.wait()
    if child.returncode:
        lines = [line.strip() for line in errors.text.splitlines() if line.strip() and not line.startswith("hint:")]
        raise Conflict("git says: {reason}", reason=without_password(" ".join(lines))[:1000])
    return output


def without_password(text: str) -> str:
    """An HTTP URL's user may be a token too."""
    return re.sub(r"(https?://)[^/\s]+@", r"\1", text)


async def _read(stream: asyncio.StreamReader | None) -> Output:
    assert stream
    kept = bytearray()
    while chunk := await stream.read(65536):
        kept += chunk[: MAX_OUTPUT + 1 - len(kept)]
    return Output(kept[:MAX_OUTPUT].decode(errors="replace"), len(kept) <= MAX_OUTPUT)
