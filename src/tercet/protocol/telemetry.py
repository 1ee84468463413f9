"""OpenTelemetry's conventions for MCP, as far as a client and a server share them.

Arguments, URIs, error texts and session ids may be private, so none is recorded.
"""

import sys
from typing import TYPE_CHECKING

from tercet.protocol.errors import ProtocolError, ToolError, clip
from tercet.protocol.wire import Json

if TYPE_CHECKING:
    from opentelemetry.metrics import Histogram

TOOL_ERROR = {"error.type": "tool_error"}

_BUCKETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300)
_NAMED_BY = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}


def is_set_up() -> bool:
    """The API alone, which other libraries import, records nothing and would only cost time."""
    trace = sys.modules.get("opentelemetry.trace")
    idle = (trace.ProxyTracerProvider, trace.NoOpTracerProvider) if trace else ()
    traces = trace is not None and not isinstance(trace.get_tracer_provider(), idle)
    return traces or "opentelemetry.sdk.metrics" in sys.modules


def durations(name: str) -> "Histogram":
    from opentelemetry import metrics

    meter = metrics.get_meter("tercet")
    return meter.create_histogram(f"mcp.{name}.duration", "s", explicit_bucket_boundaries_advisory=_BUCKETS)


def described(method: str, name: object, version: str) -> tuple[str, Json]:
    """A span's name and attributes. `name` is the tool's or prompt's, or None."""
    attributes = {"mcp.method.name": method, "mcp.protocol.version": version}
    if method == "tools/call":
        attributes["gen_ai.operation.name"] = "execute_tool"
    if method not in _NAMED_BY or name is None:
        return method, attributes
    return f"{method} {clip(str(name))}", {**attributes, _NAMED_BY[method]: clip(str(name))}


def failure_of(error: BaseException) -> Json:
    if isinstance(error, ProtocolError):
        return {"error.type": str(error.code), "rpc.status_code": str(error.code)}
    return TOOL_ERROR if isinstance(error, ToolError) else {"error.type": type(error).__name__}
