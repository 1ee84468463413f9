"""An upstream's lists as entries: what it tells the gateway, and what it tells only some users."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from tercet import Entry, Handler, PromptEntry, Request, ResourceEntry, Source, ToolEntry, UriTemplate
from tercet.client import LISTS
from tercet.gateway.upstream.session import Session
from tercet.gateway.upstream.users import UserSessions
from tercet.protocol import Json


class Listings:
    def __init__(self, users: UserSessions, entry_of: Callable[[str, Json], Entry | None]) -> None:
        self._users, self._entry_of = users, entry_of
        self._made: dict[str, tuple[object, list[Entry]]] = {}  # By method, with what they were made from.
        self._names: dict[tuple[str, Session], set[str]] = {}

    def __iter__(self) -> Iterator[Entry]:
        for _, entries in self._made.values():
            yield from entries

    def update(self, own: Session | None, version: object) -> bool:
        """True if the entries have changed. They are all made anew for another `version`."""
        before, self._names = dict(self._made), {}
        for method, (field, key) in LISTS.items():
            items: list[Json] = own.connection.catalog[field] if own else []
            # Users' own resources are many, and are listed for each of them as pages.
            others = {} if field == "resources" else self._others(field, key, {each[key] for each in items})
            agreed = [(_agreed(copies), len(copies) if own else 0) for copies in others.values()]
            if self._made.get(method, (None,))[0] != (source := (items, agreed, version)):
                entries = [self._entry_of(method, each) for each in items]
                entries += [self._private(method, item, count) for item, count in agreed]
                self._made[method] = source, _unique(entries)
        return before != self._made

    def _others(self, field: str, key: str, known: set[str]) -> dict[str, list[Json]]:
        others: dict[str, list[Json]] = {}
        for session in self._users:
            for item in session.connection.catalog[field]:
                if item[key] not in known:
                    others.setdefault(item[key], []).append(item)
                    self._names.setdefault((field, session), set()).add(item[key])
        return dict(sorted(others.items()))

    def _private(self, method: str, item: Json, count: int) -> Entry | None:
        """The count is a tag so that clients get a notice when it appears for one more user."""
        field, key = LISTS[method]
        visible = partial(self._is_listed, field, item[key])
        entry = self._entry_of(method, item)
        return entry and replace(entry, visible=visible, tags=frozenset({f"users:{count}"} if count else ()))

    def _is_listed(self, field: str, name: str, request: Request) -> bool:
        session = self._users.get(request.caller)
        return session is not None and name in self._names.get((field, session), ())


def _agreed(copies: list[Json]) -> Json:
    """A field that differs between users may tell of one of them, so none of them gets it."""
    return {key: value for key, value in copies[0].items() if all(each.get(key) == value for each in copies)}


def _unique(entries: Iterable[Entry | None]) -> list[Entry]:
    unique: dict[str, Entry] = {}
    for each in filter(None, entries):
        unique.setdefault(each.key, each)
    return list(unique.values())


def entry_of(method: str, item: Json, run: Handler, completes: bool, source: Source) -> Entry:
    """Raises `ValueError` for an item that no client could use."""
    common: dict[str, Any] = {"run": run, "interactive": True, "rarely_asks": True}
    if method == "tools/list":
        return ToolEntry(definition=_tool(item), **common)
    common |= {"complete": run if completes else None, "has_choices": completes}
    if method == "prompts/list":
        return PromptEntry(definition=item, **common)
    address = item.get("uri" if method == "resources/list" else "uriTemplate")
    template = None
    if method == "resources/templates/list":
        with suppress(ValueError):  # It is still listed, and its URIs go by `Source.claim`.
            template = UriTemplate(item["uriTemplate"])
    return ResourceEntry(definition={"name": address, **item}, template=template, source=source, **common)


def _tool(item: Json) -> Json:
    """The gateway sees an upstream's tasks through itself, so a client need not know of them."""
    tool = dict(item)
    if type(how := tool.get("execution")) is dict and how.get("taskSupport") in ("optional", "required"):
        tool["execution"] = {**how, "taskSupport": "forbidden"}
    if type(tool.get("inputSchema")) is not dict:
        tool["inputSchema"] = {"type": "object"}
    if type(tool.get("outputSchema", {})) is not dict:
        del tool["outputSchema"]
    return tool
