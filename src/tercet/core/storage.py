"""What callers make the server keep in its state. Past their share, their own oldest keys go."""

from collections import OrderedDict
from collections.abc import Set
from time import monotonic

from tercet.core.limits import Limits
from tercet.core.shares import Shares
from tercet.state.base import State

_OVERHEAD = 500  # Bytes that a key costs beside its value, roughly.
_MEMBER_OVERHEAD = 100


class Storage:
    """`sender` is `request.peer.sender`. Any method may raise `StateUnavailable`."""

    def __init__(self, state: State, limits: Limits) -> None:
        self.get, self.members, self.discard = state.get, state.members, state.discard
        self._state = state
        self._bytes = Shares(limits.stored_bytes, limits.share, "stored bytes")
        self._written: OrderedDict[str, tuple[str | None, int, float]] = OrderedDict()  # Oldest first.
        self._keys_of: dict[str | None, OrderedDict[str, None]] = {}

    async def put(self, sender: str | None, key: str, value: bytes, ttl: float) -> None:
        await self._make_room(sender, key, len(value), ttl)
        await self._state.put(key, value, ttl)

    async def put_once(self, sender: str | None, key: str, value: bytes, ttl: float) -> None:
        await self._make_room(sender, key, len(value), ttl)
        await self._state.put_once(key, value, ttl)

    async def take(self, key: str) -> bytes | None:
        self._forget(key)
        return await self._state.take(key)

    async def add(self, sender: str | None, key: str, members: Set[str], ttl: float) -> int:
        """Add to a set, whose size is taken to be that of its longest members."""
        count = await self._state.add(key, members, ttl)
        before = self._written[key][1] if key in self._written else 0
        size = count * (max(map(len, members)) + _MEMBER_OVERHEAD)
        await self._make_room(sender, key, max(size, before - len(key) - _OVERHEAD), ttl)
        return count

    async def _make_room(self, sender: str | None, key: str, size: int, ttl: float) -> None:
        now, size = monotonic(), size + len(key) + _OVERHEAD
        self._forget(key)
        while self._written and self._written[oldest := next(iter(self._written))][2] < now:
            self._forget(oldest)
        dropped = []
        while sender in self._keys_of and not self._bytes.has_room(sender, size):
            dropped.append(next(iter(self._keys_of[sender])))
            self._forget(dropped[-1])
        self._written[key] = sender, size, now + ttl
        self._keys_of.setdefault(sender, OrderedDict())[key] = None
        self._bytes.add(sender, size)
        if dropped:
            await self._state.delete(dropped)

    def _forget(self, key: str) -> None:
        if key in self._written:
            sender, size, _ = self._written.pop(key)
            self._bytes.release(sender, size)
            del self._keys_of[sender][key]
            if not self._keys_of[sender]:
                del self._keys_of[sender]
