"""One client on a stream of lines: stdio, or a `Client` in the same process."""

import asyncio
from collections.abc import Awaitable, Callable
from os import urandom
from typing import Any

from tercet.core.peers import Caller
from tercet.core.request import Request
from tercet.core.timers import spawn
from tercet.protocol.wire import GLIMPSE_BYTES, Json, Refused, decode, encode, glimpse_id, too_large
from tercet.transport.edge import Edge, refuse
from tercet.transport.link import Handshake, Link


class Connection(Link):
    def __init__(
        self, edge: Edge, write: Callable[[bytes], object], caller: Caller | None = None, token: str = ""
    ) -> None:
        self.caller, self.trusted = caller, caller is None
        self._token = token
        self.scope = urandom(16).hex()
        # Notices wait while this is clear, so that a client that stops reading costs no memory.
        self.writable = asyncio.Event()
        self.writable.set()
        self.tasks: set[asyncio.Task[Any]] = set()
        self._edge = edge
        self._write = write
        self._loop = edge.runtime.loop
        self._limits = edge.runtime.limits
        self._partial = bytearray()
        self._overflowed = False
        self._notices: asyncio.Task[None] | None = None

    @property
    def bearer_token(self) -> str:
        return self._token

    def receive(self, data: bytes) -> None:
        *lines, rest = data.split(b"\n")
        for line in lines:
            if self._partial:
                self._hold(line)
                line = bytes(self._partial)
                self._partial.clear()
            if self._overflowed or len(line) > self._limits.message_bytes:
                self._overflowed = False
                self._refuse(too_large(self._limits.message_bytes, glimpse_id(line)))
            elif line and not line.isspace():
                self.tasks.add(self._loop.create_task(self._serve(line)))
        if rest:
            self._hold(rest)

    def _hold(self, part: bytes) -> None:
        self._partial += part
        if len(self._partial) > self._limits.message_bytes:
            self._overflowed = True
            del self._partial[GLIMPSE_BYTES:-GLIMPSE_BYTES]  # Its ends may still tell its id.

    async def _serve(self, line: bytes) -> None:
        try:
            if reply := await self._edge.answer(decode(line, self._limits.nesting), self):
                self._write(reply + b"\n")
        except Refused as error:
            self._refuse(error)
        finally:
            self.tasks.discard(asyncio.current_task(self._loop))

    def reply_from_new_task(self, request: Request, result: Awaitable[Json]) -> asyncio.Task[None]:
        async def reply() -> None:
            if body := await self._edge.reply_later(request, self, result):
                self._write(body + b"\n")

        self.tasks.add(task := spawn(reply()))
        task.add_done_callback(self.tasks.discard)
        return task

    def _refuse(self, error: Refused) -> None:
        self._write(refuse(error, self, error.id) + b"\n")

    def initialized(self, handshake: Handshake) -> None:
        self.handshake, self.session = handshake, self.scope
        if self._notices is None:
            self._notices = spawn(self._edge.stream_notices(self))

    async def send(self, message: Json) -> None:
        await self.writable.wait()
        self._write(encode(message) + b"\n")

    async def close(self) -> None:
        """Cancel whatever is still running for this client."""
        tasks = [*self.tasks, *([self._notices] if self._notices else [])]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=1)
