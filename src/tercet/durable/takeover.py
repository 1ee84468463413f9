"""Finding out that a worker has gone. DBOS does the rest, but leaves this part to a paid service.

A wrong guess repeats nothing, since a worker can record nothing more for a run that was taken from it.
"""

from collections.abc import Collection
from time import monotonic

from tercet.durable.store import Heartbeat, Running, Store

SILENT_SECONDS = 10
_WATCHED_SECONDS = 2.5  # Of that silence, by this worker itself. After an outage, all have been silent.
_LONGEST_GAP = 2  # Between two looks. A longer one may hide an outage.
_NEVER = Heartbeat(0, {})


class Takeover:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._beats = 0
        self._looked = monotonic()
        self._watched: dict[str, tuple[Heartbeat, float]] = {}  # Each one's last, and for how long.
        self._dropped: dict[str, float] = {}  # Since when.

    def beat(self) -> None:
        self._beats += 1
        self._store.beat({"beats": self._beats})

    def announce_stop(self) -> None:
        """So that the others need not wait out the silence."""
        self._store.beat({"stopped": True})

    def restart_dropped(self, ids: Collection[str]) -> None:
        """Runs that this worker has but does not execute, as after a failed write. No other takes them."""
        self._dropped = {id: self._dropped.get(id, monotonic()) for id in ids}
        for id in ids:
            if monotonic() - self._dropped[id] >= SILENT_SECONDS:
                del self._dropped[id]
                self._store.restart(id)

    def look_at(self, runs: Collection[Running]) -> None:
        """A worker that has stopped or fallen silent loses its runs."""
        started: dict[str, float] = {}
        for run in runs:
            started[run.worker] = max(run.updated, started.get(run.worker, 0))
        heartbeats = self._store.heartbeats([*started, self._store.worker]) if runs else {}
        now = heartbeats.get(self._store.worker, _NEVER).at  # By the database's clock, as all these times.
        gap, self._looked = min(monotonic() - self._looked, _LONGEST_GAP), monotonic()
        before, self._watched, gone = self._watched, {}, []
        for worker in started:
            heartbeat = heartbeats.get(worker, _NEVER)
            last, watched = before.get(worker, (heartbeat, -gap))
            watched = watched + gap if heartbeat == last else 0
            silent = max(watched, now - max(heartbeat.at, started[worker]))
            if heartbeat.said.get("stopped") or (silent >= SILENT_SECONDS and watched >= _WATCHED_SECONDS):
                gone.append(worker)
            else:
                self._watched[worker] = heartbeat, watched
        if gone:
            self._store.take_over(gone)
