"""A robot's manifest.json, and what project.yaml says about the robot."""

import math
import re
from contextlib import suppress
from datetime import date
from typing import Annotated, Any, Literal, Self
from uuid import UUID

import msgspec
from msgspec import Meta

from kitewell.core.config.values import Duration, Name, Settings
from kitewell.core.errors import BadValue, Invalid
from kitewell.core.messages import suggestion
from kitewell.core.records import Payload
from kitewell.formats import exact_json
from kitewell.formats.exact_json import as_text

Category = Literal[
    "documents", "communication", "finance", "processes", "compliance", "analytics", "crm", "integration"
]

_TYPES: dict[str, Any] = {
    "string": str,
    "number": int | float,
    "integer": int,
    "boolean": bool,
    "uuid": UUID,
    "date": date,
    "object": dict[str, Any],
    "array": list[Any],
    "any": Any,
}
_EXAMPLES = {"number": ", like 1234.5", "integer": ", like 1234", "boolean": ", like true", "date": ", like 2026-03-31"}


class Input(str):
    """An input's declaration, such as `uuid (optional)` or `string: who is greeted`."""

    type: str
    optional: bool
    description: str

    @classmethod
    def parse(cls, text: str) -> Self:
        declared = cls(text)
        match = re.fullmatch(r"\s*(\w*)\s*(\(optional\))?[\s:,-]*(.*)", text, re.IGNORECASE | re.DOTALL)
        assert match
        declared.type, declared.optional, declared.description = match[1].lower(), bool(match[2]), match[3]
        if declared.type not in _TYPES:
            raise BadValue(
                "{text!r} does not start with a type.{hint}", text=text, hint=suggestion(declared.type, _TYPES)
            )
        return declared

    @property
    def wanted(self) -> str:
        """The type with an example, for a message."""
        return f"{self.type}{_EXAMPLES.get(self.type, '')}"

    def convert(self, value: Any) -> Any:
        """Convert a value to this input's type, as a JSON value. Command lines and forms pass every value as text."""
        if self.type == "string" and type(value) in (bool, int, float, msgspec.Raw):
            return as_text(value)
        if isinstance(value, msgspec.Raw) and self.type != "any":  # a number with the digits that it was sent with
            value = as_text(value)
        if self.type in ("object", "array") and isinstance(value, str):
            with suppress(msgspec.DecodeError):
                value = exact_json.decode(value)
        try:
            return self._converted(value)
        except msgspec.ValidationError:
            from kitewell.formats.typed_values import readings

            if isinstance(value, str) and (plain := readings(value, self.type).only):
                return self._converted(plain)
            raise

    def _converted(self, value: object) -> Any:
        converted = msgspec.convert(value, _TYPES[self.type], strict=False)
        if self.type == "number" and isinstance(converted, float) and not math.isfinite(converted):
            raise msgspec.ValidationError("JSON has no such number")
        return msgspec.to_builtins(converted, builtin_types=[msgspec.Raw])


class Manifest(Settings, frozen=True, kw_only=True, rename="camel"):
    id: Name
    name: str
    category: Category
    description: str = ""
    version: str | None = None
    functions: list[str] = []
    triggers: list[str] = msgspec.field(default_factory=lambda: ["manual"])
    triggers_from: str | None = None
    """A list of rules in `config`. Only the events that they name, each under `event`, trigger it."""
    inputs: dict[str, Input] = {}
    config: Payload = {}
    """Defaults. A built-in robot has them in its config type instead."""
    config_types: dict[str, Input] = {}
    """Declared like inputs. A setting with no type takes any value."""
    command: list[str] = []
    needs_setup: bool = False
    """Its triggers stay off until project.yaml has an entry for it."""
    reads: list[str] | None = None
    """The permissions that someone needs to see its results. A built-in robot has those of its feature by default."""
    answers_starter: bool = False
    """Whoever starts it with values, and no object's id, sees that run's result without those permissions."""
    on_interrupt: Literal["repeat", "hold"] = "repeat"

    def __post_init__(self) -> None:
        for name in self.config_types.keys() - self.config.keys():
            raise BadValue("`configTypes` names {name!r}, which has no default under `config`.", name=name)

    def checked_inputs(self, given: Payload) -> Payload:
        if unknown := sorted(given.keys() - self.inputs.keys()):
            raise Invalid(
                "Robot {id} has no input {unknown!r}.{hint}",
                id=self.id,
                unknown=unknown[0],
                hint=suggestion(unknown[0], self.inputs),
            )
        inputs = {}
        for name, declared in self.inputs.items():
            value = given.get(name)
            if value is None or (value == "" and declared.type not in ("string", "any")):
                if not declared.optional:
                    raise Invalid(
                        "Robot {id} needs the input {name!r} ({type}).", id=self.id, name=name, type=declared.type
                    )
                continue
            try:
                inputs[name] = declared.convert(value)
            except msgspec.ValidationError:
                raise Invalid(
                    "The input {name!r} of robot {id} must be of type {wanted}.",
                    name=name,
                    id=self.id,
                    wanted=declared.wanted,
                ) from None
        return inputs


class RobotSettings(Settings, frozen=True, kw_only=True):
    enabled: bool = True
    config: Payload = {}
    timeout: Duration | None = None
    memory_mb: Annotated[int, Meta(ge=64)] = 2048
    adapters: list[Name] = []
    read: list[str] = []
    """Paths that it may read, and `write` those that it may also change."""
    write: list[str] = []
    network: bool = False
    trusted: bool = False
    """Runs with no sandbox."""
