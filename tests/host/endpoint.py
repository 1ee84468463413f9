"""An OpenAI-compatible endpoint on loopback that says what a script tells it to."""

import json
import threading
from collections import deque
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

_ids = count(1)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def says(*pieces):
    usage = {"choices": [], "usage": {"prompt_tokens": 321, "completion_tokens": 1, "total_tokens": 322}}
    return [*(chunk(content=piece) for piece in pieces), chunk("stop"), usage]


def calls(*requested):
    """Each call is a tool's name and its arguments, which arrive in two pieces."""
    chunks = []
    for index, (name, arguments) in enumerate(requested):
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        first = {
            "index": index,
            "id": f"call_{next(_ids)}",
            "function": {"name": name, "arguments": text[:3]},
        }
        chunks += [
            chunk(tool_calls=[first]),
            chunk(tool_calls=[{"index": index, "function": {"arguments": text[3:]}}]),
        ]
    return [*chunks, chunk("tool_calls")]


class Endpoint(ThreadingHTTPServer):
    """A reply is a status with a message or a body, or a list of chunks and of functions to run."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.replies, self.requests, self.keys = deque(), [], []

    def script(self, *replies):
        self.replies += replies

    @property
    def messages(self):
        return self.requests[-1]["messages"]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["authorization"])
        asked = [call["id"] for each in request["messages"] for call in each.get("tool_calls", ())]
        answered = [each["tool_call_id"] for each in request["messages"] if each["role"] == "tool"]
        reply = self.server.replies.popleft() if asked == answered else (400, "A call has no answer.")
        if isinstance(reply, tuple):
            self._begin(reply[0], "application/json")
            body = (
                reply[1]
                if isinstance(reply[1], bytes)
                else json.dumps({"error": {"message": reply[1]}}).encode()
            )
            self.wfile.write(body)
            return
        self._begin(200, "text/event-stream")
        with suppress(OSError):
            for each in reply:
                each() if callable(each) else self.wfile.write(f"data: {json.dumps(each)}\n\n".encode())
            self.wfile.write(b"data: [DONE]\n\n")

    def _begin(self, status, content_type):
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def scripted():
    with Endpoint() as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()
