"""A folder that may vanish or hang: work on it runs in a thread that nothing else waits for."""

import asyncio
import errno
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from kitewell.core.config.foreign_paths import foreign_path
from kitewell.core.config.home import ProjectPaths
from kitewell.core.errors import Unavailable
from kitewell.core.messages import Message
from kitewell.core.store.mounts import network_file_system
from kitewell.features.folders.settings import Folder
from kitewell_shared.threads import in_own_thread

T = TypeVar("T")

OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
SILENCE_SECONDS = 15.0
_CHECK_SERVER = Message("Check its server and the network.")


class Root(Struct, frozen=True):
    """The state of the watched folder itself, by which an unmounted share is noticed."""

    identity: tuple[int, int]
    mounted: bool
    empty: bool


class Share:
    """A watched folder's file system. Every method but `call` blocks, so use those only in work passed to `call`."""

    def __init__(self, settings: Folder, paths: ProjectPaths, when_silent: Callable[[Message], object]) -> None:
        self.path = str(paths.resolve(settings.path))
        self.state = str(paths.home_state)
        self.real = self.path
        """With links resolved, as of the last `reach`."""
        self.local_device = os.stat(self.state).st_dev
        """That of the state folder, which is never a network share."""
        self._local = {self.local_device: True}
        self._foreign = foreign_path(settings.path)
        is_in_project = Path(os.path.normpath(self.path)).parent == paths.folder
        self.is_created_by_kitewell = is_in_project and not (settings.marker or self._foreign)
        """Elsewhere, a missing folder may be a share that is not mounted yet."""
        self._marker = settings.marker
        self._clears = settings.after != "keep"
        self._project = str(paths.folder.resolve())
        self._when_silent = when_silent
        self._heartbeats = 0
        self._idle = False
        self._abandoned = False

    async def call(self, work: Callable[[], T]) -> T:
        """Run work in a thread. If it hangs, report that and keep waiting, so that a share blocks only one thread."""
        result = in_own_thread(work)
        try:
            while True:
                heartbeats = self._heartbeats
                if (await asyncio.wait([result], timeout=SILENCE_SECONDS))[0]:
                    return result.result()
                if heartbeats == self._heartbeats and not self._idle:
                    self._when_silent(
                        Message(
                            "{path} is unreachable: it is not responding. {remedy}",
                            path=self.path,
                            remedy=_CHECK_SERVER,
                        )
                    )
        finally:
            self._abandoned |= result.cancel()

    def heartbeat(self) -> None:
        """Show that the work goes on, and end it if nobody waits for it any more."""
        self._heartbeats += 1
        if self._abandoned:
            raise Unavailable("The folder is no longer watched.")

    @contextmanager
    def idle(self) -> Iterator[None]:
        """Mark a deliberate wait, so that it is not reported as a hanging folder."""
        self._idle = True
        try:
            yield
            self.heartbeat()
        finally:
            self._idle = False

    def at(self, path: str) -> str:
        return os.path.join(self.real, path)

    def is_local(self, device: int, full_path: str) -> bool:
        """Whether the file system with this device number, which holds this file, is not a network share."""
        if device not in self._local:
            self._local[device] = network_file_system(Path(full_path)) is None
        return self._local[device]

    def has_writer(self, descriptor: int, path: str) -> bool | None:
        """Whether a program has the file open for writing, or None if the system cannot tell.

        Linux refuses a read lease on a file that is open for writing. It answers only the file's owner and root, and
        on a share it refuses for other reasons too.
        """
        if sys.platform == "linux" and self.is_local(os.fstat(descriptor).st_dev, path):
            import fcntl

            try:
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease's SIGIO would end the bridge
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            except OSError as error:
                return True if isinstance(error, BlockingIOError) else None
            return False
        return None

    def has_writer_at(self, path: str) -> bool | None:
        """Like `has_writer`, for a file's full path."""
        if sys.platform == "win32":
            return None
        descriptor = os.open(path, os.O_RDONLY | OPEN_FLAGS)
        try:
            return self.has_writer(descriptor, path)
        finally:
            os.close(descriptor)

    def is_direct(self, folder: str) -> bool:
        """Whether a subfolder is reached without following a link."""
        full = os.path.normpath(self.at(folder))
        return not folder or os.path.normcase(os.path.realpath(full)) == os.path.normcase(full)

    def reach(self, before: Root | None) -> Root:
        """Check the folder. Raises Unavailable if it is gone, or looks like the empty mount point of a share."""
        if self._foreign:
            raise Unavailable(self._foreign)
        try:
            self.real = os.path.realpath(self.path)
            status = os.stat(self.real)
            with os.scandir(self.real) as entries:
                root = Root((status.st_dev, status.st_ino), os.path.ismount(self.real), next(entries, None) is None)
        except OSError as error:
            raise self.unreachable(error) from None
        if _lies_in(self.real, self.state):
            raise Unavailable("{path} is in Kitewell's own state folder. Watch another one.", path=self.path)
        if self._clears and _lies_in(self._project, self.real):
            raise Unavailable(
                "{path} holds project.yaml, which `after` would remove. Watch a folder of its own.", path=self.path
            )
        if self._marker and not os.path.exists(self.at(self._marker)):
            raise Unavailable(
                "{path} is unreachable: its marker file {marker} is missing. Is it mounted?",
                path=self.path,
                marker=self._marker,
            )
        if before and root.identity != before.identity:  # device numbers are used again after an unmount
            self._local = {self.local_device: True}
        replaced = before and root.identity != before.identity and (not before.empty or before.mounted > root.mounted)
        if replaced and root.empty:
            raise Unavailable(
                "{path} is unreachable: an empty folder has taken its place. Mount the share again. If the folder is"
                " meant to be new, the first file in it ends this.",
                path=self.path,
            )
        return root

    def unreachable(self, error: OSError) -> Unavailable:
        remedy = _CHECK_SERVER
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            remedy = Message("Create the folder, mount its share, or mend `path` in project.yaml.")
            if self.path.startswith("//"):
                remedy = Message(
                    "If that names a share, mount it on this computer, and give the folder where it is mounted."
                )
        elif error.errno == errno.EPERM and sys.platform == "darwin":
            remedy = Message("Allow Kitewell to read it in System Settings, Privacy & Security, Full Disk Access.")
        elif isinstance(error, PermissionError):
            remedy = Message(
                "Give the user that Kitewell runs as the right to read it, also in the system's privacy settings."
            )
        return Unavailable(
            "{path} is unreachable: {reason}. {remedy}",
            path=self.path,
            reason=error.strerror or error,
            remedy=remedy,
        )


def _lies_in(path: str, folder: str) -> bool:
    return os.path.normcase(os.path.join(path, "")).startswith(os.path.normcase(os.path.join(folder, "")))
