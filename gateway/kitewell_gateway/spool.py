"""Holds a large body in a temporary file until it is verified and stored."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, TypeVar

from kitewell_gateway.http import Rejection
from kitewell_gateway.memory_budget import Reservation
from kitewell_shared.sealing import Vault

T = TypeVar("T")
log = logging.getLogger(__name__)


class Spool:
    """The file has no name and its key is only in memory, so a crash leaves nothing. It is made at the first part."""

    def __init__(self, folder: Path | None, reservation: Reservation) -> None:
        self.reservation = reservation
        self.size = 0
        self._folder = folder
        self._open = ExitStack()
        self._file: IO[bytes] | None = None
        self._vault = Vault(os.urandom(32))
        self._ends = [0]

    def close(self) -> None:
        self.reservation.give_back(self.reservation.size)
        with suppress(OSError):  # what cannot be flushed to a full disk is not wanted
            self._open.close()

    async def append(self, part: bytes) -> None:
        def write() -> int:
            if self._file is None:
                self._file = self._open.enter_context(tempfile.TemporaryFile(dir=self._folder))  # noqa: SIM115
            self._file.write(self._vault.lock(part, "spool"))
            self._file.flush()
            return self._file.tell()

        self.reservation.take(len(part))
        self._ends.append(await _in_thread(write))
        self.size += len(part)

    async def with_part(self, number: int, use: Callable[[int, bytes], T]) -> T:
        """Call a function with one part and its number, in a thread."""
        return await _in_thread(lambda: use(number, self._read(number)))

    async def with_parts(self, use: Callable[[Iterable[bytes]], T]) -> T:
        """Call a function with the parts in order, in a thread."""
        return await _in_thread(lambda: use(map(self._read, range(len(self._ends) - 1))))

    def _read(self, number: int) -> bytes:
        assert self._file
        start, end = self._ends[number : number + 2]
        self._file.seek(start)
        return self._vault.unlock(self._file.read(end - start), "spool")


async def _in_thread(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except OSError as error:
        log.error("A large body cannot be held in a temporary file: %s", error.strerror)
        raise Rejection(503, "The gateway has no room for a large body", retry_after=60) from None
