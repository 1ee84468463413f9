import asyncio
import sys

import pytest

from tercet import Client, Server
from tercet.client import ClientTimeout, ManagedConnection, NotConnected
from tests.client.support import ERAS, SERVERS
from tests.support.wire import until


def blocking():
    return ManagedConnection(lambda: Client([sys.executable, str(SERVERS / "blocking.py")]), patience=0.2)


async def sleep(connection, seconds, timeout=60):
    await connection.ready(60)
    params = {"name": "sleep", "arguments": {"seconds": seconds}}
    return (await connection.request("tools/call", params, timeout=timeout))["pid"]


@pytest.mark.parametrize("version", ERAS)
async def test_the_catalog_follows_the_server(version):
    mcp, changes = Server("growing"), []
    mcp.add_tool(lambda: 1, "one")
    async with ManagedConnection(
        lambda: Client(mcp, version=version), on_change=changes.append
    ) as connection:
        await connection.ready()
        mcp.add_tool(lambda: 2, "two")
        await until(lambda: [tool["name"] for tool in connection.catalog["tools"]] == ["one", "two"])
    assert changes == [{"tools", "resources", "prompts"}, {"tools"}]


async def test_tools_that_are_not_declared_are_listed():
    async with blocking() as connection:
        await connection.ready()
        assert ([tool["name"] for tool in connection.catalog["tools"]], connection.refusals) == (
            ["sleep"],
            {},
        )


async def test_a_hung_server_is_restarted():
    async with blocking() as connection:
        first = await sleep(connection, 0)
        with pytest.raises(ClientTimeout):
            await sleep(connection, 1000, timeout=0.1)
        assert await sleep(connection, 0) != first


@pytest.mark.parametrize("cancelled", [False, True])
async def test_a_busy_server_is_left_alone(cancelled):
    async with blocking() as connection:
        first = await sleep(connection, 0)
        long = asyncio.create_task(sleep(connection, 1))
        await asyncio.sleep(0)
        with pytest.raises(ClientTimeout):
            await sleep(connection, 0, timeout=0.05)
        if cancelled:
            long.cancel()
        assert await sleep(connection, 0) == first
        assert cancelled or await long == first


async def test_the_owner_decides_whether_to_connect_again(tmp_path):
    failures = []
    missing = ManagedConnection(lambda: Client([str(tmp_path / "nothing")]), reconnects=failures.append)
    async with missing as connection:
        for _ in range(2):
            with pytest.raises(NotConnected, match="Could not start"):
                await connection.ready(60)
        assert (connection.state, failures) == ("down", [connection.failure])
