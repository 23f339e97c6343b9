"""A backup that holds less than an earlier one, or that cannot be restored, replaces nothing and passes no check."""

import shutil

import pytest
from click.testing import CliRunner

from kitewell.cli import main
from kitewell.core.config.home import Home
from kitewell.core.store import keys
from kitewell.core.store.generation import Generation
from kitewell.features.backup.format import Inventory, losses
from tests.features.backup.test_backups import PASSPHRASE, quick_keys  # noqa: F401
from tests.support.damage import change_bytes
from tests.support.processes import write


class Office:
    """A stopped home with two projects, a secret, and a good backup."""

    def __init__(self, root):
        self.home, self.file = Home(root / "home"), root / "n.kwbackup"
        self.paths = self.home.project("default")
        for name in ("default", "two"):
            write(self.home.projects / name / "workflows/order.yaml", "steps: [{run: 'true'}]")
        assert self.run("secret", "set", "erp").exit_code == 0
        assert self.run("backup", self.file).exit_code == 0

    def run(self, *words, typed=PASSPHRASE):
        return CliRunner().invoke(main, list(map(str, words)), input=typed, catch_exceptions=False)

    def refusal(self, **typed):
        good, result = self.file.read_bytes(), self.run("backup", self.file, **typed)
        assert result.exit_code == 1 and self.file.read_bytes() == good
        return result.output

    def check_of_the_incomplete(self):
        result = self.run("restore", "--check", self.file.with_suffix(".incomplete.kwbackup"))
        assert result.exit_code == 1
        return result.output


@pytest.fixture
def office(tmp_path, monkeypatch):
    for name in ("KITEWELL_RELAY_URL", "KITEWELL_DEVICE_KEY", "KITEWELL_PROJECT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("KITEWELL_HOME", str(tmp_path / "home"))
    return Office(tmp_path)


@pytest.mark.parametrize("key", [keys.SECRETS_KEY, keys.DEVICE_KEY])
def test_a_lost_or_damaged_key_is_named_and_not_replaced(office, key):
    path = office.home.keys / key
    right = path.read_bytes()
    for harm in (lambda: path.write_bytes(right[::-1]), lambda: path.write_bytes(b""), path.unlink):
        harm()
        verified = office.run("verify")
        assert verified.exit_code == 1 and key in verified.output and key in office.refusal()
    assert not path.exists()
    path.write_bytes(right)
    assert office.run("verify").exit_code == 0


def test_a_key_that_does_not_fit_the_secrets_is_damage(office):
    (office.home.state / keys.FINGERPRINTS).unlink()
    shutil.rmtree(office.home.keys)
    assert "'erp' was encrypted under another key" in office.refusal() and office.run("verify").exit_code == 1
    assert "another key" in office.check_of_the_incomplete()
    office.run("secret", "set", "erp")
    assert office.run("verify").exit_code == 0


def test_a_vanished_folder_or_project_is_a_loss(office):
    shutil.rmtree(office.paths.folder)
    assert "folder" in office.refusal() and "folder" in office.check_of_the_incomplete()
    assert "project remove default" in office.run("verify").output
    exported = office.run("project", "export", "default", "--output", office.file.with_suffix(".zip"))
    assert exported.exit_code == 1 and "Nothing was exported" in exported.output
    shutil.rmtree(office.paths.state)
    assert "default" in office.refusal()


def test_an_emptied_database_is_a_loss_also_once_its_alert_is_dismissed(office):
    office.paths.database.write_bytes(b"")
    assert office.run("dismiss", "database").exit_code == 0
    assert "was begun anew" in office.refusal()


def test_a_backup_under_another_passphrase_is_not_replaced(office):
    assert "another passphrase" in office.refusal(typed="green meadow by the rover")


def test_a_renamed_or_removed_project_is_no_loss(office):
    for change in (("rename", "two", "three"), ("remove", "three", "--yes")):
        assert office.run("project", *change).exit_code == 0
        assert office.run("backup", office.file).exit_code == 0


async def test_a_key_that_is_damaged_under_a_running_bridge_is_found(device, rest):
    change_bytes(device.home.keys / keys.DEVICE_KEY)
    assert [found["kind"] for found in (await rest("POST", "/verify", {})).json["damage"]] == ["key"]
    assert (await rest("POST", "/backup", {"passphrase": PASSPHRASE})).status == 409


@pytest.mark.parametrize(("after_loss", "lost"), [(False, []), (True, ["a"])])
def test_a_backup_of_the_first_release_is_compared_too(after_loss, lost):
    assert list(losses(Inventory({"a": None}), Inventory({"a": Generation("x", 1, None, after_loss)}))) == lost
