"""What clients do. Each job gets a number of its own, and checks that the reply is the one for it."""

import asyncio
import itertools
import random

from msgspec.json import decode

from bench.soak.client import Declined, expect
from tests.support.wire import STATELESS, YES

numbers = itertools.count(1)


async def at_once():
    """How long the user takes to answer, unless a job is told otherwise."""


def _text(result):
    return result["content"][0]["text"]


def tool(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def answered(params, asked, answer):
    answers = dict.fromkeys(asked["inputRequests"], answer)
    return {**params, "requestState": asked["requestState"], "inputResponses": answers}


async def add(client, n):
    expect("add", _text(await client.request("tools/call", tool("add", a=n, b=7))), str(n + 7))


async def echo(client, n):
    text = f"{n} å✓\n" * (n % 200 + 1)
    expect("echo", _text(await client.request("tools/call", tool("echo", text=text))), text)


async def read(client, n):
    result = await client.request("resources/read", {"uri": f"orders://{n % 100}"})
    expect("read", decode(result["contents"][0]["text"]), {"id": n % 100, "total": 9.5})


async def read_missing(client, n):
    reply = await client.exchange(client.message("resources/read", {"uri": f"orders://{n + 100}"}))
    if reply["error"]["code"] == -32603:
        raise Declined(reply["error"]["message"])
    expect("a missing order", reply["error"]["message"], f"There is no order {n + 100}.")


async def prompt(client, n):
    uri = f"orders://{n % 100}"
    result = await client.request("prompts/get", tool("explain", uri=uri))
    expect("prompt", result["messages"][1]["content"]["resource"]["uri"], uri)


async def list_tools(client, n):
    names = {each["name"] for each in (await client.request("tools/list"))["tools"]}
    expect("the listed tools", names & {"add", "ship", "open_safe"}, {"add", "ship"})


async def progress(client, n):
    async def on_message(message):
        if message["method"] == "notifications/progress":
            tokens.append(message["params"]["progressToken"])

    tokens = []
    result = await client.request("tools/call", tool("count"), on_message, progressToken=n)
    expect("progress", (_text(result), tokens), ("two", [n]))


async def touch(client, uri):
    expect("touch", _text(await client.request("tools/call", tool("touch", uri=uri))), "told")


async def announce(client, n):
    await touch(client, "orders://busy")


async def question(client, n, think=at_once, seconds=0):
    answer = {"action": "accept", "content": {"city": f"city {n}"}}
    result = await answering(client, tool("ship", tag=str(n), seconds=seconds), answer, think)
    expect("a question", _text(result), f"{n} to city {n}")


async def confirmation(client, n, think=at_once):
    result = await answering(client, tool("cancel_order", order_id=n), YES, think)
    expect("a confirmation", result["structuredContent"]["id"], n)


async def task(client, n, think=at_once):
    params = tool("stocktake", ask=True)
    if client.version != STATELESS:  # Such a client just waits.
        return expect("a task", _text(await answering(client, params, YES, think)), "agreed: True")
    state = await client.request("tools/call", params)
    which = {"taskId": state["taskId"]}
    while state["status"] not in ("completed", "failed"):
        if state["status"] == "input_required":
            await think()
            answers = dict.fromkeys(state["inputRequests"], YES)
            await client.request("tasks/update", {**which, "inputResponses": answers})
        await asyncio.sleep(0.01)
        state = await client.request("tasks/get", which)
    if state["status"] == "failed":
        raise Declined(state["error"]["message"])
    return expect("a task", _text(state["result"]), "agreed: True")


async def answering(client, params, answer, think):
    async def on_message(message):
        if "id" in message:
            await think()
            await client.send({"jsonrpc": "2.0", "id": message["id"], "result": answer})

    result = await client.request("tools/call", params, on_message)
    while client.version == STATELESS and "requestState" in result:
        if result["inputRequests"]:  # With none, a stopping worker is sending the client on.
            await think()
        result = await client.request("tools/call", answered(params, result, answer))
    return result


# Jobs that need neither Redis nor another worker, and those that do; each with its share of the traffic.
PLAIN = {add: 400, echo: 150, read: 200, read_missing: 30, prompt: 80, list_tools: 40}
SHARED = {progress: 30, announce: 20, question: 20, confirmation: 20, task: 5}


def mixed_jobs(seed):
    jobs = [job for job, share in (PLAIN | SHARED).items() for _ in range(share)]
    random.Random(seed).shuffle(jobs)
    return itertools.cycle(jobs)
