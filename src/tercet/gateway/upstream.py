"""Another MCP server, as a provider of entries that forward to it."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from functools import partial
from os import urandom
from typing import Any

from tercet import Entry, ProtocolError, Provider, Request, ResourceEntry, UnlistedEntry
from tercet.client import LISTS, Client, ClientError, ManagedConnection, NotConnected
from tercet.gateway.entries import addressed, entry_of, scheme_of
from tercet.gateway.forwarding import QUESTIONS, RECONNECT_SECONDS, forward, log, unavailable
from tercet.protocol import Json, TooBusy, present

_REFRESH_SECONDS = 1  # How long a listing waits for a fresh first page.
_MOST_LINKS = 10_000


class Upstream(Provider):
    """It is also the `Source` of its resources."""

    def __init__(
        self,
        name: str,
        client: Callable[..., Client],
        *,
        wait: float,
        timeout: float | None,
        exclusive: bool,
        share: float = 1,
    ) -> None:
        """
        Args:
            client: Makes a client that is not yet connected, given further options of `Client`.
            wait: Seconds for which the start of serving waits for the upstream.
            timeout: Seconds for which a call waits for its result.
            exclusive: Send a handshake server on stdio one call at a time.
            share: The part of the limit on calls that it may fill, so that a slow one leaves room for others.
        """
        self.name, self.known = name, False
        self.instructions: str | None = None
        options = {"capabilities": QUESTIONS, "log_level": "debug", "on_stderr": _show_stderr}
        self._connection = ManagedConnection(partial(client, **options), on_change=self._on_change)
        self._wait, self._timeout, self._exclusive = wait, timeout, exclusive
        self._share, self._in_flight = share, 0
        self._listed: dict[str, tuple[Any, list[Entry]]] = {}  # By method.
        self._links: dict[str, None] = {}
        self._schemes: set[str] = set()
        self._loose: tuple[str, ...] = ()  # The fixed starts of templates that cannot be matched here.
        self._reported: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._refreshing = False
        self._has_resources = True
        self._rest = UnlistedEntry(
            definition={"name": name, "uriTemplate": f"unlisted:{urandom(8).hex()}"},
            run=self._read_unlisted,
            lister=self._later_pages,
            interactive=True,
            source=self,
        )

    def entries(self) -> Iterator[Entry]:
        if self._has_resources:
            yield self._rest
        for _, entries in self._listed.values():
            yield from entries

    def running(self) -> AbstractAsyncContextManager[object]:
        return self._connection

    async def started(self) -> None:
        if not await self._connection.attempted(self._wait):
            log.warning("The server %s has not answered yet. Its entries appear when it does.", self.name)

    async def refresh(self) -> None:
        """Whoever finds an earlier refresh still running does not wait for it again."""
        if not self._refreshing:
            self._refreshing = True
            await asyncio.wait([self._spawn(self._relist())], timeout=_REFRESH_SECONDS)

    def claim(self, uri: str) -> int:
        if uri in self._links:
            return 3
        return 2 if uri.startswith(self._loose) else int(scheme_of(uri) in self._schemes)

    async def follow(self, uri: str, ready: Callable[[], None], changed: Callable[[], None]) -> None:
        missed = self._connection.client is None
        if missed:
            ready()
        while True:
            client = await self._connection.ready()
            try:
                async with client.listen(uri) as listener:
                    ready()
                    if missed:
                        changed()
                    async for _ in listener:
                        changed()
            except ProtocolError:  # A refusal stands for as long as the connection does.
                ready()
                await client.wait_closed()
            except ClientError:
                ready()
            missed = True
            await asyncio.sleep(_REFRESH_SECONDS)

    async def _forward(self, request: Request) -> Json:
        if self._in_flight >= self._share * request.server.limits.calls:
            raise TooBusy(
                f"The server {self.name} has {self._in_flight} calls in flight, which is its limit."
            )
        self._in_flight += 1
        try:
            result = await forward(self.name, self._connection, request, self._timeout, self._exclusive)
        finally:
            self._in_flight -= 1
        for part in addressed(result):
            self._links[part["uri"]] = None
            if len(self._links) > _MOST_LINKS:
                del self._links[next(iter(self._links))]
        if request.method == "resources/read":
            return {"ttlMs": 0, "cacheScope": "private", **result}
        return result

    async def _read_unlisted(self, request: Request) -> Json:
        """Where it is asked only in case, a server that is down must not hold up the next in turn."""
        if not self.claim(request.params["uri"]):
            try:
                await self._connection.ready(_REFRESH_SECONDS)
            except NotConnected:
                raise unavailable(self.name) from None
        return await self._forward(request)

    async def _later_pages(self, request: Request) -> Json:
        """The first page is among the entries, so that no upstream holds up another's first page."""
        if request.params.get("cursor") is None:
            return present(resources=[], nextCursor=self._connection.client and self._connection.next_cursor)
        return await self._forward(request)

    async def _relist(self) -> None:
        try:
            await self._connection.relist("resources/list")
        finally:
            self._refreshing = False

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _on_change(self, families: frozenset[str]) -> None:
        connection = self._connection
        problems = {f"failed to answer {each}: {str(error)!r}" for each, error in connection.refusals.items()}
        if connection.client is None:
            problems = {f"is down, and will be tried again: {str(connection.failure)!r}"}
        else:
            self._adopt(connection.client)
            if families == {"resources"} and connection.next_cursor and not self._refreshing:
                self._spawn(self.notify_resource_list_changed(local=True))  # A later page may have changed.
        for problem in problems - self._reported:
            log.warning("The server %s %s", self.name, problem)
        self._reported = problems

    def _adopt(self, client: Client) -> None:
        completes = "completions" in client.server_capabilities or client.version == "2024-11-05"
        before = self.known, self._has_resources, dict(self._listed)
        for method, (field, _) in LISTS.items():
            items = self._connection.catalog[field]
            if self._listed.get(method, (None,))[0] != (items, completes):
                self._listed[method] = (items, completes), self._entries_of(method, items, completes)
        resources = [each for each in self.entries() if type(each) is ResourceEntry]
        self.instructions, self.known = client.instructions, True
        self._has_resources = bool(resources) or "resources" in client.server_capabilities
        if before != (self.known, self._has_resources, self._listed):
            self._schemes = {scheme_of(each.address) for each in resources}
            loose = [each for each in resources if not each.template and "uri" not in each.definition]
            self._loose = tuple(each.address.partition("{")[0] for each in loose)
            self.changed()

    def _entries_of(self, method: str, items: list[Json], completes: bool) -> list[Entry]:
        entries: dict[str, Entry] = {}
        for item in items:
            try:
                entry = entry_of(method, dict(item), self._forward, completes, self)
            except ValueError as error:
                log.warning("%r of the server %s is left out: %s", item.get("name"), self.name, error)
                continue
            timeout = self._timeout and self._timeout + RECONNECT_SECONDS
            entries.setdefault(entry.key, replace(entry, timeout=timeout) if timeout else entry)
        return list(entries.values())


def _show_stderr(text: str) -> None:
    """Hosts keep a server's stderr as its log. Control characters are dropped, for a terminal's sake."""
    sys.stderr.write("".join(each for each in text if each.isprintable() or each in "\n\t"))
