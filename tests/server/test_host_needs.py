"""What real hosts need of a server, and what the specification forbids it to send them."""

import pytest

from tercet import Context, ResourceLink, Server
from tests.support.wire import HANDSHAKE, WITH_TASKS, in_process, text_of

mcp = Server("s")


@mcp.tool
def greet(name: str) -> str:
    return name


@mcp.tool
def queue(wait_for_previous: bool = False) -> str:
    return str(wait_for_previous)


@mcp.tool
def receipt() -> ResourceLink:
    return ResourceLink("receipts://7", "Receipt")


@mcp.tool
async def work(ctx: Context) -> None:
    for done in (0, 5, 3, 5, float("nan"), 6):
        await ctx.report_progress(done)


@mcp.tool
async def visit(url: str, ctx: Context) -> str:
    return (await ctx.elicit_url("Go there.", url)).action


async def test_gemini_s_own_argument_is_dropped_unless_the_tool_has_it(version):
    outer = Server("outer")
    outer.mount(mcp, prefix="in")
    async with in_process(outer, version) as talk:
        assert text_of(await talk.call("in_greet", name="Ann", wait_for_previous=True)) == "Ann"
        assert text_of(await talk.call("in_queue", wait_for_previous=True)) == "True"


@pytest.mark.parametrize(("client", "texts"), [("opencode", ["Receipt: receipts://7"]), ("other", [])])
async def test_opencode_gets_a_link_as_text_too(client, texts):
    async with in_process(mcp, HANDSHAKE) as talk:
        info = {"name": client, "version": "1"}
        await talk.request(
            "initialize", {"protocolVersion": HANDSHAKE, "capabilities": {}, "clientInfo": info}
        )
        link, *rest = (await talk.call("receipt"))["result"]["content"]
    assert link["type"] == "resource_link" and [each["text"] for each in rest] == texts


async def test_only_progress_that_grows_is_sent(version):
    async with in_process(mcp, version) as talk:
        for token in ("first", "second"):
            assert not (await talk.request("tools/call", {"name": "work"}, progressToken=token))[
                "result"
            ].get("isError")
            assert [(await talk.next())["params"]["progress"] for _ in range(3)] == [0, 5, 6]


@pytest.mark.parametrize("url", ["not a url", "/login", "example.com/login", "https://", "https://a/b c", ""])
async def test_a_question_s_url_must_be_one(url, caplog):
    async with in_process(mcp) as talk:
        assert (await talk.call("visit", url=url))["result"]["isError"]
        assert (await talk.call("visit", url="https://example.com/é?a=b"))["result"]["inputRequests"]
    assert "needs a whole URL" in caplog.text


async def test_listening_to_tasks_needs_the_capability():
    wanted = {"notifications": {"taskIds": ["a"], "toolsListChanged": True}}
    async with in_process(mcp) as talk:
        assert (await talk.request("subscriptions/listen", wanted))["error"]["code"] == -32021
    async with in_process(mcp, capabilities=WITH_TASKS) as talk:
        await talk.start("subscriptions/listen", wanted)
        assert (await talk.next())["params"]["notifications"] == {"toolsListChanged": True}
