"""What the store needs from a database. Statements are in PostgreSQL's dialect, and SQLite's back end translates."""

from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from kitewell_gateway.store.interface import Signal

T = TypeVar("T")

Row = Any
"""Can be unpacked, indexed and sliced."""
Arguments = Sequence[object]


class SharedSession(Protocol):
    """A transaction for several tenants. Each statement is restricted to the tenant in its first argument."""

    async def run_each(self, sql: str, each: Sequence[Arguments]) -> list[Row]:
        """Run a statement with each set of arguments in turn, in one round trip. Gives all the rows."""

    def signal(self, signal: Signal) -> None:
        """Tell every process, once this write is committed."""


class Session(SharedSession, Protocol):
    """A transaction that is restricted to one tenant, whatever its statements say."""

    async def run(self, sql: str, *arguments: object) -> list[Row]: ...


Job = Callable[[Session], Coroutine[Any, Any, T]]
"""It may await nothing but its session."""
SharedJob = Callable[[SharedSession], Coroutine[Any, Any, T]]


class Backend(Protocol):
    """A write returns after a synced commit. Every method raises Unavailable while the database is away."""

    on_signal: Callable[[Signal], None]
    lanes: int
    """How many shared writes can be under way at once."""
    spool_folder: Path | None
    """Where large bodies wait until they are verified. None means the system's folder for temporary files."""

    async def open(self) -> None: ...

    async def close(self) -> None: ...

    async def watch(self) -> None:
        """Run until cancelled, and pass other processes' signals to `on_signal`."""

    async def tenant_of(self, credential: bytes) -> str | None:
        """The tenant whose device key or hook token has this hash."""

    async def survey(self, sql: str) -> list[Row]:
        """Run an operator's query, which can read `tenants` and `devices` across tenants, and nothing else."""

    async def read(self, tenant: str, job: Job[T]) -> T: ...

    async def write(self, tenant: str, job: Job[T]) -> T: ...

    async def write_shared(self, lane: int, job: SharedJob[T]) -> T:
        """Run a job after the earlier ones in its lane.

        The job must first lock its devices, in the order of their ids.
        """
