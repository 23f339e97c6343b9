"""The settings of mail-reply."""

from typing import Annotated

from kitewell.core.errors import BadValue
from kitewell.core.robots.options import Options, hint

_VARIABLES = ("subject", "sender", "senderName", "date", "documents", "text")
USABLE = ", ".join(_VARIABLES)
_GREETING = (
    "Hello{% if senderName %} {{ senderName }}{% endif %},\n\n"
    "Thank you for your mail. We have received it and will be in touch.\n"
)


def _template(text: str) -> str:
    from jinja2 import TemplateError, meta
    from jinja2.sandbox import SandboxedEnvironment

    try:
        used = meta.find_undeclared_variables(SandboxedEnvironment().parse(text))
    except TemplateError as error:
        raise BadValue("The template is broken: {reason}.", reason=str(error).rstrip(".")) from None
    if unknown := sorted(used.difference(_VARIABLES)):
        raise BadValue("The template has no variable {name!r}. It can use {names}.", name=unknown[0], names=USABLE)
    return text


class Config(Options, frozen=True):
    template: Annotated[str, _template, hint(f"A Jinja template. It can use {USABLE}")] = _GREETING
    use_reply_to: Annotated[bool, hint("Answer the mail's Reply-To address instead of its sender")] = False
