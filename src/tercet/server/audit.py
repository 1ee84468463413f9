"""The audit trail: one line of JSON for each request, with who asked for what, and how it ended."""

import json
import logging
import os
import sys
from datetime import UTC, datetime
from functools import partial
from time import perf_counter

from tercet.core.calls.questions import is_yes
from tercet.core.failures import logger
from tercet.core.request import Handler, Request
from tercet.extras import SettingError
from tercet.protocol.content import present
from tercet.protocol.errors import clip
from tercet.protocol.wire import Json, as_dict
from tercet.server.telemetry import failure_of

call_log = logging.getLogger("tercet.calls")

_INNER_CALL = "tercet.audit"  # In a request's state once a tool that it led to has its own line.


class AuditTrail:
    def __init__(self, file: str | None, *, with_arguments: bool) -> None:
        self._file = file if file in (None, "stderr") else os.path.abspath(file or "")
        self._with_arguments = with_arguments
        self._is_failing = False
        try:
            self._append("")
        except OSError as error:
            raise SettingError(f"Cannot write the audit log {file}: {error.strerror}.") from None

    async def __call__(self, request: Request, call_next: Handler) -> Json:
        if request is not request.origin and request.method != request.origin.method and not _acts(request):
            return await call_next(request)  # The server's own look at a list is nobody's doing.
        record, started = self._begin(request), perf_counter()
        ending: Json = {"outcome": "cancelled"}
        try:
            result = await call_next(request)
            kind = result.get("resultType", "complete")
            ending = {
                "outcome": "tool_error" if result.get("isError") else "ok" if kind == "complete" else kind
            }
            return result
        except Exception as error:
            code = failure_of(request, error).get("rpc.status_code")
            ending = {"outcome": "error", "code": int(code)} if code else {"outcome": "tool_error"}
            raise
        finally:
            if request.nested and request.method == "tools/call":
                request.state[_INNER_CALL] = True
            if request.nested or not request.state.pop(_INNER_CALL, False):
                ending["confirmed"] = request.origin.confirmed or (
                    "code" not in ending and _says_yes(request)
                )
                self._write({**record, **ending, "ms": round((perf_counter() - started) * 1000, 1)})

    def _begin(self, request: Request) -> Json:
        caller, client, entry = request.caller, request.client_info, request.entry
        name = entry.name if entry else request.params.get("name")
        record = present(
            time=datetime.now(UTC).isoformat(timespec="milliseconds"),
            subject=caller and caller.subject,
            issuer=caller and caller.issuer,
            client_id=caller and caller.client_id,
            client=clip(client.name) if client else None,
            address=request.peer.address,
            method=clip(request.method),
            name=clip(name) if isinstance(name, str) else None,
            via=request.origin.params.get("name") if request.nested else None,
        )
        if self._with_arguments:  # A URI holds its arguments.
            record |= present(arguments=request.params.get("arguments"), uri=request.params.get("uri"))
        return record

    def _write(self, record: Json) -> None:
        line = json.dumps(record, separators=(",", ":"), default=str)  # ASCII, so no caller can forge a line.
        call_log.info("%s", line, extra={"audit": record})
        try:
            self._append(line + "\n")
            self._is_failing = False
        except OSError as error:  # The call has happened, and its caller must learn how it ended.
            if not self._is_failing:
                logger.error("Lines of the audit log are being lost: %s", error.strerror)
            self._is_failing = True

    def _append(self, text: str) -> None:
        """Opened each time, so that it can be rotated. One write keeps the lines of workers apart."""
        if self._file == "stderr":
            sys.stderr.write(text)
        elif self._file:
            with open(self._file, "ab", buffering=0, opener=partial(os.open, mode=0o600)) as file:
                file.write(text.encode())


def _acts(request: Request) -> bool:
    return request.method in ("tools/call", "resources/read", "prompts/get")


def _says_yes(request: Request) -> bool:
    """To a confirmation that a handler or an upstream asked for."""
    answers = as_dict(request.params.get("inputResponses")).values()
    return bool(request.params.get("requestState")) and any(is_yes(as_dict(each)) for each in answers)
