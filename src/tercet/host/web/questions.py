"""A server's questions, put to the user."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from tercet.client import Question
from tercet.host.web.board import Board
from tercet.protocol import Json, as_dict
from tercet.schema import Validator


class Questions:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._refusals: Counter[str] = Counter()

    async def ask(self, server: str, question: Question) -> Json:
        shown = {"server": server, **_shown(question)}
        match await self._board.ask("question", shown, partial(_fault, question)):
            case {"action": "accept", "content": dict(content)}:
                return question.accept(content)
            case {"action": "decline"}:
                answer = question.decline()
            case _:
                answer = question.cancel()
        self._refusals[server] += 1
        return answer

    def refusal_check(self, server: str) -> Callable[[], bool]:
        """A function that says whether the user has turned down a question of this server since now."""
        before = self._refusals[server]
        return lambda: self._refusals[server] > before


def _shown(question: Question) -> Json:
    if question.kind == "url":
        return {"message": question.message, "url": str(question.params.get("url"))}
    return {"message": question.message, "schema": question.params.get("requestedSchema")}


def _fault(question: Question, answer: Any) -> Json | None:
    """A server fails the call on a wrong answer, so the form must hear of it while it is still open."""
    if question.kind != "form" or as_dict(answer).get("action") != "accept":
        return None
    try:
        validator = Validator(as_dict(question.params.get("requestedSchema")), formats=True)
    except ValueError:  # Then only the server can judge.
        return None
    if validator.accepts(content := answer.get("content")):
        return None
    path, why = validator.fault(content)
    return {"path": path, "why": why.removeprefix("breaks its schema: the value ")}
