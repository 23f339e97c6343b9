"""Statements in PDF, which count only if their balances add up. The pages are our own, modelled on banks' layouts."""

import pytest

from kitewell.core.errors import Invalid
from kitewell.formats.content import Content
from kitewell.formats.statements.printed import read_printed
from tests.support.banking import NORDLICHT, OWN, printed

BOOKINGS = [("2025-12-30", -1428), ("2026-01-16", 50), ("2026-01-16", -3.5)]
LAYOUTS = {
    "S and H, no years, two pages": f"""\
Musterbank eG
Kontoauszug Nr. 1/2026|IBAN: {OWN}
Bu-Tag Wert|Vorgang||EUR
|alter Kontostand vom 29.12.2025||2.000,00 H
30.12. 31.12.|Überweisung|1.428,00 S
|Nordlicht GmbH RE-42
|{NORDLICHT} Teil von 2.000,00
|Übertrag auf Blatt 2||572,00 H
\f|Übertrag von Blatt 1||572,00 H
16.01.16.01.|Gutschrift||50,00 H
16.01. 16.01.|Kartenzahlung|3,50 S
|neuer Kontostand vom 31.01.2026||618,50 H
Anlage: Abschluss
31.01.|Entgelt im nächsten Monat|9,00 S
""",
    "only Kontostand, and a minus": """\
Kontoauszug 1/2026
|Kontostand am 29.12.2025, Auszug Nr. 12||2.000,00
30.12.2025|Überweisung RE-42|-1.428,00
16.01.2026|Gutschrift||50,00
16.01.2026|New Balance Store|-3,50
|Kontostand am 31.01.2026 um 20:00 Uhr||618,50
""",
    "a summary above, and the value date below": """\
Kontoauszug Januar 2026
|Alter Saldo||2.000,00 Euro
|Neuer Saldo||618,50 Euro
30.12.2025|Ueberweisung Nordlicht||-1.428,00
31.12.2025|RE-42
16.01.2026|Gutschrift||50,00
16.01.2026|AR 7
16.01.2026|Lastschrift||-3,50
""",
    "paid out and paid in, with the amount in the last line": """\
Your Statement
29 December 2025 to 28 January 2026
Date|Details|£ Paid out|£ Paid in|£ Balance
28 Dec 25|BALANCE BROUGHT FORWARD|||2,000.00
30 Dec 25|BP NORDLICHT
|RE-42|1,428.00||572.00
16 Jan 26|CR KUNDE||50.00
|VIS KIOSK
|LEEDS|3.50||618.50
28 Jan 26|BALANCE CARRIED FORWARD|||618.50
""",
    "deposits and withdrawals under headings": """\
Bank statement December 29, 2025 through January 28, 2026
Beginning Balance||$2,000.00
Deposits and Additions||50.00
Withdrawals||1,431.50
Ending Balance||$618.50
DEPOSITS AND ADDITIONS
01/16|Kunde||$50.00
Total Deposits|||$50.00
ELECTRONIC WITHDRAWALS
12/30|Nordlicht RE-42||1,428.00
01/16|Kiosk||3.50
DAILY ENDING BALANCE
12/30|||572.00
01/16|||618.50
""",
    "a summary below its labels, and amounts with no sign": """\
Statement
Opening balance||Money out|Money in|Closing balance
€2,000.00||€1,431.50|€50.00|€618.50
Dec 30, 2025|Nordlicht RE-42||€1,428.00|€572.00
Jan 16, 2026|Kunde||€50.00|€622.00
Jan 16, 2026|Kiosk||€3.50|€618.50
""",
    "French": """\
Relevé de compte du 29/12/2025 au 31/01/2026|en EUR
|Ancien solde au 29/12/2025||2 000,00
30/12|VIR SEPA RE-42|1 428,00
16/01|VIR RECU||50,00
16/01|CARTE X1234|3,50
|Total des opérations|1 431,50|50,00
|Nouveau solde au 31/01/2026||618,50
""",
    "a card, whose balance is owed": """\
Credit card statement|31 January 2026
Previous balance|||£100.00
New balance|||£1,481.50
30 Dec|NORDLICHT RE-42||1,428.00
16 Jan|PAYMENT RECEIVED||50.00 CR
16 Jan|KIOSK||3.50
""",
}


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "statement.pdf").write_bytes(printed(text))
        return read_printed(Content(tmp_path / "statement.pdf", "application/pdf").rows)

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bookings(read, layout):
    (statement,) = read(LAYOUTS[layout])
    entries = sorted(statement.entries, key=lambda entry: entry.date)
    assert [(str(entry.date), entry.amount) for entry in entries] == BOOKINGS
    assert (statement.reconciles, statement.signs) == (True, "stated")
    assert ["RE-42" in entry.reference for entry in entries] == [True, False, False]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_misread_amount_or_a_missing_line_imports_nothing(read, layout):
    without = "\n".join(line for line in LAYOUTS[layout].split("\n") if "3.50" not in line.replace(",", "."))
    for text in (without, LAYOUTS[layout].replace("428", "423")):
        with pytest.raises(Invalid, match="closing balance"):
            read(text)


def test_the_account_and_the_other_partys_iban_are_told_apart(read):
    (statement,) = read(LAYOUTS["S and H, no years, two pages"])
    paid = statement.entries[0]
    assert (statement.account, paid.iban, paid.currency, str(paid.value_date)) == (OWN, NORDLICHT, "EUR", "2025-12-31")


def test_a_second_account_is_read_too_and_never_left_out(read):
    first, second = LAYOUTS["French"], "Livret\n|Ancien solde au 29/12/2025||5,00\n16/01|Intérêts||1,00\n"
    assert [each.closing for each in read(f"{first}{second}|Nouveau solde au 31/01/2026||6,00")] == [618.5, 6]
    with pytest.raises(Invalid):
        read(f"{first}{second}|Nouveau solde au 31/01/2026||7,00")


def test_a_card_that_prints_its_charges_without_a_sign_raises_the_question(read):
    (statement,) = read(LAYOUTS["a card, whose balance is owed"].replace("50.00 CR", "-50.00"))
    assert statement.signs == "doubtful"


def test_a_running_balance_alone_proves_a_list_unless_a_line_breaks_it(read):
    text = "Umsätze\n16.01.2026|c||-3,50|618,50\n16.01.2026|b||50,00|622,00\n30.12.2025|a||-1.428,00|572,00"
    assert (read(text)[0].opening, len(read(text)[0].entries)) == (2000, 3)
    with pytest.raises(Invalid):
        read(f"{text}\n29.12.2025|d||-1,00")


def test_bookings_that_cancel_out_are_kept_and_do_not_prove_their_signs(read):
    text = "Auszug\n|Alter Saldo||100,00\n14.03.2026|a|50,00\n|b||50,00\n{}|Neuer Saldo||{}".format
    assert [entry.amount for entry in read(text("15.03.2026|c||1,00\n", "101,00"))[0].entries] == [-50, 50, 1]
    assert read(text("", "100,00"))[0].signs == "doubtful"


def test_a_balance_in_between_does_not_prove_the_bookings_below_it(read):
    day = "{0}.03.2026|a||-1,00\n|Kontostand am {0}.03.2026||{1}\n".format
    with pytest.raises(Invalid):
        read("Auszug\n|Kontostand am 01.03.2026||9,00\n" + day(14, "8,00") + day(15, "6,00"))


def test_a_month_with_no_bookings_is_a_statement(read):
    assert read("Auszug\n|Alter Saldo||100,00\n|Neuer Saldo||100,00")[0].entries == []


def test_a_loans_repayment_plan_is_no_statement(read):
    with pytest.raises(Invalid):
        read("Bank\nPlan\n" + "".join(f"15.0{n}.2026|Rate||100,00|{9 - n}00,00\n" for n in range(1, 6)))


def test_a_suppliers_statement_of_account_is_no_banks(read):
    with pytest.raises(Invalid, match="supplier"):
        read("Statement\n|Opening balance||0.00\n16.01.2026|Invoice 7||50.00\n|Closing balance||50.00")
