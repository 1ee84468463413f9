"""Nothing acts twice, whatever a client sends again."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack
from itertools import cycle
from signal import SIGKILL

from bench.soak import traffic
from bench.soak.client import Declined, connected, expect, promptly
from bench.soak.faults import pause, restart
from tests.support.wire import ERAS, STATELESS, YES


async def snapshot_restored(fleet, scale):
    """Each yes is pending when Redis saves, is used after that, and is sent again once Redis is back."""
    count = max(round(1000 * scale), 10)
    async with connected(fleet.port, STATELESS) as client, promptly("confirming"):
        calls = [traffic.tool("cancel_order", order_id=n) for n in range(count)]
        yeses = [traffic.answered(each, await client.request("tools/call", each), YES) for each in calls]
        with fleet.store() as store:
            store.save()
        for each in yeses:
            await client.request("tools/call", each)
        await restart(fleet.redis, SIGKILL, 0, asyncio.Event())
        expect("records that came back", sum(b":question:" in key for key in fleet.stored_keys()), count)
        for each in yeses:
            reply = await _obeying(client, client.message("tools/call", each))
            expect("a used yes", reply.get("error", {}).get("code"), -32602)
    effects = fleet.effects()
    expect("side effects", {effects[f"cancelled order {n}"] for n in range(count)}, {1})
    return f"Redis restarts from a snapshot that holds {count:,} used confirmations", "none acted again"


async def _obeying(client, message):
    while "error" in (reply := await client.exchange(message)) and _invites_a_retry(client, reply["error"]):
        await asyncio.sleep(0.1)
    return reply


def _invites_a_retry(client, error):
    return client.status in (429, 503) or "try again" in str(error).lower()


async def obedient_retries(fleet, scale):
    """The client starts a call anew whenever it is told to, while Redis is down, full and frozen."""

    async def charge(client, n):
        await client.request("tools/call", traffic.tool("charge", order_id=n, seconds=0.2))

    async def work(client):
        for job in cycle([charge, traffic.question, traffic.confirmation]):
            n = next(traffic.numbers)
            while is_loaded:
                try:
                    async with promptly("a call"):
                        await job(client, n)
                    ends["right"] += 1
                    break
                except Declined as error:
                    is_invited = _invites_a_retry(client, error)
                    ends["sent again" if is_invited else "given up"] += 1
                    if not is_invited:
                        break
                    await asyncio.sleep(0.05)
            if not is_loaded:
                return

    is_loaded, ends = True, Counter()
    async with AsyncExitStack() as stack, asyncio.TaskGroup() as group:
        for era in ERAS * 8:
            group.create_task(work(await stack.enter_async_context(connected(fleet.port, era))))
        await asyncio.sleep(1)
        await restart(fleet.redis, SIGKILL, 2, asyncio.Event())
        with fleet.store() as store:
            for most_bytes in (0, 1, 0):
                store.config_set("maxmemory", most_bytes)
                await asyncio.sleep(2)
        await pause(fleet.redis, 7, asyncio.Event())
        await asyncio.sleep(2)
        is_loaded = False
    expect("retries that were invited", ends["sent again"] > 0, True)
    expect("side effects that happened twice", fleet.repeated_effects(), [])
    outcome = ", ".join(f"{count:,} {what}" for what, count in ends.items())
    return (
        'A client obeys every "try again" while Redis is down, full and frozen',
        f"{outcome}; nothing twice",
    )


CHECKS = [snapshot_restored, obedient_retries]
