"""Limits wrong passwords and codes. The counts are kept in memory, so a restart of the bridge clears them."""

import math
from collections import deque
from typing import NamedTuple

from kitewell.core.clock import Clock
from kitewell.core.errors import KitewellError
from kitewell.core.messages import plural

WINDOW = 15 * 60
FOR_NAME_AND_ADDRESS = 5
FOR_NAME = 20
"""More than for one address, so that a single computer cannot lock a colleague out."""
FOR_ADDRESS = 50
FOR_ALL = 2000


class TooManyAttempts(KitewellError):
    code = "rate_limited"
    status = 429


class _Attempt(NamedTuple):
    at: float
    name: str
    address: str


class Attempts:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._failed: deque[_Attempt] = deque()

    def begin(self, name: str, address: str) -> None:
        """Count an attempt as failed until it succeeds, so that many at once are limited too."""
        now, failed = self._clock.awake(), self._failed
        while failed and failed[0].at <= now - WINDOW:
            failed.popleft()
        for_name = [each for each in failed if each.name == name]
        limits = (
            ([each for each in for_name if each.address == address], FOR_NAME_AND_ADDRESS),
            (for_name, FOR_NAME),
            ([each for each in failed if each.address == address], FOR_ADDRESS),
            (failed, FOR_ALL),
        )
        if reached := [attempts[-most].at for attempts, most in limits if len(attempts) >= most]:
            raise TooManyAttempts(
                plural(
                    math.ceil((max(reached) + WINDOW - now) / 60),
                    "There were too many wrong attempts. Try again in {count} minute.",
                    "There were too many wrong attempts. Try again in {count} minutes.",
                )
            )
        failed.append(_Attempt(now, name, address))

    def succeeded(self, name: str, address: str) -> None:
        self._failed = deque(each for each in self._failed if (each.name, each.address) != (name, address))

    def forget(self, name: str) -> None:
        self._failed = deque(each for each in self._failed if each.name != name)
