"""A hook with `ingest` makes documents of what it is sent."""

import base64
import gzip
import json
import random
import zlib

import aiohttp
import pytest

from kitewell.core.outbox.alerts import active_alert_keys
from kitewell.features.documents import store
from kitewell.features.runs import operations as runs
from kitewell.features.webhooks import history, set_aside_requests
from kitewell.formats.forms import MAX_PARTS
from kitewell_shared.protocol import MAX_BODY, MAX_LARGE_BODY
from tests.support.caps import capped

INGEST = {"ingest": True, "rate": 1000}
FORM = {"Content-Type": "multipart/form-data; boundary=b"}


def documents(project):
    found = store.find(project.db.quick, limit=2000).items[::-1]
    assert {document.channel for document in found} <= {"webhook"}
    return [(document.file_name, project.blobs.read(document.content_hash)) for document in found]


def form(*parts, end=b"--b--\r\n"):
    return b"".join(b"--b\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % part for part in parts) + end


async def test_the_body_becomes_a_document_that_the_steps_can_read(hooked, project):
    step = {"run": 'cat "$KITEWELL_DOCUMENT_FILE"; echo " $NAME"', "env": {"NAME": "${event.fileName}"}}
    await hooked.define(INGEST, step)
    headers = {"X-Filename": "C%3A%5Cout%5CM%C3%BCller.txt", "Content-Type": "application/x-www-form-urlencoded"}
    request = await hooked.arrive(b"a=1&b", headers)
    assert documents(project) == [("Müller.txt", b"a=1&b")]
    assert (await hooked.run(request.run_id)).steps[0].output.strip() == "a=1&b Müller.txt"
    assert b"a=1" not in (await history.hook_request(project, id="in")).body


async def test_each_file_of_a_form_becomes_a_document_and_its_fields_stay(hooked, project):
    await hooked.define(INGEST)
    large = random.Random(1).randbytes(2 * MAX_BODY)
    for _ in range(2):  # each time with another boundary
        data = aiohttp.FormData()
        data.add_field("customer", "Müller")
        data.add_field("file", b"first", filename="Rechnung März.txt")
        data.add_field("file", large, filename="scan.bin")
        await hooked.arrive(data)
    assert documents(project) == [("Rechnung März.txt", b"first"), ("scan.bin", large)]
    again, first = await hooked.listed()
    assert (first.outcome, again.outcome, again.run_id) == ("started", "duplicate", first.run_id)
    event = json.loads((await history.hook_request(project, id="in")).body)
    assert (event["customer"], [each["size"] for each in event["documents"]]) == ("Müller", [5, len(large)])


@pytest.mark.parametrize(
    ("head", "content", "name"),
    [
        ('name="f"; filename="Müller.txt"'.encode(), b"x", "Müller.txt"),
        ('name="f"; filename="Müller.txt"'.encode("cp1252"), b"x", "Müller.txt"),
        (b"name=f; filename=\"=?utf-8?B?TQ==?=\"; filename*=utf-8''M%C3%BCller.txt", b"x", "Müller.txt"),
        (b'name="f"; filename="C:\\Users\\a.txt"', b"x", "a.txt"),
        (b'name="f"\r\nContent-Type: application/pdf', b"x", "document"),
        (b'name="f"; filename="a.txt"\r\nContent-Transfer-Encoding: base64', base64.b64encode(b"x"), "a.txt"),
    ],
)
async def test_a_file_is_found_as_programs_really_send_it(hooked, project, head, content, name):
    await hooked.define(INGEST)
    await hooked.arrive(form((b'name="empty"; filename=""', b""), (head, content)), FORM)
    assert documents(project) == [(name, b"x")]


async def test_a_repeat_is_known_by_its_key_or_its_content(hooked, project):
    await hooked.define(INGEST)
    sent = [(b"one", "k1"), (b"one", "k1"), (b"one", "k2"), (b"one", None), (b"two", None)]
    outcomes = [(await hooked.arrive(body, key and {"Idempotency-Key": key})).outcome for body, key in sent]
    assert outcomes == ["started", "duplicate", "duplicate", "duplicate", "started"]
    assert [content for _, content in documents(project)] == [b"one", b"two"]


@pytest.mark.parametrize("other", [b"other", b"o" * (MAX_BODY + 1)], ids=["small", "large"])
async def test_a_key_that_comes_with_other_content_loses_nothing(hooked, project, other):
    await hooked.define(INGEST)
    await hooked.arrive(b"one", {"Idempotency-Key": "k"})
    assert "already used for other content" in (await hooked.arrive(other, {"Idempotency-Key": "k"})).reason
    assert len(documents(project)) == 1 and "set-aside" in active_alert_keys(project.db.quick)
    assert len((await set_aside_requests.give_requests(project, to="in")).run_ids) == 1
    assert [content for _, content in documents(project)] == [b"one", other]


async def test_a_request_without_a_file_still_runs(hooked, project):
    await hooked.define(INGEST)
    for _ in range(2):
        assert (await hooked.arrive(form((b'name="message"', b"Hello")), FORM)).run_state == "succeeded"
    assert (await hooked.arrive(b"")).outcome == "started" and documents(project) == []
    assert [request.outcome for request in await hooked.listed()] == ["started"] * 3


async def test_a_form_that_cannot_be_split_is_kept_whole(hooked, project):
    await hooked.define(INGEST)
    fields = [(b'name="n"', b"1")] * (MAX_PARTS - 1)
    file, cut = (b'name="f"; filename="a.txt"', b"x"), form((b'name="f"; filename="b.txt"', b"y"), end=b"")
    with capped(256, 20):
        assert not (await hooked.arrive(form(*fields, file), FORM)).reason
        for body in (form(*fields, file, file), cut):
            assert "The whole body became one document" in (await hooked.arrive(body, FORM)).reason
    assert [content for _, content in documents(project)] == [b"x", form(*fields, file, file), cut]


async def test_a_file_can_have_25_mib(hooked, project):
    await hooked.define({"ingest": True})
    body = b"%41&" * (MAX_LARGE_BODY // 4)
    as_curl_sends_it = {"Content-Type": "application/x-www-form-urlencoded"}
    with capped(384, 30):
        assert (await hooked.post(body + b"!", as_curl_sends_it)).status == 413
        await hooked.arrive(body, as_curl_sends_it)
    assert documents(project) == [("document", body)]


async def test_a_workflow_that_takes_files_needs_no_steps(hooked, project):
    await hooked.define(INGEST, steps=[])
    first, again = await hooked.arrive(b"one"), await hooked.arrive(b"one")
    assert (first.outcome, str(first.reason), first.run_id, again.outcome) == (
        "stored",
        "1 document",
        None,
        "duplicate",
    )
    assert (await runs.start_run(project, "owner", id="in", wait=60)).ok
    assert documents(project) == [("document", b"one")]


@pytest.mark.parametrize(
    "head",
    [
        b"name=f; filename*0*=a; filename*=b",
        b"name=f; filename*=idna''%FF",
        b"name=f; filename*=utf-7''+2AA-",
        b"name=f; filename*=a\0b''c",
        b"name=f; filename*%s=a" % (b"9" * 3000),
        b"name*=utf-8''f; filename=\0",
        b"name=f\r\nContent-Type: text/plain; charset=utf-7",
        b"name=\xff\r\nContent-Type: text/plain; charset*=x; charset*0=y",
    ],
    ids=range(8),
)
async def test_no_malformed_form_blocks_the_requests_behind_it(hooked, head):
    await hooked.define(INGEST)
    assert (await hooked.arrive(form((head, b"+2AA-")), FORM)).run_state == "succeeded"
    if head.isascii() and head.decode().isprintable():
        named = {"Content-Disposition": f"attachment; {head.decode()}"}
        assert (await hooked.arrive(b"file", named)).run_state == "succeeded"


async def test_a_compressed_body_becomes_the_file_that_it_stands_for(hooked, project):
    await hooked.define(INGEST)
    largest, too_large, cut = bytes(MAX_LARGE_BODY), gzip.compress(bytes(MAX_LARGE_BODY + 1)), gzip.compress(b"x")[:-4]
    sent = [("GZIP", gzip.compress(b"one")), ("deflate", zlib.compress(b"two")), ("gzip", gzip.compress(largest))]
    sent += [("gzip", too_large), ("gzip", cut), ("identity", archive := gzip.compress(b"three"))]
    arrived = [await hooked.arrive(body, {"Content-Encoding": encoding}) for encoding, body in sent]
    assert [content for _, content in documents(project)] == [b"one", b"two", largest, too_large, cut, archive]
    assert ["damaged, or holds more" in each.reason for each in arrived] == [False, False, False, True, True, False]
