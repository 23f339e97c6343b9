"""Worker processes, which stay warm while there is work and exit when idle."""

import asyncio
import shutil
import signal
from collections.abc import AsyncIterator, Hashable
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import msgspec

from kitewell.core.config.robots import RobotSettings
from kitewell.core.engine.child import Sink, end_group
from kitewell.core.engine.process import Processes
from kitewell.core.engine.step import CutOff
from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.project import Project
from kitewell.core.robots.sandbox import worker_command, worker_environment
from kitewell.core.robots.wire import LENGTH, MAX_FRAME, Ask, Crashed, Done, Frame, Results, crashed, pack
from kitewell_shared.ids import new_id

IDLE_SECONDS = 30
_FROM_OUTSIDE = (signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM))
"""What a person, or a system that is short of memory, ends a process with."""
_decode = msgspec.msgpack.Decoder(Ask | Done | Crashed | Results).decode


class Worker(asyncio.SubprocessProtocol):
    """The bridge's end of one worker. It runs one job at a time, and nothing that it sends is trusted."""

    def __init__(self) -> None:
        self.log: Sink | None = None
        self.exited: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.usable = True
        self.idle_since = 0.0
        self._ended_from_outside = False
        self._buffer = bytearray()
        self._reply: asyncio.Future[bytes | None] | None = None

    async def exchange(self, frame: Frame) -> Ask | Done | Crashed | Results:
        self._reply = asyncio.get_running_loop().create_future()
        if self._channel.is_closing():  # it has died, but its exit has not been reported yet
            self._ended_from_outside |= self.usable
            self.end()
        if self.usable:
            self._channel.write(pack(frame))
        content = await self._reply if self.usable else None
        if content is None:
            await asyncio.shield(self.exited)
            status = self._transport.get_returncode() or 0
            ended = Message("The robot's process ended with status {status}", status=status)
            if status < 0:
                ended = Message("The robot's process ended by a signal ({signal})", signal=signal.strsignal(-status))
            if self._ended_from_outside and -status in _FROM_OUTSIDE:
                raise CutOff(ended)
            return crashed(ended)
        try:
            reply: Ask | Done | Crashed | Results = _decode(content)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            return crashed(Message("The robot's result is not {{ok, summary, produced}}: {error}", error=error))
        return reply

    def end(self) -> None:
        if self.usable:
            self.usable = False
            end_group(self._transport.get_pid())

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: asyncio.SubprocessTransport = transport  # type: ignore[assignment]
        self._channel: asyncio.WriteTransport = self._transport.get_pipe_transport(0)  # type: ignore[assignment]

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            if self.log:
                self.log(data)
            return
        self._buffer += data
        if len(self._buffer) >= LENGTH.size:
            end = LENGTH.size + LENGTH.unpack_from(self._buffer)[0]
            if end > MAX_FRAME + LENGTH.size or len(self._buffer) > end or not self._reply or self._reply.done():
                self._buffer.clear()
                self.end()
            elif len(self._buffer) == end:
                self._reply.set_result(bytes(memoryview(self._buffer)[LENGTH.size :]))
                self._buffer = bytearray()

    def process_exited(self) -> None:
        self._ended_from_outside |= self.usable
        self.end()  # this ends the processes that it had started
        self.exited.set_result(None)
        if self._reply and not self._reply.done():
            self._reply.set_result(None)


class Workers:
    def __init__(self, project: Project, processes: Processes) -> None:
        self._project = project
        self._processes = processes
        self._idle: dict[Hashable, list[Worker]] = {}
        self._supervisors: dict[Worker, asyncio.Task[None]] = {}

    @asynccontextmanager
    async def borrow(self, code: Path | None, grants: RobotSettings, log: Sink) -> AsyncIterator[Worker]:
        """A worker for this code and these grants. If the block raises, the worker is ended."""
        idle = self._idle_for(code, grants)
        worker = idle.pop() if idle else await self._start(code, grants)
        worker.log, worker.idle_since = log, 0
        try:
            yield worker
        except BaseException:
            worker.end()
            await asyncio.wait([worker.exited], timeout=3)
            raise
        finally:
            worker.log = None
        worker.idle_since = asyncio.get_running_loop().time()
        idle.append(worker)

    def has_idle(self, code: Path | None, grants: RobotSettings) -> bool:
        return bool(self._idle_for(code, grants))

    def _idle_for(self, code: Path | None, grants: RobotSettings) -> list[Worker]:
        # A sandbox's rules follow a folder's inode, so a folder that was replaced needs a new worker.
        folder = (code, code.stat().st_ino) if code else None
        key = (folder, tuple(grants.read), tuple(grants.write), grants.network, grants.trusted, grants.memory_mb)
        idle = self._idle.setdefault(key, [])
        while idle and not idle[-1].usable:
            idle.pop()
        return idle

    async def close(self) -> None:
        for worker in self._supervisors:
            worker.end()
        await asyncio.gather(*self._supervisors.values())

    async def _start(self, code: Path | None, grants: RobotSettings) -> Worker:
        scratch = self._project.paths.scratch / f"worker-{new_id()}"
        scratch.mkdir(parents=True)
        with ExitStack() as on_failure:
            on_failure.callback(shutil.rmtree, scratch, ignore_errors=True)
            command = await asyncio.to_thread(worker_command, self._project.paths, code, scratch, grants)
            try:
                transport, worker = await asyncio.get_running_loop().subprocess_exec(
                    Worker, *command, cwd=scratch, env=worker_environment(scratch), start_new_session=True
                )
            except OSError as error:
                raise KitewellError("The robot's process could not be started: {error}", error=error) from error
            on_failure.pop_all()
        self._supervisors[worker] = asyncio.create_task(self._supervise(worker, transport, scratch))
        return worker

    async def _supervise(self, worker: Worker, transport: asyncio.SubprocessTransport, scratch: Path) -> None:
        slot = self._processes.track(transport.get_pid())
        while not (await asyncio.wait([worker.exited], timeout=IDLE_SECONDS / 3))[0]:
            if worker.idle_since and asyncio.get_running_loop().time() - worker.idle_since > IDLE_SECONDS:
                worker.end()
        self._processes.release(slot)
        await asyncio.to_thread(shutil.rmtree, scratch, ignore_errors=True)
        transport.close()
        del self._supervisors[worker]
