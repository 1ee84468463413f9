"""A folder of skills, as clients of both eras see it."""

import asyncio
import os
import subprocess
import sys
from hashlib import sha256

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tercet import Caller, Client, ClientError, ProtocolError, Server, SettingError, ToolError
from tercet.client import SkillChanged, fetch_catalog
from tercet.gateway import proxy
from tercet.skills import EXTENSION

ERAS = ["2026-07-28", "2025-11-25"]
REFUNDS = "skill://refunds/SKILL.md"
PNG = b"\x89PNG\r\n\x1a\n\0\xff"


def write(folder, files):
    for path, content in files.items():
        (file := folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def skill(name, more="", body="Do it well.\n"):
    return f"---\nname: {name}\ndescription: How to do {name}.\n{more}---\n{body}"


@pytest.fixture
def folder(tmp_path):
    return write(
        tmp_path / "skills",
        {
            "refunds/SKILL.md": skill("refunds", "license: MIT\nreviewed: 2026-01-26\nbeta: no\n"),
            "refunds/examples/an émail #1.md": "Dear customer,\r\n",
            "refunds/logo.png": PNG,
            "team/git/SKILL.md": skill("git"),
            "README.md": "Belongs to no skill.",
        },
    )


def serving(folder, name="shop", server=None, **options):
    mcp = Server(name, **server or {})
    mcp.add_skills(folder, **options)
    return mcp


async def read_all(client):
    """Every file of every skill, each checked against its digest."""
    return {
        file.uri: await client.read_skill(each, file.uri)
        for each in await client.list_skills()
        for file in each.resources
    }


async def uris(client):
    return [each.uri for each in await client.list_skills()]


async def refusal(pending):
    with pytest.raises(ProtocolError) as caught:
        await pending
    return caught.value


@pytest.mark.parametrize("version", ERAS)
async def test_skills_are_listed_got_and_read(folder, version):
    async with Client(serving(folder), version=version) as client:
        assert client.server_capabilities["extensions"][EXTENSION] == {"directoryRead": True}
        refunds, git = await client.list_skills()
        assert (refunds.uri, git.uri) == (REFUNDS, "skill://team/git/SKILL.md")
        about = {"name": "refunds", "description": "How to do refunds."}
        assert refunds.frontmatter == {**about, "license": "MIT", "reviewed": "2026-01-26", "beta": "no"}
        logo = {"uri": "skill://refunds/logo.png", "digest": f"sha256:{sha256(PNG).hexdigest()}", "size": 10}
        assert len(refunds.resources) == 3 and logo in refunds.resources
        assert await client.get_skill(REFUNDS) == refunds
        assert await client.read_skill(refunds) == (folder / "refunds/SKILL.md").read_text()
        assert await client.read_skill(refunds, "./logo.png") == PNG
        assert await client.read_skill(refunds, "examples/an émail #1.md") == "Dear customer,\r\n"
        listed = (await client.list_resources())[0]
        assert listed.items() >= {"uri": REFUNDS, "mimeType": "text/markdown", **about}.items()
        assert len((await fetch_catalog(client))["skills"]) == 2
        for uri in ("skill://refunds/logo.png", "skill://refunds", "skill://none/SKILL.md"):
            assert (await refusal(client.get_skill(uri))).code == -32602


async def test_results_have_the_fields_that_the_extension_requires(folder):
    async with Client(serving(folder)) as client:
        for method, params in (("skills/list", {}), ("skills/get", {"uri": REFUNDS})):
            assert (await client.request(method, params)).keys() >= {"resultType", "ttlMs", "cacheScope"}
        for method, params in (("skills/list", {"cursor": "x"}), ("skills/get", {"uri": 1})):
            assert (await refusal(client.request(method, params))).code == -32602


async def test_folders_are_read_one_level_at_a_time(folder):
    async with Client(serving(folder)) as client:

        async def children(uri):
            return {each.name: each.mime_type for each in await client.read_directory(uri)}

        assert await children("skill://refunds") == {
            "SKILL.md": "text/markdown",
            "examples": "inode/directory",
            "logo.png": "image/png",
        }
        assert await children("skill://refunds/examples") == {"an émail #1.md": "text/markdown"}
        assert await children("skill://team") == {"git": "inode/directory"}
        for uri in (REFUNDS, "skill://refunds/none", "skill://ref"):
            assert (await refusal(client.read_directory(uri))).code == -32602


async def test_a_nested_skill_is_one_of_its_own_and_part_of_the_outer(folder):
    write(folder, {"refunds/eu/SKILL.md": skill("eu"), "refunds/eu/law.md": "Law."})
    async with Client(serving(folder / "refunds")) as client:
        outer, inner = await client.list_skills()
        assert (outer.uri, inner.uri) == (REFUNDS, "skill://refunds/eu/SKILL.md")
        assert len(inner.resources) == 2 and all(each in outer.resources for each in inner.resources)
        assert (await read_all(client))["skill://refunds/eu/law.md"] == "Law."


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege there.")
async def test_hidden_files_and_links_out_are_never_served(folder, tmp_path, caplog):
    write(tmp_path, {"private/key": "secret", "private/SKILL.md": skill("outside")})
    write(folder, {"refunds/.env": "secret", "refunds/.git/config": "secret", ".old/SKILL.md": "secret"})
    write(folder, {"refunds/__pycache__/a.pyc": "secret", "..data/shared.md": "Shared."})
    links = {"key": "../../private/key", "out": "../../private", "env": ".env", "up": "..", "gone": "nothing"}
    for name, target in {**links, "loop": "loop", "shared.md": "../..data/shared.md"}.items():
        (folder / "refunds" / name).symlink_to(target)
    (folder / "outside").symlink_to(tmp_path / "private")
    os.mkfifo(folder / "refunds/pipe")
    async with Client(serving(folder)) as client:
        served = await read_all(client)
        assert len(served) == 5 and served["skill://refunds/shared.md"] == "Shared."
        for path in (*links, ".env", "out/key", "../README.md", "%2e%2e/README.md", "pipe"):
            await refusal(client.read_resource(f"skill://refunds/{path}"))
    assert f"{folder / 'outside'} is not served" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Title\n", "must begin with frontmatter"),
        ("---\nname: bad\ndescription: x\n", "must begin with frontmatter"),
        ("---\n---\n", "needs a name"),
        ("---\n- a\n---\n", "must hold fields"),
        ("---\nname: bad\n---\n", "needs a description"),
        ("---\nname: bad\ndescription: [x]\n---\n", "description must be text"),
        ("---\nname: bad\ndescription: Use when: asked\n---\n", "line 3.*in quotes"),
        (f"---\nname: bad\ndescription: {'x' * 1025}\n---\n", "limit is 1,024"),
        ("---\nname:\xa0bad\ndescription: x\n---\n", "line 2 has a no-break space"),
        (skill("Bad"), "only a to z"),
        (skill("b--ad"), "single hyphens"),
        (skill("other"), "same as its folder's"),
        (skill("bad", "name: twice\n"), "line 4.*given twice"),
        (skill("bad", "metadata:\n  version: 1.10\n"), "metadata.version must be text"),
        (skill("bad").encode("utf-16"), "saved as UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_skill_that_breaks_the_format_fails_at_registration(folder, text, cause):
    write(folder, {"bad/SKILL.md": text})
    with pytest.raises(SettingError, match=rf"bad.SKILL\.md: .*{cause}"):
        serving(folder)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"new/skill.md": skill("new")}, "must be called SKILL.md"),
        ({f"refunds/{n}": "" for n in range(510)}, "513 files"),
        ({"refunds/film": bytes(2**24)}, "at most 16,777,216"),
    ],
    ids=["name", "files", "bytes"],
)
def test_what_no_host_would_load_is_refused(folder, files, cause):
    with pytest.raises(SettingError, match=cause):
        serving(write(folder, files))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(SettingError, match="nowhere cannot be read"):
        serving(tmp_path / "nowhere")


@pytest.mark.parametrize("saved", ["\ufeff{}", "{}", "{} "], ids=["bom", "plain", "space"])
@pytest.mark.parametrize("ending", ["\r\n", " \n", "\r"], ids=["crlf", "spaces", "cr"])
async def test_a_file_as_editors_save_it_gives_the_same_skill(tmp_path, saved, ending):
    write(tmp_path, {"tea/SKILL.md": saved.format(skill("tea").replace("\n", ending))})
    async with Client(serving(tmp_path)) as client:
        (tea,) = await client.list_skills()
        assert tea.frontmatter == {"name": "tea", "description": "How to do tea."}
        assert (await client.read_skill(tea)).startswith("---")


@pytest.mark.skipif(os.name == "nt", reason="It refuses many of these names.")
@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.dictionaries(st.text("ab %#?&+:;{}é2F", min_size=1, max_size=6), st.binary(max_size=20), max_size=6)
)
def test_any_file_comes_back_as_it_is(tmp_path_factory, files):
    folder = write(tmp_path_factory.mktemp("skills") / "tea", {"SKILL.md": skill("tea"), **files})

    async def served():
        async with Client(serving(folder)) as client:
            (tea,) = await client.list_skills()
            return {name: await client.read_skill(tea, name) for name in files}

    found = asyncio.run(served())
    assert {name: each.encode() if isinstance(each, str) else each for name, each in found.items()} == files


@pytest.mark.parametrize("version", ERAS)
async def test_changes_are_served_and_announced(folder, version, caplog):
    async with Client(serving(folder), version=version) as client:
        before = await client.get_skill(REFUNDS)
        async with client.listen("skill://refunds/logo.png", resources_list_changed=True) as notices:
            write(folder, {"tea/SKILL.md": skill("tea"), "refunds/logo.png": b"new"})
            (folder / "team/git/SKILL.md").unlink()
            missing = {"notifications/resources/updated", "notifications/resources/list_changed"}
            async for notice in notices:
                if not (missing := missing - {notice.method}):
                    break
        while await uris(client) != [REFUNDS, "skill://tea/SKILL.md"]:
            await asyncio.sleep(0.05)
        with pytest.raises(SkillChanged, match="digest"):
            await client.read_skill(before, "logo.png")
        assert await client.read_skill(await client.get_skill(REFUNDS), "logo.png") == "new"
        write(folder, {"tea/SKILL.md": "half a sa"})
        while "must begin with frontmatter" not in caplog.text:
            await asyncio.sleep(0.05)
        assert (await read_all(client))["skill://tea/SKILL.md"] == skill("tea")


async def test_an_empty_folder_is_served_until_it_fills(tmp_path):
    async with Client(serving(tmp_path)) as client:
        assert "resources" in client.server_capabilities and await uris(client) == []


async def test_the_client_reads_only_what_the_entry_describes(folder):
    async with Client(serving(folder)) as client, Client(Server("plain")) as plain:
        refunds = await client.get_skill(REFUNDS)
        with pytest.raises(SkillChanged, match="not among"):
            await client.read_skill(refunds, "new.md")
        with pytest.raises(SkillChanged, match="frontmatter"):
            await client.read_skill({**refunds, "frontmatter": {"name": "refunds"}})
        dynamic = {**refunds, "resources": "dynamic"}
        assert await client.read_skill(dynamic, "logo.png") == PNG
        for path in ("../team/git/SKILL.md", "skill://team/git/SKILL.md"):
            with pytest.raises(ValueError, match="outside"):
                await client.read_skill(dynamic, path)
        assert await plain.list_skills() == []
        with pytest.raises(ClientError, match="does not declare"):
            await plain.get_skill(REFUNDS)


async def closed(request, call_next):
    if request.caller and request.caller.subject == "eve":
        raise ToolError("Not for you.")
    return await call_next(request)


async def by_uri(request, call_next):
    if str(request.target).startswith("skill://refunds/") and request.caller.subject == "eve":
        raise ToolError("Not for you.")
    return await call_next(request)


def hiding(is_secret):
    return {"visible": lambda entry, request: request.caller.subject != "eve" or not is_secret(entry)}


@pytest.mark.parametrize(
    ("inner", "options", "outer"),
    [
        ({}, {"scopes": ["staff"]}, {}),
        (hiding(lambda entry: "staff" in entry.tags), {"tags": {"staff"}}, {}),
        (hiding(lambda entry: entry.name == "refunds"), {}, {}),
        ({}, {}, hiding(lambda entry: entry.name == "shop_refunds")),
        ({}, {"tags": {"staff"}}, hiding(lambda entry: "staff" in entry.tags)),
        ({"middleware": [closed]}, {}, {}),
        ({"middleware": [by_uri]}, {}, {}),
        ({}, {}, {"middleware": [by_uri]}),
    ],
)
async def test_every_kind_of_guard_holds_for_a_mounted_skill(folder, inner, options, outer):
    front = serving(folder / "team", "front", outer, prefix="acme/dev")
    front.mount(serving(folder / "refunds", server=inner, **options), prefix="shop")
    async with Client(front, as_caller=Caller("ann", scopes=["staff"])) as ann:
        assert len(await read_all(ann)) == 4
    async with Client(front, as_caller=Caller("eve")) as eve:
        assert await uris(eve) == ["skill://acme/dev/git/SKILL.md"]
        await refusal(eve.get_skill(REFUNDS))
        await refusal(eve.read_directory("skill://refunds/examples"))
        await refusal(eve.read_resource("skill://refunds/logo.png"))


async def test_a_hidden_skill_answers_as_one_that_does_not_exist(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    errors = []
    for mcp in (
        serving(folder, server=hiding(lambda entry: entry.kind == "resource")),
        serving(tmp_path / "empty"),
    ):
        async with Client(mcp, as_caller=Caller("eve")) as eve:
            asked = eve.get_skill(REFUNDS), eve.read_directory("skill://team"), eve.read_resource(REFUNDS)
            errors.append([(await refusal(each)).to_wire() for each in asked])
    assert errors[0] == errors[1]


def test_two_skills_with_one_uri_are_refused(folder):
    with pytest.raises(ValueError, match="exists already"):
        serving(folder).mount(serving(folder), prefix="other")


@pytest.mark.parametrize("version", ERAS)
@pytest.mark.parametrize(
    "options", [{"prefix": "b"}, {"uri_prefix": "b", "result_tokens": 300}, {"defer": True}]
)
async def test_own_skills_and_a_proxys_are_listed_together(folder, version, options):
    write(folder, {"refunds/long.md": "A long text. " * 2000})
    front = serving(folder / "team", "front")
    front.mount(proxy(serving(folder / "refunds"), **options))
    async with Client(front, version=version) as client:
        git, refunds = await client.list_skills()
        assert git.uri == "skill://git/SKILL.md" and refunds.uri.endswith(REFUNDS)
        assert len(await read_all(client)) == 5 and await client.get_skill(refunds.uri) == refunds
        assert len(await client.read_directory(refunds.uri.removesuffix("/SKILL.md"))) == 4


def test_the_command_lists_skills_from_any_folder_and_through_a_gateway(folder, tmp_path):
    server = "from tercet import Server\nmcp = Server('shop')\nmcp.add_skills('skills/')\n"
    upstream = f"command = '{sys.executable}'\nargs = ['-m', 'tercet', 'run', '{tmp_path / 'server.py'}']\n"
    write(tmp_path, {"server.py": server, "gateway.toml": f"[servers.a]\n{upstream}[servers.b]\n{upstream}"})
    command = [sys.executable, "-m", "tercet", "list", tmp_path / "gateway.toml"]
    listed = subprocess.run(command, cwd=folder / "team", capture_output=True, text=True)
    rows = [line.split() for line in listed.stdout.partition("Skills (4)")[2].splitlines()]
    assert f"b+{REFUNDS} 3 files How to do refunds.".split() in rows, listed.stdout + listed.stderr
