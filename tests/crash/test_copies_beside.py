"""A copy of a project has the original's run ids. Starting it must leave the original's commands alone."""

import shutil
import subprocess
import sys

from kitewell.core.engine.process import Processes
from tests.support.waiting import eventually

ONCE = "steps: [{run: 'touch began; [ $KITEWELL_PROJECT = copy ] || until [ -e go ]; do sleep 0.02; done'}]"


def test_starting_an_imported_project_does_not_end_the_originals_command(bridge, tmp_path):
    bridge.workflow("job", ONCE)
    run_id = bridge.start().api("POST", "/runs", {"id": "job", "wait": 0}).json["runId"]
    eventually((bridge.folder / "began").exists)
    bridge.cli("project", "export", "default", "-o", str(tmp_path / "copy.zip"))
    bridge.cli("project", "import", str(tmp_path / "copy.zip"), "--name", "copy")
    bridge.cli("project", "start", "copy")
    (bridge.folder / "go").touch()
    run = bridge.get(f"/runs/{run_id}?wait=30")
    assert (run["state"], run["steps"][0]["attempts"]) == ("succeeded", 1)


def test_a_copied_ledger_ends_no_process_and_the_original_does(tmp_path):
    original, copy = Processes(tmp_path / "original"), Processes(tmp_path / "copy")
    original.open(())
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE, start_new_session=True) as command:
        original.track(command.pid)
        original.close()
        shutil.copy(tmp_path / "original", tmp_path / "copy")
        copy.open(())
        copy.close()
        assert command.poll() is None
        original.open(())
        original.close()
        assert command.wait(30) != 0
