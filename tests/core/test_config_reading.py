"""Files as people write them."""

import json
from types import SimpleNamespace

import psutil
import pytest

from kitewell.app.state import refuse_network_share
from kitewell.core.config.device import DeviceSettings
from kitewell.core.config.editing import edited, save, version_of
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.config.values import Duration
from kitewell.core.engine.catalog import read_file
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Message
from kitewell.features.issuing.drafts import Draft
from kitewell.features.mail.settings import Address

CLEAN = "on:\n  webhook: {verify: github, secret: [a], events: [push]}\nsteps:\n  - run: 'true'\n    timeout: 90s\n"


def workflow(content):
    return read_file("workflows/w.yaml", content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("[a]", "a").replace("[push]", "push").replace("'true'", "true"),
        CLEAN.replace("90s", "1 min 30 Sec"),
        "---\n# a comment\n" + CLEAN + "env:\n" + "#" * 20_000,
        CLEAN.replace("timeout: 90s", "<<: {timeout: 90}"),
    ],
    ids=range(6),
)
def test_other_spellings_give_the_same_workflow(content):
    assert workflow(content) == workflow(CLEAN)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("timeout", "timout"), "w.yaml:5: steps[0].timout: Unknown key. Did you mean 'timeout'?"),
        (CLEAN.replace("90s", "soon"), "w.yaml:5: steps[0].timeout: 'soon' is not a duration"),
        (CLEAN.replace("github", "githb"), "on.webhook: `verify` does not know 'githb'. Did you mean 'github'?"),
        (CLEAN.replace("run:", "rnu:"), "Did you mean 'run'?"),
        (CLEAN.replace("    timeout", "\ttimeout"), "Indent with spaces, not tabs"),
        (CLEAN + "steps: []", "w.yaml:6: steps: This key appears twice"),
        (CLEAN + "queue: a b", "queue: Expected a name"),
        (CLEAN + "name: M\xfcller", None),
        ("", "`steps` needs at least one step"),
        ("steps: " + "[" * 5000 + "]" * 5000, "Expected keys"),
        ("steps: " + "{a: " * 50_000, "nested too deeply"),
        ("steps: [{robot: r, inputs: &a {a: *a}}]", "nested too deeply"),
        ("#" * 2_000_000, "above 1024 KiB"),
        (f"```yaml\n{CLEAN}```\n", "Remove the lines with ```"),
        (CLEAN + '    dir: "C:\\Users\\ada"', "Put a Windows path in single quotes"),
        ("on: webhook\nsteps: {run: a}", "like `on: {webhook: true}`"),
    ],
    ids=range(16),
)
def test_a_broken_file_is_reported_with_its_place_and_a_suggestion(content, message):
    with pytest.raises(BrokenFile) as raised:
        workflow(content.encode("latin-1"))
    assert (message or "not text in UTF-8") in str(raised.value)


@pytest.mark.parametrize("typed", ["30", "0", "3650", "6m", "6M", "23h", "0d", "1y6m", "0.5 days"])
def test_a_history_that_would_delete_the_journal_by_a_slip_is_refused(typed):
    with pytest.raises(BrokenFile, match="Write it like 30d"):
        read_settings(f"history: {typed}".encode(), DeviceSettings, "device.yaml")


@pytest.mark.parametrize(
    ("typed", "days"), [("6 months", 180), ("1 Month", 30), ("6mo", 180), ("1 year", 365), ("24h", 1)]
)
def test_a_history_is_read_as_people_write_it(typed, days):
    assert read_settings(f"history: {typed}".encode(), DeviceSettings, "device.yaml").history == days * 86400


def test_two_addresses_in_one_text_are_not_taken_for_a_name_and_an_address():
    assert Address.parse('"Roth, Eva @ Sales, Bonn" <eva@example.com>').address == "eva@example.com"
    with pytest.raises(ValueError, match="several as a list"):
        Address.parse("a@example.com, Bo <b@example.com>")


def test_a_windows_path_whose_backslashes_became_escapes_is_refused():
    with pytest.raises(BrokenFile, match="single quotes"):
        read_file("project.yaml", rb'folders: {in: {path: "C:\temp\new"}}')


@pytest.mark.parametrize(
    ("typed", "copied", "line"),
    [
        ("timeout: ", "timeout:\xa0", 5),
        ("timeout:", "timeout\xa0:", 5),
        ("steps:", "steps:\xa0", 3),
        ("- run", "-\xa0run", 4),
        ("  webhook", "\xa0\xa0webhook", 2),
        ("verify: ", "verify:\xa0", 2),
        (", events", ",\xa0events", 2),
    ],
)
def test_a_no_break_space_in_place_of_a_space_is_named(typed, copied, line):
    with pytest.raises(BrokenFile, match=f"w.yaml:{line}: This line has a no-break space"):
        workflow(CLEAN.replace(typed, copied))


def test_a_no_break_space_in_text_stays_and_is_not_blamed():
    named = CLEAN + "name: 'Total:\xa05\xa0€'\n"
    assert workflow(named).name == "Total:\xa05\xa0€"
    with pytest.raises(BrokenFile, match="'soon' is not a duration"):
        workflow(named.replace("90s", "soon"))


def test_a_character_that_json_escapes_in_two_halves_is_read_whole():
    [step] = workflow(r'steps: [{robot: r, inputs: {"\ud83d\ude00": "\ud83d\ude00"}}]').steps
    assert step.inputs == {"😀": "😀"}


@pytest.mark.parametrize("line", [r'name: "\ud800"', r'"\ud800": x', r'env: {"\udfff": x}'])
def test_half_a_character_is_refused_in_words_that_can_be_stored(line):
    with pytest.raises(BrokenFile) as raised:
        workflow(CLEAN + line)
    assert b"half a character" in str(raised.value).encode()


def test_an_anchor_may_be_set_twice_without_a_warning():
    content = (CLEAN + "env: {A: &v one, B: &v two, C: *v}\n").encode()
    assert workflow(content).env["C"] == "two"
    assert workflow(edited(content, {("name",): "N"})).env["C"] == "two"


def test_numbers_in_free_values_keep_their_digits():
    [step] = workflow("steps: [{robot: r, inputs: {a: 007, b: 1.10, c: 5, d: no, e: 2027-01-02, f: true}}]").steps
    assert step.inputs == {"a": "007", "b": "1.10", "c": 5, "d": "no", "e": "2027-01-02", "f": True}


def test_yaml_is_version_1_2():
    [step] = workflow("steps: [{robot: r, inputs: {at: 18:00, url: http://localhost/}}]").steps
    assert step.inputs == {"at": "18:00", "url": "http://localhost/"}


def test_a_duration_reads_back_as_it_prints():
    assert [str(Duration.parse(text)) for text in ("90", "1h30m", "2 Days", "250ms")] == ["90s", "90m", "2d", "0.25s"]


def test_an_edit_keeps_comments_and_never_overwrites_another(tmp_path):
    file, before = tmp_path / "project.yaml", b"# ours\nqueues:\n  default: 5  # enough\n  old: 1\n"
    file.write_bytes(before)
    after = edited(before, {("queues",): {"default": 2, "new": 3}})
    assert after == b"# ours\nqueues:\n  default: 2  # enough\n  new: 3\n"
    save(file, after, version_of(before))
    with pytest.raises(Conflict):
        save(file, b"", version_of(before))
    assert file.read_bytes() == after


@pytest.mark.parametrize("kind", ["cifs", "nfs4", "fuse.sshfs"])
def test_a_state_folder_on_a_network_share_is_refused(kind, tmp_path, monkeypatch):
    places = {"/": "ext4", tmp_path / "nas": kind, tmp_path / "nas" / "local": "ext4"}
    mounts = [SimpleNamespace(mountpoint=str(place), fstype=fstype, opts="rw") for place, fstype in places.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    refuse_network_share(tmp_path / "nas2" / "state")
    refuse_network_share(tmp_path / "nas" / "local" / "state")
    with pytest.raises(Invalid, match="Set KITEWELL_HOME to a folder on a local disk"):
        refuse_network_share(tmp_path / "nas" / "state")


def test_a_manifest_keeps_every_kind_of_json_value():
    config = {
        "a": 0.5,
        "b": 1e-9,
        "c": 1e22,
        "d": None,
        "e": "1",
        "f": "true",
        "g": [-3, False],
        "h": "😀",
        "i": "null",
    }
    content = json.dumps({"id": "r", "name": "R", "category": "crm", "config": config}, indent="\t")
    assert read_file("robots/r/manifest.json", content.encode("utf-8-sig")).config == config


def test_a_problem_with_a_value_keeps_its_arguments_apart():
    with pytest.raises(BrokenFile) as broken:
        read_settings(b"history: '{soon}'", DeviceSettings, "device.yaml")
    message = broken.value.problem.message
    assert message.arguments == {"text": "{soon}"}
    german = SimpleNamespace(gettext=lambda text: "{text!r} ist keine Dauer.")
    assert message.sentence(german) == "'{soon}' ist keine Dauer."


def test_messages_are_compared_by_their_parts():
    def unknown(name):
        return Message("Unknown key.{hint}", hint=Message(" Did you mean {names}?", names=[name]))

    assert len({unknown("a"), unknown("a"), unknown("b")}) == 2
    assert unknown("a") != Message(str(unknown("a")))


@pytest.mark.parametrize("line", ["{text: A, price: 80,05}", "{text: Oil, tyres, price: 5}", '{"price": 8, "5": null}'])
def test_a_comma_that_cuts_a_value_short_is_named(line):
    with pytest.raises(BrokenFile, match="put quotes around that value"):
        read_settings(f"lines: [{line}]".encode(), Draft, "invoice.yaml")


def robot_setting(value):
    content = f"robots: {{dunning: {{config: {{fees: {value}}}}}}}".encode()
    return read_settings(content, ProjectSettings, "project.yaml").robots["dunning"].config["fees"]


@pytest.mark.parametrize("fees", ["[0, 2,50]", "[2,50, 5]"])
def test_a_decimal_comma_in_a_robots_list_is_not_read_as_two_numbers(fees):
    with pytest.raises(BrokenFile, match=r"2,50 can be one number or two\. Write 2\.50"):
        robot_setting(fees)


def test_lists_of_numbers_that_are_clear_are_read():
    assert robot_setting("[7,14,14]") == robot_setting("[7, 14, 14]") == [7, 14, 14]
    assert robot_setting('[0,"50", "2,50"]') == [0, "50", "2,50"]
