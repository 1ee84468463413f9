import asyncio
from contextlib import AsyncExitStack

import httpx2
import pytest

from tercet import Client, ClientError
from tercet.client import HttpError
from tests.client.support import DEMO, ERAS, http_mock, soon, text
from tests.support.processes import TERCET, free_port, listening, serving

JSON = {"Content-Type": "application/json"}
EVENTS = {"Content-Type": "text/event-stream"}


def reply(message, result, headers=()):
    return 200, {**JSON, **dict(headers)}, {"jsonrpc": "2.0", "id": message["id"], "result": result}


def discovered(message):
    return reply(message, {"supportedVersions": ["2026-07-28"], "capabilities": {}})


async def test_a_token_is_sent_and_its_absence_explained():
    with serving("run", DEMO, env={"DEMO_TOKEN": "sesame"}) as url:
        for options in ({"token": "sesame\n"}, {"headers": {"Authorization": "Bearer sesame"}}):
            async with Client(url, **options) as client:
                assert client.server_info.name == "demo"
        with pytest.raises(HttpError, match="needs a valid token") as caught:
            await Client(url, token="wrong").__aenter__()
        assert caught.value.status == 401


async def test_signing_in_takes_no_time_off_the_clock():
    class SlowSignIn(httpx2.Auth):
        async def async_auth_flow(self, request):
            if (yield request).status_code == 401:
                await asyncio.sleep(2.2)
                request.headers["Authorization"] = "Bearer won"
                yield request

    def respond(verb, path, headers, message):
        return discovered(message) if "authorization" in headers else (401, {}, "")

    async with http_mock(respond) as url, Client(url, oauth=SlowSignIn(), timeout=2) as client:
        assert client.version == "2026-07-28"


async def test_marked_parameters_are_mirrored_without_listing_first(demo_url):
    regions = ["eu", " padded ", "世界"]
    async with Client(demo_url) as client:
        results = await asyncio.gather(*(client.call_tool("routed", {"region": each}) for each in regions))
    assert list(map(text, results)) == regions


async def test_errors_quote_no_credentials():
    url = f"http://user:secret@127.0.0.1:{free_port()}/mcp?key=secret"
    for options, message in [({}, "Could not reach"), ({"token": "secret\nx"}, "printable ASCII")]:
        with pytest.raises(ClientError, match=message) as caught:
            await Client(url, **options).__aenter__()
        assert "secret" not in str(caught.value)


async def test_a_redirect_is_followed_only_within_the_origin():
    seen = []

    def respond(verb, path, headers, message):
        places = {"/near": "/mcp", "/far": f"{elsewhere}/mcp", "/loop": "/loop"}
        if path in places:
            return 307, {"Location": places[path]}, ""
        return discovered(message) if headers["x-key"] == "k" else None

    async with http_mock(lambda *request: seen.append(request)) as elsewhere, http_mock(respond) as url:
        async with Client(f"{url}/near", headers={"X-Key": "k"}) as client:
            assert client.version == "2026-07-28"
        for path, message in [("far", "redirects to"), ("loop", "in a loop")]:
            with pytest.raises(ClientError, match=message):
                await Client(f"{url}/{path}", headers={"X-Key": "k"}).__aenter__()
    assert seen == []


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (None, "Lost the connection"),
        ((200, {"Content-Type": "text/html"}, "<h1>Sign in</h1>"), "not MCP: '<h1>Sign in"),
        ((200, EVENTS, "id: 1\ndata:\n\n"), "without a reply"),
        ((200, EVENTS, "data: junk\n\n"), "not MCP: 'junk'"),
        ((502, {}, "Bad gateway"), "HTTP 502"),
    ],
)
async def test_a_call_that_may_have_run_is_never_sent_again(response, message):
    calls = []

    def respond(verb, path, headers, request):
        if request["method"] == "server/discover":
            return discovered(request)
        calls.append(request)
        return response

    async with http_mock(respond) as url, Client(url) as client:
        with pytest.raises(ClientError, match=message):
            await client.call_tool("pay")
    assert len(calls) == 1


async def test_an_expired_session_is_renewed_once_and_deleted_at_the_end():
    sessions, ran, deleted = [], [], []

    def respond(verb, path, headers, message):
        session = headers.get("mcp-session-id")
        if message.get("method") == "initialize":
            sessions.append(str(len(sessions)))
            return reply(message, {"protocolVersion": "2025-06-18"}, {"Mcp-Session-Id": sessions[-1]})
        if verb == "DELETE":
            deleted.append(session)
        if "id" not in message:
            return 202, {}, ""
        if session != "1":
            return 404 if session else 400, {}, ""
        ran.append(headers["mcp-protocol-version"])
        return reply(message, {"content": []})

    async with http_mock(respond) as url, Client(url) as client:
        await asyncio.gather(client.call_tool("a"), client.call_tool("b"))
        await client.close()
    assert (sessions, ran, deleted) == (["0", "1"], ["2025-06-18"] * 2, ["1"])


@pytest.mark.parametrize("version", ERAS)
async def test_a_listener_outlives_a_restart_and_is_told_to_read_again(version):
    port = free_port()
    command = [*TERCET, "run", DEMO, "--http", "--port", port]
    with listening(command, port) as first:
        client = Client(f"http://127.0.0.1:{port}/mcp", version=version)
        async with client, client.listen(["note://a", "note://b"]) as changes:
            first.kill()
            first.wait()
            with listening(command, port):
                assert [(await soon(anext(changes))).params.uri for _ in "ab"] == ["note://a", "note://b"]
                await client.call_tool("write", {"key": "b", "text": "new"})
                assert (await soon(anext(changes))).params.uri == "note://b"


async def test_a_restarted_server_is_known_by_what_it_says_now(tmp_path):
    port, file = free_port(), tmp_path / "server.py"

    def version(number, *lines):
        made = f"mcp = Server('v{number}', instructions='Rule {number}.')"
        note = "mcp.resource('note://a', name='a')(lambda: 'a')"
        file.write_text("\n".join(["from tercet import Server", made, note, *lines]))
        return listening([*TERCET, "run", file, "--http", "--port", port], port)

    def known(client):
        return client.server_info.name, client.instructions, "prompts" in client.server_capabilities

    with version(1) as first:
        listens, asks = (Client(f"http://127.0.0.1:{port}/mcp") for _ in range(2))
        async with listens, asks, listens.listen("note://a") as changes:
            assert known(listens) == ("v1", "Rule 1.", False)
            first.kill()
            first.wait()
            with version(2, "mcp.prompt(name='greet')(lambda: 'Hello.')"):
                await soon(anext(changes))
                await asks.rediscover()
                assert known(listens) == known(asks) == ("v2", "Rule 2.", True)


@pytest.mark.parametrize(
    ("responses", "sent"),
    [([401], False), ([429], False), ([502], True), ([None], True), (["ask again", 401], True)],
)
async def test_an_error_says_whether_the_request_may_have_run(responses, sent):
    def respond(verb, path, headers, message):
        if message["method"] == "server/discover":
            return discovered(message)
        if (status := responses.pop(0)) == "ask again":
            return reply(message, {"resultType": "input_required", "requestState": "s"})
        return status and (status, {}, "")

    async with AsyncExitStack() as server:
        async with Client(await server.enter_async_context(http_mock(respond))) as client:
            with pytest.raises(ClientError) as caught:
                await client.call_tool("pay")
            assert caught.value.sent is sent
            await server.aclose()
            with pytest.raises(ClientError, match="Could not reach") as caught:
                await client.call_tool("pay")
            assert not caught.value.sent
        with pytest.raises(ClientError, match="is closed") as caught:
            await client.call_tool("pay")
        assert not caught.value.sent


async def test_a_token_function_is_asked_for_each_request():
    tokens, seen = ["two", "one"], []

    async def token():
        if not tokens:
            raise ClientError("Signed out.")
        return tokens.pop()

    def respond(verb, path, headers, message):
        seen.append((message["method"], headers["authorization"]))
        return discovered(message) if "id" in message else (202, {}, "")

    async with http_mock(respond) as url, Client(url, token=token) as client:
        await client.notify("acme/hello")
        with pytest.raises(ClientError, match="Signed out") as caught:
            await client.call_tool("pay")
    assert seen == [("server/discover", "Bearer one"), ("acme/hello", "Bearer two")]
    assert not caught.value.sent


async def test_one_lost_probe_does_not_lower_the_version():
    seen = []

    def respond(verb, path, headers, message):
        seen.append(message["method"])
        return discovered(message) if seen[1:] else None

    async with http_mock(respond) as url, Client(url) as client:
        assert (client.version, seen) == ("2026-07-28", ["server/discover"] * 2)
