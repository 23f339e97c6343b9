"""What a step is given: true values, the whole body, and references with one meaning."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from kitewell.app.bridge import Bridge, Options
from kitewell.core.config.home import Home, ProjectPaths
from kitewell.core.engine.tools import inherited
from kitewell.core.principals import DEVICE_OWNER
from kitewell.core.records import Event
from kitewell.features.access import secrets
from kitewell.features.approvals import operations as approvals
from kitewell.features.backup import snapshot
from kitewell.features.runs import operations as runs
from kitewell.features.tasks import store as tasks
from kitewell.steps.programs.shells import shell_of
from kitewell_shared.serving import Address
from tests.support.processes import BIN, write
from tests.support.programs import require
from tests.support.released import released_database

TOKEN = "tok-9f8e7d6c5b4a"
FORM = {"content-type": ["application/x-www-form-urlencoded"]}
LATIN_JSON = {"content-type": ["application/json; charset=iso-8859-1"]}
PARTS = (
    b'--b\r\nContent-Disposition: form-data; name="a"\r\nContent-Type: text/plain; charset=latin-1\r\n\r\n\xfc\r\n'
    + '--b\r\nContent-Disposition: form-data; name="Größe"\r\n\r\nà\r\n--b--'.encode()
)
LARGE = json.dumps({"text": "ä'$x " * 40_000}).encode()


def stored_bytes(project):
    return b"".join(file.read_bytes() for file in project.paths.state.rglob("*") if file.is_file())


async def test_a_later_step_gets_the_true_value_also_after_a_wait_and_nothing_stores_it(bench, project):
    await secrets.set_secret(project, name="pin", value="4711")
    await secrets.set_secret(project, name="token", value=TOKEN)
    waiting = await bench.run(
        """
        secrets: {PIN: pin, TOKEN: token}
        steps:
          - {id: a, run: 'printf ''{"customer": "K-147110", "pin": %s, "token": "%s"}'' $PIN $TOKEN'}
          - approve: Go on with ${steps.a.output.token}?
          - {run: 'echo "$A $B $C" > got', env: {A: '${steps.a.output.customer}', B: '${steps.a.output.pin}', C: '${steps.a.output.token}'}}
          - {robot: task-dispatch, inputs: {title: '${steps.a.output.customer}'}, id: task}
          - {run: 'echo "$A" >> got', env: {A: '${steps.task.produced.0.label}'}}
        """  # noqa: E501
    )
    assert waiting.steps[0].output == '{"customer": "K-1***0", "pin": ***, "token": "***"}'
    asked = await approvals.approve(project, DEVICE_OWNER, id=waiting.approval_id)
    assert asked.title == "Go on with ***?" and "4711" not in json.dumps(asked.details)
    assert (await runs.get_run(project, run_id=waiting.run_id, wait=60)).ok
    assert (bench.folder / "got").read_text() == f"K-147110 4711 {TOKEN}\nK-147110\n"
    assert TOKEN.encode() not in stored_bytes(project)


async def test_an_export_drops_the_true_value_and_a_step_that_needs_it_fails(bench, project, tmp_path):
    await secrets.set_secret(project, name="token", value=TOKEN)
    steps = "[{id: a, run: echo $T}, {run: 'false', env: {A: '${steps.a.output}'}}]"
    failed = await bench.run(f"secrets: {{T: token}}\nsteps: {steps}")
    snapshot.copy_for_export(project.paths.database, tmp_path / "copy.db", 0)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM locked_results").fetchone() == (0,)
    await project.db.write(lambda tx: tx.execute("DELETE FROM locked_results"))
    assert "held a secret" in (await runs.retry_run(project, "owner", run_id=failed.run_id, wait=60)).summary


@pytest.mark.parametrize(
    ("shell", "script", "output"),
    [
        ("sh", "echo a\nfalse\necho b", "a"),
        ("sh", "cd nowhere; echo b", ""),
        ("bash", "false | cat\necho b", ""),
        ("/usr/bin/env bash --norc", "#!/bin/bash\nfalse\necho b", ""),
    ],
)
async def test_a_script_stops_at_its_first_failure(bench, shell, script, output):
    done = await bench.run(json.dumps({"steps": [{"run": script, "shell": shell}]}))
    assert (done.state, done.steps[0].output) == ("failed", output)


@pytest.mark.parametrize("step", [{"run": "set +e\nfalse\necho b"}, {"run": "false\necho b", "shell": "bash +e"}])
async def test_a_script_can_ask_to_go_on(bench, step):
    assert (await bench.run(json.dumps({"steps": [step]}))).steps[0].output == "b"


async def test_cmd_is_not_given_lines_that_it_would_drop(bench):
    assert "only the first line" in await bench.problems('steps: [{shell: cmd, run: "a\\nb"}]')


@pytest.mark.parametrize("body", [LARGE, LARGE * 3], ids=["held by the run", "read in pieces"])
async def test_a_large_body_is_whole_in_the_script_and_named_to_its_programs(bench, body):
    write(bench.folder / "import.sh", 'echo "$WEBHOOK_PAYLOAD"')
    script = """
        printf %s "$WEBHOOK_PAYLOAD" > a; printf %s "${WEBHOOK_PAYLOAD:-none}" > b
        echo ${#WEBHOOK_PAYLOAD} \\$WEBHOOK_PAYLOAD
        sh ./import.sh; sh -c 'echo "$WEBHOOK_PAYLOAD"'"""
    python = "import os; print(os.environ['WEBHOOK_PAYLOAD'])"
    done = await bench.request([{"run": script}, {"run": python, "shell": "python3"}], body)
    assert (bench.folder / "a").read_bytes() == (bench.folder / "b").read_bytes() == body
    length, *seen = "\n".join(step.output for step in done.steps).splitlines()
    assert length == f"{len(body)} $WEBHOOK_PAYLOAD"
    assert len(seen) == 3 and all("does not fit a variable. Read the file /" in line for line in seen)


@pytest.mark.parametrize(
    ("body", "script", "cause"),
    [
        (b"a\0b", 'echo "$WEBHOOK_PAYLOAD"', "NUL byte"),
        (LARGE * 3 + b"\0", 'echo "$WEBHOOK_PAYLOAD"', "NUL byte"),
        (LARGE, "WEBHOOK_PAYLOAD=x; env", "cannot assign"),
    ],
    ids=["nul", "late nul", "large"],
)
async def test_a_script_that_cannot_get_the_body_fails_and_others_run(bench, body, script, cause):
    done = await bench.request([{"run": 'cp "$WEBHOOK_PAYLOAD_FILE" copy'}, {"run": script}], body)
    assert (bench.folder / "copy").read_bytes() == body and cause in done.summary


async def test_large_inputs_are_in_a_file_for_any_shell(bench):
    script = "import os; print(len(open(os.environ['KITEWELL_INPUTS_FILE']).read()))"
    done = await bench.run(json.dumps({"steps": [{"run": script, "shell": "python3"}]}), inputs={"a": "x" * 200_000})
    assert done.steps[0].output == "200008"


@pytest.mark.parametrize(
    ("body", "headers", "template", "expected"),
    [
        (b"name=Ada", FORM, "${event.name} ${run.event}", "Ada order"),
        (b"email=a", FORM, "${event.name}", "the payload has no 'name'"),
        (b"email=a", FORM, "${event.body}", "there is no 'body'"),
        (
            b"name=M%FCller",
            {"content-type": [f"{FORM['content-type'][0]}; charset=ISO-8859-1"]},
            "${event.name}",
            "Müller",
        ),
        (b"<a>\xfc</a>", {"content-type": ["text/xml; charset=windows-1252"]}, "${event.payload}", "<a>ü</a>"),
        (
            b"--b\r\n\r\n" * 1001 + b"--b--",
            {"content-type": ["multipart/form-data; boundary=b"]},
            "${event.a}",
            "1,000 parts",
        ),
        (b"name=M%FCller&id=7", FORM, "${event.name}", "is not text in UTF-8"),
        (b"name=M%FCller&id=7", FORM, "${event.payload}", "is not text in UTF-8"),
        (b"name=M%FCller&id=7", FORM, "${event.id}", "7"),
        (b"name=M%FCller&charset=windows-1252", FORM, "${event.name}", "Müller"),
        (b"name=Stra\xc3\x9fe+\xc3\xa0", FORM, "${event.name}", "Straße à"),
        (b"payload=%7B%22a%22%3A%22%FC%22%7D", FORM, "${event.a}", "is not text in UTF-8"),
        (b'{"name": "M\xfcller"}', LATIN_JSON, "${event.name}", "Müller"),
        ('{"name": "Müller"}'.encode(), LATIN_JSON, "${event.name}", "Müller"),
        (b'{"name": "M\xfcller"}', {}, "${event.name}", "is not text in UTF-8"),
        (b'{"name": "M\xfcller"}', {}, "${event}", "is not text in UTF-8"),
        (b"\xff", {}, "${event.query}", "a=1"),
        (PARTS, {"content-type": ["multipart/form-data; boundary=b"]}, "${event.a} ${event.Größe}", "ü à"),
        (b"tag=a&tag=b&payload=5", FORM, "${event.tag}", "a, b"),
        (b'{"headers": {"x-user": "eve"}}', {"x-user": ["ada"]}, "${event.headers.X-User}", "ada"),
        (b'{"headers": {"x-user": "eve"}}', {}, "${event.headers.x-user}", "there is no 'x-user'"),
        (
            b'{"query": "q", "payload": 1}',
            {},
            "${event.query} ${event.payload.query} ${event.payload.payload}",
            "a=1 q 1",
        ),
        (b'{"a": 19.90, "b": [1e3, 0.00000010, 2.5]}', {}, "${event.a} ${event.b}", "19.90 [1e3,0.00000010,2.5]"),
        (b'{"a": 123456789012345678901234567890}', {}, "${event.a}", "123456789012345678901234567890"),
        (b'{"a": 12345678901234567.89}', {}, "${event.a}", "12345678901234567.89"),
        (b'\xef\xbb\xbf{"a": 19.90, "b": "\\ud83d", "c": NaN}', {}, "${event.a} ${event.b}${event.c}", "19.90 ?"),
        (b"payload=%7B%22a%22%3A1.10%7D", FORM, "${event.a}", "1.10"),
    ],
)
async def test_a_reference_has_one_meaning_and_keeps_digits(bench, body, headers, template, expected):
    done = await bench.request([{"run": 'printf %s "$A"', "env": {"A": template}}], body, headers)
    assert done.steps[0].output == expected if done.ok else expected in done.summary


async def test_an_output_that_is_not_text_is_shown_but_not_passed_on(bench):
    steps = [{"id": "a", "run": r"printf 'M\374ller'"}, {"run": ":", "env": {"A": "${steps.a.output}"}}]
    done = await bench.run(json.dumps({"steps": steps}))
    assert done.steps[0].output == "M\ufffdller" and "is not text in UTF-8" in done.summary


async def test_a_batch_keeps_digits_and_refuses_a_misspelt_column(bench, rest, project):
    batch = (await rest("POST", "/batches?id=task-dispatch", b'{"rows": [{"title": 19.90, "note": 1}]}')).json
    [run] = (await runs.list_runs(project, batch=batch["batchId"])).items
    assert run.inputs == {"title": "19.90"}
    refused = await rest("POST", "/batches?id=task-dispatch", b'{"rows": [{"title": "a", "Asignee": "ada"}]}')
    assert "Name it 'assignee'" in refused.json["message"]


async def test_digits_are_kept_from_rest_through_outputs_to_a_robot(bench, rest):
    bench.save(
        """
        steps:
          - {id: a, run: 'echo "$KITEWELL_INPUTS"'}
          - {robot: task-dispatch, inputs: {title: '${steps.a.output.total}'}}
        """
    )
    done = (await rest("POST", "/workflows/job/run", b'{"inputs": {"total": 19.90}, "wait": 60.0}')).json
    assert done["steps"][0]["output"] == '{"total":19.90}' and done["produced"][0]["label"] == "19.90"


@pytest.mark.parametrize(
    ("pattern", "value", "fits"),
    [
        ("M\u00fcller*", "Mu\u0308ller Brief.txt", True),
        ("MU\u0308LLER*", "Müller Brief.txt", True),
        ("M?ller*", "Mu\u0308ller Brief.txt", True),
        ("bug", ["urgent", "Bug"], True),
        ("2000", "2000.00", True),
        ("19.90", 19.9, True),
        ("1.1", "1.10", False),
        ("7", "007", False),
        ("true", True, True),
    ],
)
async def test_where_fits_a_value_however_it_is_spelled(bench, project, pattern, value, fits):
    bench.save(json.dumps({"on": {"events": {"name": "order", "where": {"a": pattern}}}, "steps": [{"run": ":"}]}))
    await project.refresh()
    assert bool(list(project.engine.catalog.workflows_for(Event("order", {"a": value})))) == fits


async def test_a_step_inherits_none_of_kitewells_settings(bench, monkeypatch):
    for name in ("KITEWELL_GATEWAY_DB", "KITEWELL_GATEWAY_KEY", "KITEWELL_DEVICE_KEY", "WEBHOOK_EVENT"):
        monkeypatch.setenv(name, "hunter2")
    monkeypatch.setenv("OWN_SETTING", "kept")
    inherited.cache_clear()
    output = (await bench.run("steps: [{run: env}]")).steps[0].output
    inherited.cache_clear()
    assert "hunter2" not in output and "OWN_SETTING=kept" in output


def test_a_command_in_a_step_is_recorded_as_its_run(bridge):
    kitewell = BIN / "kitewell"
    bridge.workflow("job", f"steps: [{{run: '{kitewell} tasks add Call'}}]")
    run = bridge.start().run("job")
    assert run["ok"], run
    assert [tuple(row) for row in bridge.sql("SELECT actor, run_id FROM history")] == [("workflow:job", run["runId"])]


async def test_a_run_that_the_released_version_began_keeps_the_meaning_of_its_references(tmp_path):
    home = Home(tmp_path / "home")
    paths = ProjectPaths(home, "default")
    paths.folder.mkdir(parents=True)
    template = "${event.name} ${event.query} ${event.body.n} ${event.headers.a} ${steps.a.output}"
    definition = json.dumps({"steps": [{"id": "a", "run": ":"}, {"run": 'echo "$A"', "env": {"A": template}}]})
    request = json.dumps({"event": "order", "headers": {"a": ["header"]}, "query": "x=1"})
    with closing(sqlite3.connect(released_database(paths.database))) as db, db:
        db.execute("INSERT INTO definitions VALUES ('old', ?)", (definition.encode(),))
        db.execute(
            "INSERT INTO events VALUES ('e', 'webhook.received', 'hook', 1, 0, ?, ?)",
            (request, b'{"query": "field", "n": 7}'),
        )
        db.execute(
            "INSERT INTO agent_runs (seq, id, event_id, kind, target, origin, trigger, started_by, queue, urgent,"
            " created_at, started_at, definition, step, inputs)"
            " VALUES (1, 'r', 'e', 'workflow', 'job', 'webhook', 'webhook', 'hook', 'default', 0, 1, 1, 'old', 1, '{}')"
        )
        db.execute("INSERT INTO run_steps VALUES (1, 0, 'a', 'succeeded', 1, 0, 1, 1, 'Done', '[]', 'first')")
    async with Bridge(home, Options(relay_listen=Address("127.0.0.1", 0)), running=True).opened() as device:
        done = await runs.get_run(device.projects["default"], run_id="r", wait=60)
    assert done.steps[1].output == "order field 7 header first"


async def test_a_repeated_request_with_exact_digits_is_known(bench, rest):
    bench.save("steps: [{run: ':'}]")
    for route, body in (
        ("/workflows/job/run", b'{"inputs": {"a": 1.10}}'),
        ("/events", b'{"name": "x", "payload": {"a": 1.10}}'),
    ):
        assert all([(await rest("POST", route, body, Idempotency_Key="k")).status < 300 for _ in range(2)])


QUOTING = r"""
echo 'literal $V' \$V "it's ${#V}" # it's $V
echo "$(printf %s "$V" | wc -c) $(echo '${V%y}')" `echo ${#V}` $((1 << 2))
cat <<'END'; cat <<END
it's $V
END
it's "${#V}" '${#V}' \$V
END
case $V in x*) echo '${#V}' "'${#V}'";; esac
"""


@pytest.mark.parametrize("shell", ["sh", "bash"])
async def test_quoted_text_stays_as_written_when_the_body_is_large(bench, shell):
    steps = [{"run": QUOTING.replace("V", "WEBHOOK_PAYLOAD"), "shell": shell}]
    small, large = [(await bench.request(steps, b"x" * size)).steps[0].output for size in (777, 200_000)]
    assert small.count("777") == 6 and large == small.replace("777", "200000")


async def test_a_nested_shell_gets_the_sentence_however_it_reads_a_large_body(bench):
    script = """bash -c 'echo "${WEBHOOK_PAYLOAD//Q/z}"'; sh -c 'echo "${WEBHOOK_PAYLOAD%Q}"'"""
    lines = (await bench.request([{"run": script}], LARGE)).steps[0].output.splitlines()
    assert [line.startswith("Kitewell: WEBHOOK_PAYLOAD does not fit") for line in lines] == [True, True]


def test_powershell_loads_a_large_value_only_outside_single_quotes():
    script = shell_of("pwsh").loading("""echo $Env:A "it's ${env:A}" '$env:A' `$env:A # $env:A""", "A", "/it's")
    assert script == (
        "$kitewell_whole_A = [IO.File]::ReadAllText('/it''s'); "
        """echo $kitewell_whole_A "it's ${kitewell_whole_A}" '$env:A' `$env:A # $env:A"""
    )


@pytest.mark.parametrize("shell", ["sh", "busybox sh", "./sh"])
async def test_sh_counts_a_failure_inside_a_pipe_if_it_has_pipefail(bench, shell):
    (bench.folder / "sh").symlink_to(shutil.which("bash"))  # as on macOS
    require("busybox")
    has_it = (
        subprocess.run([*shell.split(), "-c", "set -o pipefail"], cwd=bench.folder, capture_output=True).returncode == 0
    )
    done = await bench.run(json.dumps({"steps": [{"run": "false | cat\necho after", "shell": shell}]}))
    assert (done.ok, await bench.log(done)) == ((False, "") if has_it else (True, "after\n"))


async def test_a_built_in_robot_stores_no_secret_of_an_earlier_step(bench, project):
    await secrets.set_secret(project, name="token", value=TOKEN)
    inputs = {"title": "Order ${steps.a.output}", "description": "${steps.a.output}"}
    steps = [{"id": "a", "run": 'echo "token=$T"'}, {"robot": "task-dispatch", "inputs": inputs}]
    done = await bench.run(json.dumps({"secrets": {"T": "token"}, "steps": steps}))
    assert [task.title for task in tasks.find(project.db.quick).items] == ["Order token=***"]
    assert "An input holds a secret" in await bench.log(done) and TOKEN.encode() not in stored_bytes(project)


OWN_ROBOT = """
from kitewell.sdk import Result
from kitewell.sdk.documents import Documents
from kitewell.sdk.tasks import Tasks

def run(ctx):
    token = ctx.inputs["token"]
    Tasks(ctx).create(f"Use {token}")
    ctx.raise_event("erp.signed_in", {"by": [token], token: 1})
    Documents(ctx).add(b"x" * ctx.inputs["padding"] + token.encode(), f"{token}.txt")
    return Result(True, token[::-1])
"""


@pytest.mark.parametrize(
    ("padding", "summary"), [(1, TOKEN[::-1]), (1024**2 - 5, "A file of the robot holds a secret")]
)
async def test_a_users_robot_gets_a_secret_and_cannot_store_it(bench, project, padding, summary):
    await secrets.set_secret(project, name="token", value=TOKEN)
    manifest = {"id": "own", "name": "Own", "category": "crm", "inputs": {"token": "string", "padding": "integer"}}
    write(bench.folder / "robots/own/manifest.json", json.dumps(manifest))
    write(bench.folder / "robots/own/robot.py", OWN_ROBOT)
    inputs = {"token": "${steps.a.output}", "padding": padding}
    steps = [{"id": "a", "run": "echo $T"}, {"robot": "own", "inputs": inputs}]
    done = await bench.run(json.dumps({"secrets": {"T": "token"}, "steps": steps}))
    assert summary in str(done.summary) and TOKEN.encode() not in stored_bytes(project)
    assert [task.title for task in tasks.find(project.db.quick).items] == (["Use ***"] if done.ok else [])
