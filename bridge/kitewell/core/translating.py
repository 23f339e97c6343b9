"""What a template needs to speak the reader's language. Its texts have the same placeholders as a `Message`."""

from typing import Any

from jinja2 import Environment
from markupsafe import Markup, escape

from kitewell.core.languages import READER, named, translated
from kitewell.core.messages import Advice, Message, plural


def install(environment: Environment) -> None:
    """The environment must escape automatically, and have `shown` as its `finalize`."""
    environment.filters.update(translated=translated, named=named, in_sentence=_in_sentence)
    environment.globals.update(_=_text, rich=_rich, Message=Message, Advice=Advice, plural=plural, reader=READER.get)


def shown(value: object) -> object:
    """`{{ message }}` gives the sentence alone, which is safe anywhere."""
    return value.sentence(READER.get()) if isinstance(value, Message) else "" if value is None else value


def _in_sentence(name: str) -> str:
    """A name without its capital, except in German, where it may be a noun."""
    return name if READER.get().code == "de" else name.lower()


def _text(text: str, /, **arguments: Any) -> str:
    """Plain text. If an argument is HTML, such as a `<time>`, the result is too, with all the rest escaped."""
    if any(isinstance(value, Markup) for value in arguments.values()):
        return _filled(str(escape(translated(text))), arguments)
    return Message(text, **_or_empty(arguments)).sentence(READER.get())


def _rich(text: str, /, **arguments: Any) -> Markup:
    """A text that has HTML tags in it. Its arguments are escaped."""
    return _filled(translated(text), arguments)


def _filled(html: str, arguments: dict[str, Any]) -> Markup:
    safe: dict[str, Any] = {
        name: value if isinstance(value, int | float) else escape(shown(value)) for name, value in arguments.items()
    }
    return Markup(Message(html, **safe).fill(html, READER.get()))


def _or_empty(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: "" if value is None else value for name, value in arguments.items()}
