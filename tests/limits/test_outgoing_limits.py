"""The limits of mail that is sent and of adapters, from both sides."""

import json

import pytest

from tests.limits.bridges import MIB, refusal
from tests.support.mail import certificates, smtp
from tests.support.receiver import Receiver
from tests.support.waiting import eventually

__all__ = ["certificates", "smtp"]

CLIENT = """
from kitewell.sdk.adapters import Http, Request
crm = Http(ctx, "crm")
return Result(True, str(eval(ctx.inputs["call"], locals())))
"""


@pytest.fixture
def call(bridge):
    """Has a robot use an adapter whose server answers with as many bytes as the path says."""
    with Receiver(lambda request: (200, bytes(int(request.path[1:].partition("?")[0])))) as server:
        settings = {"adapters": {"crm": {"url": server.url}}, "robots": {"client": {"adapters": ["crm"]}}}
        bridge.write("project.yaml", json.dumps(settings))
        bridge.robot("client", CLIENT, inputs={"call": "string"})
        yield lambda code: bridge.run("client", call=code)


def test_an_adapters_answer_has_up_to_32_mib(call):
    assert call(f"len(crm.get('{32 * MIB}').body)")["summary"] == str(32 * MIB)
    assert "above 32 MiB" in call(f"crm.get('{32 * MIB + 1}')")["summary"]


def test_an_adapters_url_has_up_to_8192_characters(call):
    assert call("crm.get('1?'.ljust(8192, 'x')).status")["summary"] == "200"
    assert "8192 characters" in call("crm.get('1?'.ljust(8193, 'x'))")["summary"]


def test_a_plan_has_up_to_20_000_requests(call):
    assert call("crm.propose('Tidy', [Request('DELETE', '1')] * 20_000)")["state"] == "waiting"
    assert "20000" in call("crm.propose('Tidy', [Request('DELETE', '1')] * 20_001)")["summary"]


def test_a_mail_has_up_to_50_recipients_and_25_mib_of_attachments(bridge, smtp):
    def send(name, recipients, size):
        document = bridge.api("POST", "/documents:ingest", bytes(size), {"X-Filename": "a.bin"}).json["documentId"]
        mail = {"to": [f"a{n}@example.com" for n in range(recipients)], "subject": "Hello", "attach": [document]}
        bridge.workflow(name, json.dumps({"steps": [{"mail": mail}]}))
        return bridge.api("POST", "/runs", {"id": name, "wait": 60})

    smtp.refusals = {f"a{n}@example.com": "550 Unknown" for n in range(50)}  # or each mail would really be passed
    unread = {"imap": smtp.settings(user="office@example.org", secret="mail"), "enabled": False, "sent_folder": False}
    mailbox = unread | {"smtp": smtp.settings(login=False)}
    bridge.write("project.yaml", json.dumps({"mailboxes": {"office": mailbox}}))
    for run in (send("most", 50, 1).json, send("largest", 1, 25 * MIB).json):
        assert run["ok"], run["summary"]
    assert "1 and 50 addresses" in refusal(send("too-many", 51, 1))
    assert "25 MiB" in send("too-large", 1, 25 * MIB + 1).json["summary"]
    eventually(lambda: not bridge.sql("SELECT 1 FROM outbox WHERE state = 'pending'"))
