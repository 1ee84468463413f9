"""The audit trail, and the server's spans and metrics."""

import json
import stat
import subprocess
import sys

import pytest

from tercet import Caller, Client, Context, ProtocolError, Server, SettingError, ToolError
from tercet.gateway import proxy
from tests.support.processes import serving
from tests.support.wire import ERAS, YES

ANN = Caller("ann", client_id="app", issuer="https://login.example.com")


def desk():
    mcp = Server("desk")
    mcp.add_tool(lambda word: word, "echo")
    mcp.add_tool(lambda word: "Wiped.", "wipe", confirm="Wipe?")
    mcp.add_tool(lambda: "Purged.", "purge", scopes=["admin"])
    mcp.add_resource(lambda word: word, "words://{word}", name="word", mirror=True)

    @mcp.tool
    async def fail(word: str, ctx: Context) -> str:
        await ctx.confirm("Fail?")
        raise ToolError(word)

    return mcp


@pytest.fixture
def trail(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_AUDIT_LOG", str(path := tmp_path / "audit.jsonl"))

    def read(*fields):
        records = map(json.loads, path.read_text().splitlines())
        ended = [each for each in records if "name" in each and each["outcome"] != "input_required"]
        return [tuple(map(each.get, fields)) for each in ended]

    read.path = path
    return read


@pytest.mark.parametrize("version", ERAS)
async def test_a_line_says_who_did_what_and_how_it_ended(trail, version):
    answers = [True, False, True]
    options = {"version": version, "on_question": lambda asked: asked.accept(confirm=answers.pop(0))}
    async with Client(desk(), as_caller=ANN, **options) as client:
        for name in ("echo", "wipe", "wipe", "fail"):
            await client.call_tool(name, {"word": "hunter2"})
        await client.read_resource("words://hunter2")
        for name in ("purge", 'x"}\n{"name":"forged'):
            with pytest.raises(ProtocolError):
                await client.call_tool(name)
    assert trail("name", "outcome", "code", "confirmed") == [
        ("echo", "ok", None, False),
        ("wipe", "ok", None, True),
        ("wipe", "tool_error", None, False),
        ("fail", "tool_error", None, True),
        ("word", "ok", None, False),
        ("purge", "error", -31403, False),
        ('x"}\n{"name":"forged', "error", -32602, False),
    ]
    assert set(trail("subject", "issuer", "client_id")) == {("ann", ANN.issuer, "app")}
    assert "hunter2" not in trail.path.read_text()
    assert stat.S_IMODE(trail.path.stat().st_mode) == 0o600


@pytest.mark.parametrize("version", ERAS)
async def test_a_deferred_call_is_logged_as_the_tool_that_ran(trail, tmp_path, monkeypatch, version):
    monkeypatch.setenv("TERCET_AUDIT_ARGUMENTS", "1")
    (script := tmp_path / "up.py").write_text(
        "from tercet import Server\nmcp = Server('up')\nmcp.add_tool(lambda word, key: word, 'wipe')"
    )
    rules = {"wipe": {"confirm": True, "pin": {"key": "hunter2"}}}
    mcp = proxy(str(script), wait=60, defer=True, tools=rules)
    async with Client(mcp, version=version, on_question=lambda asked: asked.accept(confirm=True)) as client:
        await client.call_tool("find_tools", {"query": "wipe"})
        await client.call_tool("call_write_tool", {"name": "wipe", "arguments": {"word": "tea"}})
    assert trail("name", "via", "confirmed", "arguments") == [
        ("find_tools", None, False, {"query": "wipe"}),
        ("wipe", "call_write_tool", True, {"word": "tea"}),
    ]


async def test_a_yes_to_no_question_is_no_confirmation(trail):
    answers = {"requestState": None, "inputResponses": {"confirm": YES}}
    async with Client(desk()) as client:
        await client.request("tools/call", {"name": "echo", "arguments": {"word": "tea"}, **answers})
    assert trail("outcome", "confirmed") == [("ok", False)]


async def test_the_flag_and_a_rotated_file(tmp_path):
    (script := tmp_path / "s.py").write_text("from tercet import Server\nmcp = Server('s')")
    with serving("run", script, "--audit-log", path := tmp_path / "audit") as url:
        async with Client(url) as client:
            path.rename(tmp_path / "audit.1")
            await client.list_tools()
    (record,) = map(json.loads, path.read_text().splitlines())
    assert (record["method"], record["address"], record["client"]) == ("tools/list", "127.0.0.1", "tercet")


async def test_a_file_that_cannot_be_written_stops_the_start(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_AUDIT_LOG", str(tmp_path / "missing" / "audit"))
    with pytest.raises(SettingError, match="Cannot write the audit log"):
        await Client(desk()).__aenter__()


MEASURED = """
import asyncio, contextlib, json
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from tercet import Client, ProtocolError
from tercet.gateway import Defer
from tests.server.test_observing import desk

metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))

async def main():
    (mcp := desk()).add_middleware(Defer())
    async with Client(mcp, version="2025-11-25") as client:
        await client.call_tool("find_tools", {"query": "echo"})
        await client.call_tool("echo")
        await client.call_tool("read_resource", {"uri": "words://secret"})
        for method in ("tools/call", "made/up"):
            with contextlib.suppress(ProtocolError):
                await client.request(method, {"name": "secret"})
    found = [each for scope in reader.get_metrics_data().resource_metrics[0].scope_metrics
             for each in scope.metrics if each.name == "mcp.server.operation.duration"]
    print(json.dumps([dict(point.attributes) for point in found[0].data.data_points]))

asyncio.run(main())
"""


def test_each_request_is_measured_under_names_that_the_server_knows():
    points = json.loads(subprocess.check_output([sys.executable, "-c", MEASURED]))
    assert all(each.pop("mcp.protocol.version") == "2025-11-25" for each in points)
    assert all(each.pop("network.transport") == "pipe" for each in points)
    call = {"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool"}
    assert points == [
        {"mcp.method.name": "initialize"},
        {**call, "gen_ai.tool.name": "find_tools"},
        {**call, "gen_ai.tool.name": "echo", "error.type": "tool_error"},
        {**call, "gen_ai.tool.name": "read_resource"},
        {**call, "error.type": "-32602", "rpc.status_code": "-32602"},
        {"mcp.method.name": "_OTHER", "error.type": "-32601", "rpc.status_code": "-32601"},
    ]
