"""Issuing, listing and revoking tokens."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from kitewell.core import users
from kitewell.core.config.values import Duration, Name
from kitewell.core.errors import Invalid
from kitewell.core.lifecycle import access_changed
from kitewell.core.messages import Message, suggestion
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import ACCESS
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, moment
from kitewell.core.roles import permissions_of
from kitewell.core.store import tokens
from kitewell.core.store.tokens import Token
from kitewell.interfaces.api.endpoints import known_scopes
from kitewell_shared.transactions import Transaction

_LONGEST = 100 * 365 * 86400
Only = Annotated[list[str], Meta(max_length=1000, description="The only workflows and robots to run and see")]


class Issued(Record, frozen=True):
    token: str
    """Shown this once."""
    name: str
    scopes: list[str]
    rate: int
    expires_at: datetime | None
    user: str | None
    only: list[str] | None
    beyond_role: list[str]
    """Those of its scopes that do nothing, since its user's present role does not allow them."""


@operation(ACCESS, Route("POST", "/tokens", Status(201)))
async def create_token(
    project: OpenProject,
    *,
    name: Name,
    scopes: Annotated[list[str], Meta(min_length=1)],
    rate: Annotated[int, Meta(ge=1, le=1_000_000, description="Requests a minute")] = 6000,
    expires: Annotated[str, Meta(description="A duration such as `90d`, or `never`")] = "365d",
    user: Annotated[str, Meta(description="The person for whom it acts, and whose role limits it")] | None = None,
    only: Only | None = None,
) -> Issued:
    """Issue a token for this project."""
    wanted, known = sorted({scope.strip().lower() for scope in scopes}), known_scopes()
    for scope in wanted:
        if scope not in known:
            hint = suggestion(scope, known) or Message(" Known here: {names}.", names=", ".join(sorted(known)))
            raise Invalid("There is no scope {scope!r}.{hint}", scope=scope, hint=hint)
    if only == []:
        raise Invalid("Name at least one workflow or robot under `only`, or leave it out.")
    only, now = await known_runnables(project, only), project.clock.now()
    expires_at = None if expires.strip().lower() == "never" else now + _lifetime(expires)

    def issue(tx: Transaction) -> Issued:
        holder = None if user is None else users.get(tx, user)
        beyond = set(wanted) - permissions_of(holder.role) if holder and holder.role != "owner" else ()
        person = holder.name if holder else None
        value = tokens.issue(tx, name, wanted, rate, now, expires_at, person, only)
        return Issued(value, name, wanted, rate, moment(expires_at), person, only, sorted(beyond))

    issued = await project.db.write(issue)
    await access_changed(project.device)
    return issued


async def known_runnables(project: OpenProject, ids: list[str] | None) -> list[str] | None:
    """These ids of workflows and robots, in order. None if there are none."""
    if not ids:
        return None
    await project.refresh()
    known = [*project.engine.catalog.workflows, *project.engine.catalog.robots]
    for id in ids:
        if id not in known:
            raise Invalid("There is no workflow or robot {id!r}.{hint}", id=id, hint=suggestion(id, known))
    return sorted(set(ids))


def _lifetime(text: str) -> float:
    try:
        seconds = Duration.parse(text)
    except ValueError as error:
        raise Invalid("{error} A token can also expire `never`.", error=error) from None
    if text.strip()[-1].isdigit():
        raise Invalid("Say in which unit the token expires, as in {number}d.", number=text.strip())
    if not 0 < seconds <= _LONGEST:
        raise Invalid("A token must expire in the future and within 100 years, or `never`.")
    return seconds


@operation(ACCESS, Route("GET", "/tokens"))
async def list_tokens(project: OpenProject) -> list[Token]:
    """The project's tokens, newest first, without their values."""
    return tokens.listed(project.db.quick, project.clock.now())


@operation(ACCESS, Route("DELETE", "/tokens/{name}"))
async def revoke_token(project: OpenProject, *, name: str) -> None:
    """End a token. Its next request is refused."""
    await project.db.write(lambda tx: tokens.revoke(tx, name, project.clock.now()))
    await access_changed(project.device)
