"""A jump of the gateway's clock drops nothing that waits."""

import time

from kitewell_gateway.expiry import PASS_SECONDS, expire
from tests.support.clocks import YEAR, ShiftedClock
from tests.support.gateways import new_hook
from tests.support.waiting import eventually
from tests.support.web import send

HOOK = new_hook("hook")
KEEP = 10 * PASS_SECONDS


async def test_only_the_time_that_the_gateway_has_seen_counts_as_waiting(node):
    device, now = await node.device(HOOK), time.time()
    for passes in range(-20, 1):
        await expire(node.store, KEEP, now + passes * PASS_SECONDS)
    await node.send(HOOK, b"waits")
    for passes in range(9):
        await expire(node.store, KEEP, now + YEAR + passes * PASS_SECONDS)
    assert [stored.waiting for stored in await node.store.devices()] == [1]
    for passes in range(9, 13):
        await expire(node.store, KEEP, now + YEAR + passes * PASS_SECONDS)
    assert [(notice.kind, notice.count) for notice in await device.notices()] == [("expired", 1)]


def test_requests_outlast_starts_with_wrong_clocks_and_keep_their_order(gateway, bridge, tmp_path):
    clock = ShiftedClock(tmp_path, gateway)
    bridge.workflow("job", "on: {webhook: true}\nsteps: {run: 'printf %s $WEBHOOK_PAYLOAD'}")
    url = bridge.use(gateway.start()).start().url("job")
    bridge.stop()
    for number, shift in enumerate((0, YEAR, -YEAR)):
        if shift:
            gateway.stop()
            clock.shift(shift)
            gateway.start()
        assert send(url, b"%d" % number).status == 202
    bridge.start()
    outputs = "SELECT output FROM run_steps WHERE finished_at IS NOT NULL ORDER BY run"
    eventually(lambda: len(bridge.sql(outputs)) == 3)
    assert bridge.sql(outputs) == [("0",), ("1",), ("2",)]
