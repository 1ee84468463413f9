"""The limits that `tercet check` warns of, measured where a host shows them."""

import json
import re
from pathlib import Path

import pytest

from tercet.check.hosts import LIMITS
from tests.real_hosts.limits import LONG, MANY


@pytest.fixture(scope="module")
def model(new_host):
    host = new_host(server=Path(__file__).with_name("limits.py"))
    host.run({"integer": ("integer", {"value": LIMITS["integer"].number + 1})})
    return host.model


def test_text(model, name):
    instructions = re.search("Instructions:x+", model.first_request)[0]
    lengths = (model.offered("long_text").description.count("x"), len(instructions))
    limit = LIMITS["text"].number
    assert lengths == ((limit, limit) if name == "claude-code" else (len(LONG), len(f"Instructions:{LONG}")))


def test_bytes(model, name):
    assert "yyy" in json.dumps(model.offered("largest").schema)
    assert ("yyy" in json.dumps(model.offered("too_large").schema)) == (name != "codex")


def test_key(model, name):
    offered = [bool(model.offered(tool)) for tool in ("longest_key", "overlong_key", "odd_key")]
    assert offered == [True, name != "claude-code", name != "claude-code"]


def test_union(model, name):
    assert ("anyOf" in model.offered("root_union").schema) == (name != "claude-code")


def test_items(model, name):
    items = model.offered("no_items").schema["properties"]["a"].get("items")
    assert items == ({"type": "string"} if name == "codex" else None)


def test_integer(model, name):
    assert str(LIMITS["integer"].number + (name == "codex")) in model.seen["integer"]


def test_name(model, name):
    length = len(model.offered("n_name").name)
    assert length == 63 if name == "gemini-cli" else length > 100


def test_no_host_drops_tools_for_their_number(model):
    assert sum(bool(re.search(r"tool_\d+$", tool.name)) for tool in model.tools) == MANY
