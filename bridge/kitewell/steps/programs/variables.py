"""What a step's program is told: the run, its event, the workflow's secrets and `env`."""

import os
from collections.abc import Mapping

from kitewell.core.engine.step import Attempt
from kitewell.core.errors import KitewellError
from kitewell.core.queries import to_json
from kitewell.core.records import Origin, moment
from kitewell.formats.exact_json import as_text


def identity(attempt: Attempt) -> dict[str, str]:
    """The variables that say which attempt a process belongs to."""
    run = attempt.run
    return {
        "KITEWELL_RUN_ID": run.id,
        "KITEWELL_STEP": attempt.node.id,
        "KITEWELL_STEP_KEY": attempt.key,
        "KITEWELL_ATTEMPT": str(attempt.number),
        "KITEWELL_TRIGGER": run.trigger,
    }


def variables(attempt: Attempt, env: Mapping[str, str]) -> dict[str, str]:
    """A program's variables, except a large body and those that name files. `os.fsdecode` keeps any bytes intact."""
    run = attempt.run
    values = {**identity(attempt), "KITEWELL_PROJECT": attempt.project.name}
    if run.origin == Origin.WEBHOOK:
        values["WEBHOOK_HEADERS"] = to_json(attempt.event["headers"])
        values["WEBHOOK_QUERY"] = attempt.event["query"]
        values["WEBHOOK_EVENT"] = attempt.event["event"].replace("\0", "")
        if not run.has_large_body:
            body = run.small_body or b""
            values["WEBHOOK_PAYLOAD"] = os.fsdecode(body) if os.name == "posix" else body.decode(errors="replace")
    elif run.origin == Origin.EVENT:
        values["KITEWELL_EVENT"] = run.event_payload
    if attempt.item:
        values["KITEWELL_INDEX"] = str(attempt.item[-1])
        values["KITEWELL_ITEM"] = as_text(attempt.fill("${item}"))
    if run.inputs:
        values["KITEWELL_INPUTS"] = to_json(run.inputs)
    if run.scheduled_at is not None:
        values["KITEWELL_SCHEDULED_AT"] = attempt.event.get("scheduledAt") or moment(run.scheduled_at).isoformat()
    for name, template in {**run.workflow.env, **env}.items():
        values[name] = as_text(attempt.fill(template))
        if "\0" in values[name]:
            raise KitewellError("The value for {name} holds a NUL character, which no variable can.", name=name)
    return values | {variable: attempt.secrets[name] for variable, name in run.workflow.secrets.items()}
