"""The words of an invoice and of its mail, in the customer's language."""

from datetime import date, timedelta
from decimal import Decimal

from kitewell.formats.issuing.sale import Sale, rounded

_WORDS = {
    "invoice": ("Rechnung", "Invoice"),
    # "Gutschrift" is not used, since § 14 UStG reserves that word for self-billing.
    "credit note": ("Rechnungskorrektur", "Credit note"),
    "cancellation": ("Stornorechnung", "Credit note"),
    "draft": ("Entwurf", "Draft"),
    "number": ("Rechnungsnummer", "Invoice number"),
    "credit number": ("Belegnummer", "Credit note number"),
    "date": ("Rechnungsdatum", "Invoice date"),
    "credit date": ("Belegdatum", "Date"),
    "delivered": ("Leistungsdatum", "Date of supply"),
    "period": ("Leistungszeitraum", "Period of supply"),
    "due": ("Fällig am", "Due date"),
    "reference": ("Ihre Referenz", "Your reference"),
    "order": ("Ihre Bestellung", "Your order"),
    "buyer vat id": ("Ihre USt-IdNr.", "Your VAT ID"),
    "vat id": ("USt-IdNr.", "VAT ID"),
    "tax number": ("Steuernummer", "Tax number"),
    "phone": ("Tel.", "Phone"),
    "position": ("Pos.", "No."),
    "item": ("Beschreibung", "Description"),
    "quantity": ("Menge", "Quantity"),
    "price": ("Einzelpreis", "Unit price"),
    "rate": ("USt.", "VAT"),
    "amount": ("Betrag", "Amount"),
    "discount": ("Rabatt", "Discount"),
    "less": ("abzüglich {amount} Rabatt", "less a discount of {amount}"),
    "items": ("Summe der Positionen", "Sum of the lines"),
    "net": ("Nettobetrag", "Net amount"),
    "tax": ("Umsatzsteuer {rate} auf {net}", "VAT {rate} on {net}"),
    "untaxed": ("Ohne Umsatzsteuer: {net}", "Without VAT: {net}"),
    "gross": ("Gesamtbetrag", "Total"),
    "page": ("Seite {page} von {pages}", "Page {page} of {pages}"),
    "scan": ("Mit der Banking-App scannen", "Scan with your banking app"),
    "pay": ("Zahlbar ohne Abzug bis zum {due}.", "Payable in full by {due}."),
    "pay early": (
        "Bei Zahlung bis zum {until} gewähren wir {percent} Skonto. Sie zahlen dann {amount}.",
        "If you pay by {until}, you may take a cash discount of {percent}, and pay {amount}.",
    ),
    "transfer": (
        "Bitte überweisen Sie auf das Konto {iban} und geben Sie {number} als Verwendungszweck an.",
        "Please transfer the amount to {iban}, and quote {number} as the reference.",
    ),
    "credit": ("Der Betrag wird Ihnen erstattet oder verrechnet.", "The amount will be refunded to you or set off."),
    "void": (
        "Falls Sie die Rechnung schon bezahlt haben, erstatten oder verrechnen wir den Betrag.",
        "If you have paid the invoice already, we will refund the amount or set it off.",
    ),
    "cancels": ("Hiermit stornieren wir die Rechnung {invoice}.", "This cancels invoice {invoice}."),
    "corrects": ("Dieser Beleg mindert die Rechnung {invoice}.", "This reduces invoice {invoice}."),
    "dated": ("{number} vom {date}", "{number} of {date}"),
    "reverse-charge": (
        "Steuerschuldnerschaft des Leistungsempfängers (Reverse Charge).",
        "Reverse charge: the recipient is liable for the VAT (Steuerschuldnerschaft des Leistungsempfängers).",
    ),
    "eu-goods": (
        "Steuerfreie innergemeinschaftliche Lieferung.",
        "VAT-exempt intra-Community supply (steuerfreie innergemeinschaftliche Lieferung).",
    ),
    "export": ("Steuerfreie Ausfuhrlieferung.", "VAT-exempt export (steuerfreie Ausfuhrlieferung)."),
    "zero-rated": ("Es gilt der Umsatzsteuersatz von 0 %.", "The VAT rate of 0 % applies."),
    "small-business": (
        "Es gilt die Steuerbefreiung für Kleinunternehmer nach § 19 UStG.",
        "The VAT exemption for small businesses under § 19 UStG applies (Kleinunternehmer).",
    ),
    "subject": ("{title} {number} von {seller}", "{title} {number} from {seller}"),
    "mail": (
        "Guten Tag,\n\nanbei erhalten Sie unsere {title} {number} vom {date} über {gross}.\n\n{terms}\n\n"
        "Mit freundlichen Grüßen\n{seller}\n",
        "Hello,\n\nPlease find attached our {lower_title} {number} of {date} for {gross}.\n\n{terms}\n\n"
        "Kind regards\n{seller}\n",
    ),
    "piece": ("Stk.", "pcs"),
    "hour": ("Std.", "h"),
    "day": ("Tg.", "d"),
    "week": ("Wo.", "wk"),
    "month": ("Mon.", "mo"),
    "year": ("J.", "yr"),
    "lump-sum": ("pausch.", "flat"),
    "m2": ("m²", "m²"),
    "m3": ("m³", "m³"),
    "kwh": ("kWh", "kWh"),
}
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_GERMAN_MARKS = str.maketrans(",.", ".,")


class Wording:
    def __init__(self, sale: Sale) -> None:
        self._sale = sale
        self._german = sale.language == "de"

    def __call__(self, key: str, /, **values: object) -> str:
        return _WORDS[key][0 if self._german else 1].format(**values)

    def unit(self, name: str) -> str:
        return self(name) if name in _WORDS else name

    def day(self, day: date) -> str:
        return f"{day:%d.%m.%Y}" if self._german else f"{day.day} {_MONTHS[day.month - 1]} {day.year}"

    def number(self, value: Decimal, decimals: int = 0) -> str:
        """With at least so many decimals, and more only where they are not zero."""
        text = f"{value:,.{max(decimals, -int(value.normalize().as_tuple().exponent))}f}"
        return text.translate(_GERMAN_MARKS) if self._german else text

    def money(self, amount: Decimal) -> str:
        return f"{self.number(amount, 2)}\xa0{'€' if self._sale.currency == 'EUR' else self._sale.currency}"

    def percent(self, value: Decimal) -> str:
        return f"{self.number(value)}\xa0%"

    @property
    def title(self) -> str:
        sale = self._sale
        if not sale.credit_note:
            return self("invoice")
        return self("cancellation" if sale.corrects and sale.corrects.cancelled else "credit note")

    @property
    def correction(self) -> str | None:
        """The sentence that names the invoice which a credit note corrects."""
        if not (earlier := self._sale.corrects):
            return None
        named = earlier.number
        if earlier.issue_date:
            named = self("dated", number=earlier.number, date=self.day(earlier.issue_date))
        return self("cancels" if earlier.cancelled else "corrects", invoice=named)

    @property
    def no_vat(self) -> str | None:
        sale = self._sale
        return sale.exemption if sale.no_vat in (None, "exempt") else self(str(sale.no_vat))

    @property
    def terms(self) -> str:
        sale = self._sale
        if sale.credit_note:
            return self("void" if sale.corrects and sale.corrects.cancelled else "credit")
        sentences = [self("pay", due=self.day(sale.due_date))]
        if early := sale.cash_discount:
            until = self.day(sale.issue_date + timedelta(early.days))
            amount = self.money(sale.gross - rounded(sale.gross * early.percent / 100))
            sentences.append(self("pay early", until=until, percent=self.percent(early.percent), amount=amount))
        return " ".join(sentences)

    @property
    def mail(self) -> tuple[str, str]:
        """The subject and the text of the mail that it is attached to."""
        sale = self._sale
        named = {"title": self.title, "number": sale.number, "seller": sale.seller.name}
        terms = " ".join(filter(None, (self.correction, self.terms)))
        day, gross = self.day(sale.issue_date), self.money(sale.gross)
        text = self("mail", **named, lower_title=self.title.lower(), date=day, gross=gross, terms=terms)
        return self("subject", **named), text
