"""A method that several providers offer, such as the list of an extension."""

from collections.abc import Awaitable, Iterable
from functools import partial

from tercet.core.entries import MethodEntry
from tercet.core.request import Request
from tercet.protocol.wire import Json


def merged_methods(entries: Iterable[MethodEntry]) -> dict[str, MethodEntry]:
    """One entry for each name."""
    parts: dict[str, list[MethodEntry]] = {}
    for entry in entries:
        parts.setdefault(entry.name, []).append(entry)
    return {name: _merged(each) for name, each in parts.items()}


def _merged(parts: list[MethodEntry]) -> MethodEntry:
    if (merge := next((each.merge for each in parts if each.merge), None)) is None:
        return parts[0]

    def answer(request: Request, call_next: object = None) -> Awaitable[Json]:
        return merge(
            [partial(_ask, each) for each in parts if request.catalog.allows(each, request)], request
        )

    # It answers as middleware, before a call begins, since each part has guards of its own to pass.
    return MethodEntry(definition=parts[0].definition, run=answer, middleware=answer, common=True)


def _ask(part: MethodEntry, request: Request) -> Awaitable[Json]:
    inner = request.within(request.catalog, part)
    inner.direct = False
    return request.server.dispatch(inner)
