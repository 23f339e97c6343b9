"""HTTP to a server that the owner configured. It follows no redirect, keeps no cookie and repeats no request."""

import ssl
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz

import aiohttp
from yarl import URL

from kitewell.core.config.connections import proxy_for, verifying
from kitewell.core.config.remote import Remote
from kitewell.core.errors import Invalid, Unavailable
from kitewell.core.project import Project


class NotReached(Unavailable):
    """There was no connection, so nothing was sent. After any other failure the request may have arrived."""


def new_session(connector: aiohttp.BaseConnector | None = None) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": "Kitewell"},
        middlewares=(_once,),
    )


@asynccontextmanager
async def request(
    session: aiohttp.ClientSession,
    project: Project,
    remote: Remote,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes | None,
) -> AsyncIterator[aiohttp.ClientResponse]:
    """Send one request. Errors name only the host, since the rest of a URL may be secret."""
    with _plain_errors(url):
        async with session.request(
            method,
            url,
            headers=headers,
            data=body,
            allow_redirects=False,
            timeout=aiohttp.ClientTimeout(total=remote.timeout, sock_connect=remote.timeout / 2),
            ssl=_trust(project, remote) if url.scheme == "https" else True,
            proxy=proxy_for(url.origin()),
        ) as response:
            yield response


def seconds_to_wait(retry_after: str, now: float) -> float:
    """The seconds to wait by a Retry-After header, which holds seconds or a date."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - now if date else float(int(retry_after)))
    return 0


async def _once(sent: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Convert connection errors early. On seeing its own error, aiohttp would send a PUT or DELETE again."""
    with _plain_errors(sent.url):
        return await handler(sent)


@contextmanager
def _plain_errors(url: URL) -> Iterator[None]:
    host = url.host_port_subcomponent
    try:
        yield
    except aiohttp.ClientConnectorCertificateError as error:
        why = getattr(error.certificate_error, "verify_message", "")
        raise NotReached(
            "The certificate of {host} is not trusted ({why}). For a private one set `ca_file`", host=host, why=why
        ) from None
    except aiohttp.ClientConnectorError as error:
        why = "connection refused" if isinstance(error.os_error, ConnectionRefusedError) else error.strerror
        raise NotReached(
            "{host} cannot be reached: {why}", host=host, why=why or type(error.os_error).__name__
        ) from None
    except aiohttp.ConnectionTimeoutError:
        raise NotReached("{host} cannot be reached: no connection in time", host=host) from None
    except TimeoutError:
        raise Unavailable("{host} did not answer in time", host=host) from None
    except aiohttp.ClientError as error:
        raise Unavailable("{host} gave no whole answer ({name})", host=host, name=type(error).__name__) from None


def _trust(project: Project, remote: Remote) -> ssl.SSLContext:
    try:
        return verifying(project.paths.resolve(remote.ca_file) if remote.ca_file else None)
    except Invalid as error:
        raise NotReached(error.message) from None
