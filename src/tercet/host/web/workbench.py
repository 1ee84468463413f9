"""The servers of one launch, and all that the page shows of them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from tercet.check import MAX_LISTED_RESOURCES, Settings, review
from tercet.client import Client, ClientError, Question, Target, View
from tercet.host.web.board import Board
from tercet.host.web.link import Link
from tercet.host.web.logs import Log, WireLog
from tercet.protocol import VERSIONS, Json, as_text, clip

log = logging.getLogger("tercet.host")

_MAX_OUTPUT_CHARACTERS = 20_000


class Workbench:
    def __init__(
        self, targets: Sequence[Target], options: dict[str, Any], settings: Settings | None = None
    ) -> None:
        """`options` are those of `Client`."""
        self.board = Board()
        self.wire, self.output = WireLog(self.board), Log(self.board, "output")
        self.links = {
            each.name: Link(each, self._options(each.name, options), self._changed) for each in targets
        }
        self.clients: dict[str, Client] = {}  # Those that are connected.
        self._settings = settings
        self._unreviewed = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        reviewing = asyncio.create_task(self._keep_reviewing())
        for link in self.links.values():
            link.connect(link.wanted_version)
        try:
            yield
        finally:
            reviewing.cancel()
            await asyncio.gather(*(link.close() for link in self.links.values()))

    def link(self, name: str) -> Link:
        if name not in self.links:
            raise ClientError(f"There is no server {clip(name)!r}.")
        return self.links[name]

    def _options(self, name: str, given: dict[str, Any]) -> dict[str, Any]:
        def also(key: str, own: Callable[..., None]) -> Callable[..., None]:
            def both(*event: Any) -> None:
                own(name, *event)
                if key in given:
                    given[key](*event)

            return both

        return given | {
            "capabilities": {"elicitation": {"form": {}, "url": {}}},
            "on_question": partial(self._ask, name),
            "on_log": partial(self._logged, name),
            "log_level": "debug",
            "on_wire": also("on_wire", self.wire.record),
            "on_stderr": also("on_stderr", self._printed),
        }

    async def _ask(self, server: str, question: Question) -> Json:
        answer = await self.board.ask("question", {"server": server, **_shown(question)})
        match answer:
            case {"action": "accept", "content": dict(content)}:
                return question.accept(content)
            case {"action": "decline"}:
                return question.decline()
        return question.cancel()

    def _printed(self, server: str, text: str, level: str = "stderr") -> None:
        self.output.add(server, level=level, text=clip(text, _MAX_OUTPUT_CHARACTERS))

    def _logged(self, server: str, entry: View) -> None:
        data = entry.get("data")
        self._printed(server, as_text(data), str(entry.get("level")))

    def _changed(self, link: Link, families: frozenset[str]) -> None:
        """A target's address, headers and environment may hold secrets, so the page gets none of them."""
        catalog = link.catalog
        self.clients.pop(link.name, None)
        if link.client:
            self.clients[link.name] = link.client
        status = {
            "name": link.name,
            "state": link.state,
            "problem": link.problem,
            "reloads": link.reloads,
            "connections": link.connections,
            "version": link.client.version if link.client else None,
            "wantedVersion": link.wanted_version,
            "versions": VERSIONS,
            **{key: catalog.get(key) for key in ("serverInfo", "capabilities", "instructions")},
        }
        self.board.post("server", link.name, status)
        for family in families & {"tools", "prompts"}:
            self.board.post(family, link.name, catalog[family])
        if "resources" in families:
            self.board.post("templates", link.name, catalog["resourceTemplates"])
        if families:
            self._unreviewed.set()

    async def _keep_reviewing(self) -> None:
        while await self._unreviewed.wait():
            self._unreviewed.clear()
            catalogs = {
                name: link.catalog | {"resources": link.catalog["resources"][:MAX_LISTED_RESOURCES]}
                for name, link in self.links.items()
            }
            try:
                report = await asyncio.to_thread(review, catalogs, self._settings)
            except Exception:
                log.exception("The review failed.")
            else:
                budget = self._settings.budget if self._settings else None
                self.board.post("report", "", report.to_dict() | {"budget": budget})


def _shown(question: Question) -> Json:
    if question.kind == "url":
        return {"message": question.message, "url": str(question.params.get("url"))}
    return {"message": question.message, "schema": question.params.get("requestedSchema")}
