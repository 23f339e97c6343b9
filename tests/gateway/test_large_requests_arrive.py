"""Large bodies and answers between a real bridge and each kind of gateway database."""

import asyncio
import hashlib
import io
import json
import random

from kitewell.core.errors import Unavailable
from kitewell.features.webhooks.relay.client import Gateway
from kitewell_shared.ids import new_token, token_hash
from kitewell_shared.protocol import MAX_BODY
from tests.support.waiting import soon

BODY = random.Random(1).randbytes(3 * MAX_BODY)
HASHING = """
on: {webhook: {max_body: 2MiB}}
steps: [{run: 'sha256sum < "$WEBHOOK_PAYLOAD_FILE" | cut -c1-64 >> noted'}]
"""


def digest(body):
    return hashlib.sha256(body).hexdigest()


async def test_a_transfer_that_is_cut_off_holds_up_no_small_request_and_goes_on(office, session, monkeypatch):
    office.write("workflows/order.yaml", HASHING)
    url, part, asked, cut = await office.url(), Gateway.part, [], asyncio.Event()

    async def failing_part(self, request):
        asked.append(request.number)
        if asked == [0, 1]:
            await cut.wait()
            raise Unavailable("The line is cut.")
        return await part(self, request)

    monkeypatch.setattr(Gateway, "part", failing_part)
    assert (await session.post(url, data=io.BytesIO(BODY))).status == 202
    await soon(lambda: len(asked) == 2)
    assert (await session.post(url, data=b"small")).status == 202
    await office.has_noted(digest(b"small"))
    cut.set()
    await office.has_noted(digest(b"small"), digest(BODY))
    assert asked == [0, 1, 1, 2]


async def test_a_large_request_waits_for_a_bridge_that_is_off_and_runs_once(node, office, session, monkeypatch):
    office.write("workflows/order.yaml", HASHING)
    url, large, lost = await office.url(), Gateway.large, []
    await office.stop()
    assert (await session.post(url, data=io.BytesIO(BODY))).status == 202

    async def lose_first_acknowledgement(self, poll):
        if poll.acks and not lost:
            lost.extend(poll.acks)
            poll.acks.clear()
        return await large(self, poll)

    monkeypatch.setattr(Gateway, "large", lose_first_acknowledgement)
    await office.start()
    async with asyncio.timeout(60):
        while (await node.store.device("default", "office")).waiting:
            await asyncio.sleep(0.02)
    await office.has_noted(digest(BODY))
    assert lost and len(await office.runs()) == 1


async def test_a_run_answers_a_sender_at_another_node(start, node, office, session):
    steps = [{"id": "sum", "run": "echo 42"}, {"respond": {"json": {"text": "${event.who}: ${steps.sum.output}"}}}]
    office.write(
        "workflows/order.yaml", json.dumps({"on": {"webhook": {"respond": {"within": "30s"}}}, "steps": steps})
    )
    url = (await office.url()).replace(node.url, (await start()).url)
    reply = await session.post(url, json={"who": 'Ada "A"'})
    assert (reply.status, await reply.json()) == (200, {"text": 'Ada "A": 42'})


async def test_a_large_request_at_the_embedded_gateway_is_taken_in_before_a_hosted_one_is_used(
    node, offices, session, monkeypatch
):
    office = offices("home")
    office.write("workflows/order.yaml", HASHING)
    with monkeypatch.context() as slow:
        slow.setattr(Gateway, "part", lambda *_: asyncio.Event().wait())
        url = await (await office.start()).url()
        assert (await session.post(url, data=io.BytesIO(BODY))).status == 202
        await office.stop()
    await node.store.add_device("default", "office", token_hash(key := new_token("kwd_")))
    monkeypatch.setenv("KITEWELL_RELAY_URL", node.url)
    monkeypatch.setenv("KITEWELL_DEVICE_KEY", key)
    await (await office.start()).has_noted(digest(BODY))
    assert not (office.home.state / "gateway.db").exists()
