"""An EXTF Buchungsstapel, version 700: Windows-1252, semicolons, texts in quotes."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from kitewell.formats.csv_out import inert

MAX_BOOKINGS = 99_999
MAX_AMOUNT = Decimal("9999999999.99")
VOUCHER_LENGTH = 36
TEXT_LENGTH = 60
VAT_ID_LENGTH = 15
_SPELLED = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "ß": "ss"})
_USUAL_VOUCHER = re.compile(r"[A-Za-z0-9][A-Za-z0-9/-]{0,34}[A-Za-z0-9]")
_STROKED = str.maketrans("ŁłĐđıĦħ", "LlDdiHh")


def _pairs(name: str, count: int) -> str:
    return "".join(f'"{name} - Art {number}";"{name} - Inhalt {number}";' for number in range(1, count + 1))


_COLUMNS = (
    'Umsatz (ohne Soll/Haben-Kz);"Soll/Haben-Kennzeichen";"WKZ Umsatz";Kurs;Basis-Umsatz;"WKZ Basis-Umsatz";Konto;'
    'Gegenkonto (ohne BU-Schlüssel);"BU-Schlüssel";Belegdatum;"Belegfeld 1";"Belegfeld 2";Skonto;"Buchungstext";'
    'Postensperre;"Diverse Adressnummer";Geschäftspartnerbank;Sachverhalt;Zinssperre;"Beleglink";'
    + _pairs("Beleginfo", 8)
    + '"KOST1 - Kostenstelle";"KOST2 - Kostenstelle";Kost-Menge;"EU-Land u. UStID (Bestimmung)";'
    'EU-Steuersatz (Bestimmung);"Abw. Versteuerungsart";Sachverhalt L+L;Funktionsergänzung L+L;'
    "BU 49 Hauptfunktionstyp;BU 49 Hauptfunktionsnummer;BU 49 Funktionsergänzung;"
    + _pairs("Zusatzinformation", 20)
    + 'Stück;Gewicht;Zahlweise;"Forderungsart";Veranlagungsjahr;Zugeordnete Fälligkeit;Skontotyp;"Auftragsnummer";'
    '"Buchungstyp";USt-Schlüssel (Anzahlungen);"EU-Land (Anzahlungen)";Sachverhalt L+L (Anzahlungen);'
    'EU-Steuersatz (Anzahlungen);Erlöskonto (Anzahlungen);"Herkunft-Kz";"Buchungs GUID";KOST-Datum;'
    '"SEPA-Mandatsreferenz";Skontosperre;"Gesellschaftername";Beteiligtennummer;"Identifikationsnummer";'
    '"Zeichnernummer";Postensperre bis;"Bezeichnung SoBil-Sachverhalt";Kennzeichen SoBil-Buchung;Festschreibung;'
    'Leistungsdatum;Datum Zuord. Steuerperiode;Fälligkeit;"Generalumkehr (GU)";Steuersatz;"Land";'
    '"Abrechnungsreferenz";BVV-Position;"EU-Land u. UStID (Ursprung)";EU-Steuersatz (Ursprung);Abw. Skontokonto'
)
EMPTY_ROW = {name.strip('"'): '""' if name.startswith('"') else "" for name in _COLUMNS.split(";")}
"""The 125 columns in order, each with its empty value. A name in quotes above is that of a text column."""


class Client(NamedTuple):
    consultant: int
    client: int
    chart: str
    """`03` or `04`."""
    account_length: int
    locked: bool


class Booking(NamedTuple):
    amount: Decimal
    """Gross. Positive debits `account`, and negative credits it."""
    account: int
    contra_account: int
    key: str
    day: date
    voucher: str
    text: str
    due_date: date | None = None
    document: str | None = None
    """The GUID that its document has in the package."""
    reverse_charge_case: int | None = None
    """Sachverhalt L+L: which case of § 13b UStG applies."""
    eu_vat_id: str | None = None


def voucher_number(number: str) -> str:
    """The number for Belegfeld 1: umlauts spelled out, forbidden characters as hyphens, and cut to the last 36."""
    if _USUAL_VOUCHER.fullmatch(number):
        return number
    plain = unicodedata.normalize("NFKD", unicodedata.normalize("NFC", number).translate(_SPELLED).translate(_STROKED))
    allowed = re.sub(r"[^A-Za-z0-9$&%*+/-]+", "-", "".join(c for c in plain if not unicodedata.combining(c)))
    return allowed.rstrip("-")[-VOUCHER_LENGTH:].lstrip("+-")


def batch(
    client: Client, year_start: date, bookings: Sequence[Booking], now: datetime, title: str = "Rechnungen"
) -> bytes:
    """Write the file. A booking's date has no year, so all must lie in the fiscal year that begins on `year_start`."""
    first, last = min(booking.day for booking in bookings), max(booking.day for booking in bookings)
    header = (
        f'"EXTF";700;21;"Buchungsstapel";13;{now:%Y%m%d%H%M%S}{now.microsecond // 1000:03};;"RE";"Kitewell";"";'
        f"{client.consultant};{client.client};{year_start:%Y%m%d};{client.account_length};{first:%Y%m%d};"
        f'{last:%Y%m%d};"{title}";"";1;0;{client.locked:d};"EUR";;"";;;"{client.chart}";;;"";""'
    )
    lines = [header, ";".join(EMPTY_ROW), *(_row(booking, client.locked) for booking in bookings)]
    return "".join(f"{line}\r\n" for line in lines).encode("cp1252")


def _row(booking: Booking, locked: bool) -> str:
    cells = EMPTY_ROW | {
        "Umsatz (ohne Soll/Haben-Kz)": f"{abs(booking.amount):.2f}".replace(".", ","),
        "Soll/Haben-Kennzeichen": _quoted("S" if booking.amount > 0 else "H"),
        "WKZ Umsatz": _quoted("EUR"),
        "Konto": str(booking.account),
        "Gegenkonto (ohne BU-Schlüssel)": str(booking.contra_account),
        "BU-Schlüssel": _quoted(booking.key),
        "Belegdatum": f"{booking.day:%d%m}",
        "Belegfeld 1": _quoted(voucher_number(booking.voucher)),
        "Buchungstext": _quoted(inert(_printable(booking.text[: 4 * TEXT_LENGTH]))[:TEXT_LENGTH]),
        "Beleglink": _quoted(f'BEDI "{booking.document}"' if booking.document else ""),
        "EU-Land u. UStID (Bestimmung)": _quoted(_printable(booking.eu_vat_id or "")[:VAT_ID_LENGTH]),
        "Sachverhalt L+L": str(booking.reverse_charge_case or ""),
        "Festschreibung": f"{locked:d}",
        "Fälligkeit": f"{booking.due_date:%d%m%Y}" if booking.due_date else "",
    }
    return ";".join(cells.values())


def _quoted(text: str) -> str:
    return '"{}"'.format(text.replace('"', '""'))


def _printable(text: str) -> str:
    """The text on one line. A letter that Windows-1252 lacks loses its accent, or else becomes `?`."""
    words = " ".join(unicodedata.normalize("NFC", text).translate(_STROKED).split())
    encoded = (
        letter.encode("cp1252", "ignore") or unicodedata.normalize("NFKD", letter).encode("cp1252", "ignore") or b"?"
        for letter in filter(str.isprintable, words)
    )
    return b"".join(encoded).decode("cp1252")
