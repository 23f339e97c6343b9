"""The files that a package has beside the invoices' export. They are in German, for the tax adviser."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from kitewell.features.closing.records import Month, VatKind, VatPreview
from kitewell.features.closing.survey import Survey
from kitewell.features.datev.robots.account_datev.ledger import Ledger
from kitewell.formats.csv_out import csv_rows, with_decimal_commas
from kitewell.formats.datev.batch import MAX_BOOKINGS, Client, batch

_VAT_KINDS: dict[VatKind, str] = {
    "sales": "Umsätze",
    "sales-without-vat": "Umsätze ohne Umsatzsteuer, Konto",
    "reverse-charge": "Leistungen nach § 13b UStG (Steuer und Vorsteuer)",
    "eu-goods": "Innergemeinschaftliche Erwerbe (Steuer und Vorsteuer)",
    "purchases": "Vorsteuer",
    "other-key": "Nicht berechnet, BU-Schlüssel",
}
_OPEN_ITEMS = ("Art", "Geschäftspartner", "Rechnungsnummer", "Datum", "Fällig", "Währung", "Betrag", "Offen")


def title(month: str, supplement: int) -> str:
    return f"Nachtrag {supplement} zu {month}" if supplement else f"Monatsabschluss {month}"


def of_month(found: Survey, month: Month, ledger: Ledger, client: Client, now: datetime) -> Iterator[tuple[str, bytes]]:
    label = f"{month}_Nachtrag{found.earlier_packages}" if found.earlier_packages else str(month)
    bookings = [booking for posting in found.postings for booking in (*posting.reversals, *posting.bookings)]
    for part, start in enumerate(range(0, len(bookings), MAX_BOOKINGS), 1):
        content = batch(client, ledger.year_start(month.first), bookings[start : start + MAX_BOOKINGS], now, "Bank")
        yield f"EXTF_Buchungsstapel_Bank_{label}{f'_{part}' if part > 1 else ''}.csv", content
    items = [("Forderung" if item.outgoing else "Verbindlichkeit", *item[1:]) for item in found.open_items]
    yield f"Offene_Posten_{label}.csv", _table([_OPEN_ITEMS, *items])
    yield f"USt_Vorschau_{label}.csv", _table(_vat_rows(found.vat))
    if found.points:
        rows = [
            (point.text.sentence(), label)
            for point in found.points
            for label in [example.label for example in point.examples] or [""]
        ]
        yield f"Offene_Punkte_{label}.csv", _table([("Punkt", "Betrifft"), *rows])


def _vat_rows(vat: VatPreview) -> Iterator[Sequence[object]]:
    yield "Art", "Satz", "Netto", "Steuer"
    for total in vat.totals:
        yield f"{_VAT_KINDS[total.kind]} {total.detail}".strip(), total.rate, total.net, total.tax
    yield "Zahllast (Vorschau nach Rechnungsdatum)", None, None, vat.payable


def _table(rows: Iterable[Sequence[object]]) -> bytes:
    """As a German spreadsheet opens it."""
    return BOM_UTF8 + csv_rows(map(with_decimal_commas, rows), ";")


def mail_text(company: str, title: str, attached: Sequence[str], left_out: Sequence[str]) -> str:
    paragraphs = ["Guten Tag,", f"anbei erhalten Sie die Unterlagen: {title}.", "\n".join(attached)]
    if left_out:
        paragraphs += ["Diese Dateien sind für eine E-Mail zu groß und folgen auf anderem Weg:", "\n".join(left_out)]
    return "\n\n".join([*paragraphs, f"Mit freundlichen Grüßen\n{company}\n"])
