"""One request on its way upstream, with its progress, logs and questions coming back to its caller."""

import logging
from collections.abc import Hashable
from functools import partial

from tercet import Context, ProtocolError, Request, ToolError, get_context
from tercet.client import ClientError, ClientTimeout, ManagedConnection, NotConnected, Question, View
from tercet.protocol import (
    INVALID_PARAMS,
    LOG_LEVEL,
    LOG_LEVELS,
    MISSING_CAPABILITY,
    PROTOCOL_VERSION,
    RESOURCE_NOT_FOUND,
    SERVER_INFO,
    STATELESS,
    TOO_BUSY,
    Json,
    MissingCapability,
    ResourceNotFound,
)

log = logging.getLogger("tercet.gateway")

RECONNECT_SECONDS = 15  # How long a call waits for an attempt to connect.

# A handshake server is told once what it may ask. Each question still needs a caller who can answer it.
QUESTIONS: Json = {"elicitation": {"form": {}, "url": {}}, "sampling": {"tools": {}}, "roots": {}}

# Each hop has its own rounds and tasks.
_HOP_FIELDS = frozenset({"inputResponses", "inputRequests", "requestState", "resultType", "task"})
# Go's JSON ignores the case of keys, so there a second `Name` would pick a tool that no rule has seen.
_CHECKED_FIELDS = frozenset({"name", "arguments", "uri", "ref"})
# Any other status is about the gateway's own credentials or session, and would mislead the caller.
_STATUSES = {MISSING_CAPABILITY: 400, TOO_BUSY: 429}


def unavailable(name: str) -> ToolError:
    return ToolError(f"The server {name} is not available, so nothing ran. Try again later.")


async def forward(
    name: str, upstream: ManagedConnection, request: Request, timeout: float | None, exclusive: bool
) -> Json:
    """Send the request once. Of its caller, the upstream learns only the capabilities and `_meta`."""
    context, meta = get_context(), request.meta
    # A handshake client sets its level for the session, and `Context.log` applies that.
    level = meta.get(LOG_LEVEL) if PROTOCOL_VERSION in meta else "debug"
    lacking: list[MissingCapability] = []  # If the call then fails, this is the cause to report.
    try:
        client = await upstream.ready(RECONNECT_SECONDS)
        result = await upstream.request(
            request.method,
            _onward(request.params),
            timeout=timeout,
            on_progress=partial(_progress, context) if "progressToken" in meta else None,
            on_question=partial(_ask, context, request, lacking),
            on_log=partial(_log, context) if level else None,
            log_level=level,
            capabilities=request.capabilities if client.version == STATELESS else None,
            caller=_caller(request),
            exclusive=exclusive,
        )
    except ProtocolError as error:
        raise (lacking[0] if lacking else _relayed(error, request)) from None
    except NotConnected:
        raise unavailable(name) from None
    except ClientError as error:
        # Its text can hold the upstream's address and stderr, which are the operator's to see.
        log.warning("%s failed at the server %s: %r", request.method, name, str(error))
        what = "did not answer in time" if isinstance(error, ClientTimeout) else "failed or went away"
        raise ToolError(
            f"The server {name} {what}. The call was not repeated; its work may still have happened."
        ) from None
    if lacking and result.get("isError"):
        raise lacking[0]
    result = {key: value for key, value in result.items() if key not in _HOP_FIELDS}
    if type(meta := result.pop("_meta", None)) is dict and meta.keys() - {SERVER_INFO}:
        result["_meta"] = {key: value for key, value in meta.items() if key != SERVER_INFO}
    return result


def _onward(params: Json) -> Json:
    return {
        key: value
        for key, value in params.items()
        if key in _CHECKED_FIELDS or not (key in _HOP_FIELDS or key.casefold() in _CHECKED_FIELDS)
    }


def _caller(request: Request) -> Hashable:
    """Equal only for requests that are sure to come from the same client."""
    peer = request.peer
    return (request.owner, peer.session) if peer.session or request.owner else peer


async def _ask(
    context: Context[None], request: Request, lacking: list[MissingCapability], question: Question
) -> Json:
    # An answer that came before its question must not count: the question may be a confirmation.
    key = None if question.key in (request.params.get("inputResponses") or ()) else question.key
    try:
        return await context.ask(question.method, dict(question.params), key=key)
    except MissingCapability as error:
        lacking.append(error)
        raise


async def _progress(context: Context[None], event: View) -> None:
    await context.report_progress(event.get("progress", 0), event.get("total"), event.get("message"))


async def _log(context: Context[None], event: View) -> None:
    if event.get("level") in LOG_LEVELS:
        await context.log(event["level"], event.get("data"), logger_name=event.get("logger"))


def _relayed(error: ProtocolError, request: Request) -> ProtocolError:
    names_uri = error.code == INVALID_PARAMS and isinstance(error.data, dict) and "uri" in error.data
    if request.method == "resources/read" and (names_uri or error.code == RESOURCE_NOT_FOUND):
        return ResourceNotFound(request.params["uri"], error.message)
    return ProtocolError(error.code, error.message, error.data, status=_STATUSES.get(error.code, 200))
