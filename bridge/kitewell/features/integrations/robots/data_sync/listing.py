"""Reads the whole of a paged JSON listing, or declines. With only a part, existing records would be created again."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from kitewell.core.messages import Message
from kitewell.features.integrations.records import MAX_PAGES, Guard, Response
from kitewell.features.integrations.robots.data_sync.config import Job
from kitewell.formats.exact_json import value_at
from kitewell.formats.tables import column_key
from kitewell.sdk import Decline, Payload
from kitewell.sdk.adapters import Http

MAX_RECORDS = 500_000
_ITEMS = ("items", "data", "results", "records", "value")
_NEXT = ("next", "@odata.nextLink", "next_page_url", "links.next", "_links.next.href", "paging.next.link", "next_page")
_TOTAL = re.compile(r"(?:odata)?count|total(?:count|items|records|results|entries|elements|size)?|recordstotal")
_PAGES = re.compile(r"totalpages|pagecount|pages|numpages|lastpage")
_MORE = re.compile(
    r"has(?:more|next)(?:pages?)?|morerecords|continuationtoken|(?:odata)?next(?:page)?(?:cursor|token|link|url|offset)?"
)
_SUCCESS = re.compile("success|ok")


def whole_listing(server: Http, job: Job) -> tuple[list[Payload], list[Guard]]:
    if bool(job.cursor_param) != bool(job.cursor_field):
        raise Decline("`cursorParam` and `cursorField` go together.")
    page: Response | None = server.get(job.path, {job.page_param: 1} if job.page_param else None)
    records: list[Payload] = []
    guards: dict[str, Guard] = {}
    totals: list[object] = []
    pages: list[object] = []
    while page:
        body = page.json()
        items = _items(body, job)
        if page.guard.digest in guards:
            raise Decline("The listing repeats a page." if items else "The listing does not end.")
        if len(guards) == MAX_PAGES or len(records) + len(items) > MAX_RECORDS:
            raise Decline(
                "The listing has more than {max_pages:,} pages or {max_records:,} records.",
                max_pages=MAX_PAGES,
                max_records=MAX_RECORDS,
            )
        guards[page.guard.digest] = page.guard
        records += items
        totals = [*_stated(body, _TOTAL), page.headers.get("x-total-count")]
        pages = [*_stated(body, _PAGES), page.headers.get("x-total-pages"), page.headers.get("x-wp-totalpages")]
        page = _following(server, job, page, body, len(guards) + 1 if items else None)
    for stated, got, what in ((totals, len(records), Message("records")), (pages, len(guards), Message("pages"))):
        for total in stated:
            if str(total).isdecimal() and int(str(total)) > got:
                raise Decline(
                    "The listing gave {got:,} of its {total} {what}. Set `pageParam` or `cursorParam`.",
                    got=got,
                    total=total,
                    what=what,
                )
    return records, list(guards.values())


def _following(server: Http, job: Job, page: Response, body: Any, number: int | None) -> Response | None:
    if job.page_param:
        return server.get(job.path, {job.page_param: number}) if number else None
    if job.cursor_param and job.cursor_field:
        cursor = _at(body, job.cursor_field)
        return server.get(job.path, {job.cursor_param: cursor}) if cursor else None
    links = (page.next_url, *(_at(body, name) for name in _NEXT))
    if url := next((link for link in links if isinstance(link, str) and ("?" in link or "/" in link)), None):
        return server.get(urljoin(page.guard.request.url, url))
    offset = _at(body, "offset")  # as a token it stands for the next page, and as a number for this one
    more = (any(told.values()) if isinstance(told, dict) else told for told in _stated(body, _MORE))
    if any(more) or (isinstance(offset, str) and offset and not offset.isdecimal()):
        raise Decline("The listing has more pages and gives no URL for them. Set `pageParam` or `cursorParam`.")
    return None


def _items(body: Any, job: Job) -> list[Payload]:
    if isinstance(body, dict) and (body.get("error") or body.get("errors") or False in _stated(body, _SUCCESS)):
        raise Decline("The listing's answer reports an error.")
    places = [job.items] if job.items else [*_ITEMS, job.path.partition("?")[0].strip("/").rpartition("/")[2]]
    for items in [body] if isinstance(body, list) else (_at(body, place) for place in places):
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            return items
    raise Decline("The listing's answer holds no list of records that is known. Set `items` to where it is.")


def _at(body: Any, path: str) -> Any:
    return body[path] if isinstance(body, dict) and path in body else value_at(body, path)


def _stated(body: Any, names: re.Pattern[str], depth: int = 3) -> Iterator[Any]:
    """What a page says of itself under such a name, also within `meta`, `pagination` or any other wrapper."""
    for name, value in body.items() if isinstance(body, dict) and depth else ():
        if names.fullmatch(column_key(name)):
            yield value
        yield from _stated(value, names, depth - 1)
