"""Sends an alert to the desktop or to an apprise URL."""

from contextlib import nullcontext

from kitewell.core.config.alerts import DESKTOP, AlertTarget
from kitewell.core.messages import Message
from kitewell.core.outbox.notifications import targets
from kitewell.core.outbox.queue import Delivery, Dropped, NotDelivered
from kitewell.core.outbox.transports import Transport
from kitewell.core.project import Project
from kitewell_shared import alerts


async def send(project: Project, delivery: Delivery, _: None) -> None:
    """An alert is dropped if its target is gone or is a desktop that nobody sits at: the status still shows it."""
    target = targets(project).get(delivery.endpoint)
    if target is None:
        raise Dropped(Message("Not sent, since this is no longer a target for alerts"))
    try:
        await notify(project, target, delivery.content)
    except NotDelivered as error:
        if target.url == DESKTOP:
            raise Dropped(error.message) from None
        raise


async def notify(project: Project, target: AlertTarget, content: bytes) -> None:
    url = target.url or project.secrets.require(target.secret or "")
    result = await alerts.send(url, content)
    if result is alerts.Result.NOT_A_URL:
        raise NotDelivered(Message("This is not a URL that apprise knows"), permanent=True)
    if result is alerts.Result.FAILED and url == DESKTOP:
        raise NotDelivered(Message("The desktop did not take the notification"))
    if result is alerts.Result.FAILED:
        raise NotDelivered(Message("The service could not be reached, or refused the alert"))


TRANSPORT = Transport[None](send, nullcontext)
