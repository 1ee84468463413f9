"""The wire log, and what servers print. Both keep only their latest lines, which a page asks for."""

from collections import deque
from time import perf_counter, time
from typing import Any

from tercet.host.web.board import Board
from tercet.protocol import Json, as_dict, as_string, clip, encode, id_of

KEPT = 1000
MAX_BODY_BYTES = 64 * 2**10


class Log:
    def __init__(self, board: Board, name: str) -> None:
        self._board, self._name = board, name
        self._lines: deque[Json] = deque(maxlen=KEPT)
        self._count = 0

    def add(self, server: str, **fields: Any) -> None:
        self._count += 1
        self._lines.append({"number": self._count, "time": time(), "server": server, **fields})
        self._board.post("log", self._name, self._count)

    def since(self, number: int) -> list[Json]:
        return [line for line in self._lines if line["number"] > number]


class WireLog(Log):
    def __init__(self, board: Board) -> None:
        super().__init__(board, "wire")
        self._bodies: deque[bytes] = deque(maxlen=KEPT)
        self._open: dict[tuple[str, bool, Any], tuple[float, str, str]] = {}

    def record(self, server: str, direction: str, message: Json) -> None:
        """A reply is shown under its request's name, with the time that it took."""
        sent, id, body = direction == "sent", id_of(message), encode(message)
        method, params, ms = clip(as_string(message.get("method"))), as_dict(message.get("params")), None
        about = clip(as_string(params.get("name") or params.get("uri")))
        if not method:
            kind = "error" if "error" in message else "result"
            if request := self._open.pop((server, not sent, id), None):
                started, method, about = request
                ms = (perf_counter() - started) * 1000
        elif id is None:
            kind = "notification"
        else:
            kind = "request"
            self._open[server, sent, id] = perf_counter(), method, about
            if len(self._open) > KEPT:  # Cancelled requests get no reply.
                del self._open[next(iter(self._open))]
        self._bodies.append(body[:MAX_BODY_BYTES])
        self.add(server, sent=sent, kind=kind, method=method, about=about, ms=ms, bytes=len(body))

    def body(self, number: int) -> str | None:
        back = self._count - number
        return self._bodies[-1 - back].decode(errors="ignore") if 0 <= back < len(self._bodies) else None
