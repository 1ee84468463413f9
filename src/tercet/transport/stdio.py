"""Serving one client on stdin and stdout."""

import asyncio
from contextlib import AbstractAsyncContextManager

from tercet.transport.browser import has_desktop
from tercet.transport.browser.desktop import Desktop
from tercet.transport.connection import Connection
from tercet.transport.edge import Edge
from tercet.transport.pipes import open_pipes
from tercet.transport.process import on_stop_signal


async def serve_stdio(running: AbstractAsyncContextManager[Edge], *, asks_in_browser: bool) -> None:
    ended = asyncio.Event()
    pipes = open_pipes(ended.set)
    with on_stop_signal(lambda _: ended.set(), chain=False):
        async with running as edge:
            connection = Connection(edge, pipes.write)
            if asks_in_browser and has_desktop():
                connection.desktop = Desktop(edge.runtime)
            await pipes.start(connection.receive, connection.writable)
            await ended.wait()
            connection.receive(b"\n")  # The last line may lack its end.
            await asyncio.sleep(0)  # Let the requests that were accepted begin.
            edge.drain()
            loop = asyncio.get_running_loop()
            deadline = loop.time() + edge.runtime.limits.grace_seconds + 1
            while (connection.tasks or pipes.backlog) and loop.time() < deadline:
                await asyncio.sleep(0.005)
            await connection.close()
            if connection.desktop:
                connection.desktop.close()
