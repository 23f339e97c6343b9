"""The limits of workflows, robots and the API from both sides, on a real bridge with a cap on its memory and CPU."""

import base64
import json

import pytest

from tests.limits.bridges import MIB, multiply, padded, refusal
from tests.support.seeding import TASK, id_of


def test_a_json_body_has_up_to_4_mib(bridge):
    def event(size):
        return bridge.api("POST", "/events", padded(b'{"name": "big", "payload": {"a": "', b'"}}', size))

    assert event(4 * MIB).status == 202
    assert "4 MiB" in refusal(event(4 * MIB + 1))


def test_a_json_body_has_up_to_100_levels(bridge):
    def event(levels):
        return bridge.api(
            "POST", "/events", b'{"name": "deep", "payload": %s1%s' % (b'{"a":' * (levels - 1), b"}" * levels)
        )

    assert event(100).status == 202
    assert "100 deep" in refusal(event(101))
    assert refusal(event(500_000))


def test_a_workflow_file_has_up_to_1_mib(bridge):
    for name, size in {"fits": MIB, "over": MIB + 1}.items():
        bridge.workflow(name, padded(b"steps: [{run: 'true'}]\n#", b"\n", size).decode())
    assert bridge.run("fits")["ok"]
    assert "above 1024 KiB" in refusal(bridge.api("POST", "/runs", {"id": "over"}))


def test_a_workflow_has_up_to_500_steps(bridge):
    for count in (500, 501):
        bridge.workflow(f"steps-{count}", json.dumps({"steps": [{"approve": "Go on?"}] * count}))
    assert bridge.run("steps-500")["state"] == "waiting"
    assert "500" in refusal(bridge.api("POST", "/runs", {"id": "steps-501"}))


@pytest.mark.parametrize(("size", "ok"), [(MIB, True), (MIB + 1, False)])
def test_a_steps_output_has_up_to_1_mib(bridge, size, ok):
    steps = [
        {"id": "make", "run": f"head -c {size} /dev/zero | tr '\\0' x"},
        {"run": f"[ ${{#TEXT}} = {size} ]", "env": {"TEXT": "${steps.make.output}"}},
    ]
    bridge.workflow(f"output-{size}", json.dumps({"steps": steps}))
    run = bridge.run(f"output-{size}")
    assert [step["state"] for step in run["steps"]] == ["succeeded", "succeeded" if ok else "failed"]


def test_a_robots_result_has_up_to_64_mib(bridge):
    bridge.robot("big", "return Result(True, 'x' * ctx.inputs['size'])", inputs={"size": "integer"})
    assert bridge.run("big", size=64 * MIB - 100)["ok"]
    assert "above 64 MiB" in bridge.run("big", size=64 * MIB)["summary"]


def test_a_secret_has_up_to_65536_characters(bridge):
    assert bridge.api("PUT", "/secrets/long", {"value": "x" * 65536}).status < 300
    assert "65,536" in refusal(bridge.api("PUT", "/secrets/long", {"value": "x" * 65537}))


def test_a_page_of_a_list_has_up_to_1000(bridge):
    assert bridge.api("POST", "/tasks", {"title": "Call"}).status == 201
    multiply(bridge, "tasks", 1000, id=id_of(TASK))
    for limit in (1000, 1001):
        page = bridge.api("GET", f"/tasks?limit={limit}")
        assert (len(page.json), 'rel="next"' in page.headers["Link"]) == (1000, True)


def test_a_request_waits_for_its_run_up_to_300_s(bridge):
    bridge.workflow("quick", "steps: [{run: 'true'}]")
    assert bridge.api("POST", "/workflows/quick/run", {"wait": 300}).status == 200
    assert "300" in refusal(bridge.api("POST", "/workflows/quick/run", {"wait": 301}))


def test_one_upload_has_up_to_100_files(bridge):
    def upload(count):
        files = [{"fileName": f"{n}.bin", "content": base64.b64encode(b"\0").decode()} for n in range(count)]
        return bridge.api("POST", "/documents:ingest-many", {"files": files})

    assert "100" in refusal(upload(101))
    assert upload(100).status < 300


def test_a_projects_name_has_up_to_100_characters(bridge):
    assert "100" in refusal(bridge.api("POST", "/projects", {"name": "p" * 101}))
    assert bridge.api("POST", "/projects", {"name": "p" * 100}).status == 201


def test_a_cases_reference_has_4_to_100_letters_and_digits(bridge):
    def opened(length):
        return bridge.api("POST", "/cases", {"title": "Case", "reference": "R" + "7" * (length - 1)})

    assert [opened(length).status for length in (4, 100)] == [201, 201]
    assert "4" in refusal(opened(3)) and "100" in refusal(opened(101))


def test_a_log_has_5_mib_and_then_the_last_16_kib(bridge):
    def log(size):
        bridge.workflow(f"log-{size}", f"steps: [{{run: 'head -c {size} /dev/zero | tr \"\\0\" x >&2'}}]")
        return bridge.api("GET", f"/runs/{bridge.run(f'log-{size}')['runId']}/logs").body

    most = 5 * MIB + 16 * 1024
    assert log(most) == b"x" * most
    cut = log(most + 1)
    assert (cut.count(b"x"), b"1 bytes are left out" in cut) == (most, True)
