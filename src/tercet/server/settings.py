"""Settings from the environment. What the code passes to `Server` wins."""

import os
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from tercet.core.limits import Limits
from tercet.core.peers import Caller
from tercet.extras import SettingError, needs
from tercet.state.base import State
from tercet.state.memory import MemoryState
from tercet.transport.process import open_files

if TYPE_CHECKING:
    from tercet.transport.auth import Verifier


def setting(name: str) -> str | None:
    return os.environ.get(f"TERCET_{name}", "").strip() or None


def flag(name: str) -> bool:
    value = (setting(name) or "0").lower()
    if value not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise SettingError(f"TERCET_{name} takes 1 or 0, not {value!r}.")
    return value in ("1", "true", "yes", "on")


def listed(name: str) -> list[str]:
    return [item.strip() for item in (setting(name) or "").split(",") if item.strip()]


def limits_of(given: Limits | None) -> Limits:
    """Streams get at most half of the files that the process may open, so that calls still find room."""
    limits = given or _limits_from_environment()
    return replace(limits, streams=min(limits.streams, open_files() // 2))


def _limits_from_environment() -> Limits:
    limits = Limits()
    for field in fields(limits):
        if text := setting(name := f"LIMIT_{field.name.upper()}"):
            try:
                limits = replace(limits, **{field.name: field.type(text)})  # type: ignore[operator]
            except ValueError:
                raise SettingError(f"TERCET_{name} takes a number above zero, not {text!r}.") from None
    return limits


def is_shared(state: str | State | None) -> bool:
    state = state or setting("STATE") or "memory"
    return state != "memory" and not isinstance(state, MemoryState)


def open_state(state: str | State | None, namespace: str) -> State:
    state = state or setting("STATE") or "memory"
    if isinstance(state, State):
        return state
    if state == "memory":
        return MemoryState()
    scheme, _, rest = state.partition("://")
    scheme = {"valkey": "redis", "valkeys": "rediss"}.get(scheme, scheme)
    if scheme not in ("redis", "rediss", "unix"):
        raise SettingError("TERCET_STATE takes a URL such as redis://localhost:6379/0.")
    with needs("redis"):
        from tercet.state.redis import RedisState
    return RedisState(f"{scheme}://{rest}", namespace)


def auth_from_environment(public_url: str | None) -> "Verifier | None":
    issuer, tokens = setting("AUTH_ISSUER"), listed("AUTH_TOKENS")
    if issuer and tokens:
        raise SettingError("Set either TERCET_AUTH_ISSUER or TERCET_AUTH_TOKENS, not both.")
    if issuer:
        from tercet.transport.jwt import JWTAuth

        if not (audience := setting("AUTH_AUDIENCE") or public_url):
            raise SettingError("TERCET_AUTH_ISSUER needs TERCET_AUTH_AUDIENCE or TERCET_PUBLIC_URL too.")
        return JWTAuth(issuer, audience, jwks_url=setting("AUTH_JWKS_URL"))
    if setting("AUTH_AUDIENCE") or setting("AUTH_JWKS_URL"):
        raise SettingError("TERCET_AUTH_AUDIENCE and TERCET_AUTH_JWKS_URL need TERCET_AUTH_ISSUER too.")
    if tokens:
        from tercet.transport.auth import StaticTokens

        return StaticTokens(dict(_static_token(number, entry) for number, entry in enumerate(tokens, 1)))
    return None


def _static_token(number: int, entry: str) -> tuple[str, Caller]:
    """An entry is `TOKEN [SUBJECT [SCOPE…]]`."""
    token, *rest = entry.split()
    return token, Caller(rest[0] if rest else f"token-{number}", rest[1:])
