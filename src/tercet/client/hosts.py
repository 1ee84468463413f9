"""The hosts: where each keeps its servers, how it spells them, and how it starts them.

`tercet install` writes by this table, and a config that is a target is read by it.
"""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tercet.protocol.wire import Json

HostName = Literal[
    "claude-desktop",
    "claude-code",
    "cline",
    "codex",
    "cursor",
    "gemini-cli",
    "goose",
    "opencode",
    "vscode",
    "windsurf",
    "zed",
]

_NAME = r"[A-Za-z_]\w*"
_DEFAULT = r"(:-(?P<default>[^{}]*))?"


def _braced(kinds: str) -> re.Pattern[str]:
    """`${NAME}`, and `${KIND:text}` for these kinds."""
    return re.compile(rf"\$\{{(?P<name>/|{_NAME}|({kinds}):[^{{}}]+?){_DEFAULT}\}}")


_BRACED_OR_BARE = re.compile(rf"\$(?P<open>\{{)?(?P<name>/|(env:)?{_NAME})(?(open){_DEFAULT}\}})")


@dataclass(frozen=True, kw_only=True)
class Host:
    """The defaults are what most hosts do, and serve for a config whose host is not known."""

    title: str = "The host"
    next_step: str = ""

    user_file: Callable[[], Path] = Path
    project_file: str | None = None
    files: tuple[str, ...] = ()  # Globs for the end of a path, by which its configs are known.

    key: str = "mcpServers"
    stdio: Json = field(default_factory=dict)  # What every entry for a command has.
    http: Json | None = field(default_factory=lambda: {"type": "http"})  # None if it takes no URL.
    command: str = "command"
    args: str | None = "args"  # None if `command` lists them too.
    env: str = "env"
    url: str = "url"
    headers: str = "headers"
    passed_env: str | None = None  # Lists the variables of its own environment that it passes on.
    name: str | None = None  # Repeats the server's name.

    variable: re.Pattern[str] | None = field(default=_braced("env|input"))  # What it expands.
    reference: str | None = None  # How to name a variable of its own environment.
    inherits: Literal["basics", "no secrets", "all"] = "basics"  # What a server gets of that environment.
    starts_at_home: bool = False  # Where a server of the user's config runs, if not in the current folder.


def _folder(variable: str, *in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home().joinpath(*in_home)).expanduser()


def _first_existing(*places: Path) -> Path:
    return next((place for place in places if place.exists()), places[0])


def _xdg_config() -> Path:
    return _folder("XDG_CONFIG_HOME", ".config")


def _app_data() -> Path:
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support"
    return _folder("APPDATA", "AppData/Roaming") if sys.platform == "win32" else _xdg_config()


def _claude_desktop() -> Path:
    # Installed as an MSIX package, it has a private copy of %APPDATA%, which hides the real one's files.
    packages = _folder("LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*/LocalCache/Roaming")
    folders = [*sorted(packages), _app_data()] if sys.platform == "win32" else [_app_data()]
    return _first_existing(*(folder / "Claude/claude_desktop_config.json" for folder in folders))


def _cline() -> Path:
    data = Path(os.environ.get("CLINE_DATA_DIR") or _folder("CLINE_DIR", ".cline") / "data")
    return Path(os.environ.get("CLINE_MCP_SETTINGS_PATH") or data / "settings/cline_mcp_settings.json")


def _goose() -> Path:
    if os.path.isabs(root := os.environ.get("GOOSE_PATH_ROOT", "")):
        return Path(root, "config/config.yaml")
    if sys.platform == "win32":
        return _app_data() / "Block/goose/config/config.yaml"
    return _xdg_config() / "goose/config.yaml"


def _zed() -> Path:
    folder = Path.home() / ".config" if sys.platform == "darwin" else _app_data()
    return folder / ("Zed" if sys.platform == "win32" else "zed") / "settings.json"


HOSTS: dict[HostName, Host] = {
    "claude-desktop": Host(
        title="Claude Desktop",
        next_step="Quit Claude Desktop fully, and start it again.",
        user_file=_claude_desktop,
        files=("claude_desktop_config.json",),
        http=None,
    ),
    "claude-code": Host(
        title="Claude Code",
        next_step="Start Claude Code again, and look for it with /mcp.",
        user_file=lambda: _folder("CLAUDE_CONFIG_DIR") / ".claude.json",
        project_file=".mcp.json",
        files=(".claude.json", ".mcp.json"),
        stdio={"type": "stdio"},
        reference="${%s}",
        inherits="all",
    ),
    "cline": Host(
        title="Cline",
        next_step="Look for it under MCP Servers in Cline.",
        user_file=_cline,
        files=("cline_mcp_settings.json",),
        http={"type": "streamableHttp"},
        reference="${env:%s}",
    ),
    "codex": Host(
        title="Codex",
        next_step="Start Codex again, and look for it with /mcp.",
        user_file=lambda: _folder("CODEX_HOME", ".codex") / "config.toml",
        project_file=".codex/config.toml",
        files=(".codex/config.toml",),
        key="mcp_servers",
        http={},
        headers="http_headers",
        passed_env="env_vars",
        variable=None,
    ),
    "cursor": Host(
        title="Cursor",
        next_step="Start Cursor again.",
        user_file=lambda: Path.home() / ".cursor/mcp.json",
        project_file=".cursor/mcp.json",
        files=(".cursor/mcp.json",),
        stdio={"type": "stdio"},
        http={},
        reference="${env:%s}",
        starts_at_home=True,
    ),
    "gemini-cli": Host(
        title="Gemini CLI",
        next_step="Start Gemini CLI again in a folder that it trusts, and look for it with /mcp.",
        user_file=lambda: _folder("GEMINI_CLI_HOME") / ".gemini/settings.json",
        project_file=".gemini/settings.json",
        files=(".gemini/*.json", "gemini-extension.json"),
        variable=_BRACED_OR_BARE,
        reference="${%s}",
        inherits="no secrets",
    ),
    "goose": Host(
        title="goose",
        next_step="Start goose again.",
        user_file=_goose,
        files=("goose/config.yaml", "goose/config/config.yaml"),
        key="extensions",
        stdio={"enabled": True, "type": "stdio", "description": "", "timeout": 300},
        http={"enabled": True, "type": "streamable_http", "description": "", "timeout": 300},
        command="cmd",
        env="envs",
        url="uri",
        passed_env="env_keys",
        name="name",
        variable=_BRACED_OR_BARE,
        reference="${%s}",
        inherits="all",
    ),
    "opencode": Host(
        title="OpenCode",
        next_step="Start OpenCode again, and look for it with `opencode mcp list`.",
        user_file=lambda: _xdg_config() / "opencode/opencode.json",
        project_file="opencode.json",
        files=("opencode.json", "opencode.jsonc", "opencode/config.json"),
        key="mcp",
        stdio={"type": "local"},
        http={"type": "remote"},
        args=None,
        env="environment",
        variable=re.compile(r"\{(?P<name>(env|file):[^{}]+)\}"),
        reference="{env:%s}",
        inherits="all",
    ),
    "vscode": Host(
        title="VS Code",
        next_step='Start a new chat in VS Code, and look for it with "MCP: List Servers".',
        # The editor is moving to Copilot's files, but only these are read by old and new versions alike.
        user_file=lambda: _app_data() / "Code/User/mcp.json",
        project_file=".vscode/mcp.json",
        files=(
            ".vscode/*.json",
            "User/*.json",
            "profiles/*/mcp.json",
            "*.code-workspace",
            "*devcontainer.json",
        ),
        key="servers",
        stdio={"type": "stdio"},
        variable=_braced("env|input|config|command|workspaceFolder"),
        reference="${env:%s}",
        inherits="all",
        starts_at_home=True,
    ),
    "windsurf": Host(
        title="Windsurf",
        next_step="Start Windsurf again, and look for it under MCPs in Cascade.",
        user_file=lambda: Path.home() / ".codeium/windsurf/mcp_config.json",
        files=("mcp_config.json",),
        http={},
        url="serverUrl",
        variable=_braced("env|file"),
        reference="${env:%s}",
    ),
    "zed": Host(
        title="Zed",
        next_step="Look for it in the settings of Zed's Agent Panel.",
        user_file=_zed,
        project_file=".zed/settings.json",
        files=("[zZ]ed/settings.json", ".zed/settings.json"),
        key="context_servers",
        http={},
        variable=None,
        inherits="all",
    ),
}

# What VS Code reads in `.mcp.json` and `~/.copilot/mcp-config.json`.
COPILOT = replace(
    HOSTS["vscode"],
    key="mcpServers",
    stdio={"type": "stdio", "tools": ["*"]},
    http={"type": "http", "tools": ["*"]},
    reference="${%s}",
)


def host_of(path: Path, key: str) -> Host:
    """Whose config this is: by its place, or else by a key for its servers that only one host has."""
    by_place = (host for host in HOSTS.values() if any(map(path.absolute().match, host.files)))
    by_key = (host for host in HOSTS.values() if host.key == key and key not in ("mcpServers", "servers"))
    return next(by_place, None) or next(by_key, Host())
