"""Asks the model that the owner has named for invoice-capture. The robot's sandbox has no network."""

import re

import msgspec

from kitewell.core.errors import KitewellError
from kitewell.core.operations import operation
from kitewell.core.principals import only_robot
from kitewell.core.records import Payload
from kitewell.core.robots.calls import RobotCall
from kitewell.core.robots.options import project_options
from kitewell.features.invoices.robots.invoice_capture.config import ROBOT, Config

PATIENCE = 120
_OBJECT = re.compile(r"\{[^{}]*\}(?=[^{}]*\Z)")
"""The last one, after any reasoning and inside any code fence."""


@operation(robots=only_robot(ROBOT))
async def ask_model(call: RobotCall, instructions: str, prompt: str, schema: Payload) -> Payload:
    import asyncio

    from kitewell.core.models.client import complete, configured

    model = configured(call.project, project_options(Config, call.project, ROBOT).model or "")
    if not model.url:
        raise KitewellError(
            "Only a model with a `url` is asked about invoices, since an agent could act on their text."
        )
    try:
        async with asyncio.timeout(min(PATIENCE, model.timeout)):
            answer = await complete(
                call.project, model, instructions + msgspec.json.encode(schema).decode(), prompt, schema, call.say
            )
    except TimeoutError:
        raise KitewellError("The model did not answer in time.") from None
    try:
        return msgspec.json.decode(found[0] if (found := _OBJECT.search(answer[-20_000:])) else "", type=Payload)
    except msgspec.DecodeError:
        raise KitewellError("The model's answer is no JSON object.") from None
