"""OpenTelemetry's providers are set once for a process, so the traced program has one of its own."""

import json
import subprocess
import sys

PROGRAM = """
import asyncio, contextlib, json
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from tercet import Client, ProtocolError, Server, ToolError
from tercet.gateway import proxy

spans, reader, provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(spans))
trace.set_tracer_provider(provider)
metrics.set_meter_provider(MeterProvider([reader]))
upstream = Server("upstream")

@upstream.tool
def fail(word: str) -> str:
    raise ToolError(word)

async def main():
    sent = []
    async with Client(proxy(upstream), on_wire=lambda _, message: sent.append(message)) as client:
        await client.call_tool("fail", {"word": "secret"}, meta={"traceparent": "old", "tracestate": "a=b"})
        meta = sent[-2]["params"]["_meta"]
        with contextlib.suppress(ProtocolError):
            await client.get_prompt("none")
    scopes = reader.get_metrics_data().resource_metrics[0].scope_metrics
    points = [(each.name, dict(point.attributes)) for scope in scopes for each in scope.metrics
              for point in each.data.data_points]
    finished = [json.loads(span.to_json()) for span in spans.get_finished_spans()]
    print(json.dumps([finished, points, meta]))

asyncio.run(main())
"""


def test_an_upstreams_span_descends_from_the_gateways():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    spans, points, meta = json.loads(output)
    chain = sorted(
        (span for span in spans if span["name"] == "tools/call fail"), key=lambda span: span["start_time"]
    )
    assert [span["kind"] for span in chain] == ["SpanKind.CLIENT", "SpanKind.SERVER"] * 2
    assert [span["parent_id"] for span in chain] == [
        None,
        *(span["context"]["span_id"] for span in chain[:-1]),
    ]
    assert chain[0]["context"]["span_id"][2:] in meta["traceparent"]
    assert "tracestate" not in meta
    assert "secret" not in output

    called = {
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": "2026-07-28",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "fail",
        "error.type": "tool_error",
    }
    assert chain[0]["attributes"] == {**called, "jsonrpc.request.id": "2"}
    assert ["mcp.client.operation.duration", called] in points
    assert ["mcp.client.session.duration", {"mcp.protocol.version": "2026-07-28"}] in points
    (refused,) = (span for span in spans if span["name"] == "prompts/get none" and not span["parent_id"])
    assert refused["attributes"]["rpc.status_code"] == refused["attributes"]["error.type"]
    assert refused["status"]["status_code"] == "ERROR"
