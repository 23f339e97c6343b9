"""Two real nodes behind nginx, a real bridge, and a node and the database that die meanwhile."""

import itertools
import ssl
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPException
from pathlib import Path

import aiohttp
import trustme

from kitewell_shared.protocol import MAX_BODY, MAX_LARGE_BODY
from tests.support.gateways import Client, Device, new_hook
from tests.support.postgres import Postgres
from tests.support.programs import require
from tests.support.waiting import eventually
from tests.support.web import free_port, send

DEPLOY = Path(__file__).parents[2] / "gateway" / "deploy"


@contextmanager
def nginx(folder, *nodes):
    """The shipped configuration, with this test's addresses and certificate. Gives its URL and its CA's file."""
    program, port, authority = require("nginx"), free_port(), trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    certificate.private_key_pem.write_to_path(folder / "privkey.pem")
    site = (DEPLOY / "nginx.conf").read_text().replace("listen 443", f"listen 127.0.0.1:{port}")
    site = site.replace("/etc/letsencrypt/live/hooks.example.com", str(folder))
    for shipped, node in zip(["server 127.0.0.1:8788", "# server 10.0.0.2:8788"], nodes, strict=False):
        site = site.replace(shipped, f"server {node.url.removeprefix('http://')}")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid pid; events {{}} http {{ {scratch}\n{site} }}"
    )
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"]) as process:
        try:
            eventually(lambda: (folder / "pid").exists() or process.poll() is not None)
            assert process.poll() is None
            yield f"https://127.0.0.1:{port}", folder / "ca.pem"
        finally:
            process.terminate()


async def test_behind_nginx_requests_arrive_unchanged_and_no_token_is_logged(processes, tmp_path):
    node, hook = processes(tmp_path / "gateway.db").start(), new_hook()
    with nginx(tmp_path, node) as (url, authority):
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=authority))
        async with aiohttp.ClientSession(connector=connector) as session:
            proxy = Client(session, url)
            device = Device(proxy, node.add_device())
            await device.announce(hook)
            body, headers = bytes(range(256)) * (MAX_BODY // 256), {"X_Long": "x" * 15_000}
            assert (await proxy.send(hook, body, headers, "a=%2F+b")).status == 202
            assert (await proxy.send(hook, body + b"!")).json == {"message": "The body is above 512 KiB"}
            [request] = await device.take()
            assert (request.body, request.query) == (body, "a=%2F+b")
            assert dict(request.headers) == {b"x_long": b"x" * 15_000, b"content-length": b"%d" % MAX_BODY}
            await device.announce(hook, large := new_hook("large", max_body=MAX_LARGE_BODY))
            assert (await proxy.send(large, bytes(MAX_LARGE_BODY))).status == 202
            assert [message.size for message in await device.large()] == [MAX_LARGE_BODY]
            node.stop()
            assert (await proxy.send(hook)).status == 502
    assert hook.token not in (tmp_path / "nginx.log").read_text()


def test_every_202_is_one_run_though_a_node_and_the_database_are_killed(processes, bridge, tmp_path):
    answers, numbers, done = [], itertools.count(), threading.Event()

    def keep_sending(node, token):
        while not done.wait(0.01):
            number, status = next(numbers), None
            with suppress(OSError, HTTPException):
                status = send(f"{node.url}/{token}", b"%d" % number).status
            answers.append((node, number, status))

    def until_each_answers(status, *nodes):
        since = len(answers)
        eventually(lambda: all(Counter((n, s) for n, _, s in answers[since:])[node, status] >= 8 for node in nodes))

    with Postgres() as postgres:
        db = postgres.new_database()
        one, two = processes(db), processes(db)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda node: node.start("--rate", 100_000), (one, two)))
        with nginx(tmp_path, one, two) as (url, authority), ThreadPoolExecutor(4) as pool:
            bridge.use(one).env |= {"KITEWELL_RELAY_URL": url, "SSL_CERT_FILE": str(authority)}
            bridge.workflow("count", 'on: {webhook: true}\nsteps:\n  - run: echo "$WEBHOOK_PAYLOAD" >> ran')
            token = bridge.start().url("count").rpartition("/")[2]
            senders = [pool.submit(keep_sending, node, token) for node in (one, two, one, two)]
            try:
                until_each_answers(202, one, two)
                one.kill()
                until_each_answers(202, two)
                one.start("--rate", 100_000)
                until_each_answers(202, one, two)
                postgres.crash()
                until_each_answers(503, one, two)
                assert [send(f"{two.url}/{path}", method="GET").status for path in ("healthz", "readyz")] == [200, 503]
                postgres.start()
                until_each_answers(202, one, two)
                two.kill()
                until_each_answers(202, one)
            finally:
                done.set()
            for sender in senders:
                sender.result()
            eventually(lambda: '"waiting": 0' in one.cli("device", "list", "--json").stdout)
            eventually(lambda: all(run["finishedAt"] for run in bridge.runs()))

    ran = Counter(map(int, (bridge.folder / "ran").read_text().split()))
    assert {status for *_, status in answers} == {202, 503, None}
    assert {number for _, number, status in answers if status == 202} <= ran.keys()
    assert set(ran.values()) == {1}
