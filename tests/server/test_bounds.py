"""Slow senders, slow readers, many connections, and the way that the process ends."""

import asyncio
import json
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

import pytest

from tercet import Limits, Server, StaticTokens
from tests.server.running import SHOP, serving_in_process
from tests.support.processes import TERCET, free_port, listening
from tests.support.wire import HANDSHAKE, WITH_TASKS, over_http, text_of, until

MEGABYTE = 2**20


def make(**limits):
    limits = Limits(grace_seconds=0.01, **limits)
    mcp = Server("s", limits=limits, auth=StaticTokens({"a": "ann", "b": "bob"}))
    mcp.add_tool(lambda text="", size=0: "x" * int(size) or str(len(text)), "echo")

    @mcp.tool(task=True)
    async def keep(text: str) -> None:
        await asyncio.sleep(1000)

    return mcp


def request(**arguments):
    params = {"name": "echo", "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    head = (
        "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer a\r\ncontent-type: application/json"
    )
    return (
        f"{head}\r\nmcp-protocol-version: {HANDSHAKE}\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode()
    )


@asynccontextmanager
async def sending(url, data):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(data)
    try:
        yield reader
    finally:
        writer.transport.abort()


async def status_of(reader):
    return int((await reader.readline()).split()[1])


async def test_half_sent_bodies_fill_only_their_senders_share(monkeypatch):
    monkeypatch.setattr("tercet.transport.transfers._STALLED_SECONDS", 0.05)
    half = request(text="x" * MEGABYTE)[:-10]
    async with serving_in_process(make(request_bytes=10 * MEGABYTE)) as url, AsyncExitStack() as stack:
        readers = [await stack.enter_async_context(sending(url, half)) for _ in range(5)]
        statuses = [asyncio.create_task(status_of(each)) for each in readers]
        await until(lambda: sum(each.done() for each in statuses) == 3)
        assert {each.result() for each in statuses if each.done()} == {429}
        async with over_http(url, token="b") as bob, over_http(url, token="a") as ann:
            assert text_of(await bob.call("echo", text="x" * MEGABYTE)) == str(MEGABYTE)
            assert text_of(await ann.call("echo", text="small")) == "5"
        for each in statuses:
            each.cancel()


async def test_a_burst_of_uploads_takes_turns(version):
    async with (
        serving_in_process(make(request_bytes=10 * MEGABYTE)) as url,
        over_http(url, version=version, token="a") as talk,
    ):
        replies = await asyncio.gather(*(talk.call("echo", text="x" * MEGABYTE) for _ in range(10)))
    assert {text_of(each) for each in replies} == {str(MEGABYTE)}


async def test_a_tasks_arguments_count_until_it_ends(monkeypatch):
    monkeypatch.setattr("tercet.transport.transfers._STALLED_SECONDS", 0.05)
    text = "x" * MEGABYTE
    async with (
        serving_in_process(make(request_bytes=5 * MEGABYTE)) as url,
        over_http(url, capabilities=WITH_TASKS, token="a") as talk,
    ):
        task = (await talk.call("keep", text=text))["result"]["taskId"]
        assert "your share" in (await talk.call("keep", text=text))["error"]["message"]
        await talk.request("tasks/cancel", {"taskId": task})
        assert "taskId" in (await talk.call("keep", text=text))["result"]


async def test_whatever_stalls_is_closed():
    whole = request(text="x" * 1000)
    starts = [b"", whole[:30], whole[: whole.index(b"{")], whole[:-10]]
    async with serving_in_process(make(transfer_seconds=0.1)) as url, AsyncExitStack() as stack:
        readers = [await stack.enter_async_context(sending(url, each)) for each in starts]
        heard = await asyncio.gather(*(each.read() for each in readers))
    assert [each[:12] for each in heard] == [b"", b"", b"", b"HTTP/1.1 408"]


async def test_endless_headers_are_refused():
    async with (
        serving_in_process(make()) as url,
        sending(url, b"GET / HTTP/1.1\r\nx: " + b"x" * 140_000) as reader,
    ):
        assert await status_of(reader) == 431


@pytest.mark.parametrize("seconds", [30, 0.2])
async def test_unread_replies_fill_only_their_readers_share_and_time_out(seconds):
    async def ann_gets_one():
        return "result" in await ann.call("echo", size=20 * MEGABYTE)

    async with (
        serving_in_process(make(reply_bytes=100 * MEGABYTE, transfer_seconds=seconds)) as url,
        sending(url, request(size=20 * MEGABYTE)) as stalled,
        over_http(url, token="a") as ann,
        over_http(url, token="b") as bob,
    ):
        assert await status_of(stalled) == 200
        if seconds < 1:
            await until(ann_gets_one)
        else:
            assert (
                "may still have happened" in (await ann.call("echo", size=20 * MEGABYTE))["error"]["message"]
            )
            assert text_of(await ann.call("echo", text="small")) == "5"
            assert len(text_of(await bob.call("echo", size=20 * MEGABYTE))) == 20 * MEGABYTE


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on open files")
@pytest.mark.parametrize(("option", "status"), [("-Sn", 200), ("-n", 503)])
async def test_a_low_limit_on_open_files_is_raised_or_named(option, status):
    port = free_port()
    command = [
        "sh",
        "-c",
        f'ulimit {option} 128 && exec "$@"',
        "sh",
        *TERCET,
        "run",
        SHOP,
        "--http",
        "--port",
        port,
    ]
    with listening(command, port):
        async with AsyncExitStack() as stack:
            for data in [b""] * 150 + [b"GET /health HTTP/1.1\r\n\r\n"]:
                reader = await stack.enter_async_context(sending(f"http://127.0.0.1:{port}", data))
                await asyncio.sleep(0.002)
            assert await status_of(reader) == status


@pytest.mark.skipif(sys.platform == "win32", reason="There the status of a forced exit is 0 or 1")
@pytest.mark.parametrize("stuck", ["threading.Thread(target=wait).start()", "pool.submit(wait)"])
@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1)])
def test_the_exit_status_is_the_programs_own_though_a_thread_is_stuck(stuck, ending, status):
    code = f"""
import atexit, concurrent.futures, sys, threading, tercet
atexit.register(print, "atexit ran", file=sys.stderr)
pool, wait = concurrent.futures.ThreadPoolExecutor(), threading.Event().wait
{stuck}
tercet.Server("s").run()
{ending}
"""
    ended = subprocess.run([sys.executable, "-c", code], input="", capture_output=True, text=True, timeout=60)
    assert ended.returncode == status
    assert ended.stderr.endswith("atexit ran\n")
    assert ("Traceback" in ended.stderr) == (status == 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_server_whose_redis_is_down_exits_with_2(workers):
    options = [
        "--http",
        "--port",
        free_port(),
        "--workers",
        workers,
        "--state",
        f"redis://127.0.0.1:{free_port()}",
    ]
    ended = subprocess.run(
        [*TERCET, "run", SHOP, *map(str, options)], capture_output=True, text=True, timeout=100
    )
    assert ended.returncode == 2
    assert "cannot be reached" in ended.stderr
