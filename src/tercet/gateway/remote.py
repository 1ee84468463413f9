"""A `Server` whose catalog is another server's, kept up to date."""

import asyncio
import sys
from collections.abc import Callable
from functools import partial
from os import urandom
from typing import Any

from tercet.client import LISTS, Client, ClientError, ManagedConnection, NotConnected
from tercet.core.catalog import Entry, Kind, Unlisted
from tercet.core.request import Request
from tercet.core.subscriptions import KINDS
from tercet.core.timers import spawn
from tercet.gateway.entries import addressed, entry_of, scheme_of
from tercet.gateway.forwarding import QUESTIONS, RECONNECT_SECONDS, forward, log, unavailable
from tercet.protocol.content import present
from tercet.protocol.errors import ProtocolError, TooBusy
from tercet.protocol.wire import Json
from tercet.server.server import Server

_REFRESH_SECONDS = 1  # How long a listing waits for a fresh first page.
_MOST_LINKS = 10_000


class Remote(Server):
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
        super().__init__(name, lifespan=lambda: self._upstream)
        options = {"capabilities": QUESTIONS, "log_level": "debug", "on_stderr": _show_stderr}
        self._upstream = ManagedConnection(partial(client, **options), on_change=self._on_change)
        self._reported: set[str] = set()
        self._wait, self._timeout, self._exclusive = wait, timeout, exclusive
        self._share, self._in_flight = share, 0
        self._listed: dict[str, tuple[Any, list[Entry]]] = {}  # By method.
        self._links: dict[str, None] = {}
        self._schemes: set[str] = set()
        self._loose: tuple[str, ...] = ()  # The fixed starts of templates that cannot be matched here.
        self._refreshing: asyncio.Task[None] | None = None
        self.known = False
        self._rest = Unlisted(
            definition={"name": name, "uriTemplate": f"unlisted:{urandom(8).hex()}"},
            run=self._read_unlisted,
            lister=self._later_pages,
            interactive=True,
            source=self,
        )
        self.catalog.add(self._rest)

    async def started(self) -> None:
        if not await self._upstream.attempted(self._wait):
            log.warning("The server %s has not answered yet. Its entries appear when it does.", self.name)

    async def refresh(self) -> None:
        """Whoever finds an earlier refresh still running does not wait for it again."""
        if not self._is_refreshing:
            self._refreshing = spawn(self._upstream.relist("resources/list"))
            await asyncio.wait([self._refreshing], timeout=_REFRESH_SECONDS)

    def claim(self, uri: str) -> int:
        if uri in self._links:
            return 3
        return 2 if uri.startswith(self._loose) else int(scheme_of(uri) in self._schemes)

    async def follow(self, uri: str, ready: Callable[[], None], changed: Callable[[], None]) -> None:
        missed = self._upstream.client is None
        if missed:
            ready()
        while True:
            client = await self._upstream.ready()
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
        assert request.call is not None
        if self._in_flight >= self._share * request.call.runtime.limits.calls:
            raise TooBusy(
                f"The server {self.name} has {self._in_flight} calls in flight, which is its limit."
            )
        self._in_flight += 1
        try:
            result = await forward(self.name, self._upstream, request, self._timeout, self._exclusive)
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
        if self._upstream.client is None and not self.claim(request.params["uri"]):
            try:
                await self._upstream.ready(_REFRESH_SECONDS)
            except NotConnected:
                raise unavailable(self.name) from None
        return await self._forward(request)

    async def _later_pages(self, request: Request) -> Json:
        """The first page is in the catalog, so that no upstream holds up another's first page."""
        if request.params.get("cursor") is None:
            return present(
                resources=[], nextCursor=self._upstream.next_cursor if self._upstream.client else None
            )
        return await self._forward(request)

    def _on_change(self, families: frozenset[str]) -> None:
        upstream = self._upstream
        problems = {
            f"failed to answer {method}: {str(error)!r}" for method, error in upstream.refusals.items()
        }
        if upstream.client is None:
            problems = {f"is down, and will be tried again: {str(upstream.failure)!r}"}
        else:
            for method, (field, _) in LISTS.items():
                if _kind(method) in families:
                    self._update(method, [dict(each) for each in upstream.catalog[field]], upstream.client)
            self._adopt(upstream.client)
            if (
                len(families) == 1
                and "resources" in families
                and upstream.next_cursor
                and not self._is_refreshing
            ):
                spawn(self.notify_resource_list_changed())
        for problem in problems - self._reported:
            log.warning("The server %s %s", self.name, problem)
        self._reported = problems

    @property
    def _is_refreshing(self) -> bool:
        return self._refreshing is not None and not self._refreshing.done()

    def _adopt(self, client: Client) -> None:
        self.instructions, self.known = client.instructions, True
        wanted, held = "resources" in client.server_capabilities, self._rest.key in self.catalog.resources
        if wanted and not held:
            self.catalog.add(self._rest)
        elif held and not wanted:
            self.catalog.remove("resources", self._rest.key)

    def _update(self, method: str, items: list[Json], client: Client) -> None:
        completes = "completions" in client.server_capabilities or client.version == "2024-11-05"
        before, old = self._listed.get(method, (None, []))
        if before == (items, completes):
            return
        for entry in old:
            self.catalog.remove(entry.kind, entry.key)
        entries: list[Entry] = []
        self._listed[method] = (items, completes), entries
        for item in items:
            try:
                entry = entry_of(method, item, self._forward, completes, self)
                entry.timeout = self._timeout and self._timeout + RECONNECT_SECONDS
                if entry.key not in self.catalog.of(entry.kind):
                    entries.append(entry)
                    self.catalog.add(entry)
            except ValueError as error:
                log.warning("%r of the server %s is left out: %s", item.get("name"), self.name, error)
        if _kind(method) == "resources":
            self._learn_claims()

    def _learn_claims(self) -> None:
        listed = [each for each in self.catalog.resources.values() if each is not self._rest]
        self._schemes = {scheme_of(each.address) for each in listed}
        unmatched = [each.address for each in listed if not each.template and "uri" not in each.definition]
        self._loose = tuple(address.partition("{")[0] for address in unmatched)


def _kind(method: str) -> Kind:
    return next(kind for kind in KINDS if method.startswith(kind))


def _show_stderr(text: str) -> None:
    """Hosts keep a server's stderr as its log. Control characters are dropped, for a terminal's sake."""
    sys.stderr.write("".join(each for each in text if each.isprintable() or each in "\n\t"))
