"""The state that every page shows, and the way to each page."""

import asyncio
from collections.abc import Hashable, Iterator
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
        return list(taken.values())


class Board:
    """Values by kind and key. A page gets them all when it opens, and then each change."""

    def __init__(self) -> None:
        self._posted: dict[tuple[str, str | int], Json] = {}
        self._outboxes: set[Outbox] = set()
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._question_ids = count(1)

    def post(self, kind: str, key: str | int, value: Any) -> None:
        """None takes the value down."""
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

    async def ask(self, kind: str, question: Json) -> Any:
        """Show a question until a page answers it. An id is never used twice, so an answer acts once."""
        id = next(self._question_ids)
        self._answers[id] = asyncio.get_running_loop().create_future()
        self.post(kind, id, question)
        try:
            return await self._answers[id]
        finally:
            del self._answers[id]
            self.post(kind, id, None)

    def answer(self, id: int, answer: Any) -> None:
        if (waiting := self._answers.get(id)) and not waiting.done():
            waiting.set_result(answer)
