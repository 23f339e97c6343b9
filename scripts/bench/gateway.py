"""The gateway on each store: `python -m scripts.bench.gateway accept|waiting|backlog|flood|large`."""

import argparse
import asyncio
import hmac
import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import aiohttp
import psutil

from kitewell_gateway.store import open_store
from kitewell_gateway.store.backend import Session
from kitewell_shared import serving
from kitewell_shared.ids import new_token, token_hash
from kitewell_shared.protocol import MAX_LARGE_BODY, MAX_WAIT, POLL_PATH
from scripts.bench.measuring import cpu_seconds
from tests.support.caps import peak_memory
from tests.support.gateways import Client, Device, Hook, new_hook
from tests.support.postgres import Postgres
from tests.support.processes import GatewayProcess

BODY = json.dumps({"padding": "x" * 2033}).encode()
SIGNED = {
    "Content-Type": "application/json",
    "X-Hub-Signature-256": "sha256=" + hmac.digest(b"secret", BODY, "sha256").hex(),
}
UNLIMITED = ("--rate", 10**9, "--max-waiting", 10**9, "--max-waiting-bytes", "100GiB")


@contextmanager
def gateways(folder: Path) -> Iterator[dict[str, GatewayProcess]]:
    with Postgres(fsync=True) as postgres, ExitStack() as exits:
        nodes = {"SQLite": GatewayProcess(folder), "PostgreSQL": GatewayProcess(folder, postgres.new_database(), "pg")}
        for node in nodes.values():
            node.env["KITEWELL_GATEWAY_KEY"] = new_token()
            exits.callback(node.stop)
            node.start(*UNLIMITED)
        yield nodes


async def enrol(node: GatewayProcess, session: aiohttp.ClientSession, *hooks: Hook) -> list[Device]:
    """For each hook a device, in a tenant of its own."""
    devices, turn = [Device(Client(session, node.url), new_token()) for _ in hooks], asyncio.Semaphore(32)
    async with open_store(str(node.db)) as store:

        async def add(device: Device, hook: Hook) -> None:
            async with turn:
                await store.add_device(hook.token, "device", token_hash(device.key))
                await device.announce(hook)

        await asyncio.gather(*map(add, devices, hooks))
    return devices


def cpu_of(node: GatewayProcess) -> float:
    return cpu_seconds(psutil.Process(node.process.pid))


def wrk(folder: Path, node: GatewayProcess, paths: list[str], connections: int, seconds: int) -> list[str]:
    """The command that sends signed requests to these paths in turn."""
    lines = ['wrk.method = "POST"', f"wrk.body = [[{BODY.decode()}]]"]
    lines += [f'wrk.headers["{name}"] = "{value}"' for name, value in SIGNED.items()]
    lines += [
        f"local paths, made, n = {{{json.dumps(paths)[1:-1]}}}, {{}}, 0",
        "function init() for i, path in ipairs(paths) do made[i] = wrk.format(nil, path) end end",
        "function request() n = n % #made + 1; return made[n] end",
    ]
    (folder / "post.lua").write_text("\n".join(lines))
    return ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(folder / "post.lua"), node.url]


def accept_rate(folder: Path, node: GatewayProcess, hooks: list[Hook]) -> tuple[float, float]:
    """Requests a second, and the gateway's CPU time for each in microseconds."""
    before = cpu_of(node)
    report = subprocess.check_output(wrk(folder, node, [f"/{hook.token}" for hook in hooks], 64, 5), text=True)
    assert "Non-2xx" not in report, report
    count = int(re.findall(r"(\d+) requests in", report)[0])
    return float(re.findall(r"Requests/sec: +([\d.]+)", report)[0]), (cpu_of(node) - before) / count * 1e6


async def median_ms(measure: Callable[[], Awaitable[float]], times: int = 200) -> str:
    taken = sorted([await measure() * 1000 for _ in range(times)])
    return f"p50 {statistics.median(taken):.2f} ms, p99 {taken[int(times * 0.99) - 1]:.2f} ms"


async def wake(device: Device, hook: Hook, defer: tuple[str, ...] = ()) -> float:
    """Seconds from a POST until the waiting poll has it."""
    poll = asyncio.create_task(device.poll(defer=defer, wait=MAX_WAIT))
    await asyncio.sleep(0.01)
    began = time.perf_counter()
    post = asyncio.create_task(device.gateway.send(hook, BODY, SIGNED))
    [message] = (await poll).messages
    taken = time.perf_counter() - began
    await post
    await device.poll(acks=[message.id], defer=defer)
    return taken


async def accept(folder: Path, nodes: dict[str, GatewayProcess], session: aiohttp.ClientSession) -> None:
    hooks = [new_hook(scheme="github") for _ in range(200)]
    for name, node in nodes.items():
        device, *_ = await enrol(node, session, *hooks)
        print(f"{name}: POST to poll {await median_ms(lambda d=device: wake(d, hooks[0]))}")
    for tenants in (1, len(hooks)):
        rounds = [[accept_rate(folder, node, hooks[:tenants]) for node in nodes.values()] for _ in range(3)]
        medians = [[*map(statistics.median, zip(*results, strict=True))] for results in zip(*rounds, strict=True)]
        for name, (rate, cpu) in zip(nodes, medians, strict=True):
            print(
                f"{name}, {tenants} tenants: {rate:,.0f} accepted/s, {rate / medians[0][0]:.2f}× SQLite; "
                f"{cpu:.0f} µs of the gateway's CPU each"
            )


async def flood(folder: Path, nodes: dict[str, GatewayProcess], session: aiohttp.ClientSession) -> None:
    for name, node in nodes.items():
        hook, noisy = new_hook(scheme="github"), new_hook(scheme="github")
        device, _ = await enrol(node, session, hook, noisy)
        floods = {
            "unknown URLs": [f"/{new_token()}" for _ in range(1000)],
            "wrong keys": [POLL_PATH],
            "one tenant": [f"/{noisy.token}"],
        }
        for kind, paths in floods.items():
            with subprocess.Popen(wrk(folder, node, paths, 256, 60), stdout=subprocess.DEVNULL) as load:
                try:
                    latency = await median_ms(lambda d=device, h=hook: wake(d, h), 50)
                finally:
                    load.terminate()
            memory = psutil.Process(node.process.pid).memory_info().rss / 2**20
            print(f"{name}, 256 connections of {kind}: another's POST to poll {latency}; {memory:.0f} MiB")


async def waiting(_: Path, nodes: dict[str, GatewayProcess], session: aiohttp.ClientSession) -> None:
    async def keep_polling(device: Device) -> None:
        while True:
            await device.poll(wait=MAX_WAIT)

    for name, node in nodes.items():
        process, hooks = psutil.Process(node.process.pid), [new_hook(scheme="github") for _ in range(5001)]
        before = process.memory_info().rss
        woken, *others = await enrol(node, session, *hooks)
        polls = []
        for device in others:  # spread over one poll's length, as real devices are
            polls.append(asyncio.create_task(keep_polling(device)))
            await asyncio.sleep(MAX_WAIT / len(others) * 0.8)
        began, cpu = time.monotonic(), cpu_of(node)
        await asyncio.sleep(MAX_WAIT)
        share, after = (cpu_of(node) - cpu) / (time.monotonic() - began), process.memory_info().rss
        latency = await median_ms(lambda d=woken, h=hooks[0]: wake(d, h))
        assert not any(poll.done() for poll in polls)
        print(
            f"{name}: {before / 2**20:.0f} MiB at rest; {len(others)} waiting devices take "
            f"{(after - before) / len(others) / 1024:.1f} KiB each and {share:.0%} of a core; POST to poll {latency}"
        )
        for poll in polls:
            poll.cancel()
        await asyncio.wait(polls)
        node.stop()


async def fill(node: GatewayProcess, tenant: str, count: int) -> None:
    """Put so many requests of 100 bytes at the front of a device's line, in the group `stuck`."""
    async with open_store(str(node.db)) as store:
        device = (await store.device(tenant, "device")).ref

        async def insert(db: Session, numbers: range) -> None:
            sql = "INSERT INTO messages VALUES ($1, $2, $3, 'stuck', 'hook', $4, $5, $5)"
            await db.run_each(sql, [(tenant, device.id, f"{n:036}", time.time(), os.urandom(100)) for n in numbers])
            await db.run("UPDATE devices SET waiting = waiting + $1 WHERE id = $2", len(numbers), device.id)

        for first in range(0, count, 20_000):
            await store.backend.write(tenant, lambda db, first=first: insert(db, range(first, first + 20_000)))


async def backlog(_: Path, nodes: dict[str, GatewayProcess], session: aiohttp.ClientSession) -> None:
    async def one_batch(device: Device) -> float:
        began = time.perf_counter()
        await device.poll(acks=[message.id for message in (await device.poll()).messages])
        return time.perf_counter() - began

    for name, node in nodes.items():
        own, other = new_hook(scheme="github"), new_hook(scheme="github")
        behind, neighbour = await enrol(node, session, own, other)
        for count in (0, 1_000_000):
            await fill(node, own.token, count)
            print(f"{name}, backlog of {count:,}:")
            print("  POST to poll, another device:", await median_ms(lambda d=neighbour, h=other: wake(d, h)))
            print("  another project, same device:", await median_ms(lambda d=behind, h=own: wake(d, h, ("stuck",))))
        print("  two fetches and an acknowledgement of 256:", await median_ms(lambda d=behind: one_batch(d), 50))


async def large(folder: Path, nodes: dict[str, GatewayProcess], session: aiohttp.ClientSession) -> None:
    """Forty bodies of 25 MiB at once, with small requests beside them."""
    (file := folder / "body").write_bytes(body := os.urandom(MAX_LARGE_BODY))
    signature = "X-Hub-Signature-256: sha256=" + hmac.digest(b"secret", body, "sha256").hex()
    for name, node in nodes.items():
        [device] = await enrol(node, session, hook := new_hook(scheme="github", max_body=MAX_LARGE_BODY))
        print(f"{name}, POST to poll when idle:", await median_ms(lambda d=device, h=hook: wake(d, h), 100))
        memory, cpu, began = psutil.Process(node.process.pid).memory_info().rss, cpu_of(node), time.monotonic()
        curl = ["curl", "-sf", "--noproxy", "*", "-XPOST", "-T", file, "-H", signature, f"{node.url}/{hook.token}"]
        uploads = [subprocess.Popen(curl, stdout=subprocess.DEVNULL) for _ in range(40)]
        print("  beside forty large bodies:", await median_ms(lambda d=device, h=hook: wake(d, h), 100))
        assert [upload.wait() for upload in uploads] == [0] * 40
        more = (peak_memory(node.process.pid) - memory) / 2**20
        print(f"  those took {time.monotonic() - began:.1f} s, {cpu_of(node) - cpu:.1f} s of CPU, {more:.0f} MiB more")


async def main() -> None:
    measures = {measure.__name__: measure for measure in (accept, waiting, backlog, flood, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    measure = measures[parser.parse_args().measure]
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with tempfile.TemporaryDirectory() as folder, gateways(Path(folder)) as nodes:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await measure(Path(folder), nodes, session)


if __name__ == "__main__":
    serving.run(main())
