"""On stdio, a client that cannot ask has its questions shown in the user's browser."""

import asyncio
import json
import os
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
import pytest_asyncio

from tercet import Client, ProtocolError
from tercet.gateway import proxy
from tercet.transport.browser.fields import as_html
from tests.server.asking import Opener
from tests.support.pages import chromium, press
from tests.support.processes import TERCET, serving

pytestmark = pytest.mark.asyncio(loop_scope="module")

SERVER = Path(__file__).with_name("asking.py")
ERAS = ["2026-07-28", "2025-11-25"]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def page():
    async with chromium() as browser:
        yield await browser.new_page(java_script_enabled=False)


class Host:
    """A client that cannot ask. It keeps all that it is told."""

    def __init__(self, folder):
        self._folder, self.opener, self.heard = folder, Opener(folder), []
        (folder / "ledger").touch()

    @asynccontextmanager
    async def running(self, words=("run", SERVER), version=ERAS[1], env=None, **options):
        env = {**self.opener.env, "SHOP_LEDGER": str(self._folder / "ledger"), **(env or {})}
        options |= {"on_wire": lambda _, message: self.heard.append(message), "on_stderr": self.heard.append}
        async with Client([*TERCET, *words], env=env, version=version, **options) as self.client:
            yield self.client

    async def call(self, tool, arguments=None, **options):
        """The call, still running, and the address of its page."""
        call = asyncio.create_task(self.client.call_tool(tool, arguments, **options))
        return call, await asyncio.to_thread(self.opener.next_url)

    @property
    def ledger(self):
        return (self._folder / "ledger").read_text().split()


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


async def text(call):
    return (await call).content[0].text


async def fetch(method, url, **options):
    async with httpx2.AsyncClient(trust_env=False) as http:
        return await http.request(method, url, **options)


@pytest.mark.parametrize("version", ERAS)
async def test_a_confirmation(host, page, version):
    async with host.running(version=version) as client:
        call, url = await host.call("cancel", {"order": "<i>7</i>\u202e"})
        await page.goto(url)
        shown = await page.inner_text("main")
        assert r"Cancel order <i>7</i>\u202e?" in shown and "Tool\ncancel\norder\n<i>7</i>" in shown
        assert host.ledger == [] and "You have answered" in await press(page, "Confirm")
        assert await text(call) == "Cancelled."
        await page.reload()  # Sends the form again.
        assert "This question is closed" in await page.inner_text("main")

        call, second = await host.call("cancel", {"order": "8"})
        await page.goto(second)
        assert "You have declined" in await press(page, "Decline")
        assert "did not confirm" in await text(call)
        assert await text(client.call_tool("declared")) == "False"
    assert host.ledger == ["cancelled"]
    assert url.rpartition("/")[2] not in str(host.heard) and "elicitation/create" not in str(host.heard)


async def test_a_declared_question_follows_its_confirmation(host, page):
    async with host.running():
        call, url = await host.call("wrap")
        await page.goto(url)
        assert "What should the card say?" in await press(page, "Confirm")
        await page.get_by_label("Card").fill("Enjoy")
        await press(page, "Submit")
        assert await text(call) == "Enjoy"


async def test_a_form_keeps_its_answers_until_they_fit_and_the_host_is_kept_waiting(host, page):
    progress = []
    async with host.running(env={"TERCET_LIMIT_KEEP_ALIVE_SECONDS": "0.05"}):
        call, url = await host.call("ship", on_progress=lambda event: progress.append(event.progress))
        await page.goto(url)
        assert "As on the <b>map</b>." in await page.inner_text("main")
        for label, value in {"City": 'oslo"', "Floor": "3", "Weight": "1.5", "Day": "2027-02-01"}.items():
            await page.get_by_label(label).fill(value)
        await page.get_by_label("Speed").select_option("fast")
        await page.get_by_label("card").check()
        await page.get_by_label("Ring").uncheck()
        await page.get_by_label("wrap").check()
        assert "`extras`" in await press(page, "Submit") and not call.done()
        await page.get_by_label("wrap").uncheck()
        assert await page.get_by_label("City").input_value() == 'oslo"'
        await page.get_by_label("City").fill("Tromsø")
        await press(page, "Submit")
        wanted = {"city": "Tromsø", "floor": 3, "weight": 1.5, "day": "2027-02-01", "speed": "fast"}
        assert json.loads(await text(call)) == wanted | {"extras": ["card"], "ring": False}

        call, url = await host.call("ship")
        await page.goto(url)
        await press(page, "Decline")  # Though a required field is empty.
        assert await text(call) == "decline"
    assert len(progress) > 1 and progress == sorted(set(progress)) and progress[-1] == 1
    assert host.ledger == ["packed", "packed"]


async def test_questions_of_one_round_share_a_page(host, page):
    async with host.running(version=ERAS[0]):
        call, url = await host.call("both")
        await page.goto(url)
        await press(page, "Confirm")
        await page.goto(await asyncio.to_thread(host.opener.next_url))
        assert "Second?" in await press(page, "Confirm")
        await page.reload()  # The first yes again, which is no answer to the second.
        assert "did nothing" in await page.inner_text("main")
        await press(page, "Decline")
        assert await text(call) == "[True, False]"


async def test_fetching_the_page_answers_nothing_and_a_cancelled_call_closes_it(host, page):
    async with host.running() as client:
        call, url = await host.call("cancel", {"order": "7"})
        await page.goto(url)
        yes = {"tercet:action": "accept", "tercet:secret": await page.locator("[type=hidden]").input_value()}
        assert (await fetch("GET", url, params=yes)).status_code == 200
        assert (await fetch("POST", url, data=yes | {"tercet:secret": "é"})).status_code == 400
        assert (await fetch("POST", url.rpartition("/")[0], data=yes)).status_code == 410
        assert not call.done()
        call.cancel()
        await asyncio.wait([call])
        while (await fetch("GET", url)).status_code == 200:
            await client.call_tool("declared")
        assert "This question is closed" in await press(page, "Confirm")
    assert host.ledger == []


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can give a socket away")
async def test_another_account_that_knows_the_address_is_refused(host):
    def status_as(account, url):
        with socket.socket() as connection:
            os.fchown(connection.fileno(), account, -1)
            connection.connect((url.host, url.port))
            connection.sendall(f"GET {url.path} HTTP/1.0\r\n\r\n".encode())
            return connection.recv(100).split()[1]

    async with host.running():
        call, url = await host.call("cancel", {"order": "7"})
        assert [status_as(account, httpx2.URL(url)) for account in (12345, 0)] == [b"403", b"200"]
        call.cancel()
        await asyncio.wait([call])


@pytest.mark.parametrize("mark", "\xad\u061c\u200b\u200f\u202e\u2060\ufeff\U000e0041\U000e0100")
async def test_a_character_that_hides_or_reorders_text_is_spelt_out(mark):
    assert as_html(f"1{mark}2") == ascii(f"1{mark}2").strip("'")


async def test_a_page_expires(host):
    async with host.running(env={"TERCET_LIMIT_QUESTION_SECONDS": "1"}) as client:
        for _ in range(30):  # On a slow machine, the first may expire before it has opened.
            assert "not answered in time" in await text(client.call_tool("cancel", {"order": "7"}))
            if host.opener.opened:
                break
        assert (await fetch("GET", host.opener.opened[0])).status_code == 410


async def test_a_model_cannot_open_pages_without_end(host):
    async with host.running() as client:
        calls = [asyncio.create_task(client.call_tool("cancel", {"order": str(n)})) for n in range(11)]
        assert "10 questions are open" in await text(next(asyncio.as_completed(calls)))
    await asyncio.gather(*calls, return_exceptions=True)
    assert host.ledger == []


@pytest.mark.parametrize("version", ERAS)
async def test_through_a_gateway(host, page, tmp_path, version):
    table = f"command = '{SERVER}'\nprotocol = '{version}'\nenv.SHOP_LEDGER = '${{SHOP_LEDGER}}'"
    (file := tmp_path / "gateway.toml").write_text(f"defer = true\n[servers.shop]\n{table}")
    async with host.running(("gateway", file)):
        call, url = await host.call("call_write_tool", {"name": "cancel", "arguments": {"order": "7"}})
        await page.goto(url)
        assert "Cancel order 7?" in await page.inner_text("main")
        await press(page, "Confirm")
        assert await text(call) == "Cancelled."


@pytest.mark.parametrize(
    ("env", "options", "outcome"),
    [
        ({"TERCET_ASK_IN_BROWSER": "0"}, {}, "lacks the elicitation capability"),
        ({"BROWSER": "", "SSH_CONNECTION": "far away"}, {}, "lacks the elicitation capability"),
        ({"TERCET_TRUST_HOST_APPROVAL": "1"}, {}, "Cancelled."),
        ({}, {"on_question": lambda question: question.decline()}, "did not confirm"),
    ],
)
async def test_when_no_page_is_opened(host, env, options, outcome):
    async with host.running(env=env, **options) as client:
        assert outcome in await text(client.call_tool("cancel", {"order": "7"}))
    assert host.opener.opened == []


@pytest.mark.skipif(sys.platform != "linux", reason="the system's own browser would open instead")
async def test_a_browser_that_fails_is_reported_at_once(host, tmp_path):
    host.opener = Opener(tmp_path, status=1)
    async with host.running(version=ERAS[0]) as client:
        with pytest.raises(ProtocolError, match="No browser would open"):
            await client.call_tool("cancel", {"order": "7"})


async def test_a_task_sends_no_question_to_a_client_that_cannot_ask(host):
    async with host.running(version=ERAS[0]) as client:
        with pytest.raises(ProtocolError, match="lacks the elicitation capability"):
            await client.call_tool("later")
    assert host.opener.opened == []


async def test_a_gateway_s_command_opens_no_page_for_a_remote_caller(host):
    with serving("gateway", SERVER, env=host.opener.env) as url:
        for gateway in (url, proxy(str(SERVER), env=host.opener.env)):
            async with Client(gateway, version=ERAS[1]) as client:
                assert "lacks the elicitation" in await text(client.call_tool("cancel", {"order": "7"}))
    assert host.opener.opened == []


async def test_the_help_desk_closes_a_ticket(host, page, tmp_path):
    async with host.running(("serve", "tickets", tmp_path / "desk.db")) as client:
        await client.call_tool("create_ticket", {"title": "Printer", "body": "It is on fire."})
        call, url = await host.call("close_ticket", {"ticket_id": 1, "resolution_note": "Put out."})
        await page.goto(url)
        await press(page, "Confirm")
        assert (await call).structured_content["status"] == "closed"


async def test_questions_that_come_before_the_function(host, page):
    async with host.running():
        call, url = await host.call("move")
        await page.goto(url)
        await press(page, "Confirm")
        await page.get_by_label("City").fill("Oslo")
        await press(page, "Submit")
        assert await text(call) == "Oslo"
