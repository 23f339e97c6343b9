"""What Kitewell says to a person: a text that can be translated, with its arguments and its advice kept apart.

    Message("There is no task {id!r}.", id=task_id, advice=Advice("See the open tasks", command="tasks", page="inbox"))

`str()` gives it in English as the terminal, the API and the logs show it, with the advice as a command. The console
shows the advice as a link. Never compare a message or search in it: keep a code for that.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime
from gettext import NullTranslations
from string import Formatter
from typing import Any, Literal, NamedTuple, overload

_STORED = "\x1e"
"""Begins a stored message that is JSON and not plain text, as it begins a JSON text in RFC 7464."""


class Language(NullTranslations):
    """English, and the base of the others in `languages.py`."""

    code = "en"
    decimal_mark = "."

    def number(self, english: str) -> str:
        """Rewrite a number that has a decimal point, and commas or narrow spaces between its thousands."""
        return english

    def day(self, value: date) -> str:
        return f"{value.day} {value:%b %Y}"

    def clock_time(self, at: datetime) -> str:
        """A time of the coming or the past days, in its own time zone."""
        return f"{at:%a} {at.day} {at:%b, %H:%M}"

    def from_now(self, count: int, unit: Literal["minute", "hour", "day"]) -> str:
        """A negative count lies in the past."""
        name = {"minute": "min", "hour": "h", "day": "day" if abs(count) == 1 else "days"}[unit]
        return f"{-count} {name} ago" if count < 0 else f"in {count} {name}"


ENGLISH = Language()


class Figure(str):
    """A day or an amount in English. As an argument of a message, it is written in the reader's language."""

    day: str | None

    def __new__(cls, english: str, day: str | None = None) -> "Figure":
        figure = super().__new__(cls, english)
        figure.day = day
        return figure

    def written_in(self, language: Language) -> str:
        return language.day(date.fromisoformat(self.day)) if self.day else language.number(str(self))


def marked(text: str) -> str:
    """Put a text into the catalogues which is no message, and is translated where it is shown."""
    return text


class Advice(NamedTuple):
    """What to do next. Each field can name the arguments of its message."""

    text: str
    """An action with no full stop, such as `Set the secret`. It is the label of the console's link."""
    command: str = ""
    """What follows `kitewell` in the terminal."""
    page: str = ""
    """The console's page for it, below the project's address. Without one, the console shows the command."""

    def as_command(self, language: Language = ENGLISH) -> str:
        """A sentence that names the command, if there is one."""
        sentence = language.gettext(marked("{action} with `kitewell {command}`."))
        return sentence.format(action=self.text, command=self.command) if self.command else ""


class Message:
    """A text with its arguments, which can be other messages or errors. A text without arguments is taken literally."""

    plural_text: str | None = None
    """Set by `plural`. The argument `count` then chooses between this and `text`."""

    def __init__(self, text: str, /, *, advice: Advice | None = None, **arguments: object) -> None:
        self.text = text
        self.arguments: dict[str, Any] = {name: _inner_message(value) for name, value in arguments.items()}
        self._advice = advice

    def sentence(self, language: Language = ENGLISH) -> str:
        """The message without its advice."""
        if self.plural_text is None:
            return self.fill(language.gettext(self.text) if self.text else "", language)
        return self.fill(language.ngettext(self.text, self.plural_text, self.arguments["count"]), language)

    def advice(self, language: Language = ENGLISH, quote: Callable[[str], str] = str) -> Advice | None:
        """This or an inner message's advice, filled in. `quote` escapes an argument for the page's address."""
        if self._advice is None:
            inner = (value.advice(language, quote) for value in self.arguments.values() if isinstance(value, Message))
            return next(filter(None, inner), None)
        text, command, page = self._advice
        quoted = {name: quote(str(value)) for name, value in self.arguments.items()}
        return Advice(self.fill(language.gettext(text), language), self.fill(command), page.format_map(quoted))

    def fill(self, template: str, language: Language = ENGLISH) -> str:
        """Put this message's arguments into a text."""
        return _Filler(language).vformat(template, (), self.arguments) if self.arguments else template

    def __str__(self) -> str:
        if not (self.arguments or self._advice):
            return self.text
        return self.in_full()

    def in_full(self, language: Language = ENGLISH) -> str:
        """The message, followed by its advice as a command."""
        sentence, advice = self.sentence(language), self.advice(language)
        if not (advice and advice.command):
            return sentence
        stop = "." if sentence[-1:].isascii() and (sentence[-1:].isalnum() or sentence.endswith(")")) else ""
        return f"{sentence}{stop} {advice.as_command(language)}".lstrip()

    def __repr__(self) -> str:
        return f"Message({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        """Compare the parts, not the wording in any language. This is for finding a repeat of the same problem."""
        return isinstance(other, Message) and self.stored() == other.stored()

    def __hash__(self) -> int:
        return hash(self.stored())

    def __bool__(self) -> bool:
        return bool(self.text)

    def stored(self) -> str:
        """The message as one string, for a TEXT column or another process. `from_stored` reads it back."""
        text, _, arguments, advice = parts = self._parts()
        if arguments or advice or text.startswith(_STORED):
            return _STORED + json.dumps(parts, ensure_ascii=False)
        return text

    def _parts(self) -> tuple[str, str | None, dict[str, object], Advice | None]:
        """The texts, the advice, and those arguments that they name."""
        if not self.arguments:
            return self.text, None, {}, self._advice
        texts = (self.text, self.plural_text or "", *(self._advice or ()))
        specs = {name: spec or "" for text in texts for _, name, spec, _ in Formatter().parse(text) if name}
        arguments = {name: _plain(self.arguments[name], spec) for name, spec in specs.items()}
        if self.plural_text is not None:
            arguments["count"] = self.arguments["count"]
        text = self.text if arguments else self.fill(self.text)
        return text, self.plural_text, arguments, self._advice


class _Text(str, Message):
    """A message that was read back. It is also its English text, which is what the SDK promises users' robots."""

    def sentence(self, language: Language = ENGLISH) -> str:
        """Plain text may be a user's, such as a task called "Invoices". Only whole sentences of ours are looked up."""
        is_ours = self.arguments or self._advice or (self.text.endswith(".") and " " in self.text)
        return super().sentence(language) if is_ours else self.text


@overload
def from_stored(stored: str) -> Message: ...
@overload
def from_stored(stored: None) -> None: ...
def from_stored(stored: str | None) -> Message | None:
    """Read what `Message.stored` gave. Any other text, such as an earlier release's sentence, is taken literally."""
    if stored is None:
        return None
    if stored.startswith(_STORED):
        with suppress(ValueError, TypeError, KeyError):
            return _as_text(_from_parts(*json.loads(stored[1:])))
    return _as_text(Message(stored))


def encode_stored(value: object) -> str:
    """msgspec's `enc_hook` for records that hold messages. `decode_stored` reads them back."""
    return _encodable(value).stored()


def encode_english(value: object) -> str:
    """msgspec's `enc_hook` for data that users' programs read."""
    return str(_encodable(value))


def decode_stored(kind: type, value: object) -> object:
    """msgspec's `dec_hook` for what Kitewell itself has encoded. msgspec checks the type of any other value."""
    return from_stored(value) if kind is Message and type(value) is str else value


def decode_literal(kind: type, value: object) -> object:
    """msgspec's `dec_hook` for data from outside, whose text must not become a link or a template."""
    return _as_text(Message(value)) if kind is Message and type(value) is str else value


def literal(text: str) -> Message:
    """A user's own text where a message is needed. It is never looked up in a catalogue."""
    return Message("{text}", text=text) if text else Message("")


def plural(count: int, one: str, many: str, /, *, advice: Advice | None = None, **arguments: object) -> Message:
    """A message whose text depends on a number, as in `plural(3, "{count} run", "{count:,} runs")`."""
    message = Message(one, advice=advice, count=count, **arguments)
    message.plural_text = many
    return message


def joined(*parts: Message | str | None, by: str = " ") -> Message:
    """Join whole sentences, or with `by=", "` the items of a list. It has the first advice, and skips empty parts."""
    named = {f"part{index}": part for index, part in enumerate(parts) if part}
    return Message(by.join(f"{{{name}}}" for name in named), advice=None, **named)


def suggestion(word: str, known: Iterable[str]) -> Message:
    """A sentence to follow "there is no such thing", with its leading space. It can be empty."""
    from difflib import get_close_matches  # robots' workers import this module

    names = sorted(known)
    if close := get_close_matches(word.lower(), names, 1):
        return Message(" Did you mean {name!r}?", name=close[0])
    return Message(" Known here: {names}.", names=", ".join(names)) if 0 < len(names) <= 20 else Message("")


class _Filler(Formatter):
    def __init__(self, language: Language) -> None:
        self._language = language

    def get_field(self, field_name: str, args: object, kwargs: Mapping[str, Any]) -> tuple[object, str]:
        """Allow only plain names.

        A text may come from a worker, so `{name.attribute}` must not reach into an argument.
        """
        return kwargs[field_name], field_name

    def format_field(self, value: object, format_spec: str) -> str:
        if isinstance(value, Message):
            return value.sentence(self._language)
        if isinstance(value, Figure):
            return value.written_in(self._language)
        text = value if isinstance(value, str) else format(value, format_spec)  # a stored argument is text already
        return self._language.number(text) if isinstance(value, int | float) else text


def _as_text(message: Message) -> Message:
    text = str.__new__(_Text, str(message))
    vars(text).update(vars(message))
    return text


def _encodable(value: object) -> Message:
    if not isinstance(value, Message):
        raise TypeError(f"Encoding objects of type {type(value).__name__} is unsupported")
    return value


def _inner_message(value: object) -> object:
    message = getattr(value, "message", None) if isinstance(value, Exception) else None
    return message if isinstance(message, Message) else value


def _plain(value: object, format_spec: str) -> object:
    if isinstance(value, Message):
        return value._parts()
    if isinstance(value, Figure):
        return {"english": str(value), "day": value.day}
    return value if value is None or type(value) in (str, int, float, bool) else format(value, format_spec)


def _from_plain(value: Any) -> Any:
    if isinstance(value, dict):
        return Figure(**value)
    return _from_parts(*value) if isinstance(value, list) else value


def _from_parts(text: str, plural_text: str | None, arguments: dict[str, Any], advice: list[str] | None) -> Message:
    inner = {name: _from_plain(value) for name, value in dict(arguments).items()}
    message = Message(text, advice=Advice(*advice) if advice else None, **inner)
    message.plural_text = plural_text
    return message
