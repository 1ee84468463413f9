"""Results that are too large for a model's context."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tercet import Caller, Client, Image, ProtocolError, Server, StateUnavailable
from tercet.check import count_tokens
from tercet.gateway import ResultBudget, proxy
from tercet.gateway.excerpts import cut, read_path
from tercet.protocol import as_text
from tercet.state.memory import MemoryState
from tests.gateway.support import UPSTREAM, gateway_of, table, text, tools
from tests.support.wire import ERAS

PROSE = "".join(f"Line {number} of the log, with 世界 in it.\n" for number in range(1500))


class Order(BaseModel):
    id: int
    note: str


class Orders(BaseModel):
    total: int
    orders: list[Order]


def shop(**options):
    mcp = Server("shop", **options)

    @mcp.tool(annotations={"readOnlyHint": True})
    async def orders(count: int) -> Orders:
        made = [
            Order(id=n, note=f"Order {n} goes to the shop at the corner of the street.") for n in range(count)
        ]
        return Orders(total=count, orders=made)

    @mcp.tool
    async def log():
        return [PROSE, Image(b"\x89PNG", format="png")]

    mcp.add_resource(lambda: PROSE, "shop://log", name="whole_log", mirror=True)
    return mcp


def mounted():
    mcp = Server("outer")
    mcp.mount(shop(middleware=[ResultBudget(2000)]))
    return mcp


WAYS = {
    "middleware": lambda: shop(middleware=[ResultBudget(2000)]),
    "mounted": mounted,
    "gateway": lambda: proxy(shop(), result_tokens=2000, mirror=True, uri_prefix="s"),
    "deferred": lambda: proxy(shop(), result_tokens=2000, mirror=True, defer=True),
}


@pytest.fixture(params=[(way, era) for way in WAYS for era in ERAS], ids=" ".join)
async def client(request):
    way, version = request.param
    async with Client(WAYS[way](), version=version) as client:
        client.way = way
        yield client


async def call(client, name, **arguments):
    if client.way == "deferred":
        name, arguments = "call_write_tool", {"name": name, "arguments": arguments}
    return await client.call_tool(name, arguments)


async def read_on(client, uri):
    page = (await call(client, "read_resource", uri=uri)).content[0].text
    assert count_tokens(page) <= 2000
    return page


def next_page(page):
    return (found := re.search(r"For more, read (\S+) with", page.partition("\n")[0])) and found[1]


async def test_any_field_of_a_huge_result_is_one_call_away(client):
    assert (await call(client, "orders", count=2)).structured_content["total"] == 2
    assert all("outputSchema" not in tool for tool in (await tools(client)).values())
    result = await call(client, "orders", count=10_000)
    assert "structuredContent" not in result
    start, link = result.content
    assert count_tokens(start.text + json.dumps(link)) < 2000
    assert re.search(r"about 2\d\d,\d\d\d tokens", start.text)
    assert json.loads(start.text.partition("\n")[2])["total"] == 10_000
    for path in ("/orders/9876/id", "$.orders[9876].id", "orders.9876.id"):
        assert await read_on(client, f"{link.uri}?path={path}") == "9876"
    page = await read_on(client, f"{link.uri}?path=/orders&start=5000")
    assert json.loads(page.partition("\n")[2])[0]["id"] == 5000
    assert 'It has: ["total","orders"]' in await read_on(client, f"{link.uri}?path=/order")


async def test_the_pages_of_a_text_add_up_to_it(client):
    start, _, image = (await call(client, "log")).content
    pages = [start.text]
    while uri := next_page(pages[-1]):
        pages.append(await read_on(client, uri))
    assert ("".join(page.partition("\n")[2] for page in pages), image.type) == (PROSE, "image")


async def test_the_mirror_is_held_to_the_budget_but_the_application_is_not(client):
    uri = "s+shop://log" if client.way == "gateway" else "shop://log"
    assert "Line" in await read_on(client, next_page(await read_on(client, uri)))
    assert (await client.read_resource(uri)).contents[0].text == PROSE


async def test_only_its_caller_reads_it_on_any_worker_until_it_expires(redis_url):
    first, second = (shop(middleware=[ResultBudget(500, ttl=600)], state=redis_url) for _ in range(2))
    async with Client(first, as_caller=Caller("ann")) as ann:
        uri = (await ann.call_tool("log")).content[1].uri
    async with Client(second, as_caller=Caller("ann")) as ann, Client(second, as_caller=Caller("bob")) as bob:
        assert "Line 0" in (await ann.read_resource(uri)).contents[0].text
        with pytest.raises(ProtocolError, match="no such result"):
            await bob.read_resource(uri)
    async with Client(shop(middleware=[ResultBudget(500, ttl=1e-9)])) as client:
        with pytest.raises(ProtocolError, match="may have expired"):
            await client.read_resource((await client.call_tool("log")).content[1].uri)


async def test_with_the_store_down_the_call_still_gives_its_start():
    class Down(MemoryState):
        async def put(self, *arguments):
            raise StateUnavailable("Down.")

    async with Client(shop(middleware=[ResultBudget(500)], state=Down())) as client:
        result = await client.call_tool("log")
    assert not result.is_error
    assert "could not be kept" in result.content[0].text and "Line 0" in result.content[0].text


async def test_the_files_budget_is_the_default_of_each_server(tmp_path):
    servers = table("a", UPSTREAM), table("b", UPSTREAM, "result_tokens = 5000")
    servers += (table("c", UPSTREAM, "result_tokens = 5000", "tools.search_issues.result_tokens = 500"),)
    async with Client(gateway_of(tmp_path, "result_tokens = 300", *servers)) as client:
        found = [await text(client, f"{name}_search_issues", query="word " * 1000) for name in "abc"]
    assert ["An excerpt" in each for each in found] == [True, False, True]


VALUES = st.recursive(
    st.none() | st.integers(0, 999) | st.text("ab", max_size=300),
    lambda inner: (
        st.lists(inner, max_size=30) | st.dictionaries(st.text("xyz", max_size=9), inner, max_size=30)
    ),
    max_leaves=200,
)


@given(VALUES, st.integers(100, 2000))
def test_a_cut_value_keeps_near_its_room_and_says_that_it_is_cut(value, room):
    shown = cut(value, room)
    assert len(as_text(shown)) <= 2 * room
    assert shown == value or "…" in as_text(shown)


@pytest.mark.parametrize("path", ["/$defs/a~1b/0", "#/$defs/a~1b/0", "$defs/a~1b/0", "$.$defs['a/b'][0]"])
def test_paths(path):
    assert read_path(path) == ["$defs", "a/b", "0"]
