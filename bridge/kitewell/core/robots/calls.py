"""What an operation with a `call` parameter is given. Robots' workers import this module, so it stays light."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from kitewell.core.change import Change
from kitewell.core.messages import Message
from kitewell.core.project import OpenProject

if TYPE_CHECKING:
    from kitewell.core.config.robots import RobotSettings
    from kitewell.core.engine.masking import Mask
    from kitewell.core.store.blobs import Draft


class RobotCall(Struct):
    """The attempt of a robot that an operation is called from."""

    project: OpenProject
    robot_id: str
    run_id: str
    grants: "RobotSettings"
    built_in: bool
    given_file: Path | None = None
    """What a call outside the journal, such as `inspect`, is about."""
    target: str = ""
    """The workflow or the robot whose run this is."""
    say: Callable[[str], object] = lambda _: None
    """Adds a line to the step's log."""
    show_progress: Callable[[Message], Awaitable[object]] | None = None
    mask: "Mask | None" = None
    """For all that the robot sends to the bridge, if it was given a secret."""
    drafts: list["Draft"] = []
    """Stored just before the step commits, and discarded if it does not."""
    staged: list[Callable[[Change], object]] = []
    """The writes that commit with the step."""
