"""A server as a child process."""

import asyncio
import codecs
import os
import re
import shlex
import shutil
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, cast

from tercet.client import batch
from tercet.client.call import Callback, PendingCall
from tercet.client.errors import ClientError
from tercet.client.lines import LineConnection
from tercet.client.outbox import PART_BYTES, Outbox

Command = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_WINDOWS = sys.platform == "win32"
# What a program needs in order to run, and nothing that could be a secret.
_INHERITED = re.compile(
    r"HOME|LOGNAME|PATH|SHELL|TERM|USER|LANG|LC_\w+|TZ|TMPDIR|TE?MP|(LOCAL)?APPDATA|COMSPEC|HOMEDRIVE|HOMEPATH"
    r"|PATHEXT|PROCESSOR_ARCHITECTURE|PROGRAM(DATA|FILES.*|W6432)|SYSTEM(DRIVE|ROOT)|USER(NAME|PROFILE)|WINDIR"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(REQUESTS|CURL)_CA_BUNDLE"  # For npx and uvx to download.
    r"|TERCET_ASK_IN_BROWSER"
)
_PYTHON_FILE = re.compile(r"(?P<path>.+\.py)(:[\w.]+)?")
_GRACE_SECONDS = 2
_STDERR_CHARACTERS = 2000


def python_file(text: str) -> str | None:
    """The path in `server.py[:name]`."""
    found = _PYTHON_FILE.fullmatch(text)
    return found["path"] if found else None


def command_line(command: Command, cwd: str | os.PathLike[str] | None = None) -> list[str]:
    if not isinstance(command, str | os.PathLike):
        return [os.fspath(word) for word in command]
    text = os.fspath(command)
    path = python_file(text)
    exists = os.path.isfile(os.path.join(cwd or "", path or text))
    if path and (exists or " " not in text):
        return [sys.executable, "-m", "tercet", "run", text]
    if exists:
        return [text]
    return [word.strip('"') for word in shlex.split(text, posix=False)] if _WINDOWS else shlex.split(text)


class Stdio(LineConnection, asyncio.SubprocessProtocol):
    def __init__(
        self,
        command: Command,
        env: Mapping[str, str] | None,
        cwd: str | os.PathLike[str] | None,
        on_stderr: Callback | None,
    ) -> None:
        super().__init__()
        self._command = command_line(command, cwd)
        if not self._command:
            raise ValueError("The command is empty.")
        self.name = name_of(self._command)
        self._env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        self._env.update(env or {})
        self._cwd = cwd
        self._on_stderr = on_stderr
        self._stderr = ""
        self._decode_stderr = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._exited = asyncio.Event()
        self._drained = asyncio.Event()
        self.hung_up = False
        self._widened: set[int] = set()
        self.span_attributes = {"network.transport": "pipe"}
        self._reaper: asyncio.Task[None] | None = None

    async def open(self) -> None:
        try:
            self._process, _ = await (self._start_on_windows() if _WINDOWS else self._start(*self._command))
        except (OSError, ValueError) as error:
            raise ClientError(f"Could not start {self.name}: {error}") from None
        self._outbox = Outbox(cast(asyncio.WriteTransport, self._process.get_pipe_transport(0)))
        self._reaper = self._loop.create_task(self._reap())

    async def _start(self, *words: str) -> tuple[asyncio.SubprocessTransport, Any]:
        return await self._loop.subprocess_exec(
            lambda: self, *words, env=self._env, cwd=self._cwd, start_new_session=not _WINDOWS
        )

    async def _start_on_windows(self) -> tuple[asyncio.SubprocessTransport, Any]:
        """Only a shell finds `npx.cmd` for `npx`, and cmd.exe reads the arguments of any such file."""
        program, *arguments = self._command
        program = shutil.which(program, path=self._env.get("PATH")) or program
        if not batch.is_batch_file(program):
            return await self._start(program, *arguments)
        line, env = batch.command_for([program, *arguments]), {**self._env, **batch.VARIABLES}
        return await self._loop.subprocess_shell(lambda: self, line, env=env, cwd=self._cwd)

    def _write(self, line: bytes, call: PendingCall | None) -> None:
        if len(line) > PART_BYTES:
            self._widen(0)
        self._outbox.put(line, call.id if call else None)

    def _widen(self, fd: int) -> None:
        """Long lines then take fewer turns of the loop. Not from the start: a user's pipes share a quota."""
        if sys.platform == "linux" and fd not in self._widened:
            import fcntl

            self._widened.add(fd)
            with suppress(OSError, AttributeError, TypeError, ValueError):
                pipe = cast(asyncio.BaseTransport, self._process.get_pipe_transport(fd)).get_extra_info(
                    "pipe"
                )
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 2 * PART_BYTES)

    def pause_writing(self) -> None:
        self._outbox.pause()

    def resume_writing(self) -> None:
        self._outbox.resume()

    def _abandon(self, call: PendingCall) -> None:
        if self._outbox.take_back(call.id):
            call.deliveries -= 1
        else:
            super()._abandon(call)

    def clues(self) -> str:
        tail = self._stderr.strip()
        return super().clues() + (f"\nThe end of its stderr:\n{tail}" if tail else "")

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 1:
            self.feed(data)
            if self._lines.size > PART_BYTES:
                self._widen(1)
            return
        text = self._decode_stderr(data)
        self._stderr = (self._stderr + text)[-_STDERR_CHARACTERS:]
        if self._on_stderr:
            self._on_stderr(text)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self._hang_up()

    def process_exited(self) -> None:
        self._exited.set()
        self._hang_up()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()

    def _hang_up(self) -> None:
        if not self.hung_up and not self.failure:
            self.hung_up = True
            self.spawn(self._report_exit())

    async def _report_exit(self) -> None:
        await _wait(self._drained, 0.5)  # Its last words may still be in the pipes.
        code = self._process.get_returncode()
        how = "closed its stdout" if code is None else f"exited with code {code}"
        self.end(ClientError(f"{self.name} {how}.{self.clues()}"))

    async def _release(self) -> None:
        if self._reaper:
            await asyncio.shield(self._reaper)

    async def _reap(self) -> None:
        """Once the connection ends, for whatever reason: ask, then tell, then force the server to go."""
        family = []
        try:
            await self.ended.wait()
            family = self._family()
            self._outbox.close()
            await _wait(self._exited, _GRACE_SECONDS if self.has_spoken else 0)
            self._signal(family, force=False)
            await _wait(self._drained, _GRACE_SECONDS)
        finally:
            self._signal(family or self._family(), force=True)
            await _wait(self._exited, _GRACE_SECONDS)
            self._process.close()

    def _family(self) -> list[Any]:
        """The child and its descendants, those that left its process group included."""
        import psutil

        if not self._exited.is_set():  # After that, its id may be another process's.
            with suppress(psutil.Error):
                child = psutil.Process(self._process.get_pid())
                return [child, *child.children(recursive=True)]
        return []

    def _signal(self, family: list[Any], *, force: bool) -> None:
        import psutil

        group = self._process.get_pid()
        for process in family:
            with suppress(psutil.Error, OSError):
                if force:
                    process.kill()
                elif sys.platform == "win32" or os.getpgid(process.pid) != group:
                    process.terminate()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL if force else signal.SIGTERM)


def name_of(command: list[str]) -> str:
    """Arguments may hold secrets, so a message names only the program and its script."""
    scripts = [word for word in command[1:5] if re.fullmatch(r"[^=]+\.(py|[cm]?[jt]s)(:\w+)?", word)]
    return os.path.basename(scripts[0] if scripts else command[0])


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
