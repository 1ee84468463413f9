"""Where servers meet, and where one of them fails."""

import asyncio
import json
import sys

import pytest

from tercet import Client, ProtocolError, SettingError
from tercet.gateway import load, proxy
from tercet.gateway.upstream import provider
from tests.gateway.support import RAW, UPSTREAM, gateway_of, read, table, text, tools
from tests.gateway.upstream import build
from tests.support.processes import TERCET, free_port, listening
from tests.support.wire import ERAS, until


def after(flag):
    """A command that starts the upstream only once `flag` exists."""
    wait = f"import os, runpy, time\nwhile not os.path.exists({str(flag)!r}): time.sleep(0.02)\n"
    return [sys.executable, "-c", wait + f"runpy.run_path({UPSTREAM[1]!r}, run_name='__main__')"]


async def test_two_copies_of_a_server_stay_apart(tmp_path):
    gateway = gateway_of(tmp_path, table("a", [*UPSTREAM, "A"]), table("b", [*UPSTREAM, "B"]))
    async with Client(gateway) as client:
        names = list(await tools(client))
        assert [name[0] for name in names] == ["a"] * 15 + ["b"] * 15
        assert client.instructions == "a: This is A.\n\nb: This is B."
        uris = [each.uri for each in await client.list_resources()]
        assert len(set(uris)) == len(uris) == 14
        assert all(uri.startswith(("a+desk://", "b+desk://")) for uri in uris)
        assert await read(client, "a+desk://notes/5") == "Note 5 of A."
        contents = (await client.read_resource("b+desk://about")).contents[0]
        assert (contents.uri, contents.text) == ("b+desk://about", "About B.")
        with pytest.raises(ProtocolError):
            await client.read_resource("desk://about")
        async with client.listen("b+desk://about") as notices, asyncio.timeout(30):
            link = (await client.call_tool("b_touch", {"uri": "desk://about"})).content[0]
            assert link.uri == (await anext(notices)).params.uri == "b+desk://about"


async def test_an_unlisted_uri_finds_its_server(tmp_path):
    gateway = gateway_of(tmp_path, table("one", [*RAW, "one"]), table("two", [*RAW, "two"]))
    async with Client(gateway) as client:
        assert await read(client, "two://t/one") == "two"  # By the start of its template.
        assert await read(client, "x://two") == "two"  # By asking each in turn.
        await client.call_tool("two_link")
        assert await read(client, "made://1") == "two"  # By who handed out the link.


async def test_a_name_that_two_servers_have_stops_the_start(tmp_path):
    tables = [table(name, [*RAW, name], 'prefix = ""') for name in ("one", "two")]
    with pytest.raises(SettingError, match="Two tools are called 'link', in one and two"):
        async with gateway_of(tmp_path, *tables).running():
            pass


async def test_a_late_or_missing_server_holds_up_nobody(tmp_path, caplog):
    gateway = gateway_of(
        tmp_path,
        table("late", after(tmp_path / "go"), "wait = 0"),
        table("gone", [str(tmp_path / "nothing")]),
        table("raw", [*RAW, "raw"]),
    )
    async with Client(gateway) as client, asyncio.timeout(90):
        assert {name[:4] for name in await tools(client)} == {"raw_"}
        assert "prompts" in client.server_capabilities
        assert "late has not answered yet" in caplog.text and "raw has not" not in caplog.text
        async with client.listen("desk://about", prompts_list_changed=True) as notices:
            (tmp_path / "go").touch()
            seen = {(await anext(notices)).method, (await anext(notices)).method}
            assert seen == {"notifications/prompts/list_changed", "notifications/resources/updated"}
        assert next(iter(await tools(client))) == "late_add"


@pytest.mark.parametrize("inner", ERAS)
async def test_a_crash_is_not_retried_and_the_server_comes_back(tmp_path, inner):
    async with Client(proxy(UPSTREAM, version=inner, wait=60)) as client, asyncio.timeout(90):
        async with client.listen("desk://about") as notices:
            failure = await text(client, "crash", log=str(tmp_path / "log"))
            assert "may still have happened" in failure
            assert "hunter2" not in failure

            async def is_back():
                return await text(client, "add", a=1) == "1"

            await until(is_back)
            await anext(notices)  # It may have changed in the meantime.
            await client.call_tool("touch", {"uri": "desk://about"})
            await anext(notices)
        assert (tmp_path / "log").read_text() == "ran\n"


@pytest.mark.parametrize("inner", ERAS)
async def test_an_http_server_that_restarts(inner):
    port = free_port()
    command = [*TERCET, "run", f"{UPSTREAM[1]}:mcp", "--http", "--port", port]
    async with Client(proxy(f"http://127.0.0.1:{port}/mcp", version=inner)) as client:

        async def is_up():
            return "add" in await tools(client) and await text(client, "add", a=1) == "1"

        for _ in range(2):
            with listening(command, port):
                await until(is_up)
            failure = await client.call_tool("add", {"a": 1})
            assert failure.is_error
            assert str(port) not in failure.content[0].text


async def test_a_stateless_server_that_restarts_with_more(tmp_path):
    port, file = free_port(), tmp_path / "server.py"
    command = [*TERCET, "run", file, "--http", "--port", port]
    source = (
        "from tercet import Server\nmcp = Server('s', instructions={!r})\nmcp.add_tool(lambda: 1, 'one')\n"
    )
    remote = proxy(f"http://127.0.0.1:{port}/mcp", wait=0.1)
    async with Client(remote) as client:
        for instructions in ("Old.", "New."):
            file.write_text(source.format(instructions))
            with listening(command, port):
                async with asyncio.timeout(60):
                    while client.instructions != instructions:
                        await client.rediscover()
                        await asyncio.sleep(0.05)


async def test_a_slow_call_times_out_alone():
    async with Client(proxy(build(), timeout=2)) as client:
        slow = asyncio.create_task(text(client, "hang"))
        assert await text(client, "add", a=1) == "1"
        assert "did not answer in time" in await slow


async def test_a_hosts_config_that_lists_its_own_gateway(tmp_path):
    config = tmp_path / "host.json"
    own = {"command": TERCET[0], "args": [*TERCET[1:], "gateway", str(config)]}
    servers = {"raw": {"command": RAW[0], "args": [RAW[1], "raw"]}, "own": own, "broken": {}}
    config.write_text(json.dumps({"mcpServers": servers}))
    async with Client(gateway_of(tmp_path, '[servers.host]\nconfig = "host.json"\nwait = 60')) as client:
        assert "raw_link" in await tools(client)
    async with Client(load(config)) as client:
        assert not any(name.startswith("own_") for name in await tools(client))


async def test_a_misspelt_guard_on_a_late_server_withholds_its_tools(tmp_path, caplog):
    late = table("late", after(tmp_path / "go"), "wait = 0", 'hide = ["delete_isue"]')
    async with Client(gateway_of(tmp_path, late, table("raw", [*RAW, "raw"]))) as client:
        (tmp_path / "go").touch()
        await until(lambda: "Did you mean 'delete_issue'" in caplog.text)
        assert {name[:4] for name in await tools(client)} == {"raw_"}


async def test_a_stuck_server_does_not_hold_up_a_read_from_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(provider, "RECONNECT_SECONDS", 600)
    stuck = table("stuck", after(tmp_path / "never"), "wait = 0")
    async with (
        Client(gateway_of(tmp_path, stuck, table("raw", [*RAW, "raw"]))) as client,
        asyncio.timeout(90),
    ):
        assert await read(client, "x://raw") == "raw"


async def test_a_slow_server_leaves_room_for_calls_to_others(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_LIMIT_CALLS", "4")
    gateway = gateway_of(tmp_path, table("slow", UPSTREAM), table("raw", [*RAW, "raw"]))
    async with Client(gateway) as client, asyncio.timeout(90):
        hanging = [asyncio.create_task(client.call_tool("slow_hang")) for _ in range(3)]
        with pytest.raises(ProtocolError, match="slow has 2 calls in flight"):
            await next(asyncio.as_completed(hanging))
        assert (await client.call_tool("raw_link")).content
        for each in hanging:
            each.cancel()
        await asyncio.gather(*hanging, return_exceptions=True)
