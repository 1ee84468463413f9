import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tercet import SettingError
from tercet.client import from_config
from tercet.client.files import read_document
from tercet.client.hosts import HOSTS
from tercet.project.config_file import ConfigFile
from tercet.project.installation import config_of, plan, remove
from tests.support.processes import free_port, serving

DESKTOP = "Claude/claude_desktop_config.json"
STDIO = {"type": "stdio"}


def servers(path, key="mcpServers"):
    return read_document(path)[key]


def as_a_host(entry):
    """The official client, started from the entry alone."""
    fields = {key: entry[key] for key in ("command", "args", "env") if key in entry}
    return Client(StdioServerParameters(**fields, cwd=Path.home()))


@pytest.mark.parametrize(
    ("host", "scope", "file", "fields"),
    [
        ("claude-desktop", "user", f".config/{DESKTOP}", {}),
        ("claude-code", "user", ".claude.json", STDIO),
        ("claude-code", "project", ".mcp.json", STDIO),
        ("cursor", "user", ".cursor/mcp.json", STDIO),
        ("cursor", "project", ".cursor/mcp.json", STDIO),
        ("vscode", "user", ".config/Code/User/mcp.json", STDIO),
        ("vscode", "project", ".vscode/mcp.json", STDIO),
        ("cline", "user", ".cline/data/settings/cline_mcp_settings.json", {}),
        ("codex", "user", ".codex/config.toml", {}),
        ("codex", "project", ".codex/config.toml", {}),
        ("gemini-cli", "user", ".gemini/settings.json", {}),
        ("gemini-cli", "project", ".gemini/settings.json", {}),
        ("windsurf", "user", ".codeium/windsurf/mcp_config.json", {}),
        ("zed", "user", ".config/zed/settings.json", {}),
        ("zed", "project", ".zed/settings.json", {}),
    ],
)
def test_each_host_has_its_file_and_format(home, shop, monkeypatch, host, scope, file, fields):
    monkeypatch.setattr(sys, "platform", "linux")
    assert plan(["server.py"], host, scope=scope).write() is None
    arguments = ["-P", "-m", "tercet", "run", str(shop / "server.py")]
    entry = {**fields, "command": sys.executable, "args": arguments}
    key = {"vscode": "servers", "codex": "mcp_servers", "zed": "context_servers"}.get(host, "mcpServers")
    assert servers((home if scope == "user" else shop) / file, key) == {"Cafe-shop": entry}


@pytest.mark.parametrize(
    ("host", "system", "variable", "file"),
    [
        ("claude-desktop", "darwin", None, f"Library/Application Support/{DESKTOP}"),
        ("claude-desktop", "win32", None, f"AppData/Roaming/{DESKTOP}"),
        ("claude-desktop", "win32", "APPDATA", f"moved/{DESKTOP}"),
        ("claude-desktop", "linux", "XDG_CONFIG_HOME", f"moved/{DESKTOP}"),
        ("claude-code", "linux", "CLAUDE_CONFIG_DIR", "moved/.claude.json"),
        ("cline", "linux", "CLINE_DIR", "moved/data/settings/cline_mcp_settings.json"),
        ("codex", "linux", "CODEX_HOME", "moved/config.toml"),
        ("gemini-cli", "linux", "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("goose", "darwin", None, ".config/goose/config.yaml"),
        ("goose", "win32", "APPDATA", "moved/Block/goose/config/config.yaml"),
        ("opencode", "win32", None, ".config/opencode/opencode.json"),
        ("zed", "darwin", None, ".config/zed/settings.json"),
        ("zed", "win32", "APPDATA", "moved/Zed/settings.json"),
        ("vscode", "darwin", None, "Library/Application Support/Code/User/mcp.json"),
        ("vscode", "win32", "APPDATA", "moved/Code/User/mcp.json"),
    ],
)
def test_the_file_follows_the_system(home, monkeypatch, host, system, variable, file):
    monkeypatch.setattr(sys, "platform", system)
    if variable:
        monkeypatch.setenv(variable, str(home / "moved"))
    assert config_of(host)[1] == home / file


def test_a_packaged_claude_desktop_has_its_own_file(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    packaged = home / "AppData/Local/Packages/Claude_abc/LocalCache/Roaming" / DESKTOP
    packaged.parent.mkdir(parents=True)
    assert config_of("claude-desktop")[1] == packaged
    for file in (home / "AppData/Roaming" / DESKTOP, packaged):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        assert config_of("claude-desktop")[1] == file


@pytest.mark.parametrize("file", [".mcp.json", ".copilot/mcp-config.json"])
def test_copilot_s_files_get_their_own_format(shop, file):
    plan(["server.py"], "vscode", config=Path(file), env=["KEY"], name="a").write()
    entry = servers(shop / file)["a"]
    assert (entry["env"], entry["tools"]) == ({"KEY": "${KEY}"}, ["*"])


async def test_the_entry_works_from_any_folder(tercet, home):
    (home / "msgspec.py").write_text("raise SystemExit('a module of the open folder ran')")
    added = tercet("install", "server.py", "--to", "cursor", "--name", "shop", "-e", "A=b=é", "-e", "C=")
    assert added.code == 0, added.err
    async with as_a_host(servers(home / ".cursor/mcp.json")["shop"]) as client:
        assert (await client.call_tool("setting", {"name": "A"})).content[0].text == "b=é"


@pytest.mark.parametrize(
    ("words", "name", "tool"),
    [
        ("docs .", "docs", "search_docs"),
        ("serve tickets desk.db", "tickets", "create_ticket"),
        ("sql sqlite:///data.db -- --max-rows 5", "sql", "read_resource"),
        ("team.toml", "team", "setting"),
    ],
)
async def test_ready_servers_and_gateways(tercet, home, shop, words, name, tool):
    with closing(sqlite3.connect("data.db")) as database:
        database.execute("create table t (a)")
    (shop / "team.toml").write_text('[servers.shop]\ncommand = "server.py"\n')
    added = tercet("install", "--to", "claude-code", "--no-check", *words.split())
    assert added.code == 0, added.err
    entry = servers(home / ".claude.json")[name]
    assert ("--max-rows" in entry["args"]) == ("--max-rows" in words)
    async with as_a_host(entry) as client:
        assert tool in [each.name for each in (await client.list_tools()).tools]


def test_a_server_that_needs_this_shell_is_caught(tercet, home, shop, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "secret")
    (shop / "keyed.py").write_text("import os\nos.environ['SHOP_KEY']\nfrom server import mcp")
    refused = tercet("install", "keyed.py", "--to", "claude-code")
    assert refused.code == 2 and "SHOP_KEY" in refused.err and not (home / ".claude.json").exists()
    assert tercet("install", "keyed.py", "--to", "claude-code", "--env", "SHOP_KEY").code == 0
    assert servers(home / ".claude.json")["keyed"]["env"] == {"SHOP_KEY": "${SHOP_KEY}"}


@pytest.mark.parametrize("setting", ["KEY", "KEY=${KEY}", "KEY=${env:KEY}"])
def test_each_host_gets_a_variable_in_its_own_way(monkeypatch, setting):
    monkeypatch.setenv("KEY", "secret")
    entries = {host: plan(["tickets"], host, env=[setting]).entry for host in HOSTS}
    assert {host: entry.get("env", {}).get("KEY") for host, entry in entries.items()} == {
        **dict.fromkeys(["claude-desktop", "zed"], "secret"),
        **dict.fromkeys(["claude-code", "gemini-cli"], "${KEY}"),
        **dict.fromkeys(["cline", "cursor", "vscode", "windsurf"], "${env:KEY}"),
        **dict.fromkeys(["codex", "goose", "opencode"]),
    }
    assert entries["codex"]["env_vars"] == entries["goose"]["env_keys"] == ["KEY"]
    assert entries["opencode"]["environment"] == {"KEY": "{env:KEY}"}


def test_opencode_and_goose_have_shapes_of_their_own():
    words = ["-P", "-m", "tercet", "serve", "tickets"]
    assert plan(["tickets"], "opencode").entry == {"type": "local", "command": [sys.executable, *words]}
    entry = plan(["tickets"], "goose", env=["A=1"]).entry
    wanted = {"name": "tickets", "enabled": True, "type": "stdio", "cmd": sys.executable, "envs": {"A": "1"}}
    assert entry.items() > wanted.items() and entry["args"] == words


def test_opencode_s_other_file_and_layout_are_followed(shop):
    (file := shop / "opencode.jsonc").write_text('{"mcp": {"servers": {}}}')
    plan(["tickets"], "opencode", scope="project").write()
    assert list(servers(file, "mcp")["servers"]) == ["tickets"] and not (shop / "opencode.json").exists()


URL = "https://mcp.example.com/mcp"
BEARER = {"Authorization": "Bearer ${KEY}"}


@pytest.mark.parametrize(
    ("host", "entry"),
    [
        ("claude-code", {"type": "http", "url": URL, "headers": BEARER}),
        ("cline", {"type": "streamableHttp", "url": URL, "headers": {"Authorization": "Bearer ${env:KEY}"}}),
        ("codex", {"url": URL, "bearer_token_env_var": "KEY"}),
        ("goose", {"type": "streamable_http", "uri": URL, "headers": BEARER, "env_keys": ["KEY"]}),
        ("opencode", {"type": "remote", "url": URL, "headers": {"Authorization": "Bearer {env:KEY}"}}),
        ("windsurf", {"serverUrl": URL}),
        ("zed", {"url": URL, "headers": {"Authorization": "Bearer secret"}}),
    ],
)
def test_each_host_gets_a_url_in_its_own_way(monkeypatch, host, entry):
    monkeypatch.setenv("KEY", "secret")
    wanted = plan([URL], host, headers=["Authorization: Bearer ${KEY}"])
    assert wanted.name == "example" and wanted.entry.items() >= entry.items()


@pytest.mark.parametrize("host", HOSTS)
def test_what_is_written_reads_back_and_can_be_taken_out(shop, monkeypatch, host):
    monkeypatch.setenv("KEY", "secret")
    local = plan(["server.py"], host, env=["KEY", "PLAIN=é: #1", "OTHER=a ${KEY}"])
    local.write()
    before = local.path.read_bytes()
    (target,) = from_config(local.path)
    assert target.address == [sys.executable, "-P", "-m", "tercet", "run", str(shop / "server.py")]
    assert target.env.items() >= {"KEY": "secret", "PLAIN": "é: #1", "OTHER": "a secret"}.items()

    headers = {} if host == "claude-desktop" else {"Authorization": "Bearer ${KEY}", "A": "${KEY}", "B": "b"}
    plan([URL], host, headers=[f"{name}: {value}" for name, value in headers.items()]).write()
    _, target = from_config(local.path)
    assert target.address == URL if headers else target.address[-2:] == ["gateway", URL]
    assert target.headers == {name: value.replace("${KEY}", "secret") for name, value in headers.items()}

    assert remove([URL], *config_of(host))[0] == "example"
    assert local.path.read_bytes() == before
    assert remove(["server.py"], *config_of(host))[0] == "Cafe-shop"
    assert ConfigFile(local.path, HOSTS[host].key).servers == {}


def test_a_url_is_tried_first(tercet, home):
    words = ("--to", "codex", "--name", "shop")
    refused = tercet("install", f"http://127.0.0.1:{free_port()}/mcp", *words)
    assert refused.code == 2 and "would not reach shop" in refused.err and not list(home.iterdir())
    with serving("run", "server.py:mcp") as url:
        assert tercet("install", url, *words).code == 0
        called = tercet("call", home / ".codex/config.toml", "setting", "name=NOT_SET")
    assert called.out == "unset\n"


def test_uninstall_takes_out_only_the_server_named(tercet, home):
    plan(["tickets"], "zed", name="desk").write()
    plan(["tickets"], "zed", name="other").write()
    file = config_of("zed")[1]
    for word, cause in [("dsk", "desk"), ("server.py", "No server of Zed came from there")]:
        refused = tercet("uninstall", word, "--from", "zed")
        assert refused.code == 2 and cause in refused.err
    removed = tercet("uninstall", "desk", "--from", "zed")
    assert removed.code == 0 and list(servers(file, "context_servers")) == ["other"]


@pytest.mark.parametrize(
    ("host", "options", "cause"),
    [
        ("zed", {"env": ["PATH"], "scope": "project"}, "a project's config is shared"),
        ("gemini-cli", {"env": ["A=pa$word"]}, "would take the `\\$` in A"),
    ],
)
def test_a_value_is_neither_shared_nor_changed(host, options, cause):
    with pytest.raises(SettingError, match=cause):
        plan(["tickets"], host, **options)


def test_print_starts_and_changes_nothing(tercet, home, shop):
    (shop / "loud.py").write_text("raise SystemExit(1)")
    printed = tercet("install", "loud.py:make", "--to", "cursor", "--print")
    assert json.loads(printed.out)["mcpServers"]["loud"]["args"][-1] == f"{shop / 'loud.py'}:make"
    assert printed.code == 0 and not list(home.iterdir())


def test_a_name_in_use_is_never_replaced_silently(tercet, home):
    file, words = home / ".claude.json", ("--to", "claude-code", "--no-check")
    assert tercet("install", "server.py", *words).code == 0
    first = file.read_bytes()
    assert "already in" in tercet("install", "server.py", *words).out
    refused = tercet("install", "server.py:other", *words)
    assert refused.code == 2 and "--replace" in refused.err and file.read_bytes() == first
    replaced = tercet("install", "server.py:other", *words, "--replace")
    (backup,) = (home / ".tercet/backups").iterdir()
    assert str(backup) in replaced.out and backup.read_bytes() == first
    assert servers(file)["Cafe-shop"]["args"][-1].endswith(":other")


def test_a_file_that_cannot_be_edited_is_left_alone_and_the_entry_is_printed(tercet, home):
    (file := home / ".claude.json").write_text(text := "{mcpServers: {}}")
    outcome = tercet("install", "server.py", "--to", "claude-code", "--no-check")
    assert outcome.code == 1 and "yourself" in outcome.err and file.read_text() == text
    assert list(json.loads(outcome.out)["mcpServers"]) == ["Cafe-shop"]


def test_a_broken_file_is_refused_in_one_line(tercet, home):
    (file := home / ".claude.json").write_text(text := '{\n  "mcpServers": {"a": }\n}')
    outcome = tercet("install", "server.py", "--to", "claude-code")
    assert outcome.code == 2 and file.read_text() == text
    assert outcome.err.count("\n") == 1 and str(file) in outcome.err and "line 2" in outcome.err


@pytest.mark.parametrize("url", ["postgres://me:p%40ss@db/shop", "postgresql://me@db/shop?password=p%40ss"])
def test_a_password_stays_off_the_command_line_and_out_of_a_project(url):
    entry = plan(["sql", url], "cursor").entry
    assert (entry["args"][-1], entry["env"]) == ("postgresql://me@db/shop", {"PGPASSWORD": "p@ss"})
    with pytest.raises(SettingError, match="--env PGPASSWORD"):
        plan(["sql", url], "cursor", scope="project")


@pytest.mark.parametrize(
    ("words", "options", "cause"),
    [
        ("", {}, "Name a server"),
        ("sql", {}, "Name a server"),
        ("https://me:secret@example.com/mcp", {}, "no user or password"),
        ("https://example.com/mcp", {"headers": ["A: secret"]}, "gateway file"),
        ("tickets", {"headers": ["A: secret"]}, "--header is for a URL"),
        ("absent.py", {}, "does not exist"),
        ("absent.toml", {}, "no file"),
        ("docs server.py", {}, "no folder"),
        ("sql absent.db", {}, "no file"),
        ("tickets", {"name": "my desk"}, "--name"),
        ("tickets", {"env": ["sk-secret"]}, "NAME=VALUE"),
        ("tickets", {"env": ["NOT_SET_ANYWHERE"]}, "not set"),
        ("tickets", {"scope": "project"}, "no config for a project"),
        ("tickets", {"options": ["--http"]}, "stdio"),
    ],
)
def test_a_mistake_names_its_cause(words, options, cause):
    with pytest.raises(SettingError, match=cause):
        plan(words.split(), "claude-desktop", **options)
