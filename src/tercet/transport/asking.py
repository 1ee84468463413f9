"""Questions for handshake clients, and for any client whose forms are shown in a browser.

The core only knows rounds. For these clients the edge plays the stateless client's part: it sends
each question as a request of its own, and calls again with the answers.
"""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from tercet.core.bus import WorkerGone, worker_of
from tercet.core.calls.durable import TASK_PREFIX
from tercet.core.failures import interrupted, shutting_down, without_retry
from tercet.core.request import Request
from tercet.core.runtime import Runtime
from tercet.core.shares import Shares
from tercet.core.threads import settle
from tercet.core.timers import spawn
from tercet.protocol import wire
from tercet.protocol.errors import ProtocolError, ToolError
from tercet.protocol.versions import STATELESS, question_for_handshake
from tercet.protocol.wire import Json
from tercet.transport.browser import forms_among
from tercet.transport.link import Link
from tercet.transport.requests import version_of


class Asking:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._is_closed = False
        self._waiting: dict[tuple[str | None, str], asyncio.Future[Json | ProtocolError]] = {}
        self._confirmations = Shares(runtime.limits.streams, runtime.limits.share, "open confirmations")
        runtime.bus.on("answer", self._on_answer)
        runtime.bus.on_gap.append(
            lambda: self._fail(interrupted("The answer may have been lost with the shared state."))
        )

    async def until_answered(self, request: Request, link: Link, result: Json) -> Json:
        while result.get("resultType") == "input_required":
            token, questions = result["requestState"], result.get("inputRequests", {})
            forms = forms_among(questions, request)
            if not forms and version_of(request, link) is STATELESS:
                break
            if forms and link.question_links:
                return await link.question_links.leave(request, forms, token)
            try:
                with self._runtime.runner.asking(request, token):
                    if forms and link.desktop:
                        answers = await self._ask_on_desktop(link.desktop.ask(request, forms), link, token)
                    else:
                        answers = await self._ask(link, questions, token)
                params = {**request.params, "inputResponses": answers, "requestState": token}
                with without_retry(request):
                    result = await self._runtime.handle(request.again(params))
            finally:
                self._runtime.runner.parked.abandon(token)
        return result

    async def receive(self, response: Json, link: Link) -> None:
        """A question's id names the worker that waits for the answer."""
        id = response.get("id")
        if isinstance(id, str) and link.scope and (worker := worker_of(id)):
            result = response.get("result")
            answer = result if isinstance(result, dict) else {"error": response.get("error") or {}}
            with suppress(WorkerGone):
                await self._runtime.bus.send(worker, "answer", link.scope, id, answer)

    def close(self, after: float = 0) -> None:
        """Fail the open questions, and ask no more."""
        if after:
            self._runtime.loop.call_later(after, self.close)
        else:
            self._is_closed = True
            self._fail(shutting_down())

    async def _ask(self, link: Link, questions: Json, token: str) -> Json:
        runtime = self._runtime
        if self._is_closed:
            raise shutting_down()
        # A parked call has its room already. Before a confirmation, nothing has run.
        count = int(token not in runtime.runner.parked.calls)
        if token.startswith(TASK_PREFIX):  # Its steps have run, so it must not be told to try again.
            self._confirmations.add(link.sender)
        elif count:
            self._confirmations.take(link.sender)
        ids = {key: runtime.bus.new_id() for key in questions}
        futures = {
            key: self._waiting.setdefault((link.scope, id), runtime.loop.create_future())
            for key, id in ids.items()
        }
        try:
            for key, question in questions.items():
                params = question_for_handshake(question["params"], ids[key])
                await link.send(wire.request(ids[key], question["method"], params))
            await self._wait(list(futures.values()), token)
            answers = {key: future.result() for key, future in futures.items() if future.done()}
            for answer in answers.values():
                if isinstance(answer, ProtocolError):
                    raise answer
            for key in futures.keys() - answers.keys():
                await link.send(wire.notification("notifications/cancelled", {"requestId": ids[key]}))
            return answers
        finally:
            self._confirmations.release(link.sender, count)
            for id in ids.values():
                del self._waiting[link.scope, id]

    async def _ask_on_desktop(self, asking: Coroutine[Any, Any, Json], link: Link, token: str) -> Json:
        runtime = self._runtime
        showing, key = spawn(asking), (link.scope, runtime.bus.new_id())
        ended = self._waiting[key] = runtime.loop.create_future()
        showing.add_done_callback(lambda _: settle(ended, {}))
        try:
            if runtime.draining:
                raise shutting_down()
            await self._wait([ended], token)
            if ended.done() and isinstance(error := ended.result(), ProtocolError):
                raise error
            return showing.result() if showing.done() else {}
        finally:
            showing.cancel()
            del self._waiting[key]

    async def _wait(self, answers: list[asyncio.Future[Any]], token: str) -> None:
        """Until all are in, or the call has ended without them."""
        call = self._runtime.runner.parked.calls.get(token)
        endings: list[asyncio.Future[Any]] = [asyncio.gather(*answers), *([call.outcome] if call else [])]
        seconds = self._runtime.limits.question_seconds
        done, _ = await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if not done or (call and call.cancelled and not endings[0].done()):
            raise (
                shutting_down()
                if self._runtime.draining
                else ToolError("The question was not answered in time.")
            )

    def _on_answer(self, scope: str, id: str, answer: Json) -> None:
        if (scope, id) in self._waiting:
            settle(self._waiting[scope, id], answer)

    def _fail(self, error: ProtocolError) -> None:
        for future in self._waiting.values():
            settle(future, error)
