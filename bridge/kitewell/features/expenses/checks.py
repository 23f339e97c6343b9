"""Finds a misspelt folder in the settings of expense-intake, whose receipts would pass for suppliers' invoices."""

from kitewell.core.checks import Checks
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.device import Device
from kitewell.core.messages import Message, suggestion
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.core.robots.config import config_key, given_options
from kitewell.features.expenses.robots.expense_intake.config import Config
from kitewell.features.folders.settings import FOLDERS

_ROBOT = "expense-intake"


async def _unknown_folders(device: Device, project: OpenProject) -> list[Problem]:
    config, watched = given_options(project.engine.catalog.robot(_ROBOT), project.settings), FOLDERS.of(project)
    named = {"folders": config.folders, "cardFolders": config.card_folders} if isinstance(config, Config) else {}
    return [
        Problem(
            PROJECT_FILE,
            Message("There is no watched folder {name!r}.{hint}", name=name, hint=suggestion(name, watched)),
            config_key(_ROBOT, key),
        )
        for key, names in named.items()
        for name in names
        if name not in watched
    ]


CHECKS = Checks(setup=_unknown_folders)
