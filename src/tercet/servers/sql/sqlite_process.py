"""A SQLite connection in a process of its own, which gives way to the application that writes the file."""

import os
import pickle
import sqlite3
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from tercet import ToolError
from tercet.servers.sql import sqlite_child

_Found = tuple[list[str], list[Sequence[Any]]]
_LOCK_SECONDS = 5
_WRITER_PULSES = 5  # A writer waits this long, so that a short query on a busy file can still finish.
_GAVE_WAY = (
    "The query was stopped to give way to a program that is waiting to write to the database. "
    "Narrow it, or try again. In WAL mode, a database can be read and written at once."
)


class SqliteProcess:
    def __init__(self, path: PurePath) -> None:
        self._uri = read_only_uri(path)
        command = [sys.executable, "-I", "-S", sqlite_child.__file__, self._uri]
        no_window = getattr(subprocess, "CREATE_NO_WINDOW", 0)
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, creationflags=no_window
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def execute(
        self, sql: str, parameters: Sequence[object] = (), rows: int = sys.maxsize, size: int = sys.maxsize
    ) -> _Found:
        """The columns, and the rows up to just past either bound. Raises what SQLite raised."""
        # The wait for a lock is here, so that a busy child is always one that is holding the lock.
        deadline = time.monotonic() + _LOCK_SECONDS
        while isinstance(reply := self._exchange((sql, parameters, rows, size)), Exception):
            if not error_name(reply).startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise reply
            time.sleep(0.005)
        return reply

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()

    def _exchange(self, request: sqlite_child.Request) -> _Found | Exception:
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            waited = 0
            while True:
                reply: _Found | Exception | None = pickle.load(self._replies)
                if reply is not None:
                    return reply
                waited = waited + 1 if self._writer_is_waiting() else 0
                if waited == _WRITER_PULSES:
                    self.close()
                    raise ToolError(_GAVE_WAY)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            raise ToolError("The process that ran the query has ended. Narrow it, or try again.") from None

    def _writer_is_waiting(self) -> bool:
        """A writer that waits for readers keeps new ones out, but only those of other processes see that."""
        try:
            with closing(sqlite3.connect(self._uri, uri=True, timeout=0)) as connection:
                connection.execute("PRAGMA schema_version").fetchall()
        except sqlite3.Error as error:
            return error_name(error) == "SQLITE_BUSY"
        return False


def read_only_uri(path: PurePath) -> str:
    """Not `as_uri`, which makes the server of a UNC path the URI's host, and SQLite refuses any host."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode=ro"


def error_name(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")
