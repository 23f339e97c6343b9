"""Invoices of our own making: e-invoices, printed pages in many layouts and four languages, and scans of them."""

import io
import random
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal

import pypdfium2
from reportlab.pdfgen.canvas import Canvas

from kitewell.formats.inspection import inspect

IBAN, OTHER_IBAN = "DE89370400440532013000", "DE02120300000000202051"
WORDS = {
    "de": {
        "title": "Rechnung|RECHNUNG",
        "credit": "Gutschrift|Stornorechnung",
        "number": "Rechnungsnummer|Rechnungs-Nr.|Rechnung Nr.|Belegnummer|Re.-Nr.|Rechnungsnr.",
        "credit number": "Gutschriftsnummer|Gutschrift Nr.|Belegnummer",
        "cited": "zu Rechnung Nr. {} vom {}",
        "date": "Rechnungsdatum|Datum|Belegdatum|Ausstellungsdatum",
        "due": "Fällig am|Zahlbar bis|Fälligkeitsdatum|Zahlungsziel",
        "other dates": "Lieferdatum|Leistungsdatum|Bestelldatum",
        "other numbers": "Kundennummer|Auftrag Nr.|Lieferschein-Nr.|Ihre Bestellung",
        "columns": "Beschreibung;Menge;Einzelpreis;Gesamt|Leistung;Anzahl;Preis;Betrag",
        "net": "Nettobetrag|Zwischensumme|Summe netto|Gesamt netto|Warenwert",
        "tax": "zzgl. {} % MwSt.|Umsatzsteuer {}%|{} % USt.|MwSt. ({} %)",
        "gross": "Gesamtbetrag|Rechnungsbetrag|Summe brutto|Endbetrag|Zu zahlen|Gesamtsumme inkl. MwSt.|Summe",
        "paid": "abzgl. Anzahlung;Restbetrag|Bereits bezahlt;Noch zu zahlen",
        "terms": "Bei Zahlung innerhalb von 10 Tagen gewähren wir 2 % Skonto ({}).|Vielen Dank für Ihren Auftrag.",
        "months": "Januar Februar März April Mai Juni Juli August September Oktober November Dezember",
        "dates": "{d:02}.{m:02}.{y}|{d}.{m}.{y}|{d:02}.{m:02}.{yy}|{d}. {month} {y}|{y}-{m:02}-{d:02}",
        "money": ".,|,| ,|'.",
        "rates": "19|7",
        "seller": "Nordlicht Büromöbel GmbH|Krüger & Söhne KG|Alpenblick Software AG",
        "address": "Hafenstraße 12;20457 Hamburg;USt-IdNr. DE136695976",
        "buyer": "Beispiel Handel GmbH;Marktplatz 3;70173 Stuttgart",
        "to": "Rechnungsempfänger:|",
    },
    "en": {
        "title": "Invoice|INVOICE|Tax Invoice",
        "credit": "Credit Note|CREDIT NOTE",
        "number": "Invoice number|Invoice No.|Invoice #|Invoice ID|Invoice Ref",
        "credit number": "Credit note no.|Credit Note Number",
        "cited": "Against invoice {} dated {}",
        "date": "Invoice date|Date|Date of issue|Issued",
        "due": "Due date|Payment due|Pay by",
        "other dates": "Delivery date|Order date|Ship date",
        "other numbers": "Customer no.|PO number|Account number|Order #",
        "columns": "Description;Qty;Unit price;Amount|Item;Hours;Rate;Total",
        "net": "Subtotal|Net amount|Total excl. VAT|Total net",
        "tax": "VAT {}%|VAT @ {}%|Tax ({}%)|Total VAT {} %",
        "gross": "Total|Total due|Invoice total|Amount due|Total incl. VAT|Grand Total|TOTAL GBP",
        "paid": "Less deposit;Balance due|Amount paid;Amount due",
        "terms": "2% discount if paid within 10 days ({}).|Thank you for your business.",
        "months": "January February March April May June July August September October November December",
        "dates": "{d:02}/{m:02}/{y}|{d} {month} {y}|{month} {d}, {y}|{y}-{m:02}-{d:02}|{d:02}-{mon}-{y}",
        "money": ",.|.",
        "rates": "20|5",
        "seller": "Harbour Lane Print Ltd|Oakfield Consulting LLP|Bright & Early Limited",
        "address": "14 Mill Road;Leeds LS1 4AB;VAT Reg No GB 980 7806 84",
        "buyer": "Example Trading Ltd;3 Market Square;York YO1 7HH",
        "to": "Bill to:|Invoice to|",
    },
    "fr": {
        "title": "Facture|FACTURE",
        "credit": "Avoir|FACTURE D'AVOIR",
        "number": "Facture n°|N° de facture|Numéro de facture|N° Facture",
        "credit number": "Avoir n°|Numéro d'avoir",
        "cited": "Avoir sur facture n° {} du {}",
        "date": "Date de facture|Date|Date d'émission|Date de facturation",
        "due": "Date d'échéance|Échéance|À régler avant le",
        "other dates": "Date de livraison|Date de commande",
        "other numbers": "N° client|Commande n°|Code client",
        "columns": "Désignation;Qté;P.U. HT;Montant HT|Description;Quantité;Prix unitaire;Total HT",
        "net": "Total HT|Sous-total HT|Montant HT",
        "tax": "TVA {} %|TVA à {}%|Total TVA ({} %)",
        "gross": "Total TTC|Net à payer|Montant TTC|Total à payer",
        "paid": "Acompte versé;Reste à payer",
        "terms": "Escompte de 2 % pour paiement sous 10 jours ({}).|Indemnité pour frais de recouvrement : 40,00 €",
        "months": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
        "dates": "{d:02}/{m:02}/{y}|{d} {month} {y}|{d:02}/{m:02}/{yy}|{d:02}.{m:02}.{y}",
        "money": " ,|,",
        "rates": "20|5,5",
        "seller": "Ateliers Lefèvre SARL|Boréal Conseil SAS",
        "address": "8 rue des Lilas;69003 Lyon;TVA FR 40 303 265 045",
        "buyer": "Exemple Négoce SA;3 place du Marché;75002 Paris",
        "to": "Client :|Facturé à|",
    },
    "nl": {
        "title": "Factuur|FACTUUR",
        "credit": "Creditnota|Creditfactuur",
        "number": "Factuurnummer|Factuurnr.|Factuur nr",
        "credit number": "Creditnotanummer|Creditnota nr.",
        "cited": "Betreft factuur {} van {}",
        "date": "Factuurdatum|Datum",
        "due": "Vervaldatum|Te betalen voor",
        "other dates": "Leverdatum|Orderdatum",
        "other numbers": "Klantnummer|Debiteurnummer|Ordernummer",
        "columns": "Omschrijving;Aantal;Prijs;Bedrag|Artikel;Aantal;Stukprijs;Totaal",
        "net": "Subtotaal|Totaal excl. btw|Bedrag excl. BTW",
        "tax": "BTW {}%|{}% btw|Btw hoog ({}%)",
        "gross": "Totaal|Totaal incl. btw|Te betalen|Factuurbedrag|Totaal te voldoen",
        "paid": "Reeds betaald;Nog te betalen",
        "terms": "2% betalingskorting bij betaling binnen 10 dagen ({}).|Bedankt voor uw bestelling.",
        "months": "januari februari maart april mei juni juli augustus september oktober november december",
        "dates": "{d:02}-{m:02}-{y}|{d}-{m}-{y}|{d} {month} {y}|{d:02}/{m:02}/{y}",
        "money": ".,|,",
        "rates": "21|9",
        "seller": "Van Dijk Techniek B.V.|De Groene Kade BV",
        "address": "Kanaalweg 21;3526 KL Utrecht;BTW NL004495445B01",
        "buyer": "Voorbeeld Handel B.V.;Marktplein 3;1012 AB Amsterdam",
        "to": "Factuuradres|Aan:|",
    },
}
NUMBERS = ("RE-{y}-{n:04}", "{y}{n:05}", "{y}/{n}", "INV-{n:05}", "F{yy}-{n}", "{n:06}", "A {n}-{yy}", "{y}.{n:04}")
FONTS = (("Helvetica", "Helvetica-Bold"), ("Times-Roman", "Times-Bold"), ("Courier", "Courier-Bold"))


class Printed:
    """An invoice whose language, labels, spellings and layout follow from a seed."""

    def __init__(self, seed):
        self.random = chance = random.Random(seed)
        self.language = chance.choice(list(WORDS))
        self.words = {name: chance.choice(options.split("|")) for name, options in WORDS[self.language].items()}
        self.issued = date(2026, 1, 1) + timedelta(chance.randrange(360))
        self.due_date = self.issued + timedelta(chance.choice((14, 30)))
        self.number = chance.choice(NUMBERS).format(y=2026, yy=26, n=chance.randrange(100, 9999))
        self.is_credit = chance.random() < 0.15
        self.sign = -1 if self.is_credit and chance.random() < 0.5 else 1
        self.unit = chance.choice(("£{}",) if self.language == "en" else ("{} €", "€ {}", "{} EUR", "{}"))
        rates = WORDS[self.language]["rates"].split("|")[: chance.choice((1, 1, 2))]
        count = chance.choice((2, 3, 5, 45))
        prices = (Decimal(chance.randrange(100, chance.choice((9000, 300000)))) / 100 for _ in range(count))
        self.items = [(chance.randint(1, 12), price, rates[i % len(rates)]) for i, price in enumerate(prices)]
        bases = {rate: sum(n * price for n, price, r in self.items if r == rate) for rate in rates}
        self.taxes = {rate: round(base * Decimal(rate.replace(",", ".")) / 100, 2) for rate, base in bases.items()}
        self.net = sum(bases.values())
        self.gross = self.net + sum(self.taxes.values())
        self.prepaid = round(self.gross / 3) if not self.is_credit and chance.random() < 0.2 else 0

    def day(self, day):
        month = self.words["months"].split()[day.month - 1]
        return self.words["dates"].format(
            d=day.day, m=day.month, y=day.year, yy=day.year % 100, month=month, mon=month[:3]
        )

    def money(self, amount):
        marks = self.words["money"]
        text = f"{amount:,.2f}".translate({ord(","): marks[:-1], ord("."): marks[-1]})
        return "-" * (self.sign < 0) + self.unit.format(text)

    def pdf(self):
        self._canvas = Canvas(content := io.BytesIO())
        self._fonts, self._size = self.random.choice(FONTS), self.random.choice((8, 9, 10))
        self._letterhead()
        self._totals(self._table(self._facts()))
        self._footer()
        self._canvas.save()
        return content.getvalue()

    def _put(self, x, y, text, right=False, bold=False, size=None):
        self._canvas.setFont(self._fonts[bold], size or self._size)
        (self._canvas.drawRightString if right else self._canvas.drawString)(x, y, text)

    def _letterhead(self):
        words, right = self.words, self.random.random() < 0.5
        street, town, _ = words["address"].split(";")
        self._put(545 if right else 50, 800, words["seller"], right, True, self.random.choice((10, 15)))
        for index, line in enumerate((street, town, "Tel. 040 555 0123")):
            self._put(545 if right else 50, 786 - 12 * index, line, right)
        if not words["to"]:
            self._put(50, 722, f"{words['seller']} · {street} · {town}", size=6.5)
        for index, line in enumerate(filter(None, (words["to"], *words["buyer"].split(";")))):
            self._put(50, 706 - 12 * index, line)

    def _facts(self):
        words, chance, earlier = self.words, self.random, self.day(self.issued - timedelta(9))
        facts = [
            (words["credit number" if self.is_credit else "number"], self.number),
            (words["date"], self.day(self.issued)),
            (words["due"], self.day(self.due_date)),
            (words["other dates"], earlier),
            (words["other numbers"], str(chance.randrange(10000, 99999))),
        ]
        title, style = words["credit" if self.is_credit else "title"], chance.choice(("list", "run", "across", "stack"))
        if chance.random() < 0.25:
            title, facts = f"{title} {self.number}", facts[1:]
        chance.shuffle(facts)
        self._put(50, 610, title, bold=True, size=chance.choice((12, 18)))
        colon = chance.choice((":", ""))
        for index, (label, value) in enumerate(facts):
            if style == "list":
                self._put(310, 706 - 13 * index, label + colon)
                self._put(545, 706 - 13 * index, value, right=True)
            elif style == "run":
                self._put(330, 706 - 13 * index, f"{label}: {value}")
            else:
                x, y = (30 + 110 * index, 585) if style == "across" else (400, 740 - 27 * index)
                self._put(x, y, label + colon, bold=True, size=8)
                self._put(x, y - 11, value, size=8)
        if self.is_credit:
            self._put(50, 552, words["cited"].format("2025-0815", earlier))
        return 530

    def _table(self, y):
        ruled = self.random.random() < 0.5
        rows = [
            (f"Pos. {i + 1} Service", str(n), self.money(p), self.money(n * p))
            for i, (n, p, _) in enumerate(self.items)
        ]
        for row in (self.words["columns"].split(";"), *rows):
            if y < 200:
                self._footer()
                self._canvas.showPage()
                y = 780
            for x, text in zip((54, 320, 430, 541), row, strict=True):
                self._put(x, y, text, right=x > 54)
            if ruled:
                self._canvas.grid([50, 250, 325, 435, 545], [y - 5, y + 12])
            y -= 17
        return y - 10

    def _totals(self, y):
        words, (paid, rest) = self.words, self.words["paid"].split(";")
        sums = [(words["net"], self.net), *((words["tax"].format(rate), tax) for rate, tax in self.taxes.items())]
        sums += [(words["gross"], self.gross)]
        across = self.random.random() < 0.2
        for index, (label, amount) in enumerate(sums):
            if across:
                self._put(140 + 135 * index, y, label, right=True, size=8)
                self._put(140 + 135 * index, y - 13, self.money(amount), right=True)
            else:
                self._put(290, y - 14 * index, label, bold=amount == self.gross)
                self._put(541, y - 14 * index, self.money(amount), right=True, bold=amount == self.gross)
        y -= 14 * len(sums)
        for index, (label, amount) in enumerate(((paid, self.prepaid), (rest, self.gross - self.prepaid))):
            if self.prepaid:
                self._put(290, y - 14 * index, label)
                self._put(541, y - 14 * index, self.money(amount), right=True)
        self._put(50, y - 40, words["terms"].format(self.money(self.gross * Decimal("0.98"))), size=8)

    def _footer(self):
        self._put(50, 50, self.words["seller"], size=7)
        self._put(50, 41, self.words["address"].split(";")[2], size=7)
        self._put(330, 41, "GBP" if self.language == "en" else "EUR", size=7)
        self._put(330, 50, "IBAN " + " ".join(IBAN[i : i + 4] for i in range(0, 22, 4)), size=7)


def pdf_of(text, **options):
    """A page with these lines; a tab moves on to the next column, and a form feed to the next page."""
    canvas = Canvas(content := io.BytesIO(), **options)
    for page in text.split("\f"):
        for row, line in enumerate(page.splitlines()):
            for column, cell in enumerate(line.split("\t")):
                canvas.setFont("Helvetica", 10)
                canvas.drawString(40 + 135 * column, 800 - 15 * row, cell.strip())
        canvas.showPage()
    canvas.save()
    return content.getvalue()


def letter(number="RE-2026-0042", seller="Nordlicht GmbH", iban=IBAN, gross="1.428,00"):
    return f"""{seller} · Hafenstraße 12 · 20457 Hamburg
Beispiel Handel GmbH

Rechnung
Rechnungsnummer:\t{number}
Rechnungsdatum:\t05.03.2026
Wartung der Kühlanlage\t\t1.200,00 €
Nettobetrag\t\t1.200,00 €
Umsatzsteuer 19 %\t\t228,00 €
Gesamtbetrag\t\t{gross} €
IBAN {iban}
USt-IdNr. DE136695976"""


def odd_invoice(job="K7-100", day="03/04/2026", fee="80.00", iban=IBAN, street="9 Quay Street", below=""):
    """Its sender is only in a logo, its labels are unusual, and its dates have the month first."""
    return pdf_of(
        f"Invoice\n\nBill to:\nBeispiel GmbH\nMarktplatz 3\n70173 Stuttgart\n\nOur job\t{job}\nDrawn up\t{day}\n"
        f"Order date\t01/02/2026\n\nCeiling agreed\t\t€900.00\nFor you to settle\t\t€{fee}\n{below}\n"
        f"{street}, tel. 040 555 {len(street)}00, www.{street.split()[1].lower()}.example\nIBAN {iban}"
    )


def pictures(pdf, dpi=200):
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        return [page.render(scale=dpi / 72, grayscale=True).to_pil().copy() for page in document]


def saved(pages, format, **options):
    more = {"save_all": True, "append_images": pages[1:]} if pages[1:] else {}
    pages[0].save(content := io.BytesIO(), format, dpi=(200, 200), **more, **options)
    return content.getvalue()


def with_attachment(pdf, name, data):
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        document.new_attachment(name).set_data(data)
        document.save(content := io.BytesIO())
    return content.getvalue()


def inspected(folder, content, name="file"):
    (path := folder / "inspected").write_bytes(content)
    return inspect(path, name)
