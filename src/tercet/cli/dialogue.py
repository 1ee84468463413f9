"""The person at the terminal: progress bars, logs, and the server's questions. All of it uses stderr."""

import asyncio
import json
import os
import stat
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from tercet.cli.terminal import safe, show
from tercet.client import Question, arguments
from tercet.client.results import LogEntry, ProgressUpdate
from tercet.protocol.errors import BadArguments
from tercet.protocol.wire import Json

if TYPE_CHECKING:
    from rich.progress import Progress

_YES_OR_NO = {"type": "boolean", "default": False}


class Dialogue:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_progress = ""
        self._asking = asyncio.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._hide_bar()

    @property
    def options(self) -> Json:
        """Keyword arguments for `Client`."""
        if not _has_input():
            return {"on_log": self.on_log}
        capabilities: Json = {"elicitation": {"form": {}, "url": {}}}
        return {"on_log": self.on_log, "on_question": self.on_question, "capabilities": capabilities}

    def on_log(self, entry: LogEntry) -> None:
        data = entry.get("data")
        text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        show(f"{entry.get('level')}: {text}", error=True)

    def on_progress(self, update: ProgressUpdate) -> None:
        done, total = (
            each if isinstance(each, int | float) else None for each in (update.get("progress"), update.total)
        )
        message = safe(update.message or "", one_line=True)
        if not sys.stderr.isatty():
            # A log file gets a line for each tenth, not for each step.
            stage = f"{(done or 0) * 10 // total}" if total else message
            if stage != self._last_progress:
                show(f"[{done or 0:g}{f'/{total:g}' if total else ''}] {message}".rstrip(), error=True)
            self._last_progress = stage
        elif not self._asking.locked():
            bar = self._bar = self._bar or _new_bar()
            bar.update(bar.task_ids[0], completed=done, total=total, description=message)

    async def on_question(self, question: Question) -> Json:
        async with self._asking:
            self._hide_bar()
            show(f"The server asks: {question.message}", error=True)
            try:
                return await _answer(question)
            except EOFError:
                show("", error=True)
                return question.cancel()

    def _hide_bar(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("", total=None)
    bar.start()
    return bar


async def _answer(question: Question) -> Json:
    if question.kind == "url":
        show(f"  Open this if you trust it: {safe(question.params.url, one_line=True)}", error=True)
    if not question.fields:
        return question.accept() if await _field("Continue?", _YES_OR_NO, True) else question.decline()
    required = question.params["requestedSchema"].get("required") or ()
    content = {name: await _field(name, spec, name in required) for name, spec in question.fields.items()}
    if any(content[name] is None for name in content if name in required):
        return question.decline()
    return question.accept({name: value for name, value in content.items() if value is not None})


async def _field(name: str, schema: Json, required: bool) -> Any:
    """Ask until the answer fits. A blank line gives the default, or None."""
    is_list = schema.get("type") == "array"
    choices = arguments.choices_of(schema.get("items") if is_list else schema)
    hints = ["y/n"] if schema.get("type") == "boolean" else [", ".join(map(str, choices))]
    hints += [str(schema.get("description", "")), "several, with commas" if is_list else ""]
    if "default" in schema:
        hints.append(f"default: {json.dumps(schema['default'], ensure_ascii=False)}")
    else:
        hints.append("blank declines" if required else "optional")
    label = safe(f"{schema.get('title') or name} ({'; '.join(filter(None, hints))})", one_line=True)
    while text := await _read_line(f"  {label}: "):
        try:
            value = (
                [each.strip() for each in text.split(",")]
                if is_list
                else arguments.value_of(name, text, schema)
            )
            _check(value, schema)
            return value
        except BadArguments as error:
            show(f"  {error}", error=True)
    return schema.get("default")


def _check(value: Any, schema: Json) -> None:
    import jsonschema_rs

    try:
        validator = jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)
    except ValueError:
        return  # The server checks the answer itself.
    for error in validator.iter_errors(value):
        raise BadArguments(error.message)


async def _read_line(prompt: str) -> str:
    """On a thread that cannot keep the process alive, with no buffer to hold a lock at exit."""
    print(prompt, end="", file=sys.stderr, flush=True)
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()

    def read() -> None:
        data = b""
        with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as stdin:
            data = stdin.readline()
        line.set_result(data)

    threading.Thread(target=read, daemon=True).start()
    if not (data := await asyncio.wrap_future(line)):
        raise EOFError
    if not sys.stdin.isatty():
        show("", error=True)
    return data.decode(sys.stdin.encoding, "replace").strip()


def _has_input() -> bool:
    """A terminal, a pipe or a file can answer. The null device cannot."""
    return sys.stdin is not None and (os.isatty(0) or not stat.S_ISCHR(os.fstat(0).st_mode))
