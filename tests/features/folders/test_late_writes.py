"""A writer that pauses loses nothing in a watched folder, and a path of another system makes no folder."""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from kitewell.features.folders.channel import clearing, share
from kitewell.features.folders.channel.names import DELETING
from kitewell.features.workflows.checks import check as check_workflows
from tests.support.folders import Watched
from tests.support.waiting import soon

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells who has a file open")


@pytest.fixture
def folder(project, tmp_path):
    return Watched(project, tmp_path / "share")


@pytest.fixture
def on_a_share(monkeypatch):
    """There the system cannot tell whether a file is open."""
    monkeypatch.setattr(share.Share, "is_local", lambda *_: False)


async def test_an_open_file_waits_on_another_local_file_system(project):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        folder = Watched(project, Path(other, "inbox"))
        assert folder.path.stat().st_dev != project.paths.state.stat().st_dev
        await folder.start(after="delete")
        with open(folder.path / "list.txt", "wb", buffering=0) as file:
            file.write(b"first half, ")
            await folder.noted("open for writing")
            file.write(b"second half")
        await soon(lambda: not os.listdir(folder.path))
        assert folder.contents() == [b"first half, second half"]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("after", ["delete", "move"])
async def test_a_file_that_grows_after_it_was_cleared_away_is_taken_again(folder, on_a_share, after, restart):
    await folder.start(after=after)
    path = folder.put("inner/list.txt", b"")
    with open(path, "wb", buffering=0) as file:
        file.write(b"first half, ")
        await soon(lambda: not path.exists())
        await folder.caught_up()
        if restart:
            await folder.configure({})
        file.write(b"second half")
    if restart:
        await folder.start(after=after)
    await folder.has("list.txt", "list.txt")
    assert folder.contents() == [b"first half, ", b"first half, second half"]


async def test_a_file_that_stays_unchanged_is_deleted_in_the_end_also_after_a_crash(folder, on_a_share, monkeypatch):
    monkeypatch.setattr(clearing, "WATCH_SECONDS", 0.1)
    folder.put(f"{DELETING}/unrecorded.txt")
    folder.put("plain.txt")
    await folder.start(after="delete")
    await folder.has("plain.txt", "unrecorded.txt")
    await soon(lambda: not os.listdir(folder.path) and not folder.column("SELECT path FROM folder_files"))


@pytest.mark.parametrize(
    "path",
    [
        r"\\copier\scans",
        r"C:\Scans",
        "D:",
        r"scans\new",
        "%USERPROFILE%",
        "$HOME",
        "${HOME}",
        "~scans",
        "copier:scans",
        "me@nas.local:",
        "192.168.1.5",
    ],
)
async def test_a_path_for_another_system_or_a_shell_fails_and_makes_no_folder(device, folder, path):
    await folder.start(path=path)
    assert folder.status.state == "failing" and str(folder.status.last_error).startswith(path)
    assert os.listdir(folder.project.paths.folder) == ["project.yaml"]
    [problem] = (await check_workflows(device, folder.project, quick=True)).problems
    assert problem.key == "folders.in.path"
