"""The frames between the bridge and a worker: a length, then MessagePack."""

import struct
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from kitewell.core.messages import Message, encode_stored
from kitewell.core.records import Produced

LENGTH = struct.Struct("!I")
MAX_FRAME = 64 * 1024 * 1024
CHUNK = 1024 * 1024


class Frame(Struct, frozen=True, tag=True, array_like=True):
    pass


class Job(Frame, frozen=True):
    module: str
    """The Python module whose `run` is called, unless there is a `command`."""
    command: list[str]
    inputs: str
    """JSON, as is `config`: MessagePack has no room for JSON's largest numbers."""
    config: str
    run_id: str
    trigger: str
    attempt: int
    now: float
    refused_files: dict[str, str] = {}
    """Why each of these files is not to be drawn again, by its name in the scratch folder."""


class Batch(Frame, frozen=True):
    """Jobs that may only return a result. See `quick_jobs.py`."""

    jobs: list[Job]


class Ask(Frame, frozen=True):
    """A call of an operation. It is answered at once, unless it is among a run's staged writes."""

    name: str
    arguments: dict[str, Any]


class Answer(Frame, frozen=True):
    value: msgspec.Raw
    error: str | None = None
    """The class in `kitewell.core.errors` to raise, with `value` as its stored message."""


class Proposal(Struct, frozen=True):
    kind: str
    title: str
    details: dict[str, Any]
    message: str | None = None
    """The stored message that `title` has in English, if there is one."""


class Done(Frame, frozen=True):
    ok: bool
    summary: str
    produced: Sequence[Produced] = ()
    data: Any = None
    writes: Sequence[Ask] = ()
    proposal: Proposal | None = None
    data_json: str | None = None
    """In place of `data`, from a program. As text, its numbers keep their digits."""
    message: str | None = None
    """The stored message that `summary` has in English, if there is one."""
    was_quick: bool = False
    """Whether the job took next to no time, and called nothing."""


class Results(Frame, frozen=True):
    """One for each job of a batch, or none at all."""

    results: list[Done]


class Crashed(Frame, frozen=True):
    summary: str
    disk_full: bool = False
    slow_file: str | None = None
    """The name of a PDF that has missed its deadline. The worker exits after this frame."""
    message: str | None = None


def crashed(message: Message, disk_full: bool = False) -> Crashed:
    return Crashed(str(message), disk_full, message=message.stored())


def pack(frame: Frame) -> bytes:
    content = msgspec.msgpack.encode(frame, enc_hook=encode_stored)
    return LENGTH.pack(len(content)) + content
