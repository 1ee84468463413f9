import asyncio
import json
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

import mcp
import mcp_types
import pytest
import uvicorn

from tercet import Caller, Client, Server, StaticTokens
from tercet.servers.tickets import tickets_server
from tests.servers.tickets.desk import Desk, agree, command
from tests.support.processes import TERCET, free_port, node_package, serving
from tests.support.wire import until

ERAS = [("auto", "2026-07-28"), ("legacy", "2025-11-25")]


@pytest.mark.filterwarnings("ignore:.*resources/subscribe")
@pytest.mark.parametrize(("mode", "version"), ERAS)
async def test_the_official_python_client(database, mode, version):
    questions, heard = [], []

    async def on_question(context, params):
        questions.append(params.message)
        return mcp_types.ElicitResult(action="accept", content={"confirm": True})

    async def on_message(message):
        heard.append(str(getattr(getattr(message, "params", None), "uri", "")))

    stdio = mcp.StdioServerParameters(command=TERCET[0], args=command(database)[1:])
    async with (
        mcp.Client(stdio, mode=mode, elicitation_callback=on_question, message_handler=on_message) as client,
        AsyncExitStack() as stack,
    ):
        assert client.protocol_version == version
        if mode == "legacy":
            await client.subscribe_resource("tickets://1")
        else:
            await stack.enter_async_context(client.listen(resource_subscriptions=["tickets://1"]))
        created = await client.call_tool("create_ticket", {"title": "Printer jam", "body": "Tray 2."})
        assert created.structured_content["id"] == 1
        await until(lambda: "tickets://1" in heard)
        closed = await client.call_tool("close_ticket", {"ticket_id": 1, "resolution_note": "Cleared."})
        assert (closed.structured_content["status"], questions) == ("closed", ["Close ticket 1?"])
        prompt = await client.get_prompt("triage_ticket", {"ticket_id": "1"})
        assert (
            prompt.messages[1].content.resource.text
            == (await client.read_resource("tickets://1")).contents[0].text
        )


@pytest.mark.parametrize(("mode", "version"), ERAS)
def test_the_official_typescript_client(tmp_path, mode, version):
    node_package("@modelcontextprotocol/client")
    with serving("serve", "tickets", tmp_path / "desk.db") as url:
        seen = subprocess.check_output(
            ["node", Path(__file__).with_name("client.mjs"), url, mode], timeout=90
        )
    assert json.loads(seen) == {
        "version": version,
        "updated": "tickets://open",
        "found": [1],
        "embedded": "tickets://open",
        "status": "closed",
        "events": 2,
        "questions": ["Close ticket 1?"],
    }


async def test_history_says_who_acted(tmp_path):
    env = {"TERCET_AUTH_TOKENS": "first-token-0123456789 support,second-token-0123456789 billing"}
    with serving("serve", "tickets", tmp_path / "desk.db", env=env) as url:
        async with Client(url, token="first-token-0123456789") as client:
            id = await Desk(client).create()
        async with Client(url, token="second-token-0123456789", on_question=agree) as client:
            await Desk(client).call("close_ticket", ticket_id=id, resolution_note="Done.")
            assert [event["actor"] for event in await Desk(client).history(id)] == ["support", "billing"]


async def test_no_caller_can_pass_for_another(database):
    address = "lead@example.com"
    callers = {
        "real": Caller("7", issuer="https://one.example", claims={"email": address, "email_verified": True}),
        "namesake": Caller("7", issuer="https://two.example", claims={"email": address}),
    }
    server = Server("team", auth=StaticTokens(callers))
    server.mount(tickets_server(database))
    http = uvicorn.Server(uvicorn.Config(server.http_app(), port=(port := free_port()), log_level="error"))
    running = asyncio.create_task(http.serve())
    try:
        await until(lambda: http.started)
        url = f"http://127.0.0.1:{port}/mcp"
        async with Client(url, token="real") as real, Client(url, token="namesake") as namesake:
            id, desk = await Desk(real).create(), Desk(namesake)
            for name in ("actor", "actor_email", "ctx"):
                assert name in await desk.refusal(
                    "comment_on_ticket", ticket_id=id, comment="x", **{name: "7"}
                )
            await desk.call("comment_on_ticket", ticket_id=id, comment='"}, {"actor": "8')
            history = await desk.history(id)
    finally:
        http.should_exit = True
        await running
    assert [(event["actor"], event["actor_issuer"], event["actor_email"]) for event in history] == [
        ("7", "https://one.example", address),
        ("7", "https://two.example", None),
    ]


async def test_another_process_changes_are_heard_once(desk, database):
    heard = []
    uris = ["tickets://open", *(f"tickets://{id}" for id in range(1, 32))]
    async with (
        Client(command(database), on_notification=heard.append) as client,
        client.listen(uris, resources_list_changed=True),
    ):
        await asyncio.gather(*(desk.create() for _ in range(30)))

        def told():
            return [notice["params"].get("uri", notice["method"]) for notice in heard]

        await until(lambda: {*uris[:-1], "notifications/resources/list_changed"} <= set(told()))
        await desk.create()
        await until(lambda: uris[-1] in told())
        assert all(told().count(uri) == 1 for uri in uris[1:])


async def test_workers_neither_lose_nor_echo_notices(database, redis_url):
    heard = []
    uris = [f"tickets://{id}" for id in range(1, 9)]
    with serving("serve", "tickets", database, "--workers", "2", "--state", redis_url) as url:
        async with Client(url, on_notification=heard.append) as client, client.listen(uris):

            def told():
                return [notice["params"].get("uri") for notice in heard]

            for uri in uris:  # Each takes a round of polling, in which an echo would repeat the earlier ones.
                async with Client(url) as writer:
                    await Desk(writer).create()
                await until(lambda uri=uri: uri in told())
            assert told()[-len(uris) :] == uris and max(map(told().count, uris)) == 1


async def test_it_passes_the_strict_check(tmp_path):
    database = str(tmp_path / "desk.db")
    async with Client(command(database)) as client:
        await Desk(client).create("Delete the old printer")
    check = [*TERCET, "check", "--strict", "--probe", "--", *command(database)]
    done = subprocess.run(check, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
