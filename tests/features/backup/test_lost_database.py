"""A database that is put back, emptied or deleted loses no document, and raises an alert."""

import os
import shutil
from contextlib import asynccontextmanager

import pytest

from kitewell.app.bridge import Bridge, Options
from kitewell.core.config.home import Home
from kitewell.core.outbox.alerts import active_alerts
from kitewell.core.store import generation
from kitewell.core.streaming import whole
from kitewell.features.alerts import operations as alerts
from kitewell.features.backup.mending import verify
from kitewell.features.documents import operations as documents
from kitewell.features.documents import set_aside_operations as set_aside
from kitewell.features.projects.moving import remove_project
from kitewell.features.projects.operations import create_project
from kitewell.features.runs import operations as runs
from kitewell_shared.serving import Address
from tests.support.damage import stored
from tests.support.processes import write
from tests.support.waiting import soon


@pytest.fixture
def home(tmp_path, monkeypatch):
    for name in ("KITEWELL_RELAY_URL", "KITEWELL_DEVICE_KEY", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    home = Home(tmp_path / "home")
    write(home.projects / "default/workflows/order.yaml", "steps: [{run: 'false', retry: {limit: 1, delay: 1h}}]")
    return home


@asynccontextmanager
async def started(home, running=True):
    async with Bridge(home, Options(relay_listen=Address("127.0.0.1", 0)), running).opened() as device:
        yield device, device.projects["default"]


async def ingest(project, content):
    return (await documents.ingest(project, "owner", whole(content), "a.txt")).document_id


async def alert_of(project):
    return next(
        (str(alert.message) for alert in active_alerts(project.db.quick) if alert.key == generation.ALERT), None
    )


async def test_an_older_database_holds_its_work_and_the_newer_documents_can_be_taken_in(home, tmp_path):
    paths = home.project("default")
    async with started(home) as (_, project):
        await ingest(project, b"old")
        queued = await runs.start_run(project, "owner", id="order", wait=0)
        await soon(lambda: project.db.quick.execute("SELECT 1 FROM run_steps WHERE wake_at").fetchall())
    shutil.copy(paths.database, tmp_path / "older.db")
    async with started(home) as (_, project):
        assert await alert_of(project) is None
        newer = await ingest(project, b"%PDF-1.7 new")
    shutil.copy(tmp_path / "older.db", paths.database)

    async with started(home) as (device, project):
        assert "gone backwards" in await alert_of(project)
        assert (await runs.get_run(project, run_id=queued.run_id)).approval_id
        [waiting] = await set_aside.list_set_aside(project)
        assert waiting.media_type == "application/pdf"
        assert [found.kind for found in (await verify(device, "owner")).damage] == ["lost database"]
        events = project.db.quick.execute("SELECT count(*) FROM events").fetchone()[0]
        assert [receipt.document_id for receipt in await set_aside.take_in(project, "owner", all=True)] == [newer]
        assert project.db.quick.execute("SELECT count(*) FROM events").fetchone()[0] == events
        assert (await documents.reprocess_all(project, "owner", channel="set-aside")).documents == 1
        assert stored(paths.state, b"%PDF-1.7 new").exists() and not project.blobs.set_aside.exists()
        await alerts.dismiss_alerts(project, "owner", key=generation.ALERT)
    async with started(home) as (device, project):
        assert await alert_of(project) is None and (await verify(device, "owner")).damage == []


@pytest.mark.parametrize("running", [True, False], ids=["bridge", "command"])
@pytest.mark.parametrize("lose", [lambda path: path.unlink(), lambda path: path.write_bytes(b"")], ids=["rm", "empty"])
async def test_without_its_database_a_project_is_paused_and_the_right_one_brings_all_back(
    home, tmp_path, lose, running
):
    paths = home.project("default")
    async with started(home) as (_, project):
        await ingest(project, b"the only copy")
    shutil.copy(paths.database, tmp_path / "right.db")
    lose(paths.database)
    async with started(home, running) as (_, project):
        assert "missing or empty" in await alert_of(project) and project.engine.queues.paused()
    shutil.copy(tmp_path / "right.db", paths.database)
    async with started(home) as (device, project):
        found = await verify(device, "owner")
        assert (found.contents, found.damage, found.set_aside) == (1, [], 0)


@pytest.mark.parametrize("lost", ["default", "default/*", "*"])
async def test_a_project_whose_state_folder_is_gone_is_paused_and_its_copy_stays_stopped(home, lost):
    async with started(home) as (device, _):
        shutil.copytree(home.projects / "default", home.projects / "copy")
        await device.refresh()
    for path in list(home.project_states.glob(lost)):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    async with started(home) as (device, project):
        assert "missing or empty" in await alert_of(project) and project.engine.queues.paused()
        assert [found.kind for found in (await verify(device, "owner")).damage] == ["lost database"]
        assert device.projects["copy"].engine.queues.stopped and await alert_of(device.projects["copy"]) is None


async def test_a_new_project_with_the_name_of_a_removed_one_has_lost_nothing(home):
    async with started(home) as (device, _):
        await create_project(device, name="trial")
        await remove_project(device, name="trial")
        assert (await create_project(device, name="trial")).state == "started"


async def test_a_database_that_is_deleted_under_a_running_bridge_is_rescued(home):
    async with started(home) as (device, project):
        await ingest(project, b"before")
        for file in home.project("default").state.glob("project.db*"):
            file.unlink()
        await ingest(project, b"after")
        [found] = (await verify(device, "owner")).damage
        assert str(found.remedy).startswith("Restart the bridge")
    async with started(home) as (_, project):
        assert len(documents.list_documents(project.db.quick).items) == 2 and await alert_of(project) is None


async def test_a_content_that_was_just_stored_is_not_set_aside_and_only_a_person_deletes_one(home):
    paths = home.project("default")
    async with started(home) as (_, project):
        with project.blobs.drafting() as draft:
            draft.write(b"cut off before its commit")
            project.blobs.keep([draft])
        assert await set_aside.list_set_aside(project) == []
        os.utime(stored(paths.state, b"cut off before its commit"), (0, 0))
        assert [file.content_hash for file in await set_aside.list_set_aside(project)] == [draft.content_hash]
        assert [alert.key for alert in active_alerts(project.db.quick)] == ["set-aside contents"]
        assert (await set_aside.discard(project, hashes=[draft.content_hash])).files == 1
        assert not list(paths.state.rglob(draft.content_hash)) and active_alerts(project.db.quick) == []
