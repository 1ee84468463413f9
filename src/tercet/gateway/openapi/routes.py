"""Keeping a call on the path of its own operation."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from tercet.gateway.openapi.operations import VARIABLE, Operation
from tercet.gateway.openapi.styles import escape
from tercet.protocol import BadArguments, clip

_MAX_DECODINGS = 4


class Routes:
    """All the document's paths, selected or not."""

    def __init__(self, operations: Sequence[Operation]) -> None:
        self._shapes: dict[tuple[str, int], list[list[str]]] = {}
        for each in operations:
            shape = _shape(each.path)
            self._shapes.setdefault((each.method, len(shape)), []).append(shape)

    def fill(self, operation: Operation, values: Mapping[str, str]) -> str:
        """The path with its escaped values put in. Raises unless the API would still take it for this one."""
        template = address(operation.path)
        segments = [_filled(segment, values) for segment in template.split("/")]
        path = "/".join(segments)
        if values:
            # Many frameworks decode %2F before they route, and some ignore case.
            own, seen = _shape(template), unquote(path).lower().strip("/").split("/")
            for other in self._shapes.get((operation.method, len(seen)), ()):
                if _takes_over(other, own, seen):
                    raise BadArguments(f"{clip(unquote(path))!r} is the address of another operation.")
        return path


def address(path: str) -> str:
    """Some documents tell operations on one path apart by a query or a fragment."""
    return re.split("[?#]", path)[0]


def _shape(path: str) -> list[str]:
    return VARIABLE.sub("\0", address(path)).lower().strip("/").split("/")


def _takes_over(other: list[str], own: list[str], seen: list[str]) -> bool:
    """Of two paths that fit, the first to have fixed text where the other has a variable wins."""
    if not all(map(_fits, other, seen)):
        return False
    return len(other) != len(own) or _fixedness(other) > _fixedness(own)


def _fixedness(shape: list[str]) -> list[int]:
    return [len(segment.replace("\0", "")) for segment in shape]


def _fits(segment: str, seen: str) -> bool:
    if "\0" not in segment:
        return segment == seen
    first, *middle, last = segment.split("\0")
    return seen.startswith(first) and seen.endswith(last) and all(part in seen for part in middle)


def _filled(segment: str, values: Mapping[str, str]) -> str:
    parts = VARIABLE.split(segment)
    filled = "".join(
        values[part] if at % 2 else escape(part, "%:@!$&'()*+,;=") for at, part in enumerate(parts)
    )
    if (names := parts[1::2]) and (not all(values[name] for name in names) or _climbs(filled)):
        raise BadArguments(f"{' and '.join(names)} may not be empty, or hold a '.', '..' or empty segment.")
    return filled


def _climbs(segment: str) -> bool:
    """Each proxy on the way may decode it once more, and Java servers drop what follows a semicolon."""
    for _ in range(_MAX_DECODINGS):
        segment = unquote(segment)
    pieces = re.split(r"[/\\]", segment)
    climbs = any(not piece or re.split("[;?#]", piece)[0].strip() in (".", "..") for piece in pieces)
    return climbs or "\0" in segment or unquote(segment) != segment
