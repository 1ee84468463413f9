import os
import subprocess
from typing import NamedTuple

import pytest

from tests.support.processes import TERCET

HOST_VARIABLES = ("CLAUDE_", "CLINE_", "CODEX_", "GEMINI_", "GOOSE_")
SERVER = """
import os
from tercet import Server

mcp = Server("shop")
other = Server("other")

@mcp.tool
def setting(name: str) -> str:
    return os.environ.get(name, "unset")
"""


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test can reach a real host's config."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    for name in [name for name in os.environ if name.startswith(HOST_VARIABLES)]:
        monkeypatch.delenv(name)
    return folder


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    """The working folder, with a server.py."""
    folder = tmp_path / "Café shop"
    folder.mkdir()
    (folder / "server.py").write_text(SERVER)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def tercet():
    """The command, as a process."""

    def run(*words):
        command = [*TERCET, *map(str, words)]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL)
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run
