"""The templates and the static files."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from aiohttp import web
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket
from markupsafe import Markup

from kitewell.core import features, objects, translating
from kitewell.core.errors import NotFound
from kitewell.core.languages import NAMES
from kitewell.interfaces.console import wording

_HERE = Path(__file__).parent
_STATIC = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


@cache
def _content(name: str) -> bytes:
    return (_HERE / "static" / name).read_bytes()


@cache
def _static_url(name: str) -> str:
    return f"/static/{name}?{hashlib.sha256(_content(name)).hexdigest()[:12]}"


def static_file(name: str) -> web.Response:
    if name not in _STATIC:
        raise NotFound("There is no such file.")
    headers = {"Cache-Control": "max-age=31536000, immutable"}
    return web.Response(body=_content(name), content_type=_STATIC[name], charset="utf-8", headers=headers)


class _Compiled(FileSystemBytecodeCache):
    """Caches compiled templates in `__pycache__` if it can, since compiling takes most of a first request's time."""

    def __init__(self) -> None:
        built_in = Path(__file__).read_bytes() + Path(wording.__file__).read_bytes()  # the options and the filters
        super().__init__(str(_HERE / "__pycache__"), f"{hashlib.sha256(built_in).hexdigest()[:12]}-%s.jinja")

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([_HERE / "templates", *sorted(features.FOLDER.glob("*/templates"))]),
        bytecode_cache=_Compiled(),
        autoescape=True,
        auto_reload=False,
        undefined=StrictUndefined,
        finalize=translating.shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(wording.FILTERS)
    environment.globals.update(static=_static_url, page_of=objects.page_of, languages=NAMES)
    translating.install(environment)
    return environment


def render(template: str, /, **values: object) -> str:
    return _templates().get_template(template).render(values)


def render_blocks(template: str, /, **values: object) -> dict[str, Markup]:
    """Each piece of HTML that a template sets at its top level, by name."""
    module = _templates().get_template(template).make_module(values)
    return {name: value for name, value in vars(module).items() if isinstance(value, Markup)}


def html(text: str, status: int = 200) -> web.Response:
    return web.Response(status=status, body=text.encode(errors="replace"), content_type="text/html", charset="utf-8")


def redirect(url: str) -> web.Response:
    return web.Response(status=303, headers={"Location": url})
