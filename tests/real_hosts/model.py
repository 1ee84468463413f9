"""A model that follows a script, behind each API that the hosts speak. It keeps all that it is sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile
from typing import NamedTuple

LAST_WORDS = "The script has ended."


class Tool(NamedTuple):
    name: str
    description: str
    schema: dict
    namespace: str | None = None


class Messages:
    """Anthropic's API."""

    def __init__(self, body):
        self.tools = [
            Tool(t["name"], t.get("description", ""), t.get("input_schema")) for t in body.get("tools", [])
        ]
        self.news = _since(body["messages"], lambda each: each["role"] == "assistant")

    def events(self, id, tool, arguments):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": f"msg_{id}",
            "type": "message",
            "role": "assistant",
            "model": "scripted",
            "content": [],
        }
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": LAST_WORDS}
        if tool:
            block = {"type": "tool_use", "id": f"toolu_{id}", "name": tool.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return [
            {"type": "message_start", "message": {**message, "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
                "usage": usage,
            },
            {"type": "message_stop"},
        ]


class Responses:
    """OpenAI's newer API."""

    def __init__(self, body):
        self.tools = [
            Tool(
                t["name"],
                t.get("description", ""),
                t.get("parameters"),
                group["name"] if t is not group else None,
            )
            for group in body.get("tools", [])
            for t in group.get("tools", [group])
            if "name" in t
        ]
        self.news = _since(
            body["input"], lambda each: each.get("type") == "function_call" or each.get("role") == "assistant"
        )

    def events(self, id, tool, arguments):
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": LAST_WORDS}],
        }
        if tool:
            item = {"type": "function_call", "call_id": f"call_{id}", "name": tool.name}
            item |= {"namespace": tool.namespace, "arguments": json.dumps(arguments)}
        return [
            {"type": "response.created", "response": {"id": f"resp_{id}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{id}"}},
        ]


class Gemini:
    def __init__(self, body):
        declared = [t for group in body.get("tools", []) for t in group.get("functionDeclarations", [])]
        self.tools = [
            Tool(t["name"], t.get("description", ""), t.get("parametersJsonSchema")) for t in declared
        ]
        self.news = _since(body["contents"], lambda each: each.get("role") == "model")

    def events(self, id, tool, arguments):
        part = {"functionCall": {"name": tool.name, "args": arguments}} if tool else {"text": LAST_WORDS}
        return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Chat:
    """OpenAI's chat completions."""

    def __init__(self, body):
        functions = [t["function"] for t in body.get("tools", [])]
        self.tools = [Tool(t["name"], t.get("description", ""), t.get("parameters")) for t in functions]
        self.news = _since(body["messages"], lambda each: each["role"] == "assistant")

    def events(self, id, tool, arguments):
        delta = {"role": "assistant", "content": LAST_WORDS}
        if tool:
            function = {"name": tool.name, "arguments": json.dumps(arguments)}
            delta = {
                "tool_calls": [{"index": 0, "id": f"call_{id}", "type": "function", "function": function}]
            }
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if tool else "stop"}
        return [{"id": f"chat_{id}", "choices": [choice]}]


APIS = {
    "/messages": Messages,
    "/responses": Responses,
    ":streamGenerateContent": Gemini,
    "/completions": Chat,
}


def _since(history, is_the_model_s):
    return json.dumps(
        [*takewhile(lambda each: not is_the_model_s(each), reversed(history))][::-1], ensure_ascii=False
    )


class Model:
    """`script` maps a label to the end of a tool's name and its arguments, or yields such pairs.

    `seen[label]` is then what came back to the model, or None where the host offered no such tool.
    """

    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._count = 0
        self.follow({})
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def follow(self, script):
        self._steps, self._label = iter(script.items() if isinstance(script, dict) else script), "prompt"
        self.seen, self.first_request, self.tools = {}, None, []
        self.finished = threading.Event()

    def offered(self, name):
        return _find(self.tools, name)

    def reply(self, api, text):
        self._count += 1
        request = api(json.loads(text))
        if not request.tools or self.finished.is_set():  # The host wants a title, or the like.
            return request.events(self._count, None, None)
        if self.first_request is None:
            self.first_request = text
        self.tools = request.tools
        self.seen[self._label] = request.news
        for label, (name, arguments) in self._steps:
            self._label = label
            if tool := _find(request.tools, name):
                return request.events(self._count, tool, arguments)
            self.seen[self._label] = None
        self.finished.set()
        return request.events(self._count, None, None)


def _find(tools, name):
    return next((tool for tool in tools if tool.name.endswith(name)), None)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        if api is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in self.server.model.reply(api, text):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *_):
        pass
