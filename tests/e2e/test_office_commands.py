"""Contacts, cases and deadlines through their commands."""

from tests.support.office import day, events_in


def test_contacts_cases_and_deadlines(bridge, tmp_path):
    bridge.start()
    ada = bridge.json("contacts", "add", "--name", "Ada Öst", "--email", "Ada@example.com", "--phone", "030 1")
    edited = bridge.cli("contacts", "edit", ada["contactId"], "--company", "Engines Ltd", "--phone", "").stdout
    assert "Engines Ltd" in edited and "ada@example.com" in edited and "030 1" not in edited
    (book := tmp_path / "book.csv").write_text("Name;E-Mail;Size\nBo;bo@example.com;9\nCy;bo at example;\n")
    said = bridge.cli("contacts", "import", book, status=1).stdout
    assert "1 created" in said and "Skipped: Line 3" in said and "not read: Size" in said
    (bo,) = bridge.get("/contacts?search=BO@")
    bridge.cli("contacts", "delete", bo["contactId"])

    task = bridge.api("POST", "/tasks", {"title": "Order slate for P/2026/14", "dueDate": "2d"}).json
    assert "Order slate" in bridge.cli("cases", "open", "Roof", "--reference", "P/2026/14").stdout
    assert bridge.api("POST", "/cases", {"title": "Again", "reference": "p-2026-14"}).status == 409
    assert "Nothing is in it" in bridge.cli("cases", "remove", "P/2026/14", task["taskId"]).stdout
    assert "Order slate" in bridge.cli("cases", "add", "P/2026/14", task["taskId"]).stdout
    bridge.cli("cases", "close", "P/2026/14")

    bridge.stop()
    assert "closed" in bridge.cli("cases", "--all", "--holding", task["taskId"]).stdout
    assert "Ada Öst" in bridge.cli("contacts", "--search", "öst").stdout
    bridge.cli("contacts", "export", "-o", cards := tmp_path / "all.vcf")
    assert cards.read_text("utf-8").count("BEGIN:VCARD") == 1
    assert str(day(2)) in bridge.cli("calendar").stdout
    assert [*events_in(bridge.cli("calendar", "export").stdout).values()] == [(day(2), task["title"])]
