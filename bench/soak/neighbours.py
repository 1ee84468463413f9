"""Callers neither starve one another nor see what is another's."""

import asyncio
import socket
import sys
import time
from contextlib import AsyncExitStack

from msgspec.json import decode

from bench.harness.processes import ROOT, Failed, free_port, peak_bytes
from bench.soak import traffic
from bench.soak.client import Client, Declined, connected, eventually, expect, promptly
from bench.soak.fleet import OTHER_TOKEN, TOKEN, TOKENS, Service
from tercet import Limits
from tests.support.wire import ERAS, HANDSHAKE, STATELESS

MOST_MB = 400
LARGE = 5_000_000


async def greedy_caller(fleet, scale):
    """Straight at one worker, since nginx would take in the slow transfers itself."""
    worker = fleet.workers[0]
    async with AsyncExitStack() as stack:
        greedy = await stack.enter_async_context(connected(worker.port, STATELESS))
        for _ in range(30):
            await greedy.request("tools/call", traffic.tool("export", size=LARGE))
        for tool in (
            traffic.tool("stick"),
            traffic.tool("charge", order_id=0, seconds=1000),
            traffic.tool("ship", tag="greedy"),
        ):
            await _until_refused(greedy, tool)
        await _stall(stack, worker.port, senders=60, readers=150)
        listen = greedy.message("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        await _open(stack, worker.port, greedy.frame(listen), 2600)
        await _open(
            stack,
            worker.port,
            greedy.frame(greedy.message("tools/call", traffic.tool("wait", seconds=1000))),
            300,
        )
        await _until_refused(greedy, traffic.tool("add", a=1))
        slowest = await _modest_jobs(worker.port)
        if (peak := peak_bytes(worker.process) / 1e6) > MOST_MB:
            raise Failed(f"the worker grew to {peak:.0f} MB")
    outcome = f"another's jobs were all right, the slowest in {slowest * 1000:.0f} ms; at most {peak:.0f} MB"
    return "One caller is at every limit at once", outcome


async def slow_clients(fleet, scale):
    worker, started = fleet.workers[0], time.monotonic()
    before = worker.sockets()
    async with AsyncExitStack() as stack:
        await _stall(stack, worker.port, senders=60, readers=150)
        await _open(stack, worker.port, b"POST /mcp HTTP/1.1\r\nhost: 127", 100)
        await _modest_jobs(worker.port)
        await asyncio.sleep(Limits().transfer_seconds + 2)
        async with connected(worker.port, HANDSHAKE) as client, promptly("the same caller's large transfers"):
            await client.request("tools/call", traffic.tool("echo", text="x" * 16_000_000))
        await asyncio.sleep(15)  # Those that were refused at once are kept as long as any idle connection.
        await eventually("closing them", lambda: worker.sockets() <= before + 10)
    seconds, peak = time.monotonic() - started, peak_bytes(worker.process) / 1e6
    outcome = f"all closed within {seconds:.0f} s; at most {peak:.0f} MB"
    return (
        "60 half-sent bodies of 16 MB, 100 half-sent heads, and 150 replies of 5 MB that nobody reads",
        outcome,
    )


async def _until_refused(client, tool):
    async def is_refused():
        try:
            await client.request("tools/call", tool)
        except Declined as error:
            return "your share" in str(error) or "of your calls" in str(error)
        return False

    async with promptly(f"reaching the limit with {tool['name']}"):
        while not any(await asyncio.gather(*(is_refused() for _ in range(20)))):
            pass


async def _stall(stack, port, senders, readers):
    client = Client(port, HANDSHAKE)
    half = client.frame(client.message("tools/call", traffic.tool("echo", text="x" * 16_000_000)))[:-10]
    await _open(
        stack, port, client.frame(client.message("tools/call", traffic.tool("export", size=LARGE))), readers
    )
    await _open(stack, port, half, senders)


async def _open(stack, port, data, count):
    """Connections that send this, and read nothing."""
    loop = asyncio.get_running_loop()
    for _ in range(count):
        connection = stack.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.setblocking(False)
        await loop.sock_connect(connection, ("127.0.0.1", port))
        await loop.sock_sendall(connection, data)


async def _modest_jobs(port):
    """Every kind of job, for another user. Gives the longest time that one took."""
    slowest = 0
    for era in ERAS:
        async with connected(port, era, OTHER_TOKEN) as client:
            for job in [*traffic.PLAIN, *traffic.SHARED] * 5:
                started = time.monotonic()
                async with promptly("another caller's job"):
                    await job(client, next(traffic.numbers))
                slowest = max(slowest, time.monotonic() - started)
    return slowest


async def two_users_of_a_gateway(fleet, scale):
    """The upstream keeps a login for its session, and logs and asks in that user's name."""

    async def use(name, token, era):
        async def on_message(message):
            expect("whose log entry or question it is", name in str(message["params"]), True)
            if "id" in message:
                await client.send({"jsonrpc": "2.0", "id": message["id"], "result": answer})

        answer = {"action": "accept", "content": {"word": name}}
        async with connected(port, era, token) as client:
            await client.request("tools/call", traffic.tool("login", user=name))
            for _ in range(rounds):
                async with promptly("a call through the gateway"):
                    result = await client.request("tools/call", remind := traffic.tool("remind"), on_message)
                    if era == STATELESS:
                        expect("whose question it is", name in str(result["inputRequests"]), True)
                        result = await client.request("tools/call", traffic.answered(remind, result, answer))
                    expect("whose answer it got", decode(result["content"][0]["text"]), answer)
                    result = await client.request("tools/call", traffic.tool("whoami"))
                    expect("whose login it has", decode(result["content"][0]["text"])["user"], name)

    port, rounds = free_port(), max(round(2000 * scale), 20)
    upstream = [sys.executable, ROOT / "tests/gateway/stateful.py"]
    command = [sys.executable, "-m", "tercet", "gateway", "--http", "--port", port, "--", *upstream]
    with Service(command, port, {"TERCET_AUTH_TOKENS": TOKENS}):
        await asyncio.gather(use("first-user", TOKEN, STATELESS), use("second-user", OTHER_TOKEN, HANDSHAKE))
    case = f"Two users put {rounds:,} questions each through a gateway to one handshake server"
    return case, "no question, answer, log entry or login crossed"


CHECKS = [greedy_caller, slow_clients, two_users_of_a_gateway]
