"""Caps on memory and CPU time for a block of a test. CPU time, unlike the clock's, holds on a busy machine."""

import resource
import signal
from contextlib import contextmanager

import psutil


class TooSlow(BaseException):
    """No `except Exception` in the code under test can swallow it."""


@contextmanager
def capped(megabytes, seconds):
    """The process may take so much more memory, or gets MemoryError. Only for the main thread."""

    def expire(*_):
        raise TooSlow(f"More than {seconds} s of CPU")

    limits, handler = resource.getrlimit(resource.RLIMIT_DATA), signal.signal(signal.SIGPROF, expire)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + megabytes * 2**20, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_DATA, limits)


def peak_memory(pid):
    """The most bytes that a process has had resident."""
    with open(f"/proc/{pid}/status") as status:
        return int(status.read().partition("VmHWM:")[2].split()[0]) * 1024
