from collections import OrderedDict
from time import monotonic

from tercet.core.request import Handler, Request
from tercet.protocol.errors import TooBusy
from tercet.protocol.methods import ANSWERED_METHODS
from tercet.protocol.wire import Json

_MOST_CALLERS = 100_000


class RateLimit:
    """Middleware that allows each caller `requests` in `per` seconds, all at once if it likes.

    Without auth, callers are told apart by address. Each worker counts by itself.
    """

    def __init__(self, requests: int, per: float = 1) -> None:
        if requests < 1 or not per > 0:
            raise ValueError("RateLimit takes at least one request, in a time above zero.")
        self._requests, self._per = requests, per
        self._allowances: OrderedDict[str | None, tuple[float, float]] = OrderedDict()

    async def __call__(self, request: Request, call_next: Handler) -> Json:
        if _counts(request) and request.first_time(self):
            self._spend(request.peer.sender)
        return await call_next(request)

    def _spend(self, who: str | None) -> None:
        now, rate = monotonic(), self._requests / self._per
        left, then = self._allowances.get(who, (self._requests, now))
        left = min(self._requests, left + (now - then) * rate)
        if left < 1:
            wait = (1 - left) / rate
            limit = f"{self._requests} requests in {self._per:g} seconds"
            raise TooBusy(f"Over the rate limit of {limit}. Try again in {wait:.1f} seconds.", wait)
        self._allowances[who] = left - 1, now
        self._allowances.move_to_end(who)
        if len(self._allowances) > _MOST_CALLERS:
            self._allowances.popitem(last=False)


def _counts(request: Request) -> bool:
    if request.entry is None:  # A list that the server makes for itself is not the caller's doing.
        return not (request.nested or request.mounted)
    # To refuse an answer would invite the caller to start a call again that has begun.
    return not (request.params.get("requestState") and request.method in ANSWERED_METHODS)
