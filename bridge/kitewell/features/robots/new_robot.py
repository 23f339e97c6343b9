"""Makes the folder of a new robot, which runs and has a passing test."""

import asyncio
import json
import tempfile
from pathlib import Path

from kitewell.core.config.project_files import MANIFEST
from kitewell.core.config.reading import read_settings
from kitewell.core.config.robots import Manifest
from kitewell.core.errors import Conflict
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import SETTINGS
from kitewell.core.project import OpenProject
from kitewell.core.records import Record

_ROBOT = """from kitewell.sdk import Context, Result


def run(ctx: Context) -> Result:
    who = ctx.inputs.get("who", "world")
    return Result(ok=True, summary=f"{ctx.config['greeting']}, {who}")
"""
_COMMAND = """#!/bin/sh
# Any program can stand here. The inputs are JSON on standard input, and the config is JSON in KITEWELL_CONFIG.
echo "Inputs: $(cat)" >&2
echo '{"ok": true, "summary": "Hello from a command", "produced": []}'
"""
_TEST = """from pathlib import Path

from kitewell.testing import Workbench


def test_it_greets():
    with Workbench(Path(__file__).parent) as bench:
        run = bench.run("{id}", who="Ada")
    assert (run.ok, run.summary) == (True, "{summary}")
"""


class NewRobot(Record, frozen=True):
    id: str
    folder: str
    files: list[str]


@operation(SETTINGS, Route("POST", "/robots", Status(201)))
async def create_robot(
    project: OpenProject, *, id: str, category: str = "processes", command: bool = False
) -> NewRobot:
    """Make a robot's folder: in Python or, with `command`, as a program of its own."""
    words = id.replace("-", " ").replace("_", " ").replace(".", " ").split()
    manifest = {
        "id": id,
        "name": " ".join(words).capitalize() or id,
        "category": category,
        "functions": ["Greets someone"],
        "triggers": ["manual"],
        "inputs": {"who": "string (optional)"},
        "config": {"greeting": "Hello"},
        **({"command": ["./run.sh"]} if command else {}),
    }
    files = {
        MANIFEST: json.dumps(manifest, indent=2) + "\n",
        **({"run.sh": _COMMAND} if command else {"robot.py": _ROBOT}),
        f"test_{'_'.join(words)}.py": _TEST.format(id=id, summary="Hello from a command" if command else "Hello, Ada"),
    }
    read_settings(files[MANIFEST].encode(), Manifest, MANIFEST)  # refuses a wrong id or category
    await project.refresh()
    catalog, folder = project.engine.catalog, project.paths.folder / "robots" / id
    if id in catalog.robots or id in catalog.workflows or folder.exists():
        raise Conflict("The id {id!r} is taken by a robot, a workflow or a folder in robots/. Choose another.", id=id)
    await asyncio.to_thread(_write, folder, files)
    await project.refresh()
    return NewRobot(id, str(folder), list(files))


def _write(folder: Path, files: dict[str, str]) -> None:
    """Write the robot's folder atomically."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as hidden:
        draft = Path(hidden, folder.name)
        draft.mkdir()
        for name, text in files.items():
            (draft / name).touch(0o777 if text.startswith("#!") else 0o666)
            (draft / name).write_text(text, "utf-8")
        draft.rename(folder)
