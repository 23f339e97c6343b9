"""Talks to a model's server by the OpenAI-compatible protocol."""

from collections.abc import Callable

import msgspec
from msgspec import Struct
from yarl import URL

from kitewell.core.config.models import Model
from kitewell.core.engine.masking import Mask
from kitewell.core.errors import KitewellError, Unavailable
from kitewell.core.messages import Advice, suggestion
from kitewell.core.models import truncation
from kitewell.core.outbox.client import new_session, request
from kitewell.core.project import Project
from kitewell.core.records import Payload
from kitewell.core.streaming import gathered

MAX_REPLY = 16 * 1024 * 1024
_SEE_LOG = "The step's log has its words."
_CUT_OFF_BY = {
    "length": "a limit of tokens. Raise `max_tokens` or the context's size",
    "content_filter": "a filter of the provider",
}


class _Part(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None

    @property
    def text(self) -> str:
        """The answer's text, without parts of other types, such as a model's reasoning."""
        if isinstance(self.content, list):
            return "".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


class _Usage(Struct):
    prompt_tokens: int


class _Metered(Struct):
    usage: _Usage


class _Served(Struct):
    id: str
    owned_by: str | None = None


class _Listing(Struct):
    data: list[_Served] | None


def configured(project: Project, name: str) -> Model:
    models = project.device_settings.models
    if name not in models:
        hint = suggestion(name, models) if models else ""
        raise KitewellError(
            "This device has no model {name!r}. Add it under `models` in device.yaml.{hint}",
            name=name,
            hint=hint,
            advice=Advice("Add a model", page="entries/models"),
        )
    return models[name]


async def complete(
    project: Project, model: Model, system: str, prompt: str, schema: Payload | None, say: Callable[[str], object]
) -> str:
    """The model's answer. What a server says in a refusal goes to `say` alone, since it may quote the prompt."""
    messages = [{"role": role, "content": text} for role, text in (("system", system), ("user", prompt)) if text]
    body: Payload = {"messages": messages, **({"model": model.model} if model.model else {})}
    if schema is not None:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
    sent = {name: value for name, value in (body | model.options).items() if value is not None}
    status, reply = await _call(project, model, "chat/completions", msgspec.json.encode(sent))
    choice = _first_choice(reply) if status == 200 else None
    if choice is None or choice.message.refusal:
        say(Mask([_key(project, model)]).text(reply.decode(errors="replace"))[:4000])
        if status != 200:
            raise _refusal(model, status, _SEE_LOG)
        what = "The model refused to answer" if choice else f"{_host(model)} gave no OpenAI-compatible answer"
        raise KitewellError("{what}. {see_log}", what=what, see_log=_SEE_LOG)
    await _require_whole_prompt(project, model, sent, _prompt_tokens(reply), len(system) + len(prompt))
    if why := _CUT_OFF_BY.get(choice.finish_reason or ""):
        say(choice.message.text)
        raise KitewellError("The model's answer was cut off by {why}.", why=why)
    return choice.message.text


async def _require_whole_prompt(project: Project, model: Model, sent: Payload, tokens: int, characters: int) -> None:
    if not truncation.may_be_cut(tokens, characters):
        return
    *earlier, last = sent["messages"]
    longer = [*earlier, last | {"content": last["content"] + truncation.PADDING}]
    limit = "max_completion_tokens" if "max_completion_tokens" in sent else "max_tokens"
    _, reply = await _call(
        project, model, "chat/completions", msgspec.json.encode(sent | {"messages": longer, limit: 1})
    )
    if truncation.is_cut(tokens, _prompt_tokens(reply)):
        raise KitewellError(
            "The prompt of {characters:,} characters is too long for the model's context: the server read only"
            " {tokens:,} tokens of it, so its answer is not used. Shorten the prompt, or raise the context length."
            " For Ollama, set OLLAMA_CONTEXT_LENGTH and restart it, or set `num_ctx` in the model's Modelfile.",
            characters=characters,
            tokens=tokens,
        )


def _prompt_tokens(reply: bytes) -> int:
    """The number of prompt tokens that the server reports, or 0 if it reports none."""
    try:
        return msgspec.json.decode(reply, type=_Metered).usage.prompt_tokens
    except (msgspec.DecodeError, RecursionError):
        return 0


def _first_choice(reply: bytes) -> _Choice | None:
    try:
        return msgspec.json.decode(reply, type=_Completion).choices[0]
    except (msgspec.DecodeError, IndexError, RecursionError):
        return None


async def require_served(project: Project, model: Model) -> None:
    """Check the key and the model without using tokens.

    The model list may be public, so an empty request tests the key.
    """
    status, _ = await _call(project, model, "chat/completions", b"{}")
    if status in (401, 403):
        raise _refusal(model, status, "")
    understood = status in (400, 422)
    status, reply = await _call(project, model, "models", None)
    if status == 404 and understood:  # it keeps no list
        return
    if status != 200:
        raise _refusal(model, status, "See that it is ready.")
    try:
        served = msgspec.json.decode(reply, type=_Listing).data or []
    except (msgspec.DecodeError, RecursionError):
        advice = "Check `url`, which mostly ends in /v1."
        raise KitewellError(
            "{host} gave no OpenAI-compatible answer. {advice_text}", host=_host(model), advice_text=advice
        ) from None
    if len(served) == 1 and served[0].owned_by == "llamacpp":  # it answers to any name
        return
    names = [entry.id for entry in served]
    spellings = {*names, *(name.removesuffix(":latest").removeprefix("models/") for name in names)}
    if model.model not in spellings:
        lack = f"has no model {model.model!r}" if model.model else "needs a model's name"
        raise KitewellError(
            "{host} {lack}. Set `model` in device.yaml.{hint}",
            host=_host(model),
            lack=lack,
            hint=suggestion(model.model or "", names),
        )


async def _call(project: Project, model: Model, path: str, body: bytes | None) -> tuple[int, bytes]:
    base, key = URL(model.url), _key(project, model)
    url = base.with_path(f"{base.path.rstrip('/').removesuffix('/chat/completions') or '/v1'}/{path}", keep_query=True)
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
    try:
        async with (
            new_session() as session,
            request(session, project, model, "POST" if body else "GET", url, headers, body) as response,
        ):
            reply = await gathered(response.content.iter_any(), MAX_REPLY)
            if reply is None:
                raise KitewellError(
                    "{host} sent more than {max_reply} MiB.", host=_host(model), max_reply=MAX_REPLY // 1024**2
                )
    except Unavailable as error:
        raise Unavailable(
            "The model's server: {error}. Start it, or correct `models` in device.yaml.", error=error
        ) from None
    return response.status, bytes(reply)


def _key(project: Project, model: Model) -> str:
    key = project.secrets.require(model.secret).strip() if model.secret else ""
    if not key.isprintable():
        raise KitewellError(
            "The secret {secret!r} has several lines, which no API key has. Set it again.", secret=model.secret
        )
    return key


def _host(model: Model) -> str:
    return f"The model's server at {URL(model.url).host_port_subcomponent}"


def _refusal(model: Model, status: int, otherwise: str) -> KitewellError:
    advice = {
        **dict.fromkeys((401, 403), "`secret` in device.yaml must name a secret that holds a valid API key."),
        404: "Check `url`, which mostly ends in /v1, and `model` in device.yaml.",
    }
    return KitewellError(
        "{host} answered {status}. {advice_text}",
        host=_host(model),
        status=status,
        advice_text=advice.get(status, otherwise),
    )
