import asyncio

import psycopg
import pytest

from tercet import SettingError
from tercet.servers.sql import sql_server
from tests.servers.sql.support import call, connect, failure, read, rows, until

DEFINER = "CREATE FUNCTION peek(f text) RETURNS text SECURITY DEFINER {} RETURN pg_read_file(f)"
FOREIGN = """CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
    CREATE FOREIGN TABLE version (line text) SERVER files OPTIONS (filename 'PG_VERSION')"""
UNSAFE = {
    "ALTER ROLE {role} SUPERUSER": "is a superuser",
    "ALTER ROLE {role} REPLICATION": "replication",
    "GRANT pg_read_server_files TO {role}": "pg_read_server_files",
    "GRANT pg_execute_server_program TO {role}": "pg_execute_server_program",
    "GRANT pg_signal_backend TO {role}": "pg_signal_backend",
    "GRANT pg_read_all_data TO {role}": "password",
    "ALTER ROLE {role} NOINHERIT; CREATE ROLE {role}_via IN ROLE pg_monitor ROLE {role}": "pg_monitor",
    "CREATE ROLE {role}_app LOGIN ROLE {role}": "connections",
    "GRANT UPDATE (name) ON customers TO {role}": "write to public.customers",
    "GRANT EXECUTE ON FUNCTION pg_reload_conf TO {role}": "pg_reload_conf",
    "GRANT EXECUTE ON FUNCTION lo_export TO PUBLIC": "lo_export",
    "CREATE EXTENSION dblink": "dblink",
    DEFINER.format("VOLATILE"): "peek",
    DEFINER.format("STABLE"): "peek",
    FOREIGN: "foreign table public.version",
}


@pytest.mark.parametrize(("setup", "reason"), UNSAFE.items(), ids=range(len(UNSAFE)))
async def test_an_unsafe_role_is_refused_with_sql_that_makes_a_safe_one(postgres, setup, reason):
    postgres.admin.execute(setup.format(role=postgres.role))
    with pytest.raises(SettingError) as refusal:
        sql_server(postgres.url)
    problem, remedy = str(refusal.value).split("\n\n")
    assert reason in problem and "reader-pw" not in problem + remedy
    postgres.admin.execute(remedy)
    async with connect(
        postgres.admin_url.replace("postgres:secret-pw", "tercet_reader:choose-a-password")
    ) as client:
        assert await rows(client, "SELECT count(*) FROM customers") == [[2]]


async def test_use_of_a_sequence_is_refused_only_where_a_query_could_advance_it(postgres):
    postgres.admin.execute("GRANT USAGE ON counter TO PUBLIC")
    if postgres.admin.info.server_version < 160000:
        with pytest.raises(SettingError, match="REVOKE USAGE, UPDATE ON SEQUENCE"):
            sql_server(postgres.url)
        return
    async with connect(postgres.url) as client:
        await failure(client, "SELECT set_config('transaction_read_only', NULL, true), nextval('counter')")
    assert not postgres.value("SELECT is_called FROM counter")


async def test_everyday_extensions_and_triggers_are_accepted(postgres):
    for name in ["pgcrypto", "uuid-ossp", "pg_trgm", "citext", "hstore", "ltree", "btree_gist", "unaccent"]:
        postgres.admin.execute(f'CREATE EXTENSION "{name}"')
    postgres.admin.execute("CREATE EXTENSION tablefunc; CREATE EXTENSION postgres_fdw")
    postgres.admin.execute(
        "CREATE FUNCTION audit() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS 'BEGIN END'"
    )
    async with connect(postgres.url) as client:
        assert await rows(client, "SELECT similarity('a', 'a')") == [[1.0]]


async def test_files_programs_and_other_roles_are_out_of_reach(postgres):
    attempts = [
        "COPY customers TO 'copied'",
        "COPY customers TO PROGRAM 'true'",
        "COPY customers TO STDOUT",
        "SELECT pg_read_file('PG_VERSION')",
        "SELECT lo_import('PG_VERSION')",
        "SELECT pg_reload_conf()",
        f"SELECT pg_terminate_backend({postgres.admin.info.backend_pid})",
        "SELECT set_config('role', 'postgres', false)",
        "SELECT set_config('transaction_read_only', 'off', false)",
        "SELECT nextval('counter')",
        "SELECT * INTO copied FROM customers",
        "SELECT * FROM customers FOR UPDATE",
        "EXPLAIN ANALYZE CREATE TEMP TABLE copied AS SELECT 1",
        "DO 'BEGIN END'",
        f"ALTER ROLE {postgres.role} PASSWORD 'changed'",
    ]
    async with connect(postgres.url) as client:
        for sql in attempts:
            await failure(client, sql)
    assert postgres.value("SELECT is_called FROM counter") is False


async def test_nothing_outlasts_a_query(postgres):
    postgres.admin.execute('GRANT DELETE ON "order" TO PUBLIC; LISTEN news')
    postgres.admin.execute("CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM \"order\"'")
    postgres.admin.execute("""
        CREATE FUNCTION meddle() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
            PERFORM pg_advisory_lock(1), pg_notify('news', 'x'), set_config('search_path', '', false); END $$;
        CREATE FUNCTION store() RETURNS oid RETURN lo_from_bytea(0, 'x');
        CREATE FUNCTION unlock() RETURNS text RETURN set_config('transaction_read_only', NULL, false)""")
    state = (
        "SELECT pg_backend_pid(), current_setting('search_path'), current_setting('transaction_read_only')"
    )
    async with connect(postgres.url) as client:
        before = await rows(client, state)
        assert "read-only transaction" in await failure(client, "SELECT wipe()")
        await rows(client, "SELECT meddle()")
        # Both succeed on version 15, and only the rollback undoes them.
        await call(client, "SELECT store()")
        await call(client, "SELECT unlock(), wipe()")
        assert await rows(client, state) == before
        assert postgres.value("SELECT pg_try_advisory_lock(1)")
    assert postgres.value("SELECT count(*) FROM pg_largeobject_metadata") == 0
    assert postgres.value('SELECT count(*) FROM "order"') == 1
    assert not list(postgres.admin.notifies(timeout=0))


async def test_types_lose_nothing(postgres):
    postgres.admin.execute(f"ALTER ROLE {postgres.role} SET DateStyle = German")
    postgres.admin.execute(f"ALTER ROLE {postgres.role} SET TimeZone = UTC")
    expected = {
        "12345678901234567890.1234567890": "12345678901234567890.1234567890",
        "1.50::numeric(5, 2)": "1.50",
        "0.1::float8 + 0.2": 0.30000000000000004,
        "'NaN'::float8": "NaN",
        "false": False,
        "NULL::int": None,
        "date '2026-03-01'": "2026-03-01",
        "date 'infinity'": "infinity",
        "timestamp '2026-03-01 10:00:00.000001'": "2026-03-01 10:00:00.000001",
        "timestamptz '2026-03-01 10:00+02'": "2026-03-01 08:00:00+00",
        "interval '1 month 2 hours'": "P1MT2H",
        r"'\x00ff'::bytea": r"\x00ff",
        "ARRAY[1, NULL]": "{1,NULL}",
        "'[9007199254740993]'::jsonb": "[9007199254740993]",
        "$1::boolean": True,
    }
    async with connect(postgres.url) as client:
        assert await rows(client, f"SELECT {', '.join(expected)}", True) == [list(expected.values())]
        assert len(await failure(client, "SELECT repeat('x', 100000)::int")) <= 1000


async def test_the_schema_has_comments_and_only_what_the_role_can_read(postgres):
    postgres.admin.execute(f"""
        COMMENT ON TABLE customers IS 'Who\nbuys.'; COMMENT ON COLUMN customers.name IS 'As invoiced.';
        CREATE TYPE size AS ENUM ('s', 'm'); CREATE SCHEMA stock;
        GRANT USAGE ON SCHEMA stock TO {postgres.role};
        CREATE TABLE stock.items (size size, code varchar(5) CHECK (code != ''));
        CREATE TABLE wages (amount int); REVOKE ALL ON wages FROM {postgres.role}""")
    async with connect(postgres.url) as client:
        schema = await read(client, "schema://database")
        assert "CHECK" in await read(client, "schema://table/stock.items")
        assert "FROM customers" in await read(client, "schema://table/public.names")
    assert "name text NOT NULL /* As invoiced. */) -- Who buys." in schema
    assert "stock.items(size size('s'|'m'), code varchar(5))" in schema
    assert "wages" not in schema


async def test_cancelling_stops_the_query_in_the_server(postgres):
    sleeping = (
        f"SELECT count(*) FROM pg_stat_activity WHERE usename = '{postgres.role}' AND wait_event = 'PgSleep'"
    )
    async with connect(postgres.url, timeout=600) as client:
        slow = asyncio.create_task(call(client, "SELECT pg_sleep(600)"))
        await until(lambda: postgres.value(sleeping))
        slow.cancel()
        await until(lambda: not postgres.value(sleeping))


async def test_a_slow_query_gives_way_to_a_migration_and_only_to_that(postgres):
    sleeping = (
        f"SELECT count(*) FROM pg_stat_activity WHERE usename = '{postgres.role}' AND wait_event = 'PgSleep'"
    )
    async with connect(postgres.url, timeout=600) as client:
        slow = asyncio.create_task(failure(client, "SELECT pg_sleep(600) FROM customers"))
        other = asyncio.create_task(rows(client, "SELECT id FROM pg_sleep(2), (SELECT 7 AS id) AS one"))
        await until(lambda: postgres.value(sleeping) == 2 or other.done())
        await asyncio.to_thread(postgres.admin.execute, "ALTER TABLE customers ADD COLUMN city text")
        assert "give way" in await slow
        assert await other == [[7]]


async def test_a_lost_connection_is_replaced_and_checked_again(postgres):
    async def drop(client):
        [[pid]] = await rows(client, "SELECT pg_backend_pid()")
        postgres.admin.execute(f"SELECT pg_terminate_backend({pid}, 20000)")

    async with connect(postgres.url) as client:
        await drop(client)
        await drop(client)
        postgres.admin.execute(f"GRANT pg_read_server_files TO {postgres.role}")
        assert "pg_read_server_files" in await failure(client, "SELECT 1")


def test_no_message_holds_a_password(postgres):
    host = f"{postgres.admin.info.host}:{postgres.admin.info.port}"
    addresses = [
        f"postgres://{postgres.role}:hunter2@{host}/postgres",
        f"postgresql://{host}/postgres?user={postgres.role}&password=hunter2",
        f"postgresql://{postgres.role}:hunter2@{host}/postgres?colour=blue",
        f"postgresql://{postgres.role}:x@hunter2@{host}/postgres",
        f"postgresql://{postgres.role}:hunter2/postgres",
        f"postgresql:/{postgres.role}:hunter2@{host}",
        f"mysql://{postgres.role}:hunter2@{host}/shop",
        "dbname=shop password=hunter2",
    ]
    for address in addresses:
        with pytest.raises(SettingError) as refusal:
            sql_server(address)
        assert "hunter2" not in str(refusal.value) and refusal.value.__cause__ is None


def test_the_reasons_for_refusing_hold_on_a_real_server(postgres):
    postgres.admin.execute(
        f"GRANT pg_read_all_data TO {postgres.role}; GRANT USAGE ON counter TO {postgres.role}"
    )
    with psycopg.connect(postgres.url) as other, psycopg.connect(postgres.url, autocommit=True) as connection:
        connection.execute("BEGIN READ ONLY")
        assert connection.execute("SELECT count(rolpassword) FROM pg_authid").fetchone()[0]
        assert connection.execute(f"SELECT pg_terminate_backend({other.info.backend_pid})").fetchone()[0]
        other.close()
        if connection.info.server_version < 160000:
            connection.execute("SELECT set_config('transaction_read_only', NULL, true), nextval('counter')")
            connection.execute("ROLLBACK")
            assert postgres.value("SELECT is_called FROM counter")


async def test_functions_with_an_effect_are_refused_before_they_run(postgres):
    postgres.admin.execute("CREATE EXTENSION tablefunc")
    attempts = [
        "SELECT lo_from_bytea(0, 'x')",
        "SELECT PG_CATALOG . LO_CREAT /* a note */ (-1)",
        'SELECT "lo_create"(0)',
        "SELECT (0::oid).lo_create",
        "SELECT 'lo_put' FROM lo_create(0)",
        "SELECT 1 LIMIT lo_create(0)::int",
        "SELECT lowrite(0, 'x'), lo_unlink(1)",
        "SELECT pg_logical_emit_message(false, 'a', 'b')",
        "SELECT txid_current()",
        "SELECT pg_try_advisory_xact_lock_shared(1)",
        "SELECT pg_cancel_backend(pg_backend_pid())",
        "SELECT query FROM pg_stat_activity",
        "SELECT table_to_xml(('pg_stat_' || 'activity')::regclass, true, true, '')",
        "SELECT set_config('work_mem', '1GB', true)",
        "SELECT query_to_xml('SELECT lo_' || 'create(0)', true, true, '')",
        "SELECT ts_stat('SELECT lo_' || 'create(0)::text::tsvector')",
        "SELECT * FROM crosstab('SELECT 1, 1, lo_' || 'create(0)') AS t(a int, b oid)",
    ]
    async with connect(postgres.url) as client:
        for sql in attempts:
            assert "is refused, because" in await failure(client, sql), sql
        assert "escapes" in await failure(client, r'SELECT U&"lo\005fcreate"(0)')
    assert postgres.value("SELECT pg_relation_size('pg_largeobject_metadata')") == 0


async def test_their_names_are_allowed_as_text_and_large_objects_can_be_read(postgres):
    postgres.admin.execute(f"SELECT lo_from_bytea(7, 'x'); GRANT SELECT ON LARGE OBJECT 7 TO {postgres.role}")
    async with connect(postgres.url) as client:
        sql = "SELECT 'lo_put', $$set_config$$ AS crosstab, lo_get(7) -- no lo_create(0)"
        assert await rows(client, sql) == [["lo_put", "set_config", r"\x78"]]


async def test_a_syntax_error_in_a_value_is_shown_as_it_is(postgres):
    async with connect(postgres.url) as client:
        assert "syntax error in tsquery" in await failure(client, "SELECT to_tsquery($1)", "red car")
        assert "syntax error in tsquery" in await failure(client, "SELECT $1::tsquery", "red car")
        assert "syntax error in tsquery" in await failure(client, "SELECT to_tsquery('red car')")
        assert "read-only" in await failure(client, "SHOW work_mem")
