"""What each role may do, and the principal that a user or a token acts as. `docs/permissions.md` is made from this."""

from functools import cache

from kitewell.core import users
from kitewell.core.device import Device
from kitewell.core.features import features
from kitewell.core.principals import (
    BOOKS,
    DECIDE,
    OPERATE,
    OWN_TASKS,
    OWNER,
    PROJECT_OWNER,
    SETTINGS,
    SOME_WORKFLOW,
    STATUS,
    Principal,
    actor_of,
)
from kitewell.core.project import OpenProject
from kitewell.core.store.tokens import Token
from kitewell.core.users import Role, User
from kitewell.core.visibility import robot_reads

_BOOKKEEPING_TOPICS = ("documents", "invoices", "payments", "contacts", "datev", "tasks")
_BOOKKEEPING_ROBOTS = ("documents", "finance", "crm", "analytics")
"""The categories of built-in robots that a bookkeeper may run, if they may also read the robot's results."""
_PROJECT_WIDE = {SETTINGS, OPERATE, STATUS}
"""These reach every workflow, so someone who is limited to some has none of them."""


@cache
def permissions_of(role: Role) -> frozenset[str]:
    match role:
        case "owner":
            return frozenset({PROJECT_OWNER})
        case "operator":
            running = ("agents.view", "agents.run", "events:write", "workflows:write")
            return frozenset({*running, STATUS, OPERATE, SETTINGS, OWN_TASKS})
        case "bookkeeper":
            topics = (f"{topic}:{right}" for topic in _BOOKKEEPING_TOPICS for right in ("read", "write"))
            return frozenset({*topics, "calendar:read", "agents.view", "agents.run", DECIDE, BOOKS})
        case "approver":
            return frozenset({DECIDE, OWN_TASKS})
        case "viewer":
            return frozenset(
                {*(f"{each.topic}:read" for each in features().values() if each.topic), "agents.view", STATUS}
            )


def as_user(project: OpenProject, user: User) -> Principal:
    permissions, only = permissions_of(user.role), frozenset(user.only) if user.only else None
    if only:
        permissions -= _PROJECT_WIDE
    if "agents.view" in permissions and (only or user.role != "bookkeeper"):
        permissions |= {SOME_WORKFLOW}
    if user.role == "owner" and _owns_every_project(project.device, user.name):
        permissions |= {OWNER}
    runnables = only or (_bookkeeping_robots(project) if user.role == "bookkeeper" else None)
    return Principal(actor_of(user.name), permissions, project.name, user.name, user.role, only, runnables)


def as_token(project: OpenProject, token: Token) -> Principal:
    """A user's token has what both its scopes and the user's present role allow."""
    scopes, only = frozenset(token.scopes), frozenset(token.only) if token.only else None
    if token.user is None:
        return Principal(f"token:{token.name}", scopes, project.name, only=only, runnables=only)
    if (user := users.find(project.db.quick, token.user)) is None:
        return Principal(f"token:{token.name}", frozenset(), project.name)
    person = as_user(project, user)
    return person._replace(
        actor=actor_of(user.name, token.name),
        permissions=scopes if user.role == "owner" else scopes & person.permissions,
        only=_both(only, person.only),
        runnables=_both(only, person.runnables),
    )


def projects_of(device: Device, name: str) -> dict[str, User]:
    """The person's entry in each open project that has one."""
    opened = (project for project in device.projects.values() if project.name not in device.unopened)
    found = {project.name: users.find(project.db.quick, name) for project in opened}
    return {project: user for project, user in sorted(found.items()) if user}


def _owns_every_project(device: Device, name: str) -> bool:
    owned = {project for project, user in projects_of(device, name).items() if user.role == "owner"}
    return owned >= {*device.projects, *device.unopened}


def _bookkeeping_robots(project: OpenProject) -> frozenset[str]:
    return frozenset(
        id
        for id, robot in project.engine.catalog.robots.items()
        if robot.built_in
        and robot.manifest.category in _BOOKKEEPING_ROBOTS
        and robot_reads(robot) <= permissions_of("bookkeeper")
    )


def _both(one: frozenset[str] | None, other: frozenset[str] | None) -> frozenset[str] | None:
    """What two limits both allow. None is no limit."""
    return other if one is None else one if other is None else one & other
