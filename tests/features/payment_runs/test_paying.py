"""Paying through the real commands and pages."""

from tests.support.banking import NORDLICHT
from tests.support.books import WE
from tests.support.console import Client, ingest, press, settle
from tests.support.einvoices import ubl
from tests.support.paying import COMPANY, transfers_in


def test_a_run_is_written_withdrawn_and_written_again_in_the_console(bridge, tmp_path):
    file = tmp_path / "run.xml"
    for number in ("RE-1", "RE-2"):
        ingest(
            bridge if number == "RE-2" else bridge.start(),
            f"{number}.xml",
            ubl(number=number, buyer=WE, iban=NORDLICHT),
        )
    assert "company.accounts" in bridge.cli("pay", status=1).stderr
    bridge.write("project.yaml", COMPANY)
    settle(bridge)
    shown = bridge.cli("pay", "--due", "7d").stdout
    assert "2856.00 EUR" in shown and "No statement of this account" in shown
    assert "no folder" in bridge.cli("pay", "-o", f"{tmp_path}/missing/", status=1).stderr
    run = bridge.json("pay", "--due", "7d", "-o", str(file))
    bridge.kill()
    assert len(transfers_in(content := file.read_bytes())) == 2
    assert bridge.cli("pay", "get", run["runId"], "-o", "-").stdout.encode() == content
    assert "No file was written" in bridge.start().cli("pay", "-o", str(file), status=1).stderr
    assert file.read_bytes() == content
    bridge.cli("pay", "withdraw", run["runId"])

    client = Client(bridge)
    assert b"is not a day" in press(client, "pay", "pay", 400, due="soon").body
    press(client, "pay", "pay")
    press(client, "pay", f"invoices/{bridge.get('/invoices?number=RE-1')[0]['invoiceId']}")
    page = press(client, "pay", "approve").json["go"]
    assert [each["text"] for each in transfers_in(client.get(f"{page}/file?version=03").body)] == ["RE-2"]
    assert b"It is on hold." in client.get(page).body
    assert [each["state"] for each in bridge.get("/payment-runs")] == ["written", "withdrawn"]
