"""The skills of all upstreams, behind one of each of the extension's methods."""

from collections.abc import Awaitable, Iterator, Sequence
from functools import partial

from tercet import Client, Entry, Handler, MethodEntry, NotFound, ProtocolError, Request, ToolError
from tercet.gateway.forwarding import log
from tercet.protocol import (
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    RESOURCE_NOT_FOUND,
    Json,
    as_dict,
    as_list,
    clip,
    present,
)

EXTENSION = "io.modelcontextprotocol/skills"
SCHEME = "skill:"
LIST, GET, DIRECTORY = METHODS = "skills/list", "skills/get", "resources/directory/read"

_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_NOT_THERE = (INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND)
_MOST_PAGES = 1000


def methods_of(capabilities: Json) -> Iterator[str]:
    if (settings := as_dict(capabilities.get("extensions")).get(EXTENSION)) is not None:
        yield from METHODS if as_dict(settings).get("directoryRead") else (LIST, GET)


async def fetch_all(client: Client) -> list[Json]:
    skills: list[Json] = []
    cursor = None
    for _ in range(_MOST_PAGES if LIST in methods_of(client.server_capabilities) else 0):
        page = await client.request(LIST, present(cursor=cursor))
        skills += [each for each in as_list(page.get("skills")) if "uri" in as_dict(each)]
        if not (cursor := page.get("nextCursor")):
            break
    return skills


def only(reviewed: dict[str, Json], method: Entry) -> Entry:
    """The method, with just these skills by URI. A skill's entry holds the digest of each of its files."""

    def is_reviewed(skill: object) -> bool:
        return reviewed.get(str(as_dict(skill).get("uri"))) == skill

    async def withhold(request: Request, call_next: Handler) -> Json:
        result = await call_next(request)
        if "skill" in result and not is_reviewed(result["skill"]):
            raise NotFound("This skill is new or has changed, and is withheld until it has been reviewed.")
        listed = (
            {"skills": list(filter(is_reviewed, as_list(result["skills"])))} if "skills" in result else {}
        )
        return {**result, **listed}

    return method.behind(withhold)


def merged(methods: Sequence[Entry]) -> Entry:
    """It answers before a call begins, since each of the methods has guards of its own to pass."""
    local = [each for each in methods if each.common][:1]  # One answers for all the servers in this process.
    if all(each.common for each in methods):
        return local[0]
    methods = [*local, *(each for each in methods if not each.common)]
    answer = partial(_list if methods[0].name == LIST else _ask_in_turn, methods)
    return MethodEntry(
        definition=methods[0].definition, run=answer, middleware=lambda request, call_next: answer(request)
    )


async def _list(methods: Sequence[Entry], request: Request) -> Json:
    """A page goes on until an upstream has more to give, since some hosts read only the first."""
    first, _, cursor = str(request.params.get("cursor") or "0:").partition(":")
    if first not in map(str, range(len(methods))):
        raise ProtocolError(INVALID_PARAMS, "The cursor is not valid.")
    skills: list[Json] = []
    for at in range(int(first), len(methods)):
        try:
            page = await _ask(methods[at], request.replace(present(cursor=cursor or None)))
        except (ToolError, ProtocolError) as error:
            if cursor:
                raise
            log.info("An upstream's skills were left out: %r", str(error))
            continue
        skills, cursor = skills + as_list(page.get("skills")), ""
        if more := page.get("nextCursor"):
            return {"skills": skills, "nextCursor": f"{at}:{more}", **_UNCACHED}
    return {"skills": skills, **_UNCACHED}


async def _ask_in_turn(methods: Sequence[Entry], request: Request) -> Json:
    if type(uri := request.params.get("uri")) is not str:
        raise ProtocolError(INVALID_PARAMS, "params.uri must be a string.")
    failure: Exception = ProtocolError(INVALID_PARAMS, f"No server has {clip(uri)}.")
    for method in methods:
        try:
            return {**await _ask(method, request), **(_UNCACHED if method.name == GET else {})}
        except (ToolError, ProtocolError) as error:
            if not isinstance(error, NotFound) and getattr(error, "code", 0) not in _NOT_THERE:
                failure = error  # That server may have it, so "no server has it" would be untrue.
    raise failure


def _ask(method: Entry, request: Request) -> Awaitable[Json]:
    if not request.catalog.allows(method, request):
        raise NotFound("The caller may not use this server.")
    inner = request.within(request.catalog, method)
    inner.direct = False
    return request.server.dispatch(inner)
