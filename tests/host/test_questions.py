"""A call counts as declined only for a no to its own question."""

import asyncio

import pytest

from tercet import Client, Server, ToolError
from tercet.host import Chat, Model
from tests.host.endpoint import calls, says
from tests.support.wire import ERAS


@pytest.mark.parametrize("version", ERAS)
async def test_a_no_to_another_calls_question_leaves_a_failure_a_failure(endpoint, version):
    mcp, began, may_end = Server("desk"), asyncio.Event(), asyncio.Event()
    mcp.add_tool(lambda: "Closed.", "close", confirm="Close it?")

    @mcp.tool
    async def export() -> str:
        began.set()
        await may_end.wait()
        raise ToolError("The disk is full.")

    async def approve(call):
        return True

    async def decline(server, question):
        return question.decline()

    model = Model("scripted", base_url=endpoint.url)
    endpoint.script(calls(("close", {}), ("export", {})), says("Done."))
    async with Client(mcp, version=version, on_question=lambda asked: decline("desk", asked)) as client:
        chat = Chat(model, {"desk": client}, approve=approve, on_question=decline)
        turn = asyncio.create_task(chat.send("Go."))
        await began.wait()
        assert (await client.call_tool("close")).is_error
        may_end.set()
        await turn
    await model.close()
    assert [each.state for each in chat.transcript[1:3]] == ["declined", "failed"]
