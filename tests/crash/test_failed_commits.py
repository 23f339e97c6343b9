"""A commit that fails, or a run that cannot be read, leaves the engine as its database says."""

import asyncio
import sqlite3

import pytest

from kitewell.core.clock import Clock
from kitewell.core.supervisor import Service, Supervisor
from kitewell.features.runs import operations as runs
from tests.support.processes import write
from tests.support.waiting import eventually, soon


def refuse(tx):
    raise sqlite3.OperationalError("disk I/O error")


@pytest.mark.parametrize("failure", [refuse, lambda tx: tx.before_commit(refuse)], ids=["write", "commit"])
async def test_a_stop_that_was_not_committed_holds_nothing(project, failure):
    write(project.paths.folder / "workflows/job.yaml", "steps: [{run: 'true'}]")

    def stop(tx):
        project.engine.queues.set_pause(tx, "stopped", "", True)
        failure(tx)

    with pytest.raises(sqlite3.OperationalError):
        await project.db.write(stop)
    assert not project.engine.queues.stopped
    assert (await runs.start_run(project, "owner", id="job", wait=60)).ok


async def test_a_run_keeps_its_steps_although_the_commit_of_their_file_failed(project):
    write(project.paths.folder / "workflows/job.yaml", "steps: [{run: 'true'}]")
    catalog = project.engine.catalog
    assert await catalog.load()
    with pytest.raises(sqlite3.OperationalError):
        await project.db.write(lambda tx: (catalog.save(tx), tx.before_commit(refuse)))
    await runs.start_run(project, "owner", id="job", wait=60)
    [(digest,)] = project.db.quick.execute("SELECT definition FROM agent_runs").fetchall()
    assert catalog.pinned(digest).steps[0].run == "true"


def test_runs_whose_steps_are_no_longer_valid_hold_up_nothing(bridge):
    bridge.workflow("slow", "steps: [{run: 'touch begun; [ -e go ] || sleep 600'}]")
    bridge.workflow("again", "steps: [{run: '[ -e go ]'}]")
    bridge.workflow("other", "steps: [{run: 'true'}]")
    failed = bridge.start().run("again")["runId"]
    cut_off = bridge.json("run", "slow", "--no-wait")["runId"]
    eventually((bridge.folder / "begun").exists)
    bridge.kill()
    bridge.sql("UPDATE definitions SET content = CAST('steps: [{gone: 1}]' AS BLOB)")
    (bridge.folder / "go").touch()
    assert "no longer valid" in bridge.start().get(f"/runs/{cut_off}")["summary"]
    assert f"kitewell retry {failed} --fresh" in bridge.api("POST", f"/runs/{failed}/retry", {}).json["held"]
    assert bridge.run("other")["ok"]
    bridge.cli("cancel", failed)
    assert bridge.json("retry", failed, "--fresh")["ok"] and bridge.json("retry", cut_off, "--fresh")["ok"]


async def fail_in_a_group():
    async def child():
        await asyncio.sleep(0)
        raise OSError("gone")

    async with asyncio.TaskGroup() as group:
        group.create_task(child())


async def await_what_was_cancelled():
    future = asyncio.get_running_loop().create_future()
    future.cancel()
    await future


@pytest.mark.parametrize("failure", [fail_in_a_group, await_what_was_cancelled])
async def test_a_channel_comes_back_from_a_failure_that_looks_like_its_own_cancellation(failure):
    starts, supervisor = [], Supervisor(Clock())

    async def serve(health):
        starts.append(health)
        await failure()

    await supervisor.update([Service("task", "test", serve)])
    await soon(lambda: len(starts) > 1)
    await supervisor.update([])
    assert starts[0].failures


async def test_a_project_that_fails_to_open_stops_no_other_and_is_tried_again(device, monkeypatch):
    (device.home.projects / "second").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr("kitewell.app.project.Engine", lambda *_: 1 / 0)
        await device.refresh()
    assert list(device.unopened) == ["second"] and list(device.projects) == ["default"]
    await soon(lambda: "second" in device.projects)
