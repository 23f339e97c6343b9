"""Assigning a table's columns, and splitting and joining pages, through the console and the commands."""

from tests.features.splitting.test_splitting import TERMS, pdf
from tests.support.console import Client, ingest, settle


def test_columns_are_assigned_and_pages_are_split_and_joined(bridge, tmp_path):
    bridge.start()
    console = Client(bridge)
    table = ingest(bridge, "bank.csv", b"2026-03-09,<b>Miete,900.00,\n2026-03-16,Kunde,,50.00\n")
    letters = ingest(bridge, "letters.pdf", pdf(TERMS, f"{TERMS} 2", f"{TERMS} 3"))
    settle(bridge)

    columns = f"/p/default/statements/{table}/columns"
    assert b"&lt;b&gt;Miete" in console.get(columns).body
    assert b"Two columns" in console.post(columns, "column.1=date&column.3=debit&column.4=debit").body
    assert b"is not an amount" in console.post(columns, "column.1=date&column.2=amount").body
    assert console.post(columns, "column.1=date&column.2=reference&column.3=credit&column.4=debit").status == 200
    assert "--debit 4 --credit 3" in bridge.cli("statements", "columns", table).stdout
    bridge.cli("statements", "assign", table, "--date", "1", "--debit", "3", "--credit", "4")
    assert [payment["amount"] for payment in bridge.get("/payments")] == ["50.00", "-900.00"]

    split = f"/p/default/pages/{letters}/split"
    assert b"Mark each page" in console.post(split, "count=3&page.1=start&page.2=follow&page.3=follow").body
    assert console.post(split, "count=3&page.1=start&page.2=drop&page.3=start").status == 200
    second, first = (part["documentId"] for part in bridge.get(f"/documents?parentId={letters}"))
    assert "Joined 2 pages" in bridge.cli("documents", "join", second, first).stdout
    settle(bridge)
    text = bridge.get(f"/documents/{bridge.get('/documents')[0]['documentId']}/text")["text"]
    assert [page.split()[-1] for page in text.split("\f")] == ["3", "Recht."]
