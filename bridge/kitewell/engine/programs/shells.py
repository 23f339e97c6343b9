"""How each shell takes a script, and how it loads a variable that is too long to inherit."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple

Loader = Callable[[str, str], str]
"""Gives the start of a script that sets the variable of this name from the file at this path."""


def _posix_load(name: str, path: str) -> str:
    return f"{name}=$(cat {shlex.quote(path)}; printf x); {name}=${{{name}%x}}; "


def _powershell_load(name: str, path: str) -> str:
    quoted = path.replace("'", "''")
    return f"${name} = [IO.File]::ReadAllText('{quoted}'); "


_SHELLS: dict[str, tuple[tuple[str, ...], Loader | None]] = {
    **dict.fromkeys(("sh", "bash", "dash", "zsh", "ksh", "ash"), (("-c",), _posix_load)),
    **dict.fromkeys(("powershell", "pwsh"), (("-NoProfile", "-NonInteractive", "-Command"), _powershell_load)),
    **dict.fromkeys(("node", "perl", "ruby"), (("-e",), None)),
    "cmd": (("/c",), None),
}


class Shell(NamedTuple):
    argv: list[str]
    """The script follows as one more argument."""
    load: Loader | None


def shell_of(program: str, *options: str) -> Shell:
    flags, load = _SHELLS.get(PurePath(program).stem.lower(), (("-c",), None))
    return Shell([program, *options, *(flag for flag in flags if flag not in options)], load)


@cache
def local_shell(shell: str, folder: Path) -> Shell:
    """`shell` may be a path from the project's `folder`, also with spaces in it."""

    def placed(program: str) -> str:
        return str(folder / os.path.expanduser(program)) if os.path.dirname(program) else program

    whole = shutil.which(placed(shell))
    program, *options = [shell] if whole else shlex.split(shell, posix=sys.platform != "win32")
    return shell_of(shutil.which(placed(program)) or placed(program), *options)
