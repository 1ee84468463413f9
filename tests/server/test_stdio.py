import asyncio
import json
import signal
import subprocess
import sys

import pytest

from tests.server.running import SHOP
from tests.support.processes import TERCET
from tests.support.wire import HANDSHAKE, STATELESS, Talk, over_stdio, text_of, until

RUN = ("-m", "tercet", "run")
QUICK_GRACE = {"TERCET_LIMIT_GRACE_SECONDS": "1"}


@pytest.mark.parametrize("command", [(SHOP,), ("-u", *RUN, SHOP)])
async def test_noise_goes_to_stderr(command):
    async with over_stdio(*command, env={"PYTHONUNBUFFERED": ""}) as talk:
        assert text_of(await talk.call("noisy")) == "quiet"
    stderr = (await talk.stderr).decode()
    for source in ("at import", "from print", "from os.write", "from a child ''"):
        assert f"noise {source}" in stderr


async def test_input_as_hosts_send_it():
    async with over_stdio(
        *RUN, SHOP, env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "ascii"}
    ) as talk:
        message = talk.message("tools/call", {"name": "echo", "arguments": {"text": "né\u2028日本"}})
        talk.write(b"\xef\xbb\xbf" + json.dumps(message, ensure_ascii=False).encode() + b"\r\n\r\n  \n")
        assert text_of(await talk.next()) == "né\u2028日本"
        big = "x" * 10_000_000
        assert text_of(await talk.call("echo", text=big)) == big


async def test_bad_lines_are_refused_and_the_next_is_served():
    start = b'{"jsonrpc":"2.0","id":"mine","method":"tools/call","params":{"a":'
    cases = [
        (b"{broken", -32700, None, "JSON"),
        (b'{"a":"\xff"}', -32700, None, "JSON"),
        (start + b"NaN}}", -32700, "mine", "JSON"),
        (start + b'"\\ud83d"}}', -32700, "mine", "JSON"),
        (b"[]", -32600, None, "Batches"),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, None, "id"),
        (start + b"[" * 200 + b"]" * 200 + b"}}", -32600, "mine", "nesting"),
        (start + b"[" * 100_000 + b"]" * 100_000 + b"}}", -32600, "mine", "nesting"),
        (start + b'"' + b"x" * 17_000_000 + b'"}}', -32600, "mine", "size"),
        (b'{"params":{"a":"' + b"x" * 17_000_000 + b'"},"jsonrpc":"2.0","id":7}', -32600, 7, "size"),
        (b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}', -32602, 1, "initialize"),
    ]
    async with over_stdio(*RUN, SHOP) as talk:
        for line, code, id, cause in cases:
            talk.write(line + b"\n")
            reply = await talk.next()
            assert (reply["error"]["code"], reply["id"]) == (code, id)
            assert cause in reply["error"]["message"]
        assert text_of(await talk.call("echo", text="fine")) == "fine"


async def test_batches_in_the_one_version_that_has_them():
    async with over_stdio(*RUN, SHOP, version="2025-03-26") as talk:
        await talk.send([talk.message("ping"), {"jsonrpc": "2.0", "method": "notifications/x"}, 5])
        assert ["result" in reply for reply in await talk.next()] == [True, False]


@pytest.mark.parametrize("stuck", [("block", {"seconds": 1000}), ("block_the_executor", {})])
async def test_when_input_ends_every_call_is_answered_and_the_process_exits(journal, stuck):
    async with over_stdio(*RUN, SHOP, env=journal.env | QUICK_GRACE) as talk:
        short = await talk.start("tools/call", {"name": "wait", "arguments": {"seconds": 0.1}})
        endless = await talk.start("tools/call", {"name": stuck[0], "arguments": stuck[1]})
        listening = await talk.follow("orders://1")
    assert text_of(short.result()) == "done"
    assert "shut down" in endless.result()["error"]["message"]
    assert "result" in listening.result()
    assert (talk.process.returncode, journal.count("closed")) == (0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
async def test_sigterm_runs_the_clean_up(journal):
    async with over_stdio(*RUN, SHOP, env=journal.env) as talk:
        await talk.request("tools/list")
        talk.process.send_signal(signal.SIGTERM)
        assert await asyncio.wait_for(talk.process.wait(), 30) == 0
    assert journal.count("closed") == 1


@pytest.mark.parametrize("source", ["pipe", "file"])
def test_a_client_may_send_everything_before_it_reads(tmp_path, source):
    talk = Talk(STATELESS, {})
    calls = [
        talk.message("tools/call", {"name": "add", "arguments": {"a": number}}) for number in range(3000)
    ]
    (tmp_path / "in").write_text("\n".join(map(json.dumps, calls)))
    with (tmp_path / "in").open("rb") as file:
        given = {"stdin": file} if source == "file" else {"input": file.read()}
        output = subprocess.run([sys.executable, *RUN, SHOP], capture_output=True, **given).stdout
    sums = [json.loads(line)["result"]["structuredContent"]["result"] for line in output.splitlines()]
    assert sorted(sums) == list(range(3000))


SOURCE = "from tercet import Server\nmcp = Server('s')\nmcp.add_tool(lambda: {!r}, 'word')\n"


@pytest.mark.parametrize("version", [STATELESS, HANDSHAKE])
async def test_reloading_keeps_the_client_connected(tmp_path, version):
    file = tmp_path / "server.py"
    file.write_text(SOURCE.format("one"))

    async def says(word):
        return word in str(await talk.call("word"))

    async with over_stdio(*RUN, file, "--reload", version=version) as talk:
        await talk.follow("a://b")
        assert await says("one")
        file.write_text("this is not Python")
        await until(lambda: says("Saving a file restarts it"))
        file.write_text(SOURCE.format("two"))
        await talk.next("notifications/resources/updated")
        await until(lambda: says("two"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("mcp = (", "SyntaxError"),
        ("import no_such_library", "ModuleNotFoundError"),
        ("def make(): return 1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_broken_file_shows_its_own_lines_only(tmp_path, source, cause):
    (file := tmp_path / "broken.py").write_text(source)
    done = subprocess.run([*TERCET, "run", f"{file}:make"], input="", capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr
    assert done.stderr.count('File "') == 1 and f'File "{file}", line 1' in done.stderr
