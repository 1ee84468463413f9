"""Traces and the call log. Each is a middleware that is left out unless it is wanted at start."""

import logging
import sys
from time import perf_counter

from tercet.core.request import Handler, Middleware, Request
from tercet.protocol.errors import ProtocolError, ToolError, clip
from tercet.protocol.wire import Json

call_log = logging.getLogger("tercet.calls")


def observers() -> list[Middleware]:
    return [
        *([trace_call] if _has_tracer() else []),
        *([log_call] if call_log.isEnabledFor(logging.INFO) else []),
    ]


async def log_call(request: Request, call_next: Handler) -> Json:
    started, outcome = perf_counter(), "cancelled"
    try:
        result = await call_next(request)
        outcome = "tool_error" if result.get("isError") else result.get("resultType", "ok")
        return result
    except Exception as error:
        outcome = _error_type(error)
        raise
    finally:
        what = f"{request.method} {name!r}" if (name := _name(request)) else request.method
        who = f" caller={request.caller.subject!r}" if request.caller else ""
        call_log.info("%s %s %.1f ms%s", what, outcome, (perf_counter() - started) * 1000, who)


async def trace_call(request: Request, call_next: Handler) -> Json:
    """A span as OpenTelemetry's conventions for MCP describe it."""
    from opentelemetry import propagate, trace

    name = _name(request)
    attributes = {"mcp.method.name": request.method, "jsonrpc.request.id": clip(str(request.id))}
    if name and request.method == "tools/call":
        attributes |= {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    elif name:
        attributes["gen_ai.prompt.name"] = name
    in_meta = {key: value for key, value in request.meta.items() if isinstance(value, str)}
    carrier = in_meta if "traceparent" in in_meta else request.peer.headers
    has_parent = request.nested or ("traceparent" not in in_meta and trace.get_current_span().is_recording())
    with trace.get_tracer("tercet").start_as_current_span(
        f"{request.method} {name}" if name else request.method,
        None if has_parent else propagate.extract(carrier),
        trace.SpanKind.INTERNAL if request.nested else trace.SpanKind.SERVER,
        attributes,
        record_exception=False,  # An exception's text may quote the arguments.
        set_status_on_exception=False,
    ) as span:
        failure = None
        try:
            result = await call_next(request)
            failure = "tool_error" if result.get("isError") else None
            return result
        except Exception as error:
            failure = _error_type(error)
            raise
        finally:
            if failure:
                span.set_attribute("error.type", failure)
                span.set_status(trace.StatusCode.ERROR)


def _has_tracer() -> bool:
    trace = sys.modules.get("opentelemetry.trace")
    idle = (trace.ProxyTracerProvider, trace.NoOpTracerProvider) if trace else ()
    return trace is not None and not isinstance(trace.get_tracer_provider(), idle)


def _name(request: Request) -> str | None:
    """A URI holds its arguments, so only tools and prompts are named."""
    return clip(request.params["name"]) if request.method in ("tools/call", "prompts/get") else None


def _error_type(error: Exception) -> str:
    if isinstance(error, ProtocolError):
        return str(error.code)
    return "tool_error" if isinstance(error, ToolError) else type(error).__name__
