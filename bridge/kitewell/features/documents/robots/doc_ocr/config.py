"""The settings of doc-ocr."""

from typing import Annotated

from msgspec import field

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint
from kitewell.formats.pages.reading import LANGUAGES, language_list


def _languages(entries: list[str]) -> list[str]:
    codes = list(language_list(" ".join(entries)))
    for code in codes:
        if len(code) < 3:
            raise BadValue("{code!r} is not a language code of three letters, such as deu, eng or fra.", code=code)
    return codes


class Config(Options, frozen=True):
    languages: Annotated[list[str], _languages, hint("Codes of three letters, such as deu, eng or fra")] = field(
        default_factory=lambda: list(LANGUAGES)
    )
