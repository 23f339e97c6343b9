"""The REST routes that operations declare. A module is imported at the first request that it may answer."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from types import ModuleType
from typing import NamedTuple

from kitewell.core.errors import NotFound
from kitewell.core.features import features
from kitewell.core.operations import Operation, Route, declared_in
from kitewell.core.principals import NOT_FOR_TOKENS
from kitewell.core.records import Record
from kitewell.interfaces import routing
from kitewell.interfaces.spelling import PLACEHOLDER, camel_case

PREFIX = "/api/v1"


class Error(Record, frozen=True):
    code: str
    message: str
    correlation_id: str
    path: str
    timestamp: datetime


class Endpoint(NamedTuple):
    method: str
    path: str
    """As the API's description gives it."""
    route: Route
    operation: Operation

    @property
    def parameters(self) -> dict[str, str]:
        """The argument that each value in the path fills, in camelCase."""
        found = PLACEHOLDER.findall(self.route.path)
        return {shown or name: camel_case(name) for shown, name in found}


def all_endpoints() -> list[Endpoint]:
    return _endpoints_of(feature.module(name) for feature in features().values() for name in feature.operations)


def known_scopes() -> set[str]:
    """The permissions that a token can be given."""
    return {scope for endpoint in all_endpoints() for scope in endpoint.operation.permissions} - NOT_FOR_TOKENS


def find_endpoint(method: str, path: str) -> tuple[Endpoint, dict[str, str]]:
    """The endpoint, and the values in its path by the API's names for their parameters."""
    below = path.removeprefix(PREFIX) if path.startswith(f"{PREFIX}/") else ""
    missing = NotFound("There is no such route. {prefix}/openapi.json lists them.", prefix=PREFIX)
    word = routing.first_word(below)
    endpoint, values = routing.find(_endpoints_under(word) if word in _words() else (), method, below, missing)
    return endpoint, {endpoint.parameters[name]: value for name, value in values.items()}


@cache
def _words() -> frozenset[str]:
    return frozenset(word for feature in features().values() for words in feature.operations.values() for word in words)


@cache
def _endpoints_under(word: str) -> list[Endpoint]:
    endpoints = _endpoints_of(
        feature.module(name)
        for feature in features().values()
        for name, words in feature.operations.items()
        if word in words
    )
    return [endpoint for endpoint in endpoints if routing.first_word(endpoint.path) == word]


def _endpoints_of(modules: Iterable[ModuleType]) -> list[Endpoint]:
    operations = (declared for module in modules for declared in declared_in(module))
    return [
        Endpoint(route.method, re.sub(r"\{(\w+):\w+\}", r"{\1}", route.path), route, declared)
        for declared in operations
        for route in declared.routes
    ]
