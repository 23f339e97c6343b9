"""What a `mail:` step makes of the values of earlier steps, and what an edited reply is called."""

import json

from kitewell.core.principals import DEVICE_OWNER
from kitewell.features.access import secrets
from kitewell.features.approvals import operations as approvals
from kitewell.features.runs import operations as runs
from tests.support.mail import message
from tests.support.processes import write
from tests.support.waiting import soon


async def sent(office, smtp, printed, mail):
    steps = [{"id": "a", "run": f"echo '{printed}'"}, {"mail": {"to": "boss@example.org", "subject": "Hi", **mail}}]
    workflow = {"secrets": {"PIN": "pin", "TOKEN": "token"}, "steps": steps}
    write(office.project.paths.folder / "workflows/tell.yaml", json.dumps(workflow))
    await secrets.set_secret(office.project, name="pin", value="4711")
    await secrets.set_secret(office.project, name="token", value="tok-9f8e7d6c")
    await office.start(smtp=smtp.settings(), sent_folder=False)
    return await runs.start_run(office.project, "owner", id="tell")


async def test_a_mail_has_true_data_and_no_credential(office, smtp):
    run = await sent(office, smtp, "K-147110 tok-9f8e7d6c", {"text": "${steps.a.output}"})
    [mail] = await soon(lambda: smtp.mails)
    assert mail.get_content().strip() == "K-147110 ***" and "in place of a secret" in run.summary


async def test_what_a_step_produced_is_attached(office, smtp):
    steps = [
        {"robot": "task-dispatch", "inputs": {"title": "Call Ada"}},
        {"id": "a", "robot": "report-daily"},
        {"mail": {"to": "boss@example.org", "subject": "Hi", "attach": "${steps.a.produced}"}},
    ]
    write(office.project.paths.folder / "workflows/tell.yaml", json.dumps({"steps": steps}))
    await office.start(smtp=smtp.settings(), sent_folder=False)
    run = await runs.start_run(office.project, "owner", id="tell")
    assert run.ok, run.summary
    [mail] = await soon(lambda: smtp.mails)
    assert [file.get_filename() for file in mail.iter_attachments()] == [run.produced[1].label]


async def test_objects_without_a_document_fail_the_step(office, smtp):
    printed = json.dumps({"made": [{"kind": "export", "ref": "1"}]})
    assert "holds no document" in (await sent(office, smtp, printed, {"attach": "${steps.a.output.made}"})).summary


async def test_an_approval_s_title_names_the_edited_recipient(office, imap, smtp):
    await office.start(smtp=smtp.settings(), sent_folder=False)
    imap.deliver(message())
    [mail] = await office.read(1)
    run = await runs.start_run(office.project, "owner", id="mail-reply", inputs={"mailId": mail.mail_id, "text": "Hi"})
    decided = await approvals.approve(office.project, DEVICE_OWNER, id=run.approval_id, edits={"to": "bob@example.org"})
    assert decided.title == "Send a reply to bob@example.org?"
