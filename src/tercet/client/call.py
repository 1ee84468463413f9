"""One request as its caller sees it, over however many rounds: its callbacks and its clock."""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

from tercet.client.questions import OnQuestion
from tercet.client.results import LogEntry, ProgressUpdate
from tercet.protocol.wire import Json

log = logging.getLogger("tercet.client")

OnProgress = Callable[[ProgressUpdate], object]
OnLog = Callable[[LogEntry], object]

_MAX_BACKLOG = 10_000


class Callback:
    """Hands events to a callback in order, whether it is a `def` or an `async def`."""

    __slots__ = ("_backlog", "_callback", "busy")

    def __init__(self, callback: Callable[..., object]) -> None:
        self._callback = callback
        self._backlog: deque[tuple[Any, ...]] = deque(maxlen=_MAX_BACKLOG)
        self.busy: asyncio.Task[None] | None = None

    def __call__(self, *event: Any) -> None:
        if self.busy:
            self._backlog.append(event)
        elif waiting := self._hand_over(event):
            self.busy = asyncio.create_task(self._catch_up(waiting))

    def _hand_over(self, event: tuple[Any, ...]) -> Awaitable[object] | None:
        with _logged():
            outcome = self._callback(*event)
            return outcome if inspect.isawaitable(outcome) else None
        return None

    async def _catch_up(self, waiting: Awaitable[object] | None) -> None:
        while waiting or self._backlog:
            with _logged():
                if waiting:
                    await waiting
            waiting = self._hand_over(self._backlog.popleft()) if self._backlog else None
        self.busy = None


@contextmanager
def _logged() -> Iterator[None]:
    """A fault in an observer must not take the connection down."""
    try:
        yield
    except Exception:
        log.exception("A client callback failed.")


class PendingCall:
    # Class attributes, so that an ordinary call pays only for what it sets.
    on_progress: Callback | None = None
    on_log: Callback | None = None
    on_question: OnQuestion | None = None
    on_notification: Callable[[Json], None] | None = None  # For a subscription.
    may_ask = False
    timer: asyncio.TimerHandle | None = None
    pauses = 0
    deliveries = 0  # Its requests that a server may have acted on.

    # The round in flight.
    id = 0
    method = ""
    reply: asyncio.Future[Json]
    expire: Callable[["PendingCall"], None] | None = None

    def __init__(self, timeout: float, capabilities: Json | None = None) -> None:
        self.timeout = self.time_left = timeout
        self.capabilities = capabilities or {}

    def fail(self, error: BaseException) -> None:
        if not self.reply.done():
            self.reply.set_exception(error)

    def start_clock(self) -> None:
        if self.expire and not self.pauses and self.time_left != inf:
            loop = self.reply.get_loop()
            self._deadline = loop.time() + self.time_left
            self.timer = loop.call_at(self._deadline, self.expire, self)

    def stop_clock(self) -> None:
        if self.timer:
            self.timer.cancel()
            self.timer = None
            self.time_left = self._deadline - self.reply.get_loop().time()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent waiting for a person is not the server's."""
        self.stop_clock()
        self.pauses += 1
        try:
            yield
        finally:
            self.pauses -= 1
            self.start_clock()

    async def caught_up(self) -> None:
        """Progress and logs reach their callbacks before the result reaches the caller."""
        for relay in (self.on_progress, self.on_log):
            if relay and relay.busy:
                await relay.busy
