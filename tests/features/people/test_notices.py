"""Telling users by mail."""

import json
import re

from kitewell.features.mail.notices import EACH_HOUR
from tests.support.console import mailbox
from tests.support.mail import PASSWORD, certificates, smtp
from tests.support.people import add_user
from tests.support.waiting import eventually
from tests.support.web import send

__all__ = ["certificates", "smtp"]


def test_those_who_can_decide_get_a_link_that_needs_their_login_and_no_flood(bridge, smtp):
    bridge.workflow("pay", "steps: [{approve: 'Pay 10,710 EUR?', by: [anna]}]")
    bridge.start()
    for name in ("anna", "ben", "cem"):
        add_user(bridge, name, "approver", email=f"{name}@example.org")
    bridge.api("PATCH", "/users/anna", {"deputy": "cem"})
    bridge.run("pay")
    assert "no mailbox can send" in str(bridge.get("/alerts"))

    bridge.write("project.yaml", json.dumps({"mailboxes": {"office": mailbox(smtp=smtp.settings())}}))
    bridge.api("PUT", "/secrets/mail", {"value": PASSWORD})
    approval = bridge.run("pay")["approvalId"]
    eventually(lambda: len(smtp.mails) == 2)
    assert sorted(mail["To"] for mail in smtp.mails) == ["anna@example.org", "cem@example.org"]
    link = re.search(r"http\S+", smtp.mails[0].get_content())[0]
    assert link.endswith(f"/p/default/approvals/{approval}") and "710" not in smtp.mails[0].as_string()
    assert send(link, method="GET").status == 401

    for number in range(3 * EACH_HOUR):
        bridge.api("POST", "/tasks", {"title": f"Task {number}", "assignee": "Ben"})
    for_ben = [each for each in bridge.get("/webhook-events") if each["subject"] == "notice for ben"]
    assert len(for_ben) in range(EACH_HOUR, 2 * EACH_HOUR + 1)  # an hour may have begun meanwhile
    assert "no mailbox can send" not in str(bridge.get("/alerts"))
