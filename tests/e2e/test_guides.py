"""The manual's three guides work as written. Only their servers' addresses and their waiting times are changed."""

import hmac
import json
import re
import shlex
import subprocess
from pathlib import Path

from tests.support.mail import certificates, dovecot, imap, message
from tests.support.processes import write
from tests.support.programs import require
from tests.support.receiver import Receiver
from tests.support.waiting import eventually
from tests.support.web import send

__all__ = ["certificates", "dovecot", "imap"]


class Guide:
    """Saves a guide's files into the bridge's project."""

    def __init__(self, bridge, name, changes):
        self.bridge, self.text = bridge, (Path(__file__).parents[2] / f"docs/guide-{name}.md").read_text("utf-8")
        for old, new in changes.items():
            assert old in self.text
            self.text = self.text.replace(old, new)
        _, *parts = re.split(r"^# (\S+\.yaml)\n", self._blocks("yaml", self.text), flags=re.M)
        for path, content in zip(parts[::2], parts[1::2], strict=True):
            bridge.write(path, content)

    def type_commands(self, section, typed=""):
        """Run the commands of a numbered section, and give what each printed."""
        lines = self._blocks("sh", re.split(r"^## ", self.text, flags=re.M)[section]).splitlines()
        return [self.bridge.cli(*shlex.split(line)[1:], input=typed).stdout for line in lines]

    @staticmethod
    def _blocks(language, text):
        return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))


def test_deploy_on_a_push(bridge, tmp_path):
    def git(*arguments):
        command = [require("git"), "-C", origin, "-c", "user.name=Ada", "-c", "user.email=ada@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(**scripts):
        for name, script in scripts.items():
            write(origin / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        git("add", ".")
        git("commit", "--allow-empty", "-m", "Change")
        return git("rev-parse", "HEAD")

    def push(after, ref="refs/heads/main"):
        body = json.dumps({"ref": ref, "after": after}).encode()
        headers = {"X-GitHub-Event": "push", "X-GitHub-Delivery": after + ref}
        headers["X-Hub-Signature-256"] = f"sha256={hmac.new(b'hook-secret', body, 'sha256').hexdigest()}"
        assert send(url.strip(), body, headers).status == 202

    def end_burst():
        bridge.stop()
        bridge.sql("UPDATE agent_runs SET wake_at = 0 WHERE held = 'debounced'")
        return bridge.start().url("ci")

    origin, log = tmp_path / "origin", tmp_path / "deploys"
    origin.mkdir()
    git("init")
    first = commit(lint="true", test="true", deploy=f'echo "$1 $(git rev-parse HEAD)" >> {log}')
    git("clone", ".", bridge.folder / "site")
    sample = write(tmp_path / "push.json", '{"ref": "refs/heads/main", "after": "0a1b2c3d"}')
    guide = Guide(bridge.start(), "deploy", {"--payload push.json": f"--payload {sample}"})
    _, url = guide.type_commands(2, "hook-secret")
    assert "The deploy of ${event.after[:7]}" in guide.type_commands(3)[1]

    burst = [commit() for _ in range(3)]
    for each in burst:
        push(each)
    push(first, "refs/heads/topic")
    eventually(lambda: len(bridge.get("/filtered-events")) == 3)
    url = end_burst()
    assert bridge.finished(1, "ci")[0]["ok"] and log.read_text() == f"staging {first}\nproduction {burst[-1]}\n"

    push(broken := commit(test='test "$1" = unit'))
    eventually(lambda: len(bridge.runs("ci")) == 2)
    end_burst()
    assert not bridge.finished(2, "ci")[1]["ok"] and len(log.read_text().splitlines()) == 2
    assert [task["title"] for task in bridge.get("/tasks")] == [f"The deploy of {broken[:7]} failed at tests"]
    assert "debounced" in guide.type_commands(4)[1]


def test_a_nightly_job_over_an_apis_list(bridge):
    tickets = [{"id": id, "days_open": id, "assignee": "ada" if id % 2 else None} for id in range(1, 9)]
    refusals = {"/api/tickets/5/reminders": (429, b"", {"Retry-After": "1"}), "/api/tickets/6/reminders": 403}
    sent = []

    def answer(request):
        if request.method == "GET":
            last = "page" in request.path
            return 200, tickets[4:] if last else tickets[:4], {} if last else {"Link": '<?page=2>; rel="next"'}
        return refusals.pop(request.path, None) or sent.append((request.path.split("/")[3], request.json["to"])) or 201

    with Receiver(answer) as desk:
        guide = Guide(bridge.start(), "nightly", {"https://desk.example.com": desk.url, "delay: 30s": "delay: 0s"})
        guide.type_commands(1, "token-of-the-desk")
        guide.type_commands(3)
        assert sent == [] and bridge.run("remind")["state"] == "failed" and len(sent) == 4
        guide.type_commands(4)
        run = bridge.finished(2, "remind")[1]
    assert sorted(sent) == [("4", "team"), ("5", "ada"), ("6", "team"), ("7", "ada"), ("8", "team")]
    assert (run["state"], run["outputs"]) == ("succeeded", {"reminded": 5})


def test_from_a_mail_to_a_rest_call(bridge, imap):
    with Receiver(lambda _: 503 if len(desk.requests) == 1 else 201) as desk:
        server = "{host: imap.example.com, user: support@example.com, secret: support-mail}"
        own = json.dumps(imap.settings(secret="support-mail")) + "\n    since: all"
        guide = Guide(bridge.start(), "mail-to-rest", {"https://desk.example.com": desk.url, server: own, "1m": "0s"})
        guide.type_commands(1, imap.password)
        text = 'The "printer" says ${inputs.x} – again.'
        imap.deliver(message("Away", Auto_Submitted="auto-replied"), message("URGENT: printer", text))
        assert bridge.finished(1, "ticket")[0]["ok"] and eventually(lambda: bridge.get("/filtered-events"))
        assert "not event.automatic" in guide.type_commands(3)[2]
    first, second = desk.requests
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"] and first.json == second.json
    assert (first.json["title"], first.json["text"].strip(), first.json["urgent"]) == ("URGENT: printer", text, True)
