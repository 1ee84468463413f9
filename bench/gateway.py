"""A gateway on stdio in front of one server, which is the same for every peer."""

import statistics
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bench.harness.processes import free_port, listening
from bench.harness.stdio import stdio_client, stdio_rate
from bench.peers import FASTMCP, TERCET, python

SAMPLES = 300
TURNS = 4
GATEWAYS = {
    TERCET.name: (sys.executable, "-m", "tercet", "gateway"),
    FASTMCP.name: python("fastmcp_proxy"),
}


def gateway_client(peer, era, upstream, *flags):
    return stdio_client([*GATEWAYS[peer.name], *flags, "--", *upstream], era, peer.env)


def through_gateway(call, tool_count, peer, era, seconds):
    """Calls per CPU second of both processes, and the milliseconds that the hop adds to the median call."""
    with (
        gateway_client(peer, era, [*TERCET.command, tool_count]) as through,
        TERCET.stdio(tool_count, era) as direct,
    ):
        rate = stdio_rate(through, call, seconds)
        # In turns, so that other work on the machine slows both alike.
        pairs = [(_milliseconds(through, call), _milliseconds(direct, call)) for _ in range(SAMPLES)]
        longer, shorter = map(statistics.median, zip(*pairs, strict=True))
        return [rate, longer - shorter]


def by_upstream(call, tool_count, peer, era, seconds):
    """The gateway's CPU microseconds for a call to a stdio, an HTTP and a REST upstream; and the ratios."""
    with (
        TERCET.http(tool_count) as (_, port),
        gateway_client(peer, era, [*TERCET.command, tool_count]) as to_stdio,
        stdio_client([*GATEWAYS[peer.name], f"http://127.0.0.1:{port}/mcp"], era) as to_http,
        _rest_gateway(peer, era) as to_rest,
    ):
        # In turns, as above. The first is the warm-up.
        clients = to_stdio, to_http, to_rest
        turns = [[_own_cost(each, call, seconds / 2) for each in clients] for _ in range(TURNS + 1)]
    stdio, http, rest = map(statistics.median, zip(*turns[1:], strict=True))
    return [stdio, http, http / stdio, rest, rest / stdio]


@contextmanager
def _rest_gateway(peer, era):
    port = free_port()
    with TemporaryDirectory() as folder, listening([*python("rest"), port], port):
        file = Path(folder, "gateway.toml")
        file.write_text(
            f'[servers.sums]\nopenapi = "http://127.0.0.1:{port}/openapi.json"\ntoken = "0123456789"'
        )
        with stdio_client([*GATEWAYS[peer.name], file], era) as client:
            yield client


def _own_cost(client, call, seconds):
    process, reply = psutil.Process(client.process.pid), client.reply(call)
    call.check(reply)
    before = sum(process.cpu_times()[:2])
    replies = client.load(call, reply, seconds, 1)
    return (sum(process.cpu_times()[:2]) - before) / replies * 1e6


def _milliseconds(client, call):
    started = time.perf_counter()
    client.ask(call)
    return (time.perf_counter() - started) * 1000
