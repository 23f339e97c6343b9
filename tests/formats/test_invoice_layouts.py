"""What trades, tills, hotels and foreign suppliers print beside an invoice's own values."""

import io

import pytest
from reportlab.pdfgen.canvas import Canvas

from tests.support.invoices import IBAN, inspected, pdf_of

SENDER = "Nordlicht GmbH · Hafenstraße 12 · 20457 Hamburg\n\n"
FACTS = "Rechnung\nRechnungsnummer: R-1001\nRechnungsdatum: 05.03.2026\n"
SUMS = "\nNetto\t\t100,00 €\nMwSt 19 %\t\t19,00 €\nGesamt\t\t119,00 €\n"
ENGLISH = "Invoice R-1001\nDate: March 5, 2026\n"
DOLLARS = "\nSubtotal\t\t$100.00\nTax 19%\t\t$19.00\nTotal\t\t$119.00\n"
RIGHT = {"number": "R-1001", "issueDate": "2026-03-05", "net": "100.00", "gross": "119.00", "due": "119.00"}


@pytest.fixture
def read(tmp_path):
    return lambda text, sender=SENDER: inspected(tmp_path, pdf_of(sender + text))["invoice"]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (ENGLISH + "Next billing date: April 5, 2026\nBilling ID: 5555-1234" + DOLLARS, {}),
        (FACTS + "Vorausgegangene Rechnungen:\nRechnungsnummer: R-900\nRechnungsdatum: 03.01.2026" + SUMS, {}),
        ("Rechnung R-1001\nRechnungsdatum\n/Lieferdatum\t5 März 2026\nBestelldatum\t3 März 2026" + SUMS, {}),
        ("Rechnung\nIhre Rechnungs-Nr.: 45001\tUnsere Nr.: R-1001\nDatum: 05.03.2026" + SUMS, {}),
        (FACTS.replace("R-1001", "725 123 4567") + SUMS, {"number": "725 123 4567"}),
        (FACTS + SUMS + "Es sind Lohnkosten von 50,00 € zzgl. 9,50 € MwSt. = 59,50 € enthalten.", {}),
        (FACTS + "Nettobetrag\t\t99,9967\nMwSt. 19%\t\t19,0033\nBruttobetrag\t\t119,00 €", {}),
        (FACTS + SUMS + "abzgl. Akonto\t\t-50,00 €\nRest\t\t69,00 €", {"due": "69.00", "prepaid": "50.00"}),
        (ENGLISH + DOLLARS + "Payment (Visa)\t\t-$119.00\nBalance\t\t$0.00", {"due": "0.00"}),
        (ENGLISH + DOLLARS + "Amount to be paid\t\t$119.00", {}),
        (ENGLISH + DOLLARS + "Amount paid\t\t$119.00", {"due": "0.00"}),
        (FACTS + SUMS + "Vorkasse\t\t119,00 €", {}),
        (FACTS + "Abrechnungsnummer: 6000123" + SUMS, {}),
        (FACTS + SUMS + f"Ohne Lastschriftmandat überweisen Sie auf IBAN {IBAN}", {"iban": IBAN}),
        (ENGLISH + "Net\tEUR 92.00\tUSD 100.00\nVAT 19%\tEUR 17.48\tUSD 19.00\nTotal\t\tUSD 119.00", {}),
        (FACTS + SUMS.replace("€", "").replace("119", "Fr. 119"), {"currency": "CHF"}),
        ("Bon-Nr.: R-1001\n05.03.2026 14:22" + SUMS + "Geg. BAR\t\t150,00\nRückgeld\t\t31,00", {"due": "0.00"}),
        (FACTS + SUMS + f"SEPA-Lastschrift, IBAN DE02120300000000202051\n\nBank: IBAN {IBAN}", {"iban": IBAN}),
        ("Fattura n. R-1001 del 5 marzo 2026\nImponibile\t100,00 €\nIVA 19%\t19,00 €\nTotale\t119,00 €", {}),
        (
            "FACTURA\nNº de factura: R-1001\nFecha: 5 de marzo de 2026\nVencimiento: 04/04/2026\n"
            "Base imponible\t100,00 €\nIVA 19 %\t19,00 €\nTotal factura\t119,00 €",
            {"dueDate": "2026-04-04"},
        ),
        ("RECHNUNG\tNummer / Datum\tR-1001 / 05.03.2026\n\tLieferschein / Datum\t88 / 01.03.2026" + SUMS, {}),
        ("Rechnung\nRechn.-Nr.\tRechn.-Datum\nR-1001\t05.03.2026" + SUMS, {}),
        ("Rechnung\nR E C H N U N G S N R\t\tD AT U M\nR-1001\t\t05.03.2026" + SUMS, {}),
        (FACTS + "Summe Karte 1\t\t19,04 €\nSumme Karte 2\t\t99,96 €" + SUMS, {}),
        (FACTS + SUMS + "10 Tage 2 % Skonto\nZahlbetrag bis 15.03.2026\t\t116,62 €", {}),
        ("Lieferschein / Rechnung Nr. R-1001\nDatum: 05.03.2026" + SUMS, {}),
        ("Your bill\nBill number: R-1001\nBill date: 5 March 2026" + DOLLARS, {}),
        ("\t\t\t05.03.2026\nRechnung R-1001\nGemäß Angebot vom 01.02.2026 berechne ich:" + SUMS, {}),
        (FACTS + SUMS.replace("119,00", "119,02"), {"gross": "119.02", "due": "119.02"}),
        (FACTS + SUMS + f"\nIBAN:\t{IBAN}\nMandatsreferenz:\tM-7", {"iban": None}),
        (FACTS + SUMS + f"Dit bedrag wordt afgeschreven van {IBAN}", {"iban": None}),
        (
            "Rechnungskorrektur R-1001\nDatum: 05.03.2026" + SUMS.replace("Gesamt", "Gutschriftsbetrag"),
            {"typeCode": "381"},
        ),
        (
            "RECHNUNG R-1001\nDatum: 05.03.2026\nBeschreibung\tBelastung\tGutschrift\nZimmer\t119,00" + SUMS,
            {"typeCode": "380"},
        ),
        (
            FACTS + "Total\t\t\t297,00 €\n\nSatz\tNetto\tSteuer\n7 %\t241,12\t16,88\t258,00\n19 %\t32,77\t6,23\t39,00",
            {"net": "273.89", "gross": "297.00", "due": "297.00"},
        ),
    ],
)
def test_it_is_read_with_no_review(read, text, values):
    invoice, expected = read(text), RIGHT | values | {"review": []}
    assert {name: invoice[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Rechnung\nRechnungsnummer: 0145678 26C3- 1D05\nDatum: 05.03.2026" + SUMS, "where the number 0145678 ends"),
        ("Rechnung\n6103\t1002\t05.03.2026\nRechnungs-Nr.\tKunden-Nr.\tDatum\n4711\tWartung" + SUMS, "4711 or 6103"),
        ("Date: March 5, 2026\nInvoice No\tAmount\nA-70\t$19.00\nA-77\t$100.00\nAmount due\t$119.00", "A-70 or A-77"),
        ("Invoice R-1001\nDate: 03.05.2026\nDue: 03.19.2026" + DOLLARS, "may have the month first"),
        (FACTS + SUMS + "Einbehalt 5 %\t\t-5,95 €\nAuszahlung\t\t113,05 €", "can be 119.00 or 113.05"),
        (FACTS + SUMS + "1. Zahlung bis 01.04.\t\t59,50 €\n2. Zahlung bis 01.05.\t\t59,50 €", "119.00 or 59.50"),
        (ENGLISH + "Unpaid from invoice 90\t$10.00\nAdvice\t$30.00\nTotal due\t$40.00", "Nothing on the page confirms"),
        (FACTS + SUMS + "Anzahlung\t\t50,00 €", "whether 50.00 has been paid"),
        (FACTS + SUMS.replace("Gesamt", "Ihr Guthaben"), "may owe us"),
        (FACTS + "Diese Rechnung ersetzt die Rechnung R-900." + SUMS, "may have been booked"),
        (FACTS + "ENTWURF" + SUMS, "marked 'ENTWURF'"),
        (ENGLISH + DOLLARS + "Value for customs purposes only", "only an invoice is booked"),
        ("Rechnung\nKunden-Nr./Rechnungs-Nr.: 102/1001\nDatum: 05.03.2026" + SUMS, "may be two numbers"),
        (FACTS + "Hiermit stornieren wir unsere Leistung:" + SUMS, "does not call itself a credit note"),
        (ENGLISH + "All amounts in US dollars." + DOLLARS.replace("$", "") + "Bank: GBP account", "GBP or USD"),
        (ENGLISH + DOLLARS.replace("Tax", "HST"), "CAD or USD"),
        (FACTS + SUMS.replace("€", "kr") + "We also accept EUR.", "SEK, NOK or DKK"),
    ],
)
def test_what_could_be_wrong_is_flagged(read, text, reason):
    assert reason in " ".join(read(text)["review"])


@pytest.mark.parametrize(
    ("words", "category"),
    [
        ("Steuerschuldnerschaft des Leistungsempfängers. Umsatzsteuer 19,00 € ist abzuführen.", "AE"),
        ("BTW verlegd", "AE"),
        ("Steuerfreie innergemeinschaftliche Lieferung", "K"),
    ],
)
def test_vat_that_the_buyer_owes_has_its_category(read, words, category):
    invoice = read(f"{FACTS}Gerüst\t\t100,00 €\nGesamtbetrag\t\t100,00 €\n{words}")
    assert invoice["vat"] == [{"rate": "0", "net": "100.00", "tax": "0.00", "category": category}]
    assert invoice["review"] == []


def test_a_delivery_address_does_not_make_us_the_supplier(read):
    invoice = read(FACTS + SUMS + "\nLieferanschrift: Lager AG", "Wir GmbH\nMarkt 3\n70173 Stuttgart\n\n")
    assert "supplier" in " ".join(invoice["review"])


def test_the_first_of_two_addresses_side_by_side_may_be_ours(read):
    invoice = read(FACTS + SUMS, "Wir GmbH\t\tHansa AG\nMarkt 3\t\tKai 8\n70173 Stuttgart\t\t28197 Bremen\n\n")
    assert "supplier" in " ".join(invoice["review"])


def test_a_number_that_wraps_at_its_hyphen_is_not_cut_short(read):
    invoice = read("Rechnung\nDatum: 05.03.2026\nRechnungsnummer: 26AB-\nXY1001" + SUMS)
    assert "where the number 26AB ends" in " ".join(invoice["review"])


def test_values_on_the_right_belong_to_headings_on_the_left(tmp_path):
    canvas = Canvas(content := io.BytesIO())
    canvas.drawString(40, 800, SENDER.strip())
    canvas.drawString(40, 760, "Rechnung R-1001 vom 05.03.2026")
    for column, (heading, value) in enumerate({"Netto": "100,00", "MwSt": "19,00", "Endbetrag": "119,00 €"}.items()):
        canvas.drawString(40 + 170 * column, 700, heading)
        canvas.drawRightString(190 + 170 * column, 685, value)
    canvas.save()
    invoice = inspected(tmp_path, content.getvalue())["invoice"]
    assert (invoice["net"], invoice["tax"], invoice["gross"], invoice["review"]) == ("100.00", "19.00", "119.00", [])


@pytest.mark.parametrize(
    ("sender", "name"),
    [
        ("Anna Berg\nFotografin\nSeeweg 1\n24103 Kiel\nTel. 0431 1234\n", "Anna Berg"),
        ("Orbit\tBill to\n7 Market St\tWe GmbH\nSan Jose, California 95101\t10115 Berlin\na@orbit.example\n", "Orbit"),
        ("Verkauft von\nKabel UG\nWeg 1\n\n\nMarkt GmbH, Allee 1, 80807 München\n", "Kabel UG"),
        ("Orbit, Inc.\n7 Market St\nSan Jose, CA 95101\nPhone 555 0100\n", "Orbit, Inc."),
    ],
)
def test_neither_a_trade_a_town_nor_a_marketplace_is_the_supplier(read, sender, name):
    invoice = read(FACTS + SUMS, sender + "\n")
    assert (invoice["seller"], invoice["review"]) == (name, [])


ITEMS = "Description\tQty\tPrice\tAmount\nDesign\t2\t$40.00\t$80.00\nHosting\t1\t$20.00\t$20.00\n"


@pytest.mark.parametrize(
    ("facts", "sums", "total"),
    [
        ("INVOCE\nReference: #R-1001\nDate: March 5, 2026\n", "Total\t\t\t$100.00", "100.00"),
        ("INVOICE\nR-1001\nDrawn up March 5, 2026\n", "Subtotal\t$100.00\nSales tax\t3%\nTotal\t$103.00", "103.00"),
        (
            ENGLISH + "Invoice ID: 1001\n",
            "Subtotal\t$100.00\nDiscount\t$10.00\nShipping\t$5.00\nTotal\t$95.00",
            "95.00",
        ),
        ("Invoice No\tInvoice Date\tTerms\n\n\nR-1001\tMarch 5, 2026\tNone\n", "Total\t\t\t$100.00", "100.00"),
    ],
)
def test_unknown_labels_are_weighed_and_items_are_read_where_they_add_up(read, facts, sums, total):
    invoice = read(facts + ITEMS + sums)
    assert [invoice[name] for name in ("number", "issueDate", "gross", "review")] == ["R-1001", "2026-03-05", total, []]
    lines = [[line[name] for name in ("name", "quantity", "price", "net")] for line in invoice["lines"]]
    assert lines == [["Design", "2", "40.00", "80.00"], ["Hosting", "1", "20.00", "20.00"]]


def test_items_that_do_not_add_up_are_left_out(read):
    assert read(ENGLISH + ITEMS.replace("$80", "$70") + DOLLARS)["lines"] == []


def test_a_canadian_postcode_puts_its_dollars_in_doubt(read):
    assert "CAD or USD" in " ".join(read(ENGLISH + DOLLARS, "Maple Inc., 4 King St, Hamilton L8P 1A1\n")["review"])
