"""The extension's methods, each answered from all the folders and upstreams that have skills."""

import logging
from collections.abc import Awaitable, Sequence

from tercet import Handler, NotFound, ProtocolError, Request, ToolError
from tercet.protocol import INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND, Json, as_list, clip, present

EXTENSION = "io.modelcontextprotocol/skills"
LIST, GET, DIRECTORY = METHODS = "skills/list", "skills/get", "resources/directory/read"
UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

_NOT_THERE = (INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND)

log = logging.getLogger("tercet.skills")


def merge(parts: Sequence[Handler], request: Request) -> Awaitable[Json]:
    return _list(parts, request) if request.method == LIST else _ask_in_turn(parts, request)


async def _list(parts: Sequence[Handler], request: Request) -> Json:
    """A page goes on until a part has more to give, since some hosts read only the first."""
    first, _, cursor = str(request.params.get("cursor") or "0:").partition(":")
    if first not in map(str, range(len(parts) or 1)):
        raise ProtocolError(INVALID_PARAMS, "The cursor is not valid.")
    skills: list[Json] = []
    for at in range(int(first), len(parts)):
        try:
            page = await parts[at](request.replace(present(cursor=cursor or None)))
        except (ToolError, ProtocolError) as error:
            if cursor:
                raise
            log.info("A server's skills were left out: %r", str(error))
            continue
        skills, cursor = skills + as_list(page.get("skills")), ""
        if more := page.get("nextCursor"):
            return {"skills": skills, "nextCursor": f"{at}:{more}", **UNCACHED}
    return {"skills": skills, **UNCACHED}


async def _ask_in_turn(parts: Sequence[Handler], request: Request) -> Json:
    if type(uri := request.params.get("uri")) is not str:
        raise ProtocolError(INVALID_PARAMS, "params.uri must be a string.")
    wanted = "skill" if request.method == GET else "folder"
    failure: Exception = ProtocolError(INVALID_PARAMS, f"There is no {wanted} at {clip(uri)}.")
    for part in parts:
        try:
            return {**await part(request), **(UNCACHED if request.method == GET else {})}
        except (ToolError, ProtocolError) as error:
            if not isinstance(error, NotFound) and getattr(error, "code", 0) not in _NOT_THERE:
                failure = error  # That part may have it, so "there is none" would be untrue.
    raise failure
