"""Settings from the environment. What the code passes to `Server` wins."""

import os
from dataclasses import fields, replace

from tercet.core.limits import Limits
from tercet.extras import SettingError, needs
from tercet.state.base import State
from tercet.state.memory import MemoryState
from tercet.transport.process import open_files


def setting(name: str) -> str | None:
    return os.environ.get(f"TERCET_{name}", "").strip() or None


def flag(name: str, default: bool = False) -> bool:
    value = (setting(name) or str(default)).lower()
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
