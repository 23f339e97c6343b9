"""Runs the driver's process. A driver that crashes or hangs costs that process and nothing else."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress

import msgspec

from kitewell.core.engine.step import StepContext
from kitewell.core.messages import Message, decode_stored, joined
from kitewell.features.scanners.channel.messages import DriverMessage, End, Request
from kitewell_shared.ids import new_id

CLOSING_SECONDS = 5
STARTING_SECONDS = 30
"""Added to the first wait, in which Python starts and SANE looks for devices."""
_decode = msgspec.json.Decoder(DriverMessage, dec_hook=decode_stored).decode


async def ask_driver(
    context: StepContext, request: Request, on_message: Callable[[DriverMessage], object]
) -> Message | None:
    """Send a request to the driver's process. Returns what went wrong, if anything did."""
    if sys.platform == "win32":
        return Message(
            "Windows has no SANE. Let the scanner's own software scan to a folder, and add that to `folders`."
        )
    loop, scratch = asyncio.get_running_loop(), context.project.paths.scratch
    ends: list[End] = []
    rest, status = b"", None

    def read(chunk: bytes) -> None:
        nonlocal rest
        *lines, rest = (rest + chunk).split(b"\n")
        for message in map(_decode, lines):
            if isinstance(message, End):
                ends.append(message)
            if not deadline.expired():
                deadline.reschedule(loop.time() + (CLOSING_SECONDS if ends else request.profile.timeout))
            on_message(message)

    file = scratch / f"{new_id()}.scan"
    try:
        file.write_bytes(msgspec.json.encode(request, enc_hook=float))
        with suppress(TimeoutError):
            async with asyncio.timeout(STARTING_SECONDS + request.profile.timeout) as deadline:
                status = await context.processes.run(
                    [sys.executable, "-P", "-m", "kitewell.features.scanners.channel.driver"],
                    env={name: value for name, value in os.environ.items() if not name.startswith("KITEWELL_")},
                    cwd=scratch,
                    stdin=file,
                    stdout=read,
                    stderr=lambda _: None,
                )
    finally:
        file.unlink(missing_ok=True)
    if ends:
        return ends[0].problem
    if status is None:
        problem = Message("The scanner did not answer within {time}.", time=request.profile.timeout)
    elif status < 0:
        problem = Message("The scanner's driver crashed (signal {signal}).", signal=-status)
    else:
        problem = Message("The scanner's driver crashed (status {status}).", status=status)
    return joined(problem, Message("Switch the scanner off and on, and try again."))
