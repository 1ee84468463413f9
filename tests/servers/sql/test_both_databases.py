import asyncio
import subprocess

import pytest

from tercet import Client, ProtocolError
from tests.servers.sql.support import ENDLESS, call, connect, failure, query, read, rows
from tests.support.processes import TERCET, serving


async def test_the_schema_shows_tables_views_and_keys(database):
    async with connect(database) as client:
        schema = (await read(client, "schema://database")).lower()
        mirrored = await client.call_tool("read_resource", {"uri": "schema://table/ORDER"})
        assert "PK(order_id, place)" in await read(client, "schema://table/lines")
        assert '"Line Notes"' in await read(client, "schema://table/Line%20Notes")
        with pytest.raises(ProtocolError, match="Did you mean customers"):
            await read(client, "schema://table/customer")
    assert '"order"(id integer pk, customer_id integer -> customers(id), note text)' in schema
    assert '"line notes"(a integer, b integer, (a, b) -> lines(order_id, place))' in schema
    assert "view names(name text)" in schema
    assert "CREATE INDEX by_customer" in mirrored.content[0].text


async def test_table_names_complete_with_prefixes_first(database):
    template = {"type": "ref/resource", "uri": "schema://table/{name}"}
    async with connect(database) as client:
        found = (await client.complete(template, {"name": "name", "value": "N"})).completion.values
    assert found == ["names", '"Line Notes"', "lines"]


async def test_the_prompt_embeds_the_schema(database):
    async with connect(database) as client:
        schema, task = (await client.get_prompt("analyze", {"question": "Who buys most?"})).messages
        assert schema.content.resource.text == await read(client, "schema://database")
    assert task.content.text.endswith("Who buys most?")


async def test_values_and_repeated_names_come_out_right(database):
    async with connect(database) as client:
        joined = await query(
            client, 'SELECT c.id, o.id, note FROM customers c JOIN "order" o ON c.id = customer_id'
        )
        values = await rows(client, "SELECT 9007199254740991, -9007199254740993, '100% ü😀 :x ?', ''")
        empty = await query(client, "SELECT name FROM customers WHERE id = 0")
    assert joined == {"columns": ["id", "id", "note"], "rows": [[2, 7, None]]}
    assert values == [[9007199254740991, "-9007199254740993", "100% ü😀 :x ?", ""]]
    assert empty == {"columns": ["name"], "rows": []}


async def test_parameters_stay_values(database):
    first, second = ("$1", "$2") if "://" in database else "??"
    sql = f"SELECT name FROM customers WHERE id = {first} OR name = {second}"
    async with connect(database) as client:
        assert await rows(client, sql, 2, "' OR 1=1 --") == [["Globex"]]
        assert await rows(client, sql, None, "Acme") == [["Acme"]]
        assert "2" in await failure(client, sql, 1)


async def test_comments_and_semicolons_are_allowed(database):
    async with connect(database) as client:
        for sql in [
            "SELECT 'é;';",
            "/* ; */ SELECT 'é;' -- ;",
            "SELECT 'é;'; -- done; really\n",
            "VALUES ('é;')",
        ]:
            assert await rows(client, sql) == [["é;"]], sql


async def test_errors_reach_the_model(database):
    async with connect(database) as client:
        assert "nmae" in await failure(client, "SELECT nmae FROM customers")
        assert "syntax error" in await failure(client, "SELEC 1")
        assert "SELECT" in await failure(client, "")
        assert "nul" in (await failure(client, "SELECT 1\0, 2")).lower()
        assert await rows(client, "SELECT 1") == [[1]]


async def test_nothing_writes(database):
    attempts = [
        "DELETE FROM lines",
        "/* SELECT */ UPDATE customers SET name = 'x'",
        "-- SELECT\nINSERT INTO customers VALUES (3, 'x') RETURNING id",
        'WITH one AS (SELECT 1) DELETE FROM "order" RETURNING id',
        'WITH gone AS (DELETE FROM "order" RETURNING id) SELECT * FROM gone',
        'SELECT 1; DELETE FROM "order"',
        'COMMIT; DELETE FROM "order"',
        'SELECT 1) AS q; COMMIT; DELETE FROM "order"; SELECT * FROM (SELECT 1',
        "COMMIT",
        "BEGIN",
        "DROP VIEW names",
        "CREATE TEMP TABLE customers AS SELECT 1",
        "ANALYZE",
        "VACUUM",
    ]
    async with connect(database) as client:
        for sql in attempts:
            assert "Internal" not in await failure(client, sql)
        assert await rows(client, 'SELECT name, o.id FROM names, "order" o ORDER BY 1') == [
            ["Acme", 7],
            ["Globex", 7],
        ]


async def test_rows_are_bounded_and_the_rest_never_computed(database):
    async with connect(database, max_rows=2) as client:
        cut = await query(client, f"{ENDLESS} SELECT i FROM n")
        whole = await query(client, "SELECT id FROM customers ORDER BY id DESC")
    assert cut["rows"] == [[1], [2]] and "2 rows" in cut["truncated"]
    assert whole == {"columns": ["id"], "rows": [[2], [1]]}


async def test_bytes_are_bounded(database):
    huge = "repeat('é', 5000000)" if "://" in database else "replace(hex(zeroblob(2500000)), '0', 'é')"
    async with connect(database) as client:
        many = await call(client, f"{ENDLESS} SELECT i, '{'é' * 200}' AS filler FROM n")
        one = await call(client, f"SELECT 'short', {huge}, 5")
    for result in many, one:
        assert 49_000 < len(result.content[0].text.encode()) <= 50_000
        assert "50,000 bytes" in result.structured_content["truncated"]
    [[short, long, number]] = one.structured_content["rows"]
    assert (short, number) == ("short", 5) and long.endswith("éé…[cut]")


async def test_slow_queries_are_stopped_and_free_their_connections(database):
    async with connect(database, timeout=0.3) as client:
        slow = [failure(client, f"{ENDLESS} SELECT count(*) FROM n") for _ in range(10)]
        assert all("stopped after 0.3 seconds" in text for text in await asyncio.gather(*slow))
        async with asyncio.timeout(30):
            while (await call(client, "SELECT 1")).is_error:
                pass


async def test_one_caller_cannot_take_every_connection(database):
    env = {"TERCET_AUTH_TOKENS": "greedy-token-0123456789 greedy,modest-token-0123456789 modest"}
    wait = "SELECT pg_sleep(600)" if "://" in database else f"{ENDLESS} SELECT count(*) FROM n"
    with serving("serve", "sql", database, "--timeout", 600, env=env) as url:
        async with (
            Client(url, token="greedy-token-0123456789") as greedy,
            Client(url, token="modest-token-0123456789") as modest,
        ):
            slow = [asyncio.create_task(call(greedy, wait)) for _ in range(10)]
            for _ in range(3):
                assert await rows(modest, "SELECT 1") == [[1]]
            assert not any(task.done() for task in slow)
            for task in slow:
                task.cancel()


async def test_the_command_serves_with_its_bounds(database):
    async with Client([*TERCET, "serve", "sql", database, "--max-rows", "1"]) as client:
        assert {tool.name for tool in await client.list_tools()} == {"read_resource", "query_database"}
        assert await rows(client, "SELECT name FROM customers ORDER BY id") == [["Acme"]]


def test_it_passes_the_strict_check(database):
    command = [*TERCET, "check", "--strict", "--", *TERCET, "serve", "sql", database]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
