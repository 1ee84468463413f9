import json
import os
import stat

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tercet import ClientError, SettingError
from tercet.client.files import read_document, read_json
from tercet.project.config_file import ConfigFile, WouldLose

ENTRY = {"command": "/bin/new"}
TEXT = st.text(st.characters(), max_size=8) | st.just("half \ud83d")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture
def file(shop):
    return shop / "mcp.json"


def put(file, name="new"):
    return ConfigFile(file, "mcpServers").put(name, ENTRY)


@settings(max_examples=50, suppress_health_check=list(HealthCheck))
@given(before=VALUES, other=VALUES, after=VALUES)
def test_every_other_value_keeps_its_place(file, before, other, after):
    file.write_text(json.dumps({"z": before, "mcpServers": {"old": other}, "a": after}))
    put(file)
    expected = {"z": before, "mcpServers": {"old": other, "new": ENTRY}, "a": after}
    assert json.dumps(json.loads(file.read_text("utf-8"))) == json.dumps(expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_indentation_and_line_ends_are_kept(file, encoding):
    lines = ["{", '\t"name": "Zoë 日本 😀",', '\t"mcpServers": {}', "}", ""]
    file.write_bytes("\r\n".join(lines).encode(encoding))
    put(file)
    lines[2:3] = ['\t"mcpServers": {', '\t\t"new": {', '\t\t\t"command": "/bin/new"', "\t\t}", "\t}"]
    assert file.read_bytes() == "\r\n".join(lines).encode()


@st.composite
def with_comments(draw):
    """A config with comments, spaces and trailing commas wherever they may stand."""
    gaps = st.sampled_from(["", " ", "\n", "\n\t", ' // "a": {,\n', " /* }, */ "])

    def spelt(value):
        if not isinstance(value, dict):
            return json.dumps(value)
        members = [
            f'{draw(gaps)}"{key}"{draw(gaps)}:{draw(gaps)}{spelt(each)}{draw(gaps)}'
            for key, each in value.items()
        ]
        comma = "," if members and draw(st.booleans()) else ""
        return "{" + ",".join(members) + comma + draw(gaps) + "}"

    servers = draw(
        st.dictionaries(st.sampled_from("abc"), st.sampled_from([{"url": "http://a/*"}, {}, [1, {}]]))
    )
    return draw(gaps) + spelt({"z": 1.5, "mcpServers": servers, "y": {"new": "//"}}) + draw(gaps), servers


@settings(max_examples=60, suppress_health_check=list(HealthCheck), deadline=None)
@given(with_comments())
def test_json_with_comments_keeps_every_character_and_can_lose_any_entry(file, case):
    text, servers = case
    file.write_bytes(text.encode())
    put(file)
    added = iter(file.read_text())
    assert all(character in added for character in "".join(text.split()))
    assert read_json(file)["mcpServers"] == {**servers, "new": ENTRY}
    ConfigFile(file, "mcpServers").put("new", None)
    assert "".join(file.read_text().split()) == "".join(text.split())
    for name in servers:
        ConfigFile(file, "mcpServers").put(name, None)
    assert read_json(file) == {"z": 1.5, "mcpServers": {}, "y": {"new": "//"}}


TOML = """# Mine.
model = 'o5'   # Quick.

[mcp_servers.first]
command = "a"

[mcp_servers.first.env]
KEY = "1"

# About the second.
[mcp_servers.second]
args = [
  "x",  # Why.
]
command = "b"

# About profiles.
[profiles.deep]
effort = "high"
"""
YAML = """# Mine.
GOOSE_MODEL: 'o5'   # Quick.
extensions:
  developer:   # Built in.
    type: builtin
    args:
      - "x"
    bundled: null
# About the mode.
GOOSE_MODE: auto
"""
JSONC = """// Mine.
{
    "context_servers": {
        // About the first.
        "first": { "command": "a" }, // It is old.
    },
    "size": 1e999,
}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "key", "text"),
    [("a.toml", "mcp_servers", TOML), ("a.yaml", "extensions", YAML), ("a.json", "context_servers", JSONC)],
    ids=["TOML", "YAML", "JSONC"],
)
def test_removing_an_entry_gives_back_the_file_as_it_was(shop, name, key, text, newline):
    (file := shop / name).write_bytes(before := text.replace("\n", newline).encode())
    entry = {"command": "C:\\Zoë's", "args": ["no", "1", "#"], "env": {"A": "null"}}
    ConfigFile(file, key).put("new", entry)
    assert read_document(file)[key]["new"] == entry
    assert set(before.splitlines()) < set(file.read_bytes().splitlines())
    ConfigFile(file, key).put("new", None)
    assert file.read_bytes() == before


@pytest.mark.parametrize(("name", "other"), [("first", "second"), ("second", "first")])
def test_the_comment_on_the_next_table_outlives_a_table(shop, name, other):
    (file := shop / "a.toml").write_text(TOML)
    ConfigFile(file, "mcp_servers").put(name, None)
    assert list(read_document(file)["mcp_servers"]) == [other]
    assert "# About the second.\n" in file.read_text() and "# About profiles.\n[profiles" in file.read_text()


OTHER_TABLES = [
    "# About p.\n[p]\nrows = [\n  [1],\n]\n",
    '# [servers.off]\n# command = "c"\n[servers.b]\nnote = """\n[servers.old]\n"""\n',
    "# About q.\n[[q]]  # A list.\n",
]
OWN_TABLES = ['[servers.old]\ncommand = "a"\n', '  [ servers."old".env ]\nA = "1"\n']


@settings(max_examples=40, suppress_health_check=list(HealthCheck), deadline=None)
@given(st.permutations(OTHER_TABLES + OWN_TABLES))
def test_an_entry_whose_tables_lie_apart_takes_no_other_line_with_it(shop, tables):
    (file := shop / "a.toml").write_text("".join(tables))
    ConfigFile(file, "servers").put("old", None)
    assert file.read_text() == "".join(table for table in tables if table in OTHER_TABLES)


@pytest.mark.parametrize("empty", ["", " {}", " null", " ~"])
@pytest.mark.parametrize("remark", ["", "  # Mine: all."])
def test_the_first_and_last_entry_of_a_yaml_file_change_no_other_line(shop, empty, remark):
    text = "---\nextensions:%s\n  # off: {}\n\n# About the mode.\nmode: null\nlist:\n    - 1\n"
    (file := shop / "a.yaml").write_text(text % (empty + remark))
    ConfigFile(file, "extensions").put("new", ENTRY)
    assert file.read_text() == text % f"{remark}\n  new:\n    command: /bin/new"
    ConfigFile(file, "extensions").put("new", None)
    assert file.read_text() == text % f" {{}}{remark}"


def test_yaml_that_would_be_laid_out_anew_is_left_alone(shop):
    (file := shop / "a.yaml").write_text("extensions: {old: {cmd: a}}\nlist:\n    - 1\n")
    with pytest.raises(WouldLose):
        ConfigFile(file, "extensions").put("new", ENTRY)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", 'servers = { old = { command = "a" } }\n'),
        ("a.toml", '[servers]\nold = { command = "a" }\n'),
        ("a.toml", '[servers.old]\ncommand = "a"\n[other]\n[servers.old.env]\nA = "1"'),
        ("a.yaml", "servers: {old: {command: a}}"),
    ],
)
def test_other_spellings_of_a_table(shop, name, text):
    (file := shop / name).write_text(text)
    ConfigFile(file, "servers").put("new", ENTRY)
    ConfigFile(file, "servers").put("old", {"command": "b"})
    assert read_document(file)["servers"] == {"new": ENTRY, "old": {"command": "b"}}


@pytest.mark.parametrize("text", ["", " \n", "\ufeff", "{}", '{"mcpServers": null}'])
def test_an_empty_file_is_an_empty_config(file, text):
    file.write_text(text, "utf-8")
    put(file)
    assert json.loads(file.read_bytes()) == {"mcpServers": {"new": ENTRY}}


@pytest.mark.skipif(os.name == "nt", reason="Windows has other permissions")
def test_a_link_and_its_target_s_permissions_are_kept(file, home):
    (target := home / "dotfile.json").write_text("{}")
    target.chmod(0o640)
    file.symlink_to(target)
    backup = put(file)
    assert file.is_symlink() and "new" in target.read_text()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (target, backup)] == [0o640, 0o600]


def test_each_backup_is_a_file_of_its_own_outside_the_project(file, shop):
    file.write_text("{}")
    versions = {}
    for name in "abc":
        before = file.read_bytes()
        versions[put(file, name)] = before
    assert len(versions) == 3 and all(backup.read_bytes() == data for backup, data in versions.items())
    assert sorted(path.name for path in shop.iterdir()) == ["mcp.json", "server.py"]


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        (b"{mcpServers: {'a': {}}}", WouldLose, "unusual layout"),
        (b'{"old": {"command": "npx"}}', WouldLose, "outside"),
        (b'{"mcpServers": {', ClientError, "not valid JSON"),
        (b'{"name": "Zo\xeb"}', ClientError, "UTF-8"),
        (b"[" * 100_000, ClientError, "nested too deeply"),
        (b"[]", SettingError, "object"),
        (b'{"mcpServers": []}', SettingError, "object"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_cannot_be_kept_is_left_alone(file, home, data, error, cause):
    file.write_bytes(data)
    with pytest.raises(error, match=cause):
        put(file)
    assert file.read_bytes() == data and not list(home.iterdir())


def test_a_change_made_meanwhile_is_not_lost(file):
    file.write_text("{}")
    opened = ConfigFile(file, "mcpServers")
    file.write_text('{"theirs": 1}')
    with pytest.raises(SettingError, match="Another program"):
        opened.put("new", ENTRY)
    assert file.read_text() == '{"theirs": 1}' and not list(file.parent.glob("*.tmp"))


def test_a_failed_write_leaves_the_file_whole(file, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    file.write_text("{}")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(SettingError, match="No space"):
        put(file)
    assert file.read_text() == "{}" and not list(file.parent.glob("*.tmp"))
