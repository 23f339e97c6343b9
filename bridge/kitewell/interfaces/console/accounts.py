"""A person's password and second factor. They hold for all projects, so each account is a file in the state folder."""

import asyncio
import base64
import os
import unicodedata
from contextlib import suppress
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidKey
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.twofactor import InvalidToken
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from msgspec.structs import replace

from kitewell.core.device import Device
from kitewell.core.errors import Invalid, Unauthorized
from kitewell.core.messages import Message
from kitewell.interfaces.console import logins
from kitewell.interfaces.console.attempts import Attempts
from kitewell_shared.files import write_whole
from kitewell_shared.ids import token_hash

SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 1000
CODE_SECONDS = 30
_WRONG = Message("The name, the password or the code is wrong.")


class Account(msgspec.Struct, frozen=True):
    password_hash: str | None = None
    locked_key: bytes | None = None
    """The second factor's key, encrypted under the device's."""
    last_period: int = 0
    """That of the last code that was accepted. No code works twice."""


class Accounts:
    """Get it with `device.part(Accounts)`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._attempts = Attempts(device.clock)
        self._hashing = asyncio.Lock()
        """One hash at a time, since each takes 64 MiB."""

    def get(self, name: str) -> Account:
        with suppress(FileNotFoundError):
            return msgspec.json.decode(self._file(name).read_bytes(), type=Account)
        return Account()

    def delete(self, name: str) -> None:
        self._file(name).unlink(missing_ok=True)
        logins.end_all_of(self._device, name)

    async def hashed(self, name: str, password: str) -> str:
        """The hash of a new password, if that is good enough."""
        if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
            raise Invalid(
                "A password needs {least} to {most:,} characters. A few words with spaces are easy to remember.",
                least=SHORTEST_PASSWORD,
                most=LONGEST_PASSWORD,
            )
        if len(set(password.lower().replace(name, ""))) < 5:
            raise Invalid(
                "This password is too easy to guess. Choose one that does not just repeat your name or a few keys."
            )
        async with self._hashing:
            return await asyncio.to_thread(_hash, password)

    def set_password(self, name: str, password_hash: str) -> None:
        """This ends the person's sessions and links."""
        self._save(name, replace(self.get(name), password_hash=password_hash))
        logins.end_all_of(self._device, name)
        self._attempts.forget(name)

    async def verify(self, name: str, password: str, code: str | None, address: str) -> None:
        """Raise unless the password is right and, with a second factor, also the code. None asks for no code.

        An unknown name takes as long and gets the same answer, so that no one can find out who has an account.
        """
        self._attempts.begin(name, address)
        async with self._hashing:
            password_hash = self.get(name).password_hash
            right = await asyncio.to_thread(_matches, password, password_hash)
        account = self.get(name)
        if not right or account.password_hash != password_hash:
            raise Unauthorized(_WRONG)
        if account.locked_key and code is not None:
            period = self._period_of(code, self._device.vault.unlock(account.locked_key, f"second factor {name}"))
            if period is None or period <= account.last_period:
                raise Unauthorized(_WRONG)
            self._save(name, replace(account, last_period=period))
        self._attempts.succeeded(name, address)

    def add_second_factor(self, name: str, key: str, code: str) -> None:
        """`code` shows that the person's app has the key."""
        secret = base64.b32decode(key)
        if (period := self._period_of(code, secret)) is None:
            raise Invalid(
                "That is not the code for now. Type the one that your app shows, and check the phone's clock."
            )
        locked = self._device.vault.lock(secret, f"second factor {name}")
        self._save(name, replace(self.get(name), locked_key=locked, last_period=period))

    def remove_second_factor(self, name: str) -> None:
        self._save(name, replace(self.get(name), locked_key=None, last_period=0))

    def _period_of(self, code: str, secret: bytes) -> int | None:
        """The period for which the code is right: this one, or one beside it, since clocks differ."""
        now = int(self._device.clock.now()) // CODE_SECONDS
        digits = "".join(_normal(code).decode().split()).encode()
        for period in (now + 1, now, now - 1):
            with suppress(InvalidToken):
                _generator(secret).verify(digits, period * CODE_SECONDS)
                return period
        return None

    def _save(self, name: str, account: Account) -> None:
        self._device.home.accounts.mkdir(mode=0o700, exist_ok=True)
        write_whole(self._file(name), msgspec.json.encode(account))

    def _file(self, name: str) -> Path:
        return self._device.home.accounts / f"{token_hash(name).hex()}.json"


def new_key() -> str:
    """A key for a second factor, as an authenticator app takes it."""
    return base64.b32encode(os.urandom(20)).decode()


def key_uri(name: str, key: str) -> str:
    return _generator(base64.b32decode(key)).get_provisioning_uri(name, "Kitewell")


def _generator(secret: bytes) -> TOTP:
    return TOTP(secret, 6, SHA1(), CODE_SECONDS)  # the only settings that every app supports


def _normal(typed: str) -> bytes:
    """Keyboards differ in how they compose letters, and a Japanese one can type wide digits."""
    return unicodedata.normalize("NFKC", typed).encode(errors="replace")


def _hash(password: str) -> str:
    """With the second of the settings that RFC 9106 recommends."""
    argon = Argon2id(salt=os.urandom(16), length=32, iterations=3, lanes=4, memory_cost=64 * 1024)
    return argon.derive_phc_encoded(_normal(password))


def _matches(password: str, password_hash: str | None) -> bool:
    if password_hash is None:
        _hash(password)
        return False
    try:
        Argon2id.verify_phc_encoded(_normal(password), password_hash)
    except InvalidKey:
        return False
    return True
