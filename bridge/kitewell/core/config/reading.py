"""Reads YAML or JSON into settings, and names the line and the key of whatever is wrong.

It follows the wanted type through the file's nodes, so a value is read as what its key means: `ZIP: 01234` and
`run: true` stay text, and one item may stand for a list of one. A class with `parse(text)` reads its own scalars.
A function in `Annotated` gets the value as the type of its parameter, and returns the setting.
A class variable `moved` maps keys that have gone elsewhere to the message that says where.
One called `after_tag` is the message for a value that begins with `!`, which YAML would silently drop.
"""

import json
import re
import types
import typing
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.cyaml import CSafeLoader
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from kitewell.core.config.sections import SettingsFile
from kitewell.core.config.values import BACKSLASHES
from kitewell.core.errors import BadKey, BadValue, Invalid
from kitewell.core.messages import Message, suggestion
from kitewell.core.records import Problem

T = TypeVar("T")

MAX_FILE = 1024 * 1024
MAX_VALUES = 200_000
"""Counted with aliases expanded."""
_C_PARSER_BYTES = 16 * 1024
"""The C parser is ten times as fast, but has no limit on nesting; a file this small cannot overflow its stack."""
_QUOTING = "Check the indentation, and put quotes around text that holds ': ' or starts with * or @."
_NO_BREAK = "\xa0".encode()
_MISPLACED_NO_BREAK = re.compile(rb"(?m)^(?:[ -]*+(?:[\w.-]++:?)?|[^#\n]*?[:,])" + _NO_BREAK)
_COMMA_IN_VALUE = Message(
    "Unknown key. If it is a part of the value before it, put quotes around that value, since a comma ends it here."
)
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Variants = Mapping[type, Callable[[Collection[str]], type]]
"""For a base class, picks the subclass that a mapping with these keys is. Raises BadValue if none fits."""


class BrokenFile(Invalid):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.with_place())
        self.problem = problem


def unreadable(file: str, error: OSError) -> Problem:
    return Problem(file, Message("The file cannot be read: {reason}.", reason=error.strerror))


def read_settings(content: bytes, kind: type[T], file: str, variants: Variants | None = None) -> T:
    """Read a file's content. `file` is its name in messages, and its ending tells JSON from YAML."""
    if len(content) > MAX_FILE:
        raise BrokenFile(Problem(file, Message("The file is above {size} KiB.", size=MAX_FILE // 1024)))
    try:
        return _read(content, kind, file, variants)
    except BrokenFile as broken:
        line = _no_break_line(content)
        if line and _problem(content.replace(_NO_BREAK, b" "), kind, file, variants) != broken.problem:
            message = Message(
                "This line has a no-break space (U+00A0). It often comes with text copied from a web page."
                " Type an ordinary space in its place."
            )
            raise BrokenFile(Problem(file, message, line=line)) from None
        raise


def read_value(value: object, kind: type[T] | Any, file: str, key: str) -> T:
    """Read a part of a file that was first read as plain values. `key` is where it stands in the file."""
    result: T = _Reader(file, {}).read(_json_node(value), kind, key)
    return result


def _no_break_line(content: bytes) -> int | None:
    """The first line with a no-break space where YAML needs a space: in the indentation, or beside a key's colon."""
    found = _MISPLACED_NO_BREAK.search(content)
    return content.count(b"\n", 0, found.start()) + 1 if found else None


def _problem(content: bytes, kind: type, file: str, variants: Variants | None) -> Problem | None:
    try:
        _read(content, kind, file, variants)
    except BrokenFile as broken:
        return broken.problem
    return None


def _read(content: bytes, kind: type[T], file: str, variants: Variants | None) -> T:
    try:
        root = parse_nodes(content, file)
        result: T = _Reader(file, variants or {}, content).read(root or MappingNode("", []), kind, "")
    except json.JSONDecodeError as error:
        message = Message("This is not valid JSON: {reason}.", reason=error.msg)
        raise BrokenFile(Problem(file, message, line=error.lineno)) from None
    except (YAMLError, UnicodeDecodeError) as error:
        raise BrokenFile(_syntax_problem(file, content, error)) from None
    except RecursionError:
        raise BrokenFile(Problem(file, Message("The file is nested too deeply."))) from None
    return result


def parse_nodes(content: bytes, file: str) -> Any:
    if file.endswith(".json"):
        return _json_node(json.loads(content))
    if len(content) <= _C_PARSER_BYTES:
        with suppress(YAMLError):  # it knows only YAML 1.1, in which `{daily: 18:00}` is wrong
            return CSafeLoader(content).get_single_node()  # setting up `YAML()` takes longer than a small file
    yaml = YAML(typ="safe", pure=True)
    yaml.composer.warn_double_anchors = False  # YAML allows them, and the warning would quote the file in the log
    return yaml.compose(content)


def _json_node(value: Any) -> Node:
    if isinstance(value, dict):
        return MappingNode("", [(_json_node(name), _json_node(inner)) for name, inner in value.items()])
    if isinstance(value, list):
        return SequenceNode("", list(map(_json_node, value)))
    tag = "null" if value is None else type(value).__name__
    return ScalarNode(f"tag:yaml.org,2002:{tag}", value if isinstance(value, str) else json.dumps(value))


def _syntax_problem(file: str, content: bytes, error: Exception) -> Problem:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return Problem(file, Message("The file is not text in UTF-8. Save it again with that encoding."))
    problem = getattr(error, "problem", "")
    line = b"".join(content.splitlines()[mark.line : mark.line + 1]).lstrip(b" ")
    if line.startswith(b"\t"):
        advice = "Indent with spaces, not tabs."
    elif line.startswith(b"```"):
        advice = "Remove the lines with ```, which came along when the text was copied."
    elif "escape" in problem or "hexdecimal" in problem:
        advice = BACKSLASHES
    elif re.match(rb"(- )?if: *['\"\[]", line):
        advice = "An `if` that starts with a quote or a bracket needs double quotes around all of it."
    elif re.search(rb"[{\[].*[^\"']\$\{", line):
        advice = "Between { } or [ ], put double quotes around a text with ${…}."
    else:
        advice = _QUOTING
    message = Message("This is not valid YAML: {reason}. {hint}", reason=problem, hint=Message(advice))
    return Problem(file, message, line=mark.line + 1)


@cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


@cache
def _required(kind: type[msgspec.Struct]) -> list[str]:
    return [name for name, field in _fields(kind).items() if field.required]


@cache
def _example(kind: type[msgspec.Struct]) -> str:
    return getattr(kind, "example", None) or f"`{next(iter(_required(kind) or _fields(kind)), 'name')}: …`"


def plain_types(kind: Any) -> list[Any]:
    """The members of a union, or the type itself, without annotations."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        return plain_types(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return [plain for member in arguments for plain in plain_types(member)]
    return [kind]


@cache
def _parameter_type(function: Callable[[Any], Any]) -> Any:
    return next(iter(typing.get_type_hints(function, include_extras=True).values()))


def _is_null(node: Node) -> bool:
    return isinstance(node, ScalarNode) and str(node.tag).endswith(":null")


def _join_halves(node: Node) -> None:
    """Join surrogate pairs. JSON writes some characters as two escapes, which the YAML parser leaves apart."""
    if isinstance(node, ScalarNode) and not node.value.isascii():
        try:
            node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError:
            raise BadValue(
                "An escape from \\ud800 to \\udfff is half a character. Type the character itself."
            ) from None


def _refuse_decimal_comma(items: list[Node]) -> None:
    """`[2,50, 5]` is three numbers to YAML. Where other commas have a space, its writer may have meant two."""
    pairs = [(a, b) for a, b in pairwise(items) if a.end_mark and b.start_mark]
    tight = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
    for a, b in tight if len(tight) < len(pairs) else ():
        if str(a.tag).endswith(":int") and not getattr(b, "style", None) and re.fullmatch(r"\d\d", str(b.value)):
            raise BadValue(
                "{whole},{part} can be one number or two. Write {whole}.{part}, or put a space after the comma.",
                whole=a.value,
                part=b.value,
            )


def _is_struct(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, msgspec.Struct)


def _shape(kind: Any) -> type[Node]:
    origin = typing.get_origin(kind)
    return MappingNode if origin is dict or _is_struct(kind) else SequenceNode if origin is list else ScalarNode


class _Reader:
    def __init__(self, file: str, variants: Variants, content: bytes = b"") -> None:
        self._content = content
        self._file = file
        self._variants = variants
        self._values = 0

    def read(self, node: Node, kind: Any, key: str) -> Any:
        self._values += 1
        try:
            if self._values > MAX_VALUES:
                raise BadValue("The file holds more than {limit:,} values.", limit=MAX_VALUES)
            _join_halves(node)
            return self._value(node, kind, key)
        except BadKey as error:
            raise BrokenFile(Problem(self._file, error.message, f"{key}.{error.key}" if key else error.key)) from None
        except ValueError as error:
            message = error.message if isinstance(error, BadValue) else Message(str(error))
            raise self._broken(node, key, message) from None

    def _broken(self, node: Node, key: str, message: Message) -> BrokenFile:
        return BrokenFile(Problem(self._file, message, key, node.start_mark and node.start_mark.line + 1))

    def _value(self, node: Node, kind: Any, key: str) -> Any:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if kind is Any:
            return self._free(node, key)
        if origin is Annotated:
            if convert := next(filter(callable, arguments[1:]), None):
                return self._converted(node, convert, key)
            if arguments[0] is bool or typing.get_origin(arguments[0]):
                return self._value(node, arguments[0], key)
        if origin in (typing.Union, types.UnionType):
            return self._either(node, arguments, key)
        if origin is list:
            if key.startswith("robots.") and isinstance(node, SequenceNode):  # their settings have lists of amounts
                _refuse_decimal_comma(node.value)
            items = node.value if isinstance(node, SequenceNode) else [] if _is_null(node) else [node]
            return [self.read(item, arguments[0], f"{key}[{index}]") for index, item in enumerate(items)]
        if origin is dict:
            return {
                self.read(name, arguments[0], inner): self.read(value, arguments[1], inner)
                for name, value, inner in self._entries(node, key).values()
            }
        if hasattr(kind, "after_tag") and self._has_tag(node):
            raise BadValue(kind.after_tag)
        if isinstance(node, ScalarNode) and hasattr(kind, "parse") and not _is_null(node):
            return kind.parse(node.value)
        if _is_struct(kind):
            return self._struct(node, kind, key)
        if not isinstance(node, ScalarNode):
            raise BadValue("Expected a single value. If this is text, put it in quotes.")
        return _scalar(node.value, kind)

    def _has_tag(self, node: Node) -> bool:
        """Whether a value begins with `!`. YAML takes that for a tag, and the parser keeps no trace of a lone one."""
        if not (mark := node.start_mark) or b"!" not in self._content:
            return False
        line = b"".join(self._content.splitlines()[mark.line : mark.line + 1]).decode("utf-8-sig", "replace")
        return line[mark.column :].startswith("!")

    def _converted(self, node: Node, convert: Callable[[Any], Any], key: str) -> Any:
        value = self._value(node, _parameter_type(convert), key)
        try:
            return convert(value)
        except Invalid as error:
            raise BadValue(error.message) from None

    def _either(self, node: Node, kinds: tuple[Any, ...], key: str) -> Any:
        if _is_null(node) and types.NoneType in kinds:
            return None
        choices = [kind for kind in kinds if kind is not types.NoneType]
        choices = [kind for kind in choices if isinstance(node, _shape(kind)) or hasattr(kind, "parse")] or choices
        for kind in choices[:-1]:
            with suppress(ValueError):
                return self._value(node, kind, key)
        return self._value(node, choices[-1], key)

    def _struct(self, node: Node, kind: Any, key: str) -> Any:
        kind = kind.with_sections() if issubclass(kind, SettingsFile) else kind
        entries = self._entries(node, key, _example(kind))
        kind = self._variants[kind](entries) if kind in self._variants else kind
        fields, values = _fields(kind), {}
        for name, (name_node, value, inner) in entries.items():
            if name not in fields:
                unknown = Message("Unknown key.{hint}", hint=suggestion(name, fields))
                if _is_null(value) and (name[:1].isdigit() or (getattr(node, "flow_style", False) and not value.value)):
                    unknown = _COMMA_IN_VALUE
                raise self._broken(name_node, inner, getattr(kind, "moved", {}).get(name, unknown))
            if not _is_null(value) or types.NoneType in plain_types(fields[name].type):
                values[fields[name].name] = self.read(value, fields[name].type, inner)
        if missing := [name for name in _required(kind) if fields[name].name not in values]:
            raise BadValue("{key!r} is missing.", key=missing[0])
        return kind(**values)

    def _entries(self, node: Node, key: str, example: str = "`name: value`") -> dict[str, tuple[Node, Node, str]]:
        """A mapping's entries by name, each as the name's node, the value's node and the full key."""
        if _is_null(node):
            return {}
        if not isinstance(node, MappingNode):
            raise BadValue("Expected keys with values, like {example}.", example=example)
        if not all(isinstance(name, ScalarNode) for name, _ in node.value):
            raise BadValue("Expected a name before each colon. If this is text, put it in quotes.")
        merged: dict[str, tuple[Node, Node, str]] = {}
        own = {}
        for name, value in node.value:
            _join_halves(name)
            inner = f"{key}.{name.value}" if key else name.value
            if name.value in own:
                raise self._broken(name, inner, Message("This key appears twice. Keep one."))
            if name.value == "<<":
                for base in value.value if isinstance(value, SequenceNode) else [value]:
                    self.read(base, Any, inner)  # counts it against the limit
                    merged = self._entries(base, key) | merged
            else:
                own[name.value] = (name, value, inner)
        return merged | own

    def _free(self, node: Node, key: str) -> Any:
        """Read a value that has no schema. A number that would lose digits, such as 007 or 1.10, stays text."""
        if not isinstance(node, ScalarNode):
            return self._value(node, dict[str, Any] if isinstance(node, MappingNode) else list[Any], key)
        tag = str(node.tag).rpartition(":")[2]
        if tag in ("null", "bool"):
            return _TRUTH.get(node.value.lower())
        if tag in ("int", "float"):
            with suppress(ValueError):
                if str(number := json.loads(node.value)) == node.value:
                    return number
        return node.value


def _scalar(text: str, kind: Any) -> Any:
    if kind is bool:
        if text.lower() not in _TRUTH:
            raise BadValue("Expected true or false, not {text!r}.", text=text)
        return _TRUTH[text.lower()]
    if typing.get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in typing.get_args(kind)}
        if text.lower() not in choices:
            raise BadValue("{text!r} is not a choice here.{hint}", text=text, hint=suggestion(text, choices))
        return choices[text.lower()]
    try:
        return msgspec.convert(text, kind, strict=False)
    except msgspec.ValidationError as error:
        described = next((meta.description for meta in getattr(kind, "__metadata__", ()) if meta.description), None)
        if described:
            raise BadValue("Expected {wanted}, not {text!r}.", wanted=Message(described), text=text) from None
        reason = str(error).removesuffix(", got `str`").replace("`", "")
        reason = reason.replace("Expected int", "Expected a whole number")
        raise BadValue("{reason}, not {text!r}.", reason=reason, text=text) from None
