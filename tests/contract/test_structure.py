"""Rules of the architecture that import-linter cannot hold. Each test lists the places that break its rule."""

import ast
import importlib
import re
import subprocess
import sys
from functools import cache

import pytest
from click.testing import CliRunner

from kitewell.cli import main
from kitewell.core import errors
from kitewell.core.config.reading import read_settings
from kitewell.core.config.robots import Manifest
from kitewell.core.engine.catalog import _built_in_robots
from kitewell.core.features import ExtensionPoint, features
from kitewell.core.operations import declared_in
from kitewell.core.robots.host import callable_modules
from kitewell.interfaces.api.endpoints import all_endpoints
from kitewell.interfaces.api.openapi import document
from kitewell.interfaces.routing import first_word
from tests.support.operations import SOURCE, all_operations, module_name

FILES = [file for file in sorted(SOURCE.rglob("*.py")) if "migrations" not in file.parts]
HEAVY = ("aiohttp", "aiosqlite", "asyncio", "cryptography", "jinja2", "ruamel.yaml")


def place(file, line):
    return f"{file.relative_to(SOURCE)}:{line}"


@cache
def text_of(file):
    return file.read_text("utf-8")


def matches(pattern, files):
    texts = ((file, text_of(file)) for file in files)
    return [place(f, text.count("\n", 0, m.start()) + 1) for f, text in texts for m in re.finditer(pattern, text)]


def heavy_imports(*modules):
    code = f"import sys, {', '.join(modules)}; print(*(name for name in {HEAVY} if name in sys.modules))"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()


def test_the_manifests_lead_to_every_route():
    declared = {(route.method, route.path) for each in all_operations() for route in each.routes}
    assert {(each.method, each.route.path) for each in all_endpoints()} == declared
    for feature in features().values():
        for name, words in feature.operations.items():
            routes = [route for each in declared_in(feature.module(name)) for route in each.routes]
            assert set(words) == {first_word(route.path) for route in routes}, f"{feature.name}.{name}"


def test_robots_can_name_exactly_the_modules_that_have_operations_for_them():
    assert callable_modules() == {each.function.__module__ for each in all_operations() if each.robots}


def test_every_extension_exists():
    for feature in features().values():
        for point, added in feature.extends.items():
            assert all(ExtensionPoint(point)[key] is not None for key in added)


def test_no_schema_of_the_api_is_named_for_a_module():
    """That happens when two records share a name."""
    assert [name for name in document()["components"]["schemas"] if "." in name] == []


def test_only_the_core_touches_the_runs_table():
    assert matches(r"\b(agent_runs|run_steps)\b", (f for f in FILES if f.relative_to(SOURCE).parts[0] != "core")) == []


def test_a_feature_uses_only_tables_and_templates_of_the_features_that_it_declares():
    """The core and the interfaces declare none."""
    found, uses = [], []
    folders = {each.folder: each.name for each in features().values()} | dict.fromkeys(
        (SOURCE / "core", SOURCE / "interfaces")
    )
    for folder, owner in folders.items():
        for file in (*folder.rglob("*.py"), *folder.rglob("*.html")):
            named = re.findall(
                r"(?:FROM|JOIN|INTO|UPDATE) (\w+)|(?:import|from|include|extends) .(\w+\.html)", text_of(file)
            )
            uses += [(owner, table or template, f"{file}: {table or template}") for table, template in named]
    for name, feature in features().items():
        schema = "".join(file.read_text("utf-8") for file in feature.folder.glob("migrations/*/*.sql"))
        tables = set(re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", schema)) - {"past_pauses"}  # it is the core's
        templates = [file.name for file in feature.folder.glob("templates/*.html")]
        others = {each.name for each in features().values() if name not in (each.name, *each.depends_on)}
        found += [at for owner, used, at in uses if owner in (*others, None) and used in (*tables, *templates)]
    assert found == []


def test_every_insert_names_its_columns():
    assert matches(r"\bINTO \w+[\s\"']+(VALUES|SELECT)", FILES) == []


def test_pages_reach_the_project_only_through_operations():
    assert matches(r"visit\._?(project|device)\b", [*FILES, *SOURCE.rglob("*.html")]) == []


def test_robots_name_no_operation_by_a_string():
    assert matches(r"\.(ask|stage)\(\s*\"", FILES) == []


def test_a_messages_text_is_a_literal_and_names_no_command():
    """Arguments stay apart so that the text can be translated. A command goes into the message's advice."""
    for file in FILES:
        if "Error" in (text := file.read_text("utf-8")) and re.search(r"^class \w+\(KitewellError", text, re.M):
            importlib.import_module(module_name(file))
    kinds, names = [errors.KitewellError], {"Message", "Advice", "Decline"}
    for kind in kinds:
        kinds += kind.__subclasses__()
        names.add(kind.__name__)
    found = []
    for file in FILES:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names and node.args:
                text = node.args[0]
                if isinstance(text, ast.JoinedStr | ast.BinOp) or "`kitewell " in str(getattr(text, "value", "")):
                    found.append(place(file, node.lineno))
    assert found == []


def test_settings_are_refused_with_a_message():
    """`BadValue` keeps the arguments apart. The readers of file formats raise ValueError as their libraries do."""
    assert matches(r"\b(raise|return) ValueError\b", (f for f in FILES if SOURCE / "formats" not in f.parents)) == []


def test_no_code_compares_the_words_for_an_automatic_mail():
    assert matches(r"\.automatic (==|!=|in|not in) ", FILES) == []


def test_the_console_names_a_command_only_where_it_has_no_form():
    files = [*SOURCE.glob("features/*/robots/*/manifest.json"), *SOURCE.rglob("*.html")]
    named = {name for file in files for name in re.findall(r"[`>]kitewell ([a-z ]*[a-z])", file.read_text("utf-8"))}
    assert named <= {"open", "mail login", "calendar subscribe"}


@pytest.mark.parametrize("kind", ["sdk", "robots", "commands"])
def test_workers_and_commands_start_without_the_bridges_libraries(kind):
    files = {"sdk": SOURCE.glob("sdk/*.py"), "robots": SOURCE.glob("features/*/robots/*/robot.py"), "commands": ()}
    modules = set(map(module_name, files[kind]))
    if kind == "commands":
        modules = {each.function.__module__ for each in all_operations() if each.command}
        for feature in features().values():
            entries = feature.commands.values()
            modules |= {f"kitewell.features.{feature.name}.{each['module']}" for each in entries if "module" in each}
    allowed = {"jinja2"} if kind == "robots" else set()  # two robots fill in templates
    if set(heavy_imports(*modules)) - allowed:
        assert [module for module in sorted(modules) if set(heavy_imports(module)) - allowed] == []


def test_the_manifests_lead_to_every_declared_command():
    for words in (each.command.words.split() for each in all_operations() if each.command):
        assert CliRunner().invoke(main, [*words, "--help"]).exit_code == 0, words


def test_the_help_of_every_command_starts_without_the_bridges_libraries():
    code = (
        "import sys; from click.testing import CliRunner; from kitewell.cli import main\n"
        "for name in sys.argv[1:]: assert CliRunner().invoke(main, [name, '--help']).exit_code == 0\n"
        f"print(*(name for name in {HEAVY} if name in sys.modules))"
    )
    names = [name for feature in features().values() for name in feature.commands]
    assert subprocess.run([sys.executable, "-c", code, *names], capture_output=True, check=True).stdout.split() == []


def test_the_built_in_robots_manifests_read_as_a_users_would():
    for robot in _built_in_robots().values():
        assert read_settings((robot.folder / "manifest.json").read_bytes(), Manifest, "manifest.json") == robot.manifest
