"""The fault harness's short form, and the proof that it notices a broken promise."""

from pathlib import Path

from tests.crash.storm import Plan, storm
from tests.crash.storm.feeds import CHANNELS


def test_nothing_is_lost_doubled_or_left_behind(tmp_path):
    report = storm(tmp_path, Plan(items=140, kills=7))
    assert report.findings == {}
    assert report.accepted.keys() >= {*CHANNELS, "schedule"} and report.accepted.total() >= 140
    assert report.faults["clock jumps"] >= 1 and report.faults["contents damaged"] >= 1
    assert report.faults.keys() >= {"kills of the bridge", "kills of the gateway", "full disks", "answers lost"}


def test_it_fails_for_a_bridge_whose_guarantees_are_broken(tmp_path):
    sabotage = {"PYTHONPATH": str(Path(__file__).parent / "sabotage")}
    report = storm(tmp_path, Plan(items=60, kills=0, env=sabotage))
    findings = report.findings
    assert findings["no event"] == findings["no run"] == findings["no task"] == ["webhook-1"]
    assert findings["more than one event"] == ["ask-3", "large-3", "rest-3", "webhook-3"]
    assert findings["more than one task"] == ["ask-3", "folder-2", "large-3", "rest-3", "webhook-3"]
    assert "mail-4" in findings["more than one delivery id"]
    assert findings["more than one run of an upload"] == ["file-3"]
    assert "rest-3 a1" in findings["more than one effect of a step"] and findings["more than one child run"]
    assert findings["files left"] and report.answers["by the run"]
