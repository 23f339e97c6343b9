"""Finds the rules for invoices' approvals that the project's users cannot meet."""

from kitewell.core.checks import Checks
from kitewell.core.config.project_files import PROJECT_FILE
from kitewell.core.config.reading import BrokenFile
from kitewell.core.device import Device
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.core.robots.config import config_key
from kitewell.features.invoices import approving


async def _unmet_rules(device: Device, project: OpenProject) -> list[Problem]:
    try:
        rules = approving.rules_of(project)
    except BrokenFile:  # the check of the robots' settings names that
        return []
    return [
        Problem(PROJECT_FILE, shortage, f"{config_key(approving.ROBOT)}.approvals[{index}]")
        for index, rule in enumerate(rules)
        if (shortage := rule.quorum.shortage(project.db.quick))
    ]


CHECKS = Checks(setup=_unmet_rules)
