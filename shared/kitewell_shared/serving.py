"""Running an HTTP server as a process: its address, its event loop and its orderly end."""

import asyncio
import importlib
import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read `HOST:PORT`. A port alone means loopback."""
        host, _, port = text.rpartition(":")
        if not port.isdecimal() or int(port) > 65535:
            raise ValueError(f"{text!r} is not an address. Write HOST:PORT, such as 127.0.0.1:8080.")
        return cls(host.strip("[]") or "127.0.0.1", int(port))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        return socket.create_server((self.host, self.port), family=family, backlog=4096)


def local_url(listener: socket.socket, scheme: str = "http") -> str:
    """Where a program on this machine reaches a listener."""
    host, port = listener.getsockname()[:2]
    return f"{scheme}://{Address({'0.0.0.0': '127.0.0.1', '::': '::1'}.get(host, host), port)}"


def base_url(text: str) -> str:
    """Check an http(s) URL that paths will be added to."""
    with suppress(ValueError):  # a bad port, or an open bracket
        parts = urlsplit(text.strip())
        if (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and not (parts.query or parts.fragment)
        ):
            return parts.geturl().rstrip("/")
    raise ValueError(f"{text!r} is not a base URL. Write it like https://hooks.example.com.")


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def import_aiohttp() -> None:
    """Import aiohttp without letting it parse the system's certificates, which costs 30 ms and 1 MiB.

    Each of our HTTPS clients passes a TLS context of its own. Call this before any thread or child process starts.
    """
    chosen = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        importlib.import_module("aiohttp")
    finally:
        if chosen is None:
            del os.environ["SSL_CERT_FILE"]
        else:
            os.environ["SSL_CERT_FILE"] = chosen


def quiet_server_log() -> logging.Logger:
    """A logger for aiohttp's server that drops reports of malformed requests, since they can quote a token."""
    from aiohttp.http_exceptions import HttpProcessingError

    log = logging.getLogger("kitewell_shared.server")
    log.filters = [lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))]
    return log


def stop_on_signal() -> asyncio.Event:
    """An event that Ctrl-C and SIGTERM set."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        else:
            loop.add_signal_handler(number, stop.set)
    return stop


def run(main: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run` on the fastest loop that the platform has."""
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)
