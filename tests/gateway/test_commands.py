"""`kitewell-gateway`, as an operator uses it."""

import asyncio
import json
import re
import subprocess
import sys
from collections import Counter

import psutil
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from kitewell_gateway.cli import main
from tests.support.gateways import Client, Device, Refusal, new_hook, read_status
from tests.support.waiting import soon
from tests.support.web import free_port

HOOK = new_hook()


@pytest.fixture
def cli(db):
    async def run(*arguments, status=0, input=None, key=None):
        env = {"KITEWELL_GATEWAY_DB": db, "KITEWELL_GATEWAY_KEY": key}
        result = await asyncio.to_thread(CliRunner().invoke, main, arguments, input, env, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


async def test_a_device_is_added_revoked_rotated_reset_and_removed(cli, node):
    device = Device(node, (await cli("device", "add", "büro")).strip())
    assert "already has a device" in await cli("device", "add", "büro", status=1)
    assert "has no device 'büro'" in await cli("device", "revoke", "büro", "--tenant", "other", status=1)
    assert "printable" in await cli("device", "add", " ", status=2)
    await device.announce(HOOK)
    await node.send(HOOK)
    poll = await node.waiting_poll(device, defer=["default"])
    await cli("device", "revoke", "büro")
    with pytest.raises(Refusal, match=r"^401"):
        await poll
    [listed] = await cli("device", "list", "--json")
    assert listed == {**listed, "tenant": "default", "name": "büro", "state": "revoked", "waiting": 1}
    assert "LAST CONTACT" in await cli("device", "list")
    assert await cli("device", "list", "--tenant", "other", "--json") == []
    device.key = (await cli("device", "rotate", "büro")).strip()
    assert "1 waiting requests" in await cli("device", "reset", "büro", input="n\n", status=1)
    assert len((await device.poll()).messages) == 1
    await cli("device", "reset", "büro", input="y\n")
    await device.announce(HOOK)
    assert await device.take() == []
    await cli("device", "remove", "büro", "--yes")
    assert (await node.send(HOOK)).status == 404
    assert await cli("device", "list", "--json") == []


async def test_tenants_and_their_limits(cli):
    await cli("tenant", "add", "acme", "--rate", "600", "--max-waiting-bytes", "2 GB")
    assert "already is" in await cli("tenant", "add", "acme", status=1)
    assert "no tenant 'acne'" in await cli("tenant", "set", "acne", "--rate", "1", status=1)
    for wrong in ([], ["--rate", "0"], ["--max-waiting-bytes", "much"]):
        await cli("tenant", "set", "acme", *wrong, status=2)
    await cli("tenant", "set", "acme", "--rate", "default", "--max-hooks", "5")
    await cli("device", "add", "office", "--tenant", "acme")
    limits = {"rate": None, "maxWaiting": None, "maxWaitingBytes": 2**31, "maxHooks": 5, "maxBody": None}
    assert await cli("tenant", "list", "--json") == [{"name": "acme", "devices": 1, "waiting": 0, **limits}]
    assert "still has devices" in await cli("tenant", "remove", "acme", status=1)
    await cli("device", "remove", "office", "--tenant", "acme", "--yes")
    await cli("tenant", "remove", "acme")
    assert await cli("tenant", "list", "--json") == []


async def test_the_key_is_rotated(cli, start):
    hook, new = new_hook(scheme="gitlab"), (await cli("key", "new")).strip()
    await (await start(key=b"old")).device(hook)
    assert "1 secrets are under none" in await cli("key", "rotate", key=new, status=1)
    await cli("key", "rotate", key=f"{new},old")
    assert (await (await start(key=new.encode())).send(hook, headers={"X-Gitlab-Token": "secret"})).status == 202


@pytest.mark.parametrize(
    ("db", "cause"),
    [
        ("mysql://me:hunter2@127.0.0.1/x", "postgresql://"),
        ("postgresql://me:hunter2/@127.0.0.1/x", "percent-encoded"),
        ("postgresql://me:hunter2@127.0.0.1:{port}/x", "PostgreSQL cannot be used"),
        ("{folder}/missing/gateway.db", "cannot be opened"),
    ],
)
async def test_a_database_that_cannot_be_used_is_reported_without_its_password(db, cause, tmp_path):
    arguments = ["device", "add", "office", "--db", db.format(port=free_port(), folder=tmp_path)]
    result = await asyncio.to_thread(CliRunner().invoke, main, arguments, catch_exceptions=False)
    assert (result.exit_code, cause in result.output, "hunter2" in result.output) == (1, True, False)


def test_workers_that_cannot_start_end_the_command(processes):
    node = processes(f"postgresql://me@127.0.0.1:{free_port()}/x")
    assert "cannot be used" in node.cli("serve", "--listen", "127.0.0.1:0", "--workers", 2, status=1).stderr
    del node.env["KITEWELL_GATEWAY_KEY"]
    assert "Set KITEWELL_GATEWAY_KEY" in node.cli("serve", status=2).stderr


async def test_workers_share_limits_and_metrics_are_replaced_and_log_no_secret(processes, cli, db, session, exits):
    node, hook = processes(db), new_hook(scheme="gitlab", secrets=["hunter2"])
    node.env["KITEWELL_GATEWAY_LOG_FORMAT"] = "json"
    node.start("--workers", 2, "--max-waiting", 5, "--metrics-listen", "127.0.0.1:0")
    gateway, metrics = Client(session, node.url), Client(session, re.search(r"(http://\S+)/metrics", node.log)[1])
    device = Device(gateway, (await cli("device", "add", 'say "hi"', "--tenant", "acme")).strip())
    await device.announce(hook)
    await device.poll()
    replies = await asyncio.gather(*(gateway.send(hook, b"payload", {"X-Gitlab-Token": "hunter2"}) for _ in range(30)))
    assert Counter(reply.status for reply in replies) == {202: 5, 503: 25}
    for broken in (" HTTP/9.9\r\n", " HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\npayload\r\n"):
        reader, writer = await gateway.connect(exits)
        writer.write(f"POST /{hook.token}{broken}X-Device-Key {device.key}\r\n\r\n".encode())
        assert await read_status(reader) == 400

    text = (await metrics.request("GET", "/metrics")).body.decode()
    samples = {
        (sample.name.removeprefix("kitewell_gateway_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert (samples["responses_total", "hook", "202"], samples["responses_total", "hook", "503"]) == (5, 25)
    assert (samples["device_backlog_requests", 'say "hi"', "acme"], samples["database_up",]) == (5, 1)
    assert samples["device_last_contact_timestamp_seconds", 'say "hi"', "acme"] > 0
    assert (await gateway.request("GET", "/metrics")).status == 404

    parent = psutil.Process(node.process.pid)
    victim = parent.children()[0]
    victim.kill()
    await soon(lambda: len(parent.children()) == 2 and victim not in parent.children())
    await asyncio.to_thread(node.stop)
    assert any("is replaced" in json.loads(line)["message"] for line in node.log.splitlines())
    assert all(json.loads(line)["level"] for line in node.log.splitlines())
    for private in (hook.token, device.key, "hunter2", "payload", node.env["KITEWELL_GATEWAY_KEY"]):
        assert private not in node.log + text


async def test_workers_end_with_their_parent(processes, tmp_path):
    node = processes(tmp_path / "gateway.db").start("--workers", 2)
    workers = psutil.Process(node.process.pid).children()
    node.process.kill()

    def ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert len(workers) == 2
    await soon(lambda: all(map(ended, workers)))


def test_the_embedded_gateway_imports_nothing_of_the_hosted_one(tmp_path):
    code = "import sys, kitewell_gateway.app, kitewell_gateway.store as s; s.open_store('x'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "aiohttp" in modules
    assert not {"asyncpg", "prometheus_client", "click"} & set(modules)


def test_a_mistyped_database_is_named_and_no_file_is_made(processes, tmp_path):
    for command in (["device", "list"], ["device", "revoke", "office"], ["key", "rotate"]):
        assert "There is no database at" in processes(tmp_path / "typo.db").cli(*command, status=2).stderr
    refused = processes(f"{tmp_path}/ dbname=kitewell password=hunter2").cli("serve", status=2).stderr
    assert "postgresql://" in refused and "hunter2" not in refused
    assert not list(tmp_path.iterdir())
