"""Spans and metrics for the client's requests, as OpenTelemetry's conventions for MCP describe them."""

import sys
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Self

from tercet.client.call import PendingCall
from tercet.client.errors import HttpError
from tercet.protocol.errors import ProtocolError, clip
from tercet.protocol.wire import Json, as_dict

Exchange = Callable[[str, Json, PendingCall], Awaitable[Json]]

_BUCKETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300)
_NAMED_BY = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}


class Telemetry:
    """Arguments, URIs, error texts and session ids may be private, so none is recorded."""

    @classmethod
    def if_set_up(cls, attributes: Json) -> Self | None:
        """The API alone, which other libraries import, records nothing and would only cost time."""
        trace = sys.modules.get("opentelemetry.trace")
        idle = (trace.ProxyTracerProvider, trace.NoOpTracerProvider) if trace else ()
        traces = trace is not None and not isinstance(trace.get_tracer_provider(), idle)
        return cls(attributes) if traces or "opentelemetry.sdk.metrics" in sys.modules else None

    def __init__(self, attributes: Json) -> None:
        from opentelemetry import metrics, trace

        self._attributes = attributes
        self._opened = perf_counter()
        self._tracer = trace.get_tracer("tercet")
        self._operations, self._sessions = (
            metrics.get_meter("tercet").create_histogram(
                f"mcp.client.{each}.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS
            )
            for each in ("operation", "session")
        )

    async def observe(
        self, exchange: Exchange, method: str, params: Json, call: PendingCall, version: str
    ) -> Json:
        from opentelemetry import trace

        title, attributes = (
            method,
            {**self._attributes, "mcp.method.name": method, "mcp.protocol.version": version},
        )
        if method in _NAMED_BY:
            name = attributes[_NAMED_BY[method]] = clip(str(params.get("name")))
            title += f" {name}"
        if method == "tools/call":
            attributes["gen_ai.operation.name"] = "execute_tool"
        started, outcome = perf_counter(), {}
        with self._tracer.start_as_current_span(
            title,
            kind=trace.SpanKind.CLIENT,
            attributes=attributes,
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                result = await exchange(method, _with_trace_context(params), call)
                outcome = {"error.type": "tool_error"} if result.get("isError") else {}
                return result
            except BaseException as error:
                outcome = _failure(error)
                raise
            finally:
                span.set_attributes({**outcome, "jsonrpc.request.id": str(call.id)})
                if outcome:
                    span.set_status(trace.StatusCode.ERROR)
                self._operations.record(perf_counter() - started, attributes | outcome)

    def session_ended(self, version: str, *, failed: bool) -> None:
        attributes = {**self._attributes, "mcp.protocol.version": version}
        outcome = {"error.type": "ClientError"} if failed else {}
        self._sessions.record(perf_counter() - self._opened, attributes | outcome)


def _with_trace_context(params: Json) -> Json:
    """The current span takes the place of a context that was passed on from another hop."""
    from opentelemetry import propagate

    context: Json = {}
    propagate.inject(context)
    if not context:
        return params
    meta = as_dict(params.get("_meta"))
    stale = ("tracestate",) if "traceparent" in context else ()
    return {**params, "_meta": {key: value for key, value in meta.items() if key not in stale} | context}


def _failure(error: BaseException) -> Json:
    if isinstance(error, ProtocolError):
        return {"error.type": str(error.code), "rpc.status_code": str(error.code)}
    return {"error.type": str(error.status) if isinstance(error, HttpError) else type(error).__name__}
