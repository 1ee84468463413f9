"""The promises that hold while nothing fails. Each check gives its row of the table."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack

from bench.harness.processes import Failed
from bench.soak import traffic
from bench.soak.client import Declined, connected, eventually, expect, promptly, subscribed
from tests.support.wire import ERAS, HANDSHAKE, STATELESS, YES

CALLERS = 32
RACERS = 100
MOST_GROWTH_MB = 5


async def mixed_requests(fleet, scale):
    async def load(client, jobs, total):
        while client.requests < total // CALLERS:
            async with promptly("a request"):
                await next(jobs)(client, next(traffic.numbers))

    async def load_up_to(total):
        await asyncio.gather(*(load(each, traffic.mixed_jobs(n), total) for n, each in enumerate(clients)))

    total = max(round(1_000_000 * scale), 20_000)
    async with AsyncExitStack() as stack:
        clients = [
            await stack.enter_async_context(connected(fleet.port, era)) for era in ERAS * (CALLERS // 2)
        ]
        await load_up_to(max(total // 10, 10_000))
        before = fleet.megabytes()
        await load_up_to(total)
    sent = sum(client.requests for client in clients)
    return f"{sent:,} mixed requests", f"no wrong reply and no error; {_growth(fleet, before)}"


async def updates(fleet, scale):
    """Repeats of a notice may merge, so each round changes every resource once."""
    uris = [f"orders://{n}" for n in range(min(1000, round(10_000 * scale) or 1))]
    rounds = max(round(10 * scale), 1)
    async with AsyncExitStack() as stack:
        publisher = await stack.enter_async_context(connected(fleet.port, STATELESS))
        subscribers = [await stack.enter_async_context(subscribed(fleet.port, era, uris)) for era in ERAS * 3]
        for done in range(1, rounds + 1):
            await _each(uris, lambda uri: traffic.touch(publisher, uri))
            wanted = Counter(dict.fromkeys(uris, done))
            await eventually("updates", lambda least=wanted: all(each.heard >= least for each in subscribers))
        for each in subscribers:
            expect("notices and streams", (each.heard, each.streams), (wanted, 1))
    return f"{len(uris) * rounds:,} updates, {len(subscribers)} subscribers", "none missed, none repeated"


async def raced_confirmations(fleet, scale):
    rounds = max(round(10 * scale), 1)
    for era in ERAS * rounds:
        n = next(traffic.numbers)
        async with connected(fleet.port, era) as client, promptly("a race"):
            race = _race_stateless if era == STATELESS else _race_handshake
            results = await race(client, traffic.tool("cancel_order", order_id=n))
        expect("results and effects", (results, fleet.effects()[f"cancelled order {n}"]), (1, 1))
    return f"{rounds * 2} confirmations, each sent {RACERS} times at once", "each acted once"


async def _race_stateless(client, params):
    async def confirm():
        try:
            return bool(await client.request("tools/call", again))
        except Declined as error:
            expect("a loser is told why", "unknown, used" in str(error), True)
            return False

    again = traffic.answered(params, await client.request("tools/call", params), YES)
    return sum(await asyncio.gather(*(confirm() for _ in range(RACERS))))


async def _race_handshake(client, params):
    async def on_question(question):
        answer = {"jsonrpc": "2.0", "id": question["id"], "result": YES}
        await asyncio.gather(*(client.send(answer) for _ in range(RACERS)))

    return int(bool(await client.request("tools/call", params, on_question)))


async def abandoned_handshakes(fleet, scale):
    async def abandon(_):
        async with connected(fleet.port, HANDSHAKE) as client:
            sessions.add(client.session)

    count, sessions = round(20_000 * scale), set()
    before, keys = fleet.megabytes(), fleet.stored_keys()
    await _each(range(count), abandon)
    expect("sessions", len(sessions - {None}), count)
    expect("new keys in Redis", fleet.stored_keys() - keys, set())
    return f"{count:,} abandoned handshakes", f"none refused, none stored; {_growth(fleet, before)}"


async def deaf_subscribers(fleet, scale):
    """Long URIs make the notices many times what the sockets on the way can hold."""
    uris = [f"orders://{n}{'0' * 4000}" for n in range(50)]
    count = max(round(20_000 * scale), 4000)
    async with AsyncExitStack() as stack:
        publisher = await stack.enter_async_context(connected(fleet.port, STATELESS))
        last = "orders://last"
        deaf = [await stack.enter_async_context(subscribed(fleet.port, era, [*uris, last])) for era in ERAS]
        for each in deaf:
            each.reading.clear()
        before = fleet.megabytes()
        await _each(range(count), lambda n: traffic.touch(publisher, uris[n % len(uris)]))
        growth = _growth(fleet, before)
        await traffic.touch(publisher, last)
        for each in deaf:
            each.reading.set()
        await eventually("the last notice", lambda: all(each.heard[last] for each in deaf))
    sent = (
        f"{count * len(uris[0]) / 1e6:.0f} MB of notices for each of {len(deaf)} subscribers that do not read"
    )
    return sent, f"they catch up later; {growth}"


async def _each(items, job):
    async def work():
        for item in left:
            async with promptly("a request"):
                await job(item)

    left = iter(items)
    await asyncio.gather(*(work() for _ in range(CALLERS)))


def _growth(fleet, before):
    growth, size = max((now - then, now) for now, then in zip(fleet.megabytes(), before, strict=True))
    if growth > MOST_GROWTH_MB:
        raise Failed(f"a worker grew by {growth:.1f} MB")
    return f"a worker grew by at most {growth:.1f} MB, to {size:.0f} MB"


CHECKS = [mixed_requests, updates, raced_confirmations, abandoned_handshakes, deaf_subscribers]
