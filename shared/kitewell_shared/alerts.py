"""Sends an alert to the desktop or to an apprise URL. A child process does so, to keep apprise out of the server."""

import asyncio
import sys
from contextlib import suppress
from enum import Enum

SECONDS = 60


class Result(Enum):
    """The exit status of `notifier.py`."""

    SENT = 0
    FAILED = 1
    NOT_A_URL = 3


async def send(target: str, content: bytes) -> Result:
    """`content` is a line of JSON with `title` and `body`."""
    return await _run_notifier(b"%s\n%s" % (content, target.encode()))


async def is_url(target: str) -> bool:
    """Whether apprise knows this kind of URL. Nothing is sent."""
    return await _run_notifier(b"null\n%s" % target.encode()) is Result.SENT


async def _run_notifier(given: bytes) -> Result:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "kitewell_shared.notifier"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.DEVNULL,  # libraries quote the URL
    )
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS):
                await child.communicate(given)
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    return next((result for result in Result if result.value == child.returncode), Result.FAILED)
