"""The promises that hold when something fails under load, with streams, questions and tasks open."""

import asyncio
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from itertools import product
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

from bench.harness.processes import Failed
from bench.soak import traffic
from bench.soak.client import (
    HANG_SECONDS,
    LOST,
    Declined,
    connected,
    eventually,
    expect,
    promptly,
    subscribed,
)
from tests.support.wire import ERAS, HANDSHAKE

QUIET, CHANGED = "orders://quiet", "orders://changed"
WORKER_ERRORS = (
    LOST,
    "proxy lost",
    "has stopped",
    "task stopped",
    "Contact with",
    "shut down",
    "requestState",
)
STOPPING_ERRORS = WORKER_ERRORS[2:]  # A worker that stops in good order drops no connection.
REDIS_ERRORS = ("shared state", "Contact with", "requestState")
WAITING = [traffic.question, partial(traffic.question, seconds=2), traffic.confirmation, traffic.task]


class Scene:
    """Clients at work, and how their jobs ended."""

    def __init__(self, clients, subscribers, allowed):
        self.clients, self.subscribers = clients, subscribers
        self.right, self.slowest = 0, 0
        self.errors, self.failed_jobs = Counter(), set()
        self.loaded = True
        self._allowed = allowed
        self._thinking = 0

    async def attempt(self, job, client, **options):
        started = time.monotonic()
        try:
            # One that thinks may do so until the fault is over.
            async with promptly(f"a call on {client.version}", HANG_SECONDS * (3 if options else 1)):
                await job(client, next(traffic.numbers), **options)
            self.right += 1
            return True
        except Declined as error:
            if not any(words in str(error) for words in self._allowed):
                raise Failed(f"an error that does not fit the fault: {error}") from None
            self.errors[str(error)] += 1
            self.failed_jobs.add(job)
            return False
        finally:
            if not options:
                self.slowest = max(self.slowest, time.monotonic() - started)

    async def load(self, client, jobs):
        while self.loaded:
            await self.attempt(next(jobs), client)
            await asyncio.sleep(0.01)

    async def ask(self, group, moments):
        """Leave questions open on every worker. Each is answered at one of the `moments`."""

        async def think(moment):
            self._thinking += 1
            await moment.wait()

        for job, client, moment in product(WAITING, self.clients[: len(ERAS)], moments):
            self._thinking = 0
            for _ in range(3):  # With no other traffic yet, round-robin gives each worker one.
                group.create_task(self.attempt(job, client, think=partial(think, moment)))
            await eventually("open questions", lambda: self._thinking == 3)

    async def resumed(self):
        """Wait until every kind of job works, for every client."""
        jobs = [(job, client) for job in traffic.PLAIN | traffic.SHARED for client in self.clients]
        async with promptly("resuming"):
            while not all(await asyncio.gather(*(self.attempt(*each) for each in jobs))):
                await asyncio.sleep(0.1)

    async def heard(self, uri, subscribers):
        await eventually(f"a notice for {uri}", lambda: all(each.heard[uri] for each in subscribers))


@asynccontextmanager
async def _scene(fleet, allowed):
    async with AsyncExitStack() as stack:
        # One era after the other, so that round-robin gives each worker both.
        subscribers = [
            await stack.enter_async_context(subscribed(fleet.port, era, [QUIET, CHANGED]))
            for era in sorted(ERAS * 3)
        ]
        clients = [await stack.enter_async_context(connected(fleet.port, era)) for era in ERAS * 4]
        yield Scene(clients, subscribers, allowed)


async def _survive(fleet, title, fault, allowed, felt):
    """`fault(during)` breaks something, sets `during` while it is broken, and mends it.

    Every error must hold some words of `allowed`, and all those of `felt` must turn up.
    """
    before, during, after = asyncio.Event(), asyncio.Event(), asyncio.Event()
    async with _scene(fleet, allowed) as scene, asyncio.TaskGroup() as group:
        await scene.ask(group, [before, during, after])
        for seed, client in enumerate(scene.clients * 2):
            group.create_task(scene.load(client, traffic.mixed_jobs(seed)))
        before.set()
        await asyncio.sleep(0.3)
        await fault(during)
        mended = time.monotonic()
        after.set()
        await scene.resumed()
        recovery = time.monotonic() - mended
        await _check_subscribers(scene, gap=allowed is REDIS_ERRORS)
        scene.loaded = False
    if allowed is REDIS_ERRORS:
        expect("plain jobs that failed", scene.failed_jobs & traffic.PLAIN.keys(), set())
    expect("errors that never came", [words for words in felt if words not in " ".join(scene.errors)], [])
    expect("side effects that happened twice", fleet.repeated_effects(), [])
    outcome = f"{scene.right:,} jobs right, {scene.errors.total():,} clear errors, none hung"
    times = f"slowest {scene.slowest:.1f} s; everything worked again within {recovery:.1f} s"
    return title, f"{outcome}; {times}", scene.errors


async def _check_subscribers(scene, gap):
    """A stateless client whose stream has ended knows that itself. Every other must be told."""
    subscribers = scene.subscribers
    await eventually("open streams", lambda: all(each.is_open for each in subscribers))
    if gap:
        expect("streams opened", {each.streams for each in subscribers}, {1})
    reopened = [each for each in subscribers if each.streams > 1 and each.client.version == HANDSHAKE]
    await scene.heard(QUIET, subscribers if gap else reopened)
    for each in subscribers:
        each.heard.clear()
    await traffic.touch(scene.clients[0], CHANGED)
    await scene.heard(CHANGED, subscribers)


async def restart(service, signal, seconds, during):
    await service.stop(signal)
    during.set()
    await asyncio.sleep(seconds)
    await service.start()


async def pause(service, seconds, during):
    service.process.send_signal(SIGSTOP)
    try:
        during.set()
        await asyncio.sleep(seconds)
    finally:
        service.process.send_signal(SIGCONT)


async def kill_a_worker(fleet, scale):
    fault = partial(restart, fleet.workers[0], SIGKILL, 3)
    return await _survive(
        fleet, "A worker is killed", fault, WORKER_ERRORS, [LOST, "has stopped", "task stopped"]
    )


async def restart_redis(fleet, scale):
    fault = partial(restart, fleet.redis, SIGKILL, 3)
    return await _survive(
        fleet, "Redis is killed, and is back empty after 3 s", fault, REDIS_ERRORS, ["shared state"]
    )


async def roll_a_restart(fleet, scale):
    async def roll(during):
        for worker in fleet.workers:
            await restart(worker, SIGTERM, 0, during)
            await asyncio.sleep(2)  # Until nginx tries it again.

    title = "Each worker is restarted in turn, with parked calls and ordinary tasks open"
    return await _survive(fleet, title, roll, STOPPING_ERRORS, ["shut down"])


async def pause_redis(fleet, scale):
    fault = partial(pause, fleet.redis, 14)
    return await _survive(fleet, "Redis freezes for 14 s", fault, REDIS_ERRORS, ["shared state"])


async def pause_a_worker(fleet, scale):
    fault = partial(pause, fleet.workers[1], 20)
    return await _survive(
        fleet, "A worker freezes for 20 s", fault, WORKER_ERRORS + REDIS_ERRORS, ["Contact with"]
    )


CHECKS = [kill_a_worker, restart_redis, roll_a_restart, pause_redis, pause_a_worker]
