"""What MCP Apps adds to a tool: its page, and who may call it."""

from tercet import Request
from tercet.protocol import Json, as_dict, as_list, as_string

EXTENSION = "io.modelcontextprotocol/ui"
DECLARATION = {EXTENSION: {"mimeTypes": ["text/html;profile=mcp-app"]}}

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


def is_for_apps(tool: Json) -> bool:
    return "app" in _visibility(tool)


def app_only(tool: Json) -> Json:
    """The same tool, which hosts keep from the model."""
    meta = as_dict(tool.get("_meta"))
    return {**tool, "_meta": {**meta, "ui": {**as_dict(meta.get("ui")), "visibility": ["app"]}}}


def _visibility(tool: Json) -> list[object]:
    ui = as_dict(as_dict(tool.get("_meta")).get("ui"))
    return as_list(ui.get("visibility", ["model", "app"]))
