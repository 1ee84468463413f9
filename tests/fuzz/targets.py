"""Each target takes any bytes, and raises only if Tercet mishandles them."""

import asyncio
import json
import logging
from base64 import urlsafe_b64encode
from binascii import crc32
from contextlib import suppress
from functools import cache

from tercet.core.cursors import read_cursor, write_cursor
from tercet.protocol.errors import INTERNAL_ERROR, ProtocolError
from tercet.protocol.headers import decode_value, encode_value
from tercet.protocol.templates import UriTemplate
from tercet.protocol.versions import WITH_BATCHES
from tercet.protocol.wire import Refused, decode, encode, id_of, request
from tercet.transport.sessions import read_session_id
from tests.fuzz.seeds import WORDS
from tests.fuzz.server import mcp

HEADERS = [b"accept", b"host", b"origin", b"mcp-session-id", b"mcp-protocol-version", b"mcp-method"]
HEADERS += [b"mcp-name", b"mcp-param-region", b"mcp-param-shard"]
_TURNS = 50  # Of the loop. A request that takes more is waiting for its client.
_GREETING = {"protocolVersion": WITH_BATCHES, "capabilities": {"elicitation": {}}}


class _Served(logging.Handler):
    """The running server. Whatever it logs as an error is a fault, since its handlers cannot fail."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.errors = []
        self.loop = asyncio.new_event_loop()
        self.app = mcp.http_app(public_url="https://mcp.example/mcp", cors_origins=["https://app.example"])
        self._lifespan = self.app.lifespan()
        self.loop.run_until_complete(self._lifespan.__aenter__())
        logging.getLogger().addHandler(self)

    def emit(self, record):
        self.errors.append(self.format(record))

    def run(self, work):
        self.loop.run_until_complete(work)
        assert not self.errors, self.errors


_served = cache(_Served)


def message(data):
    """Any line, also with one of its values swapped, gets well-formed replies."""
    line = data.replace(b"\n", b" ")
    for each in (line, *_swapped(line)):
        _served().run(_converse(each))


def headers(data):
    """Any headers get a complete response below 500, and their own parsers raise only what they declare."""
    *values, body = data.split(b"\n", len(HEADERS))
    given = [(name, value) for name, value in zip(HEADERS, values, strict=False) if value]
    for each in (body, *_swapped(body)):
        _served().run(_post(given, each))
    for value in values:
        with suppress(ValueError):
            decode_value(value)
        with suppress(Refused):
            read_session_id(b"0" * 32 + urlsafe_b64encode(value))
        text = value.decode(errors="replace")
        assert decode_value(encode_value(text).encode()) == text


def cursor(data):
    """Any cursor is read or refused, also one with a right checksum; and a written one reads back."""
    text = data.decode(errors="replace")
    for each in (text, urlsafe_b64encode(crc32(data).to_bytes(4) + data).decode()):
        with suppress(ProtocolError):
            assert [type(part) for part in read_cursor(each)] == [str, str]
        _served().run(_converse(encode(request(1, "resources/list", {"cursor": each}))))
    assert read_cursor(write_cursor(text[:9], text[9:])) == (text[:9], text[9:])


def template(data):
    """A match has all the path's variables, and only a `{+name}` takes in a slash."""
    text, _, uri = data.decode(errors="replace").partition("\n")
    try:
        parsed = UriTemplate(text)
    except ValueError:
        return
    if (values := parsed.match(uri)) is None:
        return
    assert set(parsed.path) <= values.keys() <= set(parsed.variables)
    assert all(values[name] for name in parsed.path)
    if "%" not in uri:
        address = text.partition("{?")[0]
        assert address.replace("{+", "{").format_map(values) == (
            uri.partition("?")[0] if parsed.query else uri
        )
        assert not any("/" in values[name] for name in parsed.path if f"{{{name}}}" in address)


def _swapped(data):
    """Changing bytes rarely turns valid JSON into valid JSON of another shape, so do that too."""
    with suppress(Refused):
        value, choice = decode(data), crc32(data)
        if places := list(_places(value)):
            parent, key = places[choice % len(places)]
            parent[key] = _ODD_VALUES[choice // len(places) % len(_ODD_VALUES)]
            yield encode(value)


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


_ODD_VALUES = [None, True, False, 0, -1, 1.5, 1e308, 10**30, "", [], [[]], [None], {}, {"a": {}}] * 4
_ODD_VALUES += [word.decode() for word in WORDS]


async def _converse(line):
    written = []
    async with mcp.connect(written.append) as connection:
        connection.receive(encode(request(0, "initialize", _GREETING)) + b"\n")
        await asyncio.gather(*connection.tasks)
        written.clear()
        connection.receive(line + b"\n")
        tasks = list(connection.tasks)
        ended = await _ended(tasks)
    for task in tasks:
        assert task.cancelled() or task.result() is None
    replies = [_check(each) for each in written]
    with suppress(Refused):
        sent = decode(line)
        if ended and id_of(sent) is not None and "method" in sent:
            assert [id_of(each) for each in replies if "method" not in each] == [sent["id"]], replies


async def _post(headers, body):
    async def receive():
        if unsent:
            return unsent.pop()
        return await asyncio.Future()

    async def send(event):
        events.append(event)

    unsent, events = [{"type": "http.request", "body": body}], []
    scope = {"type": "http", "method": "POST", "path": "/mcp", "server": ("127.0.0.1", 80)}
    scope["headers"] = [(b"content-type", b"application/json"), *headers]
    task = asyncio.create_task(_served().app(scope, receive, send))
    if not await _ended([task]):
        task.cancel()
        await asyncio.wait([task])
        return
    task.result()
    start, *_, last = events
    assert start["status"] < 500 and not last.get("more_body")
    if (b"content-type", b"application/json") in start["headers"]:
        _check(last["body"])


async def _ended(tasks):
    for _ in range(_TURNS):
        if all(task.done() for task in tasks):
            return True
        await asyncio.sleep(0)
    return False


def _check(data):
    parsed = json.loads(data)
    for each in parsed if isinstance(parsed, list) else [parsed]:
        assert each["jsonrpc"] == "2.0"
        assert len(each.keys() & {"result", "error", "method"}) == 1
        assert each.get("error", {}).get("code") != INTERNAL_ERROR, each
    return parsed
