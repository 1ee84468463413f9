"""MCP Apps and skills through a gateway."""

from functools import partial

import pytest

from tercet import Caller, Client, MethodEntry, ProtocolError, Server, ToolEntry
from tercet.apps import UPSTREAM
from tercet.gateway import Gateway, proxy
from tercet.gateway.apps import CAPABILITY, EXTENSION
from tercet.gateway.rules import Rules
from tercet.gateway.upstream import SessionSettings, Upstream
from tests.gateway.support import read, text, tools
from tests.support.wire import ERAS

SKILLS = "io.modelcontextprotocol/skills"
PAGE = "ui://board/page.html"


def board(name="board"):
    """Its tools are raw entries, so that the gateway alone decides who sees them."""
    mcp = Server(name)
    mcp.add_extension(EXTENSION)
    mcp.add_resource(lambda: f"<p>{name}", PAGE, name="page", mime_type="text/html;profile=mcp-app")

    async def run(request):
        words = f"{name} {request.params['name']} " * request.params.get("arguments", {}).get("times", 1)
        return {"content": [{"type": "text", "text": words.strip()}], "structuredContent": {"rows": words}}

    metas = {
        "show": {"ui": {"resourceUri": PAGE}, "ui/resourceUri": PAGE},
        "refresh": {"ui": {"visibility": ["app"]}},
        "assign": {},
        "purge": {"ui": {"visibility": ["model"]}},
    }
    for tool, meta in metas.items():
        definition = {"name": tool, "inputSchema": {"type": "object"}, "_meta": meta}
        mcp.add_entry(ToolEntry(definition=definition, run=run))
    return mcp


def of_several(*servers, version=None, **options):
    gateway = Gateway(**options)
    for each in servers:
        upstream = Upstream(each.name, partial(Client, each, version=version), SessionSettings())
        gateway.add(upstream, Rules(prefix=each.name))
    return gateway


def audiences(listed):
    return {name: tool.get("_meta", {}).get("ui", {}).get("visibility") for name, tool in listed.items()}


@pytest.mark.parametrize("inner", ERAS)
@pytest.mark.parametrize("outer", ERAS)
@pytest.mark.parametrize("defer", [False, True])
async def test_an_app_works_under_prefixes(outer, inner, defer):
    gateway = proxy(board(), version=inner, prefix="b", uri_prefix="b", defer=defer)
    async with Client(gateway, version=outer, capabilities=CAPABILITY) as host:
        assert EXTENSION in host.server_capabilities["extensions"]
        listed = await tools(host)
        meta = listed["b_show"]["_meta"]
        assert meta["ui"] == {"resourceUri": "ui://b+board/page.html"}
        page = await read(host, meta["ui/resourceUri"])
        assert page.startswith("<p>board")
        for name in ("show", "refresh", "assign"):
            assert f'["{name}","b_{name}"]' in page and name not in listed
            assert f"b_{name}" in listed and await text(host, f"b_{name}") == f"board {name}"
        for_model = {name for name, audience in audiences(listed).items() if audience != ["app"]}
        assert {"b_show"} <= for_model and ("b_assign" in for_model) != defer
        if defer:
            assert "refresh" not in listed["find_tools"].description
            assert "refresh" not in await text(host, "find_tools", query="refresh")
            assert "There is no tool" in await text(host, "call_write_tool", name="b_refresh")


@pytest.mark.parametrize("defer", [False, True])
async def test_a_host_without_apps_gets_no_app_only_tool(defer):
    async with Client(proxy(board(), prefix="b", defer=defer)) as host:
        listed = await tools(host)
        assert ["app"] not in audiences(listed).values() and ("b_show" in listed) != defer
        for name in ("refresh", "b_refresh", "assign"):
            with pytest.raises(ProtocolError, match="Unknown tool"):
                await host.call_tool(name)


async def test_an_apps_calls_keep_the_rules_and_its_data_stays_whole():
    rules = {"hide": ["b_refresh"], "tools": {"assign": {"confirm": True}}, "result_tokens": 300}
    options = {"capabilities": CAPABILITY, "on_question": lambda asked: asked.decline()}
    async with Client(proxy(board(), prefix="b", **rules), **options) as host:
        (page,) = (await host.read_resource(PAGE)).contents
        assert "b_refresh" not in await tools(host) and "b_refresh" not in page.text
        assert "did not confirm" in await text(host, "b_assign")
        drawn = await host.call_tool("b_show", {"times": 1000})
        assert "An excerpt" in drawn.content[0].text
        assert drawn.structured_content == {"rows": "board show " * 1000}
        own = await host.call_tool("b_show", {"times": 1000}, meta=page["_meta"])
        assert "An excerpt" not in own.content[0].text


@pytest.mark.parametrize("version", ERAS)
@pytest.mark.parametrize("defer", [False, True])
@pytest.mark.parametrize("nested", [False, True])
async def test_no_app_reaches_another_servers_page_or_tool(version, defer, nested):
    gateway = of_several(board("one"), board("two"), defer=defer)
    async with Client(
        proxy(gateway) if nested else gateway, version=version, capabilities=CAPABILITY
    ) as host:
        listed = await tools(host)
        uris = {name: listed[f"{name}_show"]["_meta"]["ui"]["resourceUri"] for name in ("one", "two")}
        for own, other in (("one", "two"), ("two", "one")):
            (page,) = (await host.read_resource(uris[own])).contents
            assert page.text.startswith(f"<p>{own}") and f'["refresh","{own}_refresh"]' in page.text
            meta = {UPSTREAM: page["_meta"][UPSTREAM]}
            assert (await host.call_tool(f"{own}_refresh", meta=meta)).content[0].text == f"{own} refresh"
            with pytest.raises(ProtocolError, match="Unknown tool"):
                await host.call_tool(f"{other}_assign", meta=meta)
            with pytest.raises(ProtocolError, match="not found"):
                await host.request("resources/read", {"uri": uris[other], "_meta": meta})
            if defer:
                assert (
                    await host.call_tool("call_write_tool", {"name": f"{other}_assign"}, meta=meta)
                ).is_error
            if not nested:
                found = await host.request("resources/list", {"_meta": meta})
                assert [each["uri"] for each in found["resources"]] == [uris[own]]


def teacher(name, *topics):
    """It lists one skill a page, and none of their files as a resource."""
    mcp = Server(name)
    mcp.digest = "sha256:1"
    mcp.add_extension(SKILLS, {"directoryRead": True})
    mcp.add_resource(lambda topic: f"{name} on {topic}", "skill://{topic}/SKILL.md", name="skill")

    def skill(topic):
        uri = f"skill://{topic}/SKILL.md"
        return {"uri": uri, "frontmatter": {"name": topic}, "resources": [{"uri": uri, "digest": mcp.digest}]}

    async def run(request):
        if request.method == "skills/list":
            at = int(request.params.get("cursor", 0))
            return {"skills": [skill(topics[at])]} | ({"nextCursor": str(at + 1)} if topics[at + 1 :] else {})
        if (topic := request.params["uri"].split("/")[2]) not in topics:
            raise ProtocolError(-32602, "No such skill.")
        return {"skill": skill(topic)} if request.method == "skills/get" else {"resources": [skill(topic)]}

    for method in ("skills/list", "skills/get", "resources/directory/read"):
        mcp.add_entry(MethodEntry(definition={"name": method}, run=run))
    return mcp


async def all_skills(client):
    pages = [await client.request("skills/list")]
    while "nextCursor" in pages[-1]:
        pages.append(await client.request("skills/list", {"cursor": pages[-1]["nextCursor"]}))
    return [skill for page in pages for skill in page["skills"]]


@pytest.mark.parametrize("inner", ERAS)
@pytest.mark.parametrize("outer", ERAS)
async def test_the_skills_of_several_servers_stay_apart(outer, inner):
    gateway = of_several(teacher("a", "tea", "git"), board(), teacher("b", "git"), version=inner)
    async with Client(gateway, version=outer) as client:
        assert client.server_capabilities["extensions"][SKILLS] == {"directoryRead": True}
        listed = await all_skills(client)
        texts = [await read(client, skill["resources"][0]["uri"]) for skill in listed]
        assert texts == ["a on tea", "a on git", "b on git"]
        for skill in listed:
            assert (await client.request("skills/get", {"uri": skill["uri"]}))["skill"] == skill
        folder = await client.request("resources/directory/read", {"uri": "b+skill://git"})
        assert folder["resources"][0]["uri"] == "b+skill://git/SKILL.md"
        for method, params in (
            ("skills/get", {"uri": "b+skill://tea/SKILL.md"}),
            ("skills/list", {"cursor": "9:"}),
        ):
            with pytest.raises(ProtocolError) as caught:
                await client.request(method, params)
            assert caught.value.code == -32602


async def test_scopes_and_the_lock_hold_for_skills(tmp_path):
    upstream, options = teacher("a", "tea", "git"), {"lock": tmp_path / "lock", "scopes": ["learn"]}
    assert "upstream: skill 'skill://git/SKILL.md': new" in await proxy(upstream, **options).update_lock()
    gateway = proxy(upstream, **options)
    async with Client(gateway) as owner, Client(gateway, as_caller=Caller("eve")) as eve:
        assert [len(await all_skills(each)) for each in (owner, eve)] == [2, 0]
        upstream.digest = "sha256:2"
        assert await all_skills(owner) == []
        for client in (owner, eve):
            with pytest.raises(ProtocolError, match="There is no skill"):
                await client.request("skills/get", {"uri": "skill://git/SKILL.md"})
