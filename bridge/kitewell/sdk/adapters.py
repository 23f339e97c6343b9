"""Outside systems that the owner has granted to the robot."""

from collections.abc import Iterator, Mapping, Sequence
from urllib.parse import urlencode

import msgspec

from kitewell.core.errors import KitewellError
from kitewell.core.messages import Message
from kitewell.core.robots.context import Context
from kitewell.features.integrations import robot_http
from kitewell.features.integrations.records import MAX_PAGES, Guard, Request, Response, Standing

__all__ = ["MAX_PAGES", "Guard", "Http", "Request", "Response", "Standing"]


class Http:
    """An adapter of the type `http`: `Http(ctx, "crm").get("contacts").json()`."""

    def __init__(self, ctx: Context, adapter: str) -> None:
        self._ctx = ctx
        self._adapter = adapter

    def read(self, request: Request) -> Response:
        """Send a GET, HEAD, OPTIONS, PROPFIND or REPORT now."""
        return self._ctx.call(robot_http.read, self._adapter, request)

    def get(
        self, url: str = "", query: Mapping[str, object] | None = None, headers: Mapping[str, str] | None = None
    ) -> Response:
        if query:
            url += ("&" if "?" in url else "?") + urlencode(query, doseq=True)
        return self.read(Request("GET", url, headers=dict(headers or {})))

    def pages(self, url: str = "", query: Mapping[str, object] | None = None) -> Iterator[Response]:
        """Each page of a listing that goes on by `Link` headers. A page that fails declines the run."""
        seen: set[str] = set()
        yield (page := self.get(url, query).checked())
        while page.next_url:
            if page.next_url in seen or len(seen) + 1 == MAX_PAGES:
                raise KitewellError("The listing from {adapter} does not end.", adapter=self._adapter)
            seen.add(page.next_url)
            yield (page := self.get(page.next_url).checked())

    def standing(self) -> Standing:
        return self._ctx.call(robot_http.standing, self._adapter)

    def keep(self, url: str, body: str, content_type: str) -> bool:
        """PUT this now, if the adapter's `unattended` names the robot, and say whether that was done.

        It is done only where nothing is, or where this robot's own last version is still unchanged.
        """
        request = Request("PUT", url, body, {"Content-Type": content_type})
        return self._ctx.call(robot_http.keep, self._adapter, request)

    def propose(self, title: str | Message, requests: Sequence[Request], *, since: Standing | None = None) -> None:
        """Make the run wait for a person. Once they approve, the bridge sends these requests in order.

        If this robot has made another plan for this adapter after `since` was read, it runs again.
        """
        if since:
            self._ctx.call(robot_http.refuse_rival, adapter=self._adapter, since=since.version)
        self._ctx.propose("http", title, {"adapter": self._adapter, "requests": msgspec.to_builtins(requests)})
