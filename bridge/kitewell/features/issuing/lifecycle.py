"""Starts invoice-issue for each recurring invoice that is due, also for those that fell due during a sleep."""

from kitewell.core.project import OpenProject

_SECONDS = 900


async def issue_recurring(project: OpenProject) -> None:
    await project.clock.repeat(lambda: _issue_due(project), _SECONDS)


async def _issue_due(project: OpenProject) -> None:
    sql = "SELECT id, issued FROM recurring_invoices WHERE next_on <= ? ORDER BY next_on"
    tried: set[tuple[str, int]] = set()
    while project.state == "started":
        rows = await project.db.read(lambda db: db.execute(sql, (str(project.clock.today()),)).fetchall())
        if not (due := [(id, issued) for id, issued in rows if (id, issued) not in tried]):
            return
        from kitewell.features.issuing.operations import start_recurring  # an idle bridge does not load this

        tried.update(due)
        for recurring_id, issued in due:
            await start_recurring(project, recurring_id, issued)
