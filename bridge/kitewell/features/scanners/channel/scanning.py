"""Scans with a profile, and sees to it that every page that was scanned is kept."""

import asyncio
from typing import Literal

import msgspec
from msgspec.structs import asdict, replace

from kitewell.core.config.reading import BrokenFile, read_settings
from kitewell.core.engine import unfinished
from kitewell.core.errors import Invalid
from kitewell.core.messages import Advice, Message, joined
from kitewell.core.project import OpenProject, Project
from kitewell.core.records import Payload
from kitewell.core.robots.calls import RobotCall
from kitewell.core.robots.context import Result
from kitewell.features.scanners.channel.child import ask_driver
from kitewell.features.scanners.channel.messages import DriverMessage, Progress, Remark, Request
from kitewell.features.scanners.channel.stack import Stack, pages, remove_unused_spools
from kitewell.features.scanners.settings import SCANNERS, Scanner, Side


def request_for(project: Project, action: Literal["list", "test", "scan"], name: str | None) -> tuple[str, Request]:
    """The scanner's name, which is a profile's or else a device's, and the request for its driver."""
    profiles, locks = SCANNERS.of(project), str(project.paths.home_state / "scanners")
    if not name and action != "list" and profiles:
        if len(profiles) > 1:
            raise Invalid("Say which scanner: {profiles}.", profiles=", ".join(profiles))
        name = next(iter(profiles))
    name = name or ""
    return name, Request(action, profiles.get(name) or Scanner(device=name), locks, configured=name in profiles)


async def scan(call: RobotCall, scanner: str | None, side: Side | None, changes: Payload) -> Result:
    project = call.project
    name, request = request_for(project, "scan", scanner)
    request = replace(request, profile=_changed(request.profile, changes))
    fronts = _waiting_fronts(project, name) if side == "backs" else None
    if side and request.profile.source != "flatbed":
        request = replace(request, profile=replace(request.profile, source="feeder"))
    remarks: list[Message] = []

    def on_message(message: DriverMessage) -> None:
        if isinstance(message, Remark):
            remarks.append(message.text)
        elif isinstance(message, Progress) and message.text:
            call.say(str(message.text))

    stack = await Stack.begin(project, name, call.run_id)
    try:
        problem = await ask_driver(project.engine.context, replace(request, spool=str(stack.spool)), on_message)
    except BaseException:
        await stack.hold(await stack.sheets(), Message("The scan was stopped before its end."))
        raise
    storing = asyncio.ensure_future(_store(stack, problem, request.profile, side, fronts))
    try:
        result = await asyncio.shield(storing)
    finally:
        await asyncio.wait([storing])  # a cancel comes too late for paper that has gone through
    return replace(result, summary=joined(result.summary, *dict.fromkeys(remarks)))


async def salvage(project: OpenProject) -> None:
    scans = project.db.quick.execute("SELECT * FROM scans WHERE fronts_id IS NULL").fetchall()
    for row in [scan for scan in scans if not unfinished.is_running(project.db.quick, scan["run_id"])]:
        stack = Stack(project, row)
        await stack.hold(await stack.sheets(), Message("Kitewell was cut off during the scan."))
    await remove_unused_spools(project)


def _changed(profile: Scanner, changes: Payload) -> Scanner:
    try:
        return read_settings(msgspec.json.encode(asdict(profile) | changes, enc_hook=float), Scanner, "inputs")
    except BrokenFile as broken:
        problem = broken.problem
        raise Invalid("The scan's {key} is wrong: {why}", key=problem.key or "setting", why=problem.message) from None


def _waiting_fronts(project: OpenProject, name: str) -> Stack:
    row = project.db.quick.execute(
        "SELECT * FROM scans WHERE scanner = ? AND fronts_id IS NOT NULL", (name,)
    ).fetchone()
    if row is None:
        raise Invalid("No fronts are waiting for their backs.", advice=Advice("Scan them first", "scan --side fronts"))
    return Stack(project, row)


async def _store(
    stack: Stack, problem: Message | None, profile: Scanner, side: Side | None, fronts: Stack | None
) -> Result:
    sheets = await stack.sheets()
    if problem:
        return await stack.hold(sheets, problem)
    if side == "fronts":
        return await stack.await_backs(sheets)
    if fronts:
        first = await fronts.sheets()
        if len(first) != len(sheets):
            problem = Message(
                "The fronts have {fronts} and the backs {backs}, so sheets may have stuck together. Scan that side"
                " again.",
                fronts=pages(len(first)),
                backs=len(sheets),
            )
            return await stack.hold(sheets, problem)
        backs = [replace(sheet, rotation=profile.rotate_back) for sheet in reversed(sheets)]
        sheets = [sheet for pair in zip(first, backs, strict=True) for sheet in pair]
    return await stack.deliver(sheets, profile.remove_blank, fronts)
