import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from tercet import Client
from tests.support.processes import ROOT, TERCET


class StandIn(BaseHTTPRequestHandler):
    """Gives the replies that a test has queued, as (status, body), and keeps the requests."""

    def answer(self):
        url = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((url.path, json.loads(sent) if sent else dict(parse_qsl(url.query))))
        status, body = self.server.replies.pop(0)
        if status is None:  # Hang up.
            return
        self.send_response(status)
        if status == 429:
            self.send_header("Retry-After", "30")
        self.end_headers()
        self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def service():
    with HTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.replies = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def settings(monkeypatch, tmp_path, service):
    """No example reaches a real service, or a file outside the test's folder."""
    for name in ("library", "sales", "crm", "projects", "refunds"):
        monkeypatch.setenv(f"{name.upper()}_DB", str(tmp_path / f"{name}.sqlite"))
    monkeypatch.setenv("TERCET_DATABASE", str(tmp_path / "tercet.db"))
    monkeypatch.setenv("REVIEW_REPOSITORY", str(tmp_path))
    monkeypatch.setenv("SLACK_WEBHOOK_URL", f"{service.url}/services/secret-token")
    monkeypatch.setenv("WEATHER_GEOCODING_URL", f"{service.url}/v1/search")
    monkeypatch.setenv("WEATHER_FORECAST_URL", f"{service.url}/v1/forecast?apikey=key")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture
def run():
    """A client of `tercet run examples/NAME.py`."""

    def client(name, **options):
        return Client(
            [*TERCET, "run", str(ROOT / "examples" / f"{name}.py")], env=dict(os.environ), **options
        )

    return client
