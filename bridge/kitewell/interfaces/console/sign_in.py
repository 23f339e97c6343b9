"""The pages before a login: the owner's link, a user's sign-in, and setting a password through a link."""

import logging
import re
from collections.abc import Mapping

from aiohttp import web

from kitewell.core import roles, users
from kitewell.core.device import Device
from kitewell.core.errors import Invalid, KitewellError, Unauthorized
from kitewell.core.messages import Message
from kitewell.interfaces.console import guard, logins, navigation
from kitewell.interfaces.console.accounts import SHORTEST_PASSWORD, Accounts
from kitewell.interfaces.console.guard import Connection
from kitewell.interfaces.console.logins import Login
from kitewell.interfaces.console.rendering import html, redirect, render
from kitewell.interfaces.console.visit import project_url

log = logging.getLogger(__name__)

_OWN_PAGE = re.compile(r"/p/[!-\[\]-~]*")
"""Where a sign-in may lead on to, so that a crafted link cannot lead to another site."""


class Entrance:
    """One request's way in."""

    def __init__(self, device: Device, request: web.BaseRequest, connection: Connection) -> None:
        self._device = device
        self._request = request
        self._connection = connection

    def login(self) -> Login | None:
        """The request's valid session. A user's is valid only on a private connection, as their password is."""
        login = logins.look_up(self._device, "session", self._request.cookies.get(guard.cookie_name(self._device), ""))
        return login if login and (login.user is None or self._connection.private) else None

    async def follow_link(self) -> web.Response:
        query = self._request.query
        target = project_url(query["project"], navigation.home()) if query.get("project") else "/"
        if "ticket" not in query and not self.login():
            return self.sign_in_page(None, 200 if self._has_users() else 401)
        try:
            return self._entered(await logins.log_in(self._device, ticket=query.get("ticket", "")), target)
        except Unauthorized:
            if not self.login():
                raise
            return redirect(target)

    def sign_in_page(self, message: Message | None, status: int, form: Mapping[str, str] | None = None) -> web.Response:
        """It is shown in place of the page that was asked for, and leads there."""
        if not self._has_users():
            return html(render("outside.html", message=message, status=401), 401)
        form = form or {"next": self._request.raw_path}
        refusal = None if self._connection.private else guard.NOT_PRIVATE
        return html(render("sign_in.html", message=message, refusal=refusal, form=form), status)

    async def sign_in(self, form: Mapping[str, str]) -> web.Response:
        guard.check_password_form(self._request, self._connection)
        name, address = users.normal_name(form.get("name", ""))[:100], self._connection.address
        try:
            await self._device.part(Accounts).verify(name, form.get("password", ""), form.get("code", ""), address)
        except KitewellError as error:
            if isinstance(error, Unauthorized):  # the name is left out, since people type their password there too
                log.warning("A sign-in from %s failed", address)
            return self.sign_in_page(error.message, error.status, {"name": name, "next": form.get("next", "")})
        if not roles.projects_of(self._device, name):
            return self.sign_in_page(Message("You have no role in any project that is open."), 403)
        target = form["next"] if _OWN_PAGE.fullmatch(form.get("next", "")) else "/"
        return self._entered(logins.issue(self._device, "session", name)[0], target)

    def password_page(self, ticket: str, message: Message | None = None, status: int = 200) -> web.Response:
        """Showing it does not use the link up, since mail programs open links to check them."""
        guard.require_private(self._connection)
        values = {"name": self._invited(ticket), "ticket": ticket, "shortest": SHORTEST_PASSWORD}
        return html(render("password.html", message=message, **values), status)

    async def set_password(self, form: Mapping[str, str]) -> web.Response:
        guard.check_password_form(self._request, self._connection)
        accounts, ticket, password = self._device.part(Accounts), form.get("ticket", ""), form.get("password", "")
        try:
            if form.get("again", password) != password:
                raise Invalid("The two passwords differ. Type them again.")
            password_hash = await accounts.hashed(self._invited(ticket), password)
        except Invalid as error:
            return self.password_page(ticket, error.message, error.status)
        name = self._invited(ticket)  # again, since another request may have used the link meanwhile
        accounts.set_password(name, password_hash)
        if accounts.get(name).locked_key:  # a link is no second factor
            return self.sign_in_page(
                Message("Your password is set. Sign in with it and your code."), 200, {"name": name}
            )
        return self._entered(logins.issue(self._device, "session", name)[0], "/")

    def _invited(self, ticket: str) -> str:
        link = logins.look_up(self._device, "password", ticket)
        if not (link and link.user):
            raise Unauthorized("This link has been used or replaced, or is older than three days. Ask for a new one.")
        return link.user

    def _entered(self, session: str, target: str) -> web.Response:
        response = redirect(target)
        guard.set_cookie(self._connection, response, self._device, session)
        return response

    def _has_users(self) -> bool:
        device = self._device
        return any(users.listed(each.db.quick) for name, each in device.projects.items() if name not in device.unopened)
