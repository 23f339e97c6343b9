"""Project folders that are copied, moved, renamed and removed, while requests wait at a gateway."""

import asyncio
import shutil

import pytest

from kitewell.app.bridge import Bridge, Options
from kitewell.core.errors import Conflict
from kitewell.features.access import secrets
from kitewell.features.folders.checks import FolderSource
from kitewell.features.folders.settings import Folder
from kitewell.features.mail.overlaps import MailSource
from kitewell.features.mail.settings import ImapServer, Mailbox
from kitewell.features.projects import operations as projects
from kitewell.features.projects.moving import remove_project, rename_project
from kitewell.features.projects.overlaps import alert_on_overlaps, find_overlaps
from kitewell.features.runs import operations as runs
from kitewell.features.workflows import operations as workflows
from kitewell.features.workflows.checks import check as check_workflows
from tests.support.homes import NOTING
from tests.support.waiting import soon


@pytest.fixture
def db(tmp_path):
    """Nothing here depends on the gateway's store."""
    return str(tmp_path / "gateway.db")


async def states(office):
    return {info.name: info.state for info in await projects.list_projects(office.device)}


@pytest.mark.parametrize("running", [True, False])
async def test_a_copied_folder_takes_nothing_until_it_is_started(office, tmp_path, running):
    (scans := tmp_path / "scans").mkdir()
    office.write("project.yaml", f"folders: {{scans: {{path: {scans}, after: delete, settle: 0s, poll: 50ms}}}}")
    await projects.stop_project(office.device, name="default")
    (scans / "scan.txt").write_text("a scan")
    if not running:
        await office.stop()
    shutil.copytree(office.home.projects / "default", office.home.projects / "default.bak")
    if not running:
        await office.start()
    assert await states(office) == {"default": "stopped", "default.bak": "stopped"}
    assert office.device.projects["default.bak"].channels.statuses() == []
    await projects.start_project(office.device, name="default")
    await soon(lambda: not (scans / "scan.txt").exists())
    assert await office.runs("default.bak") == []

    await projects.start_project(office.device, name="default.bak")
    watching = asyncio.create_task(alert_on_overlaps(office.device))
    await soon(lambda: "Projects default and default.bak both read the folder" in office.alerts())
    check = await check_workflows(office.device, office.project)
    assert [problem.key for problem in check.problems] == ["folders.scans"]
    await projects.stop_project(office.device, name="default.bak")
    await soon(lambda: "both read" not in office.alerts())
    watching.cancel()


async def test_which_mailboxes_and_folders_count_as_shared(tmp_path):
    def mailbox(user, folder):
        imap = ImapServer(host="imap.example.com", user=user, secret="s")
        return MailSource(Mailbox(imap=imap, folders=[folder]))

    def folder(path, **settings):
        return FolderSource(tmp_path / path, Folder(path=path, **settings))

    (tmp_path / "link").symlink_to(tmp_path / "scans")
    for one, other, shared in [
        (mailbox("Ada", "INBOX"), mailbox("ada", "Inbox"), True),
        (mailbox("ada", "INBOX"), mailbox("ada", "Orders"), False),
        (mailbox("ada", "INBOX"), mailbox("ben", "INBOX"), False),
        (folder("scans"), folder("link"), True),
        (folder("scans"), folder("scans/2026"), True),
        (folder("scans", subfolders=False), folder("scans/2026"), False),
        (folder("scans", after="move"), folder("scans/done"), False),
        (folder("scans", include=["*.pdf"]), folder("scans", include=["*.xml"]), False),
        (folder("scans"), folder("scans-old"), False),
    ]:
        found = await find_overlaps({"a": {"in": one}, "b": {"in": other}})
        assert [overlap.project for overlap in found] == (["a", "b"] if shared else []), (one, other)


@pytest.mark.parametrize("how", ["mv", "mv both", "command", "copy and delete"])
async def test_a_renamed_project_keeps_its_state_and_gets_the_requests_that_waited(office, post, how):
    url, home = await office.url(), office.home
    await secrets.set_secret(office.project, name="word", value="kept")
    await post(url, "before")
    await office.has_noted("before")
    await soon(lambda: not office.project.engine._active)
    await office.stop()
    assert await post(url, "waiting") == 202
    if how.startswith("mv"):
        (home.projects / "default").rename(home.projects / "office")
    if how == "mv both":
        (home.project_states / "default").rename(home.project_states / "office")
    if how == "copy and delete":
        shutil.copytree(home.projects / "default", home.projects / "office")
        shutil.rmtree(home.projects / "default")
    await office.start()
    if how == "command":
        await office.has_noted("before", "waiting")
        await soon(lambda: not office.project.engine._active)
    if not how.startswith("mv"):
        await rename_project(office.device, name="default", to="office")
    assert await states(office) == {"office": "started"}
    assert await office.url(project="office") == url and await post(url, "after") == 202
    await office.has_noted("before", "waiting", "after", project="office")
    assert office.device.projects["office"].secrets.get("word") == "kept"
    assert office.alerts("office") == ""


async def test_a_step_that_works_during_a_move_is_not_repeated(office, tmp_path):
    wait = f"echo once >> noted; until [ -e {tmp_path}/gate ]; do sleep 0.02; done"
    office.write("workflows/slow.yaml", f"steps: [{{run: '{wait}'}}, {{run: 'echo next >> noted'}}]")
    await runs.start_run(office.project, "owner", None, id="slow", wait=0)
    await office.has_noted("once")
    with pytest.raises(Conflict, match="1 working run"):
        await rename_project(office.device, name="default", to="office")
    (office.home.projects / "default").rename(office.home.projects / "office")
    await office.refresh()
    assert "steps have ended" in str(office.device.unopened["office"])
    (tmp_path / "gate").touch()
    await office.has_noted("once", "next", project="office")
    assert await states(office) == {"office": "started"}


async def test_a_new_folder_in_a_deleted_ones_place_and_a_copied_state_are_no_rename(office):
    await office.stop()
    folder = office.home.projects / "default"
    shutil.rmtree(folder / "workflows")
    folder.rename(folder.with_name("new"))  # as if the file system had given the new folder the old one's inode
    office.write("workflows/order.yaml", NOTING + " # another", "new")
    shutil.copytree(office.home.project_states / "default", office.home.project_states / "saved")
    await office.start()
    assert await states(office) == {"default": "started", "new": "stopped", "saved": "unopened"}


async def test_a_removed_project_ends_its_urls_and_leaves_nothing_to_its_namesake(office, post):
    url = await office.url()
    with pytest.raises(Conflict, match="only project"):
        await remove_project(office.device, name="default")
    assert (await projects.create_project(office.device, name="second")).state == "started"
    await workflows.pause(office.project)
    await post(url, "held")
    await soon(lambda: office.project.db.quick.execute("SELECT 1 FROM agent_runs").fetchone())
    with pytest.raises(Conflict, match="1 unfinished run"):
        await remove_project(office.device, name="default")
    removed = await remove_project(office.device, name="default", force=True)
    assert await post(url, "late") == 404
    assert (office.home.root / removed.kept_in / "state" / "project.db").exists()
    await projects.create_project(office.device, name="default")
    assert await office.runs() == []


async def test_requests_for_a_project_that_was_deleted_by_hand_raise_an_alert(office, post):
    url = await office.url()
    await projects.create_project(office.device, name="second")
    await office.stop()
    await post(url, "waiting")
    shutil.rmtree(office.home.projects / "default")
    shutil.rmtree(office.home.project_states / "default")
    await office.start()
    await soon(lambda: "wait at the gateway for project default" in office.alerts("second"))


async def test_requests_that_waited_for_a_removed_project_go_to_no_other(office, post):
    url = await office.url()
    await projects.create_project(office.device, name="second")
    await office.stop()
    await post(url, "waiting")
    async with Bridge(office.home, Options(), running=False).opened() as stopped:
        await remove_project(stopped, name="default")
        await projects.create_project(stopped, name="default")
    await office.start()
    await post(await office.url("hello"), "later")
    await soon(lambda: office.project.db.quick.execute("SELECT 1 FROM hook_requests").fetchone())
    assert [run.workflow for run in await office.runs()] == ["hello"]
    assert office.alerts() == office.alerts("second") == ""
