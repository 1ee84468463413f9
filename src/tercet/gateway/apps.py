"""What MCP Apps adds to a tool: its page, and who may call it."""

from dataclasses import replace
from typing import TypeVar

from tercet import Entry, Request
from tercet.protocol import Json, as_dict, as_list, as_string

E = TypeVar("E", bound=Entry)

SCHEME = "ui://"
EXTENSION = "io.modelcontextprotocol/ui"
CAPABILITY: Json = {"extensions": {EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}}}

_FLAT_KEY = "ui/resourceUri"  # Deprecated, but the official SDK still writes both.


def has_apps(request: Request) -> bool:
    return EXTENSION in as_dict(request.capabilities.get("extensions"))


def page_of(tool: Json) -> str:
    meta = as_dict(tool.get("_meta"))
    return as_string(as_dict(meta.get("ui")).get("resourceUri") or meta.get(_FLAT_KEY))


def with_page(tool: Json, uri: str) -> Json:
    meta = {**tool["_meta"], "ui": {**as_dict(tool["_meta"].get("ui")), "resourceUri": uri}}
    return {**tool, "_meta": meta | ({_FLAT_KEY: uri} if _FLAT_KEY in meta else {})}


def is_app_only(tool: Json) -> bool:
    return "model" not in _visibility(tool)


def may_be_called(tool: Json) -> bool:
    """By an app."""
    return "app" in _visibility(tool)


def app_only(tool: Json) -> Json:
    """The same tool, which hosts keep from the model."""
    meta = as_dict(tool.get("_meta"))
    return {**tool, "_meta": {**meta, "ui": {**as_dict(meta.get("ui")), "visibility": ["app"]}}}


def for_hosts_with_apps(tool: E) -> E:
    """Any other host would show an app-only tool to its model."""
    if not is_app_only(tool.definition):
        return tool
    before = tool.visible or (lambda request: True)
    return replace(tool, visible=lambda request: has_apps(request) and before(request))


def _visibility(tool: Json) -> list[object]:
    ui = as_dict(as_dict(tool.get("_meta")).get("ui"))
    return as_list(ui.get("visibility", ["model", "app"]))
