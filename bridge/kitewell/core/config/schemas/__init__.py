"""The JSON Schemas of the settings files, for editors. `scripts/schemas.py` writes them."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from kitewell.core.config.home import Home

SchemaName = Literal["workflow", "project", "device"]
WORKFLOW_HEADER = b"# yaml-language-server: $schema=../../../state/schemas/workflow.json\n"
"""The first line of a new workflow. It leads an editor to the copy that `publish` keeps."""


def schema(name: SchemaName) -> bytes:
    return Path(__file__).with_name(f"{name}.json").read_bytes()


def publish(home: Home) -> None:
    """Keep this release's schemas in the home. The bridge itself never reads these copies, so it can do without."""
    for name in get_args(SchemaName):
        copy, content = home.state / "schemas" / f"{name}.json", schema(name)
        with suppress(OSError):
            if not copy.exists() or copy.read_bytes() != content:
                copy.parent.mkdir(exist_ok=True)
                copy.write_bytes(content)
