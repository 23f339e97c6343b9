"""Lets a step wait for what the system is short of: open files, processes or memory."""

import asyncio
import errno
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

from kitewell_shared.open_files import count_open_files, open_files_limit

WANTED_OPEN_FILES = 65_536
"""What the bridge raises its limit to. Commands inherit it, and some are slow under a far higher one."""
_AMPLE = 8192
"""From this limit on, open files are not counted."""
_FOR_A_STEP = 12
_OPENING_SECONDS = 1.0
"""How long a step that has begun is expected to go on opening files."""
_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)


def is_shortage(error: BaseException) -> bool:
    """Whether an error, or its cause, is a shortage of open files, processes or memory."""
    if error.__cause__ and is_shortage(error.__cause__):
        return True
    return isinstance(error, OSError) and error.errno in _SHORTAGES


class Headroom:
    """Delays steps until an eighth of the limit on open files is free, if that limit is low. All projects share one."""

    def __init__(self) -> None:
        self._limit = open_files_limit()
        self._began: dict[object, float] = {}
        self._turn = asyncio.Lock()

    def for_step(self) -> AbstractAsyncContextManager[None]:
        return nullcontext() if self._limit >= _AMPLE else self._counted()

    @asynccontextmanager
    async def _counted(self) -> AsyncIterator[None]:
        async with self._turn:
            while self._began and not self._has_room():  # one step may always try
                await asyncio.sleep(0.02)
            self._began[step := object()] = time.monotonic()
        try:
            yield
        finally:
            del self._began[step]

    def _has_room(self) -> bool:
        opening = sum(time.monotonic() - began < _OPENING_SECONDS for began in self._began.values())
        return count_open_files() + (opening + 1) * _FOR_A_STEP < self._limit * 7 / 8
