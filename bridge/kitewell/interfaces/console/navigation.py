"""The top bar and the rows of tabs, which features fill through `navigation` in their manifests."""

from functools import cache
from typing import NamedTuple

from kitewell.core.features import Feature, features
from kitewell.interfaces.routing import first_word

TOP_BAR = "top"


class Entry(NamedTuple):
    feature: Feature
    menu: str
    """`top`, `project` for the menu at the right, or the `tabs` of an entry in the top bar."""
    page: str = ""
    """Below the project's address. An entry of the top bar that has none leads to its first tab."""
    label: str = ""
    """An entry without a label is not shown. It only says where in the top bar its pages belong."""
    order: int = 0
    tabs: str = ""
    """For an entry of the top bar: the name of the menu below it."""
    counter: str = ""
    """An operation, as `module:name`, that counts what waits there. The top bar shows the sum for its menu."""


class Link(NamedTuple):
    label: str
    href: str
    current: bool = False
    number: int = 0


@cache
def menu(name: str) -> list[Entry]:
    entries = (Entry(feature, **entry) for feature in features().values() for entry in feature.navigation)
    return sorted((entry for entry in entries if entry.menu == name), key=lambda entry: entry.order)


def pages_of(entry: Entry) -> list[str]:
    """Where an entry of the top bar can lead: to its own page, or else to one of its tabs."""
    return [each.page for each in (entry, *menu(entry.tabs)) if each.page and each.label and "{" not in each.page]


def home() -> str:
    return pages_of(menu(TOP_BAR)[0])[0]


def leads_to(entry: Entry, section: str) -> bool:
    """Whether the pages whose path begins with this word belong to an entry of the top bar."""
    return bool(section) and any(first_word(each.page) == section for each in (entry, *menu(entry.tabs)))
