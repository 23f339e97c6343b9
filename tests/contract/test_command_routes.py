"""Hand-written commands name REST routes as strings, which mypy cannot check."""

import ast
import re

from kitewell.interfaces.api.endpoints import all_endpoints
from tests.support.operations import SOURCE

METHODS = {"get": "GET", "pages": "GET", "download": "GET", "post": "POST"}


def pattern_of(node, variables):
    """A regular expression for the paths that an expression can give."""
    match node:
        case ast.Constant(str(text)):
            return re.escape(text)
        case ast.Name(name) if name in variables:
            return variables[name]
        case ast.JoinedStr(parts):
            return "".join(pattern_of(p.value if isinstance(p, ast.FormattedValue) else p, variables) for p in parts)
        case ast.Call(ast.Name("path"), segments):
            return "".join(map(segment_pattern, segments))
    return ".+"


def segment_pattern(node):
    if isinstance(node, ast.Constant):
        return f"/{re.escape(node.value)}"
    return "(/.+)?" if isinstance(node, ast.Starred) else "/[^/]+"


def named_routes(source):
    """The line of each request, with a pattern for its method and path. Any other `path` has to begin some route."""
    variables = {}
    for node in sorted(ast.walk(ast.parse(source)), key=lambda node: getattr(node, "lineno", 0)):
        match node:
            case ast.Assign([ast.Name(name)], value):
                variables[name] = pattern_of(value, variables)
            case ast.Call(ast.Attribute(ast.Name("session"), verb), [route, *_]) if verb in METHODS:
                yield node.lineno, f"{METHODS[verb]} {pattern_of(route, variables)}"
            case ast.Call(ast.Attribute(ast.Name("session"), "call" | "open"), [method, route, *_]):
                yield node.lineno, f"{pattern_of(method, variables)} {pattern_of(route, variables)}"
            case ast.Call(ast.Name("path")):
                yield node.lineno, rf"\w+ {pattern_of(node, variables)}(/.+)?"


def lines_with_unknown_routes(source):
    routes = [f"{each.method} {each.path}" for each in all_endpoints()]
    return sorted({line for line, named in named_routes(source) if not any(re.fullmatch(named, r) for r in routes)})


def test_every_route_that_a_command_names_exists():
    sources = {str(file.relative_to(SOURCE)): file.read_text("utf-8") for file in SOURCE.rglob("*.py")}
    commands = {name: text for name, text in sources.items() if "interfaces.cli.session import" in text}
    assert sum(len(list(named_routes(text))) for text in commands.values()) > 20
    assert [f"{name}:{line}" for name, text in commands.items() for line in lines_with_unknown_routes(text)] == []


def test_a_wrong_path_or_method_is_found():
    lines = [
        'session.get("/taks")',
        'session.call("DELETE", "/status")',
        'session.post(path("runs", id, "cancle"))',
        'route = path("approval", id)',
        'route = path("runs", id); session.get(f"{route}/log")',
        'route = path("runs", id); session.get(f"{route}/logs")',
        'session.post(path("runs", id, "cancel"))',
    ]
    assert lines_with_unknown_routes("\n".join(lines)) == [1, 2, 3, 4, 5]
