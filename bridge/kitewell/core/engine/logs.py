"""A step's log on disk, which is masked, and its output, which is not. Both are capped in size."""

import os
from contextlib import suppress
from pathlib import Path

from kitewell.core.engine.masking import Mask

MAX_LOG = 5 * 1024 * 1024
"""For all attempts of a step. Beyond it, only the end of each attempt is added."""
TAIL = 16 * 1024
MAX_OUTPUT = 1024 * 1024


def log_path(logs: Path, run_id: str, position: int, item: str = "") -> Path:
    name = f"{run_id}.{position}.{item}.log" if item else f"{run_id}.{position}.log"
    return logs / run_id[:6] / name  # ids begin with the time: a folder spans some hours


class StepLog:
    """One step's log. The file is created at the first write. On a full disk the log is lost, but the step goes on."""

    def __init__(self, logs: Path, run_id: str, position: int, mask: Mask, item: str = "") -> None:
        self._place = (logs, run_id, position, item)
        self.mask = mask
        self._file: int | None = None
        self._size = 0
        self._tail = b""
        self._left_out = 0
        self._held_back = [b"", b""]
        self._output: bytearray | None = bytearray()

    def stdout(self, chunk: bytes, last: bool = False) -> None:
        """Log a chunk of standard output, and add it to the step's output."""
        shown, self._held_back[0] = self.mask.split(self._held_back[0] + chunk, last)
        if self._output is not None:
            self._output += chunk
            if len(self._output) > MAX_OUTPUT:
                self._output = None
        self._add(shown)

    def stderr(self, chunk: bytes, last: bool = False) -> None:
        shown, self._held_back[1] = self.mask.split(self._held_back[1] + chunk, last)
        self._add(shown)

    def say(self, line: str) -> None:
        self._add(f"{self.mask.text(line)}\n".encode(errors="replace"))

    def output(self) -> str | None:
        """All of standard output, unmasked and less its final line ends, or None if it was too large.

        Bytes that are not UTF-8 are kept as surrogate escapes, so that the engine can tell them from text.
        """
        self.stdout(b"", last=True)
        return None if self._output is None else self._output.decode(errors="surrogateescape").rstrip("\r\n")

    def close(self) -> None:
        self.stdout(b"", last=True)
        self.stderr(b"", last=True)
        if self._left_out > len(self._tail):
            self._write(
                f"\n[The log is full: {self._left_out - len(self._tail):,} bytes are left out here.]\n".encode()
            )
        if self._tail:
            self._write(self._tail)
        if self._file is not None:
            os.close(self._file)

    def _add(self, data: bytes) -> None:
        if not data:
            return
        if self._file is None:
            self._open()
        room = max(0, MAX_LOG - self._size)
        self._write(data[:room])
        self._left_out += len(data[room:])
        self._tail = (self._tail + data[room:])[-TAIL:]

    def _open(self) -> None:
        with suppress(OSError):
            path = log_path(*self._place)
            path.parent.mkdir(exist_ok=True)
            self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o600)
            self._size = os.fstat(self._file).st_size

    def _write(self, data: bytes) -> None:
        if self._file is not None and data:
            self._size += len(data)
            with suppress(OSError):
                os.write(self._file, data)
