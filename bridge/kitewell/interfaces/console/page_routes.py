"""Finds the page for a path, and the permission without which it is no use to offer that page."""

import importlib
from functools import cache
from typing import TYPE_CHECKING

from kitewell.core.errors import NotFound
from kitewell.core.features import Feature, features
from kitewell.core.principals import SETTINGS
from kitewell.interfaces import routing

if TYPE_CHECKING:
    from kitewell.interfaces.console.pages import PageRoute


def find_page(method: str, path: str) -> tuple["PageRoute", dict[str, str]]:
    """The page for a path below the project's, and the values in it. Only the modules that may have it are imported."""
    pages = list(importlib.import_module("kitewell.interfaces.console.own_pages").PAGES)
    for name, feature in features().items():
        for module in {module for start, module in feature.pages.items() if f"{path}/".startswith(f"{start}/")}:
            pages += _pages_in(name, module)
    return routing.find(pages, method, path, NotFound("There is no such page."))


@cache
def _pages_in(feature_name: str, module: str) -> list["PageRoute"]:
    feature = features()[feature_name]
    return [page._replace(needs=page.needs or (_usual_need(feature, page),)) for page in feature.module(module).PAGES]


def _usual_need(feature: Feature, page: "PageRoute") -> str:
    if not feature.topic or routing.first_word(page.path) in ("settings", "entries"):
        return SETTINGS
    return f"{feature.topic}:read" if page.method == "GET" else f"{feature.topic}:write"
