"""A signed-in user's token at their identity provider, found from the `Caller` alone."""

from collections.abc import Awaitable, Callable

from tercet.core.peers import Caller
from tercet.protocol.errors import ToolError

# By issuer. A caller is plain data that a durable call stores, so it cannot carry its source.
SOURCES: dict[str | None, Callable[[Caller], Awaitable[str]]] = {}


async def provider_token(caller: Caller | None) -> str:
    """The user's own access token at the provider, kept fresh. Never send it to the MCP client."""
    if caller is None or caller.issuer not in SOURCES:
        raise ToolError("This needs a user who has signed in, and this call has none.")
    return await SOURCES[caller.issuer](caller)
