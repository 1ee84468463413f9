"""A gateway file of an earlier release opens, and means what it meant."""

import json
import sys

from tercet import Client
from tercet.gateway import load
from tests.gateway.support import HERE, UPSTREAM, text, tools
from tests.support.processes import free_port


async def test_format_1(monkeypatch):
    for name, value in {"PYTHON": sys.executable, "UPSTREAM": UPSTREAM[1], "PORT": free_port()}.items():
        monkeypatch.setenv(name, str(value))
    asked = []

    def refuse(question):
        asked.append(question.message)
        return question.decline()

    async with Client(load(HERE / "samples" / "format-1.toml"), on_question=refuse) as client:
        assert (client.server_info.name, client.instructions) == ("team", "Ask the desk first.")
        assert sorted(await tools(client)) == [
            *("close_ticket", "desk_add", "desk_delete_issue", "desk_manage_tickets_assign", "desk_variable"),
            *("read_resource", "search_issues", "w_add", "w_greet_prompt"),
        ]
        assert sorted(each.name for each in await client.list_prompts()) == [
            "desk_greet",
            "review",
            "w_greet",
        ]
        assert await text(client, "desk_variable", key="GIVEN") == "plain-${KEPT}"
        assert json.loads(await text(client, "search_issues", query="q"))["owner"] == "acme"
        assert (await client.call_tool("desk_delete_issue", {"number": 7})).is_error
        assert asked == ["Delete issue 7?"]
        prices = await client.read_resource("shop://prices/eur")
        assert (prices.contents[0].mime_type, prices.ttl_ms) == ("text/csv", 3_600_000)
        assert await text(client, "read_resource", uri="w+desk://about") == "About wiki."
