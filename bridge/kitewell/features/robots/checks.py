"""What `kitewell check` finds in robots' code, manifests, config and granted paths."""

import ast
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from kitewell.core.checks import Checks, Draft
from kitewell.core.config.event_filters import name_matches
from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.config.project_files import MANIFEST, PROJECT_FILE
from kitewell.core.config.workflow import Workflow
from kitewell.core.device import Device
from kitewell.core.engine.catalog import RobotEntry
from kitewell.core.events import known_events
from kitewell.core.messages import Message, suggestion
from kitewell.core.project import OpenProject
from kitewell.core.records import Problem
from kitewell.core.robots.config import config_key, config_problem


async def _in_settings(project: OpenProject, draft: Draft) -> list[Problem]:
    robots, problems = project.engine.catalog.robots, []
    for robot_id, entry in draft.settings.robots.items():
        if robot_id in robots and (problem := config_problem(robots[robot_id], draft.settings)):
            problems.append(problem)
        reasons = filter(None, map(foreign_path, entry.write))
        problems += [Problem(PROJECT_FILE, reason, f"robots.{robot_id}.write") for reason in reasons]
    return problems


async def _in_setup(device: Device, project: OpenProject) -> list[Problem]:
    robots, problems = project.engine.catalog.robots, list[Problem]()
    for robot in robots.values():
        if not (robot.built_in or robot.manifest.command):
            problems += _syntax_problems(robot.folder)
        problems += _unfillable_inputs(robot)
    for robot_id, entry in project.settings.robots.items():
        if robot_id not in robots:
            message = Message("There is no such robot.{hint}", hint=suggestion(robot_id, robots))
            problems.append(Problem(PROJECT_FILE, message, f"robots.{robot_id}"))
            continue
        if not robots[robot_id].built_in:  # its code may still read an undeclared key, so that stops no run
            declared = robots[robot_id].manifest.config
            for name in (name for name in entry.config if name not in declared):
                message = Message("Unknown key.{hint}", hint=suggestion(name, declared))
                problems.append(Problem(PROJECT_FILE, message, config_key(robot_id, name)))
        problems += _missing_paths(project, robot_id)
    return problems


def _in_workflow(project: OpenProject, path: str, workflow: Workflow) -> list[Problem]:
    robots, problems = project.engine.catalog.robots, []
    for robot_id in workflow.robot_ids():
        if robot_id in robots and (problem := config_problem(robots[robot_id], project.settings)):
            problems.append(problem)
        problems += _missing_paths(project, robot_id)
    return problems


def _syntax_problems(folder: Path) -> list[Problem]:
    file = f"robots/{folder.name}/robot.py"
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse((folder / "robot.py").read_bytes())
    except FileNotFoundError:  # listed as not implemented
        pass
    except (SyntaxError, OSError, ValueError, RecursionError, MemoryError) as error:
        message = Message("Python cannot read this: {reason}.", reason=getattr(error, "msg", error))
        return [Problem(file, message, line=getattr(error, "lineno", None))]
    return []


def _unfillable_inputs(robot: RobotEntry) -> Iterator[Problem]:
    required = [name for name, declared in robot.manifest.inputs.items() if not declared.optional]
    for event, known in known_events().items():
        if any(name_matches(trigger, event) for trigger in robot.manifest.triggers):
            for name in (name for name in required if name not in known.payload):
                message = Message(
                    "The event {event} has no {name!r} to fill that input with. Make it optional.",
                    event=event,
                    name=name,
                )
                yield Problem(f"robots/{robot.folder.name}/{MANIFEST}", message, "triggers")


def _missing_paths(project: OpenProject, robot_id: str) -> Iterator[Problem]:
    grants = project.engine.catalog.robot_settings(robot_id)
    for kind, given in (("read", grants.read), ("write", grants.write)):
        for path in map(project.paths.resolve, given):
            if not os.path.exists(path):
                message = Message("{path} does not exist, so it cannot be granted. Create it.", path=path)
                yield Problem(PROJECT_FILE, message, f"robots.{robot_id}.{kind}")


CHECKS = Checks(settings=_in_settings, setup=_in_setup, workflow=_in_workflow)
