"""Invoices that are only a page."""

import io
from decimal import Decimal

import pypdfium2
import pytest
from reportlab.pdfgen.canvas import Canvas

from kitewell.core.errors import TooLarge
from tests.support.invoices import IBAN, Printed, inspected, letter, pdf_of

SENDER = "Nordlicht GmbH · Hafenstraße 12 · 20457 Hamburg\n\n"
FACTS = "Rechnung\nRechnungsnummer: R-1001\nRechnungsdatum: 05.03.2026\n"
SUMS = "\nNetto\t\t100,00 €\nMwSt 19 %\t\t19,00 €\nGesamt\t\t119,00 €\n"


@pytest.fixture
def read(tmp_path):
    return lambda text: inspected(tmp_path, pdf_of(SENDER + text))["invoice"]


@pytest.mark.parametrize("seed", range(80))
def test_layouts_labels_and_spellings_of_four_languages(tmp_path, seed):
    made = Printed(seed)
    invoice = inspected(tmp_path, made.pdf())["invoice"]
    facts = [invoice[name] for name in ("number", "issueDate", "dueDate", "seller", "iban", "typeCode", "review")]
    code = "381" if made.is_credit else "380"
    assert facts == [made.number, str(made.issued), str(made.due_date), made.words["seller"], IBAN, code, []]
    assert invoice["buyer"] == made.words["buyer"].split(";")[0]
    amounts = [made.sign * Decimal(invoice[name]) for name in ("net", "gross", "due")]
    assert amounts == [made.net, made.gross, made.gross - made.prepaid]
    assert [made.sign * Decimal(share["tax"]) for share in invoice["vat"]] == list(made.taxes.values())


@pytest.mark.parametrize(
    "facts",
    [
        "Rechnung Nr. R-1001 vom 5. März 2026",
        "\t\t\tHamburg, 05.03.2026\nRechnung R-1001\nLieferung vom 01.03.2026",
        "RECHNUNG\nNr.\tR-1001\nDatum\t05.03.2026\nKunden-Nr.\t555",
        "RECHNUNG\nKunden-Nr.\tRechnungs-Nr.\tDatum\tSeite\n10455\tR-1001\t05.03.2026\t1",
        "RECHNUNG\nRechnungsnummer / Invoice no.: R-1001\nRechnungsdatum / Invoice date: 05.03.2026",
        "R E C H N U N G\nRechnungs-Nr./Datum: R-1001 / 05.03.2026",
        "Rechnung März 2026\nRechnungsnummer R-1001\nDatum 05.03.2026\nLieferschein Nr. 5544 Datum: 03.03.2026",
        "Invoice # R-1001\nDate: 03/05/2026\nDue date: 04/04/2026\nTerms: Net 30",
        "Rechnung 2026\nNummer: R-1001\nDatum: 05.03.2026",
        "Rechnung R-1001 vom 01.02.2026 bis 28.02.2026\nDatum: 05.03.2026",
        "Factuur R-1001\nDatum: 05-03-2026\nVervaldatum: 05-04-2026",
        "Invoice R-1001\nDate: 03/05/2026\nShip date: 02/27/2026",
    ],
)
def test_number_and_date_are_told_from_other_numbers_and_dates(read, facts):
    invoice = read(facts + SUMS)
    assert (invoice["number"], invoice["issueDate"], invoice["review"]) == ("R-1001", "2026-03-05", [])


@pytest.mark.parametrize(
    "sums",
    [
        "Gesamtbetrag\t\t119,00 €\ndarin enthaltene MwSt. 19 %\t\t19,00 €",
        "Summe 119,00 € (inkl. 19,00 € MwSt.)",
        "Wartung\t\t119,- €\nGesamtbetrag inkl. 19 % MwSt.\t\t119,- €",
        "Summe\t\t120,00\nRabatt\t\t-20,00\nSumme\t\t100,00\n+ 19 % MwSt\t\t19,00\nSumme\t\t119,00 EUR",
        "Nettobetrag ........ 100,00 €\nMwSt.19% ........19,00 €\nGesamtbetrag........119,00 €",
        "Satz\tNetto\tMwSt\tBrutto\n19 %\t100,00\t19,00\t119,00 €",
        "\tNetto\tUSt\tBrutto\nA\t200,00\t38,00\t238,00\nB\t-100,00\t-19,00\t-119,00\nSumme\t100,00\t19,00\t119,00 €",
        "Subtotal\t€95.00\nDiscount\t-€5.00\nShipping\t€10.00\nTax\t€19.00\nTotal\t€119.00",
        "Sub Total\t\t€100.00\nVAT on €100.00 at 19%\t\t€19.00\nTotal Amount Payable\t\t€119.00",
        "Total H.T.\t\t100€00\nT.V.A. 19,00 %\t\t19€00\nTotal T.T.C.\t\t119€00\nSAS au capital de 10 000 €",
        SUMS + "Bei Zahlung bis 15.03.2026 2 % Skonto = 2,38 €, Zahlbetrag 116,62 €",
    ],
)
def test_net_plus_vat_settles_the_total(read, sums):
    invoice = read(FACTS + sums)
    assert [invoice[name] for name in ("net", "tax", "gross", "review")] == ["100.00", "19.00", "119.00", []]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (FACTS + "Netto\t100,00\nMwSt 19 %\t19,00\nRechnungsbetrag\t191,00 EUR", "add up to the total of 191.00"),
        (FACTS + "Netto\t66,55\nMwSt 19 %\t13,65\nRechnungsbetrag\t80,20 EUR", "19 % of 66.55 is 12.64"),
        (FACTS + SUMS + "Saldo aus Vormonat\t\t50,00 €\nZu zahlen\t\t169,00 €", "can be 119.00 or 169.00"),
        (FACTS + "Gesamtbetrag\t119,00 €", "Nothing on the page confirms"),
        (FACTS + SUMS + "\f" + FACTS.replace("1001", "1002") + SUMS, "first of 2 invoices"),
        ("Invoice R-1001\nDate: 03/04/2026" + SUMS, "can be 2026-04-03 or 2026-03-04"),
        ("Invoice R-1001\nDate: 10/04/2026\nDue date: 10/05/2026" + SUMS, "can be 2026-04-10 or 2026-10-04"),
        ("Jahresabrechnung 2025\nVorgang R-1001\nDatum: 05.03.2026" + SUMS, "may be that of another document"),
        ("Gutschrift G-7\nDatum: 05.03.2026\nRechnungsdatum: 01.02.2026" + SUMS, "can be 2026-03-05 or 2026-02-01"),
        (FACTS + "Beratung\t100,00 €\nSumme\t100,00 €\nzzgl. 19 % MwSt.", "VAT may have to be added"),
        (FACTS + "Beratung\t100,00 €\nSumme\t100,00 €\nSeite 1 von 2", "A page is missing"),
        ("Rechnung\nAuftrag\nNr.: 9911\nDatum: 01.03.2026" + SUMS, "may be that of another document"),
        ("Rechnung R-1001\nLieferdatum 01.03.2026" + SUMS, "No date is labelled"),
        ("Gutschrift\nzu Rechnung Nr. R-1001\nDatum 05.03.2026" + SUMS, "may be that of another document"),
        (FACTS + SUMS + "IBAN DE89 3704 0044 0532 0130 01", "check digits are wrong"),
    ],
)
def test_what_is_unsure_says_why(read, text, reason):
    assert reason in " ".join(read(text)["review"])


def test_the_due_date_is_not_taken_for_the_date(read):
    invoice = read("Rechnung R-1001\nFällig am 15.02.2027 ... Rechnungsdatum 16.01.2027" + SUMS)
    assert (invoice["issueDate"], invoice["dueDate"], invoice["review"]) == ("2027-01-16", "2027-02-15", [])
    assert invoice["evidence"]["issueDate"] == "Rechnungsdatum 16.01.2027"


def test_an_unknown_sender_is_not_guessed(tmp_path):
    invoice = inspected(tmp_path, pdf_of("Bill to:\nBeispiel GmbH\n\n" + FACTS + SUMS))["invoice"]
    assert invoice["seller"] is None
    assert "supplier is unknown" in invoice["review"][0]


def test_prepayments_lower_what_is_due_and_not_the_total(read):
    sums = "Netto\t15.387,08\nUSt 19 %\t2.923,55\nBrutto\t18.310,63 €\nAnzahlung\t-17.808,00\nZu zahlen\t502,63"
    invoice = read(FACTS + sums)
    assert (invoice["gross"], invoice["due"], invoice["review"]) == ("18310.63", "502.63", [])


def test_terms_give_the_due_date_and_the_cash_discount(read):
    invoice = read(FACTS + SUMS + "Zahlbar innerhalb 30 Tagen netto, 3% Skonto innerhalb 10 Tagen")
    assert invoice["dueDate"] == "2026-04-04"
    assert invoice["cashDiscounts"] == [{"percent": "3", "days": 10, "until": "2026-03-15", "base": None}]


def test_our_own_account_and_vat_id_are_not_the_suppliers(read):
    invoice = read(f"{FACTS}Ihre USt-IdNr. DE136695976{SUMS}Der Betrag wird von Ihrem Konto {IBAN} abgebucht.")
    assert (invoice["iban"], invoice["sellerVatId"]) == (None, None)


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_text_layer_is_read_whichever_way_it_runs(tmp_path, angle):
    canvas = Canvas(content := io.BytesIO(), pagesize=(900, 900))
    canvas.translate(450, 450)
    canvas.rotate(angle)
    for row, line in enumerate(letter().splitlines()):
        for column, cell in enumerate(line.split("\t")):
            canvas.drawString(-400 + 150 * column, 400 - 16 * row, cell)
    canvas.save()
    invoice = inspected(tmp_path, content.getvalue())["invoice"]
    assert (invoice["number"], invoice["gross"], invoice["review"]) == ("RE-2026-0042", "1428.00", [])


def test_too_many_pages_are_refused(tmp_path):
    document = pypdfium2.PdfDocument.new()
    for _ in range(2001):
        document.new_page(100, 100).close()
    document.save(content := io.BytesIO())
    document.close()
    with pytest.raises(TooLarge, match="2,001 pages"):
        inspected(tmp_path, content.getvalue())


SENDER = "Nordlicht GmbH · Hafenstraße 12 · 20457 Hamburg\n"
LETTERHEAD = "Nordlicht GmbH\nHafenstraße 12\n20457 Hamburg\nTel. 040 555 0123\n\n\n"


@pytest.mark.parametrize(
    ("top", "buyer"),
    [
        (SENDER + "Ganz Andere Bau GmbH\nKai 2\n20095 Hamburg", "Ganz Andere Bau GmbH"),
        (SENDER + "Firma\nPraxis Sonnenschein\nKai 2\n20095 Hamburg", "Praxis Sonnenschein"),
        (SENDER + "Herrn Max Muster\nBeispiel GmbH\nKai 2\nD-20095 Hamburg", "Beispiel GmbH"),
        (SENDER + "Frau\nErika Muster\nKai 2\n20095 Hamburg", "Erika Muster"),
        (LETTERHEAD + "Beispiel GmbH\nz. Hd. Frau Roth\nPostfach 12\n70173 Stuttgart", "Beispiel GmbH"),
        (LETTERHEAD + "Bill to:\nATTN: Example Ltd\n3 Market Square", "Example Ltd"),
        (LETTERHEAD + "Kunde: 10455\nVielen Dank", None),
        (LETTERHEAD + "Lieferadresse:\nBaustelle Nord GmbH\nKai 2\n20095 Hamburg", None),
        (LETTERHEAD, None),
    ],
)
def test_the_buyer_is_read_with_or_without_a_label(tmp_path, top, buyer):
    page = f"{top}\n\n\nRechnung R-1001 vom 05.03.2026\nNetto\t100,00 €\nMwSt 19 %\t19,00 €\nGesamt\t119,00 €"
    invoice = inspected(tmp_path, pdf_of(page))["invoice"]
    assert (invoice["seller"], invoice["buyer"]) == ("Nordlicht GmbH", buyer)
