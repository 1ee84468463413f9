"""Who is calling, and over what."""

from asyncio import Task
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tercet.protocol.wire import Json, as_dict, as_string, encode


def scope_set(scopes: str | Collection[str]) -> frozenset[str]:
    return frozenset(scopes.split() if isinstance(scopes, str) else scopes)


@dataclass(frozen=True)
class Caller:
    """Whoever a request's token stands for."""

    subject: str
    scopes: Collection[str] = frozenset()
    client_id: str | None = None
    issuer: str | None = None
    expires_at: float | None = None
    claims: Mapping[str, Any] = field(default_factory=dict, repr=False, compare=False)
    step_up_scopes: frozenset[str] = frozenset()
    """Those that the user has, and this client has not asked for yet."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "scopes", scope_set(self.scopes))

    @cached_property
    def key(self) -> str:
        """What questions, tasks and sessions are bound to. It outlives a token's renewal."""
        return encode([self.issuer, self.subject, self.client_id]).decode()

    @cached_property
    def user(self) -> str:
        """The same in all of this user's clients."""
        return encode([self.issuer, self.subject]).decode()


class ClientInfo(dict[str, Any]):
    """What a client says of itself, which proves nothing."""

    @property
    def name(self) -> str:
        return as_string(self.get("name"))

    @property
    def version(self) -> str:
        return as_string(self.get("version"))

    @classmethod
    def read(cls, declared: Any) -> "ClientInfo | None":
        return cls(declared) if as_dict(declared) else None


class Peer:
    """The client, as a transport knows it."""

    caller: Caller | None = None
    # Whoever started this process can do all that it can, so neither scopes nor shares apply to them.
    trusted = False
    # Names a handshake session, together with its caller.
    session: str | None = None
    # Given the caller and a function, it calls that if the caller is signed out meanwhile.
    watch_sign_in: Callable[[Caller, Callable[[], object]], AbstractContextManager[None]] | None = None

    @property
    def headers(self) -> Mapping[str, str]:
        return {}

    @property
    def bearer_token(self) -> str:
        """So that it can be kept out of what is stored."""
        return self.headers.get("authorization", "").rpartition(" ")[2]

    @property
    def address(self) -> str | None:
        return None

    @property
    def client_info(self) -> Json | None:
        """From the handshake, if there was one."""
        return None

    @property
    def sender(self) -> str | None:
        """Whose share of the limits it uses. None has them whole."""
        if self.trusted:
            return None
        return self.caller.user if self.caller else self.address or ""

    def hold_request(self) -> Callable[[], None] | None:
        """Keep a large request counted against its sender's share, until the result is called."""
        return None

    async def open_stream(self) -> None:
        """Let the client know that messages will follow."""

    async def send(self, message: Json) -> None:
        """Send a message ahead of the reply. It is dropped where the client cannot receive it."""

    def reply_from_new_task(self, request: Any, result: Awaitable[Json]) -> Task[None]:
        """For a `direct` request, whose own task is in a handler that waits for an answer."""
        raise NotImplementedError
