"""What the core needs of durable calls. They live in `tercet.durable`, which few servers load."""

from typing import Protocol

from tercet.core.entries import Entry
from tercet.core.request import Request
from tercet.protocol.wire import Json

TASK_PREFIX = "durable-"  # Of a task's id, and so of a `requestState`.


class DurableCalls(Protocol):
    async def check_room(self, request: Request) -> None:
        """Raises whatever would refuse a new call."""

    async def call(self, entry: Entry, request: Request, declared_answers: Json) -> Json:
        """Gives a task; or, for a client without tasks, the result or the first question."""

    async def resume(self, entry: Entry, request: Request, task_id: str) -> Json:
        """The next round of a client without tasks."""

    async def tool_of(self, request: Request) -> str: ...

    async def handle(self, request: Request) -> Json:
        """Serve `tasks/*`."""

    def abandon(self, request: Request, task_id: str) -> None:
        """Cancel a call that nobody waits for any more."""

    @property
    def idle(self) -> bool: ...

    def drain(self) -> None: ...

    def stop_all(self) -> None: ...
