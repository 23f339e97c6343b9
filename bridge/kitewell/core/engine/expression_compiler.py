"""Compiles an expression with Jinja, after cutting its syntax tree down to what can only read data.

Each path and each operator becomes a call of one of our functions. So no attribute of a Python object can be reached,
a missing name is an error, and text that holds a number compares as that number.
"""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from jinja2 import StrictUndefined, TemplateError, TemplateSyntaxError, nodes
from jinja2.environment import TemplateExpression
from jinja2.parser import Parser
from jinja2.sandbox import SandboxedEnvironment

from kitewell.core.engine import expression_functions as functions
from kitewell.core.engine.expressions import STRING, Expression
from kitewell.core.engine.references import ROOTS, NoValue, Scope, look_up, structured
from kitewell.core.errors import BadValue, KitewellError
from kitewell.core.messages import Message, suggestion

MAX_LENGTH = 4000
_TOKENS = re.compile(
    rf"({STRING})|(?<![\w.])(\d+\.\d+)\b|\.(\w[\w-]*)|(=~|[‘’“”„]|&&|\|\||!(?!=)|===?=|(?<![=!<>])=(?!=)|\?|:-)"
)
_FOREIGN_OPERATORS = {
    "&&": Message("Write `and` in place of `&&`."),
    "||": Message("Write `or` in place of `||`. For a default, write `| default('text')`."),
    "=~": Message("Test a pattern with `is like 'v*'`."),
    **dict.fromkeys("‘’“”„", Message("Use straight quotes: ' or \".")),
    "!": Message("Write `not` in place of `!`."),
    "===": Message("Write `==` to compare."),
    "=": Message("Write `==` to compare."),
    "?": Message("Write `a if test else b` to choose, and `| default('text')` for a default."),
    ":-": Message("For a default, write `| default('text')`."),
}
_CONSTANTS = {"null": None, "NULL": None, "TRUE": True, "FALSE": False}


class _Environment(SandboxedEnvironment):
    def getitem(self, obj: Any, argument: Any) -> Any:
        """Only a value's own fields count. `map` and `selectattr` come here too."""
        if type(obj) is dict and type(value := obj.get(argument)) in (str, int):  # the usual case in a long list
            return value
        try:
            return look_up(obj, ["", argument], "An item")
        except NoValue as missing:
            return self.undefined(str(missing))


_JINJA = _Environment(undefined=StrictUndefined, optimized=False)


def _read(scope: Scope, optional: bool, *path: Any) -> Any:
    try:
        value = look_up(scope(path[0]), path, ".".join(map(str, path)), explain=not optional)
    except NoValue:
        if optional:
            return StrictUndefined()
        raise
    is_output = path[0] == "steps" and path[2:] == ("output",)
    return structured(value) if is_output else value


_JINJA.globals = {}
_JINJA.filters = {**functions.FILTERS, **functions.OPERATORS, "_read": _read}
_JINJA.tests = dict(functions.TESTS)


def compile_expression(source: str) -> Expression:
    if not source or len(source) > MAX_LENGTH:
        raise BadValue("An expression has between 1 and {limit:,} characters.", limit=MAX_LENGTH)
    rewriter = _Rewriter()
    try:
        parser = Parser(_JINJA, _TOKENS.sub(_respelled, source), state="variable")
        tree = parser.parse_expression()
        if not parser.stream.eos:
            raise _unexpected(source, str(parser.stream.current.value))
        body: list[nodes.Node] = [nodes.Assign(nodes.Name("result", "store"), rewriter.rewrite(tree), lineno=1)]
        template = nodes.Template(body, lineno=1).set_lineno(1).set_environment(_JINJA)
        function = TemplateExpression(_JINJA.from_string(template), undefined_to_none=False)  # type: ignore[arg-type]
    except TemplateSyntaxError as error:
        reason = (error.message or "").replace("end of template", "end").replace("end of print statement", "end")
        raise _foreign(source) or BadValue(
            "The expression cannot be read: {reason}.", reason=reason.rstrip(".")
        ) from None
    except (RecursionError, SyntaxError, MemoryError):  # Python's own compiler limits nesting
        raise BadValue("The expression is nested too deeply.") from None
    optional = frozenset(rewriter.paths) - rewriter.required
    return Expression(partial(_evaluate, function, source), tuple(rewriter.paths), optional, tuple(rewriter.compared))


def _respelled(match: re.Match[str]) -> str:
    """Write `.step-1` as `['step-1']`: a name may hold a hyphen or begin with a digit."""
    return f"[{match[3]!r}]" if match[3] else match[0]


def _foreign(source: str) -> BadValue | None:
    """The error for an operator from another language."""
    found = next(filter(None, (match[4] for match in _TOKENS.finditer(source))), "")
    return BadValue(_FOREIGN_OPERATORS[found]) if found in _FOREIGN_OPERATORS else None


def _unexpected(source: str, token: str) -> BadValue:
    if token.lower() in ("and", "or", "not", "in", "is", "if") and not token.islower():
        return BadValue("Write `{word}` in lower case.", word=token.lower())
    return _foreign(source) or BadValue("{token!r} is unexpected here. Put text in quotes.", token=token)


def _evaluate(function: Callable[..., Any], source: str, scope: Scope) -> Any:
    functions.begin()
    try:
        return functions.plain(function(scope=scope))
    except (TemplateError, TypeError, ValueError, ArithmeticError, AttributeError, RecursionError) as error:
        reason = str(error).rstrip(".") if isinstance(error, TemplateError) else type(error).__name__
        raise KitewellError("`{source}` does not fit its values: {reason}.", source=source, reason=reason) from None


def _call(name: str, first: nodes.Expr, *others: nodes.Expr) -> nodes.Expr:
    return nodes.Filter(first, name, list(others), [], None, None)


class _Rewriter:
    def __init__(self) -> None:
        self.paths: list[tuple[str, ...]] = []
        self.required: set[tuple[str, ...]] = set()
        self.compared: list[tuple[tuple[str, ...], Any]] = []

    def rewrite(self, node: Any, optional: bool = False) -> Any:
        """`optional` is set for a value that is given a default, or is tested with `is defined`."""
        rewrite = self.rewrite
        match node:
            case nodes.Const(value=math.inf):
                raise BadValue("A number in the expression is too large.")
            case None | nodes.Const():
                return node
            case nodes.Name() if node.name in _CONSTANTS:
                return nodes.Const(_CONSTANTS[node.name])
            case nodes.Getitem(arg=nodes.Slice() as part):
                bounds = (rewrite(bound) or nodes.Const(None) for bound in (part.start, part.stop, part.step))
                return _call("_slice", rewrite(node.node), *bounds)
            case nodes.Name() | nodes.Getitem():
                return self._path(node, optional)
            case nodes.List() | nodes.Tuple():
                return nodes.List([rewrite(item) for item in node.items])
            case nodes.Dict():
                return nodes.Dict([nodes.Pair(rewrite(pair.key), rewrite(pair.value)) for pair in node.items])
            case nodes.Or(left=nodes.Compare(), right=nodes.Const(value=str())):
                raise BadValue("`a == 'x' or 'y'` is always true. Write `a in ['x', 'y']`.")
            case nodes.And() | nodes.Or():
                return type(node)(self._operand(node.left), rewrite(node.right))
            case nodes.Not():
                return nodes.Not(self._operand(node.node))
            case nodes.CondExpr():
                otherwise = rewrite(node.expr2) or nodes.Const(None)
                return nodes.CondExpr(self._operand(node.test), rewrite(node.expr1), otherwise)
            case nodes.Compare():
                self._note_comparison(node)
                others = (part for each in node.ops for part in (nodes.Const(each.op), rewrite(each.expr)))
                return _call("_compare", rewrite(node.expr), *others)
            case nodes.Neg() | nodes.Pos():
                return _call("_calculate", nodes.Const(0), nodes.Const(node.operator), rewrite(node.node))
            case nodes.Add() | nodes.Sub() | nodes.Mul() | nodes.Div() | nodes.FloorDiv() | nodes.Mod():
                return _call("_calculate", rewrite(node.left), nodes.Const(node.operator), rewrite(node.right))
            case nodes.Concat():
                return _call("join", nodes.List([rewrite(part) for part in node.nodes]))
            case nodes.Filter() | nodes.Test() if not (node.dyn_args or node.dyn_kwargs):
                return self._applied(node)
            case nodes.Call(node=nodes.Name(name="always" | "failure" | "success" | "cancelled")):
                raise BadValue("A step runs only if those before it have passed. Use `on_failure` or `finally`.")
            case nodes.Call():
                raise BadValue(
                    "An expression calls no functions. Use `in`, a pattern as in `event.ref is like 'refs/tags/*'`,"
                    " or a filter as in `event.title | lower`."
                )
        raise BadValue("An expression can compare, combine and calculate with + - * / // and %, but not this.")

    def _note_comparison(self, node: nodes.Compare) -> None:
        first, keys, subject = node.ops[0], list[str](), node.expr
        while isinstance(subject, nodes.Getitem) and isinstance(key := subject.arg, nodes.Const):
            keys.insert(0, str(key.value))
            subject = subject.node
        values = getattr(first.expr, "items", ()) if first.op in ("in", "notin") else [first.expr]
        if isinstance(subject, nodes.Name) and first.op in ("eq", "ne", "in", "notin"):
            self.compared += [((subject.name, *keys), each.value) for each in values if isinstance(each, nodes.Const)]

    def _operand(self, node: nodes.Expr) -> nodes.Expr:
        return _call("_operand", self.rewrite(node))

    def _applied(self, node: nodes.Filter | nodes.Test) -> nodes.Expr:
        if isinstance(node, nodes.Filter) and node.name not in functions.FILTERS:
            hint = suggestion(node.name, functions.FILTERS)
            raise BadValue("There is no filter {name!r}.{hint}", name=node.name, hint=hint)
        if isinstance(node, nodes.Test) and node.name not in functions.TESTS:
            hint = suggestion(node.name, filter(str.isalpha, functions.TESTS))
            raise BadValue("There is no test {name!r}.{hint}", name=node.name, hint=hint)
        if isinstance(node, nodes.Filter) and not functions.takes(
            node.name, len(node.args), [str(k.key) for k in node.kwargs]
        ):
            raise BadValue("The filter {name!r} does not take these arguments.", name=node.name)
        value = self.rewrite(node.node, optional=node.name in ("default", "defined", "undefined"))
        named = [nodes.Keyword(each.key, self.rewrite(each.value)) for each in node.kwargs]
        return type(node)(value, node.name, [self.rewrite(each) for each in node.args], named, None, None)

    def _path(self, node: nodes.Expr, optional: bool) -> nodes.Expr:
        keys: list[nodes.Expr] = []
        while isinstance(node, nodes.Getitem) and not isinstance(node.arg, nodes.Slice):
            keys.insert(0, node.arg)
            node = node.node
        if not isinstance(node, nodes.Name) or node.name in _CONSTANTS:
            value: nodes.Expr = self.rewrite(node)
            for key in keys:
                value = nodes.Getitem(value, self.rewrite(key), "load")
            return value
        if node.name not in ROOTS:
            raise _unknown_name(node.name, is_word=not keys)
        path = [node.name]
        for key in keys:
            if not isinstance(key, nodes.Const):
                break
            path.append(str(key.value))
        self.paths.append(tuple(path))
        if not optional:
            self.required.add(tuple(path))
        root = nodes.Const(node.name)
        return _call("_read", nodes.Name("scope", "load"), nodes.Const(optional), root, *map(self.rewrite, keys))


def _unknown_name(name: str, is_word: bool) -> BadValue:
    if is_word:
        return BadValue("There is no name {name!r}. If it is text, put it in quotes.", name=name)
    return BadValue("There is no name {name!r}.{hint}", name=name, hint=suggestion(name, ROOTS))
