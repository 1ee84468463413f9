"""`Gateway`: many upstreams as one server."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from inspect import isawaitable
from typing import Any, TypeVar

from msgspec import Struct

from tercet import Client, Middleware, Request, Server, SettingError
from tercet.client import Question, is_url
from tercet.gateway import tables
from tercet.gateway.defer import DEFER_TOOLS, Defer
from tercet.gateway.member import Member
from tercet.gateway.members import Members
from tercet.gateway.rules import Rules
from tercet.gateway.session import NobodyToAsk, SessionSettings
from tercet.gateway.upstream import WAIT_AMONG_OTHERS, Upstream

S = TypeVar("S", bound=Struct)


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
            if each.admits(request) and (text := each.server.instructions_for(request))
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


def proxy(target: Any, *, name: str = "upstream", defer: bool = False, **options: Any) -> Gateway:
    """A server that offers what `target` does, to run or to mount.

    Args:
        target: What `Client` takes: a URL, a command, a `server.py` or a `Server`.
        options: The keys of an upstream's table in the gateway file, and options of `Client`.
    """
    options.setdefault("wait", WAIT_AMONG_OTHERS)
    rules, settings = _taken(options, Rules), _taken(options, SessionSettings)
    if as_caller := options.get("token") == "caller":
        del options["token"]
        if settings.shared or not is_url(target):
            raise SettingError('token="caller" needs a URL, and cannot be shared.')
    Client(target, **options)  # A wrong option fails here, rather than at every attempt to connect.
    gateway = Gateway(name, defer=defer)
    gateway.add(Upstream(name, partial(_client, target, options), settings, as_caller=as_caller), rules)
    return gateway


def _taken(options: dict[str, Any], kind: type[S]) -> S:
    return tables.read({key: options.pop(key) for key in kind.__struct_fields__ if key in options}, kind, "")


def _client(target: Any, given: dict[str, Any], **own: Any) -> Client:
    """The user's callbacks hear what the gateway's do, and answer the questions that no caller can."""

    def notify_both(name: str, event: Any) -> Any:
        own[name](event)
        return given[name](event)

    async def ask_either(question: Question) -> Any:
        try:
            return await own["on_question"](question)
        except NobodyToAsk:
            answer = given["on_question"](question)
            return await answer if isawaitable(answer) else answer

    both = {name for name in given.keys() & own.keys() if name.startswith("on_") and given[name]}
    joined: dict[str, Any] = {
        name: ask_either if name == "on_question" else partial(notify_both, name) for name in both
    }
    return Client(target, **given | own | joined)
