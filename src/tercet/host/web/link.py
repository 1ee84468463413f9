"""One server, kept connected, with its catalog kept fresh."""

import asyncio
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from tercet import ProtocolError
from tercet.client import LISTS, Client, ClientError, ClientTimeout, HttpError, Target, is_url
from tercet.client.listening import Backoff
from tercet.host.web.shelf import Shelf
from tercet.protocol import METHOD_NOT_FOUND, STATELESS, Json

FAMILIES = frozenset({"tools", "resources", "prompts"})
_RELOADING = "Reloading."  # What `tercet run --reload` prints, even if the new code then fails to start.
_STDERR_CHARACTERS = 1500
_QUIET_SECONDS = 0.2


class Link:
    """`state` is "connecting", "ready", "down" or "saved". `on_change` hears which of `FAMILIES` are new."""

    def __init__(
        self, target: Target, options: dict[str, Any], on_change: Callable[["Link", frozenset[str]], object]
    ) -> None:
        self.name = target.name
        self.state = "connecting"
        self.problem: str | None = None
        self.client: Client | None = None
        self.catalog: Json = {field: [] for field, _ in LISTS.values()} | (target.saved or {})
        self.shelf = Shelf(resources=self.catalog["resources"])
        self.wanted_version: str | None = options.get("version")
        self.connections = 0
        self.reloads = isinstance(target.address, str) and not is_url(target.address)
        command = [sys.executable, "-m", "tercet", "run", str(target.address), "--reload"]
        self._target = replace(target, address=command) if self.reloads else target
        self._options, self._on_change = options, on_change
        self._stale: set[str] = set()
        self._news = asyncio.Event()
        self._stderr = ""
        self._alone = asyncio.Lock()
        self._task: asyncio.Task[None] | None = None

    def connect(self, version: str | None) -> None:
        """Start afresh. None picks the newest version that the server speaks."""
        if self._target.saved is not None:
            self._become("saved", changed=FAMILIES)
            return
        if self._task:
            self._task.cancel()
        self.wanted_version, self.client = version, None
        self._become("connecting")
        self._task = asyncio.create_task(self._stay_connected())

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
        async with self._alone:
            self.client = None

    def live(self) -> Client:
        if self.state == "saved":
            raise ClientError(f"{self.name} is a saved catalog; this needs a live server.")
        if self.client is None:
            raise ClientError(f"{self.name} is not connected.")
        return self.client

    async def request(self, method: str, params: Json, **options: Any) -> Json:
        client = self.live()
        try:
            return await client.request(method, params, **options)
        except ClientError as error:
            if not isinstance(error, ClientTimeout):  # Listing again shows whether the server is gone.
                self._mark_stale(*FAMILIES)
            raise

    async def _stay_connected(self) -> None:
        async with self._alone:
            backoff = Backoff()
            while True:
                failure = await self._serve_once()
                self.client = None
                self._become("down", self._explained(failure))
                if not self._may_come_back(failure):
                    return
                await backoff.wait()

    def _may_come_back(self, failure: Exception) -> bool:
        """A command is not run again unasked, and a sign-in is not repeated."""
        refused = isinstance(failure, HttpError | ProtocolError) and failure.status in (401, 403)
        return not refused and (self.reloads or is_url(self._target.address))

    async def _serve_once(self) -> Exception:
        self._stderr = ""
        options: Json = {**self._options, "version": self.wanted_version, "on_stderr": self._on_stderr}
        try:
            async with self._target.client(**options) as client, asyncio.TaskGroup() as group:
                listening = asyncio.Event()
                group.create_task(self._listen(client, listening))
                group.create_task(self._keep_fresh(client, listening))
                raise await client.wait_closed()
        except* Exception as failures:
            failure = failures.exceptions[0]
        return failure

    async def _listen(self, client: Client, listening: asyncio.Event) -> None:
        flags: dict[str, Any] = {f"{family}_list_changed": True for family in FAMILIES}
        with suppress(ClientError, ProtocolError):  # A server need not announce its changes.
            async with client.listen(**flags) as notices:
                listening.set()
                async for notice in notices:
                    self._mark_stale(notice["method"].split("/")[1])
        listening.set()

    async def _keep_fresh(self, client: Client, listening: asyncio.Event) -> None:
        with suppress(TimeoutError):  # Listing comes second, so that no change falls between the two.
            await asyncio.wait_for(listening.wait(), 1)
        self._mark_stale(*FAMILIES)
        refusals: dict[str, str | None] = {}
        while await self._news.wait():
            self._news.clear()
            if self.client is client:
                with suppress(ProtocolError):  # The lists will fail too, and say why.
                    await client.rediscover()
            if client.server_capabilities != self.catalog.get("capabilities"):
                self._stale |= FAMILIES
            stale, self._stale = frozenset(self._stale), set()
            for family in sorted(stale):
                refusals[family] = await self._list(client, family)
            self.connections += self.client is not client
            self.client = client
            self._become("ready", next(filter(None, refusals.values()), None), stale)
            await asyncio.sleep(_QUIET_SECONDS)

    async def _list(self, client: Client, family: str) -> str | None:
        """Returns the server's refusal, if any: the other lists may still be of use."""
        self.catalog |= {
            "serverInfo": client.server_info,
            "capabilities": client.server_capabilities,
            "instructions": client.instructions,
        }
        # A handshake is not repeated, and new code may offer what the old code did not declare.
        offered = family in client.server_capabilities or (self.reloads and client.version != STATELESS)
        try:
            if family == "resources":
                shelf = Shelf(partial(_resources, client) if offered else None)
                if offered:
                    await shelf.grow()
                self.shelf, self.catalog["resources"] = shelf, [shelf[at] for at in range(len(shelf))]
            method = "resources/templates/list" if family == "resources" else f"{family}/list"
            self.catalog[LISTS[method][0]] = await _items(client, method) if offered else []
        except ProtocolError as error:
            return self._explained(error)
        return None

    def _mark_stale(self, *families: str) -> None:
        self._stale |= FAMILIES.intersection(families)
        self._news.set()

    def _on_stderr(self, text: str) -> None:
        if self.reloads and _RELOADING in text:
            self._stderr = ""
            self._mark_stale(*FAMILIES)
        self._stderr = (self._stderr + text)[-_STDERR_CHARACTERS:]
        self._options["on_stderr"](text)

    def _explained(self, failure: Exception) -> str:
        """The reloader outlives a server that fails, so the client has no last words to quote."""
        last_words = self._stderr.strip() if self.reloads and isinstance(failure, ProtocolError) else ""
        return f"{str(failure) or repr(failure)}\n{last_words}".strip()

    def _become(self, state: str, problem: str | None = None, changed: frozenset[str] = frozenset()) -> None:
        self.state, self.problem = state, problem
        self._on_change(self, changed)


async def _items(client: Client, method: str) -> list[Any]:
    try:
        return await client.list_all(method, fresh=True)
    except ProtocolError as error:
        if error.code != METHOD_NOT_FOUND:
            raise
        return []


async def _resources(client: Client, cursor: str | None) -> tuple[list[Json], str | None]:
    try:
        page = await client.page("resources/list", cursor, fresh=True)
    except ProtocolError as error:
        if error.code != METHOD_NOT_FOUND:
            raise
        return [], None
    following = page.get("nextCursor")
    return page["resources"], following if isinstance(following, str) else None
