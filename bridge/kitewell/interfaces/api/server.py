"""Answers a request under /api/v1."""

import logging
import sqlite3
from datetime import UTC, datetime
from typing import Any
from urllib.parse import unquote

import msgspec
from aiohttp import web

from kitewell.core.calling import Caller, call, permitted
from kitewell.core.device import Device
from kitewell.core.errors import Invalid, KitewellError, TooLarge, Unavailable
from kitewell.core.messages import Message
from kitewell.core.operations import Route
from kitewell.core.principals import ANONYMOUS, PUBLIC
from kitewell.core.records import Download, Page
from kitewell.core.streaming import body_chunks, small_body, stream
from kitewell.formats import exact_json
from kitewell.interfaces.api.auth import Authenticator, RateLimited
from kitewell.interfaces.api.endpoints import Endpoint, Error, find_endpoint
from kitewell_shared.ids import new_id

log = logging.getLogger(__name__)

MAX_NESTING = 100
_TOO_DEEP = Message("The body is nested more than {limit} deep.", limit=MAX_NESTING)
_PASSED_TO_STEPS = ("inputs", "payload")
"""The arguments that are the caller's own JSON. Their numbers keep their digits."""


class Api:
    def __init__(self, device: Device, owner_token: str) -> None:
        self._device = device
        self._authenticator = Authenticator(device, owner_token)

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            endpoint, in_path = find_endpoint(request.method, request.rel_url.raw_path)
            caller = self._caller(request, endpoint)
            arguments = await _arguments(request, endpoint) | in_path | dict(endpoint.route.fixed)
            result = await call(caller, endpoint.operation.function, arguments, "camel")
        except KitewellError as error:
            return error_response(request, error)
        except (sqlite3.OperationalError, OSError) as error:
            return error_response(request, _interrupted(request, error))
        except Exception:
            correlation_id = new_id()
            log.exception("Request %s failed inside Kitewell", correlation_id)
            return error_response(request, _Internal("An error inside Kitewell. Its log has more."), correlation_id)
        return await _render(request, endpoint.route, result)

    def _caller(self, request: web.BaseRequest, endpoint: Endpoint) -> Caller:
        operation = endpoint.operation
        principal = ANONYMOUS if PUBLIC in operation.permissions else self._authenticator.identify(request, endpoint)
        permitted(principal, operation.function)  # before its body is read
        caller = Caller(principal, self._device, writes=request.method != "GET")
        caller.idempotency_key = request.headers.get("Idempotency-Key") or None
        if "body" in operation.supplied:
            _check_upload(request, endpoint.route)
            caller.body, caller.file_name = body_chunks(request), unquote(request.headers.get("X-Filename", ""))
        return caller


class _Internal(KitewellError):
    code = "internal"
    status = 500


def _interrupted(request: web.BaseRequest, error: Exception) -> Unavailable:
    """The error for an interrupted request.

    It may have come after a commit, so it cannot say that nothing was stored.
    """
    if request.method == "GET":
        return Unavailable("This could not be read: {error}", error=error)
    return Unavailable(
        "This request was interrupted: {error}. It may have taken effect. Check before you repeat it, unless it has"
        " an Idempotency-Key.",
        error=error,
    )


def _check_upload(request: web.BaseRequest, route: Route) -> None:
    if route.max_body and (request.content_length or 0) > route.max_body:
        raise TooLarge("The file can be up to {limit} MiB.", limit=route.max_body // 1024**2)
    if request.content_type == "multipart/form-data":
        raise Invalid("Send the file itself as the body, not a form. With curl, that is `--data-binary @FILE`.")


async def _arguments(request: web.BaseRequest, endpoint: Endpoint) -> dict[str, Any]:
    given: dict[str, Any] = dict(request.query)
    if endpoint.route.token_in_url:
        given.pop("token", None)
    if request.can_read_body and "body" not in endpoint.operation.supplied:
        given |= await _json_body(request, endpoint.route)
    return given


async def _json_body(request: web.BaseRequest, route: Route) -> dict[str, Any]:
    body = (await small_body(request, "A JSON body", route.max_body)).removeprefix(b"\xef\xbb\xbf")
    try:
        content = msgspec.json.decode(body or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Invalid("The body must be a JSON object. {error}", error=error) from None
    except RecursionError:
        raise Invalid(_TOO_DEEP) from None
    if passed_on := [name for name in _PASSED_TO_STEPS if content.get(name)]:
        exact = exact_json.decode(body)
        content |= {name: exact[name] for name in passed_on}
    level: list[Any] = [content]
    for _ in range(MAX_NESTING):
        values = (inner for outer in level for inner in (outer.values() if isinstance(outer, dict) else outer))
        if not (level := [value for value in values if isinstance(value, dict | list)]):
            return content
    raise Invalid(_TOO_DEEP)


async def _render(request: web.BaseRequest, route: Route, result: object) -> web.StreamResponse:
    if result is None:
        return web.Response(status=204)
    if isinstance(result, Download):
        return await stream(request, result)
    if isinstance(result, Page):
        link = f'<{request.rel_url.update_query(cursor=result.next)}>; rel="next"' if result.next else None
        return _json(200, result.items, {"Link": link} if link else {})
    return _json(route.status.of(result), result, {})


def error_response(request: web.BaseRequest, error: KitewellError, correlation_id: str | None = None) -> web.Response:
    message, path = (text.encode(errors="replace").decode() for text in (str(error), request.rel_url.raw_path))
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    if isinstance(error, RateLimited):
        headers["Retry-After"] = str(error.retry_after)
    return _json(error.status, Error(error.code, message, correlation_id or new_id(), path, datetime.now(UTC)), headers)


def _json(status: int, content: object, headers: dict[str, str]) -> web.Response:
    body = msgspec.json.encode(content, enc_hook=str)
    return web.Response(status=status, body=body, headers=headers, content_type="application/json")
