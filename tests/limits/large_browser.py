"""The limits of a browser step from both sides. They take too long for every run of the tests."""

import json

import pytest

from tests.limits.bridges import MIB, long_run
from tests.support.programs import require
from tests.support.receiver import Receiver

pytestmark = pytest.mark.timeout(900)


def _portal(request):
    """`/list/N` has links to N small files, and `/file/SIZE/NAME` is a file."""
    kind, number, *name = [*request.path.strip("/").split("/"), "0"]
    if kind == "file":
        content = f"\0{name[0]}".encode().ljust(int(number), b"\0")
        return 200, content, {"Content-Disposition": f"attachment; filename={name[0]}.bin"}
    links = "".join(f"<a href=/file/8/{n}>{n}</a> " for n in range(int(number)))
    return 200, links.encode(), {"Content-Type": "text/html"}


@pytest.fixture
def browse(own_bridge):
    """Gives the run, and the sizes of the documents that it kept."""
    require("chromium")
    with Receiver(_portal) as portal:

        def run(*moves):
            filled = [{"open": portal.url + move} if isinstance(move, str) else move for move in moves]
            own_bridge.workflow("browse", json.dumps({"steps": [{"browser": filled}]}))
            return long_run(own_bridge, "browse"), own_bridge.sql("SELECT size FROM documents WHERE announced")

        yield run


def test_a_step_keeps_up_to_1000_files_and_loses_none_to_one_more(browse):
    run, kept = browse("/list/1000", {"download": "a", "all": True}, "/file/9/more")
    assert "Move 3" in run["summary"] and "up to 1,000 files" in run["summary"]
    assert kept == [(8,)] * 1000


def test_a_download_has_up_to_256_mib_and_a_larger_one_costs_no_other(browse):
    run, kept = browse(f"/file/{256 * MIB}/fits", f"/file/{256 * MIB + 1}/over")
    assert "Move 2" in run["summary"] and "up to 256 MiB" in run["summary"]
    assert kept == [(256 * MIB,)]
