"""camt and MT940 statements."""

import zipfile
from io import BytesIO

import pytest

from kitewell.core.errors import Invalid, TooLarge
from kitewell.formats import statements
from kitewell.formats.statements import describe, read_statements
from tests.support.banking import NORDLICHT, OWN, camt, detail, entry
from tests.support.corpus import corpus

MT940 = f""":20:STARTUMS
:25:37040044/532013000
:28C:1/1
:60F:C251230EUR2000,
:61:2512310102DR1428,00NTRFNONREF//B1
:86:116?00UEBERWEISUNG?20EREF+NOTPROVIDED?21SVWZ+Rechnung Nummer RE-202?226-00
42 vom 5.3.?30BYLADEM1001?31{NORDLICHT}?32Nordlicht Büro und Papier G?33mbH
:61:260102RD28,00NRTINONREF
:86:/CNTP/{NORDLICHT}/BYLADEM1/De Vries/Ede/REMI/USTD//Factuur 2026/17/
:61:260230RC100,NMSCNONREF
:86:Storno einer
Gutschrift
:62F:C260228EUR500,00
-
"""


def only(content):
    (statement,) = read_statements(content)
    return statement


def zipped(**members):
    with zipfile.ZipFile(content := BytesIO(), "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize("kind", ["052", "053"])
@pytest.mark.parametrize("version", [2, 4, 8])
def test_a_credit_takes_the_debtor_and_a_debit_the_creditor_in_every_version(kind, version):
    entries = [
        entry("-1428.00", "RE-2026-0042", version=version),
        entry("50", "AR 7", name="Kunde AG", version=version),
        entry("-2.5", "Entgelt", name=None, iban=None, version=version),
        entry("-99.00", "Karte", status="PDNG", version=version),
    ]
    statement = only(camt(entries, "2000.00", "619.50", version, kind))
    assert [(str(e.amount), e.counterparty, e.reference, e.end_to_end_id) for e in statement.entries] == [
        ("-1428.00", "Nordlicht GmbH", "RE-2026-0042", None),
        ("50.00", "Kunde AG", "AR 7", None),
        ("-2.50", None, "Entgelt", None),
    ]
    assert (statement.format, statement.pending, statement.reconciles) == (f"camt.{kind}.001.{version:02}", 1, True)


@pytest.mark.parametrize("version", [2, 8])
def test_a_batch_is_one_entry_whose_parts_have_their_own_amounts(version):
    details = [detail("-329.56", "A-1", version=version), detail("-100.00", "B-2", "Süd KG", version=version)]
    (batch,) = only(camt([entry("-429.56", details=details, version=version)], version=version)).entries
    assert (str(batch.amount), batch.counterparty) == ("-429.56", None)
    assert [(str(part.amount), part.counterparty) for part in batch.parts] == [
        ("-329.56", "Nordlicht GmbH"),
        ("-100.00", "Süd KG"),
    ]


def test_parts_that_do_not_add_up_stay_one_payment():
    (batch,) = only(camt([entry("-430.56", details=[detail("-329.56", "A-1"), detail("-100.00", "B-2")])])).entries
    assert (batch.parts, batch.reference) == ([], "A-1; B-2")


def test_a_camt_reversal_has_the_sign_of_its_booking_and_names_the_other_party():
    returned = entry("119.00", details=[detail("-119.00", "RE-1")], extra="<RvslInd>true</RvslInd>")
    (found,) = only(camt([returned])).entries
    assert (str(found.amount), found.counterparty, found.reversal) == ("119.00", "Nordlicht GmbH", True)


def test_balances_that_do_not_reconcile_are_named():
    statement = only(camt([entry("-10.00")], "100.00", "80.00"))
    assert statement.reconciles is False and "give 90.00, but the closing balance is 80.00" in str(statement.problem)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_mt940_joins_its_references_and_reverses_rc_and_rd(encoding, line_end):
    statement = only(MT940.replace("\n", line_end).encode(encoding))
    assert [(str(e.date), str(e.amount), e.counterparty, e.reference, e.iban) for e in statement.entries] == [
        (
            "2026-01-02",
            "-1428.00",
            "Nordlicht Büro und Papier GmbH",
            "Rechnung Nummer RE-2026-0042 vom 5.3.",
            NORDLICHT,
        ),
        ("2026-01-02", "28.00", "De Vries", "Factuur 2026/17", NORDLICHT),
        ("2026-02-28", "-100.00", None, "Storno einer Gutschrift", None),
    ]
    assert statement.reconciles


def test_an_mt940_file_that_is_cut_off_does_not_reconcile():
    assert "cut off" in str(only(MT940.partition(":61:260230")[0].encode()).problem)


def test_a_zip_file_gives_the_statements_in_it():
    notification = (
        b'<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.054.001.08"><BkToCstmrDbtCdtNtfctn/></Document>'
    )
    content = zipped(b=MT940, a=camt([entry("-1.00")]), c=b"%PDF-1.4", d=notification)
    assert [(s.format, s.account) for s in read_statements(content)] == [
        ("camt.053.001.08", OWN),
        ("mt940", "37040044/532013000"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (camt([entry("-1.00")], version=99), "camt.053.001.99"),
        (camt([entry("-1.00")])[:-40], "not well-formed"),
        (camt([entry("-1,00")]), "line 3: The amount '1,00'"),
        (camt([entry("-1.00", day="2026-02-31")]), "not a date"),
        (MT940.replace("RD28,00", "X28,00").encode(), "Line 8 is not an MT940 booking"),
        (zipped(march=camt([], version=99)), "march: "),
    ],
    ids=range(6),
)
def test_a_statement_that_cannot_be_read_is_an_error_and_never_empty(content, cause):
    with pytest.raises(Invalid, match=cause):
        read_statements(content)


def test_too_many_bookings_are_refused(monkeypatch):
    monkeypatch.setattr(statements, "MAX_ENTRIES", 2)
    with pytest.raises(TooLarge, match="shorter period"):
        read_statements(MT940.encode())


@pytest.mark.parametrize(
    "content",
    [
        *(
            b"",
            b"%PDF-1.4",
            b"<Invoice/>",
            b'Dear Sir, "hello',
            bytes(range(256)),
            zipped(a=b"text"),
            zipped(a=b"x")[:40],
        ),
        b"name,email\nAda,a@example.com\n",
        b"Date,Name,Amount\n2026-03-05,Ada,12.00\n",
        b"Datum;Rechnungsnummer;Betrag\n05.03.2026;1;-12,00\n",
    ],
    ids=range(10),
)
def test_other_files_are_no_statements(content, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert describe(tmp_path / "file") is None


def test_public_statements_are_read_exactly():
    for path, expected in corpus("statement").items():
        found = describe(path)
        assert [e["amount"] for e in found["entries"]] == [a for s in expected["statements"] for a in s["amounts"]]
        assert (found["format"], found["reconciles"]) == (expected["format"], expected["reconciles"])
        assert [(s["account"], s["opening"], s["closing"]) for s in found["statements"]] == [
            (s["account"], s["opening_balance"], s["closing_balance"]) for s in expected["statements"]
        ]
