"""Asking an issuer what an opaque token stands for (RFC 7662)."""

import asyncio
from base64 import b64encode
from urllib.parse import quote, urlencode

from tercet.auth.fetching import FetchFailed, fetch
from tercet.auth.issuer import InvalidToken, Issuer
from tercet.core.failures import logger, unavailable
from tercet.protocol.wire import Json

_AT_ONCE = 16  # Anyone can make up tokens, and each costs the issuer a request.
_WAIT_SECONDS = 10
_ACCESS_TOKEN_TYPES = ("bearer", "access_token")


class Introspection:
    def __init__(self, issuer: Issuer, url: str | None, client_id: str, client_secret: str) -> None:
        self._issuer, self._url = issuer, url
        login = f"{quote(client_id, safe='')}:{quote(client_secret, safe='')}"
        self._headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"}
        self._slots = asyncio.Semaphore(_AT_ONCE)

    async def claims_of(self, token: str) -> Json:
        url = self._url or await self._issuer.endpoint("introspection_endpoint")
        form = urlencode({"token": token, "token_type_hint": "access_token"})
        try:
            async with asyncio.timeout(_WAIT_SECONDS), self._slots:
                reply = await fetch(url, form=form, headers=self._headers)
            if reply.status != 200 or "active" not in reply.fields:
                raise FetchFailed(f"It answered HTTP {reply.status}")
        except (FetchFailed, TimeoutError) as error:
            logger.warning("A token could not be checked at %s: %s", url, str(error) or "Too many wait")
            raise unavailable("The issuer cannot be asked about the token. Try again shortly.") from None
        claims = {"iss": self._issuer.url, **reply.fields}
        if claims["active"] is not True:
            raise InvalidToken("The issuer says that the token is not active.")
        if str(claims.get("token_type", "bearer")).lower() not in _ACCESS_TOKEN_TYPES:
            raise InvalidToken("The token is not a bearer access token.")
        self._issuer.check_issuer(claims)
        return claims
