"""The HTTP+SSE transport of 2024. Real servers of that kind are in test_peers.py."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet import Client, ClientError
from tercet.client import ClientTimeout, HttpError
from tercet.client.framing import EventParser
from tests.client.support import http_mock

EVENTS = {"Content-Type": "text/event-stream"}
LINE = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), max_size=8)


@given(
    st.lists(st.lists(LINE, min_size=1, max_size=3)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 40),
)
def test_events_survive_any_chunking(events, newline, size):
    sent = "\ufeff"
    for number, lines in enumerate(events):
        sent += newline.join([f"id:{number}", ": note", *(f"data: {line}" for line in lines), "x", "", ""])
    data, parser = sent.encode(), EventParser()
    found = [
        event for start in range(0, len(data), size) for event in parser.feed(data[start : start + size])
    ]
    assert [(int(event.id), event.data.decode().split("\n")) for event in found] == list(enumerate(events))


async def test_messages_go_to_no_other_origin():
    seen = []
    async with (
        http_mock(lambda *request: seen.append(request)) as elsewhere,
        http_mock(lambda *_: (200, EVENTS, f"event: endpoint\ndata: {elsewhere}/in?key=1\n\n")) as url,
    ):
        with pytest.raises(ClientError, match=f"another origin: {elsewhere}/in$"):
            await Client(url, transport="sse", token="secret").__aenter__()
    assert seen == []


@pytest.mark.parametrize(("on_get", "status"), [(404, 405), (401, 401)])
async def test_a_failed_fallback_reports_the_more_telling_status(on_get, status):
    async with http_mock(lambda verb, *_: (on_get if verb == "GET" else 405, {}, "")) as url:
        with pytest.raises(HttpError) as caught:
            await Client(url).__aenter__()
    assert caught.value.status == status


async def test_a_stream_that_names_no_url_times_out():
    async def stay_silent(reader, writer):
        await reader.read()
        writer.close()

    async with await asyncio.start_server(stay_silent, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(ClientTimeout, match="named no URL"):
            await Client(url, transport="sse", timeout=0.1).__aenter__()
