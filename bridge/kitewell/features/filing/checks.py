"""What `kitewell check` finds in the settings of doc-archive."""

from kitewell.core.checks import Checks, Draft
from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.errors import Forbidden
from kitewell.core.project import Project
from kitewell.core.records import Problem
from kitewell.features.filing.copies import granted

_ROBOT = "doc-archive"


async def _archive_problems(project: Project, draft: Draft) -> list[Problem]:
    """The problems that would keep doc-archive from filing anything with these settings."""
    robot = draft.settings.robots.get(_ROBOT)
    if not (robot and robot.enabled) or any(map(foreign_path, robot.write)):  # each robot's grants are checked anyway
        return []
    folder = robot.config.get("folder")
    try:
        granted(project.paths, draft.settings, _ROBOT, str(folder) if folder else None)
    except Forbidden as error:
        return [Problem(PROJECT_FILE, error.message, f"robots.{_ROBOT}.{'config.folder' if folder else 'write'}")]
    return []


CHECKS = Checks(settings=_archive_problems)
