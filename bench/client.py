"""Calls per CPU second of Tercet's client and its peers', each against the same server.

Only the client's process is timed. The peers check a structured result against the tool's output
schema and Tercet does not, so `text` is the like-for-like case.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from contextlib import nullcontext

from bench.harness.messages import STATELESS
from bench.harness.processes import ROOT, Failed, free_port, listening
from bench.harness.tables import figure, table
from bench.peers import FASTMCP
from bench.servers.definition import add, list_orders

SERVER = [sys.executable, "-m", "bench.client", "--serve"]
ERAS = {"stateless": "auto", "handshake": "legacy"}  # With the peers' names for them.
# Each case: the tool, its arguments, how many calls are in flight, and a check of the result.
CASES = {
    "text": ("echo", {"text": "hello"}, 1, lambda result: result.content[0].text == "hello"),
    "text, 50 at once": ("echo", {"text": "hello"}, 50, lambda result: result.content[0].text == "hello"),
    "structured": ("add", {"a": 1, "b": 2}, 1, lambda result: result.structured_content == {"result": 3}),
    "2,000 records": (
        "list_orders",
        {"count": 2000},
        1,
        lambda it: len(it.structured_content["orders"]) == 2000,
    ),
    "5 MB reply": ("repeat", {"times": 5_000_000}, 1, lambda result: len(result.content[0].text) == 5e6),
    "5 MB each way": (
        "echo",
        {"text": "x" * 5_000_000},
        1,
        lambda result: len(result.content[0].text) == 5e6,
    ),
}


def serve(port):
    from tercet import Server

    async def echo(text: str) -> str:
        return text

    async def repeat(times: int) -> str:
        return "x" * times

    server = Server("shop")
    for tool in (echo, repeat, add, list_orders):
        server.add_tool(tool)
    server.run("http", port=port) if port else server.run()


def tercet_client(url, era):
    from tercet import Client

    return Client(url or SERVER, cwd=ROOT, version=None if era == "stateless" else "2025-11-25")


def official_client(url, era):
    from mcp import Client, StdioServerParameters

    return Client(url or StdioServerParameters(command=SERVER[0], args=SERVER[1:], cwd=ROOT), mode=ERAS[era])


def fastmcp_client(url, era):
    from fastmcp import Client
    from fastmcp.client.transports import StdioTransport

    return Client(
        url or StdioTransport(SERVER[0], SERVER[1:], cwd=str(ROOT), keep_alive=False), mode=ERAS[era]
    )


CLIENTS = {"tercet": tercet_client, "mcp": official_client, "fastmcp": fastmcp_client}


async def rate(client, case, seconds):
    name, arguments, width, is_right = case

    async def calls_until(deadline):
        calls = 0
        while not calls or time.process_time() < deadline:
            if not is_right(await client.call_tool(name, arguments)):
                raise SystemExit(f"{name} gave a wrong result.")
            calls += 1
        return calls

    await calls_until(time.process_time() + seconds / 5)
    started = time.process_time()
    calls = await asyncio.gather(*(calls_until(started + seconds) for _ in range(width)))
    return sum(calls) / (time.process_time() - started)


async def measure(name, url, era, seconds, cases):
    async with CLIENTS[name](url, era) as client:
        await client.list_tools()
        print(*[await rate(client, CASES[case], seconds) for case in cases])


def rates(name, transport, era, seconds, cases):
    """Each client runs in a process of its own, so that none pays for another's heap."""
    port = free_port()
    with listening([*SERVER, "--port", port], port) if transport == "http" else nullcontext():
        command = [sys.executable, "-m", "bench.client", "--measure", name, "--eras", era]
        command += ["--seconds", str(seconds), "--cases", *cases]
        command += ["--url", f"http://127.0.0.1:{port}/mcp"] if transport == "http" else []
        run = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, env={**os.environ, **FASTMCP.env})
    if run.returncode:
        raise Failed(f"the client ended with {run.returncode}")
    return list(map(float, run.stdout.split()))


def as_client(peer, era, seconds):
    """The cases of `python -m bench`."""
    kind = "stateless" if era == STATELESS else "handshake"
    small = rates(peer.name, "http", kind, seconds, ["text"])
    return small + rates(peer.name, "stdio", kind, seconds, ["5 MB reply"])


def rows(transport, era, seconds, cases):
    runs = [rates(name, transport, era, seconds, cases) for name in CLIENTS]
    for case, *found in zip(cases, *runs, strict=True):
        yield [transport, era, case, *map(figure, found), f"{found[0] / max(found[1:]):.1f}x"]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.client", description=__doc__)
    parser.add_argument("--transports", nargs="+", choices=["stdio", "http"], default=["stdio", "http"])
    parser.add_argument("--eras", nargs="+", choices=list(ERAS), default=list(ERAS))
    parser.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES), metavar="CASE")
    parser.add_argument("--seconds", type=float, default=1, help="CPU time for each figure (default: 1)")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    for name, kind in {"--port": int, "--measure": str, "--url": str}.items():
        parser.add_argument(name, type=kind, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.port)
    elif options.measure:
        asyncio.run(measure(options.measure, options.url, options.eras[0], options.seconds, options.cases))
    else:
        found = [
            row
            for way in options.transports
            for era in options.eras
            for row in rows(way, era, options.seconds, options.cases)
        ]
        print(table(["transport", "era", "calls per CPU second", *CLIENTS, "lead"], found))


if __name__ == "__main__":
    main()
