"""`tercet ui` as a process, and Chromium to look at it."""

import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.processes import TERCET, program

DESK = Path(__file__).with_name("desk.py")
SHOP = Path(__file__).with_name("shop.py")
_QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)


@contextmanager
def ui(*arguments, env=None, **options):
    """Gives the address that the command prints."""
    command = [*TERCET, "ui", "--no-browser", *map(str, arguments)]
    env = {**os.environ, **(env or {})}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, **options) as process:
        try:
            url = process.stdout.readline().strip()
            assert url, f"tercet ui ended with {process.wait()}"
            yield url
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET.split())
        yield browser
        browser.close()


class _AnyPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("content-type", "text/plain")
        self.send_header("access-control-allow-origin", "*")
        self.end_headers()
        self.wfile.write(b"Hello.")

    def log_message(self, *_):
        pass


@contextmanager
def site():
    """Another site on loopback, with its `url` and the `paths` that it was asked for."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _AnyPage) as server:
        server.url, server.paths = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
