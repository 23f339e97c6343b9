"""Filed copies. They leave through the outbox, and only for a folder that the robot may write to."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from msgspec import Meta

from kitewell.core.change import Change
from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.config.home import ProjectPaths
from kitewell.core.errors import Forbidden, Invalid
from kitewell.core.operations import operation
from kitewell.core.outbox.queue import enqueue
from kitewell.core.principals import ANY_ROBOT
from kitewell.core.robots.calls import RobotCall
from kitewell.features.documents import store as documents
from kitewell.formats.file_names import safe_name

if TYPE_CHECKING:  # robots' workers import this module
    from kitewell.core.config.project import ProjectSettings

MAX_DEPTH = 16


class Copy(msgspec.Struct, frozen=True):
    """The content of a delivery."""

    robot_id: str
    content_hash: str
    folders: list[str]
    stem: str
    ending: str


@operation(robots=ANY_ROBOT)
async def folder(call: RobotCall, wanted: str | None = None) -> str:
    """The full path of a folder within the robot's `write` grants, by default the first. Any other is refused."""
    return str(granted(call.project.paths, call.project.settings, call.robot_id, wanted)[1])


@operation(robots=ANY_ROBOT)
def file(change: Change, document_id: str, folder: str, path: Annotated[str, Meta(max_length=2000)]) -> None:
    """Queue a copy, which never replaces another file. `path` has forward slashes, and is relative to `folder`."""
    robot_id = change.actor.removeprefix("robot:")
    granted(change.project.paths, change.project.settings, robot_id, folder)
    *folders, name = path.split("/")
    stem, dot, ending = name.rpartition(".") if "." in name[-9:] else (name, "", "")
    if len(folders) > MAX_DEPTH or any(safe_name(part) != part for part in (*folders, stem, ending or "-")):
        raise Invalid(
            "{path!r} is not a path that every system takes, or is over {limit} folders deep.",
            path=path,
            limit=MAX_DEPTH,
        )
    document = documents.get(change.tx, document_id)
    copy = Copy(robot_id, document.content_hash, folders, stem, dot + ending)
    enqueue(change.tx, change.project, "folder", folder, f"document {document_id}", msgspec.json.encode(copy))
    change.note("document", document_id, "filed", {"folder": folder, "path": path})


def granted(paths: ProjectPaths, settings: "ProjectSettings", robot_id: str, folder: str | None) -> tuple[Path, Path]:
    """The robot's `write` grant that holds a folder, and the folder's full path. None stands for the first grant.

    Only names are compared, since a share may hang.
    """
    robot = settings.robots.get(robot_id)
    grants = robot.write if robot else []
    for path in filter(None, [*grants, folder]):
        if reason := foreign_path(path):
            raise Forbidden("Robot {robot} cannot write there. {reason}", robot=robot_id, reason=reason)
    for grant in (Path(os.path.abspath(paths.resolve(path))) for path in grants):
        wanted = Path(os.path.abspath(paths.resolve(folder))) if folder else grant
        if wanted.is_relative_to(grant):
            return grant, wanted
    if folder:
        raise Forbidden(
            "Robot {robot} may not write to {folder}. Add the folder to `robots.{robot}.write` in project.yaml.",
            robot=robot_id,
            folder=folder,
        )
    raise Forbidden(
        "Robot {robot} has no folder to file into. Add one to `robots.{robot}.write` in project.yaml.", robot=robot_id
    )
