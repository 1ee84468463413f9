"""Workers that lose Redis, or whose Redis loses its data."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
import redis

from tercet.core.bus import Bus
from tercet.core.calls.relay import Relay
from tercet.core.peers import Peer
from tercet.core.request import Request
from tercet.state.memory import MemoryState
from tercet.state.redis import RedisState
from tests.server.running import Journal
from tests.server.test_workers import OSLO, UPDATED, resuming, workers
from tests.support.processes import free_port
from tests.support.services import redis_server
from tests.support.wire import HANDSHAKE, WITH_TASKS, over_http, text_of, until


class Store:
    """A Redis on which the first worker has a user of its own, so that it alone can be cut off."""

    def __init__(self, admin, port):
        self.admin = admin
        self.urls = [f"redis://first:pw@127.0.0.1:{port}", f"redis://127.0.0.1:{port}"]
        admin.execute_command("ACL", "SETUSER", "first", "on", ">pw", "~*", "&*", "+@all")

    @asynccontextmanager
    async def without_first(self):
        self.admin.execute_command("ACL", "SETUSER", "first", "off")
        self.admin.client_kill_filter(user="first")
        try:
            yield
        finally:
            self.admin.execute_command("ACL", "SETUSER", "first", "on")
        await until(lambda: len(self.admin.pubsub_channels()) == 3)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    port, journal = free_port(), Journal(tmp_path_factory.mktemp("outages"))
    with redis_server(port), redis.Redis("127.0.0.1", port) as admin:
        store = Store(admin, port)
        with workers(store.urls[0], journal, 1) as (first,), workers(store.urls[1], journal, 1) as (second,):
            yield store, first, second, journal


async def test_a_task_is_found_though_redis_has_lost_it(fleet):
    store, first, second, _ = fleet
    async with over_http(first, second, capabilities=WITH_TASKS) as talk:
        task = {"taskId": (await talk.call("stocktake", seconds=1000))["result"]["taskId"]}
        for _ in range(2):  # By now the worker has saved it, and will not again for a while.
            await talk.request("tasks/get", task)
        store.admin.flushall()
        assert (await talk.request("tasks/get", task))["result"]["status"] == "working"
        await talk.request("tasks/cancel", task)


async def test_a_task_that_was_reported_as_failed_stays_failed(fleet):
    async def owner_agrees():
        return (await owner.request("tasks/get", task)).get("result", {}).get("status") == "failed"

    store, first, second, _ = fleet
    async with (
        over_http(first, capabilities=WITH_TASKS) as owner,
        over_http(second, capabilities=WITH_TASKS) as talk,
    ):
        task = {"taskId": (await owner.call("stocktake", seconds=1000))["result"]["taskId"]}
        async with store.without_first():
            assert (await talk.request("tasks/get", task))["result"]["status"] == "failed"
        await until(owner_agrees)
        assert (await talk.request("tasks/get", task))["result"]["status"] == "failed"


async def test_a_subscription_made_while_the_streams_worker_was_cut_off_counts(fleet):
    store, first, second, _ = fleet
    async with over_http(first, version=HANDSHAKE) as follower, over_http(second, version=HANDSHAKE) as talk:
        await follower.open_stream()
        talk.session = follower.session
        async with store.without_first():
            await talk.request("resources/subscribe", {"uri": "orders://1"})
        assert (await follower.next(UPDATED))["params"]["uri"] == "orders://1"
        await talk.call("touch", uri="orders://1")
        assert (await follower.next(UPDATED))["params"]["uri"] == "orders://1"


async def test_a_parked_call_outlives_the_data_in_redis(fleet):
    store, first, second, journal = fleet
    params = {"name": "ship", "arguments": {"tag": "kept"}}
    async with over_http(first, second) as talk:
        asked = await talk.request("tools/call", params)
        async with store.without_first():
            store.admin.flushall()
        assert text_of(await talk.request("tools/call", resuming(params, asked, OSLO))) == "kept to Oslo"
    assert journal.count("packed kept") == 1


async def test_a_relayed_call_that_loses_redis_does_not_invite_a_retry(fleet):
    store, first, second, journal = fleet
    params = {"name": "ship", "arguments": {"tag": "relayed", "seconds": 1000}}
    async with over_http(second, first) as talk:
        asked = await talk.request("tools/call", params)
        reply = await talk.start("tools/call", resuming(params, asked, OSLO))
        await journal.shows("shipping relayed")
        async with store.without_first():
            assert "may still have happened" in (await asyncio.wait_for(reply, 30))["error"]["message"]


async def test_a_connection_that_will_not_close_does_not_end_the_listening(fleet, monkeypatch):
    async def time_out(**_):  # As closing a TLS connection to a frozen Redis does.
        raise redis.TimeoutError("Timed out closing connection")

    store, gap = fleet[0], asyncio.Event()
    state = RedisState(store.urls[0], "closing")
    async with state.connected(["topic"], lambda _: None, gap.set):
        with monkeypatch.context() as patch:
            patch.setattr(state._pool, "disconnect", time_out)
            store.admin.client_kill_filter(user="first")
            await until(gap.is_set)


async def test_relayed_progress_does_not_pile_up_behind_a_slow_reader():
    class SlowReader(Peer):
        async def send(self, message):
            await finished.wait()
            received.append(message)

    async def report(request):
        for step in range(10_000):
            await request.notify("notifications/progress", {"progress": step})
        finished.set()
        return {"done": True}

    finished, received, bus = asyncio.Event(), [], Bus(MemoryState())
    server = SimpleNamespace(catalog=None)
    request = Request(1, "tools/call", {}, {}, {}, SlowReader(), server, None)
    assert await Relay(bus, server, report).forward(bus.worker, request) == {"done": True}
    assert 0 < len(received) < 2000
