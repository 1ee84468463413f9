"""As much of a large JSON value or text as fits in a number of tokens."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from tercet.protocol import encode

BYTES_PER_TOKEN = 4.5  # The mean of real servers' tool lists, for estimates.

_CHUNK = 20_000  # Characters counted at a time, so that a huge text costs no more than a large one.
_LEAST_ROOM = 24  # Bytes below which a value is only named.


def is_short(text: str, tokens: int) -> bool:
    """Whether it fits for certain, with no need to count: a token has at least one byte."""
    return len(text) <= tokens and len(text.encode(errors="replace")) <= tokens


def fits(text: str, tokens: int) -> bool:
    if is_short(text, tokens):
        return True
    for start in range(0, len(text), _CHUNK):
        if (tokens := tokens - _count(text[start : start + _CHUNK])) < 0:
            return False
    return True


def estimate(text: str) -> int:
    """The tokens of a text, going by its start."""
    start = text[:_CHUNK]
    return round(_count(start) * len(text) / max(len(start), 1))


def fitted(render: Callable[[int], str], tokens: int) -> str:
    """`render(room)` gives a text of about `room` bytes. This finds a room whose text fits."""
    room = round(tokens * BYTES_PER_TOKEN)
    while (count := _count(text := render(room))) > tokens and room:
        room = int(room * min(0.95, tokens / count))
    return text


def excerpt(value: Any, room: int, start: int = 0) -> tuple[Any, int]:
    """The value in about `room` bytes from its item or character `start` on, and how many of those it shows.

    Lists give whole items, and objects as many keys as they can. "…" marks each place where more is left out.
    """
    if isinstance(value, str):
        return (text := value[start : start + max(room, 1)]), len(text)
    if isinstance(value, list):
        return _items(value, room, start)
    return _fields(value, room, start) if isinstance(value, dict) else (value, 0)


def cut(value: Any, room: int) -> Any:
    if not isinstance(value, str | list | dict) or len(encode(value)) <= max(room, _LEAST_ROOM):
        return value
    unit = "characters" if isinstance(value, str) else "items" if isinstance(value, list) else "keys"
    if room < 2 * _LEAST_ROOM:
        return f"…{len(value)} {unit}"
    shown, count = excerpt(value, room - _LEAST_ROOM)
    if count == len(value):
        return shown
    rest = f"…{len(value) - count} more {unit}"
    return (
        {**shown, "…": rest}
        if isinstance(value, dict)
        else shown + (rest if unit == "characters" else [rest])
    )


def part_at(value: Any, path: list[str]) -> Any:
    """Raises `LookupError`, which says what there is."""
    for depth, key in enumerate(path):
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and len(key) < 19 and int(key) < len(value):
            value = value[int(key)]
        else:
            found = list(value) if isinstance(value, dict) else cut(value, 0)
            where = "".join(f"/{each}" for each in path[:depth]) or "The top"
            raise LookupError(f"{where} has no {key[:100]!r}. It has: {encode(cut(found, 400)).decode()}")
    return value


def read_path(text: str) -> list[str]:
    """A JSON Pointer such as `/items/0/name`, or the same as `$.items[0].name`."""
    text = text.removeprefix("#")
    if text.startswith("/") or (not text.startswith("$.") and "/" in text):
        keys = text.removeprefix("/").split("/") if text != "/" else []
        return [key.replace("~1", "/").replace("~0", "~") for key in keys]
    keys = text.replace("[", ".").replace("]", "").split(".")
    return [key.strip("'\"") for key in keys[keys[0] == "$" :] if key]


def _items(items: list[Any], room: int, start: int) -> tuple[list[Any], int]:
    shown: list[Any] = []
    for item in islice(items, start, None):
        if (size := len(encode(item)) + 1) > room:
            shown = shown or [cut(item, room)]
            break
        shown.append(item)
        room -= size
    return shown, len(shown)


def _fields(fields: dict[str, Any], room: int, start: int) -> tuple[dict[str, Any], int]:
    sizes: dict[str, int] = {}
    least = 0
    for key, item in islice(fields.items(), start, None):
        size = len(encode(item))
        least += min(size, _LEAST_ROOM // 2)
        if sizes and room - len(key) - 4 < least:
            break
        sizes[key], room = size, room - len(key) - 4
    shown = dict.fromkeys(sizes)
    for done, key in enumerate(sorted(sizes, key=sizes.__getitem__)):  # Small ones leave room for the large.
        shown[key] = cut(fields[key], room // (len(sizes) - done))
        room -= len(encode(shown[key]))
    return {key if len(key) <= 200 else f"{key[:200]}…": item for key, item in shown.items()}, len(shown)


def _count(text: str) -> int:
    from tercet.check import count_tokens  # Late, since its vocabulary takes 45 MB.

    return count_tokens(text)
