"""The loop of a worker process: take a job, run its robot, send the result."""

import errno
import importlib
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from kitewell.core import errors
from kitewell.core.messages import Message, encode_english, from_stored
from kitewell.core.robots.context import Context, Misconfigured, Result
from kitewell.core.robots.wire import (
    LENGTH,
    MAX_FRAME,
    Answer,
    Ask,
    Batch,
    Crashed,
    Done,
    Frame,
    Job,
    Results,
    crashed,
    pack,
)
from kitewell.formats.pages.deadlines import deadlines

QUICK_SECONDS = 0.001
_decode = msgspec.msgpack.Decoder(Job | Batch | Answer).decode


class _Code:
    """A robot's folder. Its modules are imported again once any of them has been edited."""

    def __init__(self, folder: str | None) -> None:
        self.folder = folder
        self._stamps: dict[str, tuple[str, object]] = {}
        self._modules = 0
        if folder:
            sys.path.insert(0, folder)

    def forget_if_edited(self) -> None:
        if any(_stamp(file) != stamp for file, stamp in self._stamps.values()):
            for name in self._stamps:
                sys.modules.pop(name, None)
            self._stamps, self._modules = {}, 0
            importlib.invalidate_caches()

    def remember(self) -> None:
        if self.folder and len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            for name, module in list(sys.modules.items()):
                if (file := getattr(module, "__file__", None) or "").startswith(self.folder + os.sep):
                    self._stamps.setdefault(name, (file, _stamp(file)))


def _stamp(file: str) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


@contextmanager
def _catching_output() -> Iterator[bytearray]:
    """Keep what is printed from the log, and give the start of it afterwards."""
    printed, log, (reading, writing) = bytearray(), os.dup(2), os.pipe()
    os.set_blocking(reading, False)
    os.dup2(writing, 1)
    os.dup2(writing, 2)
    try:
        yield printed
    finally:
        sys.stderr.flush()
        os.dup2(log, 1)
        os.dup2(log, 2)
        with suppress(BlockingIOError):
            printed += os.read(reading, 1)
        for descriptor in (log, reading, writing):
            os.close(descriptor)


class Worker:
    def __init__(self, code: str | None, scratch: str) -> None:
        # The channel moves off standard input and output, so that stray printing lands in the log.
        self.incoming = open(os.dup(0), "rb")  # noqa: SIM115
        self._outgoing = open(os.dup(1), "wb")  # noqa: SIM115
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._code = _Code(code)
        self._scratch = Path(scratch)
        self._calls = 0
        self._in_batch = False

    def serve(self) -> None:
        while isinstance(job := self._receive(), Job | Batch):
            if isinstance(job, Batch):
                self._send(self._run_batch(job.jobs))
                continue
            try:
                frame = pack(self._run(job))
                if len(frame) > MAX_FRAME:
                    too_large = Message("The robot's result and writes are above {size} MiB", size=MAX_FRAME >> 20)
                    frame = pack(crashed(too_large))
            except BaseException as error:
                traceback.print_exc()
                reason = Message("The robot raised {error}. The run's log has more.", error=type(error).__name__)
                if isinstance(error, MemoryError):
                    reason = Message("The robot ran out of memory. The run's log has more.")
                disk_full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
                frame = pack(crashed(reason, disk_full))
            sys.stderr.flush()
            self._send(frame)
            self._tidy()

    def _run_batch(self, jobs: list[Job]) -> bytes:
        """The frame with all their results, or with none if any job does more than return one."""
        results, calls, self._in_batch = [], self._calls, True
        with _catching_output() as printed, suppress(BaseException):
            for job in jobs:
                if not isinstance(done := self._run(job), Done) or self._calls != calls:
                    break
                results.append(done)
                self._tidy()
        self._in_batch = False
        self._tidy()
        with suppress(Exception):
            if not printed and len(results) == len(jobs) and len(frame := pack(Results(results))) <= MAX_FRAME:
                return frame
        return pack(Results([]))

    def _run(self, job: Job) -> Frame:
        began, calls = time.monotonic(), self._calls
        ctx = Context(job, self._scratch, self._exchange)
        deadlines.begin_job(job.refused_files, self._give_up)
        try:
            if job.command:
                from kitewell.core.robots.command import run_command

                return run_command(job, Path(self._code.folder or "."))
            self._code.forget_if_edited()
            try:
                run = getattr(sys.modules.get(job.module) or importlib.import_module(job.module), "run", None)
            finally:
                self._code.remember()
            if run is None:
                return crashed(Message("robot.py has no function run(ctx)"))
            result = run(ctx)
        except Misconfigured as wrong:
            return crashed(wrong.message)
        except errors.KitewellError as declined:
            return Done(False, str(declined), message=declined.message.stored())
        finally:
            self._code.remember()
        if not isinstance(result, Result):
            return crashed(Message("The robot returned {kind}, not a kitewell.sdk.Result", kind=type(result).__name__))
        summary = result.summary
        text, message = (str(summary), summary.stored()) if isinstance(summary, Message) else (summary, None)
        data = msgspec.Raw(msgspec.msgpack.encode(result.data, enc_hook=encode_english))
        was_quick = self._calls == calls and time.monotonic() - began < QUICK_SECONDS
        return Done(result.ok, text, result.produced, data, ctx.writes, ctx.proposal, None, message, was_quick)

    def _give_up(self, file_name: str, reason: str) -> None:
        self._send(pack(Crashed(reason, slow_file=file_name)))
        os._exit(1)

    def _exchange(self, ask: Ask) -> msgspec.Raw:
        self._calls += 1
        if self._in_batch:
            raise SystemExit  # this ends only the batch
        self._send(pack(ask))
        answer = self._receive()
        if not isinstance(answer, Answer):
            os._exit(1)  # the bridge has gone
        if answer.error:
            raise getattr(errors, answer.error)(from_stored(msgspec.msgpack.decode(answer.value)))
        return answer.value

    def _receive(self) -> Job | Batch | Answer | None:
        head = self.incoming.read(LENGTH.size)
        return _decode(self.incoming.read(LENGTH.unpack(head)[0])) if head else None

    def _send(self, frame: bytes) -> None:
        self._outgoing.write(frame)
        self._outgoing.flush()

    def _tidy(self) -> None:
        os.chdir(self._scratch)
        for name in os.listdir():
            if os.path.isdir(name) and not os.path.islink(name):
                import shutil  # most robots leave no folder, and it is slow to import

                shutil.rmtree(name, ignore_errors=True)
            else:
                os.unlink(name)
