"""Asks the bridge to scan: the sandbox reaches no device."""

from typing import Any

from kitewell.features.scanners import robot_scan
from kitewell.sdk import Context, Result


def run(ctx: Context) -> Result:
    words: dict[str, Any] = {
        name: ctx.inputs.get(name, "").strip().lower() or None for name in ("side", "source", "mode", "paper")
    }
    side = words.pop("side")
    settings = words | {"resolution": ctx.inputs.get("resolution"), "remove_blank": ctx.inputs.get("removeBlank")}
    changes = {name: value for name, value in settings.items() if value is not None}
    scanned = ctx.call(robot_scan.scan, scanner=ctx.inputs.get("scanner"), side=side, changes=changes)
    return Result(scanned.ok, scanned.summary, scanned.produced, scanned.data)
