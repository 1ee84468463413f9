import asyncio
import uuid

import pytest

from tercet.state.memory import MemoryState
from tercet.state.redis import RedisState
from tests.support.wire import until


@pytest.fixture(params=["memory", "redis"])
async def state(request):
    if request.param == "memory":
        state = MemoryState()
    else:
        state = RedisState(request.getfixturevalue("redis_url"), uuid.uuid4().hex)
    state.heard = []
    async with state.connected(["news"], state.heard.append, lambda: None):
        yield state


async def test_one_taker_wins(state):
    await state.put_once("key", b"value", 60)
    taken = await asyncio.gather(*(state.take("key") for _ in range(200)))
    assert taken.count(b"value") == 1


async def test_keys_expire(state):
    await state.put("key", b"value", 0.02)
    await state.add("set", {"a"}, 0.02)
    await asyncio.sleep(0.05)
    assert (await state.get("key"), await state.members("set")) == (None, set())


async def test_sets(state):
    assert await state.add("set", {"a", "b"}, 60) == 2
    await state.discard("set", "a")
    assert await state.members("set") == {"b"}


async def test_publishing_counts_its_receivers(state):
    assert (await state.publish("news", b"hello"), await state.publish("other", b"x")) == (1, 0)
    await until(lambda: state.heard == [b"hello"])


async def test_large_messages_arrive_whole_and_in_order(state):
    messages = [each for number in range(10) for each in (b"%d" % number * 10**7, b"small")]
    for message in messages:
        await state.publish("news", message)
    await until(lambda: len(state.heard) == len(messages))
    assert state.heard == messages


async def test_memory_is_bounded():
    state = MemoryState(capacity=10_000)
    for number in range(1000):
        await state.put(str(number), b"x" * 100, 60)
    assert (await state.get("0"), await state.get("999")) == (None, b"x" * 100)
