"""The `http` step, against a real server on loopback."""

import json
import ssl

import pytest
import trustme
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from kitewell.features.access.secrets import set_secret
from kitewell.features.integrations import kept_connections
from kitewell.features.runs import operations as runs
from tests.support.processes import write
from tests.support.receiver import Receiver
from tests.support.waiting import eventually, soon

TOKEN = "erp-token-0123456789"


@pytest.fixture
async def erp(bench):
    with Receiver() as server:
        write(bench.folder / "project.yaml", f"adapters: {{erp: {{url: '{server.url}/api/', secret: erp}}}}")
        await set_secret(bench.project, name="erp", value=TOKEN)
        yield server


def call(**http):
    return {"id": "call", "http": {"adapter": "erp", **http}}


async def test_a_request_through_an_adapter_gives_status_headers_and_body(bench, erp):
    erp.answer = lambda _: (201, b'{"id": 7, "total": 19.90}', {"ETag": "v1", "Set-Cookie": "session=1"})
    sent = call(path="orders/${event.id}", query={"tag": ["a b", "&"], "no": None}, json={"sum": "${event.sum}"})
    values = "${steps.call.output.status} ${steps.call.output.headers.etag} ${steps.call.output.body.total}"
    run = await bench.request([sent, {"run": 'echo "$A"', "env": {"A": values}}], b'{"id": "a/b?c#", "sum": 1.50}')
    [request] = erp.requests
    assert (request.method, request.path) == ("POST", "/api/orders/a%2Fb%3Fc%23?tag=a%20b&tag=%26")
    assert (request.body, request.headers["authorization"]) == (b'{"sum":1.50}', f"Bearer {TOKEN}")
    assert run.steps[1].output == "201 v1 19.90" and "session" not in run.steps[0].output


async def test_a_url_in_the_file_with_a_secret_and_a_form(bench, erp):
    erp.answer = lambda request: (200, request.headers["x-key"].encode())
    http = {"url": f"{erp.url}/in?a=${{event.a}}", "secret": "erp", "header": "X-Key", "form": {"name": "Zoë & co"}}
    run = await bench.request([{"http": http}, {"http": f"delete {erp.url}"}], b'{"a": "1&b=2"}')
    first, second = erp.requests
    assert (first.path, first.body, first.headers["x-key"]) == ("/in?a=1%26b%3D2", b"name=Zo%C3%AB%20%26%20co", TOKEN)
    assert (second.method, second.path) == ("DELETE", "/") and json.loads(run.steps[0].output)["body"] == "***"


async def test_a_value_stays_text_in_xml_and_a_commands_json_is_sent_as_json(bench, erp):
    steps = [{"id": "a", "run": "echo '[1.10]'"}, {"http": {"adapter": "erp", "json": "${steps.a.output}"}}]
    steps += [{"http": {"adapter": "erp", "body": body}} for body in ("<a>${event.a}</a>", "${event.a}")]
    await bench.request(steps, b'{"a": "<b>&"}')
    assert [request.body for request in erp.requests] == [b"[1.10]", b"<a>&lt;b&gt;&amp;</a>", b"<b>&"]


async def test_the_idempotency_key_stays_over_attempts_and_differs_for_items(bench, erp):
    erp.answer = lambda request: 500 if len(erp.requests) in (2, 3) else 200
    step = call(path="in", json="${item}") | {"for_each": [1, 2], "retry": {"limit": 1, "delay": 0}}
    run = await bench.request([step], b"{}")
    assert run.state == "failed" and "answered 500" in run.summary
    assert (await runs.retry_run(bench.project, "owner", run_id=run.run_id, wait=30)).ok
    one, *two = [(request.json, request.headers["idempotency-key"]) for request in erp.requests]
    assert len(two) == 3 and len(set(two)) == 1 and one[1] != two[0][1]


@pytest.mark.parametrize("retry", [{}, {"retry": {"limit": 1, "delay": 0}}])
async def test_it_waits_as_long_as_retry_after_says(bench, erp, retry):
    erp.answer = lambda _: (429, b"", {"Retry-After": "1"}) if len(erp.requests) == 1 else 200
    assert (await bench.request([call(path="in") | retry], b"{}")).ok
    first, second = erp.requests
    assert second.at - first.at >= 1


@pytest.mark.parametrize(("status", "words"), [(422, "answered 422"), (302, "not followed")])
async def test_a_refusal_or_a_redirect_is_not_repeated(bench, erp, status, words):
    erp.answer = lambda _: (status, f"bad total, {TOKEN}".encode(), {"Location": f"{erp.url}/elsewhere"})
    run = await bench.request([call(path="in") | {"retry": {"limit": 3, "delay": 0}}], b"{}")
    assert run.state == "failed" and words in run.summary and len(erp.requests) == 1
    assert "bad total, ***" in await bench.log(run)
    assert (await bench.request([call(path="in", ok_statuses=[status])], b"{}")).ok


def test_a_request_that_a_kill_has_cut_off_is_sent_again_under_its_key(bridge):
    with Receiver(lambda _: (server.release.wait() and None) if len(server.requests) == 1 else 201) as server:
        bridge.workflow("job", f"steps: [{{http: 'POST {server.url}/orders'}}]")
        bridge.start().api("POST", "/runs", {"id": "job", "wait": 0})
        eventually(lambda: server.requests)
        bridge.kill()
        assert bridge.start().finished(1, "job")[0]["ok"]
    first, second = server.requests
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"]


async def test_no_value_leads_out_of_the_path(bench, erp):
    with Receiver() as other:
        for value in (f"{other.url}/x", other.url.removeprefix("http:"), "@x", "..", "", "a/../../b", "%2e%2e"):
            await bench.request([call(path="${event.to}/notes")], json.dumps({"to": value}).encode())
        run = await bench.request([call(headers={"X-Note": "${event.a}"})], b'{"a": "a\\r\\nHost: b"}')
    assert "must be one line" in run.summary and other.requests == [] and len(erp.requests) == 3
    assert all(request.path.count("/") == 3 and request.path.startswith("/api/") for request in erp.requests)


async def test_pages_are_joined_and_stay_on_their_server(bench, erp):
    def page(request):
        number = int(request.path[-1])
        link = {"Link": f'<{following}?page={number + 1}>; rel="next"'} if number < 3 else {}
        return 200, {"total": 3, "items": [number]}, link

    erp.answer, following = page, "list"
    step = call(path="list", query={"page": 1}, pages=True)
    run = await bench.request([step], b"{}")
    assert json.loads(run.steps[0].output)["body"] == {"total": 3, "items": [1, 2, 3]}
    with Receiver() as other:
        following = f"{other.url}/api/list"
        assert "is not under the base URL" in (await bench.request([step], b"{}")).summary and not other.requests


async def test_a_cancel_ends_a_request_that_gets_no_answer(bench, erp):
    erp.answer = lambda _: erp.release.wait() and None
    run = await bench.run("steps: [{http: {adapter: erp}}]", wait=0)
    await soon(lambda: erp.requests)
    assert (await runs.cancel_run(bench.project, "owner", run_id=run.run_id)).state == "cancelled"


@pytest.mark.parametrize(
    ("http", "words"),
    [
        ('"https://${event.host}/in"', "host of `url` is written out"),
        ('"https://erp.example.com${event.path}"', "host of `url` is written out"),
        ('"${event.url}"', "host of `url` is written out"),
        ("erp.example.com/in", "not an http or https address"),
        ("{adapter: epr}", "Did you mean 'erp'"),
        ("{adapter: erp, path: 'https://erp.example.com'}", "added to the adapter's URL"),
        ("{adapter: erp, json: {a: 1}, body: b}", "one body"),
        ("""{adapter: erp, json: '{"a": 1}'}""", "not a text in quotes"),
        ("""{adapter: erp, body: '{"a": "${event.a}"}'}""", "could break its JSON"),
        ("{adapter: erp, headers: {X-Key: $KEY}}", "Only a command has the variable KEY"),
        ("{adapter: erp, headers: {Host: a}}", "sets the header Host itself"),
        ("{adapter: erp, headers: {X-Forwarded-Host: '${event.a}'}}", "never filled in"),
        ("{adapter: erp, headers: {Authorization: 'Bearer ${secrets.a}'}}", "Write `secret: NAME`"),
        ("{url: 'https://erp.example.com', secret: unset}", "'unset' has no value"),
    ],
)
async def test_check_names_a_mistake(bench, erp, http, words):
    assert words in await bench.problems(f"secrets: {{KEY: erp}}\nsteps: [{{http: {http}}}]")


@pytest.mark.parametrize(("retry", "connections"), [(0, 3), (1, 1)])
async def test_over_tls_only_steps_that_can_retry_share_a_connection(bench, monkeypatch, retry, connections):
    monkeypatch.setattr(kept_connections, "IDLE_SECONDS", 60)
    authority, context, peers = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(bench.folder / "ca.pem")

    async def answer(request):
        peers.append(request.transport.get_extra_info("peername"))
        return web.Response()

    server = RawTestServer(answer)
    await server.start_server(ssl=context)
    try:
        url, loop = str(server.make_url("/in")), {"for_each": [1, 2, 3], "retry": {"limit": retry, "delay": 0}}
        assert (await bench.request([loop | {"http": {"url": url, "ca_file": "ca.pem"}}], b"{}")).ok
        assert "is not trusted" in (await bench.request([loop | {"http": url}], b"{}")).summary
    finally:
        await server.close()
    assert (len(peers), len(set(peers))) == (3, connections)
