"""The limits of a model's answer from both sides, on a real bridge with a cap on its memory and CPU."""

import json

import pytest

from tests.limits.bridges import MIB
from tests.support.processes import write
from tests.support.receiver import Receiver
from tests.support.waiting import eventually


def _completion(request):
    """The prompt gives the sizes of the answer and of the whole reply."""
    answer, reply = map(int, request.json["messages"][0]["content"].split())
    return 200, json.dumps({"choices": [{"message": {"content": "x" * answer}}]}).encode().ljust(reply)


@pytest.fixture(scope="module")
def ask(bridge):
    agent = write(bridge.folder / "agent.sh", "read size _; head -c $size /dev/zero | tr '\\0' x")
    with Receiver(_completion) as server:
        models = {"server": {"url": server.url}, "agent": {"command": f"sh {agent}"}}
        write(bridge.home / "device.yaml", json.dumps({"grace": "0s", "models": models}))
        for model in models:
            steps = [
                {"id": "ask", "ai": "${inputs.answer} ${inputs.reply}", "model": model},
                {"run": "echo ${#ANSWER}", "env": {"ANSWER": "${steps.ask.output}"}},
            ]
            bridge.workflow(model, json.dumps({"steps": steps}))
        eventually(lambda: bridge.run("server", answer=1, reply=0)["ok"])
        yield lambda model, answer, reply=0: bridge.run(model, answer=answer, reply=reply)


@pytest.mark.parametrize("model", ["server", "agent"])
def test_an_answer_has_up_to_1_mib(ask, model):
    assert ask(model, MIB)["steps"][1]["output"] == str(MIB)
    assert "above 1 MiB" in ask(model, MIB + 1)["summary"]


def test_a_servers_reply_has_up_to_16_mib(ask):
    assert ask("server", 1, 16 * MIB)["ok"]
    assert "more than 16 MiB" in ask("server", 1, 16 * MIB + 1)["summary"]
