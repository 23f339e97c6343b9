"""The capped bridges that the limits are tried on."""

import pytest

from tests.limits.bridges import LONG, capped_bridge


@pytest.fixture(scope="module")
def bridge(tmp_path_factory):
    with capped_bridge(tmp_path_factory.mktemp("limits"), cpu_seconds=90) as process:
        yield process


@pytest.fixture
def own_bridge(tmp_path):
    """For a test that fills a project."""
    with capped_bridge(tmp_path, cpu_seconds=LONG) as process:
        yield process
