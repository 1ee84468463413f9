"""Work that outlives its worker: kills with nothing done twice, and a deploy with no error."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack
from itertools import cycle
from signal import SIGKILL, SIGTERM

from bench.harness.processes import Failed
from bench.soak import traffic
from bench.soak.client import LOST, Declined, connected, expect, promptly
from bench.soak.faults import restart
from tests.support.wire import ASKABLE, ERAS, STATELESS, YES

STEPS = ("reserved", "charged back", "mailed")
AT_ONCE = 50


def with_durable_tools(check):
    check.durable = True
    return check


def _was_lost(error):
    return LOST in str(error) or "proxy lost" in str(error)


async def _follow(client, state, may_be_lost):
    """The ended task, and the longest that it went without a change."""
    which, longest, since = {"taskId": state["taskId"]}, 0, time.monotonic()
    while state["status"] in ("working", "input_required"):
        try:
            if state["status"] == "input_required":
                await asyncio.sleep(0.3)
                answers = dict.fromkeys(state["inputRequests"], YES)
                await client.request("tasks/update", {**which, "inputResponses": answers})
                since = time.monotonic()
            await asyncio.sleep(state["pollIntervalMs"] / 1000)
            state = await client.request("tasks/get", which)
        except Declined as error:  # Both requests are safe to send again.
            if not (may_be_lost and _was_lost(error)):
                raise
        longest = max(longest, time.monotonic() - since)
    return state, longest


@with_durable_tools
async def durable_calls_through_kills(fleet, scale):
    count, ends, pauses, kills = max(round(1000 * scale), 20), Counter(), [], 0
    room = asyncio.Semaphore(AT_ONCE)

    async def refund(client, n):
        try:
            state = await client.request("tools/call", traffic.tool("refund", order_id=n))
        except Declined as error:
            if not _was_lost(error):
                raise
            ends["lost on the way in"] += 1
            return
        async with asyncio.timeout(120):
            state, pause = await _follow(client, state, may_be_lost=True)
        pauses.append(pause)
        if state["status"] == "completed":
            expect("a refund", state["result"]["content"][0]["text"], f"refunded {n}")
            completed.append(n)
        elif "was cut off" not in state["error"]["message"]:
            raise Failed(f"an error that does not fit the fault: {state}")
        ends["completed" if state["status"] == "completed" else "failed in a step that was cut off"] += 1

    async def kill_in_turn():
        nonlocal kills
        for worker in cycle(fleet.workers):
            await asyncio.sleep(2)
            if ends.total() == count:
                return
            await restart(worker, SIGKILL, 0, asyncio.Event())
            kills += 1

    completed = []
    try:
        async with connected(fleet.port, STATELESS) as client, asyncio.TaskGroup() as group:
            group.create_task(kill_in_turn())
            for n in range(count):
                await room.acquire()  # So that calls begin all through the kills.
                group.create_task(refund(client, n)).add_done_callback(lambda _: room.release())
    except* TimeoutError:
        raise Failed("a durable call had not ended after 120 seconds") from None
    effects = fleet.effects()
    expect("side effects that happened twice", fleet.repeated_effects(), [])
    expect("steps of the completed calls", {effects[f"{step} {n}"] for n in completed for step in STEPS}, {1})
    outcome = ", ".join(f"{number:,} {what}" for what, number in ends.most_common())
    return (
        f"{count:,} durable calls of three steps and a question, through {kills} kills",
        f"{outcome}; nothing twice; the longest pause was {max(pauses):.0f} s",
    )


async def _think():
    await asyncio.sleep(0.3)


async def _confirmation(client, n):
    await traffic.confirmation(client, n, _think)


async def _declared_question(client, n):
    answer = {"action": "accept", "content": {"city": f"city {n}"}}
    result = await traffic.answering(client, traffic.tool("label", order_id=n), answer, _think)
    expect("a declared question", result["content"][0]["text"], f"{n} to city {n}")


async def _durable_call(client, n):
    params = traffic.tool("refund", order_id=n)
    if client.version == STATELESS and "extensions" in client.capabilities:
        state, _ = await _follow(client, await client.request("tools/call", params), may_be_lost=False)
        expect("a durable task", state["status"], "completed")
        result = state["result"]
    else:
        result = await traffic.answering(client, params, YES, _think)
    expect("a durable call", result["content"][0]["text"], f"refunded {n}")


@with_durable_tools
async def deploy_without_errors(fleet, scale):
    """No client sends anything again, and any error breaks the promise."""
    right, is_loaded = Counter(), True

    async def load(client, job):
        while is_loaded:
            async with promptly(f"{job.__name__} on {client.version}"):
                await job(client, next(traffic.numbers))
            right[job] += 1
            await asyncio.sleep(0.002)

    jobs = [traffic.add, traffic.read, _confirmation, _declared_question, _durable_call]
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        clients = [await stack.enter_async_context(connected(fleet.port, era)) for era in (*ERAS, STATELESS)]
        clients[-1].capabilities = ASKABLE  # One without tasks.
        for client in clients:
            for job in jobs * 2:
                group.create_task(load(client, job))
        for worker in (restarted := fleet.workers * max(round(3 * scale), 1)):
            await asyncio.sleep(2)  # Until nginx tries the last one again.
            await restart(worker, SIGTERM, 0, asyncio.Event())
        is_loaded = False
    expect("side effects that happened twice", fleet.repeated_effects(), [])
    plain, asking = right[traffic.add] + right[traffic.read], right[_confirmation] + right[_declared_question]
    return (
        f"A deploy: {len(restarted)} restarts in turn",
        f"no error in {plain:,} ordinary calls, {asking:,} with `confirm=` or `Ask`, "
        f"and {right[_durable_call]:,} durable ones",
    )


CHECKS = [durable_calls_through_kills, deploy_without_errors]
