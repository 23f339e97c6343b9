"""Finds the texts that people read, in the Python source, the templates and the manifests."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2
from jinja2 import nodes

from kitewell.core.config.robots import Input
from kitewell.core.languages import CATALOGUES, words
from kitewell.core.objects import count_by_kind
from kitewell.features.robots.forms import sentence_case

SOURCE = CATALOGUES.parent
_ENGLISH_ONLY = re.compile(
    r"(commands?|terminal|testing|cli)\.py$|/migrations/|^desktop/|^interfaces/(api|cli|tray)/"
    r"|^app/(restore|up|offline|listening|embedded)\.py|^features/mail/sign_in\.py|^features/backup/(encryption|restor)"
    r"|^features/device/tray|^features/documents/uploading"
)
"""Only the terminal, the tray or the API can show their texts."""
_WITHOUT_STATES = re.compile(
    r"formats/(?!document_types)|steps/|app/|core/(robots/|config/(fields|project)|languages|messages)"
)
"""No page names the values of their `Literal` types."""
_TEXT_ARGUMENTS: dict[str, tuple[int | str, ...]] = {
    **dict.fromkeys(("Message", "Decline", "Advice", "marked", "hint", "translated", "_", "rich"), (0, "text")),
    **dict.fromkeys(("unless_stopped", "unless_halted"), (0, 1)),
    "done": (0,),
    "_done": (1,),
    "action": (2, "notice"),
    "Result": (1,),
    "FieldError": (1,),
    "Field": (1, 2, 4, "label", "hint", "choices"),
    "replace": ("label", "hint", "choices"),
    "EntryForm": ("title", "purpose"),
}
"""The arguments of each call that are texts for people. So is the first one of each of Kitewell's errors."""
_CODE_ARGUMENTS: dict[str, tuple[int | str, ...]] = {
    "Kind": (0, "name"),
    "EntryForm": ("noun",),
    "codes": (0,),
    "record": (1, 2, 3, 4),
    "note": (2,),
}


class Text(NamedTuple):
    english: str
    plural: str | None = None
    is_code: bool = False
    """Whether it is the name of a state, a kind or a setting."""


def texts() -> Iterator[tuple[str, Text]]:
    """Each text with its file, in a stable order."""
    files = {path.relative_to(SOURCE).as_posix(): path for path in sorted(SOURCE.rglob("*.*"))}
    trees = {name: ast.parse(path.read_bytes()) for name, path in files.items() if path.suffix == ".py"}
    calls = dict.fromkeys(_errors(list(trees.values())), (0,)) | _TEXT_ARGUMENTS
    for name, path in files.items():
        found: Iterator[Text] = iter(())
        if path.suffix == ".html":
            found = _in_template(path)
        elif path.name == "manifest.json":
            found = _in_manifest(json.loads(path.read_bytes()))
        elif name in trees and not _ENGLISH_ONLY.search(name):
            found = _Module(name, trees[name]).texts(calls)
        yield from ((name, text) for text in found if re.search(r"[A-Za-z]", re.sub(r"\{.*?\}", "", text.english)))


def _errors(trees: list[ast.Module]) -> set[str]:
    classes = [node for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    errors = {each.name for each in classes if each.bases and "self.message = " in ast.unparse(each)}
    while more := {each.name for each in classes if errors & set(map(_name, each.bases))} - errors:
        errors |= more
    return errors


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _code(code: str) -> Text:
    return Text(words(code), is_code=True)


class _Module:
    def __init__(self, name: str, tree: ast.Module) -> None:
        self._name, self._nodes = name, list(ast.walk(tree))
        self._nodes.sort(key=lambda node: (getattr(node, "lineno", 0), getattr(node, "col_offset", 0)))
        self._parents = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}
        self._assigned: dict[tuple[ast.AST, str], list[ast.expr]] = {}
        for node in self._nodes:
            if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                pairs = [(target, node.value)]
                if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                    pairs = list(zip(target.elts, node.value.elts, strict=False))
                for each, value in pairs:
                    self._assigned.setdefault((self._scopes(node)[0], _name(each)), []).append(value)

    def texts(self, calls: dict[str, tuple[int | str, ...]]) -> Iterator[Text]:
        has_states = not _WITHOUT_STATES.match(self._name)
        for node in self._nodes:
            if isinstance(node, ast.Call):
                yield from self._in_call(node, calls)
            elif isinstance(node, ast.ClassDef):
                yield from self._in_class(node)
            elif isinstance(node, ast.Subscript) and _name(node.value) == "Literal" and has_states:
                is_local = not isinstance(self._scopes(node)[0], ast.Module)
                yield from map(_code, () if is_local else self._strings(node.slice))

    def _in_call(self, call: ast.Call, calls: dict[str, tuple[int | str, ...]]) -> Iterator[Text]:
        name = _name(call.func)
        given = dict(enumerate(call.args)) | {each.arg: each.value for each in call.keywords}
        if name == "plural" and len(call.args) == 3:
            yield from map(Text, self._strings(call.args[1]), self._strings(call.args[2]))
        if name == "Kind":
            for kind in self._strings(given.get(0) or given.get("name")):
                counted = count_by_kind({kind: 2}).arguments["part0"]
                yield Text(counted.text, counted.plural_text)
        for place in calls.get(name, ()):
            yield from map(Text, self._strings(given.get(place)))
        for place in _CODE_ARGUMENTS.get(name, ()):
            yield from (
                _code(code)
                for listed in self._strings(given.get(place))
                for code in (listed.split() if name == "codes" else [listed])
            )

    def _in_class(self, node: ast.ClassDef) -> Iterator[Text]:
        bases = set(map(_name, node.bases))
        for each in node.body:
            if isinstance(each, ast.AnnAssign) and "Options" in bases:
                yield _code(_name(each.target))
            elif isinstance(each, ast.Assign) and "StrEnum" in bases:
                yield _code(_name(each.targets[0]).lower())
            elif isinstance(each, ast.AnnAssign) and _name(each.target) == "title":  # of a kind of step
                yield from map(Text, self._strings(each.value))

    def _strings(self, node: ast.expr | None, depth: int = 0) -> Iterator[str]:
        """The literals that an expression can stand for."""
        inner: list[ast.expr] = []
        match node:
            case ast.Constant(value=str() as text):
                yield text
            case ast.IfExp():
                inner = [node.body, node.orelse]
            case ast.BoolOp() | ast.Dict():
                inner = node.values
            case ast.Tuple():
                inner = node.elts
            case ast.BinOp(op=ast.BitOr()):
                inner = [node.left, node.right]
            case ast.Subscript(value=table) | ast.Call(func=ast.Attribute(value=table, attr="get")):
                inner = [table]
            case ast.Name() if depth < 6:
                keys = ((scope, node.id) for scope in self._scopes(node))
                inner = next((self._assigned[key] for key in keys if key in self._assigned), [])
        for each in inner:
            yield from self._strings(each, depth + 1)

    def _scopes(self, node: ast.AST) -> list[ast.AST]:
        """The functions around a node from the inside out, and then the module."""
        parent = self._parents.get(node)
        if parent is None:
            return []
        is_scope = isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef | ast.Module)
        return [parent, *self._scopes(parent)] if is_scope else self._scopes(parent)


def _in_template(path: Path) -> Iterator[Text]:
    for call in jinja2.Environment().parse(path.read_text("utf-8")).find_all(nodes.Call):
        name = call.node.name if isinstance(call.node, nodes.Name) else ""
        if name == "plural":
            yield from map(Text, _literals(call.args[1]), _literals(call.args[2]))
        elif name in ("_", "rich", "Message", "Advice"):
            yield from map(Text, _literals(call.args[0]))


def _literals(node: nodes.Node | None) -> list[str]:
    if isinstance(node, nodes.CondExpr):
        return _literals(node.expr1) + _literals(node.expr2)
    return [node.value] if isinstance(node, nodes.Const) else []


def _in_manifest(manifest: dict) -> Iterator[Text]:
    yield from (Text(entry.get("label", "")) for entry in manifest.get("navigation", []))
    yield from (Text(event["about"]) for event in manifest.get("events", {}).values())
    if "id" in manifest:
        yield from map(Text, [manifest["name"], manifest.get("description", ""), *manifest.get("functions", [])])
        for name, declared in manifest.get("inputs", {}).items():
            yield _code(name)
            yield Text(sentence_case(Input.parse(declared).description))
