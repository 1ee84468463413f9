"""`Gateway`: many upstreams as one server."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from tercet.client import Client
from tercet.core.catalog import Entry, Resource, Tool
from tercet.core.request import Handler, Middleware, Request
from tercet.extras import SettingError
from tercet.gateway import tables
from tercet.gateway.defer import Defer
from tercet.gateway.entries import scheme_of
from tercet.gateway.forwarding import log
from tercet.gateway.member import Member
from tercet.gateway.remote import Remote
from tercet.gateway.rules import Rules
from tercet.protocol.wire import Json
from tercet.server.server import Server
from tercet.transport.edge import Edge

WAIT_ALONE, WAIT_AMONG_OTHERS = 30, 5  # Seconds for which the start waits for an upstream.


class Gateway(Server):
    def __init__(
        self,
        name: str = "gateway",
        *,
        defer: bool = False,
        semantic: bool = False,
        middleware: Sequence[Middleware] = (),
        **options: Any,
    ) -> None:
        """
        Args:
            defer: Show the model a search for tools instead of the tools.
            semantic: Defer, and search by meaning as well as by words.
            options: Those of `Server`.
        """
        self._pinned: set[str] = set()
        deferring = [Defer(self._pinned, semantic=semantic)] if defer or semantic else []
        # The doors come first, so that other middleware sees the tool that is really called.
        super().__init__(name, middleware=[*deferring, *middleware, self._introduce], **options)
        self._members: list[Member] = []
        self._clashes: dict[tuple[str, str], str] = {}
        self._reported: set[str] | None = None  # None until the start has been checked.
        self._report_due = False

    def add(self, server: Server, rules: Rules | None = None, where: str = "") -> None:
        """Offer what `server` does, under `rules`. `where` is their key, for messages."""
        member = Member(server, rules or Rules(), len(self._members), where)
        self._members.append(member)
        for entry in server.catalog:
            self._on_change(member, entry, True)
        server.catalog.observers.append(partial(self._on_change, member))
        self.mount(server, convert=partial(self._convert, member))
        if member.known and (problems := list(member.problems())):
            raise SettingError(" ".join(problems))

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Edge]:
        """A misspelt name could leave a tool unguarded, so rules that do not fit stop the start."""
        async with super().running() as edge:
            if self._reported is None:
                if problems := self._problems():
                    raise SettingError(" ".join(problems))
                self._reported = set()
                self._report()
            yield edge

    def _convert(self, member: Member, entry: Entry) -> Iterator[Entry]:
        for each in member.entries(entry, mirrors=self._mirrors):
            if each.key in self.catalog.of(each.kind) and not self._evicts(each):
                continue
            if isinstance(each, Tool) and member.is_pinned(entry.name, each):
                self._pinned.add(each.name)
            yield each

    @property
    def _mirrors(self) -> bool:
        return any(
            each.rules.mirror
            or not isinstance(each.server, Remote)
            or any(rule.resource for rule in each.rules.per_tool)
            for each in self._members
        )

    def _evicts(self, entry: Entry) -> bool:
        """Of two entries with one name, the earlier server's stays, whichever server came up first."""
        other: Entry = self.catalog.of(entry.kind)[entry.key]
        servers = " and ".join(sorted({self._members[each.rank].server.name for each in (other, entry)}))
        self._clashes[entry.kind, entry.key] = (
            f"Two {entry.kind} are called {entry.key!r}, in {servers}. Rename or hide one, or set `prefix`."
        )
        if entry.rank < other.rank:
            self.catalog.remove(entry.kind, entry.key)
        return entry.rank < other.rank

    def _on_change(self, member: Member, entry: Entry, added: bool) -> None:
        if added and isinstance(entry, Resource):
            self._share_out(member, entry)
        elif added and isinstance(entry, Tool) and member.clears_others(entry.name):
            member.server.catalog.announce()
        if self._loop and not self._report_due:
            self._report_due = True
            self._loop.call_soon_threadsafe(self._report)

    def _share_out(self, member: Member, resource: Resource) -> None:
        """Where servers have the same URI, all get a prefix, so that none is taken for another's."""
        holders = [
            each
            for each in self._members
            if resource.key in each.server.catalog.resources and not each.rules.uri_prefix
        ]
        scheme = scheme_of(resource.address)
        for each in holders if member in holders and len(holders) > 1 else ():
            if not (each.uris and scheme in (each.uris.schemes or ())):
                each.give_up(scheme)
                each.server.catalog.announce()

    def _problems(self) -> list[str]:
        found = [problem for each in self._members if each.known for problem in each.problems()]
        return [*found, *self._clashes.values()]

    def _report(self) -> None:
        """Once serving has begun, a misfit is logged, and what it might have guarded is withheld."""
        self._report_due = False
        if self._reported is not None or self._parents:
            problems = self._problems() + [
                text for each in self._members if each.known for text in each.doubts()
            ]
            for problem in problems:
                if problem not in (self._reported or ()):
                    log.warning("%s", problem)
            self._reported = set(problems)

    async def _introduce(self, request: Request, call_next: Handler) -> Json:
        """Upstreams' instructions are known only once they have connected."""
        if self.instructions is not None or request.method not in ("initialize", "server/discover"):
            return await call_next(request)
        parts = [
            f"{each.server.name}: {text}" if len(self._members) > 1 else text
            for each in self._members
            if (text := each.server.instructions) and request.allows(frozenset(each.rules.scopes))
        ]
        result = await call_next(request)
        return {**result, "instructions": "\n\n".join(parts)} if parts else result


def proxy(
    target: Any,
    *,
    name: str = "upstream",
    wait: float = WAIT_AMONG_OTHERS,
    timeout: float | None = None,
    exclusive: bool = False,
    defer: bool = False,
    **options: Any,
) -> Gateway:
    """A server that offers what `target` does, to run or to mount.

    Args:
        target: What `Client` takes: a URL, a command, a `server.py` or a `Server`.
        options: The reshaping keys of an upstream's table in the gateway file, and options of `Client`.
    """
    table = {key: options.pop(key) for key in Rules.__struct_fields__ if key in options}
    Client(target, **options)  # A wrong option fails here, rather than at every attempt to connect.
    gateway = Gateway(name, defer=defer)
    remote = Remote(name, partial(Client, target, **options), wait=wait, timeout=timeout, exclusive=exclusive)
    gateway.add(remote, tables.read(table, Rules, ""))
    return gateway
