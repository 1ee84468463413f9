"""The whole way, in Chromium, from the official clients and mcp-remote."""

import asyncio
import json
import os
import re
from contextlib import asynccontextmanager
from pathlib import Path

import mcp
import pytest
import pytest_asyncio
from mcp.client.oauth import BrowserAuth
from playwright.async_api import async_playwright
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route

from tercet import SignIn
from tests.auth.notes import notes
from tests.auth.support import APP, App, serving_app
from tests.support.processes import TERCET, free_port, listening, node_package, program

HERE = Path(__file__).parent
QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
SCOPES = {"grants": "*=notes:read, group:admins=notes:admin", "scopes": "notes:read"}

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.timeout(300)]


@pytest.fixture(scope="module")
def url(provider, tmp_path_factory):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    env = provider.environment(url, tmp_path_factory.mktemp("signin") / "notes.db", **SCOPES)
    with listening([*TERCET, "run", HERE / "notes.py", "--http", "--port", port], port, env):
        yield url


@pytest.fixture
def two_workers(provider, postgres_url):
    port, first, second = free_port(), free_port(), free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    env = provider.environment(url, postgres_url, **SCOPES)
    command = [*TERCET, "run", HERE / "notes.py", "--http", "--port"]
    with (
        listening([*command, first], first, env),
        listening([*command, second], second, env),
        listening(["node", HERE / "balancer.mjs", port, first, second], port),
    ):
        yield url


class Person:
    """An admin at a browser with JavaScript off, who allows whatever they are asked."""

    def __init__(self, name, context):
        self.name, self.context, self.consents = name, context, []

    async def allow(self, url):
        page = await self.context.new_page()
        await page.goto(url)
        self.consents.append(await page.inner_text("main"))
        async with page.expect_navigation():
            await page.get_by_role("button", name="Allow").click()
        if "/interaction/" in page.url:
            await page.fill("[name=login]", self.name)
            async with page.expect_navigation():
                await page.get_by_role("button", name="Sign in").click()

    def check(self, client_name, said):
        assert said == [f"{self.name} notes:read", "purged", f"{self.name} notes:admin notes:read"]
        assert all(client_name in consent for consent in self.consents)
        assert ["notes:admin" in consent for consent in self.consents] == [False, True]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"), args=QUIET.split())
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def person(browser, provider):
    context = await browser.new_context(java_script_enabled=False)
    context.set_default_timeout(90_000)
    yield Person(provider.account(groups=["admins"]), context)
    await context.close()


async def with_python(url, person, mode="auto"):
    visits = []

    async def open_url(address):
        visits.append(asyncio.create_task(person.allow(address)))

    async with mcp.Client(url, mode=mode, auth=BrowserAuth("Python", open_url=open_url)) as client:
        said = [(await client.call_tool(name)).content[0].text for name in ("whoami", "purge", "whoami")]
    await asyncio.gather(*visits)
    person.check("Python", said)


@asynccontextmanager
async def node(*arguments, **options):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(program("node"), *arguments, stdout=pipe, **options)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def with_typescript(url, person, mode="auto"):
    node_package("@modelcontextprotocol/client")
    async with node(HERE / "client.mjs", url, mode) as process:
        while (line := (await process.stdout.readline()).decode()).startswith("http"):
            await person.allow(line.strip())
    person.check("TypeScript", json.loads(line))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("run", [with_python, with_typescript])
async def test_an_official_client_signs_in_and_steps_up(url, person, run, mode):
    await run(url, person, mode)


async def test_mcp_remote_signs_in_and_steps_up(url, person, tmp_path):
    env = {"HOME": str(tmp_path), "PATH": os.defpath, "BROWSER": "true"}
    pipes = dict.fromkeys(("stdin", "stderr"), asyncio.subprocess.PIPE)
    proxy = node_package("mcp-remote") / "dist/proxy.js"
    async with node(proxy, url, str(free_port()), env=env, **pipes) as process:

        async def allow_each():
            async for line in process.stderr:
                if re.match(rb"http\S+/auth/authorize\?", line):
                    await person.allow(line.decode().strip())

        async def request(method, **params):
            process.stdin.write(
                b"%b\n" % json.dumps({**rpc, "id": method, "method": method, "params": params}).encode()
            )
            reply = json.loads(await process.stdout.readline())
            assert "result" in reply, reply
            return reply["result"]

        rpc, allowing = {"jsonrpc": "2.0"}, asyncio.create_task(allow_each())
        client = {"name": "test", "version": "1"}
        await request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        results = [await request("tools/call", name=name) for name in ("whoami", "purge", "whoami")]
        allowing.cancel()
        await asyncio.gather(allowing, return_exceptions=True)
    person.check("MCP", [result["content"][0]["text"] for result in results])


async def test_two_workers_on_postgresql(two_workers, person):
    await with_typescript(two_workers, person)


@pytest.mark.parametrize("run", [with_python, with_typescript])
async def test_mounted_under_a_path(provider, person, run, tmp_path):
    def make_app(origin):
        grants = {"*": ["notes:read"], "group:admins": ["notes:admin"]}
        auth = SignIn(provider.url, **APP, allow="*", grants=grants, scopes="notes:read")
        app = notes(auth=auth, database=tmp_path / "notes.db").http_app(public_url=f"{origin}/api/mcp")
        return Starlette(routes=[Mount("/api", app)], lifespan=app.lifespan)

    async with serving_app(make_app) as origin:
        await run(f"{origin}/api/mcp", person)


async def test_another_page_cannot_frame_the_consent(url, person):
    app = App(url)
    await app.register()
    framing = HTMLResponse(f'<iframe src="{app.authorization_url()}"></iframe>')
    async with serving_app(lambda _: Starlette(routes=[Route("/", framing)])) as origin:
        page = await person.context.new_page()
        async with page.expect_event("requestfailed") as failed:
            await page.goto(origin)
        assert "BLOCKED_BY_RESPONSE" in (await failed.value).failure
