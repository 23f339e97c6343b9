"""Keeps the catalogues in step with the source. docs/languages.md explains the commands."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import click
from babel.messages import Catalog, Message, pofile

sys.path.insert(0, str(Path(__file__).parent.parent))

from kitewell.core.languages import CATALOGUES, NAMES
from scripts.texts import Text, texts

CODES = [code for code in NAMES if code != "en"]
FORMS = " || "
_FIXED = re.compile(r"\{[^{}]*\}|</?\w+[^<>]*>|`[^`]*`")
"""Placeholders, tags and code, which a translation keeps as they are."""


def read(code: str) -> Catalog:
    with (CATALOGUES / f"{code}.po").open("rb") as file:
        return pofile.read_po(file, code)


def write(catalogue: Catalog) -> None:
    """With a header that has no dates, so that a file changes only where a text does."""
    header = ("Content-Type: text/plain; charset=utf-8", f"Language: {catalogue.locale}")
    lines = "".join(f'"{line}\\n"\n' for line in (*header, f"Plural-Forms: {catalogue.plural_forms}"))
    with (CATALOGUES / f"{catalogue.locale}.po").open("wb") as file:
        file.write(f'# Model-translated. See docs/languages.md.\nmsgid ""\nmsgstr ""\n{lines}\n'.encode())
        pofile.write_po(file, catalogue, width=0, omit_header=True)


def updated(old: Catalog, found: list[tuple[str, Text]]) -> Catalog:
    """A catalogue of exactly these texts, with the translations that it had. Each names the first file that has it."""
    new = Catalog(old.locale, charset="utf-8")
    plurals = {text.english: text.plural for _, text in found if text.plural}
    for file, (english, _, is_code) in found:
        if english not in new:
            id = (english, plurals[english]) if english in plurals else english
            known = old.get(english)
            kept = known.string if known and known.id == id else None
            comments = ["a state, kind or setting"] if is_code else []
            new.add(id, kept, [(file, 0)], auto_comments=comments).flags.clear()
    return new


def _forms(value: object) -> list[str]:
    return list(value) if isinstance(value, tuple | list) else [str(value or "")]


def is_missing(entry: Message) -> bool:
    return not all(_forms(entry.string))


def faults(catalogue: Catalog, entry: Message) -> Iterator[str]:
    """What is wrong with a translation."""
    english, forms = _forms(entry.id), _forms(entry.string)
    if len(forms) != (needed := catalogue.num_plurals if entry.pluralizable else 1):
        yield f"it needs {needed} forms, and has {len(forms)}"
    for index, form in enumerate(forms):
        only_for_one = index == 0 and len(forms) == 2
        allowed = [Counter(_FIXED.findall(each)) for each in (english if only_for_one else english[-1:])]
        if entry.pluralizable:  # any form may group its number's digits, or not
            allowed += [Counter(_FIXED.findall(english[-1].replace("{count:,}", "{count}")))]
        rest, original = _FIXED.sub("", form), _FIXED.sub("", english[-1])
        if Counter(_FIXED.findall(form)) not in allowed:
            yield f"it must have exactly {' '.join(allowed[0].elements()) or 'no placeholder, tag or code'}"
        elif any(rest.count(sign) != original.count(sign) for sign in "{}<`"):
            yield "it has a stray brace, angle bracket or backtick"


def _numbered(catalogue: Catalog) -> dict[str, Message]:
    return {str(number): entry for number, entry in enumerate(catalogue) if entry.id}


@click.group()
def main() -> None:
    """Keep the catalogues whole."""


@main.command()
def extract() -> None:
    """Bring the catalogues up to date with the source. This can change the texts' numbers."""
    found = list(texts())
    for code in CODES:
        write(catalogue := updated(read(code), found))
        click.echo(f"{code}: {len(catalogue)} texts, {sum(map(is_missing, _numbered(catalogue).values()))} missing")


@main.command()
@click.argument("code", type=click.Choice(CODES))
@click.option("--limit", type=int, help="Print only so many.")
def missing(code: str, limit: int | None) -> None:
    """Print the texts that have no translation, each with its number, below its file. `*` marks a code's name."""
    last = None
    for number, entry in [each for each in _numbered(read(code)).items() if is_missing(each[1])][:limit]:
        if last != (last := entry.locations[0][0]):
            click.echo(f"# {last.removeprefix('features/').replace('/templates', '')}")
        text = FORMS.join(_forms(entry.id)).strip(" ").replace("\n", "\\n")
        click.echo(f"{number}{'*' if entry.auto_comments else ''} {text}")


@main.command()
@click.argument("code", type=click.Choice(CODES))
@click.argument("file", type=click.File(encoding="utf-8-sig"))
def merge(code: str, file: TextIO) -> None:
    """Take in lines of a number and its translation. Faulty lines are named and left out."""
    catalogue, refused = read(code), 0
    entries = _numbered(catalogue)
    for line in file:
        number, _, text = line.strip().partition(" ")
        if not number or number.startswith("#"):
            continue
        if entry := entries.get(number.rstrip("*")):
            english, before = _forms(entry.id)[0], entry.string
            start, end = (english[: -len(english.lstrip(" "))], english[len(english.rstrip(" ")) :])
            given = text.split(FORMS.strip()) if entry.pluralizable or FORMS.strip() not in english else [text]
            forms = tuple(start + form.strip().replace("\\n", "\n") + end for form in given)
            entry.string = forms if entry.pluralizable or forms[1:] else forms[0]
            if not (fault := next(faults(catalogue, entry), None)):
                continue
            entry.string, fault = before, f"{fault}: {english}"
        refused += 1
        click.echo(f"{number}: {fault if entry else 'there is no such text'}")
    write(catalogue)
    click.echo(f"{code}: {refused} refused, {sum(map(is_missing, entries.values()))} missing")
    sys.exit(bool(refused))


if __name__ == "__main__":
    main()
