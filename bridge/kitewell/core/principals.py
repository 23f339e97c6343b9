"""Who is asking: the owner, a token or a robot, each with its permissions."""

from typing import NamedTuple

OWNER = "owner"
"""The permission of the device's owner. It includes all others."""
PUBLIC = "public"
"""The permission that everyone has."""
MEMBER = "member"
"""The permission of every person and token of a project."""
STATUS = "status:read"
"""Seeing how the channels are doing, and the alerts."""
OPERATE = "channels:write"
"""Testing channels, dismissing alerts, and deciding on what was set aside or could not be delivered."""
SETTINGS = "settings:write"
"""Editing workflows, project.yaml and secrets. Whoever has it can run any command on the device."""
BOOKS = "books:write"
"""Setting the keys of project.yaml that a bookkeeper looks after, such as the suppliers' accounts."""
ACCESS = "access:write"
"""Managing a project's tokens."""
NOT_FOR_TOKENS = frozenset({OWNER, PUBLIC, MEMBER, STATUS, OPERATE, SETTINGS, BOOKS, ACCESS})
ANY_ROBOT = "robots"
BUILT_IN_ROBOTS = "built-in robots"


def only_robot(robot_id: str) -> str:
    """The permission of one built-in robot."""
    return f"built-in robot {robot_id}"


class Principal(NamedTuple):
    actor: str
    """The name under which the journal and the history record what it does."""
    permissions: frozenset[str]
    project: str | None = None
    """The project that it acts on. None means the owner's default project."""

    @property
    def is_robot(self) -> bool:
        return ANY_ROBOT in self.permissions


ANONYMOUS = Principal("anonymous", frozenset())


def owner(project: str | None = None, actor: str = "owner") -> Principal:
    return Principal(actor, frozenset({OWNER}), project)


def robot(robot_id: str, built_in: bool) -> Principal:
    more = (BUILT_IN_ROBOTS, only_robot(robot_id)) if built_in else ()
    return Principal(f"robot:{robot_id}", frozenset({ANY_ROBOT, *more}))
