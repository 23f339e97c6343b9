"""Runs child processes, and keeps a ledger of them so that their groups also end after a crash of the bridge."""

import os
import struct
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from kitewell.core.engine.child import TERM_SECONDS, Child, Sink, end_group

_ENTRY = struct.Struct("qd")
"""A process's id and start. The first entry names the ledger's own file instead, by a negative number."""


class Processes:
    """The running child processes. Their ledger is not synced, since a power cut ends the children too."""

    def __init__(self, ledger: Path) -> None:
        self._path = ledger
        self._slot_count = 1
        self._free_slots: list[int] = []
        self._ledger: BinaryIO | None = None

    async def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str],
        cwd: Path | str,
        stdout: Sink,
        stderr: Sink,
        stdin: Path | None = None,
    ) -> int:
        """Run a program to its end, and give its exit status. Cancelling this ends its whole group."""
        child = Child()
        try:
            slot = self.track(child.start(argv, env, cwd, stdin, (stdout, stderr)))
            try:
                return await child.wait()
            finally:
                self.release(slot)
        finally:
            child.close()

    def track(self, pid: int) -> int:
        """Add a process group's leader to the ledger. Returns the slot to pass to `release`."""
        if self._free_slots:
            slot = self._free_slots.pop()
        else:
            slot, self._slot_count = self._slot_count, self._slot_count + 1
        self._enter(slot, pid)
        return slot

    def release(self, slot: int) -> None:
        self._enter(slot, 0)
        self._free_slots.append(slot)

    def ran_here(self) -> bool:
        """Whether an earlier bridge worked in this very folder.

        An import, a restore or a copy has the original's run ids, but their processes are still the original's.
        """
        return self._path.exists() and all(pid >= 0 or pid == self._mark() for pid in self._entries())

    def open(self, cut_off: Collection[tuple[str, str]]) -> None:
        """End what an earlier bridge left running, and wait until it is gone. Blocks.

        `cut_off` are the run and step ids that were under way. Their variables also give away a child that had not
        reached the ledger yet, or whose group has lost its leader.
        """
        started = {pid: at for pid, at in self._entries().items() if pid > 0} if self.ran_here() else {}
        if started or cut_off:
            _end_leftovers(started, cut_off)
        self._ledger = open(self._path, "wb", buffering=0)  # noqa: SIM115
        with suppress(OSError):
            self._ledger.write(bytes(256 * _ENTRY.size))  # so that entries need no room once the disk is full
        self._enter(0, self._mark())

    def close(self) -> None:
        if self._ledger:
            self._ledger.close()
            self._ledger = None

    def _entries(self) -> dict[int, float]:
        entries = self._path.read_bytes()
        return dict(_ENTRY.iter_unpack(entries[: len(entries) & -_ENTRY.size]))

    def _mark(self) -> int:
        return -1 - self._path.stat().st_ino % 2**62

    def _enter(self, slot: int, pid: int) -> None:
        if self._ledger:
            with suppress(OSError):
                self._ledger.seek(slot * _ENTRY.size)
                self._ledger.write(_ENTRY.pack(pid, time.time()))


def _end_leftovers(started: Mapping[int, float], cut_off: Collection[tuple[str, str]]) -> None:
    import psutil

    group_of = getattr(os, "getpgid", lambda pid: pid)
    groups: set[int] = set()
    members: list[tuple[int, psutil.Process]] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            members.append((group_of(process.pid), process))
            if abs(process.create_time() - started.get(process.pid, 0)) < 2:
                groups.add(process.pid)
            variables = process.environ()
            if (variables.get("KITEWELL_RUN_ID"), variables.get("KITEWELL_STEP")) in cut_off:
                groups.add(members[-1][0])
    groups.discard(group_of(os.getpid()))

    def alive(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    for politely in (True, False):
        for group in groups:
            end_group(group, politely)
        deadline = time.monotonic() + TERM_SECONDS
        while time.monotonic() < deadline and any(alive(process) for group, process in members if group in groups):
            time.sleep(0.01)
