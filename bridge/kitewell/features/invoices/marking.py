"""The worker's side of the words on an invoice's pages. It is no robot: nothing that it does is recorded."""

from collections import defaultdict
from collections.abc import Iterator

from kitewell.features.documents.robot_reading import content_of
from kitewell.features.invoices.records import PageWord
from kitewell.formats.invoice import spots
from kitewell.formats.invoice.accounts import IBAN, VAT_ID
from kitewell.formats.invoice.labels import Place
from kitewell.formats.invoice.learning import amounts, places_of
from kitewell.formats.invoice.names import PARTS
from kitewell.formats.pages.layout import Word, corners
from kitewell.sdk import Context, Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.invoices import Invoices

MAX_PAGES, MAX_WORDS = 20, 20_000


def run(ctx: Context) -> Result:
    invoice = Invoices(ctx).get(ctx.inputs["invoiceId"])
    content = content_of(ctx, Documents(ctx).get(invoice.document_id or ""))
    fields: dict[int, list[str]] = defaultdict(list)
    for field, place in places_of(content, invoice):
        for word in _words_at(place):
            fields[id(word)].append(field)
    days, sums, ids = dict[int, str](), dict[int, str](), dict[int, str]()
    for day in spots.dates(content.rows):
        readings = [reading for reading in day.value[2:] if reading]
        read = next((reading for reading in readings if reading in (invoice.issue_date, invoice.due_date)), readings[0])
        days |= dict.fromkeys(map(id, _words_at(day.place)), read.isoformat())
    for amount in amounts(content, invoice.is_receipt):
        sums |= dict.fromkeys(map(id, _words_at(amount.place)), str(amount.value))
    for found in spots.matches(content.rows, f"{IBAN.pattern}|{VAT_ID.pattern}"):
        ids |= dict.fromkeys(map(id, _words_at(found.place)), found.value.partition("\t")[0])

    def words() -> Iterator[PageWord]:
        for row in (row for row in content.rows if row.page < MAX_PAGES):
            for start, end in row.cells:
                for word in row.words_in(start, end):
                    key, points = id(word), corners(content.sheets[row.page], word)
                    outline = [(round(x, 4), round(y, 4)) for x, y in points]
                    cell = ids.get(key) or _part_with(word.text, row.text[start:end])
                    yield PageWord(row.page + 1, word.text, outline, cell, days.get(key), sums.get(key), fields[key])

    return Result(True, "", data=[word for word in words() if word.corners][:MAX_WORDS])


def _words_at(place: Place) -> list[Word]:
    return place.row.words_in(place.start, place.end)


def _part_with(word: str, cell: str) -> str:
    """The part of a cell that has this word, such as the name in `Orbit GmbH · Kai 2 · 20095 Hamburg`."""
    return next((part for part in PARTS.split(cell) if word.strip(",:") in part), cell)[:200]
