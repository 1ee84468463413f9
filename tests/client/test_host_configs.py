"""Each host's config gives the servers that the host would start, as it would start them."""

import json
import os

import pytest

from tercet.client import Client, TargetError, is_gateway_file, resolve
from tests.support.processes import TERCET

LOCAL = {"command": "run", "args": ["a"]}
URL = "http://127.0.0.1/mcp"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "APPDATA", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"API_KEY": "k", "REGION": "eu", "TERCET_SIGNIN_CLIENT_SECRET": "s"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return resolve(str(path), **options)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.toml",
            '[mcp_servers.one]\ncommand = "run"\nargs = ["a"]\n[mcp_servers.off]\nenabled = false',
        ),
        ("a.yaml", "extensions:\n  developer: {type: builtin}\n  one: {type: stdio, cmd: run, args: [a]}"),
        ("a.yaml", "mcpServers:\n  - {name: one, command: run, args: [a]}"),
        ("a.json", {"context_servers": {"one": LOCAL, "extension": {"settings": {}}}}),
        ("a.json", {"context_servers": {"one": {"command": {"path": "run", "args": ["a"]}}}}),
        (
            "a.json",
            {"tools": {}, "mcp": {"one": {"type": "local", "command": ["run", "a"]}, "b": {"enabled": True}}},
        ),
        ("a.json", {"mcp": {"servers": {"one": {"type": "local", "command": ["run", "a"]}}}}),
        ("a.json", {"mcp": {"one": {"type": "stdio", **LOCAL}}}),
        ("a.json", {"mcpServers": {"one": {"transport": {"type": "stdio", **LOCAL}}}}),
        ("a.json", {"mcpServers": {"one": LOCAL, "off": LOCAL}, "mcp": {"excluded": ["off"]}}),
        ("a.json", {"amp.mcpServers": {"one": LOCAL}}),
        ("a.json", {"projects": {"/elsewhere": {"mcpServers": {"one": LOCAL}}}}),
        ("a.code-workspace", {"settings": {"mcp": {"servers": {"one": LOCAL}}}}),
        ("devcontainer.json", {"customizations": {"vscode": {"mcp": {"servers": {"one": LOCAL}}}}}),
        (".mcp.json", {"one": LOCAL}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_each_shape(read, name, content):
    assert [(each.name, each.address) for each in read(name, content)] == [("one", ["run", "a"])]


@pytest.mark.parametrize(
    ("name", "key", "inherited"),
    [
        ("claude_desktop_config.json", "mcpServers", set()),
        (".mcp.json", "mcpServers", {"API_KEY", "REGION"}),
        (".vscode/mcp.json", "servers", {"API_KEY", "REGION"}),
        (".gemini/settings.json", "mcpServers", {"REGION"}),
        ("copy.json", "context_servers", {"API_KEY", "REGION"}),
        ("copy.json", "mcpServers", set()),
    ],
)
def test_a_server_gets_what_its_host_passes_on(read, name, key, inherited):
    (target,) = read(name, {key: {"one": LOCAL}})
    assert target.env.keys() & {"API_KEY", "REGION", "TERCET_SIGNIN_CLIENT_SECRET"} == inherited


def test_vs_code(read, home, tmp_path):
    (settings := tmp_path / "shop/.vscode/settings.json").parent.mkdir(parents=True)
    settings.write_text('{"shop.port": 8080} // Ours.')
    arguments = ["~/data", "~root", "${config:shop.port}", "${input:level}", "${workspaceFolder:shop}"]
    one = {"command": "~/run", "args": arguments, "env": {"Path": "extra", "REGION": None}}
    servers = {"one": one, "two": {"command": "${command:pick}"}, "three": {"command": "${config:none}"}}
    first, *others = read(
        "shop/.vscode/mcp.json", {"servers": servers, "inputs": [{"id": "level", "default": "low"}]}
    )
    assert first.address == [f"{home}/run", f"{home}/data", "~root", "8080", "low", str(tmp_path / "shop")]
    assert first.env["PATH"] == os.environ["PATH"] + os.pathsep + "extra" and "REGION" not in first.env
    assert "only VS Code" in others[0].problem and "settings.json" in others[1].problem


def test_codex_expands_nothing_and_passes_on_what_is_listed(read, tmp_path):
    local, remote = read(
        "home/.codex/config.toml",
        f"""
        [mcp_servers.local]
        command = "sh"
        args = ["-c", "echo ${{API_KEY}}"]
        env_vars = ["REGION", {{ name = "NOT_SET" }}]
        [mcp_servers.remote]
        url = "{URL}"
        bearer_token_env_var = "API_KEY"
        env_http_headers = {{ A = "REGION", B = "NOT_SET" }}
        """,
    )
    assert (local.address[-1], local.env, local.cwd) == ("echo ${API_KEY}", {"REGION": "eu"}, str(tmp_path))
    assert remote.headers == {"A": "eu", "Authorization": "Bearer k"}


def test_only_codex_s_toml_is_no_gateway_file(read, tmp_path):
    with pytest.raises(TargetError, match="host's config"):
        read(".codex/config.toml", 'model = "o"')
    for text in ('[servers.a]\ncommand = "a"', "[broken"):
        (tmp_path / "config.toml").write_text(text)
        assert is_gateway_file("config.toml")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "opencode.json",
            {"mcp": {"a": {"type": "remote", "url": URL, "headers": {"A": "{env:REGION} {file:key}"}}}},
        ),
        (
            "mcp_config.json",
            {"mcpServers": {"a": {"serverUrl": URL, "headers": {"A": "${env:REGION} ${file:key}"}}}},
        ),
        (
            "a.yaml",
            {"extensions": {"a": {"uri": URL, "envs": {"B": "text"}, "headers": {"A": "$REGION ${B}"}}}},
        ),
    ],
)
def test_each_host_s_variables(read, tmp_path, name, content):
    (tmp_path / "key").write_text("text\n")
    (target,) = read(name, content)
    assert (target.address, target.headers) == (URL, {"A": "eu text"})


def test_claude_code_adds_the_servers_of_the_project_that_it_runs_in(read, tmp_path, monkeypatch):
    (inside := tmp_path / "shop/src").mkdir(parents=True)
    monkeypatch.chdir(inside)
    document = {
        "mcpServers": {"all": LOCAL, "db": LOCAL, "off": LOCAL},
        "projects": {
            str(tmp_path / "blog"): {"mcpServers": {"db": {"command": "blog"}}},
            inside.parent.as_posix(): {
                "mcpServers": {"db": {"command": "shop"}},
                "disabledMcpServers": ["off"],
            },
        },
    }
    found = [(each.name, each.address[0], each.cwd) for each in read("home/.claude.json", document)]
    assert found == [("all", "run", str(inside)), ("db", "shop", str(inside.parent))]
    assert read("home/.claude.json", document, server="db-blog")[0].cwd == str(tmp_path / "blog")


def test_broken_yaml_is_not_quoted(read):
    with pytest.raises(TargetError, match="not valid YAML: line 3") as caught:
        read("a.yaml", "extensions:\n  key: secret\n  key: secret\n")
    assert "secret" not in str(caught.value).partition("YAML")[2]


async def test_codex_s_config_behind_the_gateway(tmp_path):
    (tmp_path / "up.py").write_text(
        "from tercet import Server\nm = Server('up')\n@m.tool\ndef hi() -> str: return 'hi'"
    )
    line = json.dumps([*TERCET[1:], "run", str(tmp_path / "up.py")])
    (tmp_path / "a.toml").write_text(f"[mcp_servers.up]\ncommand = {json.dumps(TERCET[0])}\nargs = {line}")
    async with Client([*TERCET, "gateway", "a.toml"]) as client:
        assert (await client.call_tool("hi")).content[0].text == "hi"


@pytest.mark.parametrize(("kind", "transport"), [("sse", "sse"), ("http", None)])
def test_an_entry_may_name_the_transport_of_2024(read, kind, transport):
    assert read("a.json", {"mcpServers": {"a": {"type": kind, "url": URL}}})[0].transport == transport
