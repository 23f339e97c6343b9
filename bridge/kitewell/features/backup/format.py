"""A backup: the home as a ZIP file with a label, encrypted as a whole under a passphrase."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, Literal

from msgspec import field

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.records import Record
from kitewell.core.store.generation import Generation
from kitewell.features.backup import archive
from kitewell.features.backup.encryption import Damaged, Decrypted, WrongPassphrase
from kitewell.features.webhooks.relay.link import Link

LABEL = "kitewell-backup.json"


class Contents(Record, frozen=True):
    made_at: datetime
    projects: list[str]
    gateway: str | None
    """The hosted one's URL."""
    left_out: dict[str, str]
    """The reason why each file was left out, by its path in the home."""
    links: dict[str, str]
    """The symbolic links that are kept as links, without what they lead to."""
    damage: dict[str, str] = {}
    """What is wrong, by path in the home. A backup with any is incomplete."""


class Inventory(Record, frozen=True):
    """Which projects a backup holds, and how new each is."""

    databases: dict[str, Generation | None]
    """By project. A backup of version 0.1 has None for each."""
    removed: list[str] = []
    """The names of the folders that removed projects were moved to."""


class Label(Record, frozen=True):
    format: Literal[1]
    contents: Contents
    bridge_id: str
    link: Link | None
    """The link to the hosted gateway, even if the bridge had it from its environment."""
    inventory: Inventory = field(default_factory=lambda: Inventory({}))

    def __post_init__(self) -> None:
        for name in self.contents.projects:  # version 0.1 wrote no inventory
            self.inventory.databases.setdefault(name, None)


@contextmanager
def opened(file: BinaryIO, passphrase: str, *, check: bool = False) -> Iterator[tuple[zipfile.ZipFile, Label]]:
    """Open a backup. With `check` every byte is verified first, and otherwise as it is read."""
    plain = Decrypted(file, passphrase)
    if check:
        plain.check()
    try:
        with zipfile.ZipFile(io.BufferedReader(plain)) as zipped:
            yield zipped, archive.read_label(zipped, LABEL, Label)
    except archive.DAMAGE as error:
        raise Damaged(str(error)) from None


def read_back(file: BinaryIO, passphrase: str) -> Label:
    """Check that a backup which was just made has reached its disk unchanged. This blocks."""
    file.seek(0)
    with opened(file, passphrase, check=True) as (_, label):
        return label


def note_losses(label: Label, replaced: Path, passphrase: str) -> None:
    """Count it as damage if this backup lacks something that is in the one it would replace."""
    try:
        with open(replaced, "rb") as file, opened(file, passphrase) as (_, earlier):
            lost = losses(earlier.inventory, label.inventory)
    except WrongPassphrase:
        label.contents.damage[replaced.name] = "It has another passphrase. If that is meant, move that backup away."
    except (KitewellError, FileNotFoundError):  # there is no backup to lose
        return
    else:
        for name, loss in lost.items():
            problem = f"{loss} {replaced.name} holds more. If that is meant, move that backup away."
            label.contents.damage.setdefault(f"state/projects/{name}/project.db", problem)


def incomplete_name(path: Path) -> Path:
    """Where an incomplete backup goes, so that it does not replace a complete one."""
    return path.with_name(f"{path.stem}.incomplete{path.suffix}")


def losses(earlier: Inventory, later: Inventory) -> dict[str, Message]:
    """By project: what the earlier backup holds, and the later one does not. A rename or a removal is no loss."""
    renamed = {new.id: new for name, new in later.databases.items() if new and name not in earlier.databases}
    removed = {folder.rsplit("-", 3)[0] for folder in later.removed if folder not in earlier.removed}
    by_name_and_id = {(name, new.id): new for name, new in later.databases.items() if new}
    found = {}
    for name, old in earlier.databases.items():
        if name in removed:
            continue
        if old:
            new = by_name_and_id.get((name, old.id)) or renamed.get(old.id)
            continues = new and new.number >= old.number
        else:
            new = later.databases.get(name)
            continues = new and not new.after_loss
        if continues:
            continue
        if name in later.databases:
            found[name] = Message("The database of project {name} has gone backwards, or was begun anew.", name=name)
        else:
            found[name] = Message("Project {name} is gone, though it was not removed.", name=name)
    return found
