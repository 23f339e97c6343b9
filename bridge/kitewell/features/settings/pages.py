"""The pages for the core's own sections, endpoints and models, and for editing the files as text."""

from aiohttp import web

from kitewell.core import editing_files as files
from kitewell.core.config.fields import Field
from kitewell.core.config.models import Model
from kitewell.core.config.project import Endpoint
from kitewell.features.settings.entries import SECRET_HINT, EntryForm
from kitewell.interfaces.console.pages import PageRoute
from kitewell.interfaces.console.visit import Visit

_ENDPOINT = [
    Field("url", "URL", "Such as https://erp.example.com/in", required=True),
    Field("events", "Events to send", "Such as invoice.imported, document.created", "list"),
    Field("secret", "Signing secret", SECRET_HINT, "secret"),
    Field("timeout", "Give up an attempt after", "Such as 30s"),
]
_MODEL = [
    Field("url", "URL", "Of an OpenAI-compatible server, such as http://127.0.0.1:11434/v1"),
    Field("model", "Model", "Its name at that server"),
    Field("secret", "API key", "Kept as a secret, and never shown again. Each project needs its own", "secret"),
    Field("command", "Or a command", "In place of a server: a program that reads the question and prints its answer"),
]
ENDPOINTS = EntryForm(
    key="webhooks",
    noun="endpoint",
    title="Endpoints",
    purpose="Other systems that get events as webhooks.",
    settings=Endpoint,
    fields=_ENDPOINT,
    has_deliveries=True,
)
MODELS = EntryForm(
    key="models",
    noun="model",
    title="Models",
    purpose="Language models that a step can ask.",
    settings=Model,
    fields=_MODEL,
    file=files.device_file,
)


async def show_files(visit: Visit) -> web.Response:
    opened = [await visit.call(files.project_file), await visit.call_if_allowed(files.device_file)]
    return await visit.page("files.html", files=list(filter(None, opened)))


PAGES = [*ENDPOINTS.pages(), *MODELS.pages(), PageRoute("GET", "settings/files", show_files)]
