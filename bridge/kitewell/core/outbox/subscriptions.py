"""Which events leave as outgoing webhooks, and in what form."""

import msgspec

from kitewell.core.config.event_filters import name_matches
from kitewell.core.outbox.queue import enqueue
from kitewell.core.project import Project
from kitewell.core.records import Event, moment
from kitewell_shared.transactions import Transaction


def has_subscribers(project: Project, event_name: str) -> bool:
    endpoints = project.settings.webhooks.values()
    return any(name_matches(wanted.name, event_name) for endpoint in endpoints for wanted in endpoint.events)


def deliver_event(tx: Transaction, project: Project, event_id: str, event: Event) -> None:
    for name, endpoint in project.settings.webhooks.items():
        if any(wanted.matches(event) for wanted in endpoint.events):
            enqueue_webhook(tx, project, name, event_id, event)


def enqueue_webhook(
    tx: Transaction, project: Project, endpoint: str, event_id: str, event: Event, delivery_id: str | None = None
) -> None:
    body = {
        "id": event_id,
        "type": event.name,
        "timestamp": moment(project.clock.now()),
        "project": project.name,
        "data": event.payload,
    }
    enqueue(tx, project, "webhook", endpoint, event.name, msgspec.json.encode(body), delivery_id, about=event.payload)
