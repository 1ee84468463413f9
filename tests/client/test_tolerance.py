"""Servers that bend the protocol. What is harmless works, and the rest is refused by name."""

import json

import pytest

from tercet import Client, ClientError, ProtocolError
from tercet.client import HttpError, fetch_catalog
from tercet.gateway import proxy
from tests.client.support import http_mock, text

JSON = {"Content-Type": "application/json"}
DONE = {"content": [{"type": "text", "text": "done"}]}
VISIT = {"mode": "url", "elicitationId": "1", "url": "https://example.com/pay", "message": "Pay first"}


def handshake(
    probe=(400, {}, ""),
    version="2025-11-25",
    capabilities=None,
    notified=(202, {}, ""),
    send=lambda reply: (200, JSON, reply),
    call=lambda: {"result": DONE},
):
    def respond(verb, path, headers, message):
        method = message.get("method")
        if verb != "POST" or method == "server/discover":
            return probe if method else (405, {}, "")
        if "id" not in message:
            return notified
        results = {
            "initialize": {
                "protocolVersion": version,
                "capabilities": capabilities or {"tools": {}, "logging": {}},
            },
            "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
        }
        outcome = call() if method == "tools/call" else {"result": results.get(method)}
        return send({"jsonrpc": "2.0", "id": message["id"], **outcome})

    return http_mock(respond)


BENDS = {
    "403 for the probe": {"probe": (403, {}, "method not allowed here")},
    "500 for the probe": {"probe": (500, {}, "")},
    "202 for the probe": {"probe": (202, {}, "")},
    "a page for the probe": {"probe": (200, {"Content-Type": "text/html"}, "<h1>No</h1>")},
    "hangs up on the probe": {"probe": None},
    "the version before the first": {"version": "2024-10-07"},
    "refuses notifications": {"notified": (400, {}, "Unknown method")},
    "ids as text": {"send": lambda reply: (200, JSON, {**reply, "id": str(reply["id"])})},
    "a byte order mark": {"send": lambda reply: (200, JSON, "\ufeff" + json.dumps(reply))},
    "events called JSON": {
        "send": lambda reply: (200, JSON, f"event: message\ndata: {json.dumps(reply)}\n\n")
    },
    "no last empty line": {
        "send": lambda reply: (200, {"Content-Type": "text/event-stream"}, f"data:{json.dumps(reply)}\r")
    },
}


@pytest.mark.parametrize("bend", BENDS)
async def test_a_harmless_bend_is_let_through(bend):
    async with handshake(**BENDS[bend]) as url, Client(url, log_level="info") as client:
        assert text(await client.call_tool("pay")) == "done"
        assert await client.request("ping") == {}


async def test_tools_that_are_not_declared_are_in_the_catalog():
    async with handshake(capabilities={"logging": {}}) as url, Client(url) as client:
        assert [tool["name"] for tool in (await fetch_catalog(client))["tools"]] == ["pay"]


async def test_a_server_that_forbids_everything_is_reported():
    async with http_mock(lambda *_: (403, {}, "Not from here")) as url:
        with pytest.raises(HttpError, match=r"403.*Not from here"):
            await Client(url).__aenter__()


@pytest.mark.parametrize("kind", ["partial", 1, ["complete"]])
async def test_an_unknown_result_type_is_refused(kind):
    def respond(verb, path, headers, message):
        greets = message["method"] == "server/discover"
        result = {"supportedVersions": ["2026-07-28"]} if greets else {**DONE, "resultType": kind}
        return 200, JSON, {"jsonrpc": "2.0", "id": message["id"], "result": result}

    async with http_mock(respond) as url, Client(url) as client:
        with pytest.raises(ClientError, match="unknown resultType"):
            await client.call_tool("pay")


def wants_a_visit(calls, times=1):
    def call():
        calls.append(1)
        error = {"code": -32042, "message": "More is needed.", "data": {"elicitations": [VISIT]}}
        return {"error": error} if len(calls) <= times else {"result": DONE}

    return handshake(call=call)


def answering(action, asked):
    def answer(question):
        asked.append((question.kind, question.params.url))
        return {"action": action}

    return {"on_question": answer, "capabilities": {"elicitation": {"url": {}}}}


@pytest.mark.parametrize("through_gateway", [False, True])
async def test_a_required_url_is_asked_and_the_call_goes_again(through_gateway):
    calls, asked = [], []
    async with (
        wants_a_visit(calls) as url,
        Client(proxy(url) if through_gateway else url, **answering("accept", asked)) as client,
    ):
        assert text(await client.call_tool("pay")) == "done"
    assert (asked, len(calls)) == ([("url", VISIT["url"])], 2)


@pytest.mark.parametrize(("action", "sent"), [(None, 1), ("decline", 1), ("accept", 6)])
async def test_a_required_url_is_in_the_error(action, sent):
    calls, options = [], answering(action, []) if action else {}
    async with wants_a_visit(calls, times=99) as url, Client(url, **options) as client:
        with pytest.raises(ProtocolError, match=r"Pay first: https://example\.com/pay") as caught:
            await client.call_tool("pay")
    assert (caught.value.code, len(calls)) == (-32042, sent)


async def test_the_wire_log_has_the_bytes():
    seen = []
    spaced = {"send": lambda reply: (200, JSON, json.dumps(reply, indent=3))}
    async with (
        handshake(**spaced) as url,
        Client(url, on_wire=lambda _, message: seen.append(message)) as client,
    ):
        await client.call_tool("pay")
    assert seen[-1].raw == json.dumps(seen[-1], indent=3).encode()
    assert json.loads(seen[-2].raw) == seen[-2]
