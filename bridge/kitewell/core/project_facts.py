"""What an interface shows around every topic: the open projects, a project's state, and the names in its catalog."""

from collections.abc import Iterable
from typing import NamedTuple

from kitewell.core import users
from kitewell.core.calling import holds
from kitewell.core.device import Device
from kitewell.core.languages import translated
from kitewell.core.operations import operation
from kitewell.core.principals import MEMBER, Principal
from kitewell.core.project import OpenProject, ProjectState
from kitewell.core.roles import projects_of
from kitewell_shared.transactions import Reader


class Names(NamedTuple):
    """The display name of each workflow and each robot, by its id."""

    workflows: dict[str, str]
    robots: dict[str, str]

    def of(self, id: str) -> str:
        """The name of a workflow or a robot, or the id of one that no longer exists."""
        return self.workflows.get(id) or self.robots.get(id, id)

    def by_name(self, ids: Iterable[str]) -> list[tuple[str, str]]:
        """The name and the id of these workflows or robots, in the order of their names."""
        return sorted(((self.of(id), id) for id in ids), key=lambda pair: pair[0].casefold())


@operation(MEMBER)
async def get_names(project: OpenProject, principal: Principal) -> Names:
    def sees(id: str) -> bool:
        return holds(principal, "agents.view") and principal.reaches(id)

    catalog = project.engine.catalog
    workflows = [(id, entry) for id, entry in catalog.workflows.items() if sees(id)]
    return Names(
        workflows={id: (entry.workflow and entry.workflow.name) or id for id, entry in workflows},
        robots={
            id: translated(entry.manifest.name) if entry.built_in else entry.manifest.name
            for id, entry in catalog.robots.items()
            if entry.built_in or sees(id)
        },
    )


@operation(MEMBER)
async def get_state(project: OpenProject) -> ProjectState:
    return project.state


@operation(MEMBER)
async def list_open_projects(device: Device, principal: Principal) -> list[str]:
    """The open projects in which the caller has a role."""
    return list(projects_of(device, principal.user)) if principal.user else sorted(device.projects)


@operation(MEMBER)
def user_names(db: Reader) -> list[str]:
    return [user.name for user in users.listed(db)]
