"""A device's options. python-sane takes a misspelt name and drivers clamp values, so each is checked and read back."""

from contextlib import suppress
from typing import Any

import sane

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message, suggestion
from kitewell.features.scanners.channel.messages import DeviceOption

_SANE = sane._sane
_UNITS = {_SANE.UNIT_MM: " mm", _SANE.UNIT_DPI: " dpi", _SANE.UNIT_PERCENT: " %", _SANE.UNIT_PIXEL: " px"}
_TRUTH = {"true": 1, "yes": 1, "on": 1, "1": 1, "false": 0, "no": 0, "off": 0, "0": 0}


class Options:
    """A device's options, by python-sane's names, which have underscores."""

    def __init__(self, device: Any) -> None:
        self.device = device

    def settable(self) -> list[str]:
        return [name for name, option in self.device.opt.items() if option.is_active() and option.is_settable()]

    def choices(self, name: str) -> list[str]:
        listed = name in self.settable() and self.device.opt[name].constraint
        return [choice for choice in listed if isinstance(choice, str)] if isinstance(listed, list) else []

    def in_pixels(self, name: str) -> bool:
        return bool(self.device.opt[name].unit == _SANE.UNIT_PIXEL)

    def get(self, name: str) -> Any:
        return getattr(self.device, name) if name in self.device.opt and self.device.opt[name].is_active() else None

    def set(self, name: str, value: str | float) -> Any:
        """Set an option to the nearest allowed value, and return that value. Returns None if it cannot be set."""
        if name not in self.settable():
            return None
        option = self.device.opt[name]
        if not isinstance(value, str):
            if isinstance(option.constraint, tuple):
                value = min(max(value, option.constraint[0]), option.constraint[1])
            elif option.constraint:
                value = min((n for n in option.constraint if n >= value), default=max(option.constraint))
            value = float(value) if option.type == _SANE.TYPE_FIXED else round(float(value))
        setattr(self.device, name, value)
        return self.get(name)

    def set_typed(self, typed: str, text: str) -> Message | None:
        """Set an option as the user wrote it. Returns a remark if the device chose another value."""
        known = {name.lower().replace("_", "-"): name for name in self.device.opt if name}
        name = known.get(typed.lower().lstrip("-").replace("_", "-"))
        if name is None:
            raise KitewellError(
                "The scanner has no option {typed!r}.{hint}", typed=typed, hint=suggestion(typed, known)
            )
        if name not in self.settable():
            return Message("The option {typed} is inactive with these settings, and was left out.", typed=typed)
        option, choices = self.device.opt[name], {choice.lower(): choice for choice in self.choices(name)}
        value: str | float
        try:
            if option.type == _SANE.TYPE_STRING:
                value = choices[text.lower()] if choices else text
            else:
                value = _TRUTH[text.lower()] if option.type == _SANE.TYPE_BOOL else float(text)
        except (KeyError, ValueError):
            raise KitewellError(
                "The option {typed} cannot be {text!r}. It takes {allowed}.",
                typed=typed,
                text=text,
                allowed=_allowed(option),
            ) from None
        actual = self.set(name, value)
        same = actual == value or (isinstance(actual, float) and isinstance(value, float) and abs(actual - value) < 0.1)
        return (
            None
            if same
            else Message("The option {typed} is {actual}, not {text}.", typed=typed, actual=_shown(actual), text=text)
        )

    def describe(self) -> list[DeviceOption]:
        described = []
        for name, option in self.device.opt.items():
            is_table = option.type != _SANE.TYPE_STRING and option.size > 4
            if name and option.is_settable() and option.type != _SANE.TYPE_BUTTON and not is_table:
                value = None
                with suppress(_SANE.error):
                    value = self.get(name)
                if value is not None:
                    value = ("no", "yes")[bool(value)] if option.type == _SANE.TYPE_BOOL else _shown(value)
                described.append(DeviceOption(option.name, option.title or "", value, _allowed(option)))
        return described


def _shown(value: object) -> str:
    return f"{round(value, 2):g}" if isinstance(value, float) else str(value)


def _allowed(option: Any) -> str:
    unit = _UNITS.get(option.unit, "")
    if isinstance(option.constraint, tuple):
        return f"{_shown(option.constraint[0])} to {_shown(option.constraint[1])}{unit}"
    if option.constraint:
        return " | ".join(map(_shown, option.constraint)) + unit
    return {_SANE.TYPE_BOOL: "yes | no", _SANE.TYPE_STRING: "text"}.get(option.type, "a number")
