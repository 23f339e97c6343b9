"""Outgoing webhooks, against real receivers."""

import hmac
import ssl
import time
from email.utils import formatdate

import pytest
import trustme
from standardwebhooks import Webhook

from kitewell.core.engine.pruning import prune
from kitewell.core.outbox import sender
from kitewell.core.outbox.alerts import active_alerts
from kitewell.core.outbox.backlog import hold_pending
from kitewell.core.outbox.deliveries import discard_delivery, listed, prune_finished, send_all_again
from kitewell.core.outbox.queue import enqueue
from kitewell.features.deliveries import operations as outbox
from kitewell.features.runs import operations as runs
from kitewell_shared.aging import Expiry
from tests.support.clocks import live_through
from tests.support.console import Client
from tests.support.processes import write
from tests.support.receiver import Receiver
from tests.support.waiting import eventually, soon

SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"


@pytest.fixture
def receiver():
    with Receiver() as started:
        yield started


async def configure(project, text):
    write(project.paths.folder / "project.yaml", f"alerts: []\n{text}")
    await project.refresh()
    assert project.engine.catalog.problems == []


async def subscribe(project, receiver, more=""):
    await configure(project, f"webhooks: {{erp: {{url: '{receiver.url}/in?k=1', events: [order], {more}}}}}")


def publish(project, name="order.paid", **payload):
    return project.engine.commit("owner", lambda change: change.raise_event(name, payload))


def deliveries(project, state=None, endpoint=None):
    return listed(project.db.quick, state, endpoint, 1000, None).items


async def tried(project, attempts=1):
    return (await soon(lambda: [d for d in deliveries(project) if d.attempts >= attempts]))[0]


def alerts(project):
    return [str(alert.message) for alert in active_alerts(project.db.quick)]


async def test_an_event_arrives_with_both_signatures(project, receiver):
    await project.db.write(lambda tx: project.secrets.set(tx, "key", SECRET, 0))
    await subscribe(project, receiver, "secret: key")
    await publish(project, "invoice.paid")
    await publish(project, buyer="Müller")
    delivery = await tried(project)
    [request] = receiver.requests
    signed = f"{request.headers['x-bc-timestamp']}.".encode() + request.body
    assert request.headers["x-bc-signature"] == hmac.new(SECRET.encode(), signed, "sha256").hexdigest()
    body = Webhook(SECRET).verify(request.body, request.headers)
    assert (body["type"], body["data"], body["project"]) == ("order.paid", {"buyer": "Müller"}, "default")
    assert (request.path, request.headers["webhook-id"]) == ("/in?k=1", delivery.delivery_id)
    assert delivery.state == "delivered"


async def test_without_its_secrets_value_nothing_leaves_unsigned(project, receiver):
    await subscribe(project, receiver, "secret: key")
    await publish(project)
    assert "kitewell secret set key" in str((await tried(project)).last_error)
    assert receiver.requests == []


async def test_a_subscription_can_filter_by_field(project, receiver):
    await configure(
        project, f"webhooks: {{a: {{url: '{receiver.url}', events: {{name: order, where: {{shop: de*}}}}}}}}"
    )
    for shop in ("fr-1", "de-1"):
        await publish(project, shop=shop)
    await tried(project)
    assert len(deliveries(project)) == 1 and receiver.requests[0].json["data"] == {"shop": "de-1"}


@pytest.mark.parametrize("answer", [302, 307, 400, 500, None])
async def test_only_2xx_is_success_and_a_retry_keeps_its_id(project, receiver, monkeypatch, answer):
    monkeypatch.setattr(sender, "LONGEST_PAUSE", 0.02)
    answers = iter([answer and (answer, b"", {"Location": "/elsewhere"})] * 2 + [204])
    receiver.answer = lambda _: next(answers)
    await subscribe(project, receiver)
    await publish(project)
    assert (await tried(project, 3)).state == "delivered"
    sent = [(request.path, request.headers["webhook-id"], request.body) for request in receiver.requests]
    assert sent == sent[:1] * 3


@pytest.mark.parametrize(
    ("header", "least", "most"),
    [("7200", 7000, 7300), (None, 7000, 7300), ("9" * 30, 3 * 86400 - 200, 3 * 86400), ("soon", -200, 2)],
)
async def test_retry_after_is_honoured_as_seconds_or_a_date(project, receiver, header, least, most):
    receiver.answer = lambda _: (429, b"", {"Retry-After": header or formatdate(time.time() + 7200, usegmt=True)})
    await subscribe(project, receiver)
    await publish(project)
    assert least < (await tried(project)).next_attempt_at.timestamp() - time.time() <= most


async def test_after_three_days_it_is_dead_and_can_be_sent_again(project, receiver, monkeypatch):
    receiver.answer = lambda _: 503
    monkeypatch.setattr(sender, "backoff", lambda *_: 2.89 * 86400)
    await subscribe(project, receiver)
    await publish(project)
    first = await tried(project)
    for attempt, (days, state, alert) in enumerate([(2.9, "pending", "keep failing"), (3.02, "dead", "is dead")], 2):
        project.clock.now = lambda days=days: time.time() + days * 86400
        project.new_deliveries.put_nowait(("webhook", "erp"))
        assert (await tried(project, attempt)).state == state
        assert [alert in message for message in alerts(project)] == [True]
    await prune_finished(project, Expiry(float("inf")))
    receiver.answer = lambda _: 200
    await outbox.retry_delivery(project, delivery_id=first.delivery_id)
    assert (await tried(project, 4)).state == "delivered"
    assert receiver.requests[-1].headers["webhook-id"] == first.delivery_id and alerts(project) == []
    await prune(project)
    assert len(deliveries(project)) == 1
    await live_through(project, days=35)
    assert deliveries(project) == []


async def test_discarding_what_keeps_failing_ends_its_alert(project, monkeypatch):
    monkeypatch.setattr(sender, "ALERT_SECONDS", 0)
    with Receiver(lambda _: (503, b"", {"Retry-After": "600"})) as receiver:
        await subscribe(project, receiver)
        await publish(project)
        delivery = await tried(project)
    assert "keep failing" in alerts(project)[0]
    await project.engine.commit("owner", lambda change: discard_delivery(change, delivery.delivery_id))
    assert alerts(project) == deliveries(project) == []


async def test_a_slow_endpoint_delays_no_other_and_each_event_arrives_once(project, receiver):
    with Receiver(lambda _: slow.release.wait() and 200) as slow:
        both = (
            f"slow: {{url: '{slow.url}', events: order, timeout: 5m}}, fast: {{url: '{receiver.url}', events: order}}"
        )
        await configure(project, f"webhooks: {{{both}}}")
        await project.engine.commit("owner", lambda change: [change.raise_event("order", {"n": n}) for n in range(200)])
        await soon(lambda: len(deliveries(project, "delivered")) == 200)
        assert sorted(request.json["data"]["n"] for request in receiver.requests) == list(range(200))
        assert len(slow.requests) <= sender.AT_ONCE and len(receiver.connections) <= sender.AT_ONCE


async def test_all_that_waits_for_one_endpoint_is_sent_again_across_commits(project, receiver, monkeypatch):
    def fill(tx):
        for number in range(30):
            enqueue(tx, project, "webhook", ("erp", "crm")[number % 2], "order", b'{"n": %d}' % number)
        hold_pending(tx, project, "Held")
        tx.execute("UPDATE outbox SET state = 'delivered' WHERE seq BETWEEN 7 AND 20")

    monkeypatch.setattr("kitewell.core.outbox.deliveries.REQUEUED_AT_ONCE", 4)
    await subscribe(project, receiver)
    await project.db.write(fill)
    assert await send_all_again(project, "erp") == 8
    await soon(lambda: len(deliveries(project, "delivered", "erp")) == 15)
    assert sorted(request.json["n"] for request in receiver.requests) == [0, 2, 4, 20, 22, 24, 26, 28]
    (alert,) = alerts(project)
    assert "to crm" in alert and len(deliveries(project, "dead", "crm")) == 8


async def test_a_private_certificate_needs_its_authority(project):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(project.paths.folder / "ca.pem")
    with Receiver(tls=context) as receiver:
        await subscribe(project, receiver)
        await publish(project)
        assert "ca_file" in str((await tried(project)).last_error) and receiver.requests == []
        await subscribe(project, receiver, "ca_file: ca.pem")
        await outbox.retry_deliveries(project)
        await soon(lambda: deliveries(project, "delivered"))


@pytest.mark.parametrize(
    "url", ["erp.example.com", "ftp://a", "http://u:p@a/", "http://a:port/", "http://[", "http://"]
)
async def test_a_bad_address_is_named(project, url):
    write(project.paths.folder / "project.yaml", f"webhooks: {{erp: {{url: '{url}'}}}}")
    await project.refresh()
    assert [problem.key for problem in project.engine.catalog.problems] == ["webhooks.erp"]


async def test_api_bridge_routes_by_rules_and_journals_each_transfer(project, receiver):
    await configure(
        project,
        f"""
webhooks: {{erp: {{url: '{receiver.url}/erp'}}, crm: {{url: '{receiver.url}/crm'}}}}
robots:
  api-bridge:
    config:
      rules:
        - {{event: order, where: {{shop: 7}}, to: [erp, crm], as: sale, fields: {{who: buyer.name}}}}
        - {{event: order.paid, where: {{shop: [7, 8]}}, to: erp}}
""",
    )
    await publish(project, "in.no.rule")
    await publish(project, shop=7, buyer={"name": "Ada"})
    await soon(lambda: len(deliveries(project, "delivered")) == 3)
    assert sorted((r.path, r.json["type"], list(r.json["data"].items())[-1]) for r in receiver.requests) == [
        ("/crm", "sale", ("who", "Ada")),
        ("/erp", "order.paid", ("buyer", {"name": "Ada"})),
        ("/erp", "sale", ("who", "Ada")),
    ]
    [run] = (await runs.list_runs(project, id="api-bridge")).items
    assert {item.ref for item in run.produced} == {delivery.delivery_id for delivery in deliveries(project)}
    for shop, summary in ((8, "Queued order.paid for erp"), (9, "No rule fits")):
        inputs = {"eventName": "order.paid", "eventPayload": {"shop": shop}}
        assert summary in (await runs.start_run(project, "owner", id="api-bridge", inputs=inputs)).summary


@pytest.mark.parametrize(
    ("rules", "reason"),
    [("[]", "no rules"), ("[{event: a, to: nowhere}]", "'nowhere'"), ("[{evnt: a, to: b}]", "mean 'event'")],
)
async def test_api_bridge_names_what_is_wrong_with_its_rules(project, rules, reason):
    await configure(project, f"robots: {{api-bridge: {{config: {{rules: {rules}}}}}}}")
    run = await runs.start_run(project, "owner", id="api-bridge", inputs={"eventName": "a"})
    assert run.state == ("declined" if rules == "[]" else "failed") and reason in run.summary


def test_nothing_is_lost_while_the_receiver_is_down_and_the_bridge_is_killed(bridge, receiver):
    receiver.stop()
    bridge.write("project.yaml", f"webhooks: {{erp: {{url: '{receiver.url}/s3cret', events: [run.finished]}}}}")
    bridge.workflow("noop", "steps: [{run: 'true'}]")
    bridge.start()
    run_ids = [bridge.run("noop")["runId"] for _ in range(3)]
    eventually(lambda: all(d["attempts"] for d in bridge.get("/webhook-events?endpoint=erp")))
    bridge.kill()
    listing = bridge.cli("outbox").stdout
    assert "connection refused" in listing and "s3cret" not in listing + bridge.log
    newest = bridge.json("outbox", "list", "--state", "pending", "--endpoint", "erp")[0]["deliveryId"]
    receiver.start()
    assert bridge.cli("outbox", "discard", newest).stderr == "Discarded.\n"
    assert bridge.json("outbox", "retry", "--endpoint", "erp") == {"count": 2}
    bridge.start()
    done = eventually(lambda: (found := bridge.get("/webhook-events?state=delivered&endpoint=erp"))[1:] and found)
    assert sorted(request.json["data"]["runId"] for request in receiver.requests) == run_ids[:2]
    assert bridge.api("POST", f"/webhook-events/{done[0]['deliveryId']}/retry").status == 409


def test_the_advice_about_a_removed_endpoint_gets_its_deliveries_to_the_corrected_one(bridge, receiver):
    settings = f"webhooks: {{erp: {{url: '{receiver.url}/%s', events: [order]}}}}"
    receiver.answer = lambda request: 500 if request.path == "/wrong" else 200
    bridge.write("project.yaml", settings % "wrong")
    bridge.start()
    bridge.api("POST", "/events", {"name": "order"})
    eventually(lambda: receiver.requests)
    bridge.write("project.yaml", "{}")
    assert "if the endpoint comes back with the same address" in bridge.cli("status").stdout
    bridge.write("project.yaml", settings % "right")
    assert "`kitewell outbox move erp.deleted NAME`" in bridge.cli("status").stdout
    assert "Not queued: 1 for erp.deleted" in bridge.cli("outbox", "retry", "--all").stdout
    console = Client(bridge)
    assert 'name="old" value="erp.deleted"' in console.get("/p/default/deliveries").body.decode()
    assert "no endpoint or mailbox 'epr'" in bridge.cli("outbox", "move", "erp.deleted", "epr", status=1).stderr
    assert console.post("/p/default/deliveries/move", "old=erp.deleted&new=erp").status == 200
    eventually(lambda: receiver.requests[-1].path == "/right")
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == 1 and bridge.get("/alerts") == []
