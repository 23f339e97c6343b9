"""Routes an event to endpoints. Every rule that fits applies."""

from kitewell.core.messages import Message
from kitewell.core.robots.options import options
from kitewell.features.deliveries.endpoints import Occurrence
from kitewell.features.integrations.robots.api_bridge.config import Config
from kitewell.formats.exact_json import value_at
from kitewell.sdk import Context, Decline, Payload, Result
from kitewell.sdk.webhooks import Webhooks


def run(ctx: Context) -> Result:
    webhooks = Webhooks(ctx)
    if not (rules := options(Config, ctx.config).rules):
        raise Decline("There are no rules. Add them to `robots.api-bridge.config.rules` in project.yaml.")
    event = webhooks.cause()
    if "eventName" in ctx.inputs and not (event and "eventName" in event.payload):  # a payload cannot rename its event
        event = Occurrence(ctx.run_id, ctx.inputs["eventName"], ctx.inputs.get("eventPayload", {}))
    if event is None:
        raise Decline("No event started this run. Give the input `eventName`, and `eventPayload` if it has one.")
    transfers: list[tuple[str, Occurrence]] = []
    for rule in rules:
        if webhooks.matches(event, rule.event, rule.where):
            sent = Occurrence(event.event_id, rule.sent_as or event.name, _picked(event.payload, rule.fields))
            transfers += [(to, sent) for to in dict.fromkeys(rule.to) if (to, sent) not in transfers]
    if not transfers:
        raise Decline("No rule fits this {event}, so nothing was sent.", event=event.name)
    names = ", ".join(dict.fromkeys(to for to, _ in transfers))
    summary = Message("Queued {event} for {names}", event=event.name, names=names)
    return Result(True, summary, [webhooks.send(to, sent) for to, sent in transfers])


def _picked(payload: Payload, fields: dict[str, str] | list[str] | None) -> Payload:
    if fields is None:
        return payload
    places = fields if isinstance(fields, dict) else {field: field for field in fields}
    return {name: value_at(payload, place) for name, place in places.items()}
