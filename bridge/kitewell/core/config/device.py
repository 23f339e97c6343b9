"""device.yaml: the settings of this computer."""

import ipaddress
import re
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from kitewell.core.config.home import Home
from kitewell.core.config.models import Model
from kitewell.core.config.reading import BrokenFile, read_settings, unreadable
from kitewell.core.config.schedule import CatchUp
from kitewell.core.config.sections import Section, SettingsFile
from kitewell.core.config.values import Duration, Name, Settings
from kitewell.core.errors import BadValue
from kitewell.core.features import ExtensionPoint
from kitewell.core.messages import Message
from kitewell_shared.serving import Address, base_url, is_loopback


class Tls(Settings, frozen=True, kw_only=True):
    """PEM files. Relative paths start at the home folder."""

    cert: str
    key: str


class Office(Settings, frozen=True, kw_only=True):
    """A second address for the console and the API, for colleagues on the office's network. It always has TLS."""

    listen: Address = Address("0.0.0.0", 8443)
    names: list[str] = []
    """The names and IP addresses by which they reach this computer. Links have the first. By default its host name."""
    tls: Tls | None = None
    """Without it, Kitewell makes a certificate and renews it."""

    def __post_init__(self) -> None:
        for name in self.names:
            if not re.fullmatch(
                r"[A-Za-z0-9]([A-Za-z0-9.-]{0,251}[A-Za-z0-9])?|[0-9A-Fa-f]*(:[0-9A-Fa-f]*){2,7}", name
            ):
                raise BadValue(
                    "{name!r} is not a host's name or address. Write it like office-pc.local or 192.168.1.20.",
                    name=name,
                )


class Proxy(Settings, frozen=True, kw_only=True):
    """A reverse proxy that ends TLS in front of the console."""

    url: str
    """What people type into their browsers."""
    address: str = "127.0.0.1"
    """The IP address or the network from which it connects."""

    def __post_init__(self) -> None:
        parts = urlsplit(base_url(self.url))
        if parts.scheme != "https" or parts.path or parts.username:
            raise BadValue(
                "{url!r} cannot be the proxy's address. It needs https and no path, as in https://kitewell.example.com.",
                url=self.url,
            )
        try:
            ipaddress.ip_network(self.address, strict=False)
        except ValueError:
            raise BadValue(
                "{address!r} is not an IP address or a network, such as 192.168.1.5.", address=self.address
            ) from None

    @property
    def origin(self) -> str:
        """The URL as a browser spells it in `Origin`."""
        return base_url(self.url).lower().removesuffix(":443")

    def is_at(self, peer: str) -> bool:
        network = ipaddress.ip_network(self.address, strict=False)
        return bool(peer) and (ipaddress.ip_address(peer) in network or (network.is_loopback and is_loopback(peer)))


class History(Duration):
    """How long runs are kept. Older ones are deleted, so `30` must not mean seconds, nor `6m` minutes."""

    @classmethod
    def parse(cls, text: str) -> Self:
        seconds = super().parse(text)
        if text.strip()[-1].isdigit():
            raise BadValue("{text!r} needs a unit. Write it like 30d, 26w or 10y.", text=text)
        if seconds < 86400 or re.search(r"y[a-z]*\s*[\d.]+\s*m\b", text.lower()):
            minutes = Message(" `m` means minutes." if re.search(r"\d\s*m\b", text.lower()) else "")
            raise BadValue(
                "{text!r} would keep too little: a history is at least a day.{minutes} Write it like 30d, 12w,"
                " 6 months or 1y.",
                text=text,
                minutes=minutes,
            )
        return seconds


def _address(text: str) -> Address:
    try:
        return Address.parse(text)
    except ValueError:
        raise BadValue("{text!r} is not an address. Write HOST:PORT, such as 127.0.0.1:8080.", text=text) from None


def checked_base_url(text: str) -> str:
    try:
        return text and base_url(text)
    except ValueError:
        raise BadValue("{text!r} is not a base URL. Write it like https://hooks.example.com.", text=text) from None


class DeviceSettings(SettingsFile, frozen=True, kw_only=True):
    sections: ClassVar[ExtensionPoint[Section[Any]]] = ExtensionPoint("device_sections")

    listen: Annotated[Address, _address] = Address("127.0.0.1", 8787)
    tls: Tls | None = None
    office: Office | None = None
    proxy: Proxy | None = None
    relay_listen: Annotated[Address, _address] = Address("127.0.0.1", 8788)
    public_url: Annotated[str, checked_base_url] | None = None
    history: History = History(30 * 86400)
    grace: Duration = Duration(10)
    """How long an orderly stop waits for steps that are running."""
    keep_awake: bool = False
    catch_up: bool | CatchUp = True
    models: dict[Name, Model] = {}


def read_device(home: Home) -> DeviceSettings:
    try:
        content = home.device_file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        content = b""
    except OSError as error:
        raise BrokenFile(unreadable(home.device_file.name, error)) from None
    return read_settings(content, DeviceSettings, home.device_file.name)
