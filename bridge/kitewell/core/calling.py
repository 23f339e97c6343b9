"""Calls an operation for a principal. Every interface comes through here, and nothing else checks a permission."""

from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from kitewell.core.arguments import Naming, arguments_type, checked
from kitewell.core.errors import Forbidden
from kitewell.core.operations import ANY_RUNNABLE, Operation, declaration
from kitewell.core.principals import (
    ANONYMOUS,
    BUILT_IN_ROBOTS,
    MEMBER,
    NOT_FOR_TOKENS,
    OWNER,
    PROJECT_OWNER,
    PUBLIC,
    Principal,
    actor_of,
)
from kitewell.core.project import OpenProject
from kitewell.core.records import Run
from kitewell.core.robots.calls import RobotCall

if TYPE_CHECKING:
    from kitewell.core.device import Device

_ON_RUNS = frozenset({"agents.view", "agents.run", "workflows:write", "events:write"})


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
    if caller.principal.owns_project or caller.principal.is_robot or not _ON_RUNS.issuperset(declared.permissions):
        return await _run(caller, declared, bound)
    from kitewell.core.visibility import Viewer  # commands and robots' workers import this module

    project = await _project(caller)
    _require_runnables(project, caller.principal, declared, bound.keywords)
    result = await _run(caller, declared, bound)
    return Viewer(project, caller.principal).shown(result)


async def _run(caller: Caller, declared: Operation, bound: Callable[..., Any]) -> Any:
    if declared.supplied[:1] == ("db",):
        others = {name: getattr(caller, name) for name in declared.supplied[1:]}
        return await (await _project(caller)).db.read(partial(bound, **others))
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
    return not held.isdisjoint(any_of) or (PROJECT_OWNER in held and any_of != (OWNER,))


def require(principal: Principal, *any_of: str) -> None:
    """Raise Forbidden unless the principal has one of these permissions.

    An operation may call this for an extra one.
    """
    if holds(principal, *any_of):
        return
    if any_of == (OWNER,) and principal.role == "owner":
        raise Forbidden("This concerns the whole computer, so it needs an owner of every project.")
    if principal.role and principal.actor == actor_of(principal.user or ""):
        raise Forbidden("Your role, {role}, does not allow this. An owner can change it.", role=principal.role)
    if NOT_FOR_TOKENS.issuperset(any_of):
        raise Forbidden("Only the device's owner can do this.")
    needed, held = " or ".join(any_of), ", ".join(sorted(principal.permissions))
    if principal.role:
        raise Forbidden(
            "This needs the scope {needed}, both in the token and in its user's role, which is {role}.",
            needed=needed,
            role=principal.role,
        )
    raise Forbidden("This needs the scope {needed}, and the token has {held}.", needed=needed, held=held)


def require_reading(principal: Principal, permissions: frozenset[str]) -> None:
    """Raise Forbidden unless the principal has all of these."""
    for permission in sorted(principal.lacks(permissions)):
        require(principal, permission)


def _require_runnables(
    project: OpenProject, principal: Principal, declared: Operation, arguments: Mapping[str, Any]
) -> None:
    """Check an operation on runs against the workflows and robots that its arguments name.

    `id`, `to` and `workflow` name one directly, and `run_id`, `batch_id` and `batch` through a run or a batch. Someone
    who is limited to some cannot call an operation that names none, unless it declares what it is `about`.
    What an operation says of one run or batch, such as its log, needs the permissions for its results. A `Run`, a
    `Batch` or a truth value is given to all, and `Viewer.shown` hides what they may not read in it.
    """
    from kitewell.core.engine import batches, journal
    from kitewell.core.visibility import Viewer

    named = [arguments[name] for name in ("id", "to", "workflow") if isinstance(arguments.get(name), str)]
    if declared.about == ANY_RUNNABLE:
        named = [arguments["id"]] if arguments.get("id") and "principal" in declared.supplied else []
    elif declared.about:
        named = [declared.about]
    lacking, db = frozenset[str](), project.db.quick
    if run_id := arguments.get("run_id"):
        run = journal.get_run(db, run_id)
        named, lacking = [*named, run.workflow or run.agent_id], Viewer(project, principal).lacks_for(run)
    if batch_id := arguments.get("batch_id") or arguments.get("batch"):
        batch = batches.get(db, batch_id)
        named.append(target := batch.workflow or batch.agent_id or "")
        lacking |= Viewer(project, principal).lacks(target) if "batch_id" in arguments else frozenset()
    if principal.runnables is not None and not (all(map(principal.reaches, named)) and (named or declared.about)):
        if principal.only is None:
            raise Forbidden("Your role, {role}, allows only the robots for bookkeeping.", role=principal.role)
        raise Forbidden("This is allowed only for {ids}.", ids=", ".join(sorted(principal.runnables)) or "nothing")
    if declared.function.__annotations__["return"] not in (Run, batches.Batch, bool):
        require_reading(principal, lacking)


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
