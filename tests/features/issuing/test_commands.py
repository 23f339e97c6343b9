"""Issuing from a file, through the real commands."""

import json

from tests.support.issuing import draft, settings

FILE = """buyer:
  name: Olsen Handel GmbH
  email: ap@example.org
  address: {street: Kai 2, postcode: 01067, city: Dresden}
issue_date: 4.3.2026
due: 14d
lines:
  - {text: Wartung, quantity: 3, price: 80.05, vat: 19}
"""


def test_a_file_is_previewed_issued_fetched_again_and_cancelled(bridge, tmp_path):
    bridge.write("project.yaml", settings())
    file, out = tmp_path / "invoice.yaml", tmp_path / "out"
    file.write_text(FILE.replace("80.05", "achtzig"))
    refusal = bridge.start().cli("invoices", "issue", file, status=2).stderr
    assert "invoice.yaml:8: lines[0].price" in refusal

    file.write_text(FILE.replace("\n", "\r\n"), "utf-8-sig")
    bridge.cli("invoices", "issue", file, "-o", out, "--preview")
    assert b"factur-x.xml" not in (out / "draft.pdf").read_bytes()
    issued = bridge.json("invoices", "issue", file, "-o", out)
    assert (issued["number"], issued["gross"], issued["dueDate"]) == ("RE-2026-0001", "285.78", "2026-03-18")
    (file := tmp_path / "invoice.json").write_text(json.dumps(draft(issue_date="2026-03-05")))
    bridge.cli("invoices", "issue", file, "-o", out, "--format", "xrechnung")
    assert b"xrechnung_3.0" in (out / "RE-2026-0002.xml").read_bytes()

    bridge.cli("invoices", "get", "RE-2026-0001", "-o", tmp_path)
    assert (tmp_path / "RE-2026-0001.pdf").read_bytes() == (out / "RE-2026-0001.pdf").read_bytes()
    assert bridge.json("invoices", "cancel", "RE-2026-0002", "-o", out)["creditNote"]
    assert [each["number"] for each in bridge.json("invoices", "--receivable")] == ["RE-2026-0001"]
