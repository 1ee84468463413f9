"""Which hosts have Apps, and which tools are for those alone."""

from dataclasses import replace
from typing import TypeVar

from tercet import Entry, Request
from tercet.protocol import Json, as_dict, as_list

E = TypeVar("E", bound=Entry)

EXTENSION = "io.modelcontextprotocol/ui"
MIME_TYPE = "text/html;profile=mcp-app"
CAPABILITY: Json = {"extensions": {EXTENSION: {"mimeTypes": [MIME_TYPE]}}}


def has_apps(request: Request) -> bool:
    settings = as_dict(request.capabilities.get("extensions")).get(EXTENSION)
    return isinstance(settings, dict) and MIME_TYPE in as_list(settings.get("mimeTypes", [MIME_TYPE]))


def visibility_of(tool: Json) -> list[object]:
    """Who may call a listed tool: "model", "app" or both."""
    return as_list(as_dict(as_dict(tool.get("_meta")).get("ui")).get("visibility", ["model", "app"]))


def for_hosts_with_apps(tool: E) -> E:
    """Any other host would show an app-only tool to its model."""
    if "model" in visibility_of(tool.definition):
        return tool
    before = tool.visible or (lambda request: True)
    return replace(tool, visible=lambda request: has_apps(request) and before(request))
