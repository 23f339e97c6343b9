"""The state folder: on a local disk, private to its owner, and used by one bridge."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from kitewell.config.home import Home
from kitewell.model import Conflict, Invalid
from kitewell_shared.files import read_or_create
from kitewell_shared.sealing import Vault

_NETWORK = ("nfs", "cifs", "smb", "afp", "webdav", "davfs", "9p", "ceph", "glusterfs", "sshfs", "rclone", "afs", "s3fs")


def prepare(home: Home) -> Vault:
    """Make the state folder, and give the vault that its secrets are encrypted with."""
    refuse_network_share(home.state)
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        for folder in (home.state, home.keys, home.project_states):
            folder.mkdir(mode=0o700, exist_ok=True)
        home.state.chmod(0o700)
        return Vault(read_or_create(home.keys / "secrets.key", lambda: os.urandom(32)))
    except OSError as error:
        raise Invalid(f"{home.state} cannot be used: {error.strerror}. KITEWELL_HOME names another place.") from None


def refuse_network_share(folder: Path) -> None:
    if _is_on_block_device(folder):  # which spares an idle bridge the memory of psutil
        return
    import psutil

    real = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    remote = mount and (mount.fstype.removeprefix("fuse.").startswith(_NETWORK) or "remote" in mount.opts.split(","))
    if remote or real.drive.startswith("\\\\"):
        raise Invalid(
            f"{folder} is on a network share ({mount.fstype if mount else 'UNC'}), where a database's locks and syncs "
            "cannot be trusted. Set KITEWELL_HOME to a folder on a local disk. Watched folders may stay on the share."
        )


def _is_on_block_device(folder: Path) -> bool:
    """Linux gives the major number 0 to every file system that has no disk of its own."""
    with suppress(OSError):
        return sys.platform == "linux" and os.major(folder.stat().st_dev) != 0
    return False


def only_bridge(home: Home) -> AbstractContextManager[None]:
    refusal = f"A bridge is already running for {home.root}. See `kitewell status`."
    return only_holder(home.lock_file, refusal)


@contextmanager
def only_holder(lock_file: Path, refusal: str) -> Iterator[None]:
    """Hold a lock. SQLite's lock works on every platform, and ends with the process."""
    with closing(sqlite3.connect(lock_file, timeout=0.5, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise Conflict(refusal) from None
        yield
