"""The queue of all that leaves: webhooks, mail, alerts and filed copies."""

from kitewell.core.operations import Route, operation
from kitewell.core.outbox import deliveries
from kitewell.core.outbox.deliveries import DeliveryInfo
from kitewell.core.principals import OPERATE
from kitewell.core.project import OpenProject
from kitewell.core.records import Record


class Requeued(Record, frozen=True, omit_defaults=True):
    count: int
    stranded: dict[str, int] = {}
    """How many deliveries were left alone, by the name of their endpoint, which no longer exists."""


@operation("workflows:write", Route("POST", "/webhook-events/{deliveryId}/retry"))
async def retry_delivery(project: OpenProject, *, delivery_id: str) -> DeliveryInfo:
    """Send a dead or waiting delivery now, under the same id."""
    await project.refresh()
    await project.db.write(lambda tx: deliveries.send_again(tx, project, delivery_id))
    return deliveries.get(project.db.quick, delivery_id)


@operation("workflows:write", Route("POST", "/webhook-events:retry"))
async def retry_deliveries(project: OpenProject, *, endpoint: str | None = None) -> Requeued:
    """Send every dead or waiting delivery now, or those to one endpoint."""
    await project.refresh()
    count = await deliveries.send_all_again(project, endpoint)
    return Requeued(count, {name: n for name, n in (await list_stranded(project)).items() if endpoint in (None, name)})


@operation("agents.view")
async def list_stranded(project: OpenProject) -> dict[str, int]:
    """How many deliveries wait for each endpoint or mailbox that no longer exists."""
    return await project.db.read(lambda db: deliveries.stranded(db, project))


@operation(OPERATE, Route("POST", "/webhook-events:move"))
async def move_deliveries(project: OpenProject, *, old: str, new: str) -> Requeued:
    """Send the deliveries of a deleted endpoint or mailbox to another one."""
    await project.refresh()
    return Requeued(await project.db.write(lambda tx: deliveries.move(tx, project, old, new)))
