"""The templates' filters, which format times, sizes, amounts and states."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from urllib.parse import quote

import msgspec
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup, escape

from kitewell.core.engine.batches import Batch
from kitewell.core.engine.step_tree import Result
from kitewell.core.languages import READER, codes, words
from kitewell.core.messages import Message
from kitewell.core.records import Problem, Run
from kitewell.formats import wording

PROJECT_URL = ContextVar[str]("project_url", default="")
"""The address of the project whose page is being rendered. It is no template variable, as imported macros see none."""

_TONES = {
    "good": "succeeded ok started delivered active checked confirmed matched approved done accepted sent imported on"
    " stored paid settled repaid charged by_post",
    "bad": "failed failing dead broken refused unreadable unopened expired returned",
    "ask": "waiting review proposed held declined draft",
    "busy": "running starting new received",
    "later": "queued pending open written",
    "still": "paused stopped",
}
_TONE_OF = {state: tone for tone in _TONES for state in codes(_TONES[tone])}
OTHER_CODES = codes(
    "off ended closed skipped unknown start stop restart mon tue wed thu fri sat sun relay schedule api upload mail"
    " scan folder manual webhook event daily weekdays weekly hourly cron pause piece week year lump-sum kg t m km"
    " m2 m3 l kwh number seller buyer net tax gross currency iban issueDate paymentReference refersTo typeCode vat"
    " direction sellerVatId sellerTaxNumber prepaid rounding"
)
"""Codes that pages name, and that no type lists."""
_UNSEEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


def tone(state: str) -> str:
    return _TONE_OF.get(state, "quiet")


def visible(text: str) -> str:
    """Untrusted text, with control characters and direction marks (which can disguise a file's name) made visible."""
    return _UNSEEN.sub("\ufffd", text)


def brief(text: str | Message | None, length: int = 160) -> str:
    """Like `visible`, but cut to a length. A message's advice is left out."""
    text = text.sentence(READER.get()) if isinstance(text, Message) else text or ""
    return visible(text if len(text) <= length else f"{text[: length - 1]}…")


def prose(message: Message | Problem | str | None, length: int = 4000) -> Markup:
    """A message as HTML, in which backticks mark code. The advice follows even if the sentence is cut short."""
    if isinstance(message, Problem):
        message = message.with_place()
    sentence = _with_code(brief(message, length))
    return Markup(" ").join(filter(None, [sentence, advice(message)]))


def advice(message: object) -> Markup:
    """A link to the page that a message advises. The command is shown only where there is no such page."""
    quoted = partial(quote, safe="", errors="replace")
    given = message.advice(READER.get(), quoted) if isinstance(message, Message) else None
    if given and given.page and (project := PROJECT_URL.get()):
        return Markup('<a class="advice" href="{}/{}">{}</a>').format(project, given.page, visible(given.text))
    return _with_code(visible(given.as_command(READER.get()))) if given else Markup()


def _with_code(text: str) -> Markup:
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def day(value: date | None) -> str:
    return READER.get().day(value) if value else ""


def money(amount: Decimal | None, currency: str | None = None) -> str:
    return READER.get().number(wording.money(amount, currency))


def number(value: float, spec: str = ",") -> str:
    return READER.get().number(format(value, spec))


def clock_time(at: datetime) -> str:
    """Format a time in its own time zone."""
    return READER.get().clock_time(at)


@pass_context
def ago(context: Context, at: datetime | None) -> Markup:
    if at is None:
        return Markup()
    local, seconds = at.astimezone(), context["now"] - at.timestamp()
    span = abs(seconds)
    if span < 60:
        text = brief(Message("just now") if seconds > -1 else Message("in a moment"))
    elif seconds < 14 * 86400:
        from_now = READER.get().from_now
        if span >= 2 * 86400:
            text = from_now(int(-seconds / 86400), "day")
        else:
            text = from_now(int(-seconds / 3600), "hour") if span >= 3600 else from_now(int(-seconds / 60), "minute")
    else:
        text = day(local)
    title = f"{day(local)}, {local:%H:%M:%S %Z}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(at.isoformat(), title, text)


@pass_context
def took(context: Context, record: Run | Result) -> str:
    if record.started_at is None or not (record.finished_at or record.state == "running"):
        return ""
    end = record.finished_at.timestamp() if record.finished_at else context["now"]
    seconds = max(0, end - record.started_at.timestamp())
    if seconds < 60:
        return brief(
            Message("{time:.0f} ms", time=seconds * 1000) if seconds < 1 else Message("{time:.1f} s", time=seconds)
        )
    minutes, rest = divmod(int(seconds), 60)
    if minutes < 60:
        return brief(Message("{minutes} min {seconds} s", minutes=minutes, seconds=rest))
    return brief(Message("{hours} h {minutes} min", hours=minutes // 60, minutes=minutes % 60))


def batch_state(batch: Batch) -> str:
    """The state of the rows that most need attention."""
    if not batch.at_rest:
        return "running"
    present = [state.value for state, count in batch.states.items() if count]
    worst = next(
        (state for state in ("waiting", "queued", "failed", "declined", "cancelled") if state in present), None
    )
    return "held" if worst == "queued" else worst or ("succeeded" if present else "ended")


def size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1000:.0f} kB" if count < 999_500 else f"{number(count / 1e6, ',.1f')} MB"


def as_text(value: object) -> str:
    """Text as it is, and all else as JSON."""
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value)).decode()


def one_line(value: object) -> str:
    """Text as it is, and all else as JSON without line breaks."""
    return value if isinstance(value, str) else msgspec.json.format(msgspec.json.encode(value), indent=0).decode()


_FILTERS: list[Callable[..., object]] = [
    tone,
    visible,
    brief,
    prose,
    words,
    number,
    day,
    clock_time,
    ago,
    took,
    batch_state,
    size,
    money,
    as_text,
    one_line,
]
FILTERS = {function.__name__: function for function in _FILTERS}
