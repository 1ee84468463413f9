"""Servers that others wrote."""

import subprocess
import sys
from importlib.util import find_spec

import pytest

from tercet import Client, ClientError
from tercet.client import catalog
from tests.client.support import SERVERS, soon, text
from tests.support.processes import free_port, listening, missing, node_package, program


async def use_peer(target, version):
    updates = []
    async with Client(target, version=version) as client:
        assert client.version == (version or "2026-07-28")
        result = await client.call_tool("add", {"a": 1, "b": 2}, on_progress=updates.append)
        assert (result.structured_content, len(updates)) == ({"result": 3}, 1)
        assert (await client.read_resource("greeting://Ada")).contents[0].text == "Hello, Ada"
        assert (await client.get_prompt("review", {"code": "x"})).messages[0].content.text == "Review x"
        assert [tool["name"] for tool in (await catalog.fetch(client))["tools"]] == ["add"]


@pytest.mark.parametrize("peer", ["mcp", "fastmcp"])
async def test_python_frameworks(peer):
    command, port = [sys.executable, SERVERS / "peer.py", peer], free_port()
    await use_peer(command, None)
    with listening([*command, port], port):
        for version in (None, "2025-11-25"):
            await use_peer(f"http://127.0.0.1:{port}/mcp", version)


async def use_everything(target):
    def answer(question):
        if question.kind == "sampling":
            return {"role": "assistant", "content": {"type": "text", "text": "Sampled"}, "model": "m"}
        return question.accept(name="Ada")

    async with Client(target, on_question=answer, capabilities={"elicitation": {}, "sampling": {}}) as client:
        assert client.version == "2025-11-25"
        assert "Ada" in str(await client.call_tool("trigger-elicitation-request"))
        assert "Sampled" in text(await client.call_tool("trigger-sampling-request", {"prompt": "Hi"}))
        uri = (await client.list_resources())[0].uri
        async with client.listen(uri) as changes:
            await client.call_tool("toggle-subscriber-updates")
            assert (await soon(anext(changes))).params.uri == uri
            await client.call_tool("toggle-subscriber-updates")
        await client.list_tools()
        assert "Report: owls" in text(await client.call_tool("simulate-research-query", {"topic": "owls"}))


@pytest.fixture
def everything():
    return ["node", node_package("@modelcontextprotocol/server-everything") / "dist/index.js"]


async def test_everything_over_stdio(everything):
    await use_everything(everything)


async def test_everything_over_http(everything):
    port = free_port()
    with listening([*everything, "streamableHttp"], port, {"PORT": str(port)}):
        await use_everything(f"http://127.0.0.1:{port}/mcp")


async def test_the_git_server(tmp_path):
    if not find_spec("mcp_server_git"):
        missing("mcp-server-git")
    subprocess.run([program("git"), "init", "-q", tmp_path], check=True)
    (tmp_path / "new.txt").touch()
    async with Client([sys.executable, "-m", "mcp_server_git"]) as client:
        assert "git_status" in [tool.name for tool in await client.list_tools()]
        assert "new.txt" in text(await client.call_tool("git_status", {"repo_path": str(tmp_path)}))


async def test_everything_over_the_sse_of_2024(everything):
    port = free_port()
    url = f"http://127.0.0.1:{port}/sse"
    with listening([*everything, "sse"], port, {"PORT": str(port)}) as server:
        await use_everything(url)
        with pytest.raises(ClientError, match="HTTP 404"):
            await Client(url, transport="http").__aenter__()
        async with Client(url, transport="sse") as client:
            server.kill()
            assert "ended its stream" in str(await soon(client.wait_closed()))


async def test_the_python_sdk_over_the_sse_of_2024():
    port = free_port()
    with listening([sys.executable, SERVERS / "peer.py", "mcp", port, "sse"], port):
        await use_peer(f"http://127.0.0.1:{port}/sse", "2024-11-05")
