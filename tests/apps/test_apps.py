"""Apps on the wire."""

import asyncio
import subprocess
import sys

import pytest

from tercet import App, Caller, Client, ProtocolError, Server
from tercet.apps import CAPABILITY, EXTENSION, MIME_TYPE
from tests.support.processes import serving
from tests.support.wire import over_http

ERAS = ["2026-07-28", "2025-11-25"]
URI = "ui://my-shop/page.html"
CSP = {"connectDomains": ["https://api.example.com"], "resourceDomains": ["https://*.example.com:8443"]}


@pytest.fixture
def page(tmp_path):
    (path := tmp_path / "page.html").write_text("<!doctype html><p>Orders</p><script>go()</script>")
    return path


def shop(app, server=None, **options):
    mcp = Server("My Shop", **server or {})
    mcp.add_tool(lambda: "2 orders", "orders", app=app, **options)
    mcp.add_tool(lambda: "3 orders", "refresh", visibility="app")
    return mcp


async def names(client):
    return [each.name for each in await client.list_tools()]


async def html(mcp):
    async with Client(mcp) as client:
        return (await client.read_resource(URI)).contents[0].text


@pytest.mark.parametrize("version", ERAS)
async def test_a_host_with_apps_gets_the_page_and_its_settings(page, version):
    mcp = shop(App(page, csp=CSP, permissions=["camera"], border=False), meta={"acme/team": "sales"})
    async with Client(mcp, version=version, capabilities=CAPABILITY) as host:
        assert host.server_capabilities["extensions"][EXTENSION] == {"mimeTypes": [MIME_TYPE]}
        assert [each.meta for each in await host.list_tools()] == [
            {"acme/team": "sales", "ui": {"resourceUri": URI}},
            {"ui": {"visibility": ["app"]}},
        ]
        settings = {"ui": {"csp": CSP, "permissions": {"camera": {}}, "prefersBorder": False}}
        for each in (*await host.list_resources(), *(await host.read_resource(URI)).contents):
            assert (each.uri, each.mime_type, each.meta) == (URI, MIME_TYPE, settings)
        assert (await host.call_tool("refresh")).content[0].text == "3 orders"


@pytest.mark.parametrize("version", ERAS)
@pytest.mark.parametrize("capabilities", [{}, {"extensions": {EXTENSION: {"mimeTypes": ["text/uri-list"]}}}])
async def test_a_host_without_apps_gets_text_and_no_app_only_tool(page, version, capabilities):
    async with Client(shop(App(page)), version=version, capabilities=capabilities) as host:
        assert await names(host) == ["orders"] and await host.list_resources() == []
        assert (await host.call_tool("orders")).content[0].text == "2 orders"
        with pytest.raises(ProtocolError, match="Unknown tool"):
            await host.call_tool("refresh")


@pytest.mark.parametrize("version", ERAS)
async def test_an_app_written_with_meta_alone_works_too(version):
    mcp, meta = Server("shop"), {"ui": {"csp": CSP}}
    mcp.add_resource(lambda: "<p>", URI, name="page", mime_type=MIME_TYPE, meta=meta)
    async with Client(mcp, version=version) as client:
        assert EXTENSION in client.server_capabilities["extensions"]
        assert (await client.read_resource(URI)).contents[0].meta == meta
        mcp.add_tool(lambda: "", "refresh", meta={"ui": {"visibility": ["app"]}})
        assert (await client.request("tools/list"))["tools"] == []


async def test_a_handshake_hosts_declaration_reaches_a_second_worker(page):
    source = "from tercet import App, Server\nmcp = Server('shop')\n"
    source += "mcp.add_tool(lambda: '', 'refresh', app=App('page.html'), visibility='app')\n"
    (server := page.with_name("server.py")).write_text(source)
    others = {f"com.example/extension-{n}": {"text": "x" * n} for n in range(200)}
    long = {"experimental": {"a": "x" * 3000}, "extensions": {**others, **CAPABILITY["extensions"]}}
    with serving("run", server) as first, serving("run", server) as second:
        for capabilities, count in ((CAPABILITY, 1), (long, 1), ({"extensions": others}, 0)):
            async with over_http(first, second, version=ERAS[1], capabilities=capabilities) as talk:
                for _ in (first, second):
                    assert len((await talk.request("tools/list"))["result"]["tools"]) == count


@pytest.mark.parametrize(
    ("server", "options"),
    [
        ({}, {"scopes": ["staff"]}),
        ({"visible": lambda entry, request: entry.name != "orders" or bool(request.caller.scopes)}, {}),
    ],
)
async def test_a_page_is_hidden_with_its_tools(page, server, options):
    front = Server("front")
    front.mount(shop(App(page), server, **options), prefix="shop")
    async with Client(front, as_caller=Caller("ann", scopes=["staff"]), capabilities=CAPABILITY) as ann:
        assert '"prefix":"shop_"' in (await ann.read_resource(URI)).contents[0].text
    async with Client(front, as_caller=Caller("eve"), capabilities=CAPABILITY) as eve:
        assert await eve.list_resources() == []
        with pytest.raises(ProtocolError, match="not found"):
            await eve.read_resource(URI)


async def test_tools_share_a_page_until_the_last_is_removed(page):
    async with Client(mcp := shop(App(page)), capabilities=CAPABILITY) as host:
        mcp.add_tool(lambda: "", "returns", app=App(page))
        for name, pages in (("orders", 1), ("returns", 0)):
            mcp.remove_tool(name)
            assert len(await host.list_resources()) == pages


@pytest.mark.parametrize("version", ERAS)
async def test_a_saved_page_is_announced_and_a_broken_one_stays(page, version, caplog):
    page.write_text('<script src="a.js"></script>')
    (script := page.with_name("a.js")).write_text("first()")
    front = Server("front")
    front.mount(shop(App(page)), prefix="shop")
    async with Client(front, version=version) as host, host.listen(URI) as notices:
        script.write_text("second()")
        assert (await anext(notices)).params.uri == URI
        while "second()" not in await html(front):
            await asyncio.sleep(0.05)
        script.unlink()
        assert "second()" in await html(front) and "a.js cannot be read" in caplog.text


async def test_local_files_are_inlined_and_the_rest_stays(page):
    kept = '<!-- <script src="no.js"></script> --><script src="https://cdn.example.com/a.js"></script>'
    kept += """<script>"<img src='no.png'>"</script><link rel="icon" href="no.ico"><img src="data:,">"""
    local = "<LINK href='a.css?v=2' rel=stylesheet><img alt='a>b' src=a.png>"
    local += "<script defer src='./a b.js'></script>"
    page.write_text(f"\ufeff{local}{kept}", "utf-8")
    for name, text in {"a.css": "p{}", "a.png": "png", "a b.js": "'</script><!--'"}.items():
        page.with_name(name).write_text(text)
    served = await html(shop(App(page)))
    assert served.startswith(
        '<!doctype html>\n<style media="all">p{}</style><img alt="a&gt;b" src="data:image/png'
    )
    assert served.endswith(r"""<script defer="">'\x3C/script>\x3C!--'</script>""")
    assert all(part in served for part in kept.split("-->"))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b'<script src="none.js"></script>', "none.js cannot be read"),
        (b'<script type="module">import {a} from "./a.js"</script>', "cannot import ./a.js"),
        (b'<script type=module>import {App} from "@modelcontextprotocol/ext-apps"</script>', "npm install"),
        ("<p>é".encode("cp1252"), "saved as UTF-8"),
    ],
)
def test_a_page_that_could_not_work_is_refused(page, source, cause):
    page.write_bytes(source)
    with pytest.raises(ValueError, match=f"Cannot register .*{cause}"):
        shop(App(page))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"csp": {"connect_domains": []}}, "Did you mean 'connectDomains'"),
        ({"csp": {"connectDomains": "https://a.example"}}, "list of origins"),
        ({"csp": {"connectDomains": ["a.example"]}}, "no origin"),
        ({"csp": {"connectDomains": ["https://a.example; script-src *"]}}, "no origin"),
        ({"csp": "default-src *"}, "takes a dict"),
        ({"permissions": ["clipboard-write"]}, "Did you mean 'clipboardWrite'"),
        ({"uri": "https://a.example"}, "ui://"),
    ],
)
def test_wrong_settings_are_refused(page, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        App(page, **options)


def test_a_refused_tool_leaves_nothing_behind(page):
    mcp = shop(App(page))
    mcp.add_resource(lambda: "", "ui://taken", name="taken")
    before = set(mcp.catalog.entries)
    for options, cause in (
        ({"app": "page.html"}, "takes an App"),
        ({"visibility": ["app"]}, "takes 'app' or 'model'"),
        ({"app": App(page, csp=CSP)}, "pass uri="),
        ({"app": App(page, uri="ui://taken")}, "exists already"),
    ):
        with pytest.raises((TypeError, ValueError), match=cause):
            mcp.add_tool(lambda: "", "other", **options)
    assert set(mcp.catalog.entries) == before


def test_a_plain_server_loads_neither_extension():
    program = "import sys, tercet; tercet.Server('a').add_tool(lambda: '', 'b'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout.split()
    assert "tercet.server" in loaded and not {"tercet.apps", "tercet.skills", "yaml"} & set(loaded)
