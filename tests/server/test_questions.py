import asyncio

import pytest
from pydantic import BaseModel

from tercet import Context, Limits, Server
from tests.support.wire import HANDSHAKE, STATELESS, YES, in_process, text_of, until


class Name(BaseModel):
    name: str


def named(name):
    return {"action": "accept", "content": {"name": name}}


def build(**options):
    mcp = Server("s", **options)
    mcp.events = events = []

    @mcp.tool
    @mcp.prompt
    @mcp.resource("ask://{tag}")
    async def twice(ctx: Context, tag: str = "") -> str:
        events.append("before")
        try:
            first = await ctx.elicit("First?", Name)
            events.append("between")
            second = await ctx.elicit("Second?", Name, key="second")
        except asyncio.CancelledError:
            events.append("cancelled")
            raise
        return f"{first.data.name} {second.data.name}"

    @mcp.tool(confirm="Delete {id}?")
    def delete(id: int) -> str:
        events.append(f"deleted {id}")
        return "gone"

    return mcp


async def answer(talk, reply, answers, name="twice", **arguments):
    state = reply["result"]["requestState"]
    if not isinstance(answers, dict) or "action" in answers:
        answers = dict.fromkeys(reply["result"]["inputRequests"], answers)
    params = {"name": name, "arguments": arguments, "requestState": state, "inputResponses": answers}
    return await talk.request("tools/call", params)


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("tools/call", {"name": "twice"}),
        ("prompts/get", {"name": "twice"}),
        ("resources/read", {"uri": "ask://x"}),
    ],
)
async def test_code_before_a_question_runs_once(version, method, params):
    mcp = build()
    async with in_process(mcp, version) as talk:
        reply = await talk.answering(method, params, lambda question: named(question["params"]["message"]))
    assert "First? Second?" in str(reply["result"])
    assert mcp.events == ["before", "between"]


async def test_every_kind_of_question_in_one_round(version):
    mcp = Server("s")

    @mcp.tool
    async def everything(ctx: Context) -> str:
        nested = asyncio.wait_for(asyncio.gather(ctx.sample("Hi?"), ctx.list_roots()), 30)
        sure, page, (sample, roots) = await asyncio.gather(
            ctx.confirm("Sure?"), ctx.elicit_url("Sign in.", "https://example.com"), nested
        )
        return f"{sure} {page.action} {sample.text} {roots[0].uri}"

    answers = {
        "elicitation/create": YES,
        "sampling/createMessage": {
            "role": "assistant",
            "model": "m",
            "content": {"type": "text", "text": "Hello"},
        },
        "roots/list": {"roots": [{"uri": "file:///a"}]},
    }
    async with in_process(mcp, version) as talk:
        reply = await talk.answering(
            "tools/call", {"name": "everything"}, lambda each: answers[each["method"]]
        )
        assert text_of(reply) == "True accept Hello file:///a"
        if version == STATELESS:
            assert len((await talk.call("everything"))["result"]["inputRequests"]) == 4


async def test_a_thread_can_ask(version):
    mcp = Server("s")

    @mcp.tool
    def ask(ctx: Context) -> str:
        return ctx.blocking.elicit("Name?", Name).data.name

    async with in_process(mcp, version) as talk:
        assert text_of(await talk.answering("tools/call", {"name": "ask"}, lambda _: named("Ada"))) == "Ada"


async def test_an_answer_acts_once_and_only_on_its_own_call():
    mcp = build()
    async with in_process(mcp) as talk:
        asked = await talk.call("twice", tag="a")
        forged = {"result": {**asked["result"], "requestState": asked["result"]["requestState"] + "0"}}
        assert "error" in await answer(talk, forged, named("x"), tag="a")
        assert "error" in await answer(talk, asked, named("x"), tag="b")
        assert "error" in await answer(talk, asked, YES, "delete", id=1)
        assert mcp.events == ["before"]
        again = await answer(talk, asked, {}, tag="a")
        assert again["result"]["inputRequests"] == asked["result"]["inputRequests"]
        raced = await asyncio.gather(*(answer(talk, again, named("x"), tag="a") for _ in range(5)))
        assert sum("result" in reply for reply in raced) == 1
        assert mcp.events == ["before", "between"]


async def test_answers_with_no_state_count_only_for_an_authors_key():
    mcp = build()
    async with in_process(mcp) as talk:
        (generated,) = (await talk.call("twice"))["result"]["inputRequests"]
        early = {generated: named("guess"), "second": named("early"), "confirm": YES}
        asked = await talk.request("tools/call", {"name": "twice", "inputResponses": early})
        assert text_of(await answer(talk, asked, named("late"))) == "late early"
        params = {"name": "delete", "arguments": {"id": 1}, "inputResponses": early}
        assert (await talk.request("tools/call", params))["result"]["resultType"] == "input_required"
    assert "deleted 1" not in mcp.events


async def test_a_wrong_answer_is_refused(version):
    async with in_process(build(), version) as talk:
        reply = await talk.answering(
            "tools/call", {"name": "twice"}, lambda _: {"action": "accept", "content": {}}
        )
    assert "does not fit the form" in text_of(reply)


async def test_an_unanswered_call_expires(version):
    mcp = build(limits=Limits(question_seconds=0.05))
    async with in_process(mcp, version) as talk:
        reply = await talk.call("twice")
        await until(lambda: "cancelled" in mcp.events)
        if version == STATELESS:
            assert "expired" in (await answer(talk, reply, named("x")))["error"]["message"]
        else:
            assert "not answered in time" in text_of(reply)


async def test_parked_calls_are_capped():
    mcp = build(limits=Limits(parked_calls=1))
    async with in_process(mcp) as talk:
        await talk.call("twice")
        assert "limit" in (await talk.call("twice"))["error"]["message"]
        assert mcp.events == ["before"]


async def test_waiting_for_a_person_does_not_count_as_time():
    mcp = Server("s")

    @mcp.tool(timeout=0.5)
    async def ask(ctx: Context) -> bool:
        return await ctx.confirm("Sure?")

    async with in_process(mcp) as talk:
        asked = await talk.call("ask")
        await asyncio.sleep(0.7)
        assert (await answer(talk, asked, YES, "ask"))["result"]["structuredContent"] == {"result": True}


async def test_cancelling_a_handshake_call_ends_its_question():
    mcp = build()
    async with in_process(mcp, HANDSHAKE) as talk:
        reply = await talk.start("tools/call", {"name": "twice"})
        await talk.next("elicitation/create")
        await talk.cancel(reply)
        await until(lambda: "cancelled" in mcp.events)


async def test_a_handler_can_give_up_on_its_question():
    mcp = Server("s")

    @mcp.tool
    async def impatient(ctx: Context) -> str:
        try:
            return str(await asyncio.wait_for(ctx.confirm("Sure?"), 0.2))
        except TimeoutError:
            return "gave up"

    async with in_process(mcp, HANDSHAKE) as talk:
        assert text_of(await talk.call("impatient")) == "gave up"


@pytest.mark.parametrize(
    "refusal",
    [
        {"action": "decline"},
        {"action": "cancel", "content": {"confirm": True}},
        {"action": "accept"},
        {"action": "accept", "content": {"confirm": False}},
        {"action": "accept", "content": {"confirm": "false"}},
        {"action": "accept", "content": {"confirm": 1}},
        {},
    ],
)
async def test_only_a_yes_confirms(version, refusal):
    mcp, params = build(), {"name": "delete", "arguments": {"id": "7"}}
    async with in_process(mcp, version) as talk:
        assert "did not run" in text_of(await talk.answering("tools/call", params, lambda _: refusal))
        assert mcp.events == []
        await talk.answering(
            "tools/call", params, lambda asked: asked["params"]["message"] == "Delete 7?" and YES
        )
    assert mcp.events == ["deleted 7"]


async def test_bad_arguments_are_refused_before_anyone_is_asked():
    async with in_process(build()) as talk:
        assert (await talk.call("delete", id="x"))["result"]["isError"]


@pytest.mark.parametrize("capabilities", [{}, {"elicitation": {"url": {}}}])
async def test_a_client_that_cannot_be_asked(version, capabilities):
    mcp = build()
    async with in_process(mcp, version, capabilities) as talk:
        reply = await talk.call("delete", id=1)
    if version == STATELESS:
        assert reply["error"]["code"] == -32021
        assert "elicitation" in reply["error"]["data"]["requiredCapabilities"]
    else:
        assert reply["result"]["isError"]
    assert "TERCET_TRUST_HOST_APPROVAL" in str(reply)
    assert mcp.events == []


async def test_trusting_the_host_applies_only_where_nobody_can_be_asked():
    mcp = build(trust_host_approval=True)
    async with in_process(mcp, capabilities={}) as mute, in_process(mcp) as able:
        assert text_of(await mute.call("delete", id=1)) == "gone"
        assert (await able.call("delete", id=2))["result"]["resultType"] == "input_required"


@pytest.mark.parametrize("mistake", ["no await", "compared", "answer as a bool"])
async def test_no_mistake_counts_as_a_yes(mistake):
    mcp = Server("s")

    @mcp.tool
    async def careless(ctx: Context) -> str:
        if mistake == "no await":
            agreed = bool(ctx.confirm("Sure?"))
        elif mistake == "compared":
            agreed = ctx.confirm("Sure?") != False  # noqa: E712
        else:
            agreed = bool(await ctx.elicit("Name?", Name))
        return f"agreed: {agreed}"

    async with in_process(mcp) as talk:
        reply = await talk.answering("tools/call", {"name": "careless"}, lambda _: {"action": "decline"})
    assert reply["result"]["isError"]


async def test_each_round_has_its_own_progress_token_and_log_level():
    mcp = Server("s")

    @mcp.tool
    async def work(ctx: Context):
        await ctx.info("unwanted")
        await ctx.confirm("Go?")
        await ctx.report_progress(1)
        await ctx.debug("too quiet")
        await ctx.error("loud")

    async with in_process(mcp) as talk:
        asked = (await talk.request("tools/call", {"name": "work"}, progressToken="first"))["result"]
        answers = dict.fromkeys(asked["inputRequests"], YES)
        params = {"name": "work", "requestState": asked["requestState"], "inputResponses": answers}
        await talk.request(
            "tools/call", params, progressToken="second", **{"io.modelcontextprotocol/logLevel": "info"}
        )
        assert (await talk.next())["params"]["progressToken"] == "second"
        assert (await talk.next())["params"] == {"level": "error", "data": "loud"}
