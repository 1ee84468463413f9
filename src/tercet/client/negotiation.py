"""Finding the version that both sides speak."""

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Any

from tercet.client.call import PendingCall
from tercet.client.connection import Connection
from tercet.client.errors import ClientError, ClientTimeout, HttpError
from tercet.client.lines import LineConnection
from tercet.protocol.errors import UNSUPPORTED_VERSION, ProtocolError
from tercet.protocol.versions import HANDSHAKE, STATELESS
from tercet.protocol.wire import CLIENT_CAPABILITIES, CLIENT_INFO, PROTOCOL_VERSION, SERVER_INFO, TASKS, Json

# Some handshake servers say nothing to a request that comes before `initialize`.
_PROBE_SECONDS = 10


async def greet(connection: Connection, version: str | None, meta: Json, timeout: float) -> Json:
    """Set the connection's version, and return what the server says of itself, as `initialize` does."""
    if version == STATELESS:
        return await discover(connection, meta, PendingCall(timeout))
    if version:
        return await initialize(connection, (version,), meta, PendingCall(timeout))
    started, probe, call = monotonic(), PendingCall(timeout), PendingCall(timeout)
    if isinstance(connection, LineConnection):
        probe.time_left = min(_PROBE_SECONDS, timeout / 2)
    try:
        return await discover(connection, meta, probe)
    except (ProtocolError, ClientError) as error:
        if not _may_be_handshake(connection, error):
            raise
        offered = [each for each in HANDSHAKE if each in _supported(error)]
    if isinstance(connection, LineConnection):
        call.time_left -= monotonic() - started
    try:
        return await initialize(connection, tuple(offered) or HANDSHAKE, meta, call)
    except ProtocolError as error:
        if STATELESS not in _supported(error):
            raise
    # The server was merely slow to start, and has since seen the probe.
    return await discover(connection, meta, call)


async def initialize(
    connection: Connection, versions: tuple[str, ...], meta: Json, call: PendingCall
) -> Json:
    connection.version = versions[0]
    params = {
        "protocolVersion": versions[0],
        "capabilities": connection.session.capabilities,
        "clientInfo": meta[CLIENT_INFO],
    }
    result = await connection.exchange("initialize", params, call)
    if (version := result.get("protocolVersion")) not in versions:
        raise ClientError(f"{connection.name} speaks version {version!r}, not {' or '.join(versions)}.")
    connection.version = str(version)
    try:
        await asyncio.wait_for(connection.notify("notifications/initialized", {}), call.timeout)
    except TimeoutError:
        raise ClientTimeout(f"{connection.name} did not finish the handshake in time.") from None
    return result


def stateless_meta(info: Json, capabilities: Json) -> Json:
    """What every request says about its sender. The client itself follows tasks, so it always offers to."""
    declared = {**capabilities, "extensions": {**capabilities.get("extensions", {}), TASKS: {}}}
    return {PROTOCOL_VERSION: STATELESS, CLIENT_INFO: info, CLIENT_CAPABILITIES: declared}


async def discover(connection: Connection, meta: Json, call: PendingCall) -> Json:
    connection.version = STATELESS
    try:
        result = await connection.exchange("server/discover", {"_meta": meta}, call)
    except ProtocolError as error:
        if STATELESS not in _supported(error):
            raise
        result = await connection.exchange("server/discover", {"_meta": meta}, call)
    versions = result.get("supportedVersions")
    if not isinstance(versions, list) or STATELESS not in versions:
        data = {"supported": versions or list(HANDSHAKE)}
        raise ProtocolError(UNSUPPORTED_VERSION, f"{connection.name} does not speak {STATELESS}.", data)
    with suppress(KeyError, TypeError):
        return {**result, "serverInfo": result["_meta"][SERVER_INFO]}
    return result


def _may_be_handshake(connection: Connection, error: Exception) -> bool:
    if supported := _supported(error):
        return any(version in supported for version in HANDSHAKE)
    if isinstance(error, ProtocolError | HttpError):
        return error.status not in (401, 403)
    return isinstance(error, ClientTimeout) and isinstance(connection, LineConnection)


def _supported(error: Exception) -> list[Any]:
    if isinstance(error, ProtocolError) and error.code == UNSUPPORTED_VERSION and type(error.data) is dict:
        versions = error.data.get("supported")
        return versions if isinstance(versions, list) else []
    return []
