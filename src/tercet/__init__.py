"""Build, check, reshape and try Model Context Protocol servers."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tercet.auth.provider_tokens import provider_token as provider_token
    from tercet.client import Client as Client
    from tercet.client import ClientError as ClientError
    from tercet.core.completion import Completion as Completion
    from tercet.core.completion import CompletionArgument as CompletionArgument
    from tercet.core.completion import CompletionContext as CompletionContext
    from tercet.core.completion import CompletionRef as CompletionRef
    from tercet.core.context import Context as Context
    from tercet.core.limits import Limits as Limits
    from tercet.core.paging import Page as Page
    from tercet.core.questions import Answer as Answer
    from tercet.core.request import Caller as Caller
    from tercet.core.request import Request as Request
    from tercet.core.tools import ToolAnnotations as ToolAnnotations
    from tercet.extras import SettingError as SettingError
    from tercet.protocol.content import AssistantMessage as AssistantMessage
    from tercet.protocol.content import Audio as Audio
    from tercet.protocol.content import EmbeddedResource as EmbeddedResource
    from tercet.protocol.content import Image as Image
    from tercet.protocol.content import Message as Message
    from tercet.protocol.content import ResourceContent as ResourceContent
    from tercet.protocol.content import ResourceLink as ResourceLink
    from tercet.protocol.content import ToolResult as ToolResult
    from tercet.protocol.content import UserMessage as UserMessage
    from tercet.protocol.errors import NotFound as NotFound
    from tercet.protocol.errors import ProtocolError as ProtocolError
    from tercet.protocol.errors import ToolError as ToolError
    from tercet.protocol.templates import UriTemplate as UriTemplate
    from tercet.schema.signature import Spread as Spread
    from tercet.server.rate_limit import RateLimit as RateLimit
    from tercet.server.server import Server as Server
    from tercet.transport.auth import StaticTokens as StaticTokens
    from tercet.transport.jwt import JWTAuth as JWTAuth
else:
    # A name loads when it is first used, so that each program pays only for what it needs.
    _MODULES = {
        "auth.provider_tokens": "provider_token",
        "client": "Client ClientError",
        "core.completion": "Completion CompletionArgument CompletionContext CompletionRef",
        "core.context": "Context",
        "core.limits": "Limits",
        "core.paging": "Page",
        "core.questions": "Answer",
        "core.request": "Caller Request",
        "core.tools": "ToolAnnotations",
        "extras": "SettingError",
        "protocol.content": "AssistantMessage Audio EmbeddedResource Image Message ResourceContent "
        "ResourceLink ToolResult UserMessage",
        "protocol.errors": "NotFound ProtocolError ToolError",
        "protocol.templates": "UriTemplate",
        "schema.signature": "Spread",
        "server.rate_limit": "RateLimit",
        "server.server": "Server",
        "transport.auth": "StaticTokens",
        "transport.jwt": "JWTAuth",
    }
    _HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}
    __all__ = sorted(_HOMES.keys() - {"JWTAuth"})  # That one needs an extra, which `import *` must not.

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'tercet' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"tercet.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return __all__
