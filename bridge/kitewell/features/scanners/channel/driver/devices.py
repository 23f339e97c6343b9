"""Finds, lists and opens devices, and explains SANE's errors, which python-sane gives only as text."""

import fcntl
import hashlib
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

import sane
from msgspec.structs import replace

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.features.scanners.channel.driver.options import Options
from kitewell.features.scanners.channel.messages import DriverMessage, Found, Progress, Request, ScanDevice

Send = Callable[[DriverMessage], None]
EMPTY = "Document feeder out of documents"
BUSY = "Device busy"
INVALID = "Invalid argument"
DENIED = "Access to resource has been denied"
_ADVICE = {
    EMPTY: Message("The feeder is empty. Put the sheets in, and scan again."),
    "Document feeder jammed": Message("The paper is jammed. Clear the feeder, and scan again."),
    "Scanner cover is open": Message("The scanner's cover is open. Close it, and scan again."),
    BUSY: Message("The scanner is busy. Close other programs that use it, and try again."),
    DENIED: Message("Access to the scanner is denied. Add the user that Kitewell runs as to the group `scanner`."),
    "Operation was canceled": Message("The scan was cancelled at the scanner."),
    "Operation was cancelled": Message("The scan was cancelled at the scanner."),
    "Error during device I/O": Message(
        "The connection to the scanner failed. Check its power and its cable or network."
    ),
    "Out of memory": Message("The scanner's driver ran out of memory. Choose a lower resolution."),
}


def explain(error: Exception) -> Message:
    if isinstance(error, KitewellError):
        return error.message
    if isinstance(error, OSError):
        return Message("A page could not be saved: {why}.", why=error.strerror or error)
    said = "Out of memory" if isinstance(error, MemoryError) else str(error)
    return _ADVICE.get(
        said, Message("The scanner's driver says: {said}. Switch it off and on, and try again.", said=said)
    )


def list_devices(request: Request, send: Send) -> None:
    devices = _listed()
    for device in devices:
        send(Found(replace(device, problem=Message("It has not answered."))))
    for device in devices:
        try:
            with ExitStack() as held:
                _take_turn(request, f"device {device.name}", held, send)
                options = Options(held.enter_context(closing(sane.open(device.name))))
                send(Found(replace(device, options=options.describe())))
        except Exception as error:
            send(Found(replace(device, problem=explain(error))))


def open_device(request: Request, held: ExitStack, send: Send) -> Any:
    """Open and lock the device until `held` is closed. A USB device's name changes each time it is switched on."""
    wanted = request.profile.device.strip()
    _take_turn(request, f"wanted {wanted.lower()}", held, send)  # a device that is in use may be missing from the list

    def opened(name: str) -> Any:
        with ExitStack() as attempt:
            _take_turn(request, f"device {name}", attempt, send)
            device = attempt.enter_context(closing(sane.open(name)))
            held.push(attempt.pop_all())
            return device

    if request.configured and ":" in wanted:  # listing takes seconds where it searches the network
        try:
            return opened(wanted)
        except sane._sane.error as error:
            if str(error) != INVALID:
                raise
    return opened(_only_match(wanted, _listed()))


def _listed() -> list[ScanDevice]:
    return [ScanDevice(*device) for device in sane.get_devices()]


def _only_match(wanted: str, devices: list[ScanDevice]) -> str:
    if not devices:
        raise KitewellError(
            "No scanner was found. Switch it on and connect it. A network scanner needs the package sane-airscan."
        )
    words = wanted.lower().split()
    matches = (
        [d for d in devices if d.name == wanted]
        or [d for d in devices if words in (d.model.lower().split(), f"{d.vendor} {d.model}".lower().split())]
        or [d for d in devices if all(word in f"{d.name} {d.vendor} {d.model}".lower() for word in words)]
    )
    if len(matches) == 1:
        return matches[0].name
    names = ", ".join(f"{d.name} ({d.vendor} {d.model})" for d in matches or devices)
    if matches:
        raise KitewellError(
            "Several scanners fit: {names}. Name one as a profile's `device` in project.yaml.", names=names
        )
    raise KitewellError(
        "No scanner {wanted!r} was found. Switch it on, or use the name or model of one of: {names}.",
        wanted=wanted,
        names=names,
    )


def _take_turn(request: Request, key: str, held: ExitStack, send: Send) -> None:
    """Lock a device until `held` is closed or the process ends. Only a scan waits for a lock that is taken."""
    Path(request.locks).mkdir(exist_ok=True)
    lock = held.enter_context(open(Path(request.locks, hashlib.sha256(key.encode()).hexdigest()[:16]), "wb"))  # noqa: SIM115
    log_line: Message | None = Message("Waiting for another scan to end")
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if request.action != "scan":
            raise KitewellError(explain(RuntimeError(BUSY)))
        send(Progress(log_line))
        log_line = None
        time.sleep(0.1)
