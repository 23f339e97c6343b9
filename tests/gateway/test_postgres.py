"""What only PostgreSQL has: row-level security, roles, and a database that can go away."""

import asyncio
import time
from functools import partial
from urllib.parse import urlsplit

import asyncpg
import pytest

from kitewell_gateway.store import open_store
from kitewell_gateway.store.interface import StoreError, Unavailable
from kitewell_gateway.store.postgres_connections import MIGRATIONS
from kitewell_shared.ids import token_hash
from tests.support.gateways import Refusal, new_hook
from tests.support.postgres import as_superuser

TABLES = [
    "access_records",
    "answers",
    "body_parts",
    "devices",
    "hooks",
    "large_messages",
    "messages",
    "notices",
    "tenants",
]
HOOK = new_hook()


@pytest.fixture
def db(postgres_db):
    return postgres_db


async def connect(url, exits):
    connection = await asyncpg.connect(url)
    exits.push_async_callback(connection.close)
    return connection


@pytest.fixture
async def two_tenants(node):
    for tenant, hook in [("a", HOOK), ("b", new_hook())]:
        device = await node.device(hook, tenant=tenant)
        await device.announce(hook, record=b"encrypted")
        await node.send(hook)
        await node.send(hook, method="PUT")
        await device.notices()
        await node.store.backend.write(tenant, partial(add_other_rows, tenant=tenant))


async def add_other_rows(db, tenant):
    [(device,)] = await db.run("SELECT id FROM devices")
    await db.run("INSERT INTO large_messages VALUES ($1, $2, 'm', 'default', 'hook', 4e9, 1, '', '')", tenant, device)
    await db.run("INSERT INTO body_parts VALUES ($1, $2, 'm', 0, 0, '')", tenant, device)
    await db.run("INSERT INTO answers VALUES ($1, $2, 'm', $3, '')", tenant, device, time.time())


async def test_every_table_has_a_tenant_and_forced_row_security(node, db, exits):
    rows = await (await connect(db, exits)).fetch(
        "SELECT relname, relrowsecurity AND relforcerowsecurity AND attname IS NOT NULL FROM pg_class c"
        " LEFT JOIN pg_attribute ON attrelid = c.oid AND attname = 'tenant_id'"
        " WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'"
        " AND relname NOT IN ('migrations', 'clock_log')"
    )
    assert dict(rows) == dict.fromkeys(TABLES, True)


async def test_a_query_with_no_where_clause_sees_and_changes_only_its_tenant_s_rows(node, two_tenants):
    backend = node.store.backend

    async def tenants_seen(tenant):
        async def look(db):
            return [[row[0] for row in await db.run(f"SELECT tenant_id FROM {table}")] for table in TABLES]

        return await backend.read(tenant, look)

    assert await tenants_seen("a") == [["a"]] * len(TABLES)
    assert await tenants_seen("") == await tenants_seen("' OR true --") == [[]] * len(TABLES)
    assert len(await backend.write("a", lambda db: db.run("DELETE FROM messages RETURNING id"))) == 1
    assert await tenants_seen("b") == [["b"]] * len(TABLES)
    for table in ("hooks", "messages", "notices", "large_messages", "body_parts", "answers"):
        assert await backend.survey(f"SELECT * FROM {table}") == []


async def test_outside_a_tenant_nothing_is_seen_and_inside_one_nothing_is_written_for_another(two_tenants, db, exits):
    connection = await connect(db, exits)
    assert await connection.fetchval("SELECT tenant_of($1)", token_hash(HOOK.token)) == "a"
    with pytest.raises(asyncpg.InsufficientPrivilegeError, match="row-level security"):
        async with connection.transaction():
            await connection.execute("SET LOCAL kitewell.tenant = 'a'; UPDATE messages SET tenant_id = 'b'")
    for table in TABLES:
        assert await connection.fetch(f"SELECT * FROM {table}") == []


@pytest.mark.parametrize("attribute", ["SUPERUSER", "BYPASSRLS"])
async def test_a_role_that_bypasses_row_security_is_refused(postgres, db, attribute):
    postgres.sql(f"CREATE ROLE with_{attribute} LOGIN {attribute} IN ROLE kitewell")
    with pytest.raises(StoreError, match="bypasses row-level security"):
        await open_store(db.replace("kitewell@", f"with_{attribute.lower()}@")).__aenter__()


async def test_nodes_that_start_together_migrate_once_and_an_older_one_is_refused(postgres, exits):
    url = postgres.new_database()
    postgres.sql(f"ALTER DATABASE {urlsplit(url).path[1:]} SET synchronous_commit = off")
    stores = await asyncio.gather(*(exits.enter_async_context(open_store(url)) for _ in range(6)))
    [(setting,)] = await stores[0].backend.read("", lambda db: db.run("SHOW synchronous_commit"))
    assert setting == "on"
    connection = await connect(url, exits)
    assert await connection.fetchval("SELECT array_agg(number) FROM migrations") == list(range(1, len(MIGRATIONS) + 1))
    await connection.execute("INSERT INTO migrations VALUES ($1)", len(MIGRATIONS) + 1)
    with pytest.raises(StoreError, match="newer Kitewell"):
        await open_store(url).__aenter__()


async def test_waiting_polls_hold_no_connection_and_outlast_the_loss_of_all(start, db, exits):
    one, two, hooks = await start(), await start(), [new_hook() for _ in range(30)]
    devices = [await one.device(hook, name=hook.token) for hook in hooks]
    polls = [await two.waiting_poll(device) for device in devices]
    admin = await connect(as_superuser(db), exits)
    ended = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE application_name = 'kitewell-gateway'"
    assert 0 < len(await admin.fetch(ended)) < len(polls)
    for hook in hooks:
        assert (await one.send(hook)).status == 202
    for device, poll in zip(devices, polls, strict=True):
        try:
            batch = await poll
        except Refusal as refusal:  # it looked again just as its connection was ended, and a bridge would ask again
            assert "503" in str(refusal)
            batch = await device.via(two).poll()
        assert len(batch.messages) == 1


async def test_a_database_that_hangs_gives_503_within_the_deadline(node, db, exits, monkeypatch):
    device = await node.device(HOOK)
    admin = await connect(as_superuser(db), exits)
    async with admin.transaction():
        await admin.execute("LOCK messages")
        with monkeypatch.context() as patch:
            patch.setattr("kitewell_gateway.store.postgres_connections.DEADLINE_SECONDS", 0.3)
            reply = await node.send(HOOK, b"refused")
    assert (reply.status, reply.headers["Retry-After"]) == (503, "5")
    assert (await node.send(HOOK, b"stored")).status == 202
    assert await device.bodies() == [b"stored"]


async def test_a_commit_that_fails_at_its_very_end_gives_no_202(node, db, exits):
    device = await node.device(HOOK)
    admin = await connect(as_superuser(db), exits)
    await admin.execute(
        "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no space'; END $$;"
        "CREATE CONSTRAINT TRIGGER fail AFTER INSERT ON messages INITIALLY DEFERRED"
        " FOR EACH ROW EXECUTE FUNCTION fail()"
    )
    try:
        assert {reply.status for reply in await asyncio.gather(*(node.send(HOOK) for _ in range(5)))} == {503}
    finally:
        await admin.execute("DROP FUNCTION fail CASCADE")
    assert await node.statuses(HOOK, 1) == [202]
    assert await device.bodies() == [b"0"]


async def test_each_statement_of_a_shared_write_is_held_to_the_tenant_that_it_names(node, two_tenants):
    async def job(db):
        seen = await db.run_each("SELECT $1::text, tenant_id FROM messages", [("b",), ("nobody",), ("a",)])
        deleted = await db.run_each("DELETE FROM notices RETURNING $1::text, tenant_id", [("b",)])
        return [tuple(row) for row in seen + deleted]

    assert await node.store.backend.write_shared(0, job) == [("b", "b"), ("a", "a"), ("b", "b")]
    with pytest.raises(Unavailable, match="row-level security"):
        sql = "UPDATE messages SET tenant_id = 'b' WHERE tenant_id = $1"
        await node.store.backend.write_shared(0, lambda db: db.run_each(sql, [("a",)]))


@pytest.mark.parametrize("rows", [0, 1])
async def test_plans_made_for_a_short_queue_read_nothing_of_a_later_backlog(start, db, exits, rows):
    node, other = await start(), new_hook()
    admin = await connect(as_superuser(db), exits)
    await admin.execute(
        f"TRUNCATE messages; INSERT INTO messages SELECT '', 0, '', '', '', 0, '', '' LIMIT {rows}; ANALYZE messages"
    )
    behind, neighbour = await node.device(HOOK, tenant="behind"), await node.device(other)

    async def pass_one_each():
        for device, hook in [(behind, HOOK), (neighbour, other)]:
            id = (await node.send(hook)).json["id"]
            assert [message.id for message in (await device.poll(defer=["stuck"])).messages] == [id]
            assert (await device.poll(acks=[id], defer=["stuck"])).messages == []

    await pass_one_each()
    await admin.execute(
        "INSERT INTO messages SELECT tenant_id, id, lpad(n::text, 200, '0'), 'stuck', 'hook', 9e9, '', ''"
        " FROM devices, generate_series(1, 10000) n WHERE tenant_id = 'behind';"
        "UPDATE devices SET waiting = 10000 WHERE tenant_id = 'behind'"
    )
    # Long ids make an index of more pages than all look-ups together touch.
    await admin.execute("SELECT pg_stat_force_next_flush()")
    await admin.execute("SELECT pg_stat_reset()")
    await pass_one_each()
    await node.stop()  # a connection reports what it has read when it ends
    async with asyncio.timeout(60):
        while await admin.fetch("SELECT FROM pg_stat_activity WHERE application_name = 'kitewell-gateway'"):
            await asyncio.sleep(0.01)
    touched = "SELECT heap_blks_hit + idx_blks_hit FROM pg_statio_user_tables WHERE relname = 'messages'"
    assert 0 < await admin.fetchval(touched) < await admin.fetchval("SELECT pg_relation_size('messages') / 8192")
