"""The OpenAPI document, made from the routes and their operations' own types."""

import inspect
import re
import typing
from functools import cache
from importlib.metadata import version
from types import GenericAlias, NoneType, UnionType
from typing import Any

import msgspec

from kitewell.core.arguments import arguments_type
from kitewell.core.messages import Message
from kitewell.core.principals import NOT_FOR_TOKENS, OWNER, PUBLIC
from kitewell.core.records import Download, Page
from kitewell.interfaces.api.endpoints import PREFIX, Endpoint, Error, all_endpoints

Json = dict[str, Any]

_UNIONS: tuple[object, ...] = (UnionType, typing.Union)
_TEXT = {"type": "string"}
_HEADERS = {
    "file_name": ("X-Filename", "The file's name, in UTF-8 or percent-encoded"),
    "idempotency_key": ("Idempotency-Key", "A repeat with the same key does nothing twice"),
}


class _Schemas:
    """Creates empty schemas and fills them in at the end, so that all of them share one set of components."""

    def __init__(self) -> None:
        self._wanted: list[tuple[Any, Json]] = []

    def of(self, kind: Any, **more: Any) -> Json:
        self._wanted.append((kind, more))
        return more

    def components(self) -> Json:
        schemas, components = msgspec.json.schema_components(
            [kind for kind, _ in self._wanted],
            schema_hook=lambda kind: dict(_TEXT) if kind is Message else {},
            ref_template="#/components/schemas/{name}",
        )
        for (_, waiting), schema in zip(self._wanted, schemas, strict=True):
            waiting.update(schema)
        return components


@cache
def document() -> Json:
    schemas = _Schemas()
    paths: Json = {}
    for endpoint in all_endpoints():
        paths.setdefault(PREFIX + endpoint.path, {})[endpoint.method.lower()] = _operation(endpoint, schemas)
    error = {"description": "Not done", "content": {"application/json": {"schema": schemas.of(Error)}}}
    whole = {
        "openapi": "3.1.0",
        "info": {"title": "Kitewell", "version": version("kitewell")},
        "paths": paths,
        "components": {
            "schemas": schemas.components(),
            "responses": {"Error": error},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    # The end of a text is `\Z` in Python's patterns, and `$` in those of JSON Schema.
    return msgspec.json.decode(msgspec.json.encode(whole, enc_hook=str).replace(rb'\\Z"', b'$"'), type=Json)


def _operation(endpoint: Endpoint, schemas: _Schemas) -> Json:
    permissions = endpoint.operation.permissions
    for_tokens = [scope for scope in permissions if scope == PUBLIC or scope not in NOT_FOR_TOKENS] or [OWNER]
    scopes = " or ".join(for_tokens)
    needs = {PUBLIC: "no token", OWNER: "the owner's token"}.get(scopes, f"the scope {scopes}")
    first, *others = re.findall(r"[A-Za-z0-9]+", f"{endpoint.method.lower()} {endpoint.path}")
    return {
        "operationId": first + "".join(word[0].upper() + word[1:] for word in others),
        "tags": others[:1],
        "description": f"{inspect.getdoc(endpoint.operation.function) or ''}\n\nNeeds {needs}.".strip(),
        "security": [] if scopes == PUBLIC else [{"token": [scope]} for scope in for_tokens],
        **_request(endpoint, schemas),
        "responses": {**_responses(endpoint, schemas), "default": {"$ref": "#/components/responses/Error"}},
    }


def _request(endpoint: Endpoint, schemas: _Schemas) -> Json:
    parameters: list[Json] = [
        {"name": header, "in": "header", "description": about, "schema": _TEXT}
        for name, (header, about) in _HEADERS.items()
        if name in endpoint.operation.supplied
    ]
    streams = "body" in endpoint.operation.supplied
    properties, required = {}, []
    shown = {parameter: name for name, parameter in endpoint.parameters.items()}
    for field in msgspec.structs.fields(arguments_type(endpoint.operation.function, "camel")):
        name, in_path = shown.get(field.encode_name, field.encode_name), field.encode_name in shown
        if name in endpoint.route.fixed:
            continue
        default = {} if field.default in (None, msgspec.NODEFAULT) or in_path else {"default": field.default}
        if in_path or streams or endpoint.route.in_query:
            place = {"in": "path" if in_path else "query", "required": in_path or field.required}
            parameters.append({"name": name, **place, "schema": schemas.of(field.type, **default)})
        else:
            properties[name] = schemas.of(field.type, **default)
            if field.required:
                required.append(name)
    request: Json = {"parameters": parameters}
    if streams:
        request["requestBody"] = {"required": True, "content": {"application/octet-stream": {}}}
    elif properties:
        schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
        request["requestBody"] = {"required": bool(required), "content": {"application/json": {"schema": schema}}}
    return request


def _responses(endpoint: Endpoint, schemas: _Schemas) -> Json:
    returned: Any = endpoint.operation.function.__annotations__["return"]
    kinds = typing.get_args(returned) if typing.get_origin(returned) in _UNIONS else (returned,)
    answer: Json = {"description": "Done", "content": {}}
    for kind in kinds:
        if kind is Download:
            answer["content"]["*/*"] = {}
        elif typing.get_origin(kind) is Page:
            answer["content"]["application/json"] = {"schema": schemas.of(GenericAlias(list, typing.get_args(kind)))}
            answer["headers"] = {"Link": {"description": 'The next page, as `<URL>; rel="next"`', "schema": _TEXT}}
        elif kind not in (None, NoneType):
            answer["content"]["application/json"] = {"schema": schemas.of(kind)}
    statuses = filter(None, (endpoint.route.status.usual, endpoint.route.status.other))
    responses: Json = {str(status): answer for status in statuses if answer["content"]}
    return responses | ({"204": {"description": "Done"}} if None in kinds or NoneType in kinds else {})
