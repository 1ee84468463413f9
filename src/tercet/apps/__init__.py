"""The MCP Apps extension, written on the extension API. `docs/apps.md` describes these names."""

from tercet.apps.app import App, Csp
from tercet.apps.negotiation import (
    CAPABILITY,
    EXTENSION,
    MIME_TYPE,
    for_hosts_with_apps,
    has_apps,
    visibility_of,
)
from tercet.apps.registration import ServerApps
from tercet.apps.renaming import UPSTREAM, with_prefixed_calls, with_renamed_calls

__all__ = [
    "CAPABILITY",
    "EXTENSION",
    "MIME_TYPE",
    "UPSTREAM",
    "App",
    "Csp",
    "ServerApps",
    "for_hosts_with_apps",
    "has_apps",
    "visibility_of",
    "with_prefixed_calls",
    "with_renamed_calls",
]
