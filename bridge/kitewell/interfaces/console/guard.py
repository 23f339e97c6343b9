"""Keeps other sites out: checks Host, Origin and the CSRF token, and sets the cookie and the security headers."""

import hmac
import ipaddress
import socket
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from aiohttp import web

from kitewell.core.device import Device
from kitewell.core.errors import Forbidden
from kitewell.core.messages import Advice, Message
from kitewell.interfaces.console.logins import LIFETIME
from kitewell_shared.ids import token_hash
from kitewell_shared.serving import is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
NOT_PRIVATE = Message(
    "This connection is not encrypted all the way, so no password may be sent over it. Use the https address that an"
    " owner has set up under Network. A reverse proxy must be named there, and must send X-Forwarded-Proto."
)
LANGUAGE_COOKIE = "kitewell-language"
"""The choice of the computer's owner, who has no account."""
_FORWARDING = ("X-Forwarded-Proto", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Forwarded")


class Connection(NamedTuple):
    """How the browser reaches the console."""

    origin: str
    address: str
    private: bool
    """Whether all the way is encrypted, or inside this computer."""


def connection_of(request: web.BaseRequest, device: Device) -> Connection:
    """Only the proxy that the owner has named is believed about the browser's side of it."""
    peer, proxy = request.remote or "", device.settings.proxy
    last_hop_private = request.secure or is_loopback(peer)
    # No browser speaks HTTP/1.0, but nginx does when nothing else is set.
    forwarded = any(name in request.headers for name in _FORWARDING) or request.version < (1, 1)
    if forwarded and proxy and proxy.is_at(peer):
        scheme, address = (_last_entry(request, name) for name in ("X-Forwarded-Proto", "X-Forwarded-For"))
        return Connection(proxy.origin, address[:50] or peer, last_hop_private and scheme.lower() == "https")
    _check_host(request)
    return Connection(f"{request.scheme}://{request.host}", peer, last_hop_private and not forwarded)


def _last_entry(request: web.BaseRequest, header: str) -> str:
    """The one that the proxy has added. Those before it come from the browser."""
    return ",".join(request.headers.getall(header, [])).rpartition(",")[2].strip()


def _check_host(request: web.BaseRequest) -> None:
    """Prevents DNS rebinding: another site's name could point at this computer, and share the console's origin.

    An address cannot be pointed elsewhere, and over TLS the browser has checked the name against the certificate.
    """
    own, host = socket.gethostname().lower(), None
    with suppress(ValueError):
        host = urlsplit(f"//{request.headers.get('Host', '')}").hostname
        ipaddress.ip_address(host or "")
        return
    if not (request.secure or host in ("localhost", own, f"{own.partition('.')[0]}.local")):
        raise Forbidden(
            "The console does not answer under this name. A reverse proxy must be named in its settings, and must"
            " send X-Forwarded-Proto.",
            advice=Advice("Get its address", "open"),
        )


def require_private(connection: Connection) -> None:
    if not connection.private:
        raise Forbidden(NOT_PRIVATE)


def check_password_form(request: web.BaseRequest, connection: Connection) -> None:
    require_private(connection)
    _check_origin(request, connection)


def check_sender(request: web.BaseRequest, connection: Connection, session: str) -> None:
    """Check the Origin and the CSRF token of a request that changes something."""
    _check_origin(request, connection)
    if not hmac.compare_digest(token_hash(request.headers.get("X-CSRF-Token", "")), token_hash(csrf_token(session))):
        raise Forbidden("This page is from an earlier login. Load it again.")


def _check_origin(request: web.BaseRequest, connection: Connection) -> None:
    if request.headers.get("Origin", connection.origin) != connection.origin:
        raise Forbidden("This request came from another site.")


def csrf_token(session: str) -> str:
    return hmac.new(session.encode(errors="replace"), b"csrf", "sha256").hexdigest()


def cookie_name(device: Device) -> str:
    """A different name for each home on a computer, since browsers do not separate cookies by port."""
    return f"kitewell-{token_hash(str(device.home.root)).hex()[:8]}"


def set_cookie(connection: Connection, response: web.Response, device: Device, session: str) -> None:
    secure = connection.origin.startswith("https:")
    response.set_cookie(
        cookie_name(device), session, max_age=LIFETIME["session"], httponly=True, samesite="Lax", secure=secure
    )
