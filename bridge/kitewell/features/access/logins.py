"""Links that log in to the console, and logging out."""

from datetime import datetime
from typing import Annotated
from urllib.parse import urlencode, urlsplit

from msgspec import Meta

from kitewell.core import users
from kitewell.core.calling import require
from kitewell.core.device import Device
from kitewell.core.errors import Conflict, Unavailable
from kitewell.core.messages import Advice
from kitewell.core.operations import Route, Status, operation
from kitewell.core.principals import ACCESS, DEVICE_OWNER, OWNER, Principal
from kitewell.core.project import OpenProject
from kitewell.core.records import Record, moment
from kitewell.core.roles import projects_of
from kitewell.interfaces.console import logins
from kitewell_shared.serving import is_loopback


class LoginLink(Record, frozen=True):
    url: str
    """Whoever opens it first is logged in as the device's owner, or sets the user's password."""
    expires_at: datetime
    local: bool
    """Whether it works only on this computer."""


@operation(ACCESS, Route("POST", "/console/links", Status(201)), also=lambda given: ACCESS if given["user"] else OWNER)
async def login_link(
    device: Device,
    principal: Principal = DEVICE_OWNER,
    *,
    project: Annotated[str, Meta(description="The one to show first")] | None = None,
    user: Annotated[str, Meta(min_length=1, description="The person who is to set their password")] | None = None,
) -> LoginLink:
    """A link that logs one browser in to the console within five minutes, or that sets a user's password."""
    if not device.running:
        raise Unavailable("The console needs a running bridge.", advice=Advice("Start it", "up"))
    if user:
        return await _password_link(device, principal, user)
    first = {"project": (await device.project(project)).name} if project else {}
    ticket, ends = logins.issue(device, "link")
    return _link(f"{device.api_url}/login?{urlencode({'ticket': ticket, **first})}", ends)


async def _password_link(device: Device, principal: Principal, typed: str) -> LoginLink:
    project = await device.project(principal.project or next(iter(projects_of(device, typed)), None))
    name = users.get(project.db.quick, typed).name
    require_say_over_account(project, principal, name)
    base = urlsplit(device.shared_url)
    if base.scheme != "https" and not is_loopback(base.hostname):
        advice = Advice("Set up the office's network", "network on", "settings/network")
        raise Conflict("The console's address has no TLS, so no password may be sent to it.", advice=advice)
    logins.end_all_of(device, name, "password")
    ticket, ends = logins.issue(device, "password", name)
    return _link(f"{device.shared_url}/password?ticket={ticket}", ends)


def _link(url: str, ends: float) -> LoginLink:
    return LoginLink(url, moment(ends), is_loopback(urlsplit(url).hostname))


def require_say_over_account(project: OpenProject, principal: Principal, name: str) -> None:
    """An account opens every project in which its person has a role, so one project's owner may not reset it alone."""
    if projects_of(project.device, name).keys() != {project.name} or project.device.unopened:
        require(principal, OWNER)


@operation(OWNER, Route("DELETE", "/console/sessions", fixed={"session": None}))
async def log_out(device: Device, *, session: str | None = None) -> None:
    """End one session or, without one, every session and link."""
    logins.end(device, session)
