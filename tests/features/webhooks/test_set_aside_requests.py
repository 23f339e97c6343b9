"""Requests for a hook that the bridge does not know."""

import asyncio
import time

import msgspec
import pytest

from kitewell.core.errors import Invalid, NotFound
from kitewell.core.outbox.alerts import active_alerts
from kitewell.features.runs import operations as runs
from kitewell.features.webhooks import history, set_aside_requests
from kitewell.features.webhooks.relay.channel import Relay
from kitewell.features.webhooks.relay.hooks import Hooks
from kitewell.features.webhooks.relay.intake import opened
from kitewell_shared.ids import new_id
from kitewell_shared.protocol import Request
from kitewell_shared.sealing import Sealer
from tests.support.processes import write


@pytest.fixture(autouse=True)
async def workflows(project):
    for id, hook in (("orders", "true"), ("other", "true"), ("pushes", "{events: [push]}")):
        write(project.paths.folder / f"workflows/{id}.yaml", f"on: {{webhook: {hook}}}\nsteps: [{{run: 'true'}}]")
    await project.refresh()


def sealed(project, hook_id="lost", body=b"{}", **headers):
    request = Request(None, "", [(name.replace("_", "-").encode(), value) for name, value in headers.items()], body)
    return Sealer(project.device.part(Relay).identity.opener.public_key).seal(
        new_id(), "default", hook_id, time.time(), request
    )


async def deliver(project, *messages):
    relay = project.device.part(Relay)
    await relay.intakes["default"].take([opened(relay.identity.opener, message) for message in messages], [])


async def waiting(project):
    return [request.id for request in (await set_aside_requests.list_requests(project, limit=1000)).items]


async def run_count(project):
    return len((await runs.list_runs(project, limit=1000)).items)


async def test_they_are_listed_and_run_once_in_their_order(project):
    messages = [sealed(project, body=b'{"type": "n%d"}' % n, x_auth_token=b"private") for n in range(3)]
    await deliver(project, *messages)
    listed = (await set_aside_requests.list_requests(project)).items
    assert [(request.event, request.hook_id) for request in listed] == [(f"n{n}", "lost") for n in (2, 1, 0)]
    content = await set_aside_requests.get_request(project, request_id=messages[0].id)
    assert (content.body, content.headers) == (b'{"type": "n0"}', {})
    given = await set_aside_requests.give_requests(project, to="orders")
    assert [(r.event, r.run_id) for r in reversed((await history.hook_requests(project, id="orders")).items)] == [
        (f"n{n}", run_id) for n, run_id in enumerate(given.run_ids)
    ]
    await deliver(project, *messages)  # the acknowledgement was lost
    assert (await waiting(project), await run_count(project), active_alerts(project.db.quick)) == ([], 3, [])
    with pytest.raises(NotFound):
        await set_aside_requests.give_requests(project, to="other", request_ids=[messages[0].id])


async def test_two_people_who_give_at_once_double_nothing(project):
    await project.db.write(lambda tx: project.engine.queues.set_pause(tx, "paused", "", True))
    await deliver(project, *(sealed(project) for _ in range(150)))
    await asyncio.gather(
        *(set_aside_requests.give_requests(project, to=to) for to in ("orders", "other")), return_exceptions=True
    )
    assert (await waiting(project), await run_count(project)) == ([], 150)


async def test_a_delivery_that_its_sender_also_sent_to_the_new_url_runs_once(project):
    new = project.part(Hooks).of("orders").id
    await deliver(project, *(sealed(project, idempotency_key=key) for key in (b"1", b"2")))
    await deliver(project, sealed(project, new, idempotency_key=b"1"))
    given = await set_aside_requests.give_requests(project, to="orders")
    await deliver(project, sealed(project, new, idempotency_key=b"2"))
    assert (len(given.run_ids), given.duplicates, await run_count(project)) == (1, 1, 2)


async def test_what_a_workflow_cannot_take_stays_until_it_is_discarded(project):
    issue, damaged = sealed(project, x_github_event=b"issues"), msgspec.structs.replace(sealed(project), sealed=b"x")
    await deliver(project, issue, damaged, sealed(project, x_github_event=b"push"))
    given = await set_aside_requests.give_requests(project, to="pushes")
    assert (len(given.run_ids), given.filtered, given.unreadable) == (1, 1, 1)
    assert await waiting(project) == [damaged.id, issue.id]
    with pytest.raises(Invalid):
        await set_aside_requests.discard_requests(project)
    assert (await set_aside_requests.discard_requests(project, hook_id="lost")).count == 2
    await deliver(project, issue, damaged)
    assert await waiting(project) == []


async def test_what_a_workflows_if_filters_out_stays_for_another(project):
    write(project.paths.folder / "workflows/big.yaml", "on: {webhook: true}\nif: event.n > 5\nsteps: [{run: 'true'}]")
    await project.refresh()
    await deliver(project, small := sealed(project, body=b'{"n": 1}'), sealed(project, body=b'{"n": 9}'))
    given = await set_aside_requests.give_requests(project, to="big")
    assert (len(given.run_ids), given.filtered, await waiting(project)) == (1, 1, [small.id])
    assert len((await set_aside_requests.give_requests(project, to="orders")).run_ids) == 1


async def test_requests_of_two_hooks_are_not_given_together_by_default(project):
    await deliver(project, sealed(project, "a"), second := sealed(project, "b"))
    with pytest.raises(Invalid, match="2 hooks"):
        await set_aside_requests.give_requests(project, to="orders")
    await set_aside_requests.give_requests(project, to="orders", hook_id="a")
    assert await waiting(project) == [second.id]
