"""Lets a call have a shared stream to itself, so that any question on it is known to be its own."""

import asyncio


class ReadWriteLock:
    """Fair: calls get the lock in the order in which they asked."""

    def __init__(self) -> None:
        self._writing = asyncio.Lock()
        self._sharing = 0
        self._empty = asyncio.Event()
        self._empty.set()

    async def acquire(self, exclusive: bool) -> None:
        """An exclusive call holds the write lock until it ends."""
        await self._writing.acquire()
        if not exclusive:
            self._sharing += 1
            self._empty.clear()
            self._writing.release()
            return
        try:
            await self._empty.wait()
        except asyncio.CancelledError:
            self._writing.release()
            raise

    def release(self, exclusive: bool) -> None:
        if exclusive:
            self._writing.release()
            return
        self._sharing -= 1
        if not self._sharing:
            self._empty.set()
