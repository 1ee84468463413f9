"""Finding out that a worker has gone. DBOS does the rest, but leaves this part to a paid service.

A wrong guess repeats nothing, since a worker can record nothing more for a run that was taken from it.
"""

from time import monotonic

from tercet.durable.store import Store
from tercet.protocol.wire import Json

SILENT_SECONDS = 10
_LONGEST_GAP = 2


class Takeover:
    """Silence is measured by this worker's own clock, and only while it can read the database."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._beats = 0
        self._looked = monotonic()
        self._silent: dict[str, tuple[Json | None, float]] = {}  # Each one's last heartbeat, and since when.

    def beat(self) -> None:
        self._beats += 1
        self._store.beat({"beats": self._beats})

    def announce_stop(self) -> None:
        """So that the others need not wait out the silence."""
        self._store.beat({"stopped": True})

    def look_at(self, workers: set[str]) -> None:
        """These have runs. One that has stopped or fallen silent loses them."""
        heartbeats = self._store.heartbeats(list(workers))
        gap, self._looked = min(monotonic() - self._looked, _LONGEST_GAP), monotonic()
        before, self._silent, gone = self._silent, {}, []
        for worker in workers:
            heartbeat = heartbeats.get(worker)
            last, seconds = before.get(worker, (heartbeat, -gap))
            seconds = seconds + gap if heartbeat == last else 0
            if seconds >= SILENT_SECONDS or (heartbeat or {}).get("stopped"):
                gone.append(worker)
            else:
                self._silent[worker] = heartbeat, seconds
        if gone:
            self._store.take_over(gone)
