"""The servers in a host's config, by the conventions of Claude, Cursor, VS Code, Gemini CLI and others."""

import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from tercet.client.files import TargetError
from tercet.client.session import is_url
from tercet.client.stdio import command_line
from tercet.client.variables import UnsetVariable, expand_variables
from tercet.protocol.wire import Json, encode

# A config in one of these belongs to the folder above it.
_HOST_FOLDERS = (".vscode", ".cursor", ".gemini", ".roo", ".claude")
_NAME = r"(?P<name>/|input:[^{}]+|(env:)?[A-Za-z_]\w*)"
_BRACED = re.compile(rf"\$\{{{_NAME}(:-(?P<default>[^{{}}]*))?\}}")
_BRACED_OR_BARE = re.compile(rf"\$(?P<open>\{{)?{_NAME}(?(open)(:-(?P<default>[^{{}}]*))?\}})")


def entries(document: Any) -> Json | None:
    """The config's servers by name, or None if the document is no config."""
    if not isinstance(document, dict):
        return None
    for key in ("mcpServers", "servers"):
        if isinstance(found := document.get(key), dict):
            return found
    return entries(document.get("mcp"))  # VS Code's settings.json.


def is_disabled(entry: Any) -> bool:
    return isinstance(entry, dict) and (entry.get("disabled") is True or entry.get("enabled") is False)


class Config:
    def __init__(self, path: Path) -> None:
        folder = path.absolute().parent
        in_project = folder.name in _HOST_FOLDERS
        self._workspace = folder.parent if in_project else folder
        self._default_cwd = str(self._workspace) if in_project or path.name == ".mcp.json" else None
        # Only Gemini CLI expands $NAME. Elsewhere it is text, as in a password.
        self._syntax = _BRACED_OR_BARE if folder.name == ".gemini" else _BRACED
        self._known = {
            "workspaceFolder": str(self._workspace),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def server(self, entry: Any) -> Json:
        """The entry as the fields of a `Target`."""
        if not isinstance(entry, dict):
            raise TargetError("its entry must be an object")
        if url := entry.get("httpUrl") or entry.get("url") or entry.get("serverUrl"):
            if entry.get("type") == "sse":
                raise TargetError("it uses the HTTP+SSE transport of 2024, which Tercet does not speak")
            if not is_url(url := self._text(url).strip()):
                raise TargetError("its `url` must start with http:// or https://")
            return {"address": url, "headers": self._table(entry, "headers")}
        if not entry.get("command") or not isinstance(entry["command"], str):
            raise TargetError("it needs a `command` or a `url`, as a string")
        arguments = entry.get("args") or []
        if not isinstance(arguments, list):
            raise TargetError("its `args` must be a list")
        cwd = str(self._path(entry["cwd"])) if entry.get("cwd") else self._default_cwd
        program = os.path.expanduser(self._text(entry["command"]).strip())
        # Cursor lets `command` hold the whole line.
        words = command_line(program, cwd) if " " in program and not arguments else [program]
        env = {**self._env_file(entry), **self._table(entry, "env")}
        # A program may expand its own variables, as mcp-remote does in `--header Authorization:${KEY}`.
        words += [self._text(argument, left_alone=env) for argument in arguments]
        return {"address": words, "env": env, "cwd": cwd}

    def _env_file(self, entry: Json) -> dict[str, str]:
        if not entry.get("envFile"):
            return {}
        from dotenv import dotenv_values

        path = self._path(entry["envFile"])
        if not path.is_file():
            raise TargetError(f"its `envFile`, {path}, does not exist")
        values = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
        return {name: value for name, value in values.items() if value is not None}

    def _table(self, entry: Json, key: str) -> dict[str, str]:
        table = entry.get(key) or {}
        if not isinstance(table, dict):
            raise TargetError(f"its `{key}` must be an object")
        return {name: self._text(value) for name, value in table.items() if value is not None}

    def _path(self, value: Any) -> Path:
        return self._workspace / os.path.expanduser(self._text(value))

    def _text(self, value: Any, left_alone: Container[str] = ()) -> str:
        if not isinstance(value, str):
            return encode(value).decode()
        try:
            return expand_variables(value, lambda name: self._look_up(name, left_alone), self._syntax)
        except UnsetVariable as error:
            raise TargetError(f"it {error}") from None

    def _look_up(self, name: str, left_alone: Container[str]) -> str | None:
        if name in self._known:
            return self._known[name]
        if name.startswith("input:"):  # VS Code would prompt for it.
            name = re.sub(r"\W", "_", name.removeprefix("input:")).upper()
        return os.environ.get(name.removeprefix("env:"), f"${{{name}}}" if name in left_alone else None)
