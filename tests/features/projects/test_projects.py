"""Projects side by side, stopped, exported and imported."""

import io
import sqlite3
import zipfile
from contextlib import closing

import pytest

from tests.support.processes import BridgeProcess
from tests.support.waiting import eventually
from tests.support.web import send

NOTE = "on: {webhook: true, events: erp.order}\nsteps: [{run: ./note.sh}]"


def test_a_stopped_project_holds_its_webhooks_while_another_runs(bridge):
    bridge.workflow("note", "on: {webhook: true}\nsteps: [{run: 'true'}]")
    url = bridge.start().url("note")
    assert bridge.json("project", "create", "second")["state"] == "started"
    assert "default, second" in bridge.cli("project", "stop", status=2).stderr
    assert bridge.json("project", "stop", "default")["state"] == "stopped"
    assert send(url, b"kept").status == 202
    assert eventually(bridge.runs)[0]["held"] == "The project is stopped"
    assert bridge.json("run", "hello", "--project", "second")["ok"]
    bridge.cli("project", "start", "default")
    assert bridge.finished(1)[0]["ok"]


def test_a_project_is_renamed_with_both_its_folders_and_one_alone_is_pointed_out(bridge):
    bridge.workflow("note", "on: {webhook: true}\nsteps: [{run: 'true'}]")
    token = bridge.start().url("note").rpartition("/")[2]
    bridge.stop()
    bridge.folder.rename(bridge.folder.with_name("renamed"))
    (state := bridge.home / "state" / "projects" / "default").rename(state.with_name("renamed"))
    url = bridge.start().url("note")
    assert url.endswith(token) and send(url, b"kept").status == 202 and bridge.finished(1)[0]["ok"]
    bridge.folder.with_name("renamed").rename(bridge.home / "elsewhere")
    (project,) = bridge.get("/projects")
    assert project["problem"].startswith("Its folder is missing")


def test_an_export_holds_no_secret_and_its_import_does_nothing_until_started(bridge, tmp_path):
    bridge.workflow("note", NOTE)
    bridge.write("note.sh", "#!/bin/sh\necho ran >> noted\n").chmod(0o755)
    bridge.write(".env", "KEY=in-a-hidden-file")
    bridge.write("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaA\n")
    (bridge.folder / "keys").symlink_to(bridge.home / "state" / "keys")
    url = bridge.start().url("note")
    bridge.api("PUT", "/secrets/shop", {"value": "hunter2hunter2"})
    token = bridge.api("POST", "/tokens", {"name": "erp", "scopes": ["documents:read"]}).json["token"]
    bridge.api("POST", "/projects/default/stop")
    document = bridge.api("POST", "/documents:ingest", b"kept" * 700_000).json["documentId"]
    bridge.api("POST", "/events", {"name": "erp.order"})
    file = tmp_path / "office.zip"
    assert bridge.json("project", "export", "-o", file)["leftOut"].keys() == {".env", "deploy", "keys"}

    locked = bridge.sql("SELECT locked FROM secrets UNION SELECT locked_token FROM hooks UNION SELECT hash FROM tokens")
    with zipfile.ZipFile(file) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    hidden = [b"hunter2", b"in-a-hidden", token.encode(), url.rpartition("/")[2].encode(), *(row[0] for row in locked)]
    assert len(locked) == 3 and not [value for value in hidden if value in content]

    other = BridgeProcess(tmp_path, "elsewhere")
    assert "already" in other.cli("project", "import", file, status=1).stderr
    assert "secret set shop" in other.cli("project", "import", file, "--name", "office").stderr
    other.env["KITEWELL_PROJECT"], there = "office", {"X-Kitewell-Project": "office"}
    noted = other.home / "projects" / "office" / "noted"
    try:
        assert other.start().json("status")["state"] == "stopped"
        assert other.api("GET", "/documents", token=token).status == 401
        assert other.api("GET", f"/documents/{document}/content", None, there).body == b"kept" * 700_000
        assert not noted.exists() and not any(r["startedAt"] for r in other.api("GET", "/runs", None, there).json)
        other.cli("project", "start")
        eventually(lambda: noted.exists() and noted.read_text() == "ran\n")
        assert other.cli("hook", "url", "note").stdout.strip().rpartition("/")[2] not in url
    finally:
        other.stop()


def rewritten(export, changes):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(export)) as source, zipfile.ZipFile(out, "w") as target:
        for name, content in ({name: source.read(name) for name in source.namelist()} | changes).items():
            target.writestr(name, content)
    return out.getvalue()


def edited_database(export, folder, sql):
    with zipfile.ZipFile(io.BytesIO(export)) as archive:
        path = archive.extract("state/project.db", folder)
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)
    return rewritten(export, {"state/project.db": (folder / "state/project.db").read_bytes()})


async def test_a_damaged_or_doctored_export_is_refused_and_leaves_nothing(rest, device, tmp_path):
    await rest("POST", "/documents:ingest", b"one")
    export = (await rest("GET", "/projects/default/export")).body
    for bad in (
        b"no zip",
        export[:-100],
        rewritten(export, {"project/../../../../escaped": "x"}),
        rewritten(export, {f"project/{tmp_path}/escaped": "x"}),
        rewritten(export, {"state/processes/1": "x"}),
        rewritten(export, {"state/project.db": "no database"}),
        rewritten(export, {"kitewell-export.json": '{"format": 2}'}),
        edited_database(export, tmp_path, "CREATE TRIGGER t BEFORE INSERT ON pauses BEGIN SELECT raise(IGNORE); END"),
        edited_database(export, tmp_path, "UPDATE documents SET content_hash = '../keys/secrets.key'"),
    ):
        answer = await rest("POST", "/projects:import?name=new", bad)
        assert answer.status == 400, answer.body
    assert [path.name for path in (*device.home.projects.iterdir(), *device.home.project_states.iterdir())] == 2 * [
        "default"
    ]
    assert not list(tmp_path.rglob("escaped"))


async def test_an_import_is_stopped_and_has_no_tokens_whatever_the_file_says(rest, tmp_path):
    export = (await rest("GET", "/projects/default/export")).body
    planted = "DELETE FROM pauses; INSERT INTO tokens VALUES ('door', x'00', '[]', 1, 0, NULL, NULL, NULL, NULL)"
    files_only = (await rest("GET", "/projects/default/export?data=false")).body
    for name, file in (("edited", edited_database(export, tmp_path, planted)), ("bare", files_only)):
        assert (await rest("POST", f"/projects:import?name={name}", file)).json["project"]["state"] == "stopped"
        assert await rest.get("/tokens", X_Kitewell_Project=name) == []


@pytest.mark.parametrize(("name", "status"), [("../up", 400), (".hidden", 400), ("CON", 400), ("Default", 409)])
async def test_a_projects_name_must_suit_a_folder_anywhere(rest, name, status):
    assert (await rest("POST", "/projects", {"name": name})).status == status
