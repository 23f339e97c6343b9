"""Hands a run's values to a program: as variables, or in files where they do not fit."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from kitewell.core.engine.step import Attempt
from kitewell.core.errors import KitewellError
from kitewell.steps.programs.files import body_pieces, private_file, run_files
from kitewell.steps.programs.shells import Shell
from kitewell.steps.programs.variables import variables

MAX_ENTRY = 32_000 if sys.platform == "win32" else 131_071
"""The longest `NAME=value` that the system passes to a program."""
_NO_SHELL = Shell([])


class Handover(NamedTuple):
    values: dict[str, str]
    script: str
    """What to give to the shell. It stops at a failed command, and reads the values that are in files."""
    files: list[Path]
    """Those that `values` and `script` name."""


def fits_a_variable(entry: str) -> bool:
    return 4 * len(entry) <= MAX_ENTRY or len(os.fsencode(entry)) <= MAX_ENTRY


async def hand_over(
    attempt: Attempt,
    env: Mapping[str, str],
    shell: Shell = _NO_SHELL,
    script: str = "",
    seen_at: Callable[[Path], str] = str,
    fits: Callable[[str], bool] = fits_a_variable,
) -> Handover:
    """The run's values for a program. `seen_at` gives the path at which that program will find one of the files.

    A value that no variable can hold goes into a file, and the variable says so: a program never finds it empty.
    """
    values, named = variables(attempt, env), await run_files(attempt)
    has_nul = {}  # for each value that is in a file
    if attempt.run.has_large_body and "WEBHOOK_PAYLOAD_FILE" in named and "WEBHOOK_PAYLOAD" not in values:
        has_nul["WEBHOOK_PAYLOAD"] = any(b"\0" in piece for piece in body_pieces(attempt))
    for name, value in values.items():
        if "\0" not in value and fits(f"{name}={value}"):
            continue
        if not shell.dialect.uses and (name in env or name in attempt.run.workflow.env):
            raise KitewellError(
                "{name} does not fit a variable, and only sh and PowerShell can load it from a file.", name=name
            )
        if (file_variable := f"{name}_FILE") not in named:
            named[file_variable] = private_file(attempt.scratch(f"{name}.value"), os.fsencode(value))
        has_nul[name] = "\0" in value
    for name in has_nul:
        path = seen_at(named[f"{name}_FILE"])
        values[name] = f"Kitewell: {name} does not fit a variable. Read the file {path}"
        script = shell.without(script, name) if has_nul[name] else shell.loading(script, name, path)
    paths = {name: seen_at(path) for name, path in named.items()}
    return Handover(paths | values, shell.strict(script), list(named.values()))
