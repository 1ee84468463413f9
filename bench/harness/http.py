"""A client of Streamable HTTP on loopback, and load from wrk."""

import json
import socket
import subprocess
import tempfile
from http.client import HTTPResponse
from pathlib import Path

from bench.harness.messages import HANDSHAKE, INITIALIZE, INITIALIZED, SERIAL, STATELESS, first_serials
from bench.harness.processes import PATIENCE, Failed, cpu_rate

_SCRIPT = Path(__file__).with_name("load.lua")


class HttpClient:
    """One caller, with a session in the handshake era. Requests are bytes, so wrk can send the same."""

    def __init__(self, port, era, headers=None):
        self.port, self.era = port, era
        self.headers = {
            "Host": f"127.0.0.1:{port}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            **(headers or {}),
        }
        if era == HANDSHAKE:
            self._shake_hands()
        else:
            self.headers["MCP-Protocol-Version"] = era

    def frame(self, body, verb="POST", headers=None):
        fields = {**self.headers, **(headers or {}), "Content-Length": len(body)}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        return f"{verb} /mcp HTTP/1.1\r\n{head}\r\n".encode() + body

    def request(self, call):
        mirrored = {"Mcp-Method": call.method}
        if name := call.params.get("name") or call.params.get("uri"):
            mirrored["Mcp-Name"] = name
        return self.frame(call.encode(self.era), headers=mirrored if self.era == STATELESS else None)

    def open(self, request):
        """A new connection on which `request` has been sent."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        connection.sendall(request)
        return connection

    def exchange(self, request):
        with self.open(request) as connection, HTTPResponse(connection) as response:
            response.begin()
            return response, response.read()

    def reply(self, call):
        return self.exchange(self.request(call))[1]

    def ask(self, call):
        return call.check(self.reply(call))

    def _shake_hands(self):
        response, body = self.exchange(self.request(INITIALIZE))
        INITIALIZE.check(body)
        self.headers["MCP-Protocol-Version"] = self.era
        if session := response.getheader("Mcp-Session-Id"):
            self.headers["Mcp-Session-Id"] = session
        self.exchange(self.frame(INITIALIZED))


def wrk(port, exchanges, seconds, connections):
    """Send each request in turn for whole `seconds`, and count the replies. Each must be like its own."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"\0".join([message for pair in exchanges for message in pair]))
        file.flush()
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", f"--timeout={PATIENCE}s", "-s", _SCRIPT]
        command += [f"http://127.0.0.1:{port}", "--", file.name, str(SERIAL), str(next(first_serials))]
        run = subprocess.run(command, capture_output=True, text=True, timeout=seconds + PATIENCE)
    if run.returncode:
        raise Failed(f"wrk failed: {run.stderr}")
    counts = json.loads(run.stdout.splitlines()[-1])
    if counts["wrong"] or counts["broken"]:
        raise Failed(f"under load: {counts} {run.stderr[:400]}")
    return counts["right"]


def http_rate(process, clients, call, seconds, *, warm_up=0, connections=32):
    """Right replies to `call` per second of the server's CPU time, with `clients` taking turns."""
    exchanges = [(client.request(call), client.reply(call)) for client in clients]
    for _, reply in exchanges:
        call.check(reply)
    return cpu_rate(
        process, lambda span: wrk(clients[0].port, exchanges, span, connections), seconds, warm_up
    )
