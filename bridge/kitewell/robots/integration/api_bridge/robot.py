"""Routes an event to endpoints. Every rule that fits applies."""

import msgspec

from kitewell.formats.payloads import value_at
from kitewell.robots.options import options, several
from kitewell.sdk import Context, Decline, Misconfigured, Payload, Result
from kitewell.sdk.webhooks import Occurrence, Webhooks

Scalar = str | int | float | bool


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    event: str
    to: str | list[str]
    where: dict[str, Scalar | list[Scalar]] = {}
    sent_as: str | None = msgspec.field(default=None, name="as")
    fields: dict[str, str] | list[str] | None = None
    """Each field to send, with where it is in the payload. Without it the whole payload is sent."""


class Config(msgspec.Struct, frozen=True):
    rules: Rule | list[Rule] = []


def run(ctx: Context) -> Result:
    webhooks = Webhooks(ctx)
    rules = _checked(several(options(Config, ctx.config).rules), webhooks.endpoints())
    event = webhooks.cause()
    if "eventName" in ctx.inputs and not (event and "eventName" in event.payload):  # a payload cannot rename its event
        event = Occurrence(ctx.run_id, ctx.inputs["eventName"], ctx.inputs.get("eventPayload", {}))
    if event is None:
        return Result(False, "No event started this run. Give the input `eventName`, and `eventPayload` if it has one.")
    transfers: list[tuple[str, Occurrence]] = []
    for rule in rules:
        if webhooks.matches(event, rule.event, {field: list(map(str, several(v))) for field, v in rule.where.items()}):
            sent = Occurrence(event.event_id, rule.sent_as or event.name, _picked(event.payload, rule.fields))
            transfers += [(to, sent) for to in dict.fromkeys(several(rule.to)) if (to, sent) not in transfers]
    if not transfers:
        return Result(False, f"No rule fits this {event.name}, so nothing was sent.")
    names = ", ".join(dict.fromkeys(to for to, _ in transfers))
    return Result(True, f"Queued {event.name} for {names}", [webhooks.send(to, sent) for to, sent in transfers])


def _checked(rules: list[Rule], endpoints: list[str]) -> list[Rule]:
    if not rules:
        raise Decline("There are no rules. Add them to `robots.api-bridge.config.rules` in project.yaml.")
    if unknown := [to for rule in rules for to in several(rule.to) if to not in endpoints]:
        raise Misconfigured(f"A rule sends to {unknown[0]!r}, which is not under `webhooks` in project.yaml.")
    return rules


def _picked(payload: Payload, fields: dict[str, str] | list[str] | None) -> Payload:
    if fields is None:
        return payload
    places = fields if isinstance(fields, dict) else {field: field for field in fields}
    return {name: value_at(payload, place) for name, place in places.items()}
