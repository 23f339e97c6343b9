"""Writes the JSON Schemas of the settings files, which `kitewell schema` prints and editors read.

It follows the settings' types as `core/config/reading.py` does, so a schema allows what the reader allows: one item in
place of a list, a short form in place of a mapping, a number for a text, and a key with no value.
"""

import ast
import inspect
import json
import types
import typing
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from kitewell.core.config.device import DeviceSettings
from kitewell.core.config.project import ProjectSettings
from kitewell.core.config.step_kinds import kind_names, step_kind
from kitewell.core.config.steps import Group, Step
from kitewell.core.config.workflow import Workflow

FOLDER = Path(__file__).parent.parent / "bridge" / "kitewell" / "core" / "config" / "schemas"
Schema = dict[str, Any]
_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_PLAIN: dict[Any, Schema] = {
    Any: {},
    str: _SCALAR,
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"enum": [True, False, "yes", "no", "on", "off"]},
    types.NoneType: {"type": "null"},
}
_LIMITS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "max_length": "maxLength"}


class Builder:
    def __init__(self) -> None:
        self.definitions: dict[str, Schema] = {}
        self._names: dict[type, str] = {}

    def of(self, kind: Any) -> Schema:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if origin is Annotated:
            return self._annotated(*arguments)
        if origin in (typing.Union, types.UnionType):
            return any_of(*(self.of(each) for each in arguments if each is not types.NoneType))
        if origin is Literal:
            spellings = [each for value in arguments for each in (value, str(value).lower())]
            return {"enum": list(dict.fromkeys(spellings))}
        if origin is list:
            item = self.of(arguments[0])
            return any_of({"type": "array", "items": item}, item) if item else {}
        if origin is dict:
            return {"type": "object", "additionalProperties": or_empty(self.of(arguments[1]))}
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            return any_of(self._reference(kind), _SCALAR) if hasattr(kind, "parse") else self._reference(kind)
        return _SCALAR if hasattr(kind, "parse") else _PLAIN.get(kind, _SCALAR)

    def mapping(self, kind: type[msgspec.Struct]) -> Schema:
        fields, about = msgspec.structs.fields(kind), descriptions(kind)
        properties = {}
        for field in fields:
            schema = self.of(field.type) if field.required else or_empty(self.of(field.type))
            properties[field.encode_name] = schema | ({"description": about[field.name]} if field.name in about else {})
        required = [field.encode_name for field in fields if field.required]
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        return schema | ({"required": required} if required else {})

    def _annotated(self, kind: Any, *notes: Any) -> Schema:
        if convert := next(filter(callable, notes), None):
            return self.of(next(iter(typing.get_type_hints(convert, include_extras=True).values())))
        schema = dict(self.of(kind))
        for meta in (note for note in notes if isinstance(note, msgspec.Meta)):
            schema |= {key: getattr(meta, name) for name, key in _LIMITS.items() if getattr(meta, name) is not None}
            if meta.pattern:
                schema["pattern"] = meta.pattern.replace(r"\Z", "$")
        return schema

    def _reference(self, kind: type[msgspec.Struct]) -> Schema:
        if kind not in self._names:
            name = kind.__name__
            self._names[kind] = name = f"{name}{len(self._names)}" if name in self._names.values() else name
            self.definitions[name] = self._step() if kind is Step else self.mapping(kind)
        return {"$ref": f"#/definitions/{self._names[kind]}"}

    def _step(self) -> Schema:
        """Each kind has its own key. Testing for that key gives an editor one clear error, where `anyOf` gives ten."""
        kinds = {name: step_kind([name]) for name in sorted(kind_names() - {"run"})}
        kinds |= {"steps": Group, "run": step_kind(["run"])}
        schema: Schema = {"anyOf": [{"required": [name]} for name in kinds]}
        for name, kind in reversed(kinds.items()):
            schema = {"if": {"required": [name]}, "then": self._reference(kind), "else": schema}
        titles = {name: {"description": getattr(kind, "title", "A group of steps")} for name, kind in kinds.items()}
        return {"type": "object", "properties": self.mapping(Step)["properties"] | titles, **schema}


def any_of(*schemas: Schema) -> Schema:
    flat = [inner for schema in schemas for inner in (schema["anyOf"] if list(schema) == ["anyOf"] else [schema])]
    distinct = [schema for index, schema in enumerate(flat) if schema not in flat[:index]]
    return {} if {} in distinct else distinct[0] if len(distinct) == 1 else {"anyOf": distinct}


def or_empty(schema: Schema) -> Schema:
    """A key with no value counts as left out."""
    if "type" in schema:
        return schema | {"type": [*([schema["type"]] if isinstance(schema["type"], str) else schema["type"]), "null"]}
    return schema | {"enum": [*schema["enum"], None]} if "enum" in schema else any_of(schema, {"type": "null"})


@cache
def descriptions(kind: type) -> dict[str, str]:
    """The docstring below each field, in the class and its bases."""
    found: dict[str, str] = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("kitewell.") and getattr(inspect.getmodule(base), base.__name__, None) is base:
            [definition] = ast.parse(inspect.getsource(base)).body
            for first, second in pairwise(getattr(definition, "body", ())):
                match first, second:
                    case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                        found[name] = " ".join(text.split())
    return found


def files() -> dict[Path, str]:
    """What each file should hold."""
    kinds = {"workflow": Workflow, "project": ProjectSettings.with_sections(), "device": DeviceSettings.with_sections()}
    texts = {}
    for name, kind in kinds.items():
        builder = Builder()
        head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"A Kitewell {name} file"}
        body = builder.mapping(kind) if name == "workflow" else or_empty(builder.mapping(kind))
        lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in (head | body).items()]
        definitions = ",\n".join(
            f"  {json.dumps(key)}: {json.dumps(each)}" for key, each in builder.definitions.items()
        )
        texts[FOLDER / f"{name}.json"] = (
            "{\n" + ",\n".join([*lines, f' "definitions": {{\n{definitions}\n }}']) + "\n}\n"
        )
    return texts


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, "utf-8", newline="\n")
