"""The keys that every step of a workflow has, and the group, which is a step made of steps."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from msgspec import NODEFAULT, Meta, Struct, field
from msgspec.structs import FieldInfo, fields

from kitewell.core.config.values import Duration, Name, Settings
from kitewell.core.engine.expressions import Condition
from kitewell.core.errors import BadValue
from kitewell.core.messages import Message

MAX_AT_ONCE = 256
"""The most steps of one run that work at the same time."""
MAX_CALL_DEPTH = 10
"""How many runs can stand above a run that a `workflow` step has started."""
INHERITED = ("timeout", "retry", "on_interrupt")
"""A group's values for these keys are the defaults of the steps in it."""


class Retry(Settings, frozen=True, kw_only=True):
    limit: Annotated[int, Meta(ge=0, le=1000)] = 3
    """Further attempts after the first."""
    delay: Duration = Duration(10)
    backoff: Annotated[float, Meta(ge=1, le=100)] = 1
    """Each delay is this many times as long as the one before."""
    max_delay: Duration = Duration(86400)
    """The length at which the delays stop growing."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.isdecimal() or int(text) > 1000:
            raise BadValue("Expected a number up to 1000, or {{limit: 3, delay: 10s}}, not {text!r}.", text=text)
        return cls(limit=int(text))

    def delay_after(self, failures: int) -> float:
        return max(self.delay, min(self.max_delay, self.delay * self.backoff ** min(failures - 1, 100)))


def _list_or_reference(value: Any) -> Any:
    if not (isinstance(value, list) or (isinstance(value, str) and "${" in value)):
        raise BadValue("Expected a list like [a, b], or a reference to one like ${steps.list.output}.")
    return value


class Step(Settings, frozen=True, kw_only=True):
    """The keys that every kind of step has. The kinds are in `kitewell.steps`."""

    example: ClassVar[str] = "`- run: echo hello`"
    moved: ClassVar[Mapping[str, Message]] = {
        "depends": Message("Write `needs`."),
        "with": Message("Write `inputs` for a robot or a workflow, and `env` for a command."),
        **dict.fromkeys(
            ("matrix", "strategy", "parallel"),
            Message("Write `for_each` with a list, and `limit` for how many items run at a time."),
        ),
    }
    gives_json: ClassVar[bool] = False
    """Whether its output is a list or an object that is stored as JSON, and not text that a program has printed."""

    id: Name | None = None
    name: str | None = None
    needs: list[Name] | None = None
    """The steps that it waits for. Without this key it follows all the steps above it in its list."""
    condition: Condition | None = field(default=None, name="if")
    for_each: Annotated[Any, _list_or_reference] = None
    """A list, or a reference to one. The step runs once for each item."""
    limit: Annotated[int, Meta(ge=1, le=MAX_AT_ONCE)] | None = None
    """How many items run at a time. The default is one."""
    timeout: Duration | None = None
    """0 means none."""
    retry: Retry = Retry(limit=0)
    continue_on_error: bool = False
    on_interrupt: Literal["repeat", "hold"] | None = None

    @property
    def fixes_following_steps(self) -> bool:
        """Whether, once it has succeeded, its run can go on only with the steps that followed it then."""
        return False


class Group(Step, frozen=True, kw_only=True):
    steps: list[Step]

    def __post_init__(self) -> None:
        if not self.steps:
            raise BadValue("A group's `steps` needs at least one step, such as `- run: echo hello`.")


def written_keys(settings: Any) -> Any:
    """Settings as plain values, much as the file has them: a key that has its default is left out."""
    if isinstance(settings, Struct):
        values = ((field, getattr(settings, field.name)) for field in fields(settings))
        return {field.encode_name: written_keys(value) for field, value in values if value != _default_of(field)}
    if isinstance(settings, dict):
        return {key: written_keys(value) for key, value in settings.items()}
    if isinstance(settings, list):
        return [written_keys(item) for item in settings]
    return str(settings) if isinstance(settings, str | Duration) else settings


def _default_of(field: FieldInfo) -> Any:
    return field.default if field.default_factory is NODEFAULT else field.default_factory()
