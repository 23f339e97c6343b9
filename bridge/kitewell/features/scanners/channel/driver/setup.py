"""Applies a profile to a driver's options, which each vendor names differently."""

import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.features.scanners.channel.driver.options import Options
from kitewell.features.scanners.settings import Mode, Scanner, Source

_SOURCES = {
    "flatbed": r"flatbed|table|platen|glass|normal",
    "feeder": r"^(?!.*(duplex|back)).*(adf|feeder)",
    "duplex": r"duplex",
}
_GRAY = r"^(?!.*(diffusion|dither|halftone)).*gr[ae]y"
_COLOR = r"^(?!.*(lineart|halftone|negative|48)).*(colou?r|rgb)"
_MODES = {"color": (_COLOR, _GRAY), "gray": (_GRAY, _COLOR), "lineart": (r"^lineart|binary|black|mono", _GRAY, _COLOR)}
"""The best first. Gray and lineart can be made from what follows them."""


class Setup(Struct, frozen=True):
    source: Source
    dpi: float
    remarks: list[Message]


def has_source(options: Options, source: Source) -> bool:
    if choices := options.choices("source"):
        return bool(_first(choices, _SOURCES[source]))
    sheet_fed = False
    with suppress(RuntimeError):  # a device that is not listed has no kind
        sheet_fed = "sheet" in options.device.sane_signature[3].lower()
    return source == ("feeder" if sheet_fed else "flatbed")


def set_up(options: Options, profile: Scanner, source: Source) -> Setup:
    """Apply the profile. The order matters, since each setting can change what the later ones allow."""
    own = {name.lower().lstrip("-"): (name, text) for name, text in profile.options.items()}
    _set_source(options, source)
    remarks = [options.set_typed(*own.pop("source"))] if "source" in own else []
    remarks.append(_set_mode(options, profile.mode))
    resolutions = ("resolution", "x_resolution", "y_resolution")
    for name in resolutions:
        options.set(name, profile.resolution)

    def dpi() -> float:
        return float(next(filter(None, map(options.get, resolutions)), profile.resolution))

    if round(dpi()) != profile.resolution:
        remarks.append(
            Message(
                "It works at {dpi:.0f} dpi, since it does not offer {resolution}.",
                dpi=dpi(),
                resolution=profile.resolution,
            )
        )
    remarks.append(_set_paper(options, profile.paper_size(), dpi()))
    remarks += [options.set_typed(name, text) for name, text in own.values()]
    return Setup(source, dpi(), [remark for remark in remarks if remark])


def _first(choices: Iterable[str], pattern: str) -> str | None:
    return next((choice for choice in choices if re.search(pattern, choice, re.IGNORECASE)), None)


def _set_source(options: Options, source: Source) -> None:
    choices, duplex = options.choices("source"), source == "duplex"
    by_name = _first(choices, _SOURCES[source])
    base: Source = "feeder" if duplex else source
    if chosen := by_name or _first(choices, _SOURCES[base]):
        options.set("source", chosen)
    if (chosen or has_source(options, base)) and (_set_sides(options, duplex) or by_name or not duplex):
        return
    remedy = Message("Choose another `source`.")
    if duplex:
        remedy = Message("Scan the fronts and then the backs, as manual duplex does.")
    offered = Message(" It offers: {choices}.", choices=", ".join(choices)) if choices else ""
    raise KitewellError(
        "This scanner has no {source}.{offered} {remedy}", source=source, offered=offered, remedy=remedy
    )


def _set_sides(options: Options, duplex: bool) -> bool:
    """Set duplex by an option of its own, which some drivers have. Returns whether that worked."""
    for name in options.settable():
        if name.lower() == "duplex" and not options.choices(name):
            return bool(options.set(name, duplex) == duplex)
        if name != "source" and (choice := _first(options.choices(name), "^duplex" if duplex else "^simplex")):
            return bool(options.set(name, choice) == choice)
    return False


def _set_mode(options: Options, mode: Mode) -> Message | None:
    choices = options.choices("mode")
    chosen = next(filter(None, (_first(choices, pattern) for pattern in _MODES[mode])), None)
    if chosen:
        options.set("mode", chosen)
    options.set("depth", 8)
    return Message("It does not offer color.") if mode == "color" and choices and not _first(choices, _COLOR) else None


def _set_paper(options: Options, size: tuple[float, float] | None, dpi: float) -> Message | None:
    wanted, actual = size or (1e4, 1e4), []
    for name, length in zip(("page_width", "page_height"), wanted, strict=True):
        options.set(name, length)  # a feeder centres the area by these, and limits it to them
    for axis, length in zip("xy", wanted, strict=True):
        if f"br_{axis}" not in options.settable():
            return None
        per_mm = dpi / 25.4 if options.in_pixels(f"br_{axis}") else 1
        start = options.set(f"tl_{axis}", 0) or 0
        actual.append((options.set(f"br_{axis}", start + length * per_mm) - start) / per_mm)
    if size and any(length < asked - 2 for length, asked in zip(actual, size, strict=True)):
        return Message("It covers only {width:.0f} x {height:.0f} mm of the paper.", width=actual[0], height=actual[1])
    return None
