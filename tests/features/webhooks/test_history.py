"""Finding requests in the whole history, and replaying a range of them."""

import asyncio
import json
import math
import sqlite3
import time
from contextlib import closing
from urllib.parse import quote_plus

import pytest

from kitewell.core.errors import Invalid
from kitewell.core.store.database import project_database
from kitewell.features.webhooks import history
from kitewell.features.webhooks.relay import requests
from kitewell.features.webhooks.relay.requests import KEPT_REFUSALS, SHOWN_REFUSALS, Entry
from kitewell_shared.aging import Expiry
from kitewell_shared.ids import new_id
from kitewell_shared.protocol import MAX_BODY
from kitewell_shared.senders import PLAIN, SENDERS, Delivery
from tests.support.caps import capped
from tests.support.processes import write
from tests.support.released import released_database

FAST = {"rate": 1000}


async def add(project, outcome, count, reason=""):
    [(hook_id,)] = project.db.quick.execute("SELECT id FROM hooks").fetchall()
    entries = [Entry(hook_id, new_id(), time.time(), "", 0, outcome, reason) for _ in range(count)]
    await project.db.write(lambda tx: requests.remember(tx, entries))


async def test_a_flood_of_forged_requests_pushes_out_no_good_one(hooked, project):
    await hooked.define(FAST)
    await add(project, "duplicate", 25)
    await add(project, "refused", 1, "413 Too large")
    await add(project, "refused", 100, "401 Forged")
    shown = [str(request.reason) or request.outcome for request in await hooked.listed()]
    assert shown == ["401 Forged"] * SHOWN_REFUSALS + ["413 Too large"] + ["duplicate"] * 20
    await add(project, "refused", 1000, "401 Forged")
    assert len(await hooked.listed(outcome="refused", limit=1000)) == KEPT_REFUSALS
    first = await history.hook_requests(project, id="in")
    assert [request.outcome for request in await hooked.listed(cursor=int(first.next))] == ["duplicate"] * 5


async def test_a_search_finds_an_old_request_however_its_text_is_encoded(hooked, project):
    await hooked.define(FAST)
    bodies = [json.dumps({"who": "Jörg Müller"}), "who=" + quote_plus("Jörg Müller"), "JÖRG MÜLLER"]
    wanted = [(await hooked.arrive(body.encode())).id for body in bodies]
    marked = await hooked.arrive(b"{}", {"X-Order": "A-4711"}, "?shop=north")
    await add(project, "duplicate", 50)
    assert [request.id for request in await hooked.listed(search="jörg müller")] == wanted[::-1]
    for text in ("a-4711", "shop=north", marked.id):
        assert await hooked.listed(search=text) == [marked]
    assert await hooked.listed(search="_%_") == []
    assert await hooked.listed(until="yesterday") == []


async def test_the_failed_requests_of_a_range_run_again_once_and_in_order(hooked, project):
    step = {"run": "case $WEBHOOK_PAYLOAD in bad*) test -e mended;; esac && echo $WEBHOOK_PAYLOAD >> done"}
    await hooked.define(FAST, step, concurrency={"key": "all"})
    before, since = await hooked.arrive(b"bad0"), (await hooked.arrive(b"bad1", {"Idempotency-Key": "k"})).received_at
    for body, key in ((b"bad1", "k"), (b"good", "g"), (b"bad2", "l")):
        await hooked.arrive(body, {"Idempotency-Key": key})
    write(project.paths.folder / "mended", "")
    chosen = {"id": "in", "failed": True, "since": (since - (since - before.received_at) / 2).isoformat()}
    assert (await history.replay_requests(project, "owner", **chosen, dry_run=True)).count == 2
    clicks = await asyncio.gather(*(history.replay_requests(project, "owner", **chosen) for _ in range(2)))
    assert [(await hooked.run(id)).ok for click in clicks for id in click.run_ids] == [True, True]
    assert (project.paths.folder / "done").read_text().split() == ["good", "bad1", "bad2"]
    assert [request.id for request in await hooked.listed(failed=True)] == [before.id]
    with pytest.raises(Invalid, match="Say which requests"):
        await history.replay_requests(project, "owner", id="in")


async def test_a_range_has_the_filtered_requests_that_the_workflow_now_wants_and_none_that_is_held(hooked, project):
    await hooked.define({"events": "none"})
    for name in ("paid", "sent"):
        await hooked.arrive(json.dumps({"type": name}).encode())
    await hooked.define({"events": "paid"})
    await project.db.write(lambda tx: project.engine.queues.set_pause(tx, "paused", "in", True))
    first, second = [await history.replay_requests(project, "owner", id="in", since="yesterday") for _ in range(2)]
    assert (first.count, second.count, second.unfinished) == (1, 0, 1)


async def test_old_requests_go_with_their_events_but_for_the_last(hooked, project):
    await hooked.define(FAST)
    with_event = await hooked.arrive()
    await add(project, "duplicate", 30)
    await project.db.write(lambda tx: requests.prune(tx, Expiry(before=math.inf)))
    left = await hooked.listed(limit=100)
    assert (len(left), left[-1]) == (21, with_event)


async def test_the_requests_that_the_released_version_had_dropped_from_its_list_come_back(tmp_path):
    with closing(sqlite3.connect(path := released_database(tmp_path / "project.db"))) as db, db:
        db.execute("INSERT INTO hooks (id, workflow, settings, assigned_at) VALUES ('h', 'in', '{}', 0)")
        payload = json.dumps({"event": "paid", "headers": {}, "query": ""})
        for id in ("e1", "e2"):
            sql = "INSERT INTO events (id, name, source, at, depth, payload, body) VALUES (?, ?, 'hook h', 1, 0, ?, ?)"
            db.execute(sql, (id, "webhook.received", payload, b"body"))
        db.execute("INSERT INTO hook_requests VALUES ('h', 'r2', 1, 'paid', 4, 'filtered', 'Why', 'e2', NULL)")
    async with project_database(path) as opened:
        found = requests.page(opened.quick, "in", requests.Search("body"), 20, None).items
    assert [(each.id, each.event_id, each.event, str(each.reason)) for each in found] == [
        ("r2", "e2", "paid", "Why"),
        ("e1", "e1", "paid", ""),
    ]


@pytest.mark.parametrize("as_form", [False, True])
def test_a_large_body_s_event_is_read_without_decoding_all_of_it(as_form):
    body = b'{"commits": [%s{}], "action": "open ed"}' % (b"{}," * 4 * MAX_BODY)
    body = b"payload=" + body.replace(b"{", b"%7B").replace(b" ", b"+") if as_form else body
    headers = {"x-github-event": "issues", "content-type": "application/x-www-form-urlencoded" if as_form else ""}
    with capped(64, 20):
        assert [sender.event(Delivery(headers, body)) for sender in (SENDERS["github"], PLAIN)] == [
            "issues.open ed"
        ] * 2


async def test_a_range_can_be_given_in_hours_and_minutes(hooked, project):
    await hooked.define(FAST)
    [(hook_id,)] = project.db.quick.execute("SELECT id FROM hooks").fetchall()
    entries = [Entry(hook_id, new_id(), time.time() - 60 * ago, str(ago), 0, "stored") for ago in (200, 100, 10)]
    await project.db.write(lambda tx: requests.remember(tx, entries))
    ranges = [{"since": "30m"}, {"since": "2 Hours"}, {"since": "4h", "until": "1h30m"}]
    found = [[request.event for request in await hooked.listed(**each)] for each in ranges]
    assert found == [["10"], ["10", "100"], ["100", "200"]]


async def test_a_range_includes_the_files_that_came_before_the_workflow_had_steps(hooked, project):
    await hooked.define({"ingest": True}, steps=[])
    assert (await hooked.arrive(b"file")).outcome == "stored"
    assert (await history.replay_requests(project, "owner", id="in", since="1h")).count == 0
    await hooked.define({"ingest": True}, {"run": 'cat "$KITEWELL_DOCUMENT_FILE"'})
    [run_id] = (await history.replay_requests(project, "owner", id="in", since="1h")).run_ids
    assert (await hooked.run(run_id)).steps[0].output == "file"
