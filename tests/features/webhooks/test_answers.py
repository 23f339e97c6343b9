"""`respond`: what the sender is told, and that the run happens once whatever it is told."""

import asyncio
import json

import pytest

from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.webhook import Webhook
from kitewell.features.webhooks import operations as hooks
from kitewell_shared.protocol import MAX_ANSWER, MAX_BODY, MAX_LARGE_BODY
from tests.support.processes import write
from tests.support.waiting import soon

PATIENT = {"respond": {"within": "30s", "else": "Working on it"}}
UNTIL_GO = {"run": "until [ -e go ]; do sleep 0.02; done"}


async def only_run(hooked):
    async with asyncio.timeout(60):
        while not (listed := await hooked.listed()):
            await asyncio.sleep(0.01)
    [run_id] = {request.run_id for request in listed}
    return await hooked.run(run_id)


@pytest.mark.parametrize(
    ("respond", "expected"),
    [
        ("Hello ${event.who}", (200, b"Hello <b>Ada", "text/plain")),
        (
            {"status": 422, "json": {"n": "${event.n}", "who": ["${event.who}"]}},
            (422, b'{"n":404,"who":["<b>Ada"]}', "application/json"),
        ),
        ({"status": "${event.n}"}, (404, b"", "text/plain")),
    ],
)
async def test_the_sender_gets_the_answer_while_the_run_goes_on(hooked, project, respond, expected):
    await hooked.define(PATIENT, {"respond": respond}, UNTIL_GO, {"respond": "again"})
    assert await hooked.post(b'{"who": "<b>Ada", "n": 404}') == expected
    write(project.paths.folder / "go", "")
    run = await only_run(hooked)
    assert run.ok and [json.loads(run.steps[n].output)["answered"] for n in (0, 2)] == [True, False]


async def test_a_slow_run_gives_else_and_still_ends(hooked, project):
    otherwise = {"status": 202, "json": {"text": "Later"}}
    await hooked.define({"respond": {"within": "50ms", "else": otherwise}}, UNTIL_GO, {"respond": "Done"})
    assert await hooked.post() == (202, b'{"text":"Later"}', "application/json")
    write(project.paths.folder / "go", "")
    run = await only_run(hooked)
    assert (run.ok, run.steps[1].summary) == (True, "No sender was waiting for an answer")


@pytest.mark.parametrize(
    ("webhook", "step"),
    [({}, {"run": "true"}), ({}, {"run": "false"}), ({}, {"approve": "Go?"}), ({"events": "other"}, {"respond": "No"})],
)
async def test_a_sender_does_not_wait_for_an_answer_that_will_not_come(hooked, webhook, step):
    await hooked.define(PATIENT | webhook, step)
    async with asyncio.timeout(20):
        assert (await hooked.post()).body == b"Working on it"


async def test_a_repeat_waits_for_the_same_run(hooked, project):
    await hooked.define(PATIENT, UNTIL_GO, {"respond": "Done"})
    both = asyncio.gather(*(hooked.post(headers={"Idempotency-Key": "k"}) for _ in range(2)))
    await soon(lambda: project.db.quick.execute("SELECT count(*) = 2 FROM hook_requests").fetchone()[0])
    write(project.paths.folder / "go", "")
    assert [told.body for told in await both] == [b"Done", b"Done"]
    assert (await only_run(hooked)).ok
    async with asyncio.timeout(20):
        assert (await hooked.post(headers={"Idempotency-Key": "k"})).body == b"Working on it"


async def test_a_called_workflow_answers_a_large_request_and_gives_away_no_secret(hooked, project):
    await project.db.write(lambda tx: project.secrets.set(tx, "key", "a-very-secret-value", 0))
    steps = [{"id": "say", "run": "printf %s $KEY"}, {"respond": "It is ${steps.say.output}"}]
    write(project.paths.folder / "workflows/called.yaml", json.dumps({"secrets": {"KEY": "key"}, "steps": steps}))
    await hooked.define(PATIENT | {"max_body": "1MiB"}, {"workflow": "called"})
    assert (await hooked.post(bytes(MAX_BODY + 1))).body == b"It is ***"


async def test_an_answer_has_a_limit(hooked):
    await hooked.define(PATIENT, {"respond": "${event.text}"})
    assert len((await hooked.post(json.dumps({"text": "x" * MAX_ANSWER}))).body) == MAX_ANSWER
    assert (await hooked.post(json.dumps({"text": "x" * (MAX_ANSWER + 1)}))).body == b"Working on it"
    assert "up to 256 KiB" in (await hooked.run((await hooked.listed())[0].run_id)).summary


async def test_without_respond_the_sender_learns_nothing_of_the_run(hooked):
    await hooked.define(True, {"respond": "Hello"})
    assert (await hooked.arrive()).run_state == "succeeded"


async def test_a_test_shows_the_answer(hooked, project):
    await hooked.define(PATIENT, {"respond": {"status": 404, "text": "No such order"}})
    test = await hooks.send_test(project, id="in")
    assert (test.request.outcome, test.answer.status, test.answer.text) == ("started", 404, "No such order")


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ("{respond: {within: 31s}}", "up to 30s"),
        ("{respond: {within: 2500}}", "like 2500ms"),
        ("{respond: {else: {status: 302}}}", "from 200 to 299 or from 400 to 599"),
        ("{respond: {else: {text: a, json: b}}}", "either `text` or `json`"),
        ("{respond: {else: {headers: {Set-Cookie: a}}}}", "Unknown key"),
        ("{respond: {else: 'Hello ${event.name}'}}", "cannot hold a reference"),
        ("{respond: {else: %s}}" % ("x" * 4097), "up to 4 KiB"),
        ("{max_body: 26MiB}", "up to 25 MiB"),
        ("{max_body: big}", "not a size"),
    ],
)
def test_a_wrong_setting_is_named(settings, problem):
    with pytest.raises(BrokenFile, match=problem):
        read_settings(settings.encode(), Webhook, "webhook.yaml")


@pytest.mark.parametrize(
    ("settings", "limit"),
    [
        ("{}", MAX_BODY),
        ("{respond: {within: 30s, else: %s}}" % ("x" * 4096), MAX_BODY),
        ("{ingest: true}", MAX_LARGE_BODY),
        ("{verify: github, secret: s}", MAX_LARGE_BODY),
        ("{max_body: 1.5 MB}", 3 * MAX_BODY),
        ("{verify: github, secret: s, max_body: 2000}", 2000),
    ],
)
def test_a_hook_s_largest_body(settings, limit):
    assert read_settings(settings.encode(), Webhook, "webhook.yaml").body_limit == limit


async def test_a_sender_whose_run_is_skipped_does_not_wait(hooked, project):
    await hooked.define(PATIENT, UNTIL_GO, {"respond": "Done"}, concurrency={"policy": "skip"})
    first = asyncio.create_task(hooked.post())
    await soon(lambda: project.db.quick.execute("SELECT count(*) FROM hook_requests").fetchone()[0])
    async with asyncio.timeout(20):
        assert (await hooked.post()).body == b"Working on it"
    write(project.paths.folder / "go", "")
    assert (await first).body == b"Done"


async def test_a_debounced_sender_never_gets_the_answer_to_another_s_request(hooked, project):
    await hooked.define(PATIENT, {"respond": "For ${event.who}"}, debounce={"wait": "1h"})
    first = asyncio.create_task(hooked.post(b'{"who": "Ada"}'))
    await soon(lambda: project.db.quick.execute("SELECT count(*) FROM hook_requests").fetchone()[0])
    last = asyncio.create_task(hooked.post(b'{"who": "Ben"}'))
    async with asyncio.timeout(20):
        assert (await first).body == b"Working on it"
    await project.db.write(lambda tx: project.engine.dispatch.end_bursts(tx, project.clock.now() + 7200))
    assert (await last).body == b"For Ben"


async def test_start_rules_and_references_read_a_large_body(hooked):
    rules = {"if": "event.who == 'Ada'", "concurrency": {"key": "${event.who}"}}
    await hooked.define(PATIENT | {"max_body": "2MiB"}, {"respond": "Hello ${event.who}"}, **rules)
    assert (await hooked.post(json.dumps({"filler": "x" * 3 * MAX_BODY, "who": "Ada"}).encode())).body == b"Hello Ada"
