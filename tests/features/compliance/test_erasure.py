"""gdpr-guard's export and plan, and the erasure, on the real engine."""

import io
import json
import os
import sqlite3
import zipfile
from contextlib import closing
from datetime import date
from functools import partial

import pytest

from kitewell.core.approvals import named as named_approval
from kitewell.core.engine.runs import NewRun
from kitewell.core.errors import Invalid
from kitewell.core.messages import Message
from kitewell.core.outbox.alerts import raise_alert
from kitewell.core.principals import DEVICE_OWNER
from kitewell.core.records import Event, Origin, Produced
from kitewell.features.approvals import operations as approvals
from kitewell.features.compliance import holds
from kitewell.features.compliance.erasure import leftovers
from kitewell.features.documents import store as documents
from kitewell.features.documents.operations import ingest
from kitewell.features.runs import operations as runs
from kitewell.features.tasks import store as tasks
from tests.support.banking import camt, entry, office
from tests.support.clocks import live_through
from tests.support.mail import message
from tests.support.privacy import EMAIL, NAME, traces
from tests.support.processes import write
from tests.support.waiting import soon

__all__ = ["office"]

TASK = "0b5f3c1e-8a52-4c0e-9d43-7f1f6f1c2a10"
NOTE = f"{NAME} lives in Xylophonweg 7 now."


async def at_rest(office):
    await soon(lambda: not office.sql("SELECT 1 FROM agent_runs WHERE state IN ('queued', 'running') AND held IS NULL"))


async def arrive(office, content, name):
    async def body():
        yield content.encode() if isinstance(content, str) else content

    receipt = await ingest(office.project, "owner", body(), name)
    await at_rest(office)
    return receipt.document_id


async def start(office, id, **inputs):
    run = await runs.start_run(office.project, "owner", id=id, inputs=inputs, wait=60)
    await at_rest(office)
    return run


async def planned(office, **inputs):
    run = await start(office, "gdpr-guard", **{"name": NAME, "email": EMAIL, "erase": True, **inputs})
    assert run.state == "waiting", run.summary
    return named_approval(office.project.db.quick, id=run.run_id)


async def approved(office, plan, note=None):
    await approvals.approve(office.project, DEVICE_OWNER, id=plan.approval_id, digest=plan.digest, note=note)
    run = await runs.get_run(office.project, run_id=plan.run_id, wait=60)
    await at_rest(office)
    return run


async def task(office, title, id=TASK, **more):
    await office.project.engine.commit("owner", lambda change: tasks.create(change, task_id=id, title=title, **more))
    await at_rest(office)


def ids(plan, part, kind):
    return {line.split()[0] for line in plan.details[part].get(kind, [])}


def left(office):
    return traces(office.project.paths.home_state)


def names(office):
    return {name for (name,) in office.sql("SELECT file_name FROM documents")}


async def test_after_an_erasure_no_byte_of_the_person_is_left_and_others_are_untouched(office):
    project = office.project
    (office.folder / "workflows").mkdir()
    echo = "steps: [{run: 'echo Juergen Quax''dorfer; echo Xylophon''weg >&2'}, {approve: 'Call ${inputs.who}?'}]"
    (office.folder / "workflows" / "call.yaml").write_text(echo.replace("''", '""'))
    await office.configure("webhooks: {erp: {url: 'http://127.0.0.1:9/', secret: unset, events: [task, mail]}}")
    other = await arrive(office, "Notes on Erika Beispiel", "other.txt")
    await arrive(office, NOTE, "note.txt")
    await arrive(office, "Xylophonweg, by the park", "Quaxdorfer_Jürgen.txt")
    mail = message("Moving", "See the file", [("new.txt", b"Xylophonweg 9")], From=f"<{EMAIL}>")
    await arrive(office, mail, "mail.eml")
    await office.document(f"name;street\n{NAME};Xylophonweg".encode("cp1252"), "list.csv")
    await task(office, f"Call {NAME}", description="Xylophonweg 7")
    await task(office, "Order paper", id="paper", assignee=EMAIL)
    waiting = await start(office, "call", who=EMAIL)
    await project.db.write(lambda tx: raise_alert(tx, project, "odd", Message("A file of {name} is odd", name=NAME)))
    await project.db.write(
        lambda tx: tx.execute(
            "INSERT INTO hook_requests VALUES (1, 'h', 'r', 0, ?, 1, 'run', '', NULL, NULL, NULL)", (EMAIL,)
        )
    )
    (orphan := project.blobs.path("ab" * 32)).parent.mkdir(exist_ok=True)
    orphan.write_text(NOTE)
    os.utime(orphan, (0, 0))
    assert (await start(office, "gdpr-guard", email=EMAIL)).ok
    rejected = await planned(office)
    await approvals.reject(project, DEVICE_OWNER, id=rejected.approval_id)
    keys = office.sql("SELECT * FROM event_keys")

    plan = await planned(office)
    assert {"project.db-wal", "index quaxdorfer"} <= set(left(office)) and not plan.details["keep"]
    assert waiting.run_id in ids(plan, "erase", "run") and other not in ids(plan, "erase", "document")
    run = await approved(office, plan, note=f"As {NAME} asked")

    assert run.ok and run.summary.startswith("Erased 6 documents, 1 mail"), run.summary
    assert left(office) == []
    assert names(office) == {"other.txt"} and len(list(project.paths.documents.glob("*/*"))) == 1
    assert office.sql("SELECT count(*) FROM text_index WHERE text_index MATCH 'Erika'") == [(1,)]
    assert office.sql("SELECT id, assignee FROM tasks WHERE kind = 'task'") == [("paper", None)]
    assert set(keys) <= set(office.sql("SELECT * FROM event_keys"))
    record = named_approval(project.db.quick, id=plan.approval_id)
    assert (record.decided_by, record.details["erased"]["document"]) == ("owner", 6)
    assert (
        office.sql("SELECT 1 FROM approvals WHERE state = 'waiting' UNION SELECT 1 FROM alerts WHERE key = 'approvals'")
        == []
    )
    assert office.sql("PRAGMA foreign_key_check") == []


async def test_a_contact_goes_with_its_enquiries_task_and_case(office):
    rows = f"""
        INSERT INTO contacts (seq, id, created_at, details) VALUES (1, 'c', 0, '{{"name": "{NAME}"}}');
        INSERT INTO contact_keys VALUES ('email {EMAIL}', 1);
        INSERT INTO leads VALUES (1, 'l', 'c', '{TASK}', 0);
        INSERT INTO enquiries VALUES (1, 'e', 'l', NULL, NULL, 0, 'Offer', 'For Xylophonweg');
        INSERT INTO cases (id, title, contact_id, created_at) VALUES ('k', 'Roof in Xylophonweg', 'c', 0)"""
    await office.project.db.alone(lambda db: db.executescript(rows))
    await task(office, "Follow up Xylophonweg")
    assert (await approved(office, await planned(office))).ok
    assert left(office) == []


async def test_what_must_be_retained_stays_with_its_reason(office):
    year = date.today().year
    recent = await office.invoice("R-1", seller=NAME, issue_date=date(year - 10, 1, 1))
    old = await office.invoice("R-2", seller=NAME, issue_date=date(year - 11, 12, 31))
    doubtful = await office.invoice("R-3", seller=NAME, issue_date=date(1926, 1, 1), state="review")
    await office.statement(camt([entry("-5.00", "Thanks", day=f"{year}-01-01", name=NAME)]))
    await task(office, f"Pay {NAME}", links=[Produced("invoice", recent)])
    held, free = await arrive(office, NOTE, "held.txt"), await arrive(office, f"{NOTE} Again.", "free.txt")
    hold = await office.project.engine.commit("owner", partial(holds.place, ref=held, reason="Dispute"))

    plan = await planned(office)
    keep = "\n".join(line for lines in plan.details["keep"].values() for line in lines)
    assert ids(plan, "erase", "invoice") == {old} and ids(plan, "keep", "invoice") == {recent, doubtful}
    assert f"R-1. The retention period for `invoice` runs until {year}-12-31." in keep
    assert f"held.txt. It is under the legal hold {hold.hold_id}." in keep and "`bank_statement`" in keep
    assert f"unfinished work on {recent}" in keep and free in ids(plan, "erase", "document")
    assert (await approved(office, plan)).ok
    assert {id for (id,) in office.sql("SELECT id FROM invoices")} == {recent, doubtful}
    assert names(office) == {"scan.pdf", "statement", "held.txt"} and len(office.sql("SELECT 1 FROM payments")) == 1


async def test_a_statement_past_its_period_goes_with_its_bookings(office):
    await office.statement(camt([entry("-5.00", "Xylophonweg", day="2001-03-09", name=NAME)]))
    assert (await approved(office, await planned(office))).ok
    assert left(office) == [] and office.sql("SELECT 1 FROM bookings UNION SELECT 1 FROM payments") == []


@pytest.mark.parametrize("change", ["arrival", "hold", "period"])
async def test_a_plan_that_no_longer_holds_erases_nothing(office, change):
    document = await arrive(office, NOTE, "note.txt")
    plan = await planned(office)
    if change == "arrival":
        await arrive(office, f"More on {NAME}", "more.txt")
    elif change == "hold":
        await office.project.engine.commit("owner", partial(holds.place, everything=True, reason="Audit"))
    else:
        await office.configure("retention: {unknown: 1}")
    run = await approved(office, plan)
    assert run.state == "declined" and "changed since the plan" in run.summary
    assert documents.get(office.project.db.quick, document_id=document).file_name == "note.txt"


async def test_a_namesake_can_be_spared_and_a_shared_attachment_stays(office):
    terms = [("terms.txt", b"Our general terms")]
    await arrive(office, message("One", files=terms, From=f"<{EMAIL}>"), "own.eml")
    await arrive(office, message("Two", files=terms), "other.eml")
    namesake = await arrive(office, f"The other {NAME}", "namesake.txt")
    typo = await start(office, "gdpr-guard", name=NAME, erase=True, spare="nothing")
    assert not typo.ok and "'nothing' cannot be spared" in typo.summary
    assert (await approved(office, await planned(office, spare=namesake))).ok
    assert names(office) == {"terms.txt", "other.eml", "namesake.txt"}


async def test_the_export_has_the_person_s_data_and_no_other_bookings_and_is_found_after_its_run(office):
    note = await arrive(office, NOTE, "../note.txt")
    await office.statement(camt([entry("-5.00", "Rent", name=NAME), entry("-6.00", "Secret", name="Erika Beispiel")]))
    run = await start(office, "gdpr-guard", name="quaxdorfer, jürgen")
    assert "uaxdorfer" not in run.summary + run.produced[0].label + run.steps[0].output
    project, export = office.project, run.produced[0].ref
    content = project.blobs.path(documents.get(project.db.quick, document_id=export).content_hash).read_bytes()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        data = json.loads(archive.read("data.json"))
        assert archive.read(data["files"][note]).decode() == NOTE and len(archive.namelist()) == 2
    assert data["found"]["statement"][0]["data"][1]["booking"]["amount"] == "-5.00" and b"Erika" not in content

    await live_through(office.project, days=31)
    assert export in ids(await planned(office), "erase", "document")


async def test_an_event_goes_with_a_document_that_it_names_in_any_place(office):
    note, other = await arrive(office, NOTE, "note.txt"), await arrive(office, "Of no one", "other.txt")
    about = [{"orderId": "7", "documentId": note}, {"document": {"id": note}}, {"files": [other, note]}]
    unrelated = [{"orderId": "7", "documentId": other}, {"documentId": other, "parentId": note}]

    def record(tx):
        return [office.project.engine.dispatch.record(tx, Event("order", each), []) for each in about + unrelated]

    events = [recorded.event_id for recorded in await office.project.db.write(record)]
    erased = ids(await planned(office), "erase", "event")
    assert [event in erased for event in events] == [True, True, True, False, False]


async def test_a_name_without_accents_finds_them_and_says_so_unless_it_is_quoted(office):
    plain = await arrive(office, "Jose Pena has moved", "one.txt")
    accented = await arrive(office, "José Peña has moved", "two.txt")
    await arrive(office, "Josée Peña has moved", "three.txt")
    quoted = await planned(office, name='"Jose Pena"')
    assert ids(quoted, "erase", "document") == {plain} and not quoted.details["spellings"]
    plan = await planned(office, name="Jose Pena")
    assert ids(plan, "erase", "document") == {plain, accented} and plan.details["spellings"] == ["José", "Peña"]
    assert (await approved(office, plan)).ok and names(office) == {"three.txt"}


async def test_it_declines_without_a_person_or_a_find(office):
    assert "Say who it is" in (await start(office, "gdpr-guard")).summary
    await office.document(b"\x89PNG\r\n\x1a\n", "photo.png")
    run = await start(office, "gdpr-guard", name=NAME)
    assert run.state == "declined" and run.summary.endswith("could not be searched: 1.")
    plan = await planned(office)
    with pytest.raises(Invalid, match="cannot be edited"):
        await approvals.approve(office.project, DEVICE_OWNER, id=plan.approval_id, edits={"person": ["Erika"]})


async def test_an_erasure_as_a_workflow_s_step_blanks_the_steps_before_it(office):
    (office.folder / "workflows").mkdir()
    steps = [
        {"run": "echo Xylophon''weg"},
        {"robot": "gdpr-guard", "inputs": {"email": "${inputs.who}", "erase": True}},
    ]
    (office.folder / "workflows" / "forget.yaml").write_text(json.dumps({"steps": steps}))
    await arrive(office, f"Write to {EMAIL}", "note.txt")
    run = await start(office, "forget", who=EMAIL)
    assert (await approved(office, named_approval(office.project.db.quick, id=run.run_id))).ok
    assert left(office) == []


async def delivered(office, key, body, workflow):
    """As a webhook comes: once for its key, with its body, and in order."""
    event = Event("webhook.received", {}, "hook", (key,), body)
    run = NewRun("workflow", workflow, Origin.REQUEST, event.name, "hook", lane="hook")
    return await office.project.db.write(lambda tx: office.project.engine.dispatch.record(tx, event, [run]))


async def test_a_waiting_delivery_goes_with_its_body_lets_the_next_one_start_and_never_runs_again(office):
    write(office.folder / "workflows" / "ask.yaml", "steps: [{approve: Go on}]")
    await office.project.refresh()
    body = b"\0first=J%FCrgen&last=Quaxdorfer&street=Xylophonweg"
    await delivered(office, "one", body, "ask")
    [behind] = (await delivered(office, "two", b"first=Erika", "ask")).run_ids
    await at_rest(office)
    assert (await approved(office, await planned(office))).ok and left(office) == []
    assert office.sql("SELECT id, state FROM agent_runs WHERE target = 'ask'") == [(behind, "waiting")]
    assert (await delivered(office, "one", body, "ask")).duplicate and left(office) == []


async def test_nothing_is_erased_under_a_run_that_is_at_work(office):
    write(office.folder / "workflows" / "slow.yaml", "steps: [{run: sleep 600}]")
    await office.project.refresh()
    [slow] = (await delivered(office, "one", EMAIL.encode(), "slow")).run_ids
    run = await runs.start_run(office.project, "owner", id="gdpr-guard", inputs={"email": EMAIL, "erase": True})
    await approvals.approve(office.project, DEVICE_OWNER, id=run.approval_id)
    assert f"run {slow} is at work" in (await runs.get_run(office.project, run_id=run.run_id, wait=60)).summary
    assert office.sql("SELECT 1 FROM erasures") == []


async def test_a_file_that_still_lies_in_a_watched_folder_is_named_and_not_forgotten(office):
    await arrive(office, NOTE, "note.txt")
    ledger = "INSERT INTO folder_files SELECT 1, CAST('in/note.txt' AS BLOB), '', content_hash FROM documents"
    await office.project.db.write(lambda tx: tx.execute(ledger))
    plan = await planned(office)
    assert plan.details["keep"]["watched file"][0].startswith("in/note.txt. It lies in a watched folder")
    assert (await approved(office, plan)).ok and office.sql("SELECT count(*) FROM folder_files") == [(1,)]


async def test_a_file_that_was_moved_to_done_is_named_and_a_list_of_deadlines_only_loses_its_lines(office):
    await office.configure("folders: {test: {path: in, after: move}}")
    await office.document(NOTE.encode(), "note.txt")
    await task(office, f"Call {NAME}", due_date=date.today())
    await task(office, "Pay the rent", id="rent", due_date=date.today())
    await start(office, "deadline-watch")
    plan = await planned(office)
    assert plan.details["keep"]["moved file"][0].startswith("note.txt, from the folder test. ")
    assert (await approved(office, plan)).ok and left(office) == []
    assert office.sql("SELECT kind FROM tasks WHERE state = 'open'") == [("task",), ("deadlines",)]


async def test_a_reader_that_keeps_old_pages_fails_the_run_and_a_retry_finishes(office, monkeypatch):
    monkeypatch.setattr(leftovers, "READERS_PATIENCE", 0)
    await arrive(office, NOTE, "note.txt")
    plan = await planned(office)
    with closing(sqlite3.connect(office.project.paths.database)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM documents").fetchall()
        assert "Retry this run" in (await approved(office, plan)).summary
    monkeypatch.undo()
    await runs.retry_run(office.project, "owner", run_id=plan.run_id)
    assert (await runs.get_run(office.project, run_id=plan.run_id, wait=60)).ok and left(office) == []


async def test_set_aside_files_are_erased_if_they_name_the_person_and_listed_if_they_cannot_be_searched(office):
    project = office.project
    contents = {"1" * 64: NOTE.encode(), "2" * 64: b"%PDF-1.7 a scan", "3" * 64: b"about someone else"}
    for content_hash, content in contents.items():
        (path := project.blobs.path(content_hash)).parent.mkdir()
        path.write_bytes(content)
        os.utime(path, (0, 0))
    plan = await planned(office)
    assert ids(plan, "erase", "set-aside file") == {"1" * 64}
    assert "cannot be searched" in plan.details["keep"]["set-aside file"][0]
    assert (await approved(office, plan)).ok and left(office) == []
    assert sorted(os.listdir(project.blobs.set_aside)) == ["2" * 64, "3" * 64]
