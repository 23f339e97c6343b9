"""The events that a workflow listens to, but that have started no run of their own."""

from kitewell.core.engine import start_rules
from kitewell.core.engine.start_rules import FilteredEvent
from kitewell.core.operations import Route, operation
from kitewell.core.project import OpenProject
from kitewell.core.queries import Cursor, Limit
from kitewell.core.records import Page
from kitewell.features.runs.operations import require_known


@operation("agents.view", Route("GET", "/filtered-events"))
async def list_filtered_events(
    project: OpenProject, *, workflow: str | None = None, limit: Limit = 20, cursor: Cursor | None = None
) -> Page[FilteredEvent]:
    """The events that a workflow's `if` has filtered out or its `debounce` has replaced, newest first."""
    page = await project.db.read(lambda db: start_rules.listed(db, workflow, limit, cursor))
    if not page.items:
        await require_known(project, workflow)
    return page
