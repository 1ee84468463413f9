"""A SQLite connection in a process of its own."""

import math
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


class SqliteProcess:
    def __init__(self, path: PurePath) -> None:
        self._uri = read_only_uri(path)
        command = [sys.executable, "-I", "-S", sqlite_child.__file__, self._uri]
        self._busy_since = math.inf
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

    def keeps_a_writer_waiting(self, seconds: float) -> bool:
        """Whether a statement has run for that long, and a writer is waiting for it to end.

        Such a writer keeps new readers out, unless their process is reading already.
        """
        if time.monotonic() - self._busy_since > seconds:
            try:
                with closing(sqlite3.connect(self._uri, uri=True, timeout=0)) as connection:
                    connection.execute("PRAGMA schema_version").fetchall()
            except sqlite3.Error as error:
                return error_name(error) == "SQLITE_BUSY"
        return False

    def _exchange(self, request: sqlite_child.Request) -> _Found | Exception:
        self._busy_since = time.monotonic()
        try:
            pickle.dump(request, self._requests)
            self._requests.flush()
            reply: _Found | Exception = pickle.load(self._replies)
            return reply
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            raise ToolError("The process that ran the query has ended. Narrow it, or try again.") from None
        finally:
            self._busy_since = math.inf


def read_only_uri(path: PurePath) -> str:
    """Not `as_uri`, which makes the server of a UNC path the URI's host, and SQLite refuses any host."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode=ro"


def error_name(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "")
