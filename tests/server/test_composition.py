"""Middleware, mounts, lifespans, logs and traces."""

import logging
import subprocess
import sys
from contextlib import asynccontextmanager
from typing import Literal

import pytest

import tercet
from tercet import Context, RateLimit, Server, StaticTokens, ToolError
from tests.support.wire import YES, in_process, text_of


def recorder(seen, label):
    async def record(request, call_next):
        seen.append((label, request.method, request.target))
        return await call_next(request)

    return record


async def test_middleware_wraps_in_order_and_sees_a_handlers_own_reads():
    async def deny(request, call_next):
        if request.target == "a://secret":
            raise ToolError("Not that one.")
        return await call_next(request)

    seen = []
    mcp = Server("s", middleware=[recorder(seen, 1), recorder(seen, 2), deny])
    mcp.add_resource(lambda: "gold", "a://secret", name="secret", mirror=True)
    async with in_process(mcp) as talk:
        assert text_of(await talk.call("read_resource", uri="a://secret")) == "Not that one."
    assert seen[:3] == [
        (1, "tools/call", "read_resource"),
        (2, "tools/call", "read_resource"),
        (1, "resources/read", "a://secret"),
    ]


async def test_middleware_owns_the_list_that_it_is_given(version):
    async def edit(request, call_next):
        result = await call_next(request)
        if request.meta.get("edit") == "deep":
            result["tools"][0]["inputSchema"]["properties"].clear()
        elif request.meta.get("edit") == "merge":
            result |= {"tools": []}
        return result

    mcp = Server("s", middleware=[edit])
    mcp.add_tool(lambda word: word, "echo")
    async with in_process(mcp, version) as talk:
        assert (await talk.request("tools/list", edit="merge"))["result"]["tools"] == []
        edited = (await talk.request("tools/list", edit="deep"))["result"]["tools"]
        whole = (await talk.request("tools/list"))["result"]["tools"]
    assert [list(each[0]["inputSchema"]["properties"]) for each in (edited, whole)] == [[], ["word"]]


async def test_what_middleware_changes_in_place_is_what_goes_out():
    async def redact(request, call_next):
        result = await call_next(request)
        result["structuredContent"]["card"] = "hidden"
        return result

    outer, inner = Server("outer"), Server("inner", middleware=[redact])
    inner.add_tool(lambda: {"card": "4111"}, "pay")
    outer.mount(inner)
    for server in (inner, outer):
        async with in_process(server) as talk:
            assert (await talk.call("pay"))["result"]["structuredContent"] == {"card": "hidden"}


async def test_rate_limit():
    async with in_process(Server("s", middleware=[RateLimit(2, per=3600)])) as talk:
        replies = [await talk.request("tools/list") for _ in range(3)]
    assert ["result" in reply for reply in replies] == [True, True, False]
    assert replies[2]["error"]["data"]["retryAfterMs"] > 0


async def test_a_mounted_server_brings_everything_along(version):
    events, seen = [], []

    @asynccontextmanager
    async def lifespan():
        events.append("up")
        yield "child's"
        events.append("down")

    parent, child = Server("parent"), Server("child", lifespan=lifespan, middleware=[recorder(seen, "child")])

    @child.tool(confirm="Sure?")
    async def change(ctx: Context) -> str:
        await child.notify_resource_updated("c://data")
        return ctx.lifespan

    @child.prompt
    def pick(size: Literal["small"]):
        return size

    child.add_resource(lambda: "data", "c://data", name="data", mirror=True)
    parent.mount(child, prefix="kid")
    async with in_process(parent, version) as talk, in_process(parent, version) as follower:
        await follower.follow("c://data")
        assert text_of(await talk.answering("tools/call", {"name": "kid_change"}, lambda _: YES)) == "child's"
        await follower.next("notifications/resources/updated")
        assert text_of(await talk.call("read_resource", uri="c://data")) == "data"
        wanted = {
            "ref": {"type": "ref/prompt", "name": "kid_pick"},
            "argument": {"name": "size", "value": ""},
        }
        assert (await talk.request("completion/complete", wanted))["result"]["completion"]["values"] == [
            "small"
        ]
        child.add_tool(lambda: "new", "late")
        await follower.next("notifications/tools/list_changed")
        assert text_of(await talk.call("kid_late")) == "new"
    assert events == ["up", "down"]
    assert seen[:2] == [("child", "resources/subscribe", "c://data"), ("child", "tools/call", "change")]


def test_mounts_that_are_refused():
    parent, child = Server("parent"), Server("child")
    for server in (parent, child):
        server.add_tool(lambda: "x", "same")
    with pytest.raises(ValueError, match="another prefix"):
        parent.mount(child)
    parent.mount(child, "kid")
    with pytest.raises(ValueError, match="inside itself"):
        child.mount(parent, "loop")
    with pytest.raises(ValueError, match="auth of guarded would be skipped"):
        parent.mount(Server("guarded", auth=StaticTokens({"t": "someone"})))


async def test_the_call_log_holds_no_arguments(caplog):
    caplog.set_level(logging.INFO, "tercet")
    mcp = Server("s")
    mcp.add_tool(lambda word: word, "echo")
    mcp.add_resource(lambda word: word, "w://{word}", name="w")
    async with in_process(mcp) as talk:
        await talk.call("echo", word="hunter2")
        await talk.read("w://hunter2")
    assert '"method":"tools/call","name":"echo","outcome":"ok"' in caplog.text
    assert '"method":"resources/read","name":"w","outcome":"ok"' in caplog.text
    assert "hunter2" not in caplog.text


TRACED = """
import asyncio
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from tercet import Server
from tests.support.wire import in_process

provider = TracerProvider()
show = lambda s: f"{s.name}|{s.context.trace_id:x}|{s.parent.span_id:x}|{s.status.status_code.name}\\n"
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter(formatter=show)))
trace.set_tracer_provider(provider)
mcp = Server("s")
mcp.add_tool(lambda: 1 / 0, "divide")

async def main():
    async with in_process(mcp) as talk:
        await talk.request("tools/call", {"name": "divide"}, traceparent=f"00-{'a' * 32}-{'b' * 16}-01")

asyncio.run(main())
"""


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_span_continues_the_callers_trace():
    assert python(TRACED) == f"tools/call divide|{'a' * 32}|{'b' * 16}|ERROR\n"


def test_a_stdio_server_loads_only_what_it_needs():
    code = "import sys, tercet.transport.stdio; tercet.Server('s').tool(lambda: 1, name='x')"
    heavy = {"uvicorn", "httpx2", "cyclopts", "rich", "jwt", "redis", "jsonschema_rs", "opentelemetry", "mcp"}
    assert not heavy & set(python(f"{code}; print(*sys.modules)").split())


def test_importing_everything_needs_no_extra():
    assert (
        python("import sys; sys.modules['jwt'] = None; from tercet import *; print(Server.__name__)")
        == "Server\n"
    )


def test_every_public_name_loads():
    assert all(callable(getattr(tercet, name)) for name in tercet.__all__)
