"""Durable calls of three steps, beside FastMCP's tasks and DBOS alone."""

import argparse
import asyncio
import subprocess
import sys
import tempfile
import time

import uvloop

from bench.harness.processes import BUILD, ROOT, cpu_seconds, free_port, listening
from bench.harness.tables import figure, table
from bench.soak.client import connected, expect
from bench.soak.traffic import tool
from tests.support.wire import STATELESS

SERVER = ["-m", "bench.servers.durable"]
AT_ONCE = 16
POLL_SECONDS = 0.1
TARGET = 0.7
# It needs an older fastmcp than the other benchmarks, and so has an environment of its own.
FASTMCP_TASKS, FASTMCP_PYTHON = "fastmcp-tasks==4.2.10", BUILD / "fastmcp-tasks/bin/python"


async def load(port, count, as_task, retry):
    room = asyncio.Semaphore(AT_ONCE * 4 if as_task else AT_ONCE)  # A task's client mostly sleeps.

    async def call(n):
        async with room:
            result = await client.request("tools/call", tool("work", n=n, retry=retry))
            expect("whether it is a task", "taskId" in result, as_task)
            while result.get("status") == "working":
                await asyncio.sleep(POLL_SECONDS)
                result = await client.request("tasks/get", {"taskId": result["taskId"]})
            expect("the result", result.get("result", result)["structuredContent"], {"result": n + 3})

    async with connected(port, STATELESS) as client:
        client.capabilities = client.capabilities if as_task else {}
        await asyncio.gather(*map(call, range(count)))


def served(process, port, count, *, as_task, retry=False):
    uvloop.run(load(port, 50, as_task, retry))
    before = cpu_seconds(process), time.monotonic()
    uvloop.run(load(port, count, as_task, retry))
    return count / (cpu_seconds(process) - before[0]), count / (time.monotonic() - before[1])


def measure(count, database, folder):
    for style in ("blocking", "async"):
        command = [sys.executable, *SERVER, "dbos", style, database or f"{folder}/{style}.db", count, AT_ONCE]
        spent = subprocess.check_output(list(map(str, command)), cwd=ROOT).split()
        yield f"DBOS alone, {style} workflows", [count / float(each) for each in spent]
    port = free_port()
    with listening(
        [sys.executable, *SERVER, "tercet", port, database or f"{folder}/tercet.db"], port
    ) as process:
        yield "Tercet, a client that waits", served(process, port, count, as_task=False)
        yield "Tercet, the same with `retry=True`", served(process, port, count, as_task=False, retry=True)
        yield "Tercet, as a task", served(process, port, count, as_task=True)
    if not FASTMCP_PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", FASTMCP_PYTHON.parents[1]], check=True)
        subprocess.run(
            [FASTMCP_PYTHON, "-m", "pip", "install", "-q", FASTMCP_TASKS, "uvloop", "httptools"], check=True
        )
    port, redis_port = free_port(), free_port()
    with (
        listening(["redis-server", "--port", redis_port, "--bind", "127.0.0.1", "--dir", folder], redis_port),
        listening(
            [
                FASTMCP_PYTHON,
                *SERVER,
                "fastmcp",
                port,
                f"redis://127.0.0.1:{redis_port}?max_connections=1000",
            ],
            port,
            {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_LOG_LEVEL": "ERROR"},
        ) as process,
    ):
        yield "FastMCP, as a task on Redis", served(process, port, count, as_task=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.durable", description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="calls in each measurement (default: 1000)")
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database (default: SQLite)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        rates = dict(measure(options.count, options.database, folder))
    alone = max(per_cpu for name, (per_cpu, _) in rates.items() if name.startswith("DBOS"))
    rows = [
        [name, figure(per_cpu), figure(per_second), f"{per_cpu / alone:.0%}"]
        for name, (per_cpu, per_second) in rates.items()
    ]
    print(
        table(["Case", "Calls per CPU second", "Per second", f"Of DBOS's best (target {TARGET:.0%})"], rows)
    )


if __name__ == "__main__":
    main()
