"""Posts an event to one of the project's `webhooks`, signed in two ways."""

import aiohttp
from yarl import URL

from kitewell.core.errors import Unavailable
from kitewell.core.messages import Message
from kitewell.core.outbox import client
from kitewell.core.outbox.queue import Delivery, NotDelivered
from kitewell.core.outbox.transports import Transport
from kitewell.core.project import Project
from kitewell_shared import senders


async def send(project: Project, delivery: Delivery, session: aiohttp.ClientSession) -> None:
    """Post the event.

    The address and the secret are read at each attempt, so a correction reaches waiting deliveries.
    """
    endpoint = project.settings.webhooks.get(delivery.endpoint)
    if endpoint is None:
        raise NotDelivered(Message("project.yaml has no {name!r} under `webhooks`", name=delivery.endpoint))
    ids = dict.fromkeys(("webhook-id", "x-bc-idempotency-key", "idempotency-key"), delivery.id)
    post = senders.Delivery({"content-type": "application/json", **ids}, delivery.content)
    if endpoint.secret:
        secret, now = project.secrets.require(endpoint.secret), project.clock.now()
        for scheme in ("bc", "standard"):
            proof = senders.SENDERS[scheme].proof
            assert proof
            post = proof.sign(post, secret, now)
    status, retry_after = 0, ""
    try:
        async with client.request(
            session, project, endpoint, "POST", URL(endpoint.url), post.headers, post.body
        ) as got:
            status, retry_after = got.status, got.headers.get("Retry-After", "")
    except Unavailable as error:
        raise NotDelivered(error.message) from None
    if not 200 <= status < 300:
        text = "Answered {status}, a redirect, which is not followed" if 300 <= status < 400 else "Answered {status}"
        raise NotDelivered(
            Message(text, status=status), retry_after=client.seconds_to_wait(retry_after, project.clock.now())
        )


TRANSPORT = Transport(send, client.new_session, has_endpoint=lambda project, name: name in project.settings.webhooks)
