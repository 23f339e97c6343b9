"""The `http` adapter: requests under one base URL, with a secret that the robot never sees."""

import base64
import hashlib
import re
from collections.abc import Collection
from urllib.parse import unquote

import aiohttp
import msgspec
from msgspec.structs import replace
from yarl import URL

from kitewell.core.engine.masking import mask_of
from kitewell.core.errors import Forbidden, Invalid, NotFound, TooLarge
from kitewell.core.messages import Message, suggestion
from kitewell.core.outbox import client
from kitewell.core.project import Project
from kitewell.core.robots.calls import RobotCall
from kitewell.core.streaming import gathered
from kitewell.features.integrations.records import Guard, Request, Response
from kitewell.features.integrations.settings import ADAPTERS, Adapter

READS = ("GET", "HEAD", "OPTIONS", "PROPFIND", "REPORT")
WRITES = ("POST", "PUT", "PATCH", "DELETE", "PROPPATCH", "MKCOL", "MKCALENDAR")
MAX_ANSWER = 32 * 1024**2
MAX_URL = 8192
_HEADERS = re.compile(
    r"accept(-language)?|content-type|depth|prefer|idempotency-key|if-(none-)?match|if-(un)?modified-since", re.I
)
"""Those that a robot may set. Many others make some server take another method, host or path."""
_OVERRIDES = {"_method", "_httpmethod", "x-http-method", "x-http-method-override", "x-method-override", "$httpmethod"}
_SHORTEST_IN_DATA = 12
"""A shorter password, such as 123456 or the company's name, turns up in data by chance."""


class HttpAdapter:
    def __init__(self, project: Project, robot_id: str | None, name: str, settings: Adapter | None = None) -> None:
        """With no `robot_id`, the bridge itself uses the adapter, which needs no grant. A step gives its `settings`."""
        self._project = project
        self._name = name
        self._settings = settings or (
            ADAPTERS.of(project)[name] if robot_id is None else granted(project, robot_id, name)
        )
        self._base = URL(self._settings.url)

    def allowed(self, request: Request, methods: Collection[str]) -> Request:
        """The request as it will be sent, with its full URL."""
        method = request.method.upper()
        if method not in methods:
            hint = Message(" A change needs a plan: use `propose`.") if method in WRITES else ""
            raise Forbidden(
                "Adapter {name} takes only {methods} here, not {method}.{hint}",
                name=self._name,
                methods=", ".join(methods),
                method=method[:20],
                hint=hint,
            )
        for name, value in request.headers.items():
            if not _HEADERS.fullmatch(name):
                raise Forbidden(
                    "A robot cannot set {name!r}. The owner can, in the adapter's `headers`.", name=name[:100]
                )
            if not (value.isascii() and value.isprintable()):
                raise Invalid("The header {name} must be one line of ASCII.", name=name)
        if method in READS and request.body and not (method in READS[3:] and request.body.lstrip().startswith("<")):
            raise Forbidden("A read can have no body but the XML of a PROPFIND or REPORT.")
        return msgspec.structs.replace(request, method=method, url=str(self.under_base(request.url)))

    def credentials(self) -> tuple[dict[str, str], list[str]]:
        """The header that holds the secret, and the texts to hide in an answer that repeats it."""
        settings = self._settings
        if not settings.secret:
            return {}, []
        secret = token = self._project.secrets.require(settings.secret)
        if settings.user:
            token = base64.b64encode(f"{settings.user}:{secret}".encode()).decode()
        if not token.isprintable():
            raise Invalid(
                "The secret {secret!r} must be one line to go into a header. Set it again.", secret=settings.secret
            )
        value = token if settings.header else f"{'Basic' if settings.user else 'Bearer'} {token}"
        hidden = [secret, token if len(token) >= _SHORTEST_IN_DATA else value]
        return {settings.header or "Authorization": value}, hidden

    async def send(self, session: aiohttp.ClientSession, request: Request) -> Response:
        """Send a request that `allowed` has returned."""
        credentials, hidden = self.credentials()
        headers = {name.title(): value for name, value in (request.headers | self._settings.headers).items()}
        url, content = URL(request.url, encoded=True), None if request.body is None else request.body.encode()
        async with client.request(
            session, self._project, self._settings, request.method, url, headers | credentials, content
        ) as got:
            received = await gathered(got.content.iter_any(), MAX_ANSWER)
            if received is None:
                raise TooLarge(
                    "An answer from {name} is above {size} MiB. Ask for less.",
                    name=self._name,
                    size=MAX_ANSWER // 1024**2,
                )
        is_data = 200 <= got.status < 300  # a robot works on it, so masking a chance match would falsify it
        mask = mask_of(tuple(text for text in hidden if not is_data or len(text) >= _SHORTEST_IN_DATA))
        body = mask.split(bytes(received), last=True)[0]
        shown = {
            name.lower(): mask.text(", ".join(got.headers.getall(name))).encode(errors="replace").decode()
            for name in got.headers
            if name.lower() != "set-cookie"  # a session is as good as the secret
        }
        following = got.links.get("next")
        digest = hashlib.sha256(b"%d %b" % (got.status, body)).hexdigest()
        next_url = mask.text(str(following["url"])) if following else None
        return Response(got.status, shown, body, next_url, Guard(request, digest))

    def under_base(self, given: str) -> URL:
        folder = self._base.raw_path.rstrip("/") + "/"
        try:
            asked = URL(given)
            start = self._base.with_path(folder, encoded=True) if asked.raw_path else self._base
            url = start.join(asked).with_fragment(None)
        except ValueError:
            raise Invalid("{url!r} is not a URL.", url=given[:200]) from None
        if len(given) > MAX_URL:
            raise TooLarge("A URL can be up to {length} characters.", length=MAX_URL)
        path = url.raw_path
        while path != (decoded := unquote(path)):  # as a chain of proxies might
            path = decoded
        if (
            (url.scheme, url.host, url.port) != (self._base.scheme, self._base.host, self._base.port)
            or "@" in url.raw_authority
            or not f"{url.raw_path}/".startswith(folder)
            or re.search(r"[/\\]\.\.[\s.]*([/\\;?#\0]|$)", path)
        ):
            raise Forbidden("{url!r} is not under the base URL of adapter {name}.", url=given[:200], name=self._name)
        if any(name.lower() in _OVERRIDES for name in url.query):
            raise Forbidden("A URL cannot name another method.")
        return url


def granted(project: Project, robot_id: str, name: str) -> Adapter:
    """An adapter's current settings. Raises unless the robot has been granted it."""
    settings, adapters = project.settings, ADAPTERS.of(project)
    if robot_id not in settings.robots or name not in settings.robots[robot_id].adapters:
        raise Forbidden(
            "Adapter {name!r} is not granted. Add it to `robots.{robot_id}.adapters` in project.yaml.",
            name=name,
            robot_id=robot_id,
        )
    if name not in adapters:
        raise NotFound("project.yaml has no adapter {name!r}.{hint}", name=name, hint=suggestion(name, adapters))
    return adapters[name]


async def keep(call: RobotCall, session: aiohttp.ClientSession, name: str, request: Request) -> bool:
    """The one write that needs no approval: a PUT that can destroy nothing but the robot's own earlier version."""
    project, robot = call.project, call.robot_id
    if robot not in granted(project, robot, name).unattended:
        raise Forbidden(
            "A change needs a plan, unless `adapters.{name}.unattended` in project.yaml names {robot}.",
            name=name,
            robot=robot,
        )
    adapter = HttpAdapter(project, robot, name)
    kind = {key: value for key, value in request.headers.items() if key.lower() == "content-type"}
    put = adapter.allowed(replace(request, headers=kind), ["PUT"])
    if "?" in put.url:
        raise Forbidden("A URL that is written to unattended can have no query.")
    sql, look = "SELECT etag FROM adapter_writes WHERE robot = ? AND url = ?", Request("GET", put.url)
    own = project.db.quick.execute(sql, (robot, put.url)).fetchone()
    there = await adapter.send(session, look)  # a server may ignore the conditions below
    if there.status in (404, 410):
        condition = {"If-None-Match": "*"}
    elif own and there.checked().headers.get("etag") == own[0]:
        condition = {"If-Match": own[0]}
    else:
        there.checked()
        return False
    answer = await adapter.send(session, replace(put, headers=kind | condition))
    call.say(f"{put}: {answer.status}")
    if answer.status == 412:
        return False
    # A server that has rewritten the content gives no ETag with its answer.
    etag = answer.checked().headers.get("etag") or (await adapter.send(session, look)).headers.get("etag", "")
    save = "INSERT OR REPLACE INTO adapter_writes (robot, url, etag) VALUES (?, ?, ?)"
    await project.db.write(lambda tx: tx.execute(save, (robot, put.url, etag)))
    return True
