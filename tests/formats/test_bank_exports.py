"""Banks' CSV and xlsx exports. Each layout here tells of the same two bookings."""

from datetime import datetime
from io import BytesIO

import openpyxl
import pytest

from kitewell.core.errors import Invalid
from kitewell.formats.statements import read_statements
from tests.support.banking import NORDLICHT, OWN

BOOKINGS = [("2026-03-09", "-1428.00", "Müller GmbH", "RE-42"), ("2026-03-16", "50.00", "Kunde AG", "AR 7")]
LAYOUTS = {
    "a status column": f"""\
"Auftragskonto";"Buchungstag";"Valutadatum";"Buchungstext";"Verwendungszweck";"Beguenstigter/Zahlungspflichtiger";"Kontonummer/IBAN";"Betrag";"Waehrung";"Info"
"{OWN}";"17.03.26";"17.03.26";"KARTE";"Kiosk";"";"";"-3,00";"EUR";"Umsatz vorgemerkt"
"{OWN}";"16.03.26";"16.03.26";"GUTSCHRIFT";"EREF+1 SVWZ+AR 7";"Kunde AG";"";"50,00";"EUR";"Umsatz gebucht"
"{OWN}";"09.03.26";"09.03.26";"UEBERWEISUNG";"RE-42";"Müller GmbH";"{NORDLICHT}";"-1428,00";"EUR";"Umsatz gebucht"
""",
    "payer and payee": f"""\
"Girokonto";"{OWN}"

"Kontostand vom 31.03.2026:";"9.999,00 €"
""
"Buchungsdatum";"Status";"Zahlungspflichtige*r";"Zahlungsempfänger*in";"Verwendungszweck";"IBAN";"Betrag (€)"
"17.03.26";"Vorgemerkt";"Wir";"Kiosk";"";"";"-3"
"16.03.26";"Gebucht";"Kunde AG";"Wir";"AR 7";"";"50"
"09.03.26";"Gebucht";"Wir";"Müller GmbH";"RE-42";"{NORDLICHT}";"-1.428,0"
""",
    "a running balance, newest first": """\
Umsatzanzeige;Datei erstellt am: 31.03.2026 10:00

IBAN;DE89 3704 0044 0532 0130 00
Saldo;622,00;EUR

In der CSV-Datei finden Sie alle bereits gebuchten Umsätze. Die vorgemerkten Umsätze werden nicht aufgenommen.

Buchung;Valuta;Auftraggeber/Empfänger;Buchungstext;Verwendungszweck;Saldo;Währung;Betrag;Währung
16.03.2026;16.03.2026;Kunde AG;Gutschrift;AR 7;622,00;EUR;50,00;EUR
09.03.2026;09.03.2026;Müller GmbH;Überweisung;RE-42;572,00;EUR;-1.428,00;EUR
""",
    "debit and credit, balances above and below": """\
Umsätze Geschäftskonto;;;Kundennummer: 123
Letzter Kontostand;;;;2.000,00;EUR
Vorgemerkte und noch nicht gebuchte Umsätze sind nicht Bestandteil dieser Übersicht.
Buchungstag;Wert;Begünstigter / Auftraggeber;Verwendungszweck;Soll;Haben;Währung
09.03.2026;09.03.2026;Müller GmbH;RE-42;-1.428,00;;EUR
16.03.2026;16.03.2026;Kunde AG;AR 7;;50,00;EUR
Kontostand;31.03.2026;;;622,00;EUR
""",
    "an unnamed column of S and H": """\
"Buchungstag";"Auftraggeber/Zahlungsempfänger";"Empfänger/Zahlungspflichtiger";\
"Vorgang/Verwendungszweck";"Währung";"Umsatz";" "
"09.03.2026";"Wir";"Müller GmbH";"RE-42";"EUR";"1.428,00";"S"
"16.03.2026";"Wir";"Kunde AG";"AR
7";"EUR";"50,00";"H"

"01.03.2026";;;"Anfangssaldo";"EUR";"2.000,00";"H"
"31.03.2026";;;"Endsaldo";"EUR";"622,00";"H"
""",
    "everything in one text": """\
;
"Umsätze Girokonto";"Zeitraum: 30 Tage";
"Neuer Kontostand";"622,00 EUR";

"Buchungstag";"Wertstellung (Valuta)";"Vorgang";"Buchungstext";"Umsatz in EUR";
"offen";"--";"Karte";"Buchungstext: Kiosk";"-3,00";
"16.03.2026";"16.03.2026";"Übertrag";"Auftraggeber: Kunde AG Buchungstext: AR 7";"50,00";
"09.03.2026";"09.03.2026";"Übertrag";"Empfänger: Müller GmbHKto/IBAN: DE1 Buchungstext: RE-42";"-1.428,00";

"Alter Kontostand";"2.000,00 EUR";
""",
    "a table of pending rows first": """\
Vorgemerkte Umsätze
Buchungstag;Name;Verwendungszweck;Betrag
17.03.2026;Kiosk;;-3,00 €

Gebuchte Umsätze
Buchungstag;Name;Verwendungszweck;Betrag
09.03.2026;Müller GmbH;RE-42;-1.428,00 €
16.03.2026;Kunde AG;AR 7;+50,00 €
Summe;;;-1.378,00 €
""",
    "Dutch": f"""\
"Datum","Naam / Omschrijving","Rekening","Tegenrekening","Af Bij","Bedrag (EUR)","Mededelingen"
"20260309","Müller GmbH","{OWN}","{NORDLICHT}","Af","1428,00","Naam: Müller GmbH Omschrijving: RE-42 IBAN: x"
"20260316","Kunde AG","{OWN}","","Bij","50,00","AR 7"
""",
    "French": """\
Date opération;Tiers;Libellé;Débit euros;Crédit euros
09/03/2026;Müller GmbH;RE-42;1 428,00;
16/03/2026;Kunde AG;AR 7;;50,00
""",
    "American": """\
Date,Payee,Description,Amount,Balance
03/01/2026,,Beginning balance as of 03/01/2026,,"2,000.00"
03/09/2026,Müller GmbH,RE-42,"(1,428.00)",572.00
03/16/2026,Kunde AG,AR 7,50.00,622.00
""",
}
MORE_WITH_BALANCES = {
    "an unsigned amount beside debit and credit": """\
Letzter Kontostand;;;;2.000,00;EUR
Buchungstag;Begünstigter / Auftraggeber;Verwendungszweck;Betrag;Soll;Haben;Währung
09.03.2026;Müller GmbH;RE-42;1.428,00;-1.428,00;;EUR
16.03.2026;Kunde AG;AR 7;;;50,00;EUR
Kontostand;31.03.2026;;;622,00;EUR
""",
    "a payment service's gross, fee and net": """\
Datum;Name;Status;Währung;Brutto;Gebühr;Netto;Rechnungsnummer;Guthaben;Auswirkung auf Guthaben
09.03.2026;Müller GmbH;Abgeschlossen;EUR;-1.428,00;0,00;-1.428,00;RE-42;2.000,00;Memo
09.03.2026;Müller GmbH;Abgeschlossen;EUR;-1.428,00;0,00;-1.428,00;RE-42;572,00;Soll
16.03.2026;Kunde AG;Abgeschlossen;EUR;52,00;-2,00;50,00;AR 7;622,00;Haben
""",
    "no header, and the party within the text": """\
417164300\tEUR\t20260309\t2000,00\t572,00\t20260309\t-1428,00\t/TRTP/SEPA/NAME/Müller GmbH/REMI/RE-42/EREF/1
417164300\tEUR\t20260316\t572,00\t622,00\t20260316\t50,00\tSEPA Overboeking  Naam: Kunde AG  Omschrijving: AR 7
""",
    "the bank's own reference": """\
Date de comptabilisation;Tiers;Libelle operation;Reference;Debit;Credit;Solde
09/03/2026;Müller GmbH;RE-42;2606X;-1428,00;;572,00
16/03/2026;Kunde AG;AR 7;2607X;;+50,00;622,00
""",
}
WITH_BALANCES = (2, 3, 4, 5, 9)
PLAIN = "Buchungstag;Verwendungszweck;Betrag;Saldo\n"


def told(content, date_order=None):
    entries = [entry for statement in read_statements(content, date_order) for entry in statement.entries]
    return sorted((str(e.date), str(e.amount), e.counterparty, e.reference) for e in entries)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bookings(layout, encoding):
    content = LAYOUTS[layout].replace("\n", "\r\n").encode(encoding)
    assert told(content) == BOOKINGS
    checked = list(LAYOUTS).index(layout) in WITH_BALANCES
    assert read_statements(content)[-1].reconciles is (True if checked else None)


@pytest.mark.parametrize("layout", MORE_WITH_BALANCES)
def test_odd_layouts_give_the_same_bookings_and_reconcile(layout):
    content = MORE_WITH_BALANCES[layout].encode()
    assert (told(content), read_statements(content)[0].reconciles) == (BOOKINGS, True)


def test_a_damaged_first_row_is_not_taken_for_a_title_where_there_is_no_header():
    content = MORE_WITH_BALANCES["no header, and the party within the text"].replace("-1428,00", "n/a").encode()
    with pytest.raises(Invalid, match="Line 1"):
        read_statements(content)


def test_an_iban_in_the_first_column_is_the_own_account():
    (statement,) = read_statements(f"IBAN;Booked At;Text;Credit/Debit Amount\n{OWN};2026-03-09;RE-42;-14.5".encode())
    assert (statement.account, statement.entries[0].iban) == (OWN, None)


def test_one_balance_in_every_row_is_no_running_balance():
    (statement,) = read_statements((PLAIN + "09.03.2026;a;-1,00;9,00\n16.03.2026;b;-2,00;9,00").encode())
    assert (len(statement.entries), statement.reconciles) == (2, None)


def test_the_own_account_is_told_from_the_counterpartys():
    for layout in ("a status column", "payer and payee", "Dutch"):
        (statement,) = read_statements(LAYOUTS[layout].encode())
        assert (statement.account, statement.currency) == (OWN, "EUR")
        assert {entry.iban for entry in statement.entries} == {NORDLICHT, None}


def test_a_workbook_is_read_like_a_csv_file():
    book = openpyxl.Workbook()
    book.active.append(["Kontoumsätze"])
    book.active.append(["Buchungstag", "Name", "Verwendungszweck", "Betrag"])
    for day, amount, name, reference in BOOKINGS:
        book.active.append([datetime.fromisoformat(day), name, reference, float(amount)])
    book.save(content := BytesIO())
    assert told(content.getvalue()) == BOOKINGS


def test_a_missing_row_shows_in_the_running_balance():
    rows = [
        "01.03.2026;a;-1,00;99,00",
        "02.03.2026;b;-2,00;97,00",
        "03.03.2026;c;-3,00;94,00",
        "04.03.2026;d;4,00;98,00",
    ]
    shuffled = read_statements((PLAIN + "\n".join(rows[i] for i in (2, 0, 3, 1))).encode())[0]
    assert (str(shuffled.opening), str(shuffled.closing), shuffled.reconciles) == ("100.00", "98.00", True)
    assert "line 4 is 98.00" in str(read_statements((PLAIN + "\n".join(rows[:2] + rows[3:])).encode())[0].problem)


def test_words_in_a_title_or_a_note_make_no_row_pending():
    content = "Umsätze ohne vorgemerkte\nBuchungstag;Info;Betrag\n01.03.2026;Hotel reserviert;-1,00\n".encode()
    assert len(told(content)) == 1


def test_dates_that_can_be_read_in_two_ways_need_a_setting():
    content = b"Date,Description,Amount\n03/04/2026,Rent,-5.00\n"
    with pytest.raises(Invalid, match="dateOrder"):
        read_statements(content)
    assert [told(content, order)[0][0] for order in ("day-first", "month-first")] == ["2026-04-03", "2026-03-04"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("31.02.2026;a;-1,00;", "Line 2: '31.02.2026' is not a date"),
        ("01.03.2026;a;-1.234;", "two ways"),
        ("01.03.2026;a;zwölf;", "not an amount"),
        ("01.03.2026;a;50 00;", "not an amount"),
        ("01.03.2026;a", "no amount"),
        ("01.03.2026;a;5;-1,00;99,00", "more cells"),
        ('01.03.2026;"a;-1,00;', "quotation mark"),
    ],
)
def test_a_row_that_cannot_be_read_stops_the_whole_file(row, cause):
    with pytest.raises(Invalid, match=cause):
        read_statements(f"{PLAIN}{row}\n".encode())
