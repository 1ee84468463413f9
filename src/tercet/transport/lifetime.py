"""Starting and stopping the server behind the HTTP app, whether or not its host says when."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from tercet.core.failures import logger
from tercet.core.shared import Shared
from tercet.core.threads import settle
from tercet.core.timers import Overdue, spawn
from tercet.extras import SettingError
from tercet.transport.edge import Edge
from tercet.transport.exchange import Exchange
from tercet.transport.process import on_stop_signal
from tercet.transport.transfers import Receive, Send, Transfers

_LINGER_SECONDS = 0.05


class Lifetime:
    def __init__(self, running: Callable[[], AbstractAsyncContextManager[Edge]]) -> None:
        self.edge: Edge | None = None
        self._running = running
        self._serving = Shared(self._serve)
        self._unannounced: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        async with self._serving.use():
            yield

    @asynccontextmanager
    async def _serve(self) -> AsyncIterator[Edge]:
        async with self._running() as edge:
            # An ASGI server waits for open streams before it says that it is stopping, so watch the signal.
            with on_stop_signal(lambda _: edge.drain(over_http=True), chain=True):
                self.lingering: Overdue[Exchange] = Overdue(_LINGER_SECONDS, Exchange.linger)
                self.transfers = Transfers(edge.runtime.limits)
                self.edge = edge
                try:
                    yield edge
                finally:
                    self.edge = None
                    edge.drain()

    async def start_unannounced(self) -> Edge:
        """An app that mounts this one may forward no lifespan. Then the first request starts the server."""
        if self._unannounced is None or self._unannounced.done():
            self._started: asyncio.Future[Edge] = asyncio.get_running_loop().create_future()
            self._unannounced = spawn(self._run_until_signal())
        either: list[asyncio.Future[Any]] = [self._unannounced, self._started]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not self._started.done():
            await self._unannounced  # Raises what starting raised.
        return self._started.result()

    async def _run_until_signal(self) -> None:
        """Nothing will say when to clean up, so hold the stop signal back until that is done."""
        stop: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        async with self._serving.use() as edge:
            self._started.set_result(edge)
            with on_stop_signal(lambda number: settle(stop, number), chain=False):
                await stop
        signal.raise_signal(stop.result())
        await asyncio.sleep(1)  # A late request must not start the server again.

    async def follow(self, receive: Receive, send: Send) -> None:
        """ASGI's lifespan protocol."""
        phase = "startup"
        await receive()
        try:
            async with self.held():
                await send({"type": "lifespan.startup.complete"})
                phase = "shutdown"
                await receive()
        except Exception as error:
            if not isinstance(error, SettingError):
                logger.exception("The server's %s failed", phase)
            return await send({"type": f"lifespan.{phase}.failed", "message": str(error)})
        return await send({"type": "lifespan.shutdown.complete"})
