"""The state folder: on a local disk, private to its owner, and used by one bridge."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from kitewell.core.config import schemas
from kitewell.core.config.home import Home
from kitewell.core.errors import Conflict, Invalid
from kitewell.core.messages import Advice, Message
from kitewell.core.store import keys
from kitewell.core.store.mounts import network_file_system
from kitewell_shared.disk import has_room
from kitewell_shared.files import DRAFTS
from kitewell_shared.sealing import Vault


def prepare(home: Home) -> Vault:
    """Make the state folder, and give the vault that its secrets are encrypted with."""
    refuse_network_share(home.state)
    try:
        home.root.mkdir(parents=True, exist_ok=True)
        for folder in (home.state, home.keys, home.project_states):
            folder.mkdir(mode=0o700, exist_ok=True)
        home.state.chmod(0o700)
        schemas.publish(home)
        return Vault(keys.prepare(home))
    except OSError as error:
        raise Invalid(
            "{state} cannot be used: {reason}. KITEWELL_HOME names another place.",
            state=home.state,
            reason=error.strerror,
        ) from None


def refuse_network_share(folder: Path) -> None:
    if kind := network_file_system(folder):
        raise Invalid(
            "{folder} is on a network share ({kind}), where a database's locks and syncs cannot be trusted. Set"
            " KITEWELL_HOME to a folder on a local disk. Watched folders may stay on the share.",
            folder=folder,
            kind=kind,
        )


def only_bridge(home: Home) -> AbstractContextManager[None]:
    refusal = Message("A bridge is already running for {home}.", home=home.root, advice=Advice("See it", "status"))
    return only_holder(home.lock_file, refusal)


@contextmanager
def only_holder(lock_file: Path, refusal: Message) -> Iterator[None]:
    """Hold a lock. SQLite's lock works on every platform, and ends with the process."""
    with closing(sqlite3.connect(lock_file, timeout=0.5, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise Conflict(refusal) from None
        yield


def clear_leftovers(home: Home) -> None:
    """Delete the files that a killed bridge has left. Only the bridge that holds the home's lock may call this."""
    for draft in home.state.glob(DRAFTS):
        with suppress(OSError):
            draft.unlink()
    if not has_room(home.state):  # the engine would empty these, but only once its database has room
        for name in home.project_names():
            shutil.rmtree(home.project(name).scratch, ignore_errors=True)
