"""Shows a server's apps in Chromium, under the official package's host bridge."""

import subprocess
from base64 import b64decode
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path

from playwright.async_api import async_playwright

from tercet import Client
from tercet.apps import CAPABILITY, visibility_of
from tests.host.launch import _QUIET
from tests.support.processes import ROOT, node_package, program

OFFICIAL = "@modelcontextprotocol/ext-apps"
STYLE = (
    "<!doctype html><style>body { margin: 0 } iframe { display: block; width: 100%; border: 0 }</style><body>"
)


@cache
def bundled(source):
    node_package(OFFICIAL)
    command = [node_package("esbuild") / "bin/esbuild", "--bundle", "--minify", "--format=esm"]
    return subprocess.run(
        command, input=source, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


class Host:
    def __init__(self, page):
        self.page, self.app = page, page.frame_locator("iframe")
        self.client, self.calls = None, []

    @asynccontextmanager
    async def connected(self, server, **options):
        async with Client(server, capabilities=CAPABILITY, **options) as self.client:
            yield self

    async def show(self, name, arguments=None, theme="light", answered=True):
        tool = next(each for each in await self.client.list_tools() if each.name == name)
        (contents,) = (await self.client.read_resource(tool.meta["ui"]["resourceUri"])).contents
        html = contents.text or b64decode(contents.blob).decode()
        result = await self.client.call_tool(name, arguments) if answered else None
        self.calls = []
        await self.page.evaluate("heard.length = 0, window.bridge?.close(), document.body.replaceChildren()")
        await self.page.evaluate("all => showApp(...all)", [html, arguments or {}, result, theme])
        return self.app

    async def relay(self, method, params):
        """As real hosts do, it lets an app call only what is listed for apps."""
        if method == "tools/call":
            self.calls.append(params["name"])
            tools = {each.name: each for each in await self.client.list_tools()}
            if params["name"] not in tools or "app" not in visibility_of(tools[params["name"]]):
                return {"isError": True, "content": [{"type": "text", "text": "The host refused."}]}
        return await self.client.request(method, params)


@asynccontextmanager
async def official_host():
    """Any script error, or breach of the content security policy, fails it."""
    script = bundled(Path(__file__).with_name("host.mjs").read_text())
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET.split())
        host, faults = Host(await browser.new_page()), []
        host.page.on("pageerror", lambda error: faults.append(error.message))
        host.page.on("console", lambda each: each.type == "error" and faults.append(each.text))
        await host.page.expose_function("relay", host.relay)
        await host.page.set_content(STYLE)
        await host.page.add_script_tag(content=script, type="module")
        await host.page.wait_for_function("!!window.showApp")
        yield host
        await browser.close()
        assert not faults, faults
