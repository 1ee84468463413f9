"""The state that every page shows, and the way to each page."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from tercet.protocol import Json


class Outbox:
    """A newer message replaces an unsent one about the same thing, so a slow page costs little memory."""

    def __init__(self) -> None:
        self._unsent: dict[Hashable, Json] = {}
        self._news = asyncio.Event()

    def put(self, about: Hashable, message: Json) -> None:
        self._unsent[about] = message
        self._news.set()

    async def take(self) -> list[Json]:
        await self._news.wait()
        self._news.clear()
        taken, self._unsent = self._unsent, {}
        return [
            each | {"value": each["value"]()} if callable(each.get("value")) else each
            for each in taken.values()
        ]


class Board:
    """Values by kind and key. A page gets them all when it opens, and then each change."""

    def __init__(self) -> None:
        self._posted: dict[tuple[str, str | int], Json] = {}
        self._outboxes: set[Outbox] = set()
        self._answers: dict[int, tuple[asyncio.Future[Any], Callable[[Any], Json | None]]] = {}
        self._question_ids = count(1)

    def post(self, kind: str, key: str | int, value: Any) -> None:
        """None takes the value down. A function gives the value only when it is about to be sent."""
        message = self._posted[kind, key] = {"kind": kind, "key": key, "value": value}
        if value is None:
            del self._posted[kind, key]
        for outbox in self._outboxes:
            outbox.put((kind, key), message)

    @contextmanager
    def outbox(self) -> Iterator[Outbox]:
        outbox = Outbox()
        for about, message in self._posted.items():
            outbox.put(about, message)
        self._outboxes.add(outbox)
        try:
            yield outbox
        finally:
            self._outboxes.discard(outbox)

    async def ask(
        self, kind: str, question: Json, fault: Callable[[Any], Json | None] = lambda _: None
    ) -> Any:
        """Show a question until a page gives an answer that has no `fault`.

        An id is never used twice, so an answer acts once.
        """
        id, answered = next(self._question_ids), asyncio.get_running_loop().create_future()
        self._answers[id] = answered, fault
        self.post(kind, id, question)
        try:
            return await answered
        finally:
            del self._answers[id]
            self.post(kind, id, None)

    def answer(self, id: int, answer: Any) -> Json | None:
        """Returns what is wrong with the answer, if anything."""
        if id not in self._answers:
            return None
        answered, fault = self._answers[id]
        if (found := fault(answer)) is None and not answered.done():
            answered.set_result(answer)
        return found
