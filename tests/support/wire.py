"""Raw conversations with a server, for tests that care about the exact messages."""

import asyncio
import itertools
import json
import os
import sys
from contextlib import asynccontextmanager, suppress

import httpx2

STATELESS = "2026-07-28"
HANDSHAKE = "2025-11-25"
ERAS = [STATELESS, HANDSHAKE]
ASKABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
WITH_TASKS = {**ASKABLE, "extensions": {"io.modelcontextprotocol/tasks": {}}}
YES = {"action": "accept", "content": {"confirm": True}}
PATIENCE = 30


def text_of(reply):
    return reply["result"]["content"][0]["text"]


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (await found if asyncio.iscoroutine(found := condition()) else found):
            await asyncio.sleep(0.01)


class Talk:
    """Builds messages for one version, and sorts what comes back into replies and everything else."""

    def __init__(self, version, capabilities):
        self.version, self.capabilities = version, capabilities
        self.inbox = asyncio.Queue()
        self._ids = itertools.count(1)
        self._replies = {}

    def message(self, method, params=None, **meta):
        if self.version == STATELESS:
            meta["io.modelcontextprotocol/protocolVersion"] = STATELESS
            meta.setdefault("io.modelcontextprotocol/clientCapabilities", self.capabilities)
        params = {**(params or {}), **({"_meta": meta} if meta else {})}
        return {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}

    async def start(self, method, params=None, **meta):
        """Send a request, and give the future of its reply."""
        message = self.message(method, params, **meta)
        reply = self._replies[message["id"]] = asyncio.get_running_loop().create_future()
        reply.id = message["id"]
        await self.send(message)
        return reply

    async def request(self, method, params=None, **meta):
        return await asyncio.wait_for(await self.start(method, params, **meta), PATIENCE)

    async def call(self, name, /, **arguments):
        return await self.request("tools/call", {"name": name, "arguments": arguments})

    async def read(self, uri):
        return await self.request("resources/read", {"uri": uri})

    async def answering(self, method, params, answer):
        """Make a request, giving `answer(question)` to each question in this version's way."""
        reply = await self.start(method, params)
        if self.version == STATELESS:
            while "requestState" in (result := (await asyncio.wait_for(reply, PATIENCE)).get("result", {})):
                answers = {key: answer(question) for key, question in result["inputRequests"].items()}
                again = {**params, "requestState": result["requestState"], "inputResponses": answers}
                reply = await self.start(method, again)
            return await reply

        async def respond():
            while message := await self.inbox.get():
                if "id" in message:
                    await self.send({"jsonrpc": "2.0", "id": message["id"], "result": answer(message)})

        responding = asyncio.create_task(respond())
        try:
            return await asyncio.wait_for(reply, PATIENCE)
        finally:
            responding.cancel()

    async def cancel(self, reply):
        params = {"requestId": reply.id}
        await self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    async def follow(self, *uris):
        if self.version != STATELESS:
            for uri in uris:
                assert (await self.request("resources/subscribe", {"uri": uri}))["result"] == {}
            return None
        wanted = {"resourceSubscriptions": uris, "toolsListChanged": True}
        ending = await self.start("subscriptions/listen", {"notifications": wanted})
        await self.next("notifications/subscriptions/acknowledged")
        return ending

    async def next(self, method=None):
        async with asyncio.timeout(PATIENCE):
            while True:
                message = await self.inbox.get()
                if method is None or message.get("method") == method:
                    return message

    async def greet(self):
        if self.version != STATELESS:
            client = {"name": "test", "version": "1"}
            hello = {"protocolVersion": self.version, "capabilities": self.capabilities, "clientInfo": client}
            self.welcome = await self.request("initialize", hello)
            await self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})

    def received(self, data):
        message = json.loads(data)
        is_reply = isinstance(message, dict) and "method" not in message
        if is_reply and (reply := self._replies.pop(message["id"], None)):
            reply.done() or reply.set_result(message)
        else:
            self.inbox.put_nowait(message)


class Lines(Talk):
    async def send(self, message):
        self.write(json.dumps(message).encode() + b"\n")


@asynccontextmanager
async def in_process(server, version=STATELESS, capabilities=ASKABLE, caller=None):
    def received(data):
        for line in data.splitlines():
            talk.received(line)

    talk = Lines(version, capabilities)
    async with server.connect(received, caller) as connection:
        talk.write, talk.connection = connection.receive, connection
        await talk.greet()
        yield talk


@asynccontextmanager
async def over_stdio(*arguments, version=STATELESS, capabilities=ASKABLE, env=None):
    """Runs Python with these arguments. `talk.stderr` is a future of all that it writes there."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    environment = {**os.environ, **(env or {})}
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, **pipes, env=environment, limit=2**26
    )
    talk = Lines(version, capabilities)
    talk.process, talk.write = process, process.stdin.write
    talk.stderr = asyncio.create_task(process.stderr.read())

    async def read():
        async for line in process.stdout:
            talk.received(line)

    reading = asyncio.create_task(read())
    try:
        await talk.greet()
        yield talk
        process.stdin.close()
        await asyncio.wait_for(asyncio.gather(process.wait(), reading), PATIENCE)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


class Http(Talk):
    """Takes turns among `urls`, as a load balancer would."""

    def __init__(self, http, urls, version, capabilities):
        super().__init__(version, capabilities)
        self.http, self.urls = http, itertools.cycle(urls)
        self.session = None
        self.responses, self.exchanges = {}, {}

    def headers(self, message):
        headers = {"accept": "application/json, text/event-stream", "mcp-protocol-version": self.version}
        if self.version == STATELESS:
            params = message["params"]
            name = params.get("name") or params.get("uri") or params.get("taskId")
            headers |= {"mcp-method": message["method"], **({"mcp-name": name} if name else {})}
        return headers | ({"mcp-session-id": self.session} if self.session else {})

    async def post(self, message, **headers):
        """One plain exchange. A header given as None is left out."""
        given = self.headers(message) | {name.replace("_", "-"): value for name, value in headers.items()}
        kept = {name: value for name, value in given.items() if value is not None}
        return await self.http.post(next(self.urls), json=message, headers=kept)

    async def send(self, message):
        if "id" in message and "method" in message:
            self.exchanges[message["id"]] = asyncio.create_task(self._exchange(message, next(self.urls)))
        else:
            assert (await self.post(message)).status_code == 202

    async def cancel(self, reply):
        if self.version == STATELESS:
            self.exchanges[reply.id].cancel()
        else:
            await super().cancel(reply)

    async def follow(self, *uris):
        if self.version != STATELESS:
            await self.open_stream()
        return await super().follow(*uris)

    async def open_stream(self):
        request = self.http.build_request("GET", next(self.urls), headers=self.headers({}))
        response = await self.http.send(request, stream=True)
        assert response.status_code == 200
        self.stream = self.exchanges[object()] = asyncio.create_task(self._read(response))

    async def _exchange(self, message, url):
        request = self.http.build_request("POST", url, json=message, headers=self.headers(message))
        self.last = self.responses[message["id"]] = response = await self.http.send(request, stream=True)
        self.session = response.headers.get("mcp-session-id", self.session)
        if response.status_code == 401:
            self.received(json.dumps({**json.loads(await response.aread()), "id": message["id"]}))
        else:
            await self._read(response)

    async def _read(self, response):
        try:
            if response.headers.get("content-type") == "application/json":
                return self.received(await response.aread())
            async for line in response.aiter_lines():
                if line.startswith("data: "):
                    self.received(line[6:])
        finally:
            await response.aclose()


@asynccontextmanager
async def over_http(*urls, version=STATELESS, capabilities=ASKABLE, token=None):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    limits = httpx2.Limits(max_connections=None)
    async with httpx2.AsyncClient(headers=headers, timeout=PATIENCE, limits=limits, verify=False) as http:
        talk = Http(http, urls, version, capabilities)
        try:
            await talk.greet()
            yield talk
        finally:
            for exchange in talk.exchanges.values():
                exchange.cancel()
            await asyncio.gather(*talk.exchanges.values(), return_exceptions=True)
