import inspect
import json
import os
import typing

import pytest

from tercet.client import Client, catalog
from tercet.client.targets import Target, TargetError, resolve

CONFIG = """{
  // As people write them.
  "mcpServers": {
    "files": {"command": "npx", "args": ["-y", "files", 8080], "env": {"KEY": "pa$$word", "N": 1},},
    "off": {"command": "x", "disabled": true},
    /* Remote */ "web": {"url": "https://example.com/mcp", "headers": {"X-Who": "Zoë"}},
  },
}"""


def entry(folder, server, name="mcp.json"):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"servers": {"one": server}}))
    return resolve(str(path))[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_config_as_people_save_it(tmp_path, encoding, newline):
    path = tmp_path / "config.json"
    path.write_text(CONFIG, encoding=encoding, newline=newline)
    files, web = resolve(str(path))
    assert (files.name, files.address) == ("files", ["npx", "-y", "files", "8080"])
    assert files.env == {"KEY": "pa$$word", "N": "1"}
    assert (web.address, web.headers) == ("https://example.com/mcp", {"X-Who": "Zoë"})
    assert resolve(str(path), server="off")[0].address == ["x"]
    assert "word" not in repr(files)


@pytest.mark.parametrize(
    ("written", "expanded"),
    [
        ("${API_KEY}", "k"),
        ("${env:API_KEY}", "k"),
        ("${input:api-key}", "k"),
        ("${NOT_SET:-else}", "else"),
        ("${workspaceFolderBasename}${/}a", f"project{os.sep}a"),
        ("$API_KEY ${1%.*}", "$API_KEY ${1%.*}"),
        ("Bearer ${OWN}", "Bearer ${OWN}"),
    ],
)
def test_variables(tmp_path, monkeypatch, written, expanded):
    monkeypatch.setenv("API_KEY", "k")
    (project := tmp_path / "project").mkdir()
    target = entry(project, {"command": "x", "args": [written], "env": {"OWN": "1"}}, ".vscode/mcp.json")
    assert (target.address, target.cwd) == (["x", expanded], str(project))


def test_other_hosts_conventions(tmp_path, monkeypatch):
    monkeypatch.setenv("API_KEY", "k")
    gemini = entry(tmp_path, {"httpUrl": "http://a/$API_KEY"}, ".gemini/settings.json")
    assert gemini.address == "http://a/k"
    (tmp_path / ".env").write_text("# Keys\nA='1 2'\nB=file\n")
    cursor = entry(
        tmp_path, {"command": 'npx -y "a b"', "envFile": ".env", "env": {"B": "entry"}, "cwd": "sub"}
    )
    assert (cursor.address, cursor.env) == (["npx", "-y", "a b"], {"A": "1 2", "B": "entry"})
    assert cursor.cwd == str(tmp_path / "sub")


@pytest.mark.parametrize(
    ("server", "problem"),
    [
        ({"command": "x", "env": {"A": "${NOT_SET}"}}, "set the environment variable NOT_SET"),
        ({"url": "http://a/${env:NOT_SET}"}, "variable NOT_SET"),
        ({"url": "http://a/${input:not-set}"}, "variable NOT_SET"),
        ({"url": "rm -rf"}, "must start with http"),
        ({"command": "x", "args": "-y"}, "`args` must be a list"),
        ("x", "must be an object"),
    ],
)
def test_a_bad_entry_fails_only_when_it_is_opened(tmp_path, server, problem):
    target = entry(tmp_path, server)
    with pytest.raises(TargetError, match=problem):
        target.client()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b'{\n"tools": [}', "line 2"),
        (b" ", "is empty"),
        (b"[" * 5000, "nested too deeply"),
        (b"// A comment\n" + b"[" * 500 + b"]" * 500, "nested too deeply"),
        (b"[" * 129 + b"]" * 129, "nested too deeply: the limit is 128"),
        (b'{"tools": [{"name": "caf\xe9"}]}', "UTF-8"),
        (b'{"name": "a package"}', "neither `tools`"),
        (b'{"tools": [{}]}', r"tools\[0\] has no `name`"),
        (b'{"format": 2, "tools": []}', "Upgrade"),
        (b'{"mcpServers": {}}', "no servers"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, problem):
    (path := tmp_path / "file.json").write_bytes(content)
    with pytest.raises(TargetError, match=problem):
        resolve(str(path))


def test_a_saved_catalog_gets_its_missing_fields(tmp_path):
    (path := tmp_path / "saved.json").write_text('{"tools": [{"name": "a"}], "source": 1}')
    loaded = catalog.load(path)
    assert (loaded["prompts"], loaded["serverInfo"], loaded["source"]) == ([], {}, 1)
    assert resolve(str(path))[0].saved == loaded


def test_only_what_the_user_typed_inherits_their_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CLOUD_SECRET", "s")
    assert resolve(None, ["node", "x.js"])[0].env["CLOUD_SECRET"] == "s"
    assert entry(tmp_path, {"command": "x"}).env == {}


def test_a_targets_typed_options_keep_up_with_the_clients():
    [typed] = typing.get_args(inspect.signature(Target.client).parameters["options"].annotation)
    own = {"target", "env", "cwd", "as_caller"}
    assert typed.__annotations__.keys() == inspect.signature(Client).parameters.keys() - own
