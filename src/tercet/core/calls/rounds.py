"""Questions end a request; the next one, which brings the answers, carries the same call on.

Each round has a new `requestState`: random bits, and a digest of them with the caller, the entry and the
arguments, so that it fits no other request. A parked call's names the worker that holds the call. A
confirmation's names none: it is a record in the state, which any worker can take, once.
"""

from os import urandom

import msgspec

from tercet.core.bus import Bus, worker_of
from tercet.core.calls.call import Call
from tercet.core.calls.questions import ELICIT, cannot_ask, confirmation, is_yes, lacking
from tercet.core.entries import Entry, ToolEntry
from tercet.core.limits import Limits
from tercet.core.request import Request
from tercet.core.shares import Shares
from tercet.core.storage import Storage
from tercet.core.timers import Overdue
from tercet.protocol.errors import INVALID_PARAMS, ProtocolError, TooBusy, ToolError
from tercet.protocol.wire import Json

_CONFIRM = "confirm"
_TRUST_ADVICE = "Or the operator can set TERCET_TRUST_HOST_APPROVAL=1 to rely on the host's own approval."


def answers_of(request: Request) -> Json:
    answers: Json = request.params.get("inputResponses") or {}
    if not all(isinstance(answer, dict) for answer in answers.values()):
        raise ProtocolError(INVALID_PARAMS, "Each of params.inputResponses must be an object.")
    return answers


def holder_of(entry: Entry, request: Request) -> str | None:
    """The worker that has parked the call which the request answers; None if it answers a confirmation."""
    id, _, _ = (token := request.params["requestState"]).rpartition("_")
    if token != _token(id, entry, request):
        raise _unknown_state()
    return worker_of(id)


class Confirmations:
    def __init__(self, storage: Storage, limits: Limits, trusts_host_approval: bool) -> None:
        self._storage = storage
        self._seconds = limits.question_seconds
        self._trusts_host_approval = trusts_host_approval

    async def ask(self, tool: ToolEntry, request: Request) -> Json | None:
        """The question to ask before the tool starts; or None, where the host's approval stands in for it."""
        assert tool.confirm is not None
        params = confirmation(tool.confirm(request))
        needed = lacking(request, ELICIT, params)
        if self._trusts_host_approval and (needed or request.own_capabilities is not None):
            return None
        if needed:
            raise cannot_ask(needed, _TRUST_ADVICE)
        token = _token(urandom(16).hex(), tool, request)
        await self._storage.put_once(request.peer.sender, f"question:{token}", b"", self._seconds)
        return _input_required({_CONFIRM: {"method": ELICIT, "params": params}}, token)

    async def take_yes(self, entry: Entry, request: Request) -> None:
        """Raises unless the request brings a yes that has not been used."""
        if await self._storage.take(f"question:{request.params['requestState']}") is None:
            raise _unknown_state()
        if not is_yes(answers_of(request).get(_CONFIRM, {})):
            raise ToolError(f"The user did not confirm, so {entry.name} did not run.")
        request.origin.confirmed = True


class ParkedCalls:
    def __init__(self, bus: Bus, limits: Limits) -> None:
        self.calls: dict[str, Call] = {}  # By token.
        self._bus = bus
        self._per_caller = limits.parked_calls_per_caller
        self._shares = Shares(limits.parked_calls, limits.share, "calls that wait for answers")
        self._expiry = Overdue(limits.question_seconds, self.abandon)

    def check_room(self, request: Request) -> None:
        """Asked before a handler starts. Once it has started, its call is always parked."""
        sender = request.peer.sender
        self._shares.check(sender)
        if request.caller and self._shares.held_by(sender) >= self._per_caller:
            raise TooBusy(f"{self._per_caller} of your calls are waiting for answers already.")

    def park(self, call: Call) -> Json:
        token = _token(self._bus.new_id(), call.entry, call.request)
        self.calls[token] = call
        self._shares.add(call.first_request.peer.sender)
        self._expiry.add(token)
        return _input_required(call.open_questions(), token)

    def resume(self, request: Request) -> Call:
        answers = answers_of(request)
        if (call := self._unpark(request.params["requestState"])) is None:
            raise _unknown_state()
        call.request, call.attended = request, True
        call.answer(answers)
        return call

    def abandon(self, token: str) -> None:
        if call := self._unpark(token):
            call.stop(ToolError("The question was not answered."))

    def abandon_all(self) -> None:
        for token in list(self.calls):
            self.abandon(token)

    def _unpark(self, token: str) -> Call | None:
        if call := self.calls.pop(token, None):
            self._expiry.items.pop(token, None)
            self._shares.release(call.first_request.peer.sender)
        return call


def _token(id: str, entry: Entry, request: Request) -> str:
    """Anyone can make the digest, but only a token that was given out has a call or a record."""
    from hashlib import sha256  # Most servers never ask.

    params = request.params
    called = [entry.kind, entry.key, request.method, params.get("uri"), params.get("arguments") or {}]
    bound = msgspec.json.encode([id, request.owner, *called], order="sorted")
    return f"{id}_{sha256(bound).hexdigest()[:40]}"


def _input_required(questions: Json, token: str) -> Json:
    return {"resultType": "input_required", "inputRequests": questions, "requestState": token}


def _unknown_state() -> ProtocolError:
    return ProtocolError(
        INVALID_PARAMS,
        "The requestState is unknown, used, expired or another call's, so this request ran nothing. "
        "An earlier request of the call may have done some of the work, or all of it.",
    )
