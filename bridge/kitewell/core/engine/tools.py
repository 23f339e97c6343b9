"""The environment of the programs that the bridge starts, and short commands of its own such as `docker ps`."""

import asyncio
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kitewell.core.engine.step import StepContext
from kitewell.core.errors import Unavailable

TOOL_SECONDS = 25
_OURS = ("KITEWELL_", "WEBHOOK_PAYLOAD", "WEBHOOK_HEADERS", "WEBHOOK_QUERY", "WEBHOOK_EVENT")
"""The prefixes of the variables that are Kitewell's own settings, or that only a run may set."""
_PASSED_ON = ("KITEWELL_HOME", "KITEWELL_BROWSER")
STEP_VARIABLES = (
    *_PASSED_ON,
    *("KITEWELL_RUN_ID", "KITEWELL_STEP", "KITEWELL_ATTEMPT", "KITEWELL_TRIGGER", "KITEWELL_PROJECT"),
    *("KITEWELL_EVENT", "KITEWELL_DOCUMENT_FILE", "KITEWELL_INPUTS", "KITEWELL_SCHEDULED_AT"),
    *("KITEWELL_EVENT_FILE", "KITEWELL_INPUTS_FILE"),
    *("KITEWELL_STEP_KEY", "KITEWELL_ITEM", "KITEWELL_ITEM_FILE", "KITEWELL_INDEX"),
)
"""Every `KITEWELL_` variable that a step can have without its workflow setting it."""


@cache
def inherited() -> dict[str, str]:
    """The bridge's environment, less Kitewell's own settings, among which are keys and a database's password."""
    values = {name: value for name, value in os.environ.items() if name in _PASSED_ON or not name.startswith(_OURS)}
    if home := values.get("KITEWELL_HOME"):  # a step runs in another folder, and its `kitewell` must find this home
        values["KITEWELL_HOME"] = os.path.abspath(os.path.expanduser(home))
    return values


class Reply(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def complaint(self) -> str:
        return last_line(self.errors) or f"exit status {self.status}"


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip().rstrip(".")[:300]


async def ask_tool(context: StepContext, argv: Sequence[str], stdin: Path | None = None) -> Reply:
    output, errors, cwd = bytearray(), bytearray(), context.project.paths.state
    try:
        async with asyncio.timeout(TOOL_SECONDS):
            status = await context.processes.run(
                argv, env=inherited(), cwd=cwd, stdout=output.extend, stderr=errors.extend, stdin=stdin
            )
    except TimeoutError:
        raise Unavailable(
            "{name} did not answer within {seconds} s.", name=Path(argv[0]).name, seconds=TOOL_SECONDS
        ) from None
    return Reply(status, output.decode(errors="replace"), errors.decode(errors="replace"))
