"""The catalogues have every text, and each translation keeps its placeholders, its markup and its plural forms."""

import pytest
from babel.messages import Catalog

from scripts.texts import texts
from scripts.translations import CODES, faults, is_missing, read, updated

FILES = ("{count} file", "{count:,} files")


@pytest.fixture(scope="module")
def found():
    return list(texts())


@pytest.mark.parametrize("code", CODES)
def test_each_translation_fits_its_text(code):
    catalogue = read(code)
    translated = [entry for entry in catalogue if entry.id and not is_missing(entry)]
    assert [(entry.id, fault) for entry in translated for fault in faults(catalogue, entry)] == []


@pytest.mark.parametrize("code", CODES)
def test_no_text_is_missing(code, found):
    missing = [entry.id for entry in updated(read(code), found) if entry.id and is_missing(entry)]
    assert missing == [], "See 'Add a text' in docs/languages.md."


@pytest.mark.parametrize(
    ("english", "russian", "fits"),
    [
        ("Paid {day} by {name!r}.", "{name!r}: оплачено {day}.", True),
        ("Paid on {day}.", "Оплачено {date}.", False),
        ("Paid on {day}.", "Оплачено {day}}.", False),
        ('See <a href="{href}">it</a>', 'См. <a href="/">его</a>', False),
        ("See <b>it</b>", "См. <b>его", False),
        ("Set `url`.", "Задайте `адрес`.", False),
        (FILES, ("{count} файл", "{count:,} файла", "{count:,} файлов"), True),
        (FILES, ("{count} файл", "{count:,} файлов"), False),
        (FILES, ("Один файл", "{count:,} файла", "{count:,} файлов"), False),
    ],
)
def test_a_faulty_translation_is_found(english, russian, fits):
    catalogue = Catalog("ru")
    assert (not list(faults(catalogue, catalogue.add(english, russian)))) == fits
