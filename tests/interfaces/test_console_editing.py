"""Forms write the files that people also edit by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from kitewell.core import editing_files as files
from kitewell.core.config.editing import edited
from kitewell.core.config.reading import BrokenFile
from kitewell.core.errors import Conflict
from kitewell.features.schedules import form as schedule_form
from kitewell.features.schedules.editing import set_schedule
from kitewell.features.settings.pages import ENDPOINTS
from kitewell.features.webhooks.editing import set_sender_check
from kitewell.features.workflows import editing as workflow_files
from tests.support.processes import write

WORKFLOW = """\
# What it is for
name: 'Report #1'  # shown in lists
on:
  schedule:
    # the early one
    - daily: 9am  # before the shop opens
    # the late one
    - weekly: mon and thu at 18:00
      timezone: Europe/Berlin

# The work
steps:
  - run: |
      # part of the command
      echo "#"

      echo done
  # the last step
  - run: echo bye
# The end
"""
COMMENTS = [line[line.rindex("# ") :] for line in WORKFLOW.splitlines() if "# " in line]
FILE = "workflows/report.yaml"


@pytest.fixture
async def report(project):
    path = write(project.paths.folder / FILE, WORKFLOW)
    await project.refresh()
    return path


def submitted(rows):
    """What a browser sends for the schedule form's rows."""
    form = {}
    for number, row in enumerate(rows):
        fields = {name: value for name, value in vars(row).items() if isinstance(value, str)}
        fields |= dict.fromkeys([*row.days, *["enabled"] * row.enabled], "on")
        form |= {f"{number}.{name}": value for name, value in fields.items()}
    return form


async def save_rows(device, project, change):
    file = await files.workflow_file(project, id="report")
    entries = schedule_form.schedules_in(submitted(change(schedule_form.rows_of(file.settings.on.schedule))))
    await set_schedule(device, project, id="report", schedule=entries, catch_up=None, version=file.version)


async def test_a_form_that_is_saved_as_it_was_shown_changes_no_byte(device, project, report):
    await save_rows(device, project, lambda rows: rows)
    assert report.read_text() == WORKFLOW


async def test_a_new_time_goes_with_the_others_which_keep_their_spelling(device, project, report):
    await save_rows(device, project, lambda rows: [*rows, schedule_form.Row("hourly", "stop", minute="15")])
    assert report.read_text() == WORKFLOW.replace("Berlin\n", "Berlin\n    - hourly: 15\n      action: stop\n")


async def test_removing_every_time_loses_no_comment(device, project, report):
    await save_rows(device, project, lambda _: [schedule_form.Row("manual")])
    assert project.engine.catalog.workflow("report").workflow.on.schedule == []
    assert [comment for comment in COMMENTS if comment not in report.read_text()] == []


PATHS = [("name",), ("on",), ("on", "webhook"), ("on", "schedule"), ("steps",), ("queue",), ("env", "A")]
VALUES = st.none() | st.booleans() | st.sampled_from(["a # b", "two\nlines\n", "", [{"daily": "09:00"}], {"x": 1}])


@given(st.sampled_from(PATHS), VALUES, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"]))
def test_any_change_keeps_the_comments_the_line_ends_and_the_other_values(path, value, line_end, mark):
    after = edited((mark + WORKFLOW.replace("\n", line_end)).encode(), {path: value}).decode()
    wanted = inner = YAML(typ="safe", pure=True).load(WORKFLOW)
    for key in path[:-1]:
        inner = inner.get(key, {}) if value is None else inner.setdefault(key, {})
    inner.pop(path[-1], None) if value is None else inner.update({path[-1]: value})
    assert YAML(typ="safe", pure=True).load(after) == wanted
    assert [c for c in COMMENTS if c not in after] == ["# part of the command"] * (path == ("steps",))
    assert after.count("\n") == after.count(line_end)


def test_other_values_keep_their_spelling():
    text = b"env:\n  PHONE: +4930123\n  FLAG: TRUE\n  ZIP: 01234\n  N: 1_0.50\n  AT: 2026-03-01t9:00:00Z\n  1: '2'\n"
    assert edited(text, {("env", "X"): 1}) == text + b"  X: 1\n"


@pytest.mark.parametrize("name", ["a", "b", "c"])
def test_a_change_does_not_spread_through_an_alias(name):
    text = b"a: &a\n  imap: {host: old, port: 1}\nb: *a\nc:\n  <<: *a\n"
    after = YAML(typ="safe").load(edited(text, {(name, "imap", "host"): "new", (name, "imap", "port"): None}))
    assert after == {key: {"imap": {"host": "new"} if key == name else {"host": "old", "port": 1}} for key in "abc"}


@pytest.mark.parametrize("content", [b"# mine\n", b"# mine", b"# mine\rkeep_awake: no\r"])
def test_a_comment_on_top_stays_there(content):
    assert edited(content, {("keep_awake",): True}) == b"# mine\nkeep_awake: true\n"


async def test_an_edit_made_meanwhile_stays_and_no_secret_is_set(device, project, report):
    version = (await files.workflow_file(project, id="report")).version
    report.write_text(WORKFLOW + "# added by hand\n")
    with pytest.raises(Conflict, match="changed meanwhile"):
        await set_sender_check(device, project, id="report", version=version, verify="github", secret="s3cret")
    with pytest.raises(Conflict):
        await workflow_files.delete_workflow(project, id="report", version=version)
    assert report.read_text().endswith("# added by hand\n") and not project.secrets.updated()


async def test_text_that_is_not_valid_is_not_saved(device, project, report):
    version = (await files.workflow_file(project, id="report")).version
    with pytest.raises(BrokenFile, match="Did you mean 'steps'"):
        await files.save_text(device, project, name=FILE, text="stepz: []", version=version)
    assert report.read_text() == WORKFLOW


async def test_a_new_workflow_takes_no_one_elses_id_and_its_text_stays_text(project, report):
    command = "echo 'a: b' # c\nsteps: []\n"
    step = {"stem": "run", "changes": {("run",): command}}
    names = ("Report", "Größe: {x}", "日本", "doc scan")
    created = [await workflow_files.create_workflow(project, name=name, **step) for name in names]
    assert [each.id for each in created] == ["report-2", "grosse-x", "workflow", "doc-scan-2"]
    workflow = project.engine.catalog.workflow("grosse-x").workflow
    assert (workflow.name, workflow.steps[0].run) == ("Größe: {x}", command)


async def test_an_entrys_form_changes_only_what_was_typed(device, project):
    text = """\
webhooks:
  erp:
    url: http://127.0.0.1:1/in  # ours
    ca_file: ours.pem
    events: [{name: document.created, where: {channel: inbox}}]
"""
    path, section = write(project.paths.folder / "project.yaml", text), ENDPOINTS
    file = await files.project_file(project)
    entry = file.settings.webhooks["erp"]
    shown = {field.key: section.form(entry).shown(field) for field in section.fields}
    assert section.changes("erp", entry, shown) == ({}, {})
    typed = shown | {"events": "document.created, task.created", "secret": "s3cret"}
    changes, secrets = section.changes("erp", entry, typed)
    await files.change_file(device, project, name=file.name, changes=changes, version=file.version, secrets=secrets)
    saved = project.settings.webhooks["erp"]
    assert [event.where for event in saved.events] == [{"channel": ["inbox"]}, {}]
    assert (saved.ca_file, project.secrets.get(saved.secret)) == ("ours.pem", "s3cret")
    assert "/in  # ours" in path.read_text() and "s3cret" not in path.read_text()
