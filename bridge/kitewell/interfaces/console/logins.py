"""One-time links, and the sessions of those who have logged in.

Each is a file in the state folder, named by its token's hash. It holds the time when it ends and, unless it is the
device owner's, the user's name.
"""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from kitewell.core.device import Device
from kitewell.core.errors import Unauthorized
from kitewell_shared.files import sync_folder, write_whole
from kitewell_shared.ids import new_token, token_hash

Kind = Literal["link", "password", "session"]
"""A `link` logs the device's owner in. With a `password` link, a user sets their password."""
LIFETIME: dict[Kind, int] = {"link": 5 * 60, "password": 3 * 86400, "session": 30 * 86400}


class Login(NamedTuple):
    token: str
    user: str | None
    """None for the device's owner."""


async def log_in(device: Device, *, ticket: str) -> str:
    """Use up the owner's link, and give a session's token."""
    if not look_up(device, "link", ticket):
        raise Unauthorized("This link has been used, or is older than five minutes.")
    _file(device, "link", ticket).unlink()
    return issue(device, "session")[0]


def look_up(device: Device, kind: Kind, token: str) -> Login | None:
    """None if the token is unknown or has ended."""
    holder = _holder(device, _file(device, kind, token))
    return None if holder is None else Login(token, holder or None)


async def is_logged_in(device: Device, *, session: str | None = None) -> bool:
    """Whether this session of the device's owner is valid or, if none is given, whether any is."""
    files = _folder(device).glob("session-*") if session is None else [_file(device, "session", session)]
    return any(_holder(device, file) == "" for file in files)


def issue(device: Device, kind: Kind, user: str | None = None) -> tuple[str, float]:
    _folder(device).mkdir(mode=0o700, exist_ok=True)
    for file in _folder(device).iterdir():
        if _holder(device, file) is None:
            file.unlink()
    token, ends = new_token(), device.clock.now() + LIFETIME[kind]
    write_whole(_file(device, kind, token), f"{ends} {user or ''}".strip().encode())
    return token, ends


def end(device: Device, session: str | None) -> None:
    """End one session or, without one, every session and link."""
    _delete(list(_folder(device).glob("*")) if session is None else [_file(device, "session", session)])


def end_all_of(device: Device, user: str, kind: Kind | Literal["*"] = "*") -> None:
    """End a user's sessions and links, or only those of one kind."""
    _delete([file for file in _folder(device).glob(f"{kind}-*") if _holder(device, file) == user])


def _delete(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
    if files:
        sync_folder(files[0].parent)  # or a power cut could bring them back


def _holder(device: Device, file: Path) -> str | None:
    """The user's name, which is empty for the device's owner. None if the file is not valid."""
    with suppress(FileNotFoundError, ValueError):
        ends, _, user = file.read_text("utf-8").partition(" ")
        return user if device.clock.now() < float(ends) else None
    return None


def _folder(device: Device) -> Path:
    return device.home.state / "logins"


def _file(device: Device, kind: Kind, token: str) -> Path:
    return _folder(device) / f"{kind}-{token_hash(token).hex()}"
