"""What turns a bearer token into a `Caller`, and what it tells clients about signing in."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from functools import partial
from inspect import getclosurevars, isfunction, ismethod, ismodule
from itertools import islice
from os import PathLike
from typing import TYPE_CHECKING

from tercet.core.peers import Caller

if TYPE_CHECKING:
    from tercet.auth.signin.service import SignInService

Verifier = Callable[[str], Awaitable[Caller | None] | Caller | None]

# A verifier refuses with None, so that a function can try several. The reason travels beside that.
refusal_reason: ContextVar[str | None] = ContextVar("refusal_reason", default=None)

_MOST_SEARCHED = 2000


class OAuthVerifier:
    """A verifier whose tokens a client gets from an authorization server."""

    issuer: str = ""
    audience: str = ""
    scopes: frozenset[str] = frozenset()
    """What a client asks for at its first sign-in."""
    scope_prefix: str = ""
    is_authorization_server = False

    def running(
        self, server_name: str, resource: str, issuer: str, database: str | PathLike[str] | None
    ) -> AbstractAsyncContextManager["SignInService | None"]:
        """For the HTTP app: `resource` is its endpoint's public URL, and `issuer` that of its root."""
        return nullcontext()


def find_oauth_verifier(verifier: object) -> OAuthVerifier | None:
    """`verifier` itself, or the nearest one that it refers to, as a function that wraps one does.

    A `SignIn` goes before any other, since it works only if the app serves its routes.
    """
    found = [each for each in _reachable(verifier) if isinstance(each, OAuthVerifier)]
    return max(found, key=lambda each: each.is_authorization_server, default=None)


def _reachable(start: object) -> list[object]:
    """Nearest first."""
    found, seen = [start], {id(start)}
    for each in found:
        if len(found) > _MOST_SEARCHED:
            break
        for referent in () if isinstance(each, OAuthVerifier) else _referents(each):
            if id(referent) not in seen:
                seen.add(id(referent))
                found.append(referent)
    return found


def _referents(value: object) -> Iterator[object]:
    # Tercet's other objects, such as a mounted server, have auth that is not this one's.
    if ismodule(value) or isinstance(value, type) or type(value).__module__.startswith("tercet."):
        return
    if ismethod(value):
        yield from (value.__self__, value.__func__)
    elif isfunction(value):
        try:
            names = getclosurevars(value)
        except ValueError:  # It refers to a variable that is not set yet.
            return
        yield from (*names.nonlocals.values(), *names.globals.values(), *(value.__defaults__ or ()))
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, list | tuple | dict):
        yield from islice(value.values() if isinstance(value, dict) else value, _MOST_SEARCHED)
    elif isinstance(attributes := getattr(value, "__dict__", None), dict):
        yield from attributes.values()
        if callable(value):
            yield type(value).__call__


class StaticTokens:
    """Fixed tokens, each standing for a `Caller`, or for a subject with no scopes."""

    def __init__(self, tokens: Mapping[str, Caller | str]) -> None:
        if not all(tokens):
            raise ValueError("A token may not be empty.")
        # Looking up a digest takes a time that tells nothing about the token.
        self._callers = {
            digest(token): Caller(who) if isinstance(who, str) else who for token, who in tokens.items()
        }

    async def __call__(self, token: str) -> Caller | None:
        return self._callers.get(digest(token))


def digest(secret: str) -> str:
    from hashlib import sha256

    return sha256(secret.encode(errors="replace")).hexdigest()
