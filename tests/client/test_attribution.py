"""A handshake server's question must never reach the callback of another call."""

import asyncio

from tercet import Client
from tests.client.support import demo, text, until_running

SESSION = {"version": "2025-11-25", "capabilities": {"elicitation": {}}}


def greet(client, name):
    """Answers with its own name and the one that the question was meant for."""
    answer = lambda question: question.accept(name=f"{name} for {question.message}")  # noqa: E731
    return client.call_tool("greet", {"label": name}, on_question=answer)


async def test_over_http_the_stream_tells(demo_url):
    async with Client(demo_url, **SESSION) as client:
        results = await asyncio.gather(*(greet(client, name) for name in "abc"))
    assert list(map(text, results)) == [f"{name} for {name} 30" for name in "abc"]


async def test_on_a_shared_stream_a_doubtful_question_is_refused():
    async with Client(demo(), **SESSION) as client:
        other = asyncio.create_task(client.call_tool("hang", {"key": "k"}))
        await until_running(client, "k", True)
        result = await greet(client, "a")
        other.cancel()
    assert result.is_error
    assert "cannot tell" in text(result)


async def test_a_doubtful_question_goes_to_the_clients_own_callback():
    async with Client(demo(), **SESSION, on_question=lambda asked: asked.accept(name="client")) as client:
        other = asyncio.create_task(client.call_tool("hang", {"key": "k"}))
        await until_running(client, "k", True)
        assert text(await greet(client, "a")) == "client 30"
        other.cancel()


async def test_calls_that_take_turns_each_get_their_question():
    async def in_turn(name):
        async with lock:
            return text(await greet(client, name))

    async with Client(demo(), **SESSION) as client:
        lock = asyncio.Lock()
        assert await asyncio.gather(*map(in_turn, "abc")) == [f"{name} for {name} 30" for name in "abc"]


async def test_a_progress_token_from_another_hop_reaches_no_other_call():
    updates, sent = [], []
    async with Client(demo(), on_wire=lambda _, message: sent.append(message)) as client:
        mine = asyncio.create_task(client.call_tool("hang", {"key": "k"}, on_progress=updates.append))
        await until_running(client, "k", True)
        token = next(each["id"] for each in sent if each.get("params", {}).get("name") == "hang")
        await client.call_tool("count", {"steps": 2}, meta={"progressToken": token, "trace": "t"})
        mine.cancel()
    assert updates == []
    assert any(each.get("params", {}).get("_meta", {}).get("trace") == "t" for each in sent)


async def test_a_shared_client_gives_a_call_only_what_is_tied_to_it(demo_url):
    logs, own = [], []
    async with Client(demo(), shared=True, on_log=logs.append, **SESSION) as client:
        assert "cannot tell" in text(await greet(client, "a"))
        await client.call_tool("count", {"steps": 1}, on_log=own.append)
    assert (len(logs), own) == (1, [])
    async with Client(demo_url, shared=True, **SESSION) as client:
        assert text(await greet(client, "a")) == "a for a 30"
