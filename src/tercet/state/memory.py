"""State for a single process."""

from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence, Set
from contextlib import asynccontextmanager
from time import monotonic
from typing import Any

from tercet.state.base import State

_OVERHEAD = 200  # Bytes that Python spends on each key or member, roughly.


class MemoryState(State):
    """Past `capacity` bytes, the oldest keys go. That is a last resort: each caller's share comes first."""

    def __init__(self, capacity: int = 2**30) -> None:
        self._free = capacity
        self._entries: OrderedDict[str, tuple[Any, float, int]] = OrderedDict()
        self._topics: dict[str, Callable[[bytes], None]] = {}

    @asynccontextmanager
    async def connected(
        self, topics: Sequence[str], on_message: Callable[[bytes], None], on_gap: Callable[[], None]
    ) -> AsyncIterator[None]:
        self._topics = dict.fromkeys(topics, on_message)
        try:
            yield
        finally:
            self._topics = {}

    async def publish(self, topic: str, message: bytes) -> int:
        if topic not in self._topics:
            return 0
        self._topics[topic](message)
        return 1

    async def put(self, key: str, value: bytes, ttl: float) -> None:
        self._write(key, value, ttl, len(value))

    async def get(self, key: str) -> bytes | None:
        value: bytes | None = self._read(key)
        return value

    async def delete(self, keys: Sequence[str]) -> None:
        for key in keys:
            self._delete(key)

    put_once = put

    async def take(self, key: str) -> bytes | None:
        value: bytes | None = self._read(key)
        self._delete(key)
        return value

    async def add(self, key: str, members: Set[str], ttl: float) -> int:
        joined = {*(self._read(key) or ()), *members}
        self._write(key, joined, ttl, sum(map(len, joined)) + _OVERHEAD * len(joined))
        return len(joined)

    async def discard(self, key: str, member: str) -> None:
        (self._read(key) or set()).discard(member)

    async def members(self, key: str) -> Set[str]:
        return frozenset(self._read(key) or ())

    def _read(self, key: str) -> Any:
        value, expiry, _ = self._entries.get(key, (None, 0, 0))
        return value if expiry > monotonic() else None

    def _write(self, key: str, value: Any, ttl: float, size: int) -> None:
        self._delete(key)
        now, size = monotonic(), size + len(key) + _OVERHEAD
        while self._entries:
            oldest, (_, expiry, _) = next(iter(self._entries.items()))
            if expiry > now and self._free >= size:
                break
            self._delete(oldest)
        self._entries[key] = value, now + ttl, size
        self._free -= size

    def _delete(self, key: str) -> None:
        if key in self._entries:
            self._free += self._entries.pop(key)[2]
