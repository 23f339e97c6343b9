"""Backup and restore through the commands, with real bridges and a real gateway."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.support.damage import zero_page
from tests.support.processes import BridgeProcess, write
from tests.support.waiting import eventually
from tests.support.web import send

PASSPHRASE = "grüne Wiese am Fluss"


@pytest.fixture
def other(tmp_path):
    """Another machine: it has no home yet, and knows no gateway."""
    process = BridgeProcess(tmp_path, "other", starter=True)
    yield process
    process.stop()
    assert not process.log_file.exists() or "Traceback" not in process.log, process.log


def test_a_restored_bridge_takes_over_and_holds_what_was_unfinished(bridge, gateway, other, tmp_path):
    gate, archive = tmp_path / "gate", tmp_path / "all.kwbackup"
    bridge.workflow("hook", "on: {webhook: true}\nsteps: [{run: 'echo $WEBHOOK_PAYLOAD >> got'}]")
    bridge.workflow("slow", f"steps: [{{run: 'echo once >> slow; until [ -e {gate} ]; do sleep 0.05; done'}}]")
    bridge.workflow("ask", "steps: [{approve: 'Go on?'}]")
    bridge.workflow("hourly", "on: {schedule: '0 * * * *'}\nsteps: [{run: 'true'}]")
    bridge.write(".env", "KEY=hidden-value").chmod(0o600)
    bridge.use(gateway.start()).start()
    bridge.cli("secret", "set", "word", input="open-sesame")
    url = bridge.url("hook")
    assert send(url, b"before").status == 202
    [before] = bridge.finished(1, "hook")
    document = bridge.api("POST", "/documents:ingest", b"a letter", {"X-Filename": "a.txt"}).json
    asking = bridge.run("ask")
    slow = bridge.api("POST", "/runs", {"id": "slow", "wait": 0}).json
    eventually((bridge.folder / "slow").exists)
    bridge.sql("UPDATE schedule_cursors SET done_until = done_until - 86400, furthest = furthest - 86400")
    bridge.sql(
        "INSERT INTO outbox (id, transport, endpoint, subject, created_at, next_at, content)"
        " VALUES ('d1', 'webhook', 'shop', 'x', 0, 1e12, x'00')"
    )
    bridge.api("POST", "/console/links", {})

    bridge.cli("backup", archive, input=PASSPHRASE + "\n")

    for private in (b"hidden-value", b"a letter", b"project.db", url.rpartition("/")[2].encode()):
        assert private not in archive.read_bytes()
    bridge.kill()
    gate.touch()
    assert send(url, b"meanwhile").status == 202
    began = time.time()
    restored = json.loads(other.cli("restore", archive, "--json", input=PASSPHRASE).stdout)
    assert restored["held"] == {"default": {"runs": 1, "deliveries": 1}}
    assert restored["contents"]["gateway"] == gateway.url
    assert set(os.listdir(other.home / "state")) == {
        "key-fingerprints",
        "keys",
        "projects",
        "schemas",
        "started-projects",
    }
    assert (other.folder / ".env").stat().st_mode & 0o777 == 0o600
    assert (other.folder / "got").stat().st_mtime_ns == (bridge.folder / "got").stat().st_mtime_ns

    other.start()
    assert other.finished(2, "hook")[0]["runId"] == before["runId"]
    assert (other.folder / "got").read_text().split() == ["before", "meanwhile"]
    assert other.url("hook") == url
    assert other.api("GET", f"/documents/{document['documentId']}/content").body == b"a letter"
    other.workflow("tell", "secrets: {WORD: word}\nsteps: [{run: 'echo $WORD > told'}]")
    assert other.run("tell")["ok"]
    assert (other.folder / "told").read_text() == "open-sesame\n"
    assert other.sql("SELECT state FROM outbox WHERE id = 'd1'") == [("dead",)]
    assert other.sql("SELECT done_until >= ? FROM schedule_cursors", began) == [(1,)]
    assert other.get(f"/runs/{asking['runId']}")["approvalId"] == asking["approvalId"]
    held = other.get(f"/runs/{slow['runId']}")
    assert (held["state"], (other.folder / "slow").read_text()) == ("waiting", "once\n")
    assert "backup" in held["summary"]
    assert other.json("approve", slow["runId"])["state"] == "succeeded"

    bridge.start()
    assert "--take-over" in eventually(lambda: bridge.get("/status")["relay"]["lastError"])
    assert send(url, b"after").status == 202
    other.finished(3, "hook")
    assert len(bridge.runs("hook")) == 1


def test_nothing_is_left_by_a_restore_that_is_refused(bridge, other, tmp_path):
    bridge.write("data.bin", "").write_bytes(os.urandom(400_000))
    archive, bad = tmp_path / "all.kwbackup", tmp_path / "bad"
    assert "at least 8" in bridge.cli("backup", archive, input="short", status=2).stderr
    assert not archive.exists()
    bridge.cli("backup", archive, input=PASSPHRASE)
    whole = archive.read_bytes()

    assert "is not empty" in bridge.cli("restore", archive, input=PASSPHRASE, status=1).stderr
    assert "passphrase is wrong" in other.cli("restore", archive, input="another one", status=1).stderr
    bad.write_bytes(whole[:200_000] + bytes([whole[200_000] ^ 1]) + whole[200_001:])
    assert "is damaged" in other.cli("restore", bad, input=PASSPHRASE, status=1).stderr
    assert "is damaged" in other.cli("restore", "--check", bad, input=PASSPHRASE, status=1).stderr
    assert list(other.home.glob("*")) == []
    other.cli("restore", archive, input=PASSPHRASE)
    assert (other.folder / "data.bin").read_bytes() == (bridge.folder / "data.bin").read_bytes()


def test_links_earlier_backups_and_a_damaged_database(bridge, other, tmp_path):
    write(tmp_path / "repository" / "hello.yaml", "steps: [{run: 'true'}]")
    (bridge.folder / "workflows").symlink_to(tmp_path / "repository")
    (bridge.folder / "share").symlink_to(tmp_path)
    os.mkfifo(bridge.folder / "pipe")
    write(bridge.home / "state" / "projects" / "broken" / "project.db", "no database" * 100)
    bridge.cli("backup", bridge.folder / "first", input=PASSPHRASE, status=1)
    made = json.loads(bridge.cli("backup", bridge.folder, "--json", input=PASSPHRASE, status=1).stdout)
    assert (set(made["leftOut"]), set(made["damage"])) == (
        {"projects/default/pipe"},
        {"projects/broken", "state/projects/broken", "state/projects/broken/project.db"},
    )
    shutil.rmtree(tmp_path / "repository")

    assert "was incomplete" in other.cli("restore", made["file"], input=PASSPHRASE).stderr

    assert sorted(os.listdir(other.folder)) == ["share", "workflows"]
    assert (other.folder / "workflows" / "hello.yaml").read_text() == "steps: [{run: 'true'}]"
    assert (other.folder / "share").readlink() == tmp_path
    with closing(sqlite3.connect(other.home / "state" / "projects" / "default" / "project.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_damaged_database_fails_the_backup_and_last_nights_file_stays(bridge, tmp_path):
    archive, incomplete = tmp_path / "nightly.kwbackup", tmp_path / "nightly.incomplete.kwbackup"
    bridge.cli("secret", "set", "word", input="some work")
    bridge.cli("backup", archive, input=PASSPHRASE)
    good = archive.read_bytes()
    zero_page(bridge.home / "state/projects/default/project.db", "tasks")

    assert "The database is damaged" in bridge.cli("backup", archive, input=PASSPHRASE, status=1).stderr
    assert archive.read_bytes() == good
    assert "is incomplete" in bridge.cli("restore", "--check", incomplete, input=PASSPHRASE, status=1).stdout
    assert "project.db: The database is damaged" in bridge.cli("verify", status=1).stdout
    shutil.rmtree(bridge.home / "state")
    assert "was begun anew" in bridge.cli("backup", archive, input=PASSPHRASE, status=1).stderr
    assert archive.read_bytes() == good
