"""The gateway file: reading it, and `tercet check --write-gateway`."""

import json
import re
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tercet import Client, SettingError
from tercet.gateway import load
from tercet.gateway.tables import key_of, toml_text
from tests.gateway.support import UPSTREAM, gateway_of, table, tools
from tests.support.processes import TERCET, free_port

A = '[servers.a]\ncommand = "x"\n'


def tercet(*words, cwd):
    return subprocess.run([*TERCET, *map(str, words)], cwd=cwd, input="", capture_output=True, text=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "names no server"),
        ("[server.a]", "server is not a known key. Did you mean 'servers'?"),
        ("format = 2\nnew = 1", "format 2, and this Tercet reads 1. Upgrade"),
        ("[servers.a]", "servers.a needs exactly one of command, url, config, openapi"),
        ('[servers.a]\nopenpi = "x"', "Did you mean 'openapi'?"),
        ('[servers.a]\nurl = "localhost"', "servers.a: `url` must start with http"),
        ('[servers.a]\ncommand = ""', "servers.a.command is empty"),
        ('[servers.a]\nconfig = "none.json"', "Could not read"),
        ('[servers.a]\ncommand = "C:\\Users\\x"', "single quotes"),
        (A + "readonly = true", "servers.a.readonly is not a known key. Did you mean 'read_only'?"),
        (A + 'headers.A = "b"', "`headers` goes with `url`"),
        (A + 'env.KEY = "${NOT_SET}"', "servers.a.env.KEY uses ${NOT_SET}, so set"),
        (A + 'hide = "x"', "servers.a.hide: Expected `array`, got `str`"),
        (A + 'tools."x.y".hide = "yes"', 'servers.a.tools."x.y".hide: Expected `bool`'),
        (A + "tools.x.annotations.readonlyHint = true", "Did you mean 'readOnlyHint'?"),
        (A + "tools.x.ttl = 5", "servers.a.tools.x: `ttl` goes with `resource`"),
        (A + 'tools.x.resource = "a://{b"', "unmatched brace"),
        (A + 'tools.x = { split = "a", actions.b.nam = "c" }', "tools.x.actions.b.nam is not a known key"),
        (A + 'tools.x.pin.a = "${NOT_SET}"', "servers.a.tools.x.pin.a uses"),
    ],
)
def test_a_mistake_names_its_key(tmp_path, content, message):
    with pytest.raises(SettingError, match=re.escape(message)):
        gateway_of(tmp_path, content)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (path := tmp_path / "gateway.toml").write_text(f'name = "café"\n{A}', encoding=encoding, newline="\r\n")
    assert load(path).name == "café"


@given(st.text(), st.text())
def test_any_text_is_written_as_text(key, value):
    assert tomllib.loads(f"{key_of('', key)} = {toml_text(value)}") == {key: value}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "There is no file gateway.toml"),
        (["--", "no-such-program"], "There is no program 'no-such-program'"),
        (["wrong.toml"], "Did you mean 'add'?"),
        (["wrong.toml", "--http", "--port", "0"], "Did you mean 'add'?"),
    ],
)
def test_the_command_fails_in_one_line(tmp_path, words, message):
    (tmp_path / "wrong.toml").write_text(table("a", UPSTREAM, 'hide = ["ad"]'))
    done = tercet("gateway", *words, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    assert message in done.stderr


async def test_a_rest_api_is_reshaped_like_any_server(tmp_path, monkeypatch):
    def operation(name):
        return {"operationId": name, "responses": {"200": {"description": "Done."}}}

    paths = {
        "/pets": {"post": operation("add_pet"), "delete": operation("clear")},
        "/about": {"get": operation("about")},
    }
    document = {"openapi": "3.1.0", "info": {"title": "Pets", "version": "1"}, "paths": paths}
    (tmp_path / "api.json").write_text(json.dumps(document))
    monkeypatch.setenv("PETS_URL", f"http://127.0.0.1:{free_port()}")
    api = '[servers.{}]\nopenapi = "api.json"\nbase_url = "${{PETS_URL}}"\nhide = ["clear"]\n'
    async with Client(gateway_of(tmp_path, api.format("a"), api.format("b"))) as client:
        assert (await tools(client)).keys() == {"a_add_pet", "b_add_pet", "read_resource"}
        assert [each.uri[:2] for each in await client.list_resources()] == ["a+", "b+"]
    with pytest.raises(SettingError, match=r"servers\.a\.tokn is not a known key\. Did you mean 'token'"):
        gateway_of(tmp_path, api.format("a"), 'tokn = "x"')


@pytest.mark.parametrize(
    ("rule", "resources", "listed"),
    [
        ('hide = ["get_keys"]', ["about"], ["read_resource"]),
        ('hide = ["*_keys"]', ["about"], ["read_resource"]),
        ('keep = ["about"]', ["about"], ["read_resource"]),
        ("tools.get_keys.confirm = true", ["about"], ["get_keys", "read_resource"]),
        ('hide = ["read_resource"]', ["about", "get_keys"], []),
    ],
)
async def test_rules_reach_operations_that_would_be_resources(tmp_path, rule, resources, listed):
    paths = {f"/{name}": {"get": {"operationId": name}} for name in ("about", "get_keys")}
    document = {"openapi": "3.1.0", "info": {"title": "Pets", "version": "1"}, "paths": paths}
    (tmp_path / "api.json").write_text(json.dumps(document))
    api = f'[servers.a]\nopenapi = "api.json"\nbase_url = "http://127.0.0.1:{free_port()}"'
    async with Client(gateway_of(tmp_path, api, rule)) as client:
        assert [each.name for each in await client.list_resources()] == resources
        assert sorted(await tools(client)) == listed
    with pytest.raises(SettingError, match="only `hide` applies"):
        gateway_of(tmp_path, api, "tools.read_resource.confirm = true")
