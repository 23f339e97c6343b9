"""Each test that asks for `db`, `start` or `node` runs once on each store."""

from contextlib import AsyncExitStack

import aiohttp
import asyncpg
import pytest

from kitewell_shared.ids import new_token, token_hash
from tests.support.gateways import Node
from tests.support.homes import NOTING, Office
from tests.support.postgres import Postgres, as_superuser
from tests.support.processes import GatewayProcess


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def reused_database(postgres):
    return postgres.new_database()


@pytest.fixture
async def postgres_db(reused_database):
    """Emptied for each test, which is quicker than a new one."""
    connection = await asyncpg.connect(as_superuser(reused_database))
    if await connection.fetchval("SELECT to_regclass('tenants')"):
        tables = ("messages", "large_messages", "body_parts", "answers", "notices", "devices", "tenants")
        await connection.execute("".join(f"DELETE FROM {table};" for table in tables))
    await connection.close()
    return reused_database


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, tmp_path):
    return request.getfixturevalue("postgres_db") if request.param == "postgres" else str(tmp_path / "gateway.db")


@pytest.fixture
async def exits():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
async def session():
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as opened:
        yield opened


@pytest.fixture
async def start(db, session):
    """Starts one more node on the test's database."""
    async with AsyncExitStack() as nodes:

        async def start_node(**options):
            node = Node(session, None)
            nodes.push_async_callback(node.stop)
            return await node.start(db, **options)

        yield start_node


@pytest.fixture
async def node(start):
    return await start()


@pytest.fixture
def processes(tmp_path):
    """Makes gateway processes on a database, with one key. They are not started yet."""
    made = []

    def process(db):
        made.append(GatewayProcess(tmp_path, db, f"node{len(made)}"))
        made[-1].env["KITEWELL_GATEWAY_KEY"] = "key-of-the-processes"
        return made[-1]

    yield process
    for gateway in made:
        gateway.stop()
    for gateway in made:
        assert not gateway.log_file.exists() or "Traceback" not in gateway.log, gateway.log


@pytest.fixture
def offices(tmp_path, exits, monkeypatch):
    """Makes bridges by the name of their home. They are not started yet."""
    for name in ("KITEWELL_RELAY_URL", "KITEWELL_DEVICE_KEY", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)

    def office(name):
        made = Office(tmp_path / name)
        exits.push_async_callback(made.stop)
        return made

    return office


@pytest.fixture
async def office(node, offices, monkeypatch):
    """A running bridge at `node`, with a workflow `order` that notes each request's body."""
    await node.store.add_device("default", "office", token_hash(key := new_token("kwd_")))
    monkeypatch.setenv("KITEWELL_RELAY_URL", node.url)
    monkeypatch.setenv("KITEWELL_DEVICE_KEY", key)
    made = offices("home")
    made.write("workflows/order.yaml", NOTING)
    return await made.start()


@pytest.fixture
def post(session):
    async def status_of(url, body):
        async with session.post(url, data=body.encode()) as response:
            return response.status

    return status_of
