"""`project clone` and `project pull`: nothing from a repository runs before the project is resumed."""

import asyncio
import subprocess
from base64 import b64encode

import aiohttp
import pytest

from kitewell.core.errors import Conflict, Invalid
from kitewell.features.projects import operations, repositories
from kitewell.features.runs import operations as runs
from kitewell.features.webhooks import operations as hooks
from kitewell.features.workflows import operations as workflows
from tests.support.processes import write
from tests.support.programs import require
from tests.support.receiver import Receiver
from tests.support.waiting import soon

WORKFLOW = "on: {webhook: true}\nsecrets: {KEY: shop-key}\nsteps: [{run: sh job.sh}]"


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.git("init", "--quiet")

    def git(self, *arguments):
        identity = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgSign=false")
        subprocess.run([require("git"), *identity, *arguments], cwd=self.folder, check=True, capture_output=True)

    def commit(self, subject, files):
        for path, text in files.items():
            write(self.folder / path, text)
        self.git("add", *files)
        self.git("commit", "-m", subject)


@pytest.fixture
def team(tmp_path):
    made = Repository(tmp_path / "shop.git")
    files = {"project.yaml": "folders: {in: {path: in, after: delete, settle: 0s}}", "in/a.txt": "a"}
    made.commit("Begin", {**files, "workflows/job.yaml": WORKFLOW, "job.sh": "echo old >> noted\n"})
    return made


@pytest.fixture
async def shop(device, team):
    await repositories.clone_project(device, url=str(team.folder))
    project = device.projects["shop"]
    await project.db.write(lambda tx: project.secrets.set(tx, "shop-key", "value", 0))
    return project


async def held_request(project):
    before = len((await runs.list_runs(project, id="job")).items)
    async with aiohttp.ClientSession() as session:
        await session.post((await hooks.hook_url(project, id="job")).url)
    async with asyncio.timeout(60):
        while len(listed := (await runs.list_runs(project, id="job")).items) == before:
            await asyncio.sleep(0.01)
    assert "paused" in str(listed[0].held)
    return listed[0].run_id


async def test_a_clone_is_paused_and_does_nothing_until_it_is_resumed(shop):
    run_id = await held_request(shop)
    assert (shop.state, shop.channels.statuses()) == ("paused", [])
    await workflows.resume(shop)
    assert (await runs.get_run(shop, run_id=run_id, wait=60)).ok and shop.state == "started"
    await soon(lambda: not (shop.paths.folder / "in/a.txt").exists())


async def test_pulls_pause_the_project_and_show_all_that_was_not_yet_resumed(device, team, shop):
    await operations.start_project(device, name="shop")
    assert (await repositories.pull_project(device, name="shop")).changes is None and shop.state == "started"
    for subject, files in (("Say new", {"job.sh": "echo new >> noted\n"}), ("Add ü", {"über uns.md": "x"})):
        team.commit(subject, files)
        changes = (await repositories.pull_project(device, name="shop")).changes
    assert [(commit.author, commit.subject) for commit in changes.commits] == [("Ada", "Add ü"), ("Ada", "Say new")]
    assert [(file.change, file.path) for file in changes.files] == [("changed", "job.sh"), ("added", "über uns.md")]
    assert "-echo old >> noted\n+echo new >> noted" in changes.diff and changes.awaits_review
    run_id = await held_request(shop)
    await workflows.resume(shop)
    assert (await runs.get_run(shop, run_id=run_id, wait=60)).ok
    assert (shop.paths.folder / "noted").read_text() == "new\n"


async def test_a_pull_that_cannot_be_made_changes_nothing_and_leaves_the_project_running(
    device, team, shop, monkeypatch
):
    await workflows.resume(shop)
    team.commit("Change", {"job.sh": "true"})
    mine = write(shop.paths.folder / "job.sh", "until [ -e go ]; do sleep 0.02; done")
    with pytest.raises(Conflict, match=r"job\.sh"):
        await repositories.pull_project(device, name="shop")
    monkeypatch.setattr(repositories, "IDLE_SECONDS", 0.1)
    await runs.start_run(shop, "owner", id="job", wait=0)
    with pytest.raises(Conflict, match="still working"):
        await repositories.pull_project(device, name="shop")
    write(shop.paths.folder / "go", "")
    Repository(shop.paths.folder).commit("Mine", {"job.sh": mine.read_text()})
    with pytest.raises(Conflict, match="each have commits"):
        await repositories.pull_project(device, name="shop")
    assert shop.state == "started" and "until" in mine.read_text()


async def test_a_clone_that_fails_leaves_nothing(device, team, tmp_path):
    (other := Repository(tmp_path / "other")).commit("Begin", {"README.md": "x"})
    marker = tmp_path / "ran"
    for arguments, error, reason in (
        ({"url": str(other.folder)}, Invalid, "holds no project"),
        ({"url": str(tmp_path / "missing")}, Conflict, "git says"),
        ({"url": str(team.folder), "branch": "nope"}, Conflict, "nope"),
        ({"url": str(team.folder), "name": "Default"}, Conflict, "already"),
        ({"url": f"ext::touch {marker}", "name": "x"}, Conflict, "git says"),
        ({"url": f"--upload-pack=touch {marker}", "name": "x"}, Conflict, "git says"),
    ):
        with pytest.raises(error, match=reason):
            await repositories.clone_project(device, **arguments)
    assert [path.name for path in device.home.projects.iterdir()] == ["default"] and not marker.exists()
    with pytest.raises(Conflict, match="does not come from git"):
        await repositories.pull_project(device, name="default")


async def test_a_token_in_an_address_is_used_but_neither_shown_nor_left_in_the_folder(device, team):
    def serve(request):
        if request.headers.get("authorization") != f"Basic {b64encode(b'ada:t0ken').decode()}":
            return 401, b"", {"WWW-Authenticate": "Basic"}
        file = team.folder / ".git" / request.path.partition("?")[0].removeprefix("/shop/")
        return (200, file.read_bytes()) if file.is_file() else 404

    team.git("update-server-info")
    with Receiver(serve) as server:
        with pytest.raises(Conflict) as refused:
            await repositories.clone_project(device, url=server.url.replace("//", "//ada:wrong@") + "/shop")
        assert "wrong" not in str(refused.value)
        cloned = await repositories.clone_project(device, url=server.url.replace("//", "//ada:t0ken@") + "/shop")
        team.commit("Change", {"job.sh": "true"})
        team.git("update-server-info")
        assert (await repositories.pull_project(device, name="shop")).changes
    files = [file for file in (device.home.projects / "shop").rglob("*") if file.is_file()]
    assert cloned.repository == f"{server.url}/shop" and not any(b"t0ken" in file.read_bytes() for file in files)


def test_the_commands_work_while_the_bridge_is_stopped(bridge, team):
    cloned = bridge.cli("project", "clone", team.folder)
    assert "workflows/job.yaml" in cloned.stdout and "secret set shop-key --project shop" in cloned.stderr
    bridge.cli("resume", "--project", "shop")
    team.commit("Say new", {"job.sh": "echo new"})
    assert "+echo new" in bridge.cli("project", "pull").stdout
    assert [info["state"] for info in bridge.json("project", "list")] == ["started", "paused"]
