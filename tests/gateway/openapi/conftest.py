import gzip
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tercet.gateway.openapi import OpenApiSettings, openapi_server


class Recorder(ThreadingHTTPServer):
    """An API that keeps each request as it came, and answers from `replies`, by path."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.replies, self.released = [], {}, threading.Event()


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self)
        reply = self.server.replies.get(self.path.partition("?")[0], (200, {}, b"ok"))
        reply = reply(self) if callable(reply) else reply
        if reply == "hang":
            self.server.released.wait()
        elif reply == "drop":
            self.connection.shutdown(socket.SHUT_RDWR)
        else:
            status, headers, body = reply
            body = gzip.compress(body) if "Content-Encoding" in headers else body
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_QUERY = do_COPY = answer

    def log_message(self, *_):
        pass


def recording():
    with Recorder() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


api = pytest.fixture(recording, name="api")
elsewhere = pytest.fixture(recording, name="elsewhere")


@pytest.fixture
def build(api, tmp_path):
    def build(paths, components=None, head=None, /, **settings):
        document = {
            **(head or {"openapi": "3.0.3", "servers": [{"url": api.url}]}),
            "info": {"title": "Shop API", "version": "1"},
            "paths": paths,
            "components": components or {},
        }
        (tmp_path / "api.json").write_text(json.dumps(document))
        return openapi_server(OpenApiSettings("api.json", **settings), folder=tmp_path)

    return build
