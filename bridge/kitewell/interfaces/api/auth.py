"""Authenticates a request: its token says who is calling, and for which project."""

import hmac
import math
from collections import defaultdict, deque
from urllib.parse import unquote

from aiohttp import web

from kitewell.core.device import Device
from kitewell.core.engine.runs import RUN_ACTOR
from kitewell.core.errors import Forbidden, KitewellError, Unauthorized, Unavailable
from kitewell.core.messages import Advice
from kitewell.core.principals import Principal, owner
from kitewell.core.store import tokens
from kitewell.interfaces.api.endpoints import Endpoint
from kitewell_shared.ids import token_hash

PROJECT_HEADER = "X-Kitewell-Project"
"""Read only beside the owner's token."""
RUN_HEADER = "X-Kitewell-Run"
"""Sent beside the owner's token by a `kitewell` command that a step has started, so that it is recorded as that run."""
WINDOW = 60


class RateLimited(KitewellError):
    code = "rate_limited"
    status = 429

    def __init__(self, rate: int, seconds: int) -> None:
        super().__init__(
            "This token may make {rate} requests a minute. Try again in {seconds} s.", rate=rate, seconds=seconds
        )
        self.retry_after = seconds


class Authenticator:
    def __init__(self, device: Device, owner_token: str) -> None:
        self._device = device
        self._owner_hash = token_hash(owner_token)
        self._recent: defaultdict[bytes, deque[float]] = defaultdict(deque)

    def identify(self, request: web.BaseRequest, endpoint: Endpoint) -> Principal:
        if not (endpoint.route.token_in_url and "token" in request.query):
            return self._bearer(request, request.headers.get("Authorization", ""))
        principal, scopes = self._bearer(request, f"Bearer {request.query['token']}"), endpoint.operation.permissions
        if principal.permissions != set(scopes):
            raise Forbidden("A token in a URL must have the scope {scope} and no other.", scope=" or ".join(scopes))
        return principal

    def _bearer(self, request: web.BaseRequest, authorization: str) -> Principal:
        scheme, _, value = authorization.partition(" ")
        if scheme.lower() == "bearer":
            digest = token_hash(value.strip())
            if hmac.compare_digest(digest, self._owner_hash):
                run_id = request.headers.get(RUN_HEADER, "")[:100]
                project_name = unquote(request.headers.get(PROJECT_HEADER, "")) or None
                return owner(project_name, f"{RUN_ACTOR}{run_id}" if run_id else "owner")
            for name, project in self._device.projects.items():
                if name in self._device.unopened:  # it is being closed
                    continue
                if token := tokens.look_up(project.db.quick, digest, project.clock.now()):
                    if token.state == "suspended":
                        raise Unauthorized(
                            "This token is suspended since a restore.", advice=Advice("See what is suspended", "access")
                        )
                    if token.state != "active":
                        raise Unauthorized(
                            "This token is {state}.", state=token.state, advice=Advice("Issue another", "token create")
                        )
                    from kitewell.core.roles import as_token  # a bridge with no tokens does without it

                    self._count(digest, token.rate)
                    return as_token(project, token)
            if self._device.unopened:  # a sender gives up on a 401, and its token may belong to the unopened project
                raise Unavailable("The token cannot be checked while a project is not open. Try again shortly.")
        raise Unauthorized("Send a valid token as `Authorization: Bearer TOKEN`.")

    def _count(self, digest: bytes, rate: int) -> None:
        """Admit no more than `rate` requests in any minute. Refused ones do not count."""
        now, recent = self._device.clock.awake(), self._recent[digest]
        while recent and recent[0] <= now - WINDOW:
            recent.popleft()
        if len(recent) >= rate:
            raise RateLimited(rate, math.ceil(recent[0] + WINDOW - now))
        recent.append(now)
