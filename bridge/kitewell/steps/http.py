"""`http:` sends a request through an adapter, or to a URL that stands in the file. No value can change the host."""

import html
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self, get_args
from urllib.parse import quote, urlencode

from msgspec import Meta
from msgspec.structs import replace

from kitewell.core.config.fields import Field
from kitewell.core.config.steps import written_keys
from kitewell.core.config.values import Duration, Name, Settings
from kitewell.core.config.workflow import Workflow
from kitewell.core.engine.catalog import Catalog
from kitewell.core.engine.references import Scope, structured
from kitewell.core.engine.step import Action, Attempt, Outcome, StepContext
from kitewell.core.engine.templates import fill, fill_text, placeholders
from kitewell.core.errors import BadValue, Invalid, NotFound
from kitewell.core.messages import Message, suggestion
from kitewell.core.project import Project
from kitewell.core.queries import to_json
from kitewell.features.integrations.records import Request
from kitewell.features.integrations.settings import ADAPTERS, Adapter, HeaderName
from kitewell.formats.exact_json import as_text

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
LONGEST_REQUEST = Duration(300)
_ORIGIN = re.compile(r"[^/?#]*//[^/?#]*")
_JSON_WITH_REFERENCE = re.compile(r'\s*(\{\s*"|\[\s*[{"$]).*\$\{', re.S)
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection")
_ROUTING_HEADERS = re.compile(r"forwarded|x-forwarded-.*|x-(original|rewrite)-ur[il]|x-host|x-(http-)?method.*", re.I)


class HttpSettings(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`http: {url: https://erp.example.com/orders}`"
    moved: ClassVar[Mapping[str, Message]] = {
        "data": Message("Write `json`, `form` or `body`."),
        "params": Message("Write `query`."),
        "timeout": Message("`timeout` belongs to the step, beside `http`."),
        "retry": Message("`retry` belongs to the step, beside `http`."),
    }

    url: str | None = None
    """The whole address. References can stand in its path and its query, but not in its host."""
    adapter: Name | None = None
    """An adapter in project.yaml, which has the base URL and the secret."""
    path: str = ""
    """Below the adapter's base URL."""
    method: Method | None = None
    """POST if there is a body, and otherwise GET."""
    query: Any = None
    """Parameters by name. A list repeats its parameter, and null leaves it out."""
    headers: dict[HeaderName, str] = {}
    json: Any = None
    """The body, sent as JSON."""
    form: Any = None
    """The body, sent as the fields of a form."""
    body: str | None = None
    """The body, sent as text."""
    secret: Name | None = None
    """With `url`: sent as a bearer token, as the password of `user`, or as the value of `header`."""
    user: str | None = None
    header: HeaderName | None = None
    ca_file: str | None = None
    """One more authority to trust, in PEM form."""
    ok_statuses: list[Annotated[int, Meta(ge=300, le=599)]] = []
    """Statuses beside 2xx with which the step succeeds."""
    pages: bool = False
    """Follows the `Link` header's next pages, and joins their lists into one body."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """A URL alone, or after its method."""
        first, _, rest = text.strip().partition(" ")
        methods: tuple[Method, ...] = get_args(Method)
        method = next((method for method in methods if method == first.upper()), None)
        return cls(method=method, url=rest.strip()) if method else cls(url=text.strip())

    def __post_init__(self) -> None:
        if (self.url is None) == (self.adapter is None):
            raise BadValue("`http` needs either a `url`, or an `adapter` with a `path`.")
        if self.url is None:
            if self.secret or self.user or self.header or self.ca_file:
                raise BadValue("`secret`, `user`, `header` and `ca_file` belong to the adapter, in project.yaml.")
            if "//" in self.path.partition("?")[0][:8]:
                raise BadValue("`path` is added to the adapter's URL. Write it like orders/42.")
        elif self.path:
            raise BadValue("`path` goes with an `adapter`. Write the path into the `url`.")
        else:
            self.own_adapter(None)
        if self._bodies > 1:
            raise BadValue("A request has one body: `json`, `form` or `body`.")
        if isinstance(self.json, str) and self.json.lstrip().startswith(("{", "[")):
            raise BadValue('`json` takes the value itself, not a text in quotes. Write it like {id: "${event.id}"}.')
        if self.body and _JSON_WITH_REFERENCE.match(self.body):
            raise BadValue("A value that is filled into `body` could break its JSON. Write the value under `json`.")
        for key, fields in (("query", self.query), ("form", self.form)):
            if not (isinstance(fields, dict | None) or "${" in as_text(fields)):
                raise BadValue("`{key}` needs names with values, like {{page: 2}}.", key=key)
        if self.pages and self.verb != "GET":
            raise BadValue("`pages` is only for a GET.")
        for name, value in self.headers.items():
            if name.lower() in _OWN_HEADERS:
                raise BadValue("Kitewell sets the header {name} itself.", name=name)
            if _ROUTING_HEADERS.fullmatch(name) and "${" in value:
                raise BadValue(
                    "The header {name} can choose another host or method, so it is never filled in.", name=name
                )
            if "${" in value and re.search(r"\$\{+\s*secrets?\.", value):
                raise BadValue(
                    "A secret is never filled in. Write `secret: NAME`, and `header` if it is no bearer token."
                )

    @property
    def verb(self) -> str:
        return self.method or ("POST" if self._bodies else "GET")

    @property
    def _bodies(self) -> int:
        return sum(body is not None for body in (self.json, self.form, self.body))

    def own_adapter(self, timeout: Duration | None) -> Adapter:
        """The settings for the server of `url`."""
        origin = _ORIGIN.match(self.url or "")
        if "${" in (origin[0] if origin else self.url or ""):
            raise BadValue(
                "The host of `url` is written out, never filled in, so that no payload can choose it."
                " References can follow it, as in https://erp.example.com/orders/${event.id}."
            )
        adapter = Adapter(
            url=origin[0] if origin else "",
            secret=self.secret,
            user=self.user,
            header=self.header,
            ca_file=self.ca_file,
        )
        if timeout is None:
            return adapter
        return replace(adapter, timeout=min(timeout or LONGEST_REQUEST, LONGEST_REQUEST))

    def request(self, scope: Scope) -> Request:
        """The request with its references filled in. Its URL is relative to the adapter's."""
        written = _ORIGIN.sub("", self.url, 1) if self.url else self.path
        target = fill_text(written, scope, _escaped).lstrip("/")
        if query := _encoded("query", fill(self.query, scope)):
            target += ("&" if "?" in target else "?") + query
        body, content_type = None, None
        if self.json is not None:
            body, content_type = to_json(structured(fill(self.json, scope))), "application/json"
        elif self.form is not None:
            body, content_type = _encoded("form", fill(self.form, scope)), "application/x-www-form-urlencoded"
        elif self.body is not None:
            body, content_type = self._text_body(self.body, scope), "text/plain; charset=utf-8"
        headers = {"Content-Type": content_type} if content_type else {}
        for name, template in self.headers.items():
            headers[name.title()] = value = as_text(fill(template, scope))
            if not value.isprintable():
                raise Invalid("The value of the header {name} must be one line.", name=name)
        return Request(self.verb, f"./{target}" if target[:1] not in ("", "?") else target, body, headers)

    def _text_body(self, template: str, scope: Scope) -> str:
        """A value stays text inside XML, HTML or a form. A body that is one reference is sent as it is."""
        kind = next((value.lower() for name, value in self.headers.items() if name.lower() == "content-type"), "")
        is_whole = [each.text for each in placeholders(template)] == [template.strip()]
        if not is_whole and ("xml" in kind or "html" in kind or template.lstrip().startswith("<")):
            return fill_text(template, scope, lambda text, _: html.escape(text))
        if not is_whole and "urlencoded" in kind:
            return fill_text(template, scope, lambda text, _: quote(text, safe="", errors="replace"))
        return as_text(fill(template, scope))


def _escaped(text: str, before: str) -> str:
    """A value as one part of a path or a query. `before` is the URL up to it."""
    if "?" not in before and before[-1:] in ("", "/") and text in ("", ".", ".."):
        raise Invalid("A value in the URL's path is empty or only dots, so the request would go to another path.")
    return quote(text, safe="", errors="replace")


def _encoded(key: str, fields: Any) -> str:
    if not isinstance(fields, dict | None):
        raise Invalid("`{key}` needs names with values, like {{page: 2}}.", key=key)
    pairs = [
        (name, as_text(value))
        for name, values in (fields or {}).items()
        for value in (values if isinstance(values, list) else [values])
        if value is not None
    ]
    return urlencode(pairs, quote_via=quote)


class Http(Action, frozen=True, kw_only=True):
    title: ClassVar[str] = "Send an HTTP request"
    has_whole_form: ClassVar[bool] = True
    gives_json: ClassVar[bool] = True

    http: HttpSettings

    @classmethod
    def form_fields(cls, context: StepContext, robot_id: str) -> list[Field]:
        methods = {"": "POST with a body, and otherwise GET"} | {method: method for method in get_args(Method)}
        adapters = {"": "None: use the URL"} | {name: name for name in ADAPTERS.of(context.project)}
        each_line = "One on each line, like `name = ${event.name}`"
        return [
            Field("http.url", "URL", "References can stand in its path, but not in its host", short=True),
            Field("http.method", "Method", choices=methods, short=True),
            Field("http.adapter", "Or through the adapter", choices=adapters),
            Field("http.path", "Path below the adapter's URL", "Such as `orders/${event.id}`"),
            Field("http.json", "Body as JSON", 'Such as `{"id": "${event.id}"}`', "value", box="code"),
            Field("http.form", "Or as a form's fields", each_line, "values", box="code", rare=True),
            Field("http.body", "Or as text", box="code", rare=True),
            Field("http.query", "Query", each_line, "values", box="code", rare=True),
            Field("http.headers", "Headers", each_line, "pairs", box="code", rare=True),
            Field("http.secret", "Name of the secret to send", "Only with a URL. It goes as a bearer token", rare=True),
            Field("http.user", "Or as the password of the user", rare=True),
            Field("http.header", "Or in the header", "Such as X-Api-Key", rare=True),
            Field("http.ca_file", "Certificate authority", "A PEM file, for a server with a private one", rare=True),
            Field(
                "http.ok_statuses", "Further statuses that succeed", "One on each line", "items", box="code", rare=True
            ),
            Field("http.pages", "Follow the next pages, and join their lists", kind="switch", rare=True),
        ]

    @property
    def gist(self) -> str:
        return f"{self.http.verb} {self.http.url or f'{self.http.adapter}: {self.http.path}'}"

    async def execute(self, attempt: Attempt) -> Outcome:
        from kitewell.features.integrations.step_requests import carry_out  # only now, to keep an idle bridge small

        request = self.http.request(attempt.scope)
        request.headers.setdefault("Idempotency-Key", attempt.key)
        adapter = self._adapter(attempt.project)
        return await carry_out(attempt, adapter, request, self.http.ok_statuses, self.http.pages)

    async def check(self, context: StepContext, workflow: Workflow) -> list[Message]:
        self._adapter(context.project)
        problems, written = [], to_json(written_keys(self.http))
        if (file := self.http.ca_file) and not context.project.paths.resolve(file).is_file():
            problems.append(Message("There is no file {file!r}, which `ca_file` names.", file=file))
        for name in (*workflow.secrets, *workflow.env):
            if re.search(rf"\$\{{?{name}\b(?![.\[])", written):
                text = "Only a command has the variable {name}. For a secret, write `secret: NAME` under `http`."
                problems.append(Message(text, name=name))
        return problems

    def output_fields(self, catalog: Catalog) -> Collection[str] | None:
        return ("status", "headers", "body")

    def secret_names(self) -> Sequence[str]:
        return [self.http.secret] if self.http.secret else []

    def _adapter(self, project: Project) -> Adapter:
        name, adapters = self.http.adapter, ADAPTERS.of(project)
        if name is None:
            return self.http.own_adapter(self.timeout)
        if name not in adapters:
            raise NotFound("project.yaml has no adapter {name!r}.{hint}", name=name, hint=suggestion(name, adapters))
        return adapters[name]


KIND = Http
