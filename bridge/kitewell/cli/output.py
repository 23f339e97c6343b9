"""Where a command's download goes: a file that appears only when whole, or standard output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from kitewell.cli.session import Failure

output_option = click.option("--output", "-o", metavar="FILE", default="-", help="In place of standard output.")


def refuse_terminal(name: str) -> None:
    """For output that is not text."""
    if name == "-" and sys.stdout.isatty():
        raise click.UsageError("These bytes could upset the terminal. Give --output FILE, or use a pipe.")


@contextmanager
def written(name: str) -> Iterator[BinaryIO]:
    """`-` is standard output. A file is readable by its owner only, as the state that it comes from is."""
    import tempfile

    if name == "-":
        yield sys.stdout.buffer
        return
    if name.endswith((os.sep, "/")) and not os.path.isdir(name):
        raise Failure(f"There is no folder {name}. Create it, or mount its share.")
    target = Path(name)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
            with open(target, "wb") as file:
                yield file
            return
        descriptor, draft = tempfile.mkstemp(dir=target.resolve().parent, prefix=".", suffix=".part")
        try:
            with open(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            os.replace(draft, target.resolve())
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"{name} cannot be written: {error.strerror}.") from None
