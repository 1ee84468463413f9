"""OAuth sign-in, which the official SDK carries out."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, nullcontext
from pathlib import Path
from typing import Any

import httpx2

from tercet.client.call import PendingCall
from tercet.client.errors import HttpError
from tercet.extras import needs


def browser_sign_in(folder: Path | None = None) -> httpx2.Auth:
    """Sign in with this machine's browser. Tokens stay in memory, or in a private file in `folder`."""
    with needs("oauth"):
        from mcp.client.oauth import BrowserAuth, FileOAuthStore

    return BrowserAuth("Tercet", store=FileOAuthStore(folder, encryption_key=None) if folder else None)


def auth_for(url: str, sign_in: bool | httpx2.Auth) -> httpx2.Auth:
    auth: Any = sign_in if isinstance(sign_in, httpx2.Auth) else browser_sign_in()
    # The SDK's BrowserAuth serves many servers, and adds no token until it is told which one this is.
    bound: httpx2.Auth = auth.for_server(url) if hasattr(auth, "for_server") else auth
    return bound


class OffTheClock(httpx2.Auth):
    """Stops a call's clock while its sign-in waits for a person."""

    def __init__(self, auth: httpx2.Auth, call: PendingCall | None) -> None:
        self._auth = auth
        self._paused = call.paused if call else nullcontext

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        response: Any = None
        async with aclosing(self._auth.async_auth_flow(request)) as flow:
            while True:
                try:
                    with self._paused():
                        request = await flow.asend(response)
                except StopAsyncIteration:
                    return
                except Exception as error:
                    raise HttpError(f"Could not sign in: {error}", 401) from error
                response = yield request
