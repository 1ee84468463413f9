"""Prefixed URIs, for upstreams that would otherwise share one: `docs://a` becomes `second+docs://a`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tercet import Entry, Handler, Request, ResourceEntry, Source, UnlistedEntry, UriTemplate
from tercet.gateway.entries import addressed, scheme_of
from tercet.protocol import Json, ResourceNotFound


@dataclass(frozen=True)
class UriPrefix:
    prefix: str
    schemes: frozenset[str] | None  # None stands for all.

    def outward(self, uri: str) -> str:
        return f"{self.prefix}+{uri}" if self.schemes is None or scheme_of(uri) in self.schemes else uri

    def inward(self, uri: str) -> str | None:
        """None for a URI that is not this upstream's."""
        inner = uri.removeprefix(f"{self.prefix}+")
        return inner if self.outward(inner) == uri else None

    def applied(self, entry: Entry) -> Entry:
        if isinstance(entry, ResourceEntry):
            definition = dict(entry.definition)
            if not isinstance(entry, UnlistedEntry):
                definition["uri" if "uri" in definition else "uriTemplate"] = self.outward(entry.address)
            entry = replace(
                entry,
                definition=definition,
                template=entry.template and UriTemplate(self.outward(entry.template.text)),
                source=entry.source and _PrefixedSource(entry.source, self),
            )
        return entry.behind(self._enter)

    async def _enter(self, request: Request, call_next: Handler) -> Json:
        params = request.params
        if request.method.startswith("resources/") and "uri" in params:
            if (uri := self.inward(params["uri"])) is None and request.method == "resources/read":
                raise ResourceNotFound(params["uri"])
            params = {**params, "uri": uri or params["uri"]}
        elif request.method == "completion/complete" and "uri" in params["ref"]:
            params = {**params, "ref": {**params["ref"], "uri": self.inward(params["ref"]["uri"])}}
        inner = request.replace(params)
        inner.serve = partial(self._leave, request.serve)
        return await _with_uris(self.outward, call_next, inner)

    async def _leave(self, serve: Handler, nested: Request) -> Json:
        """A handler reads its own server's resources under their own URIs."""
        if "uri" in nested.params:
            nested = nested.replace({**nested.params, "uri": self.outward(nested.params["uri"])})
        return await _with_uris(lambda uri: self.inward(uri) or uri, serve, nested)


async def _with_uris(change: Callable[[str], str], handler: Handler, request: Request) -> Json:
    try:
        result = await handler(request)
    except ResourceNotFound as error:
        raise ResourceNotFound(change(error.data["uri"]), error.message) from None
    for part in addressed(result):
        part["uri"] = change(part["uri"])
    return result


@dataclass(frozen=True)
class _PrefixedSource:
    inner: Source
    uris: UriPrefix

    async def refresh(self) -> None:
        await self.inner.refresh()

    def claim(self, uri: str) -> int:
        inner = self.uris.inward(uri)
        return -1 if inner is None else self.inner.claim(inner) + 4 * (inner != uri)

    async def follow(self, uri: str, ready: Callable[[], None], changed: Callable[[], None]) -> None:
        if (inner := self.uris.inward(uri)) is not None:
            await self.inner.follow(inner, ready, changed)
