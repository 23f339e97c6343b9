"""mail-accept, mail-reply and the `mail:` step, from a real mailbox to a real SMTP server."""

import json
import sqlite3
from contextlib import closing

import pytest

from kitewell.core.errors import Conflict, Invalid
from kitewell.core.outbox import deliveries as outbox
from kitewell.core.principals import DEVICE_OWNER
from kitewell.core.store.database import MIGRATIONS
from kitewell.features.approvals import operations as approvals
from kitewell.features.approvals.inbox import list_approvals
from kitewell.features.cases.search import open_case
from kitewell.features.cases.store import add_to_case, timeline
from kitewell.features.mail import receipts as mail_receipts
from kitewell.features.mail import store as mails
from kitewell.features.mail.store import answered_at
from kitewell.features.runs import operations as runs
from kitewell.features.tasks import store as tasks
from kitewell_shared.migrations import migrate
from tests.support.mail import PDF, message
from tests.support.processes import write
from tests.support.released import released_database
from tests.support.waiting import soon

TEMPLATE = "Dear {{ senderName }}, we have {{ documents | join(', ') }}."
REPLYING = {"mail-reply": {"config": {"template": TEMPLATE}}}


async def drafted(office):
    await soon(lambda: office.db.execute("SELECT 1 FROM approvals WHERE state = 'waiting'").fetchone())
    (approval,) = (await list_approvals(office.project, DEVICE_OWNER)).items
    return approval


def deliveries(office, transport="mail"):
    return [
        tuple(row) for row in office.db.execute("SELECT state, attempts FROM outbox WHERE transport = ?", (transport,))
    ]


async def test_each_kind_of_mail_ends_as_documents_in_review_or_refused(office, imap):
    await office.start(robots={"mail-accept": {"config": {"allowFrom": ["Example.com", "*@*.example.net"]}}})
    imap.deliver(
        message(
            "two",
            files=[
                ("Rechnung.pdf", PDF),
                ("Rechnung.pdf", PDF + b"2"),
                ("empty.txt", b""),
                ("in.eml", message("Inner")),
            ],
        ),
        message("Order 1/2", "Grüße\nFrom: quoted@example.com", From="bob@shop.example.net"),
        message("secret", "-----BEGIN PGP MESSAGE-----\n\nhQEMA\n-----END PGP MESSAGE-----"),
        message("stranger", From='"ada@example.com" <ada@notexample.com>', files=[("x.pdf", PDF + b"3")]),
    )
    two, order, secret, stranger = await office.read(4)
    assert two.attachments[2].skipped == "Empty" and len(two.document_ids) == 3
    assert [file.file_name for file in two.attachments if file.document_id] == [*["Rechnung.pdf"] * 2, "Inner.txt"]
    assert office.mails(document_id=two.document_ids[1]) == [two]
    assert (
        office.mails(sender="BOB@shop.example.net") == [order] and len(office.mails(address="office@example.org")) == 4
    )
    name, stored = office.db.execute(
        "SELECT file_name, content_hash FROM documents WHERE id = ?", order.document_ids
    ).fetchone()
    assert name == "Order 1-2.txt" and office.project.blobs.path(stored).read_text("utf-8").endswith(
        "\n\nGrüße\nFrom: quoted@example.com\n"
    )
    assert (secret.state, secret.reason, secret.document_ids) == ("review", "It is encrypted.", [])
    assert [task.description for task in tasks.find(office.db, link=secret.mail_id).items] == ["It is encrypted."]
    assert (stranger.state, stranger.attachments) == ("refused", [])

    await office.configure()
    assert (await runs.start_run(office.project, "owner", id="mail-accept", inputs={"mailId": stranger.mail_id})).ok
    assert len(office.mails(sender="ada@notexample.com")[0].document_ids) == 1


async def test_a_reply_leaves_only_as_approved_in_its_thread_under_one_id_and_with_one_copy(office, imap, smtp):
    await office.start(smtp=smtp.settings(), address="Büro Nord <office@example.org>", robots=REPLYING)
    hostile = b"Subject: =?utf-8?Q?Pay_{{7*7}}=0D=0ABcc:_eve@example.net?=\r\nReply-To: eve@example.net\r\n"
    ids = {"Message-ID": "<second@example.com>", "References": "<first@example.com>"}
    imap.deliver(hostile + message(None, Cc="eve@example.net", files=[("a.pdf", PDF)], **ids))
    approval = await drafted(office)
    assert (
        approval.details["to"] == ["ada@example.com"]
        and approval.details["text"] == "Dear Ada Lovelace, we have a.pdf."
    )
    for wrong in ({"to": "a@example.com\r\nBcc: eve@example.net"}, {"from": "boss@example.org"}, {"txt": ""}):
        with pytest.raises(Invalid):
            await approvals.approve(office.project, DEVICE_OWNER, id=approval.approval_id, edits=wrong)
    assert deliveries(office) == smtp.envelopes == []

    smtp.hang_ups = 1
    await approvals.approve(office.project, DEVICE_OWNER, id=approval.approval_id, edits={"text": "Danke schön\n.\n"})
    await soon(lambda: deliveries(office, "mail_copy") == [("delivered", 1)])
    first, second = smtp.envelopes
    assert first.content == second.content and (second.mail_from, second.rcpt_tos) == (
        "office@example.org",
        ["ada@example.com"],
    )
    reply = smtp.mails[0]
    assert (reply["Subject"], reply["Bcc"], reply["Cc"]) == ("Re: Pay {{7*7}} Bcc: eve@example.net", None, None)
    assert (reply["From"], reply["Auto-Submitted"]) == ("Büro Nord <office@example.org>", "auto-replied")
    assert (reply["In-Reply-To"], reply["References"].split()) == (ids["Message-ID"], [*ids.values()][::-1])
    assert reply.get_content() == "Danke schön\r\n.\r\n"
    assert imap.mails("Sent") == [({"\\Seen"}, first.content)]

    imap.deliver(message("Re: Re", In_Reply_To=reply["Message-ID"]))
    thread = office.mails(thread_id=(await office.read(2))[0].thread_id)
    assert [mail.state for mail in thread] == ["accepted", "outgoing", "accepted"]


@pytest.mark.parametrize("text", ["", "A written reply"])
async def test_a_second_reply_waits_until_it_is_asked_for_and_a_later_draft_says_so(office, imap, smtp, text):
    async def draft(text=""):
        await runs.start_run(office.project, "owner", id="mail-reply", inputs={"mailId": mail.mail_id, "text": text})

    async def approve(approval, **edits):
        await approvals.approve(office.project, DEVICE_OWNER, id=approval.approval_id, edits=edits)
        return await runs.get_run(office.project, run_id=approval.run_id, wait=60)

    await office.start(smtp=smtp.settings(), sent_folder=False)
    imap.deliver(message())
    (mail,) = await office.read(1)
    await draft()
    await draft(text)
    written, automatic = (await list_approvals(office.project, DEVICE_OWNER)).items
    assert (await approve(written)).ok
    with pytest.raises(Conflict, match="Another reply"):
        await approve(automatic, subject="Edited")
    assert len(deliveries(office)) == 1 and await drafted(office) == automatic
    assert (await approve(automatic, again="true")).ok and len(deliveries(office)) == 2
    await draft()
    later = await drafted(office)
    assert later.details["answeredAt"] and later.title.startswith("Send another reply")
    assert (await approve(later)).ok and len(deliveries(office)) == 3


async def test_a_reply_counts_as_sent_only_once_the_server_has_taken_it(office, imap, smtp):
    def reply():
        return office.mails(state="outgoing")[-1]

    async def answer(refusal):
        smtp.refusals["ada@example.com"] = refusal
        await runs.start_run(office.project, "owner", id="mail-reply", inputs={"mailId": mail.mail_id})
        await approvals.approve(office.project, DEVICE_OWNER, id=(await drafted(office)).approval_id)
        await soon(lambda: office.mails(state="outgoing") and refusal[:3] in str(reply().reason))
        return outbox.listed(office.db, None, None, 1, None).items[0].delivery_id

    project = office.project
    await office.start(smtp=smtp.settings(), sent_folder=False)
    imap.deliver(message())
    (mail,) = await office.read(1)
    case = await open_case(office.project, "owner", title="Ada")
    refused = await answer("550 No such user")
    await office.project.engine.commit("owner", lambda change: add_to_case(change, case.case_id, reply().mail_id))
    assert reply().delivery == "failed"
    assert answered_at(office.db, mail.mail_id) is None
    assert [e.action for e in timeline(office.db, case_id=case.case_id) if e.ref == reply().mail_id] == ["not sent"]

    smtp.refusals.clear()
    await project.db.write(lambda tx: outbox.send_again(tx, project, refused))
    await soon(lambda: deliveries(office) == [("delivered", 2)])
    await project.db.write(lambda tx: tx.execute("DELETE FROM outbox").rowcount)  # as pruning does
    assert (reply().delivery, reply().reason) == ("sent", None)
    assert answered_at(office.db, mail.mail_id) == reply().received_at

    deferred = await answer("451 Try again later")
    assert reply().delivery == "queued"
    await project.engine.commit("owner", lambda change: outbox.discard_delivery(change, deferred))
    assert reply().delivery == "failed" and "taken out of the outbox" in str(reply().reason)


def test_mails_stored_by_version_1_are_sent_unless_a_delivery_is_left(tmp_path):
    heading = json.dumps({"recipients": ["a@example.com", "b@example.com"]})
    with closing(sqlite3.connect(released_database(tmp_path / "db"), isolation_level=None)) as db:
        for id in ("pruned", "refused"):
            sql = "INSERT INTO mails (id, state, mailbox, size, received_at, heading) VALUES (?, ?, ?, 1, 1, ?)"
            db.execute(sql, (id, "outgoing", "o", heading))
        db.execute(
            "INSERT INTO outbox (id, transport, endpoint, subject, state, created_at, last_error, content)"
            " VALUES ('d', 'mail', 'o', 'mail refused', 'dead', 1, '550', '')"
        )
        migrate(db, MIGRATIONS)
        assert mail_receipts.progress(db, "pruned", "o", 2) == ("sent", None)
        assert str(mail_receipts.progress(db, "refused", "o", 2).reason).startswith("Sent to 1 of 2 recipients. 550.")


def test_automatic_mails_stored_by_version_1_get_a_code_and_keep_their_reason(tmp_path):
    codes = {
        "it is a delivery report": "delivery_report",
        "its return path is empty": "empty_return_path",
        "it is marked as automatic": "marked",
        "it comes from a list": "list",
        "its sender takes no replies": "no_reply_sender",
        None: None,
    }
    with closing(sqlite3.connect(released_database(tmp_path / "db"), isolation_level=None)) as db:
        for reason in codes:
            sql = "INSERT INTO mails (id, state, size, received_at, heading) VALUES (?, 'accepted', 1, 1, ?)"
            db.execute(sql, (str(reason), json.dumps({"subject": "Grüße", "automatic": reason})))
        migrate(db, MIGRATIONS)
        db.row_factory = sqlite3.Row
        for reason, code in codes.items():
            mail = mails.get(db, mail_id=str(reason))
            assert (mail.automatic and str(mail.automatic), mail.automatic_code, mail.subject) == (
                reason,
                code,
                "Grüße",
            )


async def test_automatic_mail_gets_no_reply_but_its_invoices_are_taken(office, imap, smtp):
    await office.start(smtp=smtp.settings(), robots=REPLYING)
    senders = [{"Auto_Submitted": "auto-generated"}, {"From": "noreply@example.com"}, {"From": imap.user.upper()}]
    imap.deliver(*(message(files=[("a.pdf", PDF + bytes([n]))], **sender) for n, sender in enumerate(senders)))
    assert [len(mail.document_ids) for mail in await office.read(3)] == [1, 1, 1]
    for run in await office.runs("mail-reply"):
        ended = await runs.get_run(office.project, run_id=run.run_id, wait=60)
        assert ended.state == "declined" and ended.summary.startswith("No reply is drafted")
    assert len(await office.runs("mail-reply")) == 3


async def test_a_workflow_sends_to_its_own_recipients_and_one_refusal_repeats_nothing(office, imap, smtp):
    workflows = office.project.paths.folder / "workflows"
    step = (
        '{to: [boss@example.org, gone@example.org], subject: "New: ${event.subject}", attach: "${event.documentIds}"}'
    )
    write(workflows / "tell.yaml", f"on: {{events: mail.accepted}}\nsteps: [{{mail: {step}}}]")
    smtp.refusals["gone@example.org"] = "550 No such user"
    await office.start(smtp=smtp.settings(), sent_folder=False)
    imap.deliver(message("Größe", files=[("Müller.pdf", PDF)]))
    await soon(lambda: deliveries(office) == [("delivered", 1), ("dead", 1)])
    (mail,) = smtp.mails
    assert mail["Subject"] == "New: Größe" and smtp.envelopes[0].rcpt_tos == ["boss@example.org"]
    assert [(file.get_filename(), file.get_content()) for file in mail.iter_attachments()] == [("Müller.pdf", PDF)]
    assert deliveries(office, "mail_copy") == []

    write(workflows / "tell.yaml", 'steps: [{mail: {to: "${event.from}", subject: Hi}}]')
    await office.project.refresh()
    assert "never filled in" in str(office.project.engine.catalog.problems[0])
