"""What needs the owner's attention, and whether it reaches them."""

import asyncio

from kitewell.core.config.alerts import AlertTarget
from kitewell.core.engine.failures import alert_target
from kitewell.core.errors import KitewellError, NotFound
from kitewell.core.messages import Advice, Message
from kitewell.core.operations import Route, operation
from kitewell.core.outbox.alerts import active_alert_keys, clear_alert
from kitewell.core.outbox.notifications import content_of, targets
from kitewell.core.outbox.queue import NotDelivered
from kitewell.core.principals import OPERATE
from kitewell.core.project import OpenProject
from kitewell.core.records import Record
from kitewell.features.alerts.transport import notify
from kitewell.features.runs.failures import dismiss_failures_of
from kitewell_shared.transactions import Transaction


class Tried(Record, frozen=True):
    target: str
    error: Message | None


@operation(OPERATE, Route("POST", "/status:dismiss"))
async def dismiss_alerts(project: OpenProject, actor: str, *, key: str | None = None) -> None:
    """Take an alert off the list, or all of them, and dismiss the failed runs that it is about.

    It comes back when its cause does.
    """
    standing = active_alert_keys(project.db.quick)
    if key and key not in standing:
        raise NotFound(
            "There is no alert {key!r}.", key=key, advice=Advice("List the alerts and their keys", "alerts", "overview")
        )
    keys = {key} if key else standing

    def clear(tx: Transaction) -> None:
        for each in keys:
            clear_alert(tx, project, each)

    for kind, target in filter(None, map(alert_target, keys)):
        await dismiss_failures_of(project, actor, kind, target)
    await project.db.write(clear)


@operation(OPERATE, Route("POST", "/alerts:test"))
async def send_test_alert(project: OpenProject) -> list[Tried]:
    """Send a test to each target directly, with no retry."""
    await project.refresh()

    async def send(target: AlertTarget) -> Tried:
        try:
            await notify(project, target, content_of(project, Message("This is a test. Alerts reach you here.")))
        except (NotDelivered, KitewellError) as error:
            return Tried(target.name, error.message)
        return Tried(target.name, None)

    return await asyncio.gather(*map(send, targets(project).values()))
