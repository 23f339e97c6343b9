"""Errors in named fields of a form, a file or a request. The console shows each one below its input."""

from collections.abc import Mapping

from kitewell.core.errors import Invalid
from kitewell.core.messages import Advice, Message, joined

_MOST_NAMED = 30


class FieldErrors(Invalid):
    """As text it has a line for each field, such as `buyer.name: This is missing.`"""

    def __init__(self, problems: Mapping[str, Message]) -> None:
        self.problems = problems
        named = list(problems.items())[:_MOST_NAMED]
        lines = (Message("{field}: {problem}", field=field, problem=problem) for field, problem in named)
        super().__init__(joined(*lines, by="\n"))


class FieldError(FieldErrors):
    """`FieldError("due", "This is before {day}.", day=issued)`"""

    def __init__(
        self, field: str, text: str | Message, /, *, advice: Advice | None = None, **arguments: object
    ) -> None:
        super().__init__({field: text if isinstance(text, Message) else Message(text, advice=advice, **arguments)})
