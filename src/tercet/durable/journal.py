"""The way from a function on the event loop to the thread of its DBOS workflow, which writes its events."""

import asyncio
from contextlib import suppress
from queue import SimpleQueue
from time import time

from tercet.core.failures import logger
from tercet.core.threads import settle
from tercet.durable.records import Event
from tercet.durable.store import Abandoned, Store
from tercet.protocol.wire import Json


class Journal:
    def __init__(self, store: Store, loop: asyncio.AbstractEventLoop) -> None:
        self.written_at = 0.0  # When the run was last known to be this worker's.
        self._store, self._loop = store, loop
        self._jobs: SimpleQueue[tuple[Event, asyncio.Future[bool]] | Json | None] = SimpleQueue()

    def append(self, event: Event) -> asyncio.Future[bool]:
        """Gives False if the run is no longer this worker's."""
        self._jobs.put((event, written := self._loop.create_future()))
        return written

    def close(self, outcome: Json | None) -> None:
        """None leaves the run to another worker."""
        self._jobs.put(outcome)

    def write_until_closed(self) -> Json:
        """In the workflow's thread."""
        is_ours = True
        while isinstance(job := self._jobs.get(), tuple):
            event, written = job
            began = time()
            try:
                if is_ours:
                    self._store.append(event)
                    self.written_at = began
            except BaseException as error:
                is_ours = False
                if isinstance(error, Exception):  # DBOS's word for a run that is another's is none.
                    logger.error("A durable call's step could not be recorded: %s", type(error).__name__)
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(settle, written, is_ours)
        if job is None or not is_ours:
            raise Abandoned
        return job
