"""What MCP Apps adds to a tool: its page, and who may call it."""

from tercet.apps import CAPABILITY as CAPABILITY
from tercet.apps import EXTENSION as EXTENSION
from tercet.apps import for_hosts_with_apps as for_hosts_with_apps
from tercet.apps import has_apps as has_apps
from tercet.apps import visibility_of
from tercet.protocol import Json, as_dict, as_string

SCHEME = "ui://"

_FLAT_KEY = "ui/resourceUri"  # Deprecated, but the official SDK still writes both.


def page_of(tool: Json) -> str:
    meta = as_dict(tool.get("_meta"))
    return as_string(as_dict(meta.get("ui")).get("resourceUri") or meta.get(_FLAT_KEY))


def with_page(tool: Json, uri: str) -> Json:
    meta = {**tool["_meta"], "ui": {**as_dict(tool["_meta"].get("ui")), "resourceUri": uri}}
    return {**tool, "_meta": meta | ({_FLAT_KEY: uri} if _FLAT_KEY in meta else {})}


def is_app_only(tool: Json) -> bool:
    return "model" not in visibility_of(tool)


def may_be_called(tool: Json) -> bool:
    """By an app."""
    return "app" in visibility_of(tool)


def app_only(tool: Json) -> Json:
    """The same tool, which hosts keep from the model."""
    meta = as_dict(tool.get("_meta"))
    return {**tool, "_meta": {**meta, "ui": {**as_dict(meta.get("ui")), "visibility": ["app"]}}}
