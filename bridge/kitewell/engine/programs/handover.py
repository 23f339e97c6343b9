"""Hands a run's values to a program: as variables, or in files where they do not fit."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from kitewell.engine.programs.private import private_file
from kitewell.engine.programs.shells import Loader
from kitewell.engine.programs.variables import files, variables
from kitewell.engine.step import Attempt
from kitewell.model import KitewellError

MAX_ENTRY = 32_000 if sys.platform == "win32" else 131_071
"""The longest `NAME=value` that the system passes to a program."""


class Handover(NamedTuple):
    values: dict[str, str]
    prelude: str
    """Goes before the script, and loads the variables that `values` could not hold."""
    files: list[Path]
    """Those that `values` and `prelude` name."""


def fits_a_variable(entry: str) -> bool:
    return 4 * len(entry) <= MAX_ENTRY or len(os.fsencode(entry)) <= MAX_ENTRY


async def hand_over(
    attempt: Attempt,
    env: Mapping[str, str],
    load: Loader | None,
    seen_at: Callable[[Path], str] = str,
    fits: Callable[[str], bool] = fits_a_variable,
) -> Handover:
    """The run's values for a program. `seen_at` gives the path at which that program will find one of the files."""
    values, prelude, named = variables(attempt, env), "", await files(attempt)
    paths = list(named.values())
    for name in [name for name, value in values.items() if not fits(f"{name}={value}")]:
        value = values.pop(name)
        if load:
            paths.append(private_file(attempt.scratch(f"{name}.value"), os.fsencode(value)))
            prelude += load(name, seen_at(paths[-1]))
        elif name != "WEBHOOK_PAYLOAD":  # the program has WEBHOOK_PAYLOAD_FILE
            raise KitewellError(f"{name} does not fit a variable, and only sh and PowerShell can load it from a file.")
    return Handover(values | {name: seen_at(path) for name, path in named.items()}, prelude, paths)
