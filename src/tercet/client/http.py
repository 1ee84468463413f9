"""Streamable HTTP: a POST for each message, answered with JSON or with a stream of events."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx2

from tercet.client import oauth
from tercet.client.call import PendingCall, log
from tercet.client.connection import MAX_REPLY_BYTES, Connection, OnGap
from tercet.client.errors import ClientError, HttpError, SessionExpired, from_wire, quoted
from tercet.client.headers import RequestHeaders
from tercet.client.listening import Backoff
from tercet.protocol import wire
from tercet.protocol.errors import ProtocolError
from tercet.protocol.versions import STATELESS
from tercet.protocol.wire import Json

_EVENTS = "text/event-stream"
_POST = {"Accept": f"application/json, {_EVENTS}", "Content-Type": "application/json"}
_MAX_REDIRECTS = 5
_LINGER_SECONDS = 2
# Streams stay open, so a cap on connections could starve the answer to a question. Idle ones are
# dropped before the 5 seconds after which uvicorn and Node drop them, to avoid racing with that.
_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=32, keepalive_expiry=4)


@dataclass
class _Position:
    """Where to resume a stream of a handshake session, and how many seconds to wait first."""

    event_id: str = ""
    retry: float | None = None


class Http(Connection):
    def __init__(self, url: str, headers: Mapping[str, str], sign_in: "bool | httpx2.Auth") -> None:
        super().__init__()
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise ClientError(f"The URL is not valid: {error}") from None
        self.name = f"{self._url.scheme}://{self._url.netloc.decode()}{self._url.path}"
        self.request_headers: RequestHeaders = RequestHeaders()
        self._auth = oauth.auth_for(url, sign_in) if sign_in else None
        self._session_id: str | None = None
        self._posts: dict[int, asyncio.Task[None]] = {}
        self._cancellations: set[asyncio.Task[None]] = set()
        self._stream: asyncio.Task[None] | None = None
        self._position = _Position()
        self._cut: asyncio.Timeout | None = None
        self._stream_opened: asyncio.Future[bool] = self._loop.create_future()
        self._http = httpx2.AsyncClient(headers=_checked(headers), timeout=None, limits=_LIMITS)

    async def open(self) -> None:
        pass

    def send(self, message: Json, call: PendingCall | None = None) -> None:
        if self.failure:
            return
        task = self.spawn(self._deliver(message, wire.encode(message), call))
        if call:
            self._posts[call.id] = task
        else:
            self._cancellations.add(task)
            task.add_done_callback(self._cancellations.discard)

    async def notify(self, method: str, params: Json) -> None:
        """Waits until the server has it, as a later POST could otherwise overtake it."""
        message = wire.notification(method, params)
        await self._post(message, wire.encode(message), None)

    async def open_session_stream(self, on_gap: OnGap) -> bool:
        self._stream = self._stream or self.spawn(self._keep_stream(on_gap))
        # Some servers and proxies hold the headers back until the first event.
        await asyncio.wait([self._stream_opened], timeout=_LINGER_SECONDS)
        return not self._stream_opened.done() or self._stream_opened.result()

    def restart_session_stream(self) -> None:
        self._position = _Position()
        if self._cut and not self._cut.expired():
            self._cut.reschedule(0)

    async def close(self) -> None:
        for call in list(self._calls.values()):
            self._fail_and_cancel(call, ClientError(f"The connection to {self.name} is closed."))
        try:
            await super().close()
        finally:
            await self._http.aclose()

    async def _release(self) -> None:
        with suppress(ClientError, ProtocolError, TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                await asyncio.gather(*self._cancellations)
                if self._session_id and not self._http.is_closed:
                    async with self._request("DELETE", self._session_headers()):
                        pass

    def _cancel(self, call: PendingCall) -> None:
        if self.version != STATELESS:  # There, closing the stream is the signal.
            super()._cancel(call)

    def _abandon(self, call: PendingCall) -> None:
        super()._abandon(call)
        if post := self._posts.get(call.id):
            post.cancel()

    def _finish(self, call: PendingCall) -> None:
        super()._finish(call)
        post = self._posts.pop(call.id, None)
        if post and not post.done():  # Reading a stream to its end lets the connection be used again.
            timer = self._loop.call_later(_LINGER_SECONDS, post.cancel)
            post.add_done_callback(lambda _: timer.cancel())

    async def _deliver(self, message: Json, body: bytes, call: PendingCall | None) -> None:
        reply = call.reply if call else None  # By the time this ends, the call may be in its next round.
        try:
            await self._post(message, body, call)
        except Exception as error:
            if reply is None:
                log.debug("%s did not take a message: %s", self.name, error)
            elif not reply.done():
                reply.set_exception(error)

    async def _post(self, message: Json, body: bytes, call: PendingCall | None) -> None:
        starts_session = message.get("method") == "initialize"
        headers = {**_POST, **({} if starts_session else self._session_headers())}
        if self.version == STATELESS and "method" in message:
            headers.update(self.request_headers.headers(message["method"], message["params"]))
        if self.on_wire:
            self.on_wire("sent", message)
        position = _Position()
        reply = call.reply if call else None
        async with self._request("POST", headers, body, call) as response:
            if starts_session:
                self._session_id = response.headers.get("mcp-session-id")
            await self._read(response, call, position)
        while reply and not reply.done() and position.event_id and self.version != STATELESS:
            await asyncio.sleep(1 if position.retry is None else position.retry)
            async with self._get(position, call) as response:
                await self._read(response, call, position)
        if reply and not reply.done():
            raise ClientError(f"{self.name} ended its response without a reply. The work may have happened.")

    async def _read(self, response: httpx2.Response, call: PendingCall | None, position: _Position) -> None:
        if not _is_stream(response):
            body = await self._body(response)
            if call and body.strip() and not self.receive(body, call):
                raise ClientError(f"{self.name} answered with something that is not MCP: {quoted(body)}")
            return
        if call is None or call.on_notification:
            _notice_silent_loss(response)
        # A stream that breaks is treated like one that ends: resumed if it can be, an error if not.
        with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError):
            async for event in httpx2.EventSource(response, MAX_REPLY_BYTES):
                position.event_id = event.id or position.event_id
                position.retry = position.retry if event.retry is None else max(event.retry, 10) / 1000
                data = event.data.encode()
                if data.strip() and event.event == "message" and not self.receive(data, call) and call:
                    raise ClientError(f"{self.name} sent an event that is not MCP: {quoted(data)}")

    async def _keep_stream(self, on_gap: OnGap) -> None:
        """Hold the session's own stream open, unless the server has none."""
        backoff, expired = Backoff(), False
        while True:
            try:
                if expired:
                    await on_gap(True)
                    expired = False
                await self._follow_stream(on_gap)
            except (ClientError, ProtocolError) as error:
                if not self._stream_opened.done():
                    self._stream_opened.set_result(getattr(error, "status", 500) >= 500)
                if not self._stream_opened.result():
                    return
                expired = expired or isinstance(error, SessionExpired)
            await backoff.wait(self._position.retry or 0)

    async def _follow_stream(self, on_gap: OnGap) -> None:
        try:
            async with asyncio.timeout(None) as self._cut, self._get(self._position) as response:
                if self._stream_opened.done():
                    self.spawn(on_gap(False))
                else:
                    self._stream_opened.set_result(True)
                await self._read(response, None, self._position)
        except TimeoutError:
            pass
        finally:
            self._cut = None

    @asynccontextmanager
    async def _get(
        self, position: _Position, call: PendingCall | None = None
    ) -> AsyncIterator[httpx2.Response]:
        resume = {"Last-Event-ID": position.event_id} if position.event_id else {}
        headers = {"Accept": _EVENTS, **self._session_headers(), **resume}
        try:
            async with self._request("GET", headers, call=call) as response:
                if not _is_stream(response):
                    raise HttpError(f"{self.name} offers no stream of events.", response.status_code)
                yield response
        except SessionExpired as error:
            if call:  # The request was accepted, so it must not look like one that is safe to repeat.
                raise ClientError(f"{error} The work may have happened.") from None
            raise

    @asynccontextmanager
    async def _request(
        self, verb: str, headers: dict[str, str], body: bytes | None = None, call: PendingCall | None = None
    ) -> AsyncIterator[httpx2.Response]:
        """A successful response, not yet read."""
        url = self._url
        auth = oauth.OffTheClock(self._auth, call) if self._auth else httpx2.USE_CLIENT_DEFAULT
        try:
            for _ in range(_MAX_REDIRECTS):
                async with self._http.stream(verb, url, headers=headers, content=body, auth=auth) as response:
                    if response.is_success:
                        yield response
                        return
                    if not response.next_request:
                        raise self._refusal(response, await self._body(response))
                    url = self._redirected(response, response.next_request.url)
        except httpx2.HTTPError as error:
            failed = "Could not reach" if isinstance(error, httpx2.ConnectError) else "Lost the connection to"
            raise ClientError(f"{failed} {self.name}: {error or type(error).__name__}") from error
        raise ClientError(f"{self.name} redirects in a loop.")

    def _redirected(self, response: httpx2.Response, url: httpx2.URL) -> httpx2.URL:
        """Any header may be a credential and any body private, so neither goes to another origin."""
        if url.origin != self._url.origin or response.status_code not in (307, 308):
            elsewhere = url.copy_with(query=None, userinfo=b"")
            raise ClientError(f"{self.name} redirects to {elsewhere}. If you trust it, use that address.")
        return url

    def _refusal(self, response: httpx2.Response, body: bytes) -> Exception:
        status = response.status_code
        said = f"{self.name} answered HTTP {status} {response.reason_phrase}"
        said += f": {quoted(body)}" if body.strip() else "."
        if status == 401:
            return HttpError(f"{said}\nIt needs a valid token, or an OAuth sign-in.", status)
        # The specification says 404. Servers built on the TypeScript SDK's examples say 400.
        forgotten = status == 404 or (status == 400 and b"no valid session id" in body.lower())
        if forgotten and "mcp-session-id" in response.request.headers:
            return SessionExpired(f"{self.name} has ended the session.", status)
        if (message := _json_rpc_error(body)) is None:
            return HttpError(said, status)
        if self.on_wire:
            self.on_wire("received", message)
        return from_wire(message["error"], status)

    async def _body(self, response: httpx2.Response) -> bytes:
        chunks, size = [], 0
        async for chunk in response.aiter_bytes():
            chunks.append(chunk)
            if (size := size + len(chunk)) > MAX_REPLY_BYTES:
                raise ClientError(f"{self.name} sent a reply over the limit of {MAX_REPLY_BYTES:,} bytes.")
        return b"".join(chunks)

    def _session_headers(self) -> dict[str, str]:
        session = {"Mcp-Session-Id": self._session_id} if self._session_id else {}
        return {"MCP-Protocol-Version": self.version, **session}


def _is_stream(response: httpx2.Response) -> bool:
    return bool(response.headers.get("content-type", "").lower().startswith(_EVENTS))


def _notice_silent_loss(response: httpx2.Response) -> None:
    """A stream may be quiet for days. Without TCP's probes, a peer that vanished would look the same."""
    with suppress(OSError, KeyError, AttributeError):
        connection = response.extensions["network_stream"].get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
            if hasattr(socket, option):
                connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), 15)


def _json_rpc_error(body: bytes) -> Json | None:
    with suppress(ProtocolError):
        message = wire.decode(body)
        if type(message) is dict and "jsonrpc" in message and type(message.get("error")) is dict:
            return message
    return None


def _checked(headers: Mapping[str, str]) -> dict[str, str]:
    """The HTTP library's own complaint would quote the value, which may be a secret."""
    for name, value in headers.items():
        if not (value.strip().isascii() and value.strip().isprintable()):
            raise ClientError(f"The value of the header {name!r} must be printable ASCII.")
    return {name: value.strip() for name, value in headers.items()}
