"""`Gateway`: many upstreams as one server."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from tercet import Client, Middleware, Request, Server, SettingError
from tercet.gateway import tables
from tercet.gateway.defer import DEFER_TOOLS, Defer
from tercet.gateway.member import Member
from tercet.gateway.members import Members
from tercet.gateway.rules import Rules
from tercet.gateway.upstream import Upstream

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
        defer |= semantic
        self._members = Members(DEFER_TOOLS if defer else frozenset())
        self._members.is_reporting = True  # Mounted, it never has a start of its own to stop.
        self._has_started = False
        # Deferring comes first, so that other middleware sees the tool that is really called.
        deferring = [Defer(self._members.pinned, semantic=semantic)] if defer else []
        super().__init__(name, middleware=[*deferring, *middleware], **options)
        self.add_provider(self._members)

    def add(self, server: Server | Upstream, rules: Rules | None = None, where: str = "") -> None:
        """Offer what `server` does, under `rules`. `where` is their key, for messages."""
        self._members.add(member := Member(server, rules or Rules(), where))
        if member.has_listed:
            self._members.entries()
            if problems := list(member.problems()):
                raise SettingError(" ".join(problems))

    def instructions_for(self, request: Request) -> str | None:
        """Upstreams' instructions are known only once they have connected."""
        members = self._members.all
        parts = [
            f"{each.server.name}: {text}" if len(members) > 1 else text
            for each in members
            if (text := each.server.instructions) and request.allows(frozenset(each.rules.scopes))
        ]
        return self.instructions if self.instructions is not None else "\n\n".join(parts) or None

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Any]:
        self._members.is_reporting = self._has_started
        async with super().running() as edge:
            if not self._has_started:
                self._members.check()
                self._has_started = self._members.is_reporting = True
                self._members.report()
            yield edge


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
    client = partial(Client, target, **options)
    upstream = Upstream(name, client, wait=wait, timeout=timeout, exclusive=exclusive)
    gateway.add(upstream, tables.read(table, Rules, ""))
    return gateway
