import os
import shutil
import subprocess
import time

import mcp
import pytest

from tercet import ProtocolError
from tests.support.processes import TERCET, serving

LIST = "notifications/resources/list_changed"


async def hear(listener, *wanted):
    unheard = set(wanted)
    while unheard:
        notice = await anext(listener)
        unheard.discard(notice["params"].get("uri", notice["method"]))


def let_the_files_age():
    """Files written at the moment of the start are announced, which would pass for what a test awaits."""
    time.sleep(0.05)


@pytest.mark.parametrize("version", ["2026-07-28", "2025-11-25"])
async def test_subscribers_hear_of_changes(site, version):
    site.write({"a b.md": "one", "sub/c.md": "one"})
    (site.root / "link.md").symlink_to("sub/c.md")
    let_the_files_age()
    uris = page, link, log = "docs://file/a%20b.md", "docs://file/link.md", "docs://changelog"
    async with (
        site.served(version=version) as client,
        client.listen(uris, resources_list_changed=True) as news,
    ):
        with pytest.raises(ProtocolError):
            await client.read_resource(log)
        site.write({"a b.md": "two"})
        await hear(news, page)
        site.write({"sub/c.md": "two"})
        await hear(news, link)
        site.write({"CHANGELOG.md": "1.0"})
        await hear(news, log, LIST)
        assert (await client.read_resource(log))["contents"][0]["text"] == "1.0"
        site.write({".gitignore": "a*\nCHANGELOG.md"})
        await hear(news, page, log, LIST)
        assert log not in [each["uri"] for each in await client.list_resources()]


async def test_a_change_with_no_event_is_found_in_time(site, tmp_path):
    site.write({"a.md": "one"})
    os.link(site.root / "a.md", tmp_path / "elsewhere.md")
    let_the_files_age()
    async with site.served() as client, client.listen("docs://file/a.md") as news:
        assert await site.found("one") == ["a.md"]
        (tmp_path / "elsewhere.md").write_text("three")
        await hear(news, "docs://file/a.md")
        assert await site.found("three") == ["a.md"]


async def test_a_served_link_is_followed_when_it_is_pointed_elsewhere(site, tmp_path):
    site.write(
        {"v1/a.md": "old", "v1/gone.md": "old", "v2/a.md": "new", "v2/b.md": "new", "v2/.gitignore": "b*"}
    )
    releases, site.root = site.root, tmp_path / "current"
    site.root.symlink_to(releases / "v1")
    let_the_files_age()
    async with site.served() as client, client.listen("docs://file/a.md") as news:
        assert len(await site.found("old")) == 2
        (tmp_path / "next").symlink_to(releases / "v2")
        (tmp_path / "next").replace(site.root)
        assert (await site.read("a.md"))["text"] == "new"
        assert await site.listed() == await site.found("new") == await site.completed("") == ["a.md"]
        assert await site.found("old") == []
        await hear(news, "docs://file/a.md")
        shutil.rmtree(releases / "v1")
        site.write({"c.md": "newer"})
        assert await site.found("newer") == ["c.md"]


async def tour(client):
    assert [str(each.uri) for each in (await client.list_resources()).resources] == ["docs://file/a%20%23.md"]
    snippet, link = (await client.call_tool("search_docs", {"query": "rotate"})).content
    assert "Rotate keys" in snippet.text
    assert (await client.read_resource(str(link.uri))).contents[0].text == "Rotate keys."
    prompt = await client.get_prompt("answer_from_docs", {"question": "How do I rotate?"})
    assert prompt.messages[0].content.resource.text == "Rotate keys."


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client(site, mode):
    site.write({"a #.md": "Rotate keys."})
    arguments = ["serve", "docs", str(site.root)]
    stdio = mcp.StdioServerParameters(command=TERCET[0], args=[*TERCET[1:], *arguments])
    with serving(*arguments) as url:
        for target in (stdio, url):
            async with mcp.Client(target, mode=mode) as client:
                await tour(client)


def test_it_passes_the_strict_check(site):
    site.write({"a.md": "# A", "CHANGELOG.md": "1.0"})
    command = [*TERCET, "check", "--strict", "--probe", "--", *TERCET, "serve", "docs", site.root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
