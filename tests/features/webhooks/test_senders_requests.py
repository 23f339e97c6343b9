"""What becomes of a sender's request, from the embedded gateway to its run."""

import hmac
import json
import time

import aiohttp
import pytest

from kitewell.core.errors import Conflict
from kitewell.features.access import secrets
from kitewell.features.runs import operations as runs
from kitewell.features.webhooks import history
from kitewell.features.webhooks import operations as hooks
from kitewell.features.webhooks.relay import requests
from kitewell.features.webhooks.relay.recording import TEST_HEADER
from kitewell.features.workflows import operations as workflows
from tests.support.processes import write
from tests.support.waiting import soon

SECRET = "the-hook-s-secret"


class Sender:
    def __init__(self, project, session):
        self.project, self.session = project, session

    async def hook(self, settings, id="in"):
        write(
            self.project.paths.folder / f"workflows/{id}.yaml",
            f"on: {{webhook: {settings}}}\nsteps: [{{run: 'true'}}]",
        )
        self.id, self.url = id, (await hooks.hook_url(self.project, id=id)).url

    async def post(self, body=b"{}", headers=None, query="", stamp=None):
        """Signed as Meta, GitHub and Zoom would."""
        body, stamp = body if isinstance(body, bytes) else json.dumps(body).encode(), str(stamp or int(time.time()))
        signed = {
            "X-Hub-Signature-256": "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex(),
            "X-Zm-Signature": "v0=" + hmac.digest(SECRET.encode(), f"v0:{stamp}:".encode() + body, "sha256").hex(),
            "X-Zm-Request-Timestamp": stamp,
        }
        async with self.session.post(
            self.url + query, data=body, headers=signed if headers is None else headers
        ) as got:
            return got.status

    async def outcomes(self, count):
        await soon(
            lambda: len(requests.page(self.project.db.quick, self.id, requests.Search(), 20, None).items) >= count
        )
        return [request.outcome for request in reversed((await history.hook_requests(self.project, id=self.id)).items)]


@pytest.fixture
async def sender(project):
    await secrets.set_secret(project, name="s", value=SECRET)
    async with aiohttp.ClientSession() as session:
        yield Sender(project, session)


async def test_the_wanted_event_runs_after_a_burst_that_is_filtered_out(sender, project):
    await sender.hook("{verify: meta, secret: s, events: [wanted]}")
    assert [await sender.post({"object": name}) for name in ["other"] * 100 + ["wanted"]] == [200] * 101
    await soon(lambda: project.db.quick.execute("SELECT 1 FROM agent_runs").fetchone())


async def test_the_rate_key_reaches_the_embedded_gateway(sender):
    await sender.hook("{rate: 2}")
    assert [await sender.post() for _ in range(3)] == [202, 202, 429]
    await sender.hook("{rate: 600}")
    assert {await sender.post(b"", {}) for _ in range(70)} == {202}


def page(*times):
    return {"object": "page", "entry": [{"id": "7", "time": at, "changes": []} for at in times]}


def whatsapp(**value):
    return {"object": "whatsapp_business_account", "entry": [{"id": "7", "changes": [{"value": value}]}]}


def zoom(at, token="t"):
    return {"event": "recording.completed", "event_ts": at, "payload": {}, "download_token": token}


def graph(*changes):
    common = {"subscriptionId": "s", "clientState": SECRET, "changeType": "updated", "resource": "r"}
    return {"value": [common | change for change in changes]}


def mail(etag):
    return {"resourceData": {"id": "m", "@odata.etag": etag}}


@pytest.mark.parametrize(
    ("scheme", "bodies", "repeats"),
    [
        ("meta", [page(1), page(1), page(2), page(2, 3), page(3)], [1, 4]),
        ("meta", [whatsapp(messages=[{"id": id}]) for id in "aab"] + [whatsapp(event="FLAGGED")] * 2, [1]),
        ("zoom", [zoom(1), zoom(1), zoom(1, "renewed"), zoom(2)], [1, 2]),
        ("msgraph", [graph(mail("1")), graph(mail("1")), graph(mail("1"), mail("2")), graph(mail("2"))], [1, 3]),
        ("msgraph", [graph({"resourceData": None})] * 2 + [graph({"resourceData": {"id": "user"}})] * 2, []),
        ("msgraph", [graph(mail("1")), graph(mail("1"), {}), graph(mail("1"), {})], [2]),
    ],
)
async def test_a_retry_is_known_by_the_ids_or_times_in_its_body(sender, scheme, bodies, repeats):
    await sender.hook(f"{{verify: {scheme}, secret: s}}")
    for number, body in enumerate(bodies):
        assert await sender.post(body, stamp=int(time.time()) + number) < 300
    outcomes = await sender.outcomes(len(bodies))
    assert outcomes == ["duplicate" if number in repeats else "started" for number in range(len(bodies))]


async def test_telegram_s_secret_is_verified_and_its_retry_is_known(sender):
    await sender.hook("{verify: token, header: X-Telegram-Bot-Api-Secret-Token, secret: s}")
    for update in (1, 1, 2):
        assert await sender.post({"update_id": update}, {"X-Telegram-Bot-Api-Secret-Token": SECRET}) == 202
    assert await sender.outcomes(3) == ["started", "duplicate", "started"]
    assert await sender.post({"update_id": 3}, {"X-Telegram-Bot-Api-Secret-Token": "guess"}) == 401


@pytest.mark.parametrize(
    "settings",
    [
        "verify: token",
        "verify: token, query: k",
        "verify: token, header: X-T, prefix: 'Key '",
        "verify: HMAC, header: X-Signature, algorithm: SHA512, encoding: base64, prefix: 'sha512='",
    ],
)
async def test_a_test_request_passes_a_custom_check(sender, project, settings):
    await sender.hook(f"{{{settings}, secret: s}}")
    assert (await hooks.send_test(project, id="in")).request.outcome == "started"
    assert SECRET not in repr(await history.hook_request(project, id="in"))


async def test_a_test_uses_up_no_real_id_and_no_one_else_can_pose_as_one(sender, project):
    await sender.hook("{verify: meta, secret: s}")
    body = json.dumps(page(1)).encode()
    for _ in range(2):
        await hooks.send_test(project, id="in", body=body)
    signature = {"X-Hub-Signature-256": "sha256=" + hmac.digest(SECRET.encode(), body, "sha256").hex()}
    await sender.post(body, signature)
    await sender.post(body, signature | {TEST_HEADER: "00" * 28})
    assert await sender.outcomes(4) == ["started", "started", "started", "duplicate"]


async def test_credentials_are_not_stored_and_data_is(sender, project):
    await sender.hook("true")
    credentials = """X-Auth-Token Api-Key apikey X_API_KEY X-Telegram-Bot-Api-Secret-Token X-Webhook-Secret verif-hash
        X-Goog-Channel-Token Ocp-Apim-Subscription-Key X-Password X-Authorization X-Auth X-Goog-IAP-JWT-Assertion"""
    data = "Idempotency-Key X-Event-Key X-Signature X-Author X-Key-Id I-Twilio-Idempotency-Token PayPal-Auth-Algo"
    headers = dict.fromkeys(credentials.split(), "private") | dict.fromkeys(data.split(), "public")
    await sender.post(b"{}", headers, "?key=PROJ-1&token=private&a=1&a=2&apiKey=private&page_token=2")
    await sender.outcomes(1)
    stored = await history.hook_request(project, id="in")
    assert "private" not in repr(stored)
    assert stored.query == "key=PROJ-1&a=1&a=2&page_token=2"
    assert all(stored.headers[name.lower()] == ["public"] for name in data.split())


async def test_credentials_are_removed_from_the_referer_and_told_from_short_codes(sender, project):
    await sender.hook("true")
    query = f"?pass=private&code={'private0X_' * 5}%3D%3D&code=Summer10&bypass=1&code={'7' * 50}"
    await sender.post(b"{}", {"Referer": "https://shop.example/cart?token=private&page=2"}, query)
    await sender.outcomes(1)
    stored = await history.hook_request(project, id="in")
    assert stored.query == f"code=Summer10&bypass=1&code={'7' * 50}"
    assert stored.headers["referer"] == ["https://shop.example/cart?page=2"]


async def test_graph_is_known_by_its_body_on_a_hook_that_does_not_verify_it(sender, project):
    await sender.hook("true")
    other = b'{"value": [{"clientState": "CA", "id": 1}]}'
    for body in (graph(mail("1")), graph(mail("1")), graph(mail("1"), mail("2"))):
        await sender.post(body, {})
    assert await sender.outcomes(3) == ["started", "duplicate", "started"]
    assert SECRET not in repr(await history.hook_request(project, id="in"))
    for _ in range(2):
        await sender.post(other, {})
    assert (await sender.outcomes(5))[3:] == ["started", "started"]
    assert (await history.hook_request(project, id="in")).body == other


async def test_graph_s_client_state_is_not_stored_and_the_other_bytes_are(sender, project):
    await sender.hook("{verify: msgraph, secret: s}")
    body = b'{"value": [ {"clientState" : "%s", "n": 1.0, "u": "a\\/b"} ]}\n'
    await sender.post(body % SECRET.encode())
    await sender.outcomes(1)
    assert (await history.hook_request(project, id="in")).body == body % b"***"


async def test_a_held_request_says_so_and_is_not_replayed_until_it_has_run(sender, project):
    await sender.hook("true")
    await workflows.pause(project, id="in")
    await sender.post()
    assert await sender.outcomes(1) == ["held"]
    [request] = (await history.hook_requests(project, id="in")).items
    assert str(request.reason) == "The workflow is paused"
    with pytest.raises(Conflict, match=r"would run it twice\. The workflow is paused"):
        await history.replay_request(project, "owner", id="in")
    await workflows.resume(project, id="in")
    assert (await runs.get_run(project, run_id=request.run_id, wait=30)).ok
    assert await sender.outcomes(1) == ["started"]
    assert len((await runs.list_runs(project)).items) == 1
    assert (await history.replay_request(project, "owner", id="in", wait=30)).ok


async def test_a_test_fails_for_a_filter_that_loses_gitlab_s_real_events(sender, project):
    await sender.hook("{verify: gitlab, secret: s, events: [Push, Hook]}")
    assert (await hooks.send_test(project, id="in")).request.outcome == "filtered"
    await sender.hook("{verify: gitlab, secret: s, events: [Push Hook]}")
    assert (await hooks.send_test(project, id="in")).request.outcome == "started"


@pytest.mark.parametrize(
    ("typed", "kept"), [("pass word \r\n", "pass word "), ("\nkey\n\n", "key"), ("BEGIN\nkey\nEND\n",) * 2]
)
async def test_a_secret_of_one_line_loses_its_line_break(project, typed, kept):
    await secrets.set_secret(project, name="typed", value=typed)
    store = project.secrets
    released = ("released", store.vault.lock(typed.encode(), "secret released"))
    sql = "INSERT INTO secrets (name, locked, updated_at) VALUES (?, ?, 0)"
    await project.db.write(lambda tx: tx.execute(sql, released).rowcount)
    assert (store.get("typed"), store.get("released")) == (kept, kept)
