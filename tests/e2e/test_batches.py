"""`kitewell run --each`: one run for each row."""

import json

import openpyxl

from tests.support.schedules import UNTIL_RELEASED
from tests.support.waiting import eventually

GREET = """
    env: {NAME: "${inputs.name}", MAIL: "${inputs.email}"}
    steps:
      - run: test "$NAME" != Bob -o -e mended && echo "$NAME $MAIL" >> greeted
"""


def test_failed_rows_run_again_alone(bridge):
    bridge.workflow("greet", GREET)
    file = bridge.folder / "people.csv"
    file.write_bytes("Our people;\r\n\r\nName;E-Mail\r\nJürgen;j@x\r\nBob;b@x\r\n;\r\n$(id);c@x\r\n".encode("cp1252"))
    batch = bridge.start().json("run", "greet", "--each", file, status=1)
    assert (batch["rows"], batch["states"]["succeeded"], [row["line"] for row in batch["failedRows"]]) == (3, 2, [5])
    assert f"kitewell batches retry {batch['batchId']}" in bridge.cli("batches", "show", batch["batchId"]).stdout
    bridge.write("mended", "")
    assert "3 succeeded" in bridge.cli("batches", "retry", batch["batchId"]).stdout
    assert sorted((bridge.folder / "greeted").read_text("utf-8").splitlines()) == ["$(id) c@x", "Bob b@x", "Jürgen j@x"]
    assert "people.csv" in bridge.cli("batches").stdout


def test_a_table_that_does_not_fit_queues_nothing_and_a_workbook_that_does_runs(bridge):
    bridge.workflow("greet", GREET)
    bridge.robot("add", "return Result(ok=True, summary=str(ctx.inputs['n'] + 1))", inputs={"n": "integer"})
    bridge.start()
    for id, text, words in [
        ("greet", "name,mail\nAda,a@x", "needs the input 'email'"),
        ("greet", "name,email\n", "no rows"),
        ("greet", "name,email\nAda,a@x,extra", "Line 2"),
        ("greet", "name,email,due\nAda,a@x,5\nTotal:,,5", "looks like a sum"),
        ("add", "n\n1\nmany", "Line 3"),
        ("add", "n\n1\n2.000", "--decimal"),
    ]:
        assert words in bridge.cli("run", id, "--each", "-", input=text, status=2).stderr
    assert bridge.runs() == []
    book = openpyxl.Workbook()
    for row in (["Numbers to add"], ["N", "Note"], [1, "one"], [41]):
        book.active.append(row)
    book.save(bridge.folder / "numbers.xlsx")
    bridge.cli("run", "add", "--each", bridge.folder / "numbers.xlsx")
    assert [run["summary"] for run in bridge.runs()] == ["2", "42"]


def test_rows_wait_for_their_queue_outlive_a_crash_and_can_be_cancelled(bridge):
    bridge.write("project.yaml", "queues: {default: 2}")
    bridge.workflow("slow", f"steps:\n  - run: {UNTIL_RELEASED}")
    reply = bridge.start().api("POST", "/batches?id=slow", {"rows": [{"n": n} for n in range(450)]})
    route = f"/batches/{reply.json['batchId']}"
    assert (reply.status, reply.json["states"]["running"], reply.json["states"]["queued"]) == (202, 2, 448)
    bridge.kill()
    # As if the crash had come before the last part became runs.
    bridge.sql("DELETE FROM agent_runs WHERE seq > 449")
    bridge.sql("INSERT INTO batch_parts VALUES (1, ?, 1, ?)", reply.json["batchId"], json.dumps([[450, {"n": 449}]]))
    bridge.start()
    eventually(lambda: [row["line"] for row in bridge.get(f"{route}/rows?limit=1000")] == list(range(1, 451)))
    bridge.api("POST", f"{route}/cancel")
    eventually(lambda: bridge.get(route)["states"]["cancelled"] == 450)
    assert bridge.sql("SELECT count(*) FROM agent_runs WHERE started_at") == [(2,)]
