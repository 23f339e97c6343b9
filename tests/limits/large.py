"""Limits that take too long for every run of the tests. `pytest tests/limits/large*.py` tries all such."""

import json
import resource
import time
from collections import Counter

import psutil
import pytest

from tests.limits.bridges import MIB, padded, refusal
from tests.limits.cases import LARGE

pytestmark = pytest.mark.timeout(900)


def test_a_document_has_up_to_256_mib_and_is_never_whole_in_memory(bridge):
    def upload(size):
        return bridge.api("POST", "/documents:ingest", bytes(size), {"X-Filename": "zeros.bin"})

    process = psutil.Process(bridge.process.pid)
    before = process.rlimit(resource.RLIMIT_DATA)
    process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 128 * MIB, resource.RLIM_INFINITY))
    try:
        assert "256 MiB" in refusal(upload(256 * MIB + 1))
        assert upload(256 * MIB).status == 201
    finally:
        process.rlimit(resource.RLIMIT_DATA, before)


def test_a_batch_has_up_to_100_000_rows_and_64_mib(bridge):
    def batch(body):
        return bridge.api("POST", "/batches?id=row", body)

    bridge.workflow("row", "steps: [{run: 'sleep 600', env: {N: '${inputs.n}'}}]")
    assert "100,000 rows" in refusal(batch(json.dumps({"rows": [{"n": 1}] * 100_001}).encode()))
    assert "64 MiB" in refusal(batch(padded(b'{"rows": [{"n": "', b'"}]}', 64 * MIB + 1)))
    assert batch(json.dumps({"rows": [{"n": "x" * 660}] * 100_000}).encode().ljust(64 * MIB)).status == 202
    assert bridge.sql("SELECT count(*) FROM agent_runs WHERE target = 'row'") == [(100_000,)]


def test_a_token_makes_up_to_6000_requests_in_a_minute(bridge):
    token = bridge.api("POST", "/tokens", {"name": "busy", "scopes": ["documents:read"]}).json["token"]
    began = time.monotonic()
    statuses = Counter(bridge.api("GET", "/documents?limit=1", token=token).status for _ in range(6001))
    if time.monotonic() - began > 60:
        pytest.skip("This computer is too slow to reach the limit")
    assert statuses == {200: 6000, 429: 1}


@pytest.mark.parametrize("name", LARGE)
def test_the_largest_is_read_and_one_more_is_refused(name):
    LARGE[name].hold(seconds=60)
