"""One upstream inside a gateway: all its entries under its rules."""

import re
from collections.abc import Iterator, Set
from dataclasses import replace

from tercet import Entry, Handler, Mount, PromptEntry, Provider, Request, ResourceEntry, Server, ToolEntry
from tercet.check import strip_hidden
from tercet.gateway.budget import ResultBudget
from tercet.gateway.entries import MIRROR, renamed
from tercet.gateway.hidden import without_hidden
from tercet.gateway.lock import UPDATE, Reviewed
from tercet.gateway.parameters import Misfit, compacted
from tercet.gateway.primitives import as_tool, is_read_only
from tercet.gateway.rules import Rules, ToolRule, matches, prefixed, tool_name
from tercet.gateway.tables import key_of
from tercet.gateway.tools import reshaped
from tercet.gateway.upstream import Upstream
from tercet.gateway.uris import UriPrefix
from tercet.protocol import Json, clip, nearest

_NO_RULE = ToolRule()
_GUARDS = ("hide", "tools")


class Member(Provider):
    def __init__(
        self, server: Server | Upstream, rules: Rules, where: str, reviewed: Reviewed | None
    ) -> None:
        self.server, self.rules, self.where = server, rules, where
        self._reviewed = reviewed
        self._budget = ResultBudget(rules.result_tokens) if rules.result_tokens else None
        self.uris = UriPrefix(rules.uri_prefix, None) if rules.uri_prefix else None
        self.pinned: set[str] = set()  # As clients see them.
        self._inner = server if isinstance(server, Upstream) else Mount(server)
        self._made: dict[Entry, list[Entry]] = {}
        self._made_for: object = None
        self._names: dict[str, set[str]] = {key: set() for key in ("keep", "hide", "pinned", "tools")}
        self._misfits: dict[str, str] = {}  # By tool.
        # A tool is offered once the server has had it together with every tool that a guard names.
        self._cleared: set[str] = set()
        self.include(self._inner)

    @property
    def has_listed(self) -> bool:
        return _is_known(self._inner)

    def admits(self, request: Request) -> bool:
        return request.allows(frozenset(self.rules.scopes))

    def instructions_for(self, request: Request) -> str | None:
        text = self.server.instructions_for(request) if self.admits(request) else None
        if not text or (self._reviewed and text != self._reviewed.instructions):
            return None
        return strip_hidden(text) if self.rules.strip_hidden else text

    async def to_review(self) -> Reviewed:
        """What it offers now, apart from the tools that the rules leave out."""
        server = self.server
        entries, instructions = (
            await server.fetch()
            if isinstance(server, Upstream)
            else (self._inner.entries(), server.instructions)
        )
        return Reviewed.of((x for x in entries if x.kind != "tool" or self.rules.shows(x.name)), instructions)

    def addresses(self) -> set[str]:
        """Those that another server must not have too, before any prefix."""
        entries = self._inner.entries()
        return {each.key for each in entries if isinstance(each, ResourceEntry) and not each.common}

    def prefix_scheme(self, scheme: str) -> None:
        """Prefix its URIs of this scheme from now on."""
        prefix = re.sub(r"[^A-Za-z0-9.-]+", "-", self.rules.prefix or self.server.name)
        earlier = self.uris.schemes or () if self.uris else ()
        self.uris = UriPrefix(prefix if prefix[0].isalpha() else f"s{prefix}", frozenset({scheme, *earlier}))

    def offered(self, reserved: Set[str]) -> list[Entry]:
        """What the gateway offers in place of the server's entries. No tool gets a `reserved` name."""
        own = list(self._inner.entries())
        names = {(each.kind, each.name) for each in own}
        # A name that has the prefix already gets it again only where it would be taken for another's.
        taken = {(kind, f"{self.rules.prefix}_{name}") for kind, name in names} & names
        if self._made_for != (made_for := (self.uris, reserved, taken)):
            self._made_for, self._made = made_for, {}
        self._made = {
            each: self._made[each] if each in self._made else self._finished(each, reserved, taken)
            for each in own
        }
        self._learn_names()
        if not any(self._unmatched(*_GUARDS)):
            self._cleared |= self._names["tools"]
        offered = [
            each
            for entry, made in self._made.items()
            if (entry.kind != "tool" or entry.common or entry.name in self._cleared)
            and self._is_reviewed(entry)
            for each in made
            if not self._hides(entry, each)
        ]
        return [*offered, *(self._budget.entries() if self._budget else ())]

    def problems(self) -> Iterator[str]:
        """Where the rules do not fit what the upstream last offered."""
        for key, pattern in self._unmatched(*self._names):
            place = key_of(self.where, key)
            if pattern == MIRROR and MIRROR in self._names["hide"]:
                yield f"{place}: {MIRROR} serves all servers, so only `hide` applies."
            else:
                yield (
                    f"{place}: the server has no tool {pattern!r}.{nearest(pattern, self._names[key])} "
                    f"If it comes and goes, put it in `{key_of(self.where, 'optional')}` too."
                )
        yield from (problem for name, problem in self._misfits.items() if name in self._names["tools"])

    def warnings(self) -> Iterator[str]:
        """What an operator should know, but that does not stop the start."""
        if withheld := self._names["tools"] - self._cleared:
            yield f"Until its rules fit, {len(withheld)} tools of the server {self.server.name} are withheld."
        if changed := [
            each.name for each, made in self._made.items() if made and not self._is_reviewed(each)
        ]:
            yield (
                f"These of the server {self.server.name} are new or have changed, and are withheld until "
                f"`{UPDATE}`: {clip(repr(changed), 1000)}"
            )
        if self._reviewed and self.server.instructions not in (None, self._reviewed.instructions):
            yield f"The instructions of the server {self.server.name} have changed, and are withheld."

    async def notify_resource_updated(self, uri: str, *, local: bool = False) -> None:
        await super().notify_resource_updated(self.uris.outward(uri) if self.uris else uri, local=local)

    def _is_reviewed(self, own: Entry) -> bool:
        return self._reviewed is None or self._reviewed.allows(own)

    def _hides(self, own: Entry, made: Entry) -> bool:
        """By the name that clients see."""
        return "tool" in (own.kind, made.kind) and matches(made.name, self.rules.hide)

    def _learn_names(self) -> None:
        """The names that each key's patterns may stand for."""
        pairs = [(own, each) for own, made in self._made.items() for each in made if not own.common]
        own_names = {each.name for each in self._made if each.kind == "tool" and not each.common}
        seen = {each.name for own, each in pairs if "tool" in (own.kind, each.kind)}
        seen |= {prefixed(self.rules.prefix, name) for name in own_names}
        resources = [each for each in self._made if isinstance(each, ResourceEntry)]
        mirror = {MIRROR} if self.rules.mirror or any(each.mirror for each in resources) else set()
        self._names = {
            "keep": own_names | mirror | {each.name for each in resources},
            "hide": own_names | seen | mirror,
            "pinned": own_names | seen | mirror,
            "tools": own_names,
        }
        pinned = self.rules.pinned
        self.pinned = {each.name for own, each in pairs if own.kind == "tool" and matches(own.name, pinned)}
        self.pinned |= {name for name in seen | mirror if matches(name, pinned)}

    def _unmatched(self, *keys: str) -> Iterator[tuple[str, str]]:
        """The patterns under these keys that stand for nothing, each with its key."""
        for key in keys:
            names = self._names[key]
            for pattern in getattr(self.rules, key) or ():
                found = pattern in names or (key != "tools" and any(matches(x, (pattern,)) for x in names))
                if not (found or matches(pattern, self.rules.optional)):
                    yield key, pattern

    def _finished(self, own: Entry, reserved: Set[str], taken: Set[tuple[str, str]]) -> list[Entry]:
        made = self._reshaped(own, reserved, taken)
        if self._budget and not own.common:
            return [
                self._budget.applied(each) if each.kind in ("tool", "resource") else each for each in made
            ]
        return made

    def _reshaped(self, own: Entry, reserved: Set[str], taken: Set[tuple[str, str]]) -> list[Entry]:
        rules = self.rules
        if own.common:
            return [own]
        if own.kind == "tool" and not rules.shows(own.name):
            return []
        entry = replace(own, scopes=own.scopes.union(rules.scopes))
        if own.kind == "method":
            return [entry]
        name = (
            f"{rules.prefix}_{own.name}"
            if (own.kind, own.name) in taken
            else prefixed(rules.prefix, own.name)
        )
        if rules.strip_hidden:
            name, entry = strip_hidden(name), _stripped(entry)
        if own.kind == "tool" and name in reserved:
            name = tool_name(f"{self.server.name}_{name}")
        entry = renamed(self.uris.applied(entry) if self.uris else entry, name)
        if isinstance(entry, ResourceEntry):
            entry = replace(entry, mirror=(rules.mirror or entry.mirror) and not matches(MIRROR, rules.hide))
            return [entry.behind(_private) if rules.scopes else entry]
        made = self._reshaped_tool(entry, own.name) if isinstance(entry, ToolEntry) else [entry]
        # A prompt that was a tool still runs that tool, and so is no more read-only than it was.
        read_only = own.kind != "tool" or is_read_only(own.definition) or rules.read_only
        prompts = [each for each in made if isinstance(each, PromptEntry)] if rules.mirror else []
        return [*made, *(as_tool(each, read_only=read_only) for each in prompts)]

    def _reshaped_tool(self, tool: ToolEntry, own_name: str) -> list[Entry]:
        self._misfits.pop(own_name, None)
        schema = compacted(tool.definition["inputSchema"])
        tool = replace(tool, definition={**tool.definition, "inputSchema": schema})
        try:
            return reshaped(tool, self.rules.tools.get(own_name, _NO_RULE), read_only=self.rules.read_only)
        except Misfit as error:  # Without its rule, the tool might do what the rule is there to stop.
            self._misfits[own_name] = f"{key_of(self.where, 'tools', own_name)}.{error}"
            return []


def _is_known(provider: Provider) -> bool:
    return provider.known and all(map(_is_known, provider.inner))


def _stripped(entry: Entry) -> Entry:
    entry = replace(entry, definition={**without_hidden(entry.definition), "name": entry.name})
    if not isinstance(entry, ResourceEntry) or (lister := entry.lister) is None:
        return entry

    async def list_stripped(request: Request) -> Json:
        page = await lister(request)
        return {**page, "resources": list(map(without_hidden, page["resources"]))}

    return replace(entry, lister=list_stripped)


async def _private(request: Request, call_next: Handler) -> Json:
    """What scopes protect must not land in a shared cache, whatever the upstream says."""
    result = await call_next(request)
    return {**result, "cacheScope": "private"} if "contents" in result else result
