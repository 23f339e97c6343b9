"""The catalogue of robots."""

from kitewell.core.config.robots import Category
from kitewell.core.engine.catalog import RobotEntry
from kitewell.core.messages import Message
from kitewell.core.operations import ANY_RUNNABLE, Route, operation
from kitewell.core.principals import DEVICE_OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Payload, Problem, Record
from kitewell.core.robots.config import config_problem, default_config


class Agent(Record, frozen=True):
    """A robot's manifest, and how it stands in this project."""

    id: str
    name: str
    category: Category
    description: str
    version: str | None
    functions: list[str]
    triggers: list[str]
    inputs: dict[str, str]
    config: Payload
    """With the project's overrides."""
    command: list[str]
    needs_setup: bool
    implemented: bool
    built_in: bool
    enabled: bool
    triggers_on: bool
    """Whether events start it."""
    refusal: Message | None
    """Why it would decline any run."""
    problem: Problem | None


@operation("agents.view", Route("GET", "/agents"), about=ANY_RUNNABLE)
async def list_agents(project: OpenProject, principal: Principal = DEVICE_OWNER) -> list[Agent]:
    """Every robot's manifest, by id."""
    await project.refresh()
    return [
        _agent(project, robot) for id, robot in sorted(project.engine.catalog.robots.items()) if principal.reaches(id)
    ]


@operation("agents.view", Route("GET", "/agents/{id}"))
async def get_agent(project: OpenProject, *, id: str) -> Agent:
    """One robot's manifest."""
    await project.refresh()
    return _agent(project, project.engine.catalog.robot(id))


def _agent(project: OpenProject, robot: RobotEntry) -> Agent:
    engine = project.engine
    catalog, manifest = engine.catalog, robot.manifest
    settings = catalog.robot_settings(manifest.id)
    return Agent(
        id=manifest.id,
        name=manifest.name,
        category=manifest.category,
        description=manifest.description,
        version=manifest.version,
        functions=manifest.functions,
        triggers=manifest.triggers,
        inputs={name: str(declared) for name, declared in manifest.inputs.items()},
        config=default_config(robot) | settings.config,
        command=manifest.command,
        needs_setup=manifest.needs_setup,
        implemented=robot.implemented,
        built_in=robot.built_in,
        enabled=settings.enabled,
        triggers_on=catalog.triggers_on(manifest),
        refusal=engine.robots.refusal(robot),
        problem=robot.problem or config_problem(robot, project.settings),
    )
