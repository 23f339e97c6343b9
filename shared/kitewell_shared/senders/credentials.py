"""Recognises the credentials in a request by their names, so that they can be removed before it is stored."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

_ALWAYS = "secret|password|passwd|pwd|passphrase|credentials?|authorization|authentication|auth|bearer|jwt"
_HEADER = re.compile(
    rf"(?:{_ALWAYS}|token|key|cookie|session|sessionid|assertion|clientstate|hottok|verifhash|oidcdata)"
    r"(?:value|header|hash|base64|v?\d+)?\Z"
)
_HEADER_WITH_DATA = re.compile(
    r"(?:idempotency|idempotence|idempotent|dedup|dedupe|deduplication|event|message|issue|project|object|partition"
    r"|ordering|routing|cache|public|page|continuation|sync)(?:key|token)\Z"
)
"""Names that end like a credential's, such as `Idempotency-Key` and Bitbucket's `X-Event-Key`."""
_PARAMETER = re.compile(
    rf"(?:{_ALWAYS}|\A(?:token|pass|pw)|(?:api|access|auth|bearer|private|refresh|secret|security|hook|verify)(?:key|token))\Z"
)
"""Narrower than for headers: in a query, `key` or `payment_token` is usually data."""
_ACCESS_CODE = re.compile(r"code=(?=.*[a-z])(?=.*[A-Z])[\w+/=-]{40,}", re.ASCII)
"""Such as an Azure function's key. A voucher's or an article's `code` is shorter, or in one letter case."""
_CLIENT_STATE = re.compile(rb'("clientState"\s*:\s*)(?:"(?:[^"\\]|\\.)*+"|\d+)')
_LONGEST_CLIENT_STATE = 32 * 1024


@lru_cache(1024)
def is_credential_header(name: str) -> bool:
    letters = _letters(name)
    return bool(_HEADER.search(letters)) and not _HEADER_WITH_DATA.search(letters)


def is_credential_parameter(name: str) -> bool:
    return bool(_PARAMETER.search(_letters(name)))


def without_credentials(headers: dict[str, list[str]], query: str) -> tuple[dict[str, list[str]], str]:
    kept = {name: values for name, values in headers.items() if not is_credential_header(name)}
    if "referer" in kept:
        kept["referer"] = [_url_without_credentials(url) for url in kept["referer"]]
    return kept, _query_without_credentials(query)


def _query_without_credentials(query: str) -> str:
    query = without_parameters(query, is_credential_parameter)
    return query and "&".join(part for part in query.split("&") if not _ACCESS_CODE.fullmatch(unquote(part)))


def _url_without_credentials(url: str) -> str:
    address, _, query = url.partition("?")
    return f"{address}?{query}" if (query := _query_without_credentials(query)) else address


def without_parameters(query: str, unwanted: Callable[[str], bool]) -> str:
    """The query less the parameters whose names are `unwanted`. The others keep their order and spelling."""
    return query and "&".join(part for part in query.split("&") if not unwanted(unquote_plus(part.partition("=")[0])))


def without_client_state(body: bytes) -> bytes:
    """Mask the hook's secret, which Microsoft Graph repeats in each notification. All other bytes stay as they are."""
    return _CLIENT_STATE.sub(rb'\1"***"', body)


def client_states(parts: Iterable[bytes]) -> Iterator[str]:
    """The values of `clientState` in a body that comes in parts. One near a part's end may be given twice."""
    tail = b""
    for part in parts:
        text = tail + part
        for match in _CLIENT_STATE.finditer(text):
            if match.end() < len(text):  # or a number may go on in the next part
                try:
                    yield str(json.loads(text[match.end(1) : match.end()]))
                except ValueError:
                    yield ""
        tail = text[-_LONGEST_CLIENT_STATE:]


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())
