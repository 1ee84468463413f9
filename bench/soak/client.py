"""A client that is quick enough for a million requests, and hides no failure behind a retry."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager, suppress

from msgspec.json import decode, encode

from bench.harness.processes import Failed
from bench.soak.fleet import TOKEN
from tests.support.wire import STATELESS, WITH_TASKS, Http

HANG_SECONDS = 45
LOST = "The connection was lost."


class Declined(Exception):
    """A call ended in an error. Under a fault that is allowed, which a wrong reply never is."""


def expect(what, found, wanted):
    if found != wanted:
        raise Failed(f"{what}: wanted {wanted!r:.300}, and got {found!r:.300}")


@asynccontextmanager
async def promptly(what, seconds=HANG_SECONDS):
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Failed(f"{what}: nothing after {seconds} seconds") from None


async def eventually(what, condition):
    async with promptly(what):
        while not condition():
            await asyncio.sleep(0.02)


async def _unexpected(message):
    raise Failed(f"an unexpected message: {message!r:.300}")


class Client(Http):
    def __init__(self, port, version, token=TOKEN):
        super().__init__(None, [], version, WITH_TASKS)
        self.port, self.token = port, token
        self.status = None  # Of the latest response.
        self.requests = 0
        self._idle = []

    async def request(self, method, params=None, on_message=_unexpected, **meta):
        """The result. `on_message` is given whatever comes ahead of it."""
        message = self.message(method, params, **meta)
        reply = await self.exchange(message, on_message)
        if reply is None:
            raise Declined(LOST)
        if "error" in reply:
            raise Declined(reply["error"]["message"])
        expect("the reply's id", reply["id"], message["id"])
        if reply["result"].get("isError"):
            raise Declined(reply["result"]["content"][0]["text"])
        return reply["result"]

    async def send(self, message):
        if refusal := await self.exchange(message):
            raise Declined(refusal["error"]["message"])

    async def exchange(self, message, on_message=_unexpected, on_open=lambda: None):
        """POST a message or, with None, GET the session's stream. Gives the reply, if there is one."""
        self.requests += 1
        reader, writer = connection = await self._connection()
        try:
            writer.write(self.frame(message))
            start, *head = (await reader.readuntil(b"\r\n\r\n")).decode().split("\r\n")[:-2]
            self.status = int(start.split()[1])
            fields = {name.lower(): value for name, value in (line.split(": ", 1) for line in head)}
            self.session = fields.get("mcp-session-id", self.session)
            if "content-length" in fields:
                body = await reader.readexactly(int(fields["content-length"]))
                reply = decode(body) if body else None
            else:
                on_open()
                reply = await _read_events(reader, on_message)
        except BaseException as error:
            writer.close()
            if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
                raise Declined(LOST) from None
            raise
        if fields.get("connection") == "close":
            writer.close()
        else:
            self._idle.append(connection)
        return reply

    def close(self):
        while self._idle:
            self._idle.pop()[1].close()

    async def _connection(self):
        while self._idle:
            reader, writer = self._idle.pop()
            if not reader.at_eof():
                return reader, writer
            writer.close()
        return await asyncio.open_connection("127.0.0.1", self.port)

    def frame(self, message):
        body = encode(message) if message else b""
        fields = "".join([f"{name}: {value}\r\n" for name, value in self.headers(message).items()])
        return (
            f"{'POST' if message else 'GET'} /mcp HTTP/1.1\r\nhost: 127.0.0.1:{self.port}\r\n{fields}"
            f"authorization: Bearer {self.token}\r\ncontent-type: application/json\r\n"
            f"content-length: {len(body)}\r\n\r\n"
        ).encode() + body


async def _read_events(reader, on_message):
    reply, unread = None, b""
    while size := int(await reader.readuntil(b"\r\n"), 16):
        *events, unread = (unread + (await reader.readexactly(size + 2))[:-2]).split(b"\n\n")
        for message in (decode(event[6:]) for event in events if event.startswith(b"data: ")):
            if "method" in message:
                await on_message(message)
            else:
                expect("replies before the last", reply, None)
                reply = message
    await reader.readexactly(2)
    return reply


@asynccontextmanager
async def connected(port, version, token=TOKEN):
    client = Client(port, version, token)
    try:
        async with promptly("the handshake"):
            await client.greet()
        yield client
    finally:
        client.close()


class Subscriber:
    """Counts the notices for each URI and, as hosts do, opens its stream again when it ends."""

    def __init__(self, client, uris):
        self.client, self.uris = client, uris
        self.heard = Counter()
        self.streams = 0
        self.is_open = False
        self.reading = asyncio.Event()
        self.reading.set()

    async def keep_listening(self):
        wanted = {"notifications": {"resourceSubscriptions": self.uris}}
        while True:
            with suppress(Declined):
                if self.client.version == STATELESS:
                    await self.client.request("subscriptions/listen", wanted, self._on_message)
                else:
                    await self.client.exchange(None, self._on_message, self._on_open)
            self.is_open = False
            await asyncio.sleep(0.1)

    def _on_open(self):
        self.streams += 1
        self.is_open = True

    async def _on_message(self, message):
        await self.reading.wait()
        if message["method"] == "notifications/subscriptions/acknowledged":
            self._on_open()
        elif message["method"] == "notifications/resources/updated":
            self.heard[message["params"]["uri"]] += 1


@asynccontextmanager
async def subscribed(port, version, uris):
    async with connected(port, version) as client, asyncio.TaskGroup() as group:
        subscriber = Subscriber(client, uris)
        listening = group.create_task(subscriber.keep_listening())
        await eventually("opening a stream", lambda: subscriber.is_open)
        for uri in uris if version != STATELESS else ():
            async with promptly("subscribing"):
                await client.request("resources/subscribe", {"uri": uri})
        yield subscriber
        listening.cancel()
