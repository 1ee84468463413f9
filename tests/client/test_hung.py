"""Calls that time out against a server that has stopped reading."""

import asyncio
import gc
import sys
import tracemalloc
from contextlib import contextmanager

import psutil
import pytest

from tercet import Client
from tercet.client import ClientTimeout
from tests.client.support import DEMO, ERAS, text
from tests.support.processes import TERCET, free_port, listening

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It stops a process with a signal.")


@contextmanager
def stopped(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


async def held_after_timeouts(client):
    """In megabytes, of the 120 that were sent. The collector may not run for a long time, so it is off."""
    gc.disable()
    tracemalloc.start()
    try:
        for _ in range(20):
            try:
                await client.call_tool("echo", {"text": "x" * 6_000_000 + str(_)}, timeout=0.05)
            except ClientTimeout:
                continue
            pytest.fail("A stopped server answered.")
        await asyncio.sleep(0.05)
        return tracemalloc.get_traced_memory()[0] / 1e6
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.parametrize("version", ERAS)
async def test_over_stdio_they_hold_no_memory(version):
    before = set(psutil.Process().children())
    async with Client(DEMO, version=version) as client:
        (child,) = set(psutil.Process().children()) - before
        with stopped(child):
            assert await held_after_timeouts(client) < 15  # One is partly written, so it has to be finished.
        assert text(await client.call_tool("count", {"steps": 1})) == "done"


@pytest.mark.parametrize("version", ERAS)
async def test_over_http_they_hold_no_memory_and_no_connection(version):
    port = free_port()
    with listening([*TERCET, "run", DEMO, "--http", "--port", port], port) as server:
        async with Client(f"http://127.0.0.1:{port}/mcp", version=version) as client:
            files = psutil.Process().num_fds()
            with stopped(psutil.Process(server.pid)):
                assert await held_after_timeouts(client) < 3
                cancellations = 0 if version == "2026-07-28" else 20  # Each waits 10 seconds at most.
                assert psutil.Process().num_fds() <= files + cancellations
            assert text(await client.call_tool("count", {"steps": 1})) == "done"
