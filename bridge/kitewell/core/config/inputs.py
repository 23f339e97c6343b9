"""The `inputs` that a workflow declares, and the check of what a caller gives for them."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple, Self

import msgspec
from msgspec.structs import force_setattr

from kitewell.core.config.robots import Input
from kitewell.core.config.values import Settings
from kitewell.core.errors import BadValue, Invalid
from kitewell.core.messages import Message, suggestion
from kitewell.core.records import Payload
from kitewell.formats.exact_json import as_text, exact_number

InputType = Literal["string", "number", "integer", "boolean", "uuid", "date", "object", "array", "any"]
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,30})\.[0-9]{1,30}")


class WorkflowInput(Settings, frozen=True, kw_only=True):
    example: ClassVar[str] = "`target: {type: string, default: staging}`"
    moved: ClassVar[Mapping[str, Message]] = {
        "required": Message("An input is required unless it has a `default`, or `optional: true`."),
        "options": Message("Write `choices`."),
    }

    type: InputType = "string"
    default: Any = None
    """Its value if none is given."""
    optional: bool = False
    """Whether it may be left out although it has no default. It is then null."""
    choices: list[Any] = []
    """The only values that it can have."""
    description: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read the short form of robots' manifests, such as `integer (optional): how many`."""
        short = Input.parse(text)
        return cls(type=short.type, optional=short.optional, description=short.description)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        try:
            force_setattr(self, "choices", [self._typed(choice) for choice in self.choices])
            if self.default is not None:
                force_setattr(self, "default", self.convert(self.default))
        except msgspec.ValidationError:
            raise BadValue("`default` and `choices` must be of type {wanted}.", wanted=self.wanted) from None
        except LookupError:
            raise BadValue("`default` must be one of the `choices`.") from None

    @property
    def required(self) -> bool:
        return self.default is None and not self.optional

    @property
    def wanted(self) -> str:
        return Input.parse(self.type).wanted

    def convert(self, value: Any) -> Any:
        """Raises msgspec's ValidationError for another type, and LookupError for a value that is no choice."""
        value = self._typed(value)
        if not self.choices or value in self.choices:
            return value
        alike = [choice for choice in self.choices if as_text(choice).casefold() == as_text(value).strip().casefold()]
        if len(alike) != 1:
            raise LookupError
        return alike[0]

    def _typed(self, value: Any) -> Any:
        if self.type == "number" and _DECIMAL.fullmatch(text := as_text(value)):
            return exact_number(text)  # 19.90 keeps its digits
        return Input.parse(self.type).convert(value)


class Signature(NamedTuple):
    """A workflow's id with its declared inputs. Like a robot's manifest, it checks what a caller gives."""

    id: str
    inputs: Mapping[str, WorkflowInput]

    def checked_inputs(self, given: Payload) -> Payload:
        """Every declared input with its value. A workflow that declares none takes any."""
        if not self.inputs:
            return given
        self.require_known(given)
        return {name: self.checked(name, given.get(name)) for name in self.inputs}

    def require_known(self, given: Payload) -> None:
        if unknown := sorted(given.keys() - self.inputs.keys()):
            hint = suggestion(unknown[0], self.inputs)
            raise Invalid("Workflow {id} has no input {name!r}.{hint}", id=self.id, name=unknown[0], hint=hint)

    def checked(self, name: str, value: Any) -> Any:
        declared = self.inputs[name]
        takes_empty_text = declared.type in ("string", "any") and (not declared.choices or "" in declared.choices)
        if value is None or (value == "" and not takes_empty_text):
            if declared.required:
                raise Invalid(
                    "Workflow {id} needs the input {name!r} ({type}).", id=self.id, name=name, type=declared.type
                )
            return declared.default
        try:
            return declared.convert(value)
        except msgspec.ValidationError:
            text = "The input {name!r} of workflow {id} must be of type {wanted}."
            raise Invalid(text, name=name, id=self.id, wanted=declared.wanted) from None
        except LookupError:
            text = "The input {name!r} of workflow {id} must be one of: {choices}."
            raise Invalid(text, name=name, id=self.id, choices=", ".join(map(as_text, declared.choices))) from None
