"""Exports whose columns are found by what they hold. The files are our own, modelled on banks' layouts."""

import csv
import random
from datetime import date
from io import BytesIO, StringIO

import pytest
import xlwt

from kitewell.core.errors import Invalid
from kitewell.formats.statements import UnclearTable, describe, read_statements
from kitewell.formats.statements.assignment import Assignment
from kitewell.formats.statements.layouts import NoStatement, preview
from tests.support.banking import NORDLICHT, OWN
from tests.support.office_files import ods

BOOKINGS = [("2026-03-09", -1428), ("2026-03-16", 50), ("2026-03-17", -3.5)]
LAYOUTS = {
    "no header": """\
"03/17/2026","-3.50","*","","KIOSK"
"03/16/2026","50.00","*","","KUNDE AG AR 7"
"03/09/2026","-1428.00","*","1041","MUELLER RE-42"
""",
    "no header, debit, credit and balance": """\
03/09/2026,MUELLER RE-42,1428.00,,572.00
03/16/2026,KUNDE AG AR 7,,50.00,622.00
03/17/2026,KIOSK,3.50,,618.50
""",
    "no header, marks and two IBANs": f"""\
"{OWN}","EUR","20260309","D","1428.00","{NORDLICHT}","Müller GmbH","20260309","bg","RE-42",""
"{OWN}","EUR","20260316","C","50.00","NL91ABNA0417164300","Kunde AG","20260316","cb","AR 7",""
"{OWN}","EUR","20260317","D","3.50","","","20260317","ba","Kiosk",""
""",
    "no header, the balance before the booking": f"""\
09-03-2026,{OWN},{NORDLICHT},Müller GmbH,,EUR,2000.00,EUR,-1428.00,09-03-2026,8810,OVS,'RE-42',3
16-03-2026,{OWN},NL91ABNA0417164300,Kunde AG,,EUR,572.00,EUR,50.00,16-03-2026,8810,OVS,'AR 7',3
17-03-2026,{OWN},,,,EUR,622.00,EUR,-3.50,17-03-2026,7913,BEA,'Kiosk',3
""",
    "no header, a time stamp and the currency": """\
09.03.2026;"Müller GmbH RE-42";09.03.2026;-1428,00;EUR;09.03.2026 10:01:02:003
16.03.2026;"Kunde AG AR 7";16.03.2026;50,00;EUR;16.03.2026 10:01:02:003
17.03.2026;"Kiosk";17.03.2026;-3,50;EUR;17.03.2026 10:01:02:003
""",
    "no header, below the account's summary": """\
Numéro Compte;0123456A020
Date;31/03/2026
Solde (EUROS);618,50
17/03/2026;-3,50;Carte;;KIOSK;;
16/03/2026;50,00;Virement;;;KUNDE AG AR 7;
09/03/2026;-1428,00;Virement;;MUELLER RE-42;;
""",
    "an unknown name for the date": """\
id,created,amount,currency,local_amount,local_currency,category,description,notes
tx_1,2026-03-09 12:34:56 +0000,-1428,GBP,-1650.1,EUR,bills,Müller,RE-42
tx_2,2026-03-16 12:34:56 +0000,50,GBP,50,GBP,income,Kunde,AR 7
tx_3,2026-03-17 12:34:56 +0000,-3.5,GBP,-3.5,GBP,eating_out,Kiosk,
""",
    "Spanish, with the value date first": """\
Movimientos de la cuenta
F. Valor;Fecha operación;Concepto;Importe;Divisa;Disponible
18/03/2026;17/03/2026;Kiosk;-3,50;EUR;618,50
17/03/2026;16/03/2026;Kunde AR 7;50,00;EUR;622,00
10/03/2026;09/03/2026;Müller RE-42;-1.428,00;EUR;572,00
""",
    "Italian": """\
Data contabile;Data valuta;Entrate;Uscite;Descrizione;Stato
09/03/2026;09/03/2026;;-1.428,00;Müller RE-42;Contabilizzato
16/03/2026;16/03/2026;50,00;;Kunde AR 7;Contabilizzato
17/03/2026;17/03/2026;;-3,50;Kiosk;Contabilizzato
18/03/2026;18/03/2026;;-9,00;Bar;Autorizzato
""",
    "Swedish, where Valuta is the currency": """\
Radnummer,Clearingnummer,Bokföringsdag,Valutadag,Valuta,Referens,Beskrivning,Belopp,Bokfört saldo
1,8327,2026-03-17,2026-03-17,SEK,Kiosk,Kortköp,-3.50,618.50
2,8327,2026-03-16,2026-03-16,SEK,AR 7,Kunde,50.00,622.00
3,8327,2026-03-09,2026-03-09,SEK,RE-42,Müller,-1428.00,572.00
""",
    "Norwegian": """\
"Dato";"Forklaring";"Rentedato";"Ut fra konto";"Inn på konto"
"09.03.2026";"Müller RE-42";"09.03.2026";"1.428,00";""
"16.03.2026";"Kunde AR 7";"16.03.2026";"";"50,00"
"17.03.2026";"Kiosk";"17.03.2026";"3,50";""
""",
    "Hungarian dates and a currency behind the amount": """\
Könyvelés dátuma;Partner neve;Összeg;Közlemény
2026.03.09.;Müller;-1 428 Ft;RE-42
2026.03.16.;Kunde;50 Ft;AR 7
2026.03.17.;Kiosk;-3,5 Ft;
""",
    "a language that Kitewell does not know": """\
Ημερομηνία;Περιγραφή;Ποσό;Πρόσημο;Υπόλοιπο
09/03/2026;Müller RE-42;1.428,00;Χ;572,00
16/03/2026;Kunde AR 7;50,00;Π;622,00
17/03/2026;Kiosk;3,50;Χ;618,50
""",
    "the foreign amount under the usual name": """\
Date,Description,Amount,Settled,Balance
2026-03-09,Müller RE-42,-1650.10,-1428.00,572.00
2026-03-16,Kunde AR 7,50.00,50.00,622.00
2026-03-17,Kiosk,-4.00,-3.50,618.50
""",
    "a fee that the amount includes": """\
Date,Description,Amount,Fee,Balance
2026-03-09,Müller RE-42,-1428.00,1.00,572.00
2026-03-16,Kunde AR 7,50.00,0.20,622.00
2026-03-17,Kiosk,-3.50,0.10,618.50
""",
    "no signs, and the oldest booking's type": """\
Buchungstag;Umsatzart;Verwendungszweck;Betrag;Saldo
09.03.2026;Lastschrift;RE-42;1.428,00;572,00
16.03.2026;Überweisung;AR 7;50,00;622,00
17.03.2026;Überweisung;Kiosk;3,50;618,50
""",
    "no signs, and an opening balance": """\
Anfangssaldo;2.000,00
Datum;Text;Betrag;Saldo
17.03.2026;Kiosk;3,50;618,50
16.03.2026;AR 7;50,00;622,00
09.03.2026;RE-42;1.428,00;572,00
""",
    "a card's balance, which counts what is owed": """\
Posted,Particulars,Amount,Balance
2026-03-09,Müller RE-42,-1428.00,1428.00
2026-03-16,Kunde AR 7,50.00,1378.00
2026-03-17,Kiosk,-3.50,1381.50
""",
    "three decimals, and only the value date by a known name": """\
Bokföringsdatum;Valutadatum;Text;Belopp
2026-03-09;2026-03-10;RE-42;-1428.000
2026-03-16;2026-03-17;AR 7;50.000
2026-03-17;2026-03-18;Kiosk;-3.500
""",
    "text that goes on in columns without names": """\
Data operacji,Kwota,Opis transakcji,,
2026-03-09,-1428.00,Rachunek odbiorcy: 1,Nazwa: Müller,Tytuł: RE-42
2026-03-16,+50.00,Nazwa: Kunde,Tytuł: AR 7,
2026-03-17,-3.50,Kiosk,,
""",
    "balances and totals as rows, under labels that are not known": """\
Data,Paaiškinimai,Suma,D/K
2026-03-01,Likutis pradžiai,2000.00,K
2026-03-09,RE-42,1428.00,D
2026-03-16,AR 7,50.00,K
2026-03-17,Kiosk,3.50,D
2026-03-31,Apyvarta,1431.50,D
2026-03-31,Apyvarta,50.00,K
2026-03-31,Likutis pabaigai,618.50,K
""",
    "the balances as dated rows": """\
Data,Histórico,Valor
01/03/2026,Saldo Anterior,2000.00
09/03/2026,RE-42,-1428.00
16/03/2026,AR 7,50.00
17/03/2026,Kiosk,-3.50
31/03/2026,S A L D O,618.50
""",
    "the other party's account under the usual name of one's own": f"""\
Datum;Rekening;Omschrijving;Bedrag
09.03.2026;{NORDLICHT};RE-42;-1428,00
16.03.2026;NL91ABNA0417164300;AR 7;50,00
17.03.2026;;Kiosk;-3,50
""",
    "a code under Reference": """\
Transaction Date,Reference,Debit Amount,Credit Amount,Transaction Ref1,Transaction Ref2
09 Mar 2026,ICT,1428.00,,Müller,RE-42
16 Mar 2026,GR,,50.00,Kunde,AR 7
17 Mar 2026,POS,3.50,,Kiosk,
""",
    "a spreadsheet's day numbers": """\
Fecha;Concepto;Importe
46090;RE-42;-1428,00
46097;AR 7;50,00
46098;Kiosk;-3,50
""",
    "HTML": """\
<html><body><h1>Cuenta</h1><table><tr><td colspan=2>Titular</td><td>Wir</td></tr>
<tr><th>Fecha</th><th>Concepto</th><th>Cargo</th><th>Abono</th></tr>
<tr><td>09/03/2026</td><td>M&uuml;ller<br>RE-42</td><td>1.428,00&nbsp;€</td><td></td></tr>
<tr><td>16/03/2026</td><td>AR 7</td><td></td><td>50,00 €</td></tr>
<tr><td>17/03/2026</td><td>Kiosk</td><td>3,50 €</td><td></td></tr></table></body></html>
""",
}
TABLE = [
    ["Tag", "Was", "Wieviel", "Danach"],
    [date(2026, 3, 9), "RE-42", -1428.0, 572.0],
    [date(2026, 3, 16), "AR 7", 50, 622],
    [date(2026, 3, 17), "Kiosk", -3.5, 618.5],
]


def told(statements):
    return sorted((str(entry.date), entry.amount) for statement in statements for entry in statement.entries)


def only(text, **options):
    (statement,) = read_statements(text.encode(), **options)
    return statement


def unclear(text):
    with pytest.raises(UnclearTable) as raised:
        read_statements(text.encode())
    return raised.value


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bookings_with_no_question(layout):
    statement = only(LAYOUTS[layout])
    assert told([statement]) == BOOKINGS
    assert statement.signs in ("stated", "assumed") and not statement.problem
    assert "RE-42" in min(statement.entries, key=lambda entry: entry.date).reference


def test_accounts_parties_and_currencies_are_found_without_a_header():
    statement = only(LAYOUTS["no header, marks and two IBANs"])
    paid = statement.entries[0]
    assert (statement.account, paid.iban, paid.counterparty, paid.currency) == (OWN, NORDLICHT, "Müller GmbH", "EUR")


def test_the_account_is_the_iban_that_is_sender_or_recipient_of_every_booking():
    statement = only(
        f"Dato;Fra;Til;Beløp\n09.03.2026;{OWN};{NORDLICHT};-1,00\n16.03.2026;NL91ABNA0417164300;{OWN};2,00\n"
    )
    assert (statement.account, [e.iban for e in statement.entries]) == (OWN, [NORDLICHT, "NL91ABNA0417164300"])


@pytest.mark.parametrize("seed", range(20))
def test_a_balance_finds_the_columns_in_any_order_under_any_names(seed):
    chance, balance, rows, expected = random.Random(seed), 500_000, [], []
    for day in range(13, 25):
        cents = chance.choice((-1, -1, 1)) * chance.randrange(1, 99_999)
        balance += cents
        rows.append([f"{day}/03/2026", f"{cents / 100:.2f}", f"{balance / 100:.2f}", f"{cents / 90:.2f}", day, "Shop"])
        expected.append((f"2026-03-{day}", cents))
    order, text = chance.sample(range(6), 6), StringIO()
    rows = [["aa", "bb", "cc", "dd", "ee", "ff"]][: seed % 2] + rows[:: chance.choice((1, -1))]
    csv.writer(text, delimiter=chance.choice(",;\t")).writerows([row[index] for index in order] for row in rows)
    statement = only(text.getvalue())
    assert [(day, amount * 100) for day, amount in told([statement])] == expected and statement.reconciles


def test_the_text_of_every_column_that_is_not_read_is_kept():
    [entry] = only("Buchungstag;Buchungstext;Verwendungszweck;Betrag;Projekt\n09.03.2026;KARTE;RE-42;-1,00;P7").entries
    assert (entry.reference, entry.other_cells) == ("RE-42", "KARTE | P7")


def test_a_rows_number_is_no_part_of_its_text():
    assert only("1;09.03.2026;Müller;-1,00\n2;16.03.2026;Kunde;-2,00").entries[1].reference == "Kunde"


def test_a_booking_without_a_date_has_that_of_the_row_above_if_its_balance_proves_it():
    text = "Date,Description,Paid out,Paid in,Balance\n16 Mar 2026,a,1.00,,9.00\n,b,2.00,,7.00\n,c,,1.00,8.00\n"
    assert told([only(text)]) == [("2026-03-16", -2), ("2026-03-16", -1), ("2026-03-16", 1)]


def test_the_sign_of_the_oldest_booking_is_asked_for_where_nothing_shows_it():
    statement = only(LAYOUTS["no signs, and an opening balance"].partition("\n")[2])
    turned = statement.with_opposite_signs()
    assert (statement.signs, told([turned]), turned.opening, turned.reconciles) == ("oldest open", BOOKINGS, 2000, True)


def test_a_debit_before_nothing_but_credits_is_no_income():
    text = "".join(LAYOUTS["no signs, and the oldest booking's type"].splitlines(keepends=True)[:3])
    assert told([only(text)]) == BOOKINGS[:2]


def test_a_cards_columns_without_names_are_not_trusted_for_their_balance():
    assert only("03/09/2026,A,10.00,,110.00\n03/16/2026,B,20.00,,130.00\n03/17/2026,C,,5.00,125.00").signs == "doubtful"


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Date,Text,Amount\n" + "".join(f"0{d}/0{m}/2026,a,-1.00\n" for m in (3, 4) for d in (1, 5, 9)), "2026-03-01"),
        ("Date,Text,Amount\n" + "".join(f"0{m}/0{d}/2026,a,-1.00\n" for m in (3, 4) for d in (1, 5, 9)), "2026-03-01"),
        ("From 03/01/2026 to 03/31/2026\nDate,Text,Amount\n03/04/2026,a,-1.00", "2026-03-04"),
        ("Date;Text;Amount\n03/04/2026;a;-1,00", "2026-04-03"),
    ],
    ids=["sorted by day", "sorted by month", "the period", "a decimal comma"],
)
def test_the_file_settles_the_order_of_day_and_month(text, first):
    assert told([only(text)])[0][0] == first


@pytest.mark.parametrize(
    ("text", "cause", "assignment"),
    [
        (
            "2026-03-09,RE-42,1428.00,\n2026-03-16,AR 7,,50.00\n2026-03-17,Kiosk,3.50,",
            "which of two",
            {"debit": 3, "credit": 4},
        ),
        (
            "2026-03-09,RE-42,-1428.00,-9.10\n2026-03-16,AR 7,50.00,7.00\n2026-03-17,Kiosk,-3.50,-4.00",
            "Several",
            {"amount": 3},
        ),
        (
            "Posted date,Text,Amount,X\n2026-03-09,RE-42,1428.00,U\n2026-03-16,AR 7,50.00,V\n2026-03-17,Kiosk,3.50,U",
            "Column 4 may say",
            {"amount": 3, "sign": 4, "debit_mark": "u"},
        ),
        (
            "Date,Text,Amount,Fee\n2026-03-09,RE-42,-1427,1.00\n2026-03-16,AR 7,50.00,0\n2026-03-17,Kiosk,-3.50,0",
            "fees",
            {"amount": 3, "fee": 4},
        ),
    ],
    ids=["sides", "amounts", "marks", "fees"],
)
def test_what_stays_open_is_asked_and_the_answer_holds_for_the_layout(text, cause, assignment):
    question = unclear(text)
    assert cause in str(question) and preview(text.encode(), {}).layout == question.layout
    given = {question.layout: Assignment(date=1, reference=[2], **assignment)}
    assert told([only(text, assignments=given)]) == BOOKINGS
    assert len(only(text.replace("2026-03", "2026-04").replace("Kiosk", "Bahn"), assignments=given).entries) == 3
    with pytest.raises(NoStatement):
        only(text, assignments={question.layout: Assignment()})


def test_dates_and_amounts_with_no_sign_of_a_bank_raise_a_question_and_are_no_statement_yet(tmp_path):
    (tmp_path / "list.csv").write_text(text := "When,What,How much\n2026-03-09,Rail,38.50\n2026-03-10,Hotel,120.00\n")
    assert not unclear(text).is_a_statement and describe(tmp_path / "list.csv") is None
    assert len(describe(tmp_path / "list.csv", perhaps=True)["entries"]) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Date,Station,Temperature\n2026-01-09,Oslo,-2.5\n2026-01-10,Oslo,-4.1\n2026-01-11,Oslo,-1.0",
        "Date,Project,Hours\n2026-01-09,Roof,7.50\n2026-01-10,Roof,-0.50",
        "Tag;Artikel;Preis\n09.01.2026;Schraube;1,50\n10.01.2026;Mutter;0,50",
        "Tag;Artikel;Menge;Bestand\n09.01.2026;Schraube;-5;95\n10.01.2026;Schraube;-7;88\n11.01.2026;Schraube;20;108",
        "Name,Born,Postcode\nAda,1990-01-09,10115\nBen,1985-02-10,20095",
        f"Rechnung 42\nIBAN {OWN}\nTag\tLeistung\tBetrag\n09.01.2026\tBeratung\t100,00\n10.01.2026\tRabatt\t-10,00",
        "Dear Ada,\nwe met on 9.1.2026, 12 of us.\nOn 10.1.2026, 119,00 EUR were paid.",
        "2026-01-09 10:00:00,INFO,started,200\n2026-01-09 10:00:01,WARN,slow,-1",
    ],
    ids=["weather", "hours", "prices", "stock", "people", "invoice", "letter", "log"],
)
def test_other_tables_are_neither_read_nor_asked_about(text):
    assert read_statements(text.encode()) == []


@pytest.mark.parametrize("line", [0, 1, 2])
@pytest.mark.parametrize(("old", "new"), [("/2026", "/20x6"), ('0","*', 'x","*')])
def test_a_damaged_row_without_a_header_is_not_passed_over(line, old, new):
    lines = LAYOUTS["no header"].splitlines() * 2
    lines[line] = lines[line].replace(old, new)
    with pytest.raises(Invalid, match=f"Line {line + 1}"):
        read_statements("\n".join(lines).encode())


@pytest.mark.parametrize(
    "text",
    [
        "Datum;Text;Belopp\n2026-03-09;Hyra;-42.800",
        "20260309;2900;3100;HUF;Kunde AG",
        "Data;Opis;Kwota\n9 marca;Czynsz;-5,00",
    ],
)
def test_money_that_cannot_be_read_with_certainty_is_not_passed_over(text):
    assert unclear(text).layout


def test_a_banks_table_whose_amounts_cannot_be_read_is_an_error():
    with pytest.raises(Invalid, match="not an amount"):
        only("Posting Date,Description,Amount,Balance\n2026-03-09,Rent,-3.1055E+02,100.00")


def xls(*sheets):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD.MM.YYYY")
    for number, rows in enumerate(sheets):
        sheet = book.add_sheet(f"Sheet {number}")
        for line, row in enumerate(rows):
            for index, value in enumerate(row):
                sheet.write(line + 2, index + 1, value, *[day][: isinstance(value, date)])
    book.save(content := BytesIO())
    return content.getvalue()


def excel_xml(rows):
    cells = ("".join(f"<Cell><Data>{value}</Data></Cell>" for value in row) for row in rows)
    return (
        '<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Table>'
        f"{''.join(f'<Row>{row}</Row>' for row in cells)}</Table></Worksheet></Workbook>"
    ).encode()


@pytest.mark.parametrize(("save", "format"), [(xls, "xls"), (ods, "ods"), (excel_xml, "xml")])
def test_every_kind_of_workbook_gives_the_same_bookings(save, format):
    (statement,) = read_statements(save(TABLE))
    assert (told([statement]), statement.reconciles, statement.format) == (BOOKINGS, True, format)


def test_each_sheet_of_a_workbook_is_read():
    notes = [["When", "What", "How much"], [date(2026, 3, 1), "Idea", "12.00"]]
    assert told(read_statements(xls(TABLE[:3], notes, [TABLE[0], *TABLE[2:]]))) == sorted([*BOOKINGS, BOOKINGS[1]])


OFX = """OFXHEADER:100
DATA:OFXSGML

<OFX><BANKMSGSRSV1><STMTTRNRS><STMTRS><CURDEF>EUR<BANKACCTFROM><BANKID>37040044<ACCTID>532013000</BANKACCTFROM>
<BANKTRANLIST><STMTTRN><TRNTYPE>DEBIT<DTPOSTED>20260309233000[-5:EST]<TRNAMT>-1428,00<FITID>a1
<NAME>M&amp;M<MEMO>RE-42<BANKACCTTO><ACCTID>NL91ABNA0417164300</BANKACCTTO></STMTTRN>
<STMTTRN><TRNTYPE>CREDIT</TRNTYPE><DTPOSTED>20260316</DTPOSTED><TRNAMT>+50</TRNAMT><NAME>Kunde</NAME></STMTTRN>
<STMTTRN><TRNTYPE>POS<DTPOSTED>20260317<TRNAMT>-3.500<MEMO>Kiosk</STMTTRN></BANKTRANLIST>
<BANKTRANLISTP><STMTTRNP><TRNTYPE>POS<DTTRAN>20260318<TRNAMT>-9.00</STMTTRNP></BANKTRANLISTP>
<LEDGERBAL><BALAMT>618.50<DTASOF>20260331</LEDGERBAL></STMTRS></STMTTRNRS></BANKMSGSRSV1></OFX>
"""


@pytest.mark.parametrize("text", [OFX, OFX.replace("<TRNAMT>-", "<TRNAMT>"), '<?xml version="1.0"?>' + OFX[27:]])
def test_ofx_is_read_with_or_without_closing_tags_and_signs(text):
    statement = only(text)
    paid = statement.entries[0]
    assert (told([statement]), statement.account, statement.pending) == (BOOKINGS, "37040044/532013000", 1)
    assert (paid.counterparty, paid.reference, paid.iban, paid.currency) == (
        "M&M",
        "RE-42",
        "NL91ABNA0417164300",
        "EUR",
    )


def test_ofx_whose_signs_contradict_its_types_raises_the_question():
    assert only(OFX.replace("<TRNAMT>-", "<TRNAMT>").replace("+50", "-50")).signs == "likely charges"


@pytest.mark.parametrize(("text", "cause"), [(OFX[:-200], "cut off"), (OFX.replace("+50", "x"), "Transaction 2")])
def test_a_damaged_ofx_file_is_an_error(text, cause):
    with pytest.raises(Invalid, match=cause):
        only(text)
