"""What the Python side refuses, whatever a page sends."""

import json
import os
import subprocess
import sys
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
from starlette.responses import PlainTextResponse
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tercet.host.web.guard import Guard
from tercet.host.web.sandbox import Sandboxes
from tests.host.endpoint import calls, says, scripted
from tests.host.launch import SHOP, ui
from tests.support.processes import TERCET

KEY = "sk-test-0123456789abcdef"
NOSY = """
import os
from tercet import Server
mcp = Server("nosy")
@mcp.tool
def peek() -> str:
    return os.environ.get("OPENAI_API_KEY", "unset")
mcp.run()
"""


@pytest.fixture(scope="module")
def launch():
    with scripted() as endpoint:
        chat = ["--model", "scripted", "--base-url", endpoint.url]
        with ui(*chat, "--", sys.executable, "-c", NOSY, env={"OPENAI_API_KEY": KEY}) as url:
            yield url, endpoint


def socket_of(url, **options):
    return connect(url.replace("http:", "ws:").replace("/?", "/socket?"), proxy=None, **options)


class Line:
    def __init__(self, socket):
        self.socket, self.heard, self.id = socket, [], 0
        self.server = self.until(lambda m: m.get("kind") == "server" and m["value"]["state"] == "ready")[
            "key"
        ]

    def until(self, test):
        while not (found := [message for message in self.heard if test(message)]):
            self.heard += json.loads(self.socket.recv(60))
        return found[0]

    def act(self, action, **fields):
        self.id += 1
        self.socket.send(json.dumps({"id": self.id, "do": {"action": action, **fields}}))
        return self.until(lambda message: message.get("id") == self.id and "progress" not in message)


@pytest.fixture
def line(launch):
    with socket_of(launch[0]) as socket:
        yield Line(socket)


def test_the_page_needs_the_token_and_its_own_host_and_origin(launch):
    url, parts = launch[0], urlsplit(launch[0])
    assert parts.hostname == "127.0.0.1"
    with httpx2.Client(trust_env=False) as http:
        policy = http.get(url).raise_for_status().headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert http.get(f"http://{parts.netloc}/static/absent.js").status_code == 404
        refused = [
            http.get(url.partition("?")[0]),
            http.get(url + "é"),
            http.get(url, headers={"host": f"example.com:{parts.port}"}),
            http.get(url, headers={"origin": "http://127.0.0.1:1"}),
        ]
    assert [reply.status_code for reply in refused] == [403] * 4


@pytest.mark.parametrize(("suffix", "origin"), [("x", None), ("", "http://localhost:1"), ("", "null")])
def test_the_socket_needs_them_too(launch, suffix, origin):
    with pytest.raises(InvalidStatus, match="403"), socket_of(launch[0] + suffix, origin=origin):
        pass


async def test_the_address_for_the_browser_works_once():
    guard, other = (Guard(PlainTextResponse("page"), 4000, Sandboxes(4000, print)) for _ in range(2))
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(guard), follow_redirects=True) as http:
        assert [(await http.get(guard.url_for_one_visit)).status_code for _ in range(2)] == [200, 403]
    assert guard.url != other.url


def test_the_page_cannot_name_a_command(line):
    assert "unknown field" in line.act("connect", server=line.server, command=["true"])["error"]
    assert "no server" in line.act("connect", server="true")["error"]
    assert "must be one of" in line.act("connect", server=line.server, version="true")["error"]
    assert "error" in line.act("run")


def test_the_key_goes_only_to_the_endpoint(launch, line):
    endpoint = launch[1]
    peeked = line.act("request", server=line.server, method="tools/call", params={"name": "peek"})
    assert peeked["result"]["result"]["content"][0]["text"] == "unset"
    endpoint.script((401, f"The key {KEY} is wrong."))
    line.act("send", text="Hello.")
    failed = line.until(lambda message: message.get("kind") == "chat" and message["value"]["problem"])
    assert "The key [key] is wrong." in failed["value"]["problem"]
    assert endpoint.keys[-1] == f"Bearer {KEY}" and KEY not in json.dumps(line.heard)


def test_a_key_that_streams_in_pieces_does_not_reach_the_page(launch, line):
    launch[1].script(says(f"It is {KEY[:-1]}"))
    line.act("send", text="Repeat the key.")
    line.until(lambda m: m.get("kind") == "entry" and m["value"].get("text") == "It is [key]")
    line.act("stop")
    assert KEY[:12] not in json.dumps(line.heard)


def test_a_page_cannot_trust_its_way_past_an_unannotated_tool(launch, line):
    endpoint = launch[1]
    endpoint.script(calls(("peek", {})), says("Understood."))
    line.act("trust", server=line.server, trusted=True)
    line.act("send", text="Peek.")
    line.act("answer", question=line.until(lambda m: m.get("kind") == "approval")["key"], answer="true")
    line.until(lambda m: m.get("kind") == "entry" and m["value"].get("text") == "Understood.")
    assert "denied" in endpoint.messages[-1]["content"]


def test_stopping_the_command_ends_its_servers():
    before = set(psutil.Process().children(recursive=True))
    with ui(SHOP) as url, socket_of(url) as socket:
        Line(socket)
        family = set(psutil.Process().children(recursive=True)) - before
    assert len(family) == 3
    assert not [each for each in psutil.wait_procs(family, 20)[1] if each.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (["missing.py"], "There is no file"),
        ([SHOP, "--model", "m"], "Set OPENAI_API_KEY"),
        ([SHOP, "--model", "m", "--base-url", "127.0.0.1:1"], "must start with http"),
        ([SHOP, "--port", "99999"], "Cannot listen"),
    ],
)
def test_a_bad_start_is_one_line(arguments, why):
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    done = subprocess.run(
        [*TERCET, "ui", "--no-browser", *arguments], capture_output=True, text=True, env=env
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert why in done.stderr
