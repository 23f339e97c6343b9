"""The manual's examples are valid, its links lead somewhere, and its generated pages are current."""

import importlib
import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import click
import pytest

import kitewell.cli
import kitewell_gateway.cli
from kitewell.core.config.device import DeviceSettings
from kitewell.core.config.reading import read_settings
from kitewell.core.engine.catalog import read_file
from kitewell.features.issuing.drafts import Draft
from kitewell.interfaces.api.endpoints import all_endpoints, known_scopes
from kitewell.interfaces.routing import pattern

ROOT = Path(__file__).parent.parent
COMMANDS = {"kitewell": kitewell.cli.main, "kitewell-gateway": kitewell_gateway.cli.main}
each_page = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def spans(page):
    return re.findall(r"`([^`\n]+)`", page.read_text("utf-8"))


def commands_in_tables(page):
    """A table headed `kitewell hook …` has the rest of a command in each row."""
    for start, rows in re.findall(r"^\| `([^`]*) …` \|.*\n((?:\|.*\n)+)", page.read_text("utf-8"), re.M):
        start = start if start.startswith("kitewell") else f"kitewell-gateway {start}"
        yield from (f"{start} {rest}" for rest in re.findall(r"^\| `([^`]*)`", rows.replace("\\|", " "), re.M))


@each_page
def test_every_example_is_of_a_kind_that_is_checked_here(page):
    kinds = re.findall(r"^```(.*)", page.read_text("utf-8"), re.M)[::2]
    assert set(kinds) <= {"yaml", "json", "python", "sh", "console", "text", ""}


@each_page
def test_every_json_example_parses(page):
    for block in blocks(page, "json"):
        assert json.loads(block)


@each_page
def test_every_shell_example_parses(page):
    subprocess.run(["sh", "-n"], input="".join(blocks(page, "sh")).encode(), check=True)


def test_the_example_robot_passes_the_example_test(tmp_path):
    page = ROOT / "docs" / "robots.md"
    for name, text in zip(
        ("manifest.json", "robot.py", "test_robot.py"), blocks(page, "json") + blocks(page, "python"), strict=True
    ):
        (tmp_path / name).write_text(text)
    runpy.run_path(str(tmp_path / "test_robot.py"))["test_a_note_gets_a_task"]()


@each_page
def test_every_yaml_example_loads_as_the_file_that_it_names(page):
    for block in blocks(page, "yaml"):
        before, *parts = re.split(r"^# (\S+\.yaml)\b.*\n", block, flags=re.M)
        assert parts and not before, f"an example names no file:\n{block}"
        for name, text in zip(parts[::2], parts[1::2], strict=True):
            if name == "device.yaml":
                read_settings(text.encode(), DeviceSettings, name)
            elif name == "invoice.yaml":
                assert read_settings(text.encode(), Draft, name).lines
            else:
                read_file(name, text.encode())


@each_page
def test_every_python_example_compiles_and_imports_what_exists(page):
    for block in blocks(page, "python"):
        compile(block, page.name, "exec")
        for module, names in re.findall(r"^from (kitewell\S*) import (.*)", block, re.M):
            assert all(hasattr(importlib.import_module(module), name) for name in names.split(", "))


@each_page
def test_every_command_and_option_exists(page):
    lines = [*(span for span in spans(page) if span.startswith("kitewell")), *commands_in_tables(page)]
    lines += [line for block in blocks(page, "(?:sh|console)") for line in re.findall(r"\bkitewell\S* [a-z].*", block)]
    for line in lines:
        program, *words = shlex.split(re.split(r" [|#>&]|[)'\"]|\\$", line)[0])
        if command := COMMANDS.get(program):
            while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
                command = command.get_command(click.Context(command), words.pop(0))
                assert command, f"no such command: {line}"
            commands = [command, *getattr(command, "commands", {}).values()]
            options = {name for each in commands for p in each.params for name in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"--[a-z][a-z-]*", " ".join(words))) <= {*options, "--help"}, line


@each_page
def test_every_route_exists(page):
    for method, path in re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (?:/api/v1)?(/[^`? ]*)", page.read_text("utf-8")):
        assert any(route.method == method and pattern(route.path).fullmatch(path) for route in all_endpoints()), path


def test_the_table_of_scopes_is_complete():
    cells = re.findall(r"^\| (.*?) \|", (ROOT / "docs" / "api.md").read_text("utf-8"), re.M)
    listed = set(re.findall(r"`([a-z]+[.:][a-z]+)`", " ".join(cells)))
    assert listed == known_scopes()


@each_page
def test_every_script_and_test_that_is_named_exists(page):
    text = page.read_text("utf-8")
    files = re.findall(r"(?<![\w/])(?:scripts|tests)/[\w/*-]+(?:\.\w+)?", text)
    files += [f"{module.replace('.', '/')}.py" for module in re.findall(r"-m (scripts\.[\w.]+\w)", text)]
    assert [file for file in files if not any(ROOT.glob(file)) and not (ROOT / file).with_suffix("").exists()] == []


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_generated_pages_are_current():
    for page, text in runpy.run_path(str(ROOT / "scripts" / "catalogue.py"))["pages"]().items():
        assert (ROOT / "docs" / page).read_text("utf-8") == text, "run scripts/catalogue.py"
