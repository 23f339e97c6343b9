"""Changes a user's file on their behalf: it keeps their comments, and never overwrites an edit made meanwhile."""

import hashlib
import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import LiteralScalarString

from kitewell.core.config.comments import with_comments_of
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice
from kitewell_shared.files import write_whole

Keys = tuple[str, ...]
Changes = Mapping[Keys, object]
"""New values by their path of keys. None removes the key."""
Written = dict[Any, Any]
"""A mapping in a file, whose values are written again as they are spelled."""

_SEE_WHERE = Advice("See where", "check", "settings/files")


class _Spelled(str):
    """A scalar kept as it was typed, though it looks like a number, boolean or date.

    Parsing would turn `+4930` into `4930`.
    """

    tag: str


class _Constructor(RoundTripConstructor):
    def construct_spelled(self, node: ScalarNode) -> _Spelled:
        spelled = _Spelled(node.value)
        spelled.tag = str(node.tag)
        return spelled


class _Representer(RoundTripRepresenter):
    def represent_spelled(self, spelled: _Spelled) -> ScalarNode:
        return self.represent_scalar(spelled.tag, str(spelled))


for _kind in ("bool", "int", "float", "timestamp"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_kind}", _Constructor.construct_spelled)
_Representer.add_representer(_Spelled, _Representer.represent_spelled)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Constructor, yaml.Representer, yaml.preserve_quotes, yaml.width = _Constructor, _Representer, True, 4096
    yaml.composer.warn_double_anchors = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def current(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def version_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def loaded(content: bytes) -> Written:
    try:
        root = _yaml().load(_text(content))
    except (YAMLError, UnicodeDecodeError):
        raise Invalid("The file is not valid YAML in UTF-8. Mend it first.", advice=_SEE_WHERE) from None
    if not isinstance(root, dict | None):
        raise Invalid("The file does not hold keys with values. Mend it first.", advice=_SEE_WHERE)
    return CommentedMap() if root is None else root


def edited(content: bytes, changes: Changes) -> bytes:
    root = loaded(content)
    for keys, value in changes.items():
        _set(root, keys, value)
    return _dumped(root, content)


def with_list_revised(content: bytes, path: Sequence[str | int], revise: Callable[[list[Written]], None]) -> bytes:
    """The file after `revise` has changed the list at a path such as `["steps", 2, "steps"]`."""
    root = loaded(content)
    _revise(root, path, revise)
    return _dumped(root, content)


def _revise(mapping: Written, path: Sequence[Any], revise: Callable[[list[Written]], None]) -> None:
    """A single item counts as a list of one, and a missing key as an empty list."""
    key, *inside = path
    before = mapping.get(key)
    items = list(before) if isinstance(before, list) else [] if before is None else [before]
    if inside:
        items[inside[0]] = changed(items[inside[0]], {})
        _revise(items[inside[0]], inside[1:], revise)
    else:
        revise(items)
    mapping[key] = CommentedSeq(items)
    if isinstance(before, CommentedSeq) and before.fa.flow_style():
        mapping[key].fa.set_flow_style()
    if not items:
        del mapping[key]


def changed(mapping: Written, changes: Changes) -> Written:
    """A changed copy of the mapping. The original stays, since a YAML alias may refer to it from elsewhere."""
    copy = CommentedMap(mapping.items())
    if isinstance(mapping, CommentedMap) and mapping.fa.flow_style():
        copy.fa.set_flow_style()
    for keys, value in changes.items():
        _set(copy, keys, value)
    return copy


def save(path: Path, content: bytes, version: str) -> None:
    """Write the file, if it still is the `version` that was read."""
    if version_of(current(path)) != version:
        raise Conflict("{path} was changed meanwhile. Load it again, and repeat your change.", path=path.name)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path.resolve(), content, mode=path.stat().st_mode & 0o777 if path.exists() else 0o644)


def _text(content: bytes) -> str:
    return io.StringIO(content.decode("utf-8-sig"), newline=None).read()


def _dumped(root: Written, before: bytes) -> bytes:
    out = io.StringIO()
    if root:
        _yaml().dump(root, out)
    return with_line_ends_of(before, with_comments_of(_text(before), out.getvalue()))


def with_line_ends_of(before: bytes, text: str) -> bytes:
    return text.replace("\r\n", "\n").replace("\n", "\r\n" if b"\r\n" in before else "\n").encode()


def _set(mapping: Written, keys: Keys, value: object) -> None:
    key = next((own for own in mapping if str(own) == keys[0]), keys[0])
    before = mapping.get(key)
    if keys[1:]:
        if isinstance(before, dict) or value is not None:
            mapping[key] = changed(before if isinstance(before, dict) else {}, {keys[1:]: value})
    elif value is None:
        mapping.pop(key, None)
    elif isinstance(value, dict) and isinstance(before, dict):  # key by key, so that comments stay
        mapping[key] = changed(before, {(name,): value.get(name) for name in [*map(str, before), *value]})
    elif before != value:
        mapping[key] = LiteralScalarString(value) if isinstance(value, str) and _reads_as_block(value) else value


def _reads_as_block(text: str) -> bool:
    return "\n" in text and not text[0].isspace() and text.replace("\n", "").replace("\t", "").isprintable()
