"""Which Host and Origin headers are the server's own. This is what stops DNS rebinding."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from tercet.auth.urls import is_loopback
from tercet.protocol.errors import clip
from tercet.protocol.wire import Refused
from tercet.transport.exchange import Exchange

_EXPOSED = b"Mcp-Session-Id, WWW-Authenticate, Retry-After"


class Origins:
    def __init__(
        self, public_url: str | None, cors_origins: Collection[str], allowed_hosts: Collection[str] = ()
    ) -> None:
        for url in (*([public_url] if public_url else []), *cors_origins):
            if not _origin(url)[1]:
                raise ValueError(f"{url!r} is no address. Write it in full, such as https://example.com.")
        self._public = _origin(public_url) if public_url else None
        self._allowed_hosts = [_hostname(name.encode()) for name in allowed_hosts]
        for name, pattern in zip(allowed_hosts, self._allowed_hosts, strict=True):
            if "/" in name or not pattern.strip("*."):
                raise ValueError(f"{name!r} is no host's name. Write one such as notes.default.svc or *.svc.")
        self._cors = {_origin(origin) for origin in cors_origins}
        self._is_own_host = lru_cache(maxsize=64)(self._is_own_host_uncached)

    def check(self, exchange: Exchange) -> None:
        headers = exchange.raw_headers
        host = headers.get(b"host", b"")
        if not self._is_own_host(host) and _hostname(host) != (exchange.asgi.get("server") or [None])[0]:
            advice = (
                "To serve under that name, as behind a proxy, set TERCET_PUBLIC_URL to the endpoint's URL. "
                "For a further name, set TERCET_ALLOWED_HOSTS."
            )
            raise Refused(f"The Host {clip(host.decode('latin-1'))!r} is not allowed. {advice}", status=403)
        if b"origin" in headers:
            self._check_origin(exchange, headers[b"origin"])

    def _check_origin(self, exchange: Exchange, header: bytes) -> None:
        origin = _origin(header.decode("latin-1"))
        if origin in self._cors:
            exchange.extra_headers += (
                (b"access-control-allow-origin", header),
                (b"access-control-expose-headers", _EXPOSED),
                (b"vary", b"Origin"),
            )
        elif origin != self._public and not is_loopback(origin[1]):
            advice = "Behind a proxy, set TERCET_PUBLIC_URL; for another site's pages, TERCET_CORS_ORIGINS."
            raise Refused(
                f"The Origin {clip(header.decode('latin-1'))!r} is not allowed. {advice}", status=403
            )

    def _is_own_host_uncached(self, header: bytes) -> bool:
        name = _hostname(header)
        if is_loopback(name) or (self._public is not None and name == self._public[1]):
            return True
        return any(fnmatchcase(name, pattern) for pattern in self._allowed_hosts)


def _hostname(host: bytes) -> str:
    return _origin(f"http://{host.decode('latin-1')}")[1]


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        default_port = {"http": 80, "https": 443}.get(parts.scheme, 0)
        return parts.scheme, "" if "@" in parts.netloc else parts.hostname or "", parts.port or default_port
    except ValueError:
        return "", "", 0
