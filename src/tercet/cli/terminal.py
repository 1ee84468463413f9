"""Output that a server's text cannot use to take over the terminal."""

import io
import json
import os
import re
import sys
from typing import Any

# Control characters, but for tabs and line ends; those that reorder text; and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def use_utf8_for_pipes() -> None:
    """On Windows a pipe would get the ANSI code page, which lacks most scripts."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if (
            isinstance(stream, io.TextIOWrapper)
            and not stream.isatty()
            and not os.environ.get("PYTHONIOENCODING")
        ):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def safe(text: object, *, one_line: bool = False, markup: bool = False) -> str:
    """A server's text with its control characters spelt out, such as `\\x1b`.

    Pass `markup=True` where the result goes into a string that rich reads as markup.
    """
    shown = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))
    if one_line:
        shown = " ".join(shown.split())
    if markup:
        from rich.markup import escape

        return escape(shown)
    return shown


def show(text: object, *, error: bool = False) -> None:
    """Print safely, ending the line unless the text does."""
    stream = sys.stderr if error else sys.stdout
    shown = safe(text)
    shown = shown.encode(stream.encoding or "utf-8", "backslashreplace").decode(stream.encoding or "utf-8")
    print(shown, end="" if shown.endswith("\n") else "\n", file=stream, flush=True)


def show_json(value: Any, *, one_line: bool = False) -> None:
    """Print the same JSON value, in UTF-8, with whatever is unsafe as a JSON escape."""
    text = json.dumps(value, ensure_ascii=False, indent=None if one_line else 2)
    sys.stdout.buffer.write(_UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n")
    sys.stdout.buffer.flush()
