"""Declares an operation: a typed function with its permission, its routes and its command.

    @operation("tasks:read", Route("GET", "/tasks/{id:task_id}"), robots=ANY_ROBOT)
    def get(db: Reader, task_id: str) -> Task: ...

The first parameters are filled in by name, and also say how the function runs:

| First parameters | The function |
|---|---|
| `db` | is a plain function that reads one snapshot, in a thread |
| `change` | is a plain function that writes in one transaction. A robot's call is staged until its step commits |
| `project`, `device`, `call`, `principal`, `actor`, `body`, `file_name`, `idempotency_key` | is a coroutine |

`principal` can also follow `db`.

The other parameters are its arguments, and their types are its only schema. `calling.call` runs it for a principal.
Commands and robots' workers import this module, so it stays light.
"""

from collections.abc import Callable, Iterator, Mapping
from itertools import takewhile
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from kitewell.core.principals import OWNER

F = TypeVar("F", bound=Callable[..., Any])

ANY_RUNNABLE = "*"
"""The `about` of an operation that narrows its own list by `principal`, or that shows nothing of any runnable."""
_SUPPLIED = ("db", "change", "project", "device", "call", "principal", "actor", "body", "file_name", "idempotency_key")


class Status(NamedTuple):
    """The HTTP status of a result: the usual one, or the other one `when` the result is so."""

    usual: int
    other: int | None = None
    when: Callable[[Any], bool] = lambda _: False

    def of(self, result: object) -> int:
        return self.other if self.other and self.when(result) else self.usual


class Route(NamedTuple):
    """A REST route below /api/v1. The path's values, the query and the JSON body, in camelCase, are the arguments."""

    method: str
    path: str
    """`{id}` fills the parameter `id`. `{id:task_id}` fills `task_id`, and is called `id` in the API's description."""
    status: Status = Status(200)
    """A result of None is always 204."""
    fixed: Mapping[str, Any] = {}
    """Arguments that a request cannot set."""
    max_body: int | None = None
    """For an operation that takes `body`: a longer one is refused before it is read. For others, the JSON's limit."""
    token_in_url: bool = False
    """For a program that can set no header: `?token=` takes a token that has this permission and no other."""

    @property
    def in_query(self) -> bool:
        """Whether the arguments come in the query, and not in a JSON body."""
        return self.method in ("GET", "DELETE")


class Command(NamedTuple):
    """A command that only calls the operation's first route and prints the result.

    Required parameters are its arguments, and the others its options. The docstring is its help. The command imports
    the operation's module. Where that is slow, or for options of your own, see `interfaces/cli/declared.py`.
    """

    words: str
    """Such as `tasks complete`."""
    done: str = ""
    """What it prints. It can name the arguments, and the fields of the result as the API gives them."""
    columns: Mapping[str, str] = {}
    """For a list: each heading of the table, with its field. `done` is then printed if the list is empty."""
    note: str = ""
    """A remark on standard error."""
    offline: bool = False
    """Whether it also works while the bridge is stopped."""


class Operation(NamedTuple):
    function: Callable[..., Any]
    permissions: tuple[str, ...]
    """A person or a token needs one of these."""
    also: Callable[[Mapping[str, Any]], str] | None
    """Gives a further permission that they need for these arguments."""
    about: str | None
    """For someone who is limited to some workflows and robots, see `calling._require_runnables`."""
    routes: tuple[Route, ...]
    command: Command | None
    robots: str | None
    """The permission that a robot needs. With None, no robot may call it."""
    third_party: Mapping[str, Any]
    """Arguments that are fixed for a robot that is not built in, whatever it sends."""
    supplied: tuple[str, ...]
    """The names of its first parameters, which are not arguments."""


def operation(
    permission: str | tuple[str, ...] = OWNER,
    *routes: Route,
    also: Callable[[Mapping[str, Any]], str] | None = None,
    about: str | None = None,
    command: Command | None = None,
    robots: str | None = None,
    third_party: Mapping[str, Any] | None = None,
) -> Callable[[F], F]:
    """Declare an operation, by default for the owner only.

    The function is not wrapped, so others can call it directly.
    """

    def declare(function: F) -> F:
        permissions = (permission,) if isinstance(permission, str) else permission
        supplied = tuple(takewhile(_SUPPLIED.__contains__, positional_names(function)))
        vars(function)["operation"] = Operation(
            function, permissions, also, about, routes, command, robots, third_party or {}, supplied
        )
        return function

    return declare


def declaration(function: object) -> Operation | None:
    declared = getattr(function, "operation", None)
    return declared if isinstance(declared, Operation) else None


def declared_in(module: ModuleType) -> Iterator[Operation]:
    for value in vars(module).values():
        if (declared := declaration(value)) and value.__module__ == module.__name__:
            yield declared


def positional_names(function: Callable[..., Any]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]
