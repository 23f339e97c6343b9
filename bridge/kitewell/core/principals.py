"""Who is asking: the owner, a user, a token or a robot, each with its permissions."""

from typing import NamedTuple

OWNER = "owner"
"""The permission of the device's owner. It includes all others."""
PROJECT_OWNER = "project owner"
"""It includes all others but OWNER."""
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
"""Managing a project's users and tokens."""
OWN_TASKS = "tasks:own"
"""Seeing and completing the tasks that are assigned to oneself."""
SOME_WORKFLOW = "workflows:read"
"""Seeing at least one workflow. It only decides whether the console offers their list."""
DECIDE = "approvals:decide"
NOT_FOR_TOKENS = frozenset({OWNER, PUBLIC, MEMBER, STATUS, OPERATE, SETTINGS, BOOKS, ACCESS, OWN_TASKS})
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
    user: str | None = None
    role: str | None = None
    only: frozenset[str] | None = None
    """The workflows and robots to which its user or its token was limited. This also limits approvals."""
    runnables: frozenset[str] | None = None
    """The workflows and robots that it may run and see, by `only` or by its role. None means all."""

    @property
    def owns_project(self) -> bool:
        return OWNER in self.permissions or PROJECT_OWNER in self.permissions

    def lacks(self, permissions: frozenset[str]) -> frozenset[str]:
        """Those of these read permissions that it does not have."""
        return frozenset() if self.owns_project else permissions - self.permissions

    def reaches(self, runnable: str) -> bool:
        return self.runnables is None or runnable in self.runnables

    @property
    def is_robot(self) -> bool:
        return ANY_ROBOT in self.permissions


ANONYMOUS = Principal("anonymous", frozenset())


def owner(project: str | None = None, actor: str = "owner") -> Principal:
    return Principal(actor, frozenset({OWNER}), project)


DEVICE_OWNER = owner()


def actor_of(user: str, token: str | None = None) -> str:
    return f"user:{user} (token:{token})" if token else f"user:{user}"


def user_in(actor: str) -> str | None:
    """The user whom an actor names, whichever of their tokens they used."""
    return actor.removeprefix("user:").partition(" ")[0] if actor.startswith("user:") else None


def robot(robot_id: str, built_in: bool) -> Principal:
    more = (BUILT_IN_ROBOTS, only_robot(robot_id)) if built_in else ()
    return Principal(f"robot:{robot_id}", frozenset({ANY_ROBOT, *more}))
