"""Encryption at rest: messages sealed to a device's public key, and small values under a local key.

HPKE costs as much as the rest of a request, so it only wraps a short-lived data key. Each message is sealed under
that key with AES-GCM, bound to its id and its hook.
"""

import hashlib
import os
import time
from collections.abc import Callable
from functools import lru_cache

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from kitewell_shared.protocol import Answer, LargeMessage, Message, Request

DATA_KEY_SECONDS = 60
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_INFO = b"kitewell data key 1"
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Request).decode


class CannotOpen(Exception):
    """The data was sealed under another key, or is damaged."""


class Sealer:
    """Seals requests for one device."""

    def __init__(self, public_key: bytes) -> None:
        self._recipient = X25519PublicKey.from_public_bytes(public_key)
        self._renew()

    def seal(self, message_id: str, group: str, hook_id: str, received_at: float, request: Request) -> Message:
        if time.monotonic() > self._renew_at:
            self._renew()
        # The id is unique, so it serves as the nonce.
        sealed = self._cipher.encrypt(message_id.encode(), _encode(request), f"{group}/{hook_id}".encode())
        return Message(message_id, group, hook_id, received_at, self._wrapped_key, sealed)

    def seal_large(
        self, message_id: str, group: str, hook_id: str, received_at: float, request: Request, size: int
    ) -> tuple[LargeMessage, Callable[[int, bytes], bytes]]:
        """Seal a request without its body. The function seals each part of that body, given its number."""
        large = LargeMessage(self.seal(message_id, group, hook_id, received_at, request), size)
        cipher = self._cipher  # it may be renewed before the last part
        return large, lambda number, part: cipher.encrypt(_part_nonce(large, number), part, b"%d" % size)

    def _renew(self) -> None:
        key = AESGCM.generate_key(256)
        self._cipher = AESGCM(key)
        self._wrapped_key = _SUITE.encrypt(key, self._recipient, info=_INFO)
        self._renew_at = time.monotonic() + DATA_KEY_SECONDS


class Opener:
    """Opens what was sealed for this device. Any 32 random bytes make a private key."""

    def __init__(self, private_key: bytes) -> None:
        key = X25519PrivateKey.from_private_bytes(private_key)
        self.public_key = key.public_key().public_bytes_raw()
        self._cipher = lru_cache(64)(lambda wrapped: AESGCM(_SUITE.decrypt(wrapped, key, info=_INFO)))

    def open(self, message: Message) -> Request:
        bound_to = f"{message.group}/{message.hook_id}".encode()
        try:
            return _decode(self._cipher(message.wrapped_key).decrypt(message.id.encode(), message.sealed, bound_to))
        except (InvalidTag, ValueError, msgspec.DecodeError) as error:
            raise CannotOpen from error

    def open_part(self, large: LargeMessage, number: int, sealed: bytes) -> bytes:
        try:
            cipher = self._cipher(large.message.wrapped_key)
            return cipher.decrypt(_part_nonce(large, number), sealed, b"%d" % large.size)
        except (InvalidTag, ValueError) as error:
            raise CannotOpen from error


def _part_nonce(large: LargeMessage, number: int) -> bytes:
    return f"{large.message.id}/{number}".encode()


class Vault:
    """Encrypts small values under one key, each bound to a label so that none can stand in for another."""

    def __init__(self, key: bytes) -> None:
        self._cipher = AESGCM(hashlib.sha256(key).digest())

    def lock(self, value: bytes, label: str) -> bytes:
        nonce = os.urandom(12)
        return nonce + self._cipher.encrypt(nonce, value, label.encode())

    def unlock(self, locked: bytes, label: str) -> bytes:
        try:
            return self._cipher.decrypt(locked[:12], locked[12:], label.encode())
        except (InvalidTag, ValueError) as error:
            raise CannotOpen from error


def seal_answer(key: bytes, message_id: str, answer: Answer | None) -> bytes:
    """None says that no answer will come."""
    return Vault(key).lock(_encode(answer), message_id)


def open_answer(key: bytes, message_id: str, sealed: bytes) -> Answer | None:
    try:
        answer: Answer | None = msgspec.msgpack.decode(Vault(key).unlock(sealed, message_id), type=Answer | None)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise CannotOpen from error
    return answer
