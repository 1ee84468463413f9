"""Reading requests that anyone may send, within bounds."""

import asyncio
from ipaddress import ip_network
from time import monotonic
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect, Request

_BODY_BYTES, _BODY_SECONDS = 2**15, 10
_QUERY_BYTES = 2**13
_MOST_COUNTED = 50_000


class BadRequest(Exception):
    def __init__(self, reason: str, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


async def read_body(request: Request) -> bytes:
    body = b""
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            async for chunk in request.stream():
                if len(body := body + chunk) > _BODY_BYTES:
                    raise BadRequest(f"The request is longer than {_BODY_BYTES:,} bytes.", 413)
    except (TimeoutError, ClientDisconnect):
        raise BadRequest("The request did not arrive whole.", 408) from None
    return body


async def read_form(request: Request) -> dict[str, str]:
    return _parameters(await read_body(request))


def read_query(request: Request) -> dict[str, str]:
    if len(query := request.scope["query_string"]) > _QUERY_BYTES:
        raise BadRequest(f"The query is longer than {_QUERY_BYTES:,} bytes.", 414)
    return _parameters(query)


def _parameters(encoded: bytes) -> dict[str, str]:
    pairs = parse_qsl(encoded.decode(errors="replace"))
    if len(set(pairs)) != len(parameters := dict(pairs)):
        raise BadRequest("A parameter has two values.")
    if any("\0" in value for value in parameters.values()):
        raise BadRequest("A parameter holds a NUL character.")
    return parameters


class MinuteLimit:
    """How often one address or user may do something in a minute, on this worker."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._counts: dict[str, int] = {}
        self._reset_at = 0.0

    def charge(self, who: str) -> None:
        if monotonic() > self._reset_at or len(self._counts) > _MOST_COUNTED:
            self._counts, self._reset_at = {}, monotonic() + 60
        self._counts[who] = self._counts.get(who, 0) + 1
        if self._counts[who] > self._most:
            raise BadRequest("There have been too many tries. Wait a minute.", 429)


def address_of(request: Request) -> str:
    """One subscriber has a whole /64 of IPv6 addresses."""
    host = request.client.host if request.client else ""
    try:
        return str(ip_network(f"{host}/64", strict=False)) if ":" in host and "." not in host else host
    except ValueError:
        return host
