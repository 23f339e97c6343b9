"""Filed copies."""

import os

import pytest

from kitewell.core.errors import Invalid
from kitewell.features.filing.robots.doc_archive.config import filled
from kitewell.features.workflows.checks import check
from tests.support.banking import office  # noqa: F401
from tests.support.waiting import soon

# ruff: noqa: F811


async def tried(office):
    """Each delivery's state and error, once each was attempted."""
    await office.settled()
    await soon(lambda: not office.sql("SELECT 1 FROM outbox WHERE transport = 'folder' AND attempts = 0"))
    return office.sql("SELECT state, last_error FROM outbox WHERE transport = 'folder'")


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("supplier", "number", "path"),
    [
        ("Müller & Co.", "2026/42", "Müller & Co/2026-42.xml"),
        ("..", "../../x", "_/-..-x.xml"),
        ("CON", "a:b\n\0c", "_CON/a-b c.xml"),
        (None, "ä" * 300, f"unknown/{'ä' * 90}.xml"),
    ],
)
def test_a_value_stays_one_name_that_every_system_takes(supplier, number, path):
    assert filled("{supplier}/{Number}.pdf", {"supplier": supplier, "number": number}, ".xml") == path


@pytest.mark.parametrize("pattern", ["{nummer}", "../{number}", "/"])
def test_a_wrong_pattern_is_named(pattern):
    with pytest.raises(Invalid, match="The pattern"):
        filled(pattern, {"number": "1"}, ".pdf")


@pytest.mark.parametrize("hard_links", [True, False])
async def test_a_checked_invoice_is_filed_once_and_never_over_another_file(office, tmp_path, monkeypatch, hard_links):
    def refuse(*_):
        raise PermissionError

    (taken := tmp_path / "archive/2026/Nordlicht GmbH/RE-1.pdf").parent.mkdir(parents=True)
    taken.write_bytes(b"older")
    await office.configure(f"robots: {{doc-archive: {{write: ['{tmp_path}/archive']}}}}")
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    invoice = await office.invoice("RE-1", content=b"%PDF-1.4 new")
    await office.invoice("RE-2", state="review")
    await office.run("doc-archive", invoiceId=invoice)
    assert await tried(office) == [("delivered", None)] * 2
    assert files(tmp_path / "archive") == {
        "2026/Nordlicht GmbH/RE-1.pdf": b"older",
        "2026/Nordlicht GmbH/RE-1 (2).pdf": b"%PDF-1.4 new",
    }


@pytest.mark.parametrize(
    ("settings", "key", "reason"),
    [
        ("{}", "write", "has no folder"),
        ("{write: [archive], config: {folder: archive/../workflows}}", "config.folder", "may not write"),
        (r"{write: [archive], config: {folder: '\\nas\archiv'}}", "config.folder", "Mount the share"),
    ],
)
async def test_without_a_grant_the_check_says_so_and_the_run_fails(device, office, settings, key, reason):
    await office.configure(f"robots: {{doc-archive: {settings}}}")
    problems = {each.key: each for each in (await check(device, office.project, quick=True)).problems}
    assert reason in str(problems[f"robots.doc-archive.{key}"].message)
    await office.invoice()
    [(summary,)] = await soon(lambda: office.sql("SELECT summary FROM agent_runs WHERE state = 'failed'"))
    assert reason in summary and office.sql("SELECT 1 FROM outbox") == []


async def test_a_link_out_of_the_folder_is_not_followed_and_a_missing_share_is_waited_for(office, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (office.folder / "archive").mkdir()
    (office.folder / "archive/2026").symlink_to(tmp_path / "elsewhere")
    await office.configure("robots: {doc-archive: {write: [archive]}}")
    await office.invoice("RE-1")
    assert (await tried(office))[0][0] == "dead" and not list((tmp_path / "elsewhere").iterdir())
    await office.configure(f"robots: {{doc-archive: {{write: ['{tmp_path}/share']}}}}")
    await office.invoice("RE-2")
    state, error = max(await tried(office))
    assert state == "pending" and "mount its share" in error and not (tmp_path / "share").exists()


async def test_another_document_is_filed_under_its_own_name(office):
    await office.configure("robots: {doc-archive: {write: [archive], config: {otherPattern: 'post/{name}'}}}")
    await office.run("doc-archive", documentId=await office.document(b"Dear Sir", "Brief v1.2.txt"))
    await tried(office)
    assert files(office.folder / "archive") == {"post/Brief v1.2.txt": b"Dear Sir"}
