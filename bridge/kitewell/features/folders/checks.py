"""What can be wrong with a watched folder's settings: another system's path, or files that another project takes."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kitewell.core.checks import Checks, Draft
from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.messages import Message
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.features.folders.settings import FOLDERS, Folder
from kitewell.features.projects.overlaps import Shared


@dataclass(frozen=True)
class FolderSource:
    path: Path
    settings: Folder

    def shared_with(self, other: object) -> Shared | None:
        if not (isinstance(other, FolderSource) and (self._covers(other) or other._covers(self))):
            return None
        own, its = self.settings, other.settings
        if own.include and its.include and set(own.include).isdisjoint(its.include):
            return None
        removes = (own.after, its.after) != ("keep", "keep")
        return Shared(Message("the folder {path}", path=other.path), Message("file"), removes)

    @cached_property
    def _real_path(self) -> Path:
        return Path(os.path.realpath(self.path))

    def _covers(self, other: "FolderSource") -> bool:
        """Whether this folder takes the other's files. It does not take those in its own `done` folder."""
        from kitewell.features.folders.channel.names import DONE  # only now, to keep an idle bridge small

        if not other._real_path.is_relative_to(self._real_path):
            return False
        inside, settings = other._real_path.relative_to(self._real_path).parts, self.settings
        return not inside or (settings.subfolders and not (settings.after != "keep" and inside[0].lower() == DONE))


def sources(project: OpenProject) -> dict[str, FolderSource]:
    folders = FOLDERS.of(project).items()
    return {f"folders.{name}": FolderSource(project.paths.resolve(folder.path), folder) for name, folder in folders}


async def _in_settings(project: OpenProject, draft: Draft) -> list[Problem]:
    return [
        Problem(PROJECT_FILE, reason, f"folders.{name}.path")
        for name, folder in FOLDERS.of(draft).items()
        if (reason := foreign_path(folder.path))
    ]


CHECKS = Checks(settings=_in_settings)
