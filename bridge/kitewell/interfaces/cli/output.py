"""Where a command's download goes: a file that appears only when whole, or standard output."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from kitewell.interfaces.cli.session import Failure, Session

if TYPE_CHECKING:
    from kitewell_shared.files import FileDraft

output_option = click.option("--output", "-o", metavar="FILE", default="-", help="In place of standard output.")
folder_option = click.option(
    "--output", "-o", "folder", type=click.Path(file_okay=False, path_type=Path), default=".", metavar="FOLDER"
)


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Failure(f"{folder} cannot be created: {error.strerror}.") from None


def save_download(session: Session, route: str, folder: Path, name: str) -> Path:
    """Download a file into a folder, under the last part of the name that the bridge has given it."""
    with written(str((target := folder / Path(name).name).absolute())) as file:
        session.download(route, file)
    return target


def refuse_terminal(name: str) -> None:
    """Refuse to write binary output to a terminal."""
    if name == "-" and sys.stdout.isatty():
        raise click.UsageError("These bytes could upset the terminal. Give --output FILE, or use a pipe.")


@contextmanager
def written(name: str) -> Iterator[BinaryIO]:
    """Open the output for writing. The name `-` means standard output."""
    if name == "-":
        yield sys.stdout.buffer
    elif os.path.exists(name) and not os.path.isfile(name):  # a pipe or a device must not be replaced
        with _reporting(name), open(name, "wb") as file:
            yield file
    else:
        with drafted(name) as draft:
            yield draft.file


@contextmanager
def drafted(name: str) -> Iterator["FileDraft"]:
    """A file that gets its name once it is complete. Only its owner can read it, like the state that it comes from."""
    from kitewell_shared.files import drafting

    if name.endswith((os.sep, "/")) and not os.path.isdir(name):
        raise Failure(f"There is no folder {name}. Create it, or mount its share.")
    with _reporting(name), drafting(Path(name).resolve()) as draft:
        yield draft


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failure(f"{name} cannot be written: {error.strerror}.") from None
