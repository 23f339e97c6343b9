"""A watched folder."""

from typing import Literal

from kitewell.core.config.sections import Section
from kitewell.core.config.values import Duration, Name, Settings, check_folder
from kitewell.core.errors import BadValue


class Folder(Settings, frozen=True, kw_only=True):
    path: str
    settle: Duration = Duration(5)
    """How long a file must stay unchanged before it is taken."""
    poll: Duration = Duration(2)
    after: Literal["keep", "move", "delete"] = "keep"
    existing: Literal["take", "skip"] = "take"
    subfolders: bool = True
    include: list[str] = []
    exclude: list[str] = []
    marker: str | None = None
    """A file in the folder, without which it counts as unreachable."""

    def __post_init__(self) -> None:
        check_folder("path", self.path, "/mnt/scans")
        if self.poll < 0.05:
            raise BadValue("`poll` must be 50ms or more.")


FOLDERS = Section("folders", dict[Name, Folder], {})
