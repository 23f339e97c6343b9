"""The journal's export, and events by REST."""

import asyncio
import csv
import io
from datetime import date, datetime
from decimal import Decimal

import pytest

from kitewell.core.errors import Invalid
from kitewell.formats.csv_out import csv_rows
from kitewell.formats.dates import typed_day
from tests.support.processes import write


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode(), newline="")))


@pytest.fixture
async def held(rest, project):
    """A workflow whose runs stay queued."""
    write(project.paths.folder / "workflows/order.yaml", "on: {events: erp.order}\nsteps: [{run: 'true'}]")
    await rest("POST", "/projects/default/stop")


async def test_an_event_is_raised_once_for_its_key_and_never_in_kitewells_name(rest, held):
    event = {"name": "erp.order", "payload": {"id": 1}}
    first, again = [await rest("POST", "/events", event, Idempotency_Key="k") for _ in range(2)]
    assert (first.status, again.status, again.json["duplicate"]) == (202, 202, True)
    assert [run["runId"] for run in await rest.get("/runs")] == first.json["runIds"] == again.json["runIds"]
    assert (await rest("POST", "/events", {**event, "payload": {"id": 2}}, Idempotency_Key="k")).status == 409
    assert (await rest("POST", "/events", {"name": "Document.Created"})).status == 400


async def test_an_export_holds_every_run_of_its_days_once(rest, device, held):
    for moment, count in (
        ("2031-03-01T23:59", 1),
        ("2031-03-02T00:00", 3),
        ("2031-03-03T23:59", 410),
        ("2031-03-04", 2),
    ):
        device.clock.now = datetime.fromisoformat(moment).timestamp
        await asyncio.gather(*(rest("POST", "/events", {"name": "erp.order"}) for _ in range(count)))
    everything = [run["runId"] for run in await rest.get("/runs:export")]
    assert len(set(everything)) == 416
    answer = await rest("GET", "/runs:export?format=csv&from=2.3.2031&to=2031-03-03")
    assert [row["runId"] for row in rows(answer.body)] == everything[2:-1]
    assert len(rows((await rest("GET", "/workflows/order/runs?format=csv&limit=205")).body)) == 205
    assert len(await rest.get("/runs?to=2031-03-02T12:00")) == 4
    assert len(await rest.get("/runs:export?from=0001-01-01&to=9999-12-31")) == 416
    assert await rest.get("/runs:export?from=2032-01-01") == []
    for query in ("from=03/04/2031", "from=2031-03-04&to=2031-03-01", "to=soon", "to=25:61"):
        assert (await rest("GET", f"/runs:export?{query}")).status == 400


def test_the_journal_is_exported_while_the_bridge_is_stopped_and_holds_no_formula(bridge, tmp_path):
    bridge.robot("echo", "return Result(True, ctx.inputs['text'])", inputs={"text": "string"})
    run = bridge.start().run("echo", text='=HYPERLINK("x"),\n"ü"')
    bridge.stop()
    assert bridge.json("export", "runs", "--format", "json") == [run]
    bridge.cli("export", "runs", "--from", "7d", "-o", tmp_path / "runs.csv")
    [row] = rows((tmp_path / "runs.csv").read_bytes())
    assert (row["summary"], row["ok"], row["startedBy"]) == ('\'=HYPERLINK("x"),\n"ü"', "true", "owner")
    bridge.cli("export", "runs", "ecco", "-o", tmp_path / "runs.csv", status=1)
    assert rows((tmp_path / "runs.csv").read_bytes()) == [row]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\0=1", "＝1"])
def test_text_that_a_spreadsheet_would_compute_stays_text(text):
    assert csv_rows([[text, Decimal("-1.50"), None]]).decode().lstrip('"').startswith("'")
    assert csv_rows([[text, Decimal("-1.50"), None]]).endswith(b",-1.50,\r\n")


@pytest.mark.parametrize("text", ["2031-03-15", " 15.3.2031", "15/03/2031", "03/15/2031", "15 March 2031", "2 Weeks"])
def test_a_day_reads_the_same_however_it_is_typed(text):
    assert typed_day(text, date(2031, 3, 1)) == date(2031, 3, 15)


def test_a_day_with_two_readings_is_refused():
    with pytest.raises(Invalid, match="2031-03-04 or 2031-04-03"):
        typed_day("03/04/2031", date(2031, 3, 1))
