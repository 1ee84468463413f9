"""Every HTTP request that Tercet makes, with one set of rules for proxies, certificates and redirects."""

import os
import socket
import ssl
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any, Self, cast
from urllib.parse import quote, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from aiohttp.http import StreamWriter
from yarl import URL

__all__ = ["HttpClient", "describe", "parse_url", "read_body", "redirect_of", "same_origin", "shown"]

_MAX_REDIRECTS = 5
_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_MAX_HEADER_BYTES = 2**16
_LARGE_BYTES = 2**15
_PART_BYTES = 2**19
_IDLE_SECONDS = 4  # uvicorn and Node drop an idle connection after 5, and a request must not race with that.
_PROBE_SECONDS = 15


class _BadSetting(aiohttp.ClientError, ValueError):
    """The environment names a proxy or certificates that cannot be used."""


class _LargeBody(aiohttp.Payload):
    """Sent in parts, as the server takes them."""

    def __init__(self, data: bytes) -> None:
        super().__init__(None)
        self._data = data

    @property
    def size(self) -> int:
        return len(self._data)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return self._data.decode(encoding, errors)

    async def write(self, writer: AbstractStreamWriter) -> None:
        transport = cast(StreamWriter, writer).transport
        try:
            for start in range(0, self.size, _PART_BYTES):
                await writer.write(memoryview(self._data)[start : start + _PART_BYTES])
        except BaseException:
            if transport:  # Closing would wait for good for a hung server to read the rest.
                transport.abort()
            raise


class HttpClient:
    """A pool of connections. Make it in a running loop, and use it with `async with` or `close` it.

    Failures are `aiohttp.ClientError`s; an `aiohttp.ClientConnectorError` means that nothing was sent.
    Nothing is retried, and nothing times out: use `asyncio.timeout`. Cookies are off by default, since
    one that a request for one user earned must not go out with another's.

    `check_address` sees each IP address just before it is connected to, and refuses it by raising an
    `OSError`. No proxy is used then, since it would choose the address itself.
    """

    def __init__(
        self,
        *,
        max_connections: int | None = None,
        cookies: bool = False,
        check_address: Callable[[str], None] | None = None,
    ) -> None:
        self._check_address = check_address
        self._proxies: dict[tuple[str, str], URL | None] = {}
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=max_connections or 0, keepalive_timeout=_IDLE_SECONDS, socket_factory=self._socket
            ),
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False)
            if cookies
            else aiohttp.DummyCookieJar(),
            headers={"User-Agent": "tercet"},  # A proxy gets these too, so no credential belongs here.
            timeout=aiohttp.ClientTimeout(),
            max_field_size=_MAX_HEADER_BYTES,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    @property
    def closed(self) -> bool:
        return self._session.closed

    @asynccontextmanager
    async def request(
        self,
        method: str,
        url: str | URL,
        *,
        headers: Mapping[str, str] | None = None,
        data: Any = None,
        follow_redirects: bool = True,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """`send`, with the response released when the block ends."""
        async with await self.send(
            method, url, headers=headers, data=data, follow_redirects=follow_redirects
        ) as response:
            yield response

    async def send(
        self,
        method: str,
        url: str | URL,
        *,
        headers: Mapping[str, str] | None = None,
        data: Any = None,
        follow_redirects: bool = True,
    ) -> aiohttp.ClientResponse:
        """The response, which the caller reads and releases. `data` is bytes, or a dict for a form.

        Any header may be a credential and any body private, so a redirect is followed only within the
        origin, and for a write only on 307 or 308. Any other is the response.
        """
        url = parse_url(url) if isinstance(url, str) else url
        if url.raw_user or url.raw_password:
            basic = aiohttp.encode_basic_auth(url.user or "", url.password or "")
            others = {
                name: value for name, value in (headers or {}).items() if name.lower() != "authorization"
            }
            url, headers = url.with_user(None), {**others, "Authorization": basic}
        for _ in range(_MAX_REDIRECTS + 1):
            response = await self._session.request(
                method,
                url,
                headers=headers,
                data=_LargeBody(data) if type(data) is bytes and len(data) > _LARGE_BYTES else data,
                skip_auto_headers=() if data else ("Content-Type",),  # No body has no type.
                allow_redirects=False,
                proxy=None if self._check_address else self._proxy_for(url),
                ssl=_trusted_certificates() if url.scheme == "https" else True,
                middlewares=() if method == "POST" else (_send_once,),
            )
            target = redirect_of(response) if follow_redirects else None
            repeats = method in _SAFE_METHODS or response.status in (307, 308)
            if target is None or not repeats or not same_origin(target, url):
                return response
            response.release()
            url = target.with_user(None)
        raise aiohttp.TooManyRedirects(response.request_info, (response,))

    def _socket(self, address: aiohttp.AddrInfoType) -> socket.socket:
        if self._check_address:
            self._check_address(str(address[4][0]))
        return _probing_socket(address)

    def _proxy_for(self, url: URL) -> URL | None:
        """aiohttp's `trust_env` would look this up in a thread for each request, and send `.netrc` too."""
        origin = url.scheme, url.raw_authority
        if origin not in self._proxies:
            known = getproxies()
            proxy = known.get(url.scheme) or known.get("all")
            if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
                self._proxies[origin] = None
            else:
                try:
                    self._proxies[origin] = parse_url(proxy if "://" in proxy else f"http://{proxy}")
                except aiohttp.InvalidURL:
                    raise _BadSetting("The proxy must have an http or https URL") from None
        return self._proxies[origin]


def parse_url(text: str) -> URL:
    """The path and query stay as written, as a signed URL needs. Raises `aiohttp.InvalidURL`."""
    try:
        url, parts = URL(text.strip()), urlsplit(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            path, query = (quote(part, safe="%/?:@!$&'()*+,;=[]") for part in (parts.path, parts.query))
            return URL(f"{url.scheme}://{url.raw_authority}{path}{'?' if query else ''}{query}", encoded=True)
    except ValueError:
        pass
    raise aiohttp.InvalidURL("", "The URL must be http or https, with a valid host and port")


def redirect_of(response: aiohttp.ClientResponse) -> URL | None:
    if response.status in (301, 302, 303, 307, 308) and (location := response.headers.get("Location")):
        with suppress(ValueError):
            return parse_url(str(response.url.join(URL(location, encoded=True))))
    return None


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


def shown(url: URL) -> str:
    """Without the parts that can hold a secret."""
    return f"{url.scheme}://{url.host_port_subcomponent}{url.raw_path}"


def describe(error: aiohttp.ClientError) -> str:
    """Why a request failed. aiohttp's own text may quote a URL, with its secrets."""
    if isinstance(error, aiohttp.TooManyRedirects):
        return "It redirects in a loop"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"The proxy answered HTTP {error.status}"
    if isinstance(error, aiohttp.ClientResponseError):
        return "Its response is not valid HTTP"
    if isinstance(error, aiohttp.InvalidURL):
        return error.description or "The URL is not valid"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return str(error.certificate_error)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return f"The proxy at {error.host}:{error.port} cannot be reached"
    if isinstance(error, aiohttp.ClientConnectorError):
        return str(error.os_error)
    return str(error) if isinstance(error, _BadSetting) else "The connection broke off"


async def read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    """The body, unpacked. Reading stops once it is longer than `max_bytes`, so check its length."""
    chunks, size = [], 0
    while size <= max_bytes and (chunk := await response.content.readany()):
        chunks.append(chunk)
        size += len(chunk)
    return b"".join(chunks)


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After these errors aiohttp would send a GET, PUT or DELETE again, which may then act twice."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError("The connection broke off") from error


def _probing_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A stream may be quiet for days. Without TCP's probes, a peer that vanished would look the same."""
    connection = socket.socket(*address[:3])
    with suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
            if hasattr(socket, option):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), _PROBE_SECONDS)
    return connection


def _trusted_certificates() -> ssl.SSLContext:
    return _ssl_context(os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None)


@cache
def _ssl_context(file: str | None, folder: str | None) -> ssl.SSLContext:
    if sys.platform in ("win32", "darwin") and not file and not folder:
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        raise _BadSetting(f"SSL_CERT_FILE names {file}, which cannot be read: {error}") from None
