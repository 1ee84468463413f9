"""The same behaviour in both eras, in process and over HTTP."""

import asyncio
import json
from uuid import uuid4

import pytest

from tercet import Client, ClientError, ProtocolError
from tercet.client import ClientTimeout, catalog
from tercet.protocol.versions import VERSIONS
from tercet.protocol.wire import CLIENT_CAPABILITIES
from tests.client.support import DEMO, ERAS, demo, soon, text, until_running


@pytest.fixture(params=[(way, era) for way in ("process", "http") for era in ERAS], ids="-".join)
def connect(request):
    way, era = request.param
    target = demo() if way == "process" else request.getfixturevalue("demo_url")
    return lambda **options: Client(target, version=era, **options)


@pytest.mark.parametrize("version", [None, *VERSIONS])
async def test_every_version(version):
    async with Client(demo(), version=version) as client:
        assert client.version == (version or VERSIONS[0])
        assert (client.server_info.name, client.instructions) == ("demo", "Try things.")
        assert client.server_capabilities.resources.subscribe
        assert json.loads(text(await client.call_tool("add", {"a": 1, "b": 2}))) == {"total_sum": 3}


async def test_a_python_file_runs_as_a_child():
    async with Client(f"{DEMO}:mcp") as client:
        assert (
            len(
                (await client.call_tool("echo", {"text": "é" * 10, "times": 200_000})).structured_content[
                    "text"
                ]
            )
            == 2e6
        )


async def test_the_three_primitives(connect):
    async with connect() as client:
        tool = (await client.list_tools())[0]
        assert (tool.name, tool.input_schema["required"], tool.title) == ("add", ["a", "b"], None)
        assert tool.annotations.read_only_hint
        result = await client.call_tool("add", {"a": 1, "b": 2})
        assert (result.structured_content, result.is_error) == ({"total_sum": 3}, False)
        assert (await client.read_resource("note://é")).contents[0].text == "empty"
        assert (await client.list_resource_templates())[0].uri_template == "note://{key}"
        prompt = await client.get_prompt("review", {"code": 7})
        assert prompt.messages[0].content.text == "Review 7, be kind."
        found = await client.complete(
            {"type": "ref/prompt", "name": "review"}, {"name": "tone", "value": "k"}
        )
        assert found.completion.values == ["kind", "keen"]


async def test_a_failed_tool_is_a_result_and_a_json_rpc_error_raises(connect):
    async with connect() as client:
        result = await client.call_tool("fail")
        assert (result.is_error, text(result)) == (True, "It broke.")
        with pytest.raises(ProtocolError, match="add") as caught:
            await client.call_tool("ad")
        assert caught.value.code == -32602
        with pytest.raises(AttributeError, match="is_eror"):
            _ = result.is_eror


async def test_lists_page_to_the_end(connect):
    async with connect() as client:
        uris = [each.uri for each in await client.list_resources()]
        first = await client.page("resources/list")
        second = await client.page("resources/list", first.next_cursor)
        assert [each.uri for each in first.resources + second.resources] == uris[: len(first.resources) + 10]
        assert uris[-30:] == [f"note://{n}" for n in range(30)]
        assert len((await catalog.fetch(client, max_resources=5))["resources"]) == 5


async def test_progress_and_logs_arrive_in_order_before_the_result(connect):
    steps, logs = [], []

    async def slow(update):
        await asyncio.sleep(0.05 / update.progress)
        steps.append((update.progress, update.total, update.message))

    async with connect(log_level="info") as client:
        await client.call_tool("count", {"steps": 3}, on_progress=slow, on_log=logs.append)
        assert steps == sorted(steps)
        assert steps[-1] == (3, 3, "step 3")
        assert [(entry.level, entry.data) for entry in logs] == [("info", "counted")]


async def test_a_failing_observer_does_not_fail_the_call(connect, caplog):
    async with connect() as client:
        assert text(await client.call_tool("count", {"steps": 1}, on_progress=lambda _: 1 / 0)) == "done"
    assert "ZeroDivisionError" in caplog.text


@pytest.mark.parametrize("tool", ["greet", "greet_as_task"])
async def test_a_form_is_answered(connect, tool):
    async with connect(on_question=lambda question: question.accept(name=question.message)) as client:
        assert text(await client.call_tool(tool, {"label": "Ada"})) == "Ada 30"
        assert (
            text(await client.call_tool(tool, on_question=lambda question: question.decline())) == "decline"
        )


async def test_every_kind_of_question(connect):
    answers = {
        "url": {"action": "accept"},
        "sampling": {"role": "assistant", "content": {"type": "text", "text": "Hi"}, "model": "m"},
        "roots": {"roots": [{"uri": "file:///a"}]},
    }
    capabilities = {"elicitation": {"url": {}}, "sampling": {}, "roots": {}}
    async with connect(capabilities=capabilities, on_question=lambda asked: answers[asked.kind]) as client:
        assert text(await client.call_tool("ask_everything")) == "accept Hi file:///a"


async def test_only_what_can_be_answered_is_declared():
    declared = []

    def on_wire(direction, message):
        if direction == "sent":
            declared.append(set(message["params"]["_meta"][CLIENT_CAPABILITIES]) - {"extensions"})

    async with Client(demo(), on_wire=on_wire) as client:
        await client.call_tool("fail", capabilities={"sampling": {}})
        await client.call_tool("fail", on_question=print)
        await client.call_tool("fail", on_question=print, capabilities={"roots": {}})
    assert declared == [set(), set(), {"elicitation"}, {"roots"}]


async def test_a_fault_in_the_callback_reaches_the_caller(connect):
    async with connect(on_question=lambda question: True) as client:
        with pytest.raises(TypeError, match=r"question\.accept"):
            await client.call_tool("wipe")


async def test_answering_takes_no_time_off_the_clock(connect):
    async def ponder(question):
        await asyncio.sleep(2.2)
        return question.accept(name="Ada")

    async with connect(on_question=ponder) as client:
        assert text(await client.call_tool("greet", timeout=2)) == "Ada 30"


@pytest.mark.parametrize("tool", ["hang", "hang_as_task"])
async def test_cancelling_stops_the_work_on_the_server(connect, tool):
    key = uuid4().hex
    async with connect() as client:
        call = asyncio.create_task(client.call_tool(tool, {"key": key}))
        await until_running(client, key, True)
        await until_running(client, key, True)  # A second round trip, so that a task's id has arrived.
        call.cancel()
        await until_running(client, key, False)
        with pytest.raises(asyncio.CancelledError):
            await call


@pytest.mark.parametrize("tool", ["hang", "hang_as_task"])
async def test_a_time_out_cancels_the_call_and_keeps_the_connection(connect, tool):
    key = uuid4().hex
    async with connect() as client:
        with pytest.raises(ClientTimeout, match=r"0\.5 seconds"):
            await client.call_tool(tool, {"key": key}, timeout=0.5)
        await until_running(client, key, False)


async def test_listeners_hear_only_their_own_resources(connect):
    async with connect() as client, client.listen("note://a") as first:
        async with client.listen(["note://a", "note://ab"]) as second:
            await client.call_tool("write", {"key": "ab", "text": "1"})
            assert (await soon(anext(second))).params.uri == "note://ab"
        await client.call_tool("write", {"key": "a", "text": "2"})
        change = await soon(anext(first))
        assert (change.method, change.params.uri) == ("notifications/resources/updated", "note://a")
    assert [change async for change in first] == []


@pytest.mark.parametrize("version", ERAS)
async def test_a_changed_list_is_reported(version):
    server = demo()
    async with Client(server, version=version) as client, client.listen(tools_list_changed=True) as changes:
        await client.list_tools()
        server.remove_tool("add")
        assert (await soon(anext(changes))).method == "notifications/tools/list_changed"
        assert "add" not in [tool.name for tool in await client.list_tools()]


async def test_the_cache_lasts_until_something_changes():
    server, sent = demo(), []

    async def read(**options):
        return (await client.read_resource("note://c", **options)).contents[0].text

    async with Client(server, on_wire=lambda _, message: sent.append(message.get("method"))) as client:
        (await client.read_resource("note://c"))["contents"].clear()
        assert (await read(), sent.count("resources/read")) == ("empty", 1)
        assert (await read(fresh=True), sent.count("resources/read")) == ("empty", 2)
        await client.call_tool("write", {"key": "c", "text": "own"})
        assert await read() == "own"
        async with client.listen("note://c") as changes, Client(server) as other:
            assert await read() == "own"
            await other.call_tool("write", {"key": "c", "text": "theirs"})
            await soon(anext(changes))
            assert await read() == "theirs"


async def test_closing_ends_the_calls_in_flight(connect):
    key = uuid4().hex
    async with connect() as client:
        call = asyncio.create_task(client.call_tool("hang", {"key": key}))
        await until_running(client, key, True)
    with pytest.raises(ClientError, match="closed"):
        await call
    assert not client.connected


@pytest.mark.parametrize("over_http", [False, True])
async def test_large_messages_at_once_stay_apart(over_http, demo_url):
    """They share a buffer, and a long one is written in parts."""
    sizes = [3_000_000, 3, 262_144, 1_000_000, 70_000, 5] * 2
    texts = [letter * size for letter, size in zip("abcdefghijkl", sizes, strict=True)]
    async with Client(demo_url if over_http else DEMO) as client:
        results = await asyncio.gather(*(client.call_tool("echo", {"text": each}) for each in texts))
    assert all(
        each in result.structured_content.values() for each, result in zip(texts, results, strict=True)
    )
