"""How many requests a minute a hook takes."""

import asyncio

import pytest

from kitewell_gateway.store.interface import DeviceRef, Limits, StoredHook
from tests.support.gateways import new_hook

TOKEN = {"X-Gitlab-Token": "secret"}


@pytest.mark.parametrize(
    ("operator", "verified", "requested", "rate"),
    [
        (None, False, None, 60),
        (None, True, None, 6000),
        (None, False, 600, 600),
        (None, True, 5, 5),
        (100, True, None, 100),
        (100, False, None, 100),
        (100, False, 600, 100),
        (100, True, 5, 5),
    ],
)
def test_a_hook_s_rate(operator, verified, requested, rate):
    hook = StoredHook(DeviceRef("", 1), "", "", b"", b"check" if verified else None, b"", requested, 1, None)
    assert Limits(operator).rate_of(hook) == rate


async def test_a_verified_burst_is_stored_whole(node):
    device = await node.device(hook := new_hook(scheme="gitlab"))
    replies = await asyncio.gather(*(node.send(hook, b"%d" % number, TOKEN) for number in range(200)))
    assert {reply.status for reply in replies} == {202}
    assert len(set(await device.bodies())) == 200


async def test_a_hook_s_own_rate_applies_at_once_and_within_its_tenant_s(node):
    device = await node.device(hook := new_hook(rate=2))
    assert await node.statuses(hook, 3) == [202, 202, 429]
    assert "2 requests a minute. The workflow's `rate`" in (await node.send(hook)).json["message"]
    await device.announce(new_hook(token=hook.token, rate=500))
    assert await node.statuses(hook, 80) == [202] * 80
    await node.store.tenants.set("default", {"rate": 1})
    assert (await node.statuses(hook, 2))[-1] == 429
