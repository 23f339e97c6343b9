"""Calls an operation for a principal. Every interface comes through here, and nothing else checks a permission."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from kitewell.core.arguments import Naming, arguments_type, checked
from kitewell.core.errors import Forbidden
from kitewell.core.operations import Operation, declaration
from kitewell.core.principals import ANONYMOUS, BUILT_IN_ROBOTS, MEMBER, NOT_FOR_TOKENS, OWNER, PUBLIC, Principal
from kitewell.core.project import OpenProject
from kitewell.core.robots.calls import RobotCall

if TYPE_CHECKING:
    from kitewell.core.device import Device


@dataclass
class Caller:
    """A principal, with all that its interface can supply to an operation."""

    principal: Principal
    device: "Device | None" = None
    project: OpenProject | None = None
    """Without it, the principal's project is looked up on the device."""
    call: RobotCall | None = None
    body: AsyncIterator[bytes] | None = None
    file_name: str = ""
    idempotency_key: str | None = None
    writes: bool = False
    """Whether files that were saved just before must be read first, so that an event finds its new subscribers."""


async def call(
    caller: Caller, function: Callable[..., Any], arguments: Mapping[str, Any], naming: Naming = None
) -> Any:
    """Check the permission, check the arguments against the function's types, and run it."""
    declared = permitted(caller.principal, function)
    built_in = BUILT_IN_ROBOTS in caller.principal.permissions
    bound = partial(function, **checked(arguments_type(function, naming), arguments, trusted=built_in))
    if declared.also:
        require(caller.principal, declared.also(bound.keywords))
    if declared.third_party and not built_in:
        bound = partial(bound, **declared.third_party)
    if declared.supplied == ("db",):
        return await (await _project(caller)).db.read(bound)
    if declared.supplied == ("change",):
        if caller.call:
            return caller.call.staged.append(bound)
        return await (await _project(caller)).engine.commit(caller.principal.actor, bound)
    return await bound(*[await _supply(caller, name) for name in declared.supplied])


def permitted(principal: Principal, function: Callable[..., Any]) -> Operation:
    """The function's declaration, if the principal may call it. A function that is not declared is refused to all."""
    declared = declaration(function)
    if declared is None:
        raise Forbidden("{name} is not an operation.", name=getattr(function, "__name__", function))
    if principal.is_robot:
        if not robot_may(principal, declared.robots):
            raise Forbidden("This robot may not call {name}.", name=function.__name__)
    else:
        require(principal, *declared.permissions)
    return declared


def robot_may(principal: Principal, robots: str | None) -> bool:
    """Whether a robot is among the `robots` that an operation or a kind of plan declares."""
    return robots in principal.permissions


def holds(principal: Principal, *any_of: str) -> bool:
    held = principal.permissions
    if OWNER in held or PUBLIC in any_of or (MEMBER in any_of and principal is not ANONYMOUS):
        return True
    return not held.isdisjoint(any_of)


def require(principal: Principal, *any_of: str) -> None:
    """Raise Forbidden unless the principal has one of these permissions.

    An operation may call this for an extra one.
    """
    if holds(principal, *any_of):
        return
    if NOT_FOR_TOKENS.issuperset(any_of):
        raise Forbidden("Only the device's owner can do this.")
    needed, held = " or ".join(any_of), ", ".join(sorted(principal.permissions))
    raise Forbidden("This needs the scope {needed}, and the token has {held}.", needed=needed, held=held)


async def _supply(caller: Caller, name: str) -> object:
    if name == "project":
        return await _project(caller)
    if name == "actor":
        return caller.principal.actor
    value = getattr(caller, name)
    if value is None and name != "idempotency_key":
        raise Forbidden("This operation needs a {name}, which cannot be given here.", name=name)
    return value


async def _project(caller: Caller) -> OpenProject:
    if caller.project is None:
        assert caller.device
        caller.project = await caller.device.project(caller.principal.project)
    if caller.writes and caller.project.engine.catalog.looks_stale():
        await caller.project.refresh()
    return caller.project
