"""The limits of other systems' listings from both sides. They take too long for every run of the tests."""

import json
from collections import deque
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.limits.bridges import long_run
from tests.support.receiver import Receiver

pytestmark = pytest.mark.timeout(1500)

COUNTER = """
from kitewell.sdk.adapters import Http
return Result(True, str(sum(1 for _ in Http(ctx, "crm").pages("people"))))
"""


class Listing(Receiver):
    """`records` people, `each` to a page, with a `Link` to the next."""

    def __init__(self):
        super().__init__(self._page)
        self.requests, self.records, self.each = deque(maxlen=1), 0, 1

    def _page(self, request):
        first = int(dict(parse_qsl(urlsplit(request.path).query)).get("from", 0))
        end = min(first + self.each, self.records)
        link = {"Link": f'<{self.url}/people?from={end}>; rel="next"'} if end < self.records else {}
        return 200, [{"id": n, "email": f"p{n}@example.com"} for n in range(first, end)], link


@pytest.fixture
def listing(own_bridge):
    config = {"adapter": "crm", "path": "people", "key": "email", "delete": False}
    robots = {"counter": {"adapters": ["crm"], "timeout": "20m"}, "data-sync": {"adapters": ["crm"], "config": config}}
    with Listing() as server:
        own_bridge.write("project.yaml", json.dumps({"adapters": {"crm": {"url": server.url}}, "robots": robots}))
        own_bridge.robot("counter", COUNTER)
        yield server


def people(count):
    return [{"email": f"p{n}@example.com"} for n in range(count)]


@pytest.mark.parametrize(("pages", "words"), [(100_000, "100000"), (100_001, "does not end")])
def test_a_listing_has_up_to_100_000_pages(own_bridge, listing, pages, words):
    listing.records = pages
    assert words in long_run(own_bridge, "counter")["summary"]


@pytest.mark.parametrize(("records", "words"), [(500_000, "the same"), (500_001, "500,000 records")])
def test_data_sync_reads_up_to_500_000_records(own_bridge, listing, records, words):
    listing.records, listing.each = records, 1000
    assert words in long_run(own_bridge, "data-sync", records=people(1))["summary"]


def test_data_sync_plans_up_to_20_000_changes(own_bridge, listing):
    listing.records = 1
    assert "up to 20,000" in long_run(own_bridge, "data-sync", records=people(1 + 20_001))["summary"]
    assert long_run(own_bridge, "data-sync", records=people(1 + 20_000))["state"] == "waiting"
