"""Mending arguments that miss their schema in a way with a single meaning."""

import re
from typing import Any

from tercet.protocol.errors import ProtocolError
from tercet.protocol.wire import Json, decode
from tercet.schema.walk import alternatives, choices_of, member, types_of

MAX_VALUES = 100_000  # Repair runs in Python, on the event loop.

_EXACT = 2**53  # Past this, a JavaScript host may already have rounded an integer.
_INTEGER = re.compile(r"[+-]?[0-9]{1,1000}")
_NEVER_BLANK = ("date", "date-time", "time", "duration", "decimal", "uuid", "uri", "email", "ipv4", "ipv6")
_TYPES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}


def repair_arguments(arguments: Json, schema: Json) -> Json:
    """A mended copy. What cannot be mended is left for validation to refuse."""
    try:
        mended: Json = _Repair(schema).value(arguments, alternatives(schema, schema))
    except (_TooLarge, RecursionError):
        return arguments
    return mended


class _TooLarge(Exception):
    pass


class _Repair:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._budget = MAX_VALUES

    def value(self, value: Any, options: list[Json]) -> Any:
        self._budget -= 1
        if self._budget < 0:
            raise _TooLarge
        fitting = _fitting(value, options)
        if not fitting:
            reading = _other_reading(value)
            if not (fitting := _fitting(reading, options)):
                return value
            value = reading
        if isinstance(value, dict) and len(fitting) > 1:
            fitting = [option for option in fitting if _could_be(value, option)]
        if len(fitting) != 1 or not fitting[0]:  # More than one meaning, or any at all.
            return value
        if isinstance(value, list):
            return [self.value(item, self._options(fitting[0], at)) for at, item in enumerate(value)]
        return self._object(value, fitting[0]) if isinstance(value, dict) else value

    def _object(self, value: Json, schema: Json) -> Json:
        mended = {}
        for key, item in value.items():
            options = self._options(schema, key)
            item = self.value(item, options)
            optional = key in schema.get("properties", ()) and key not in schema.get("required", ())
            if not (optional and item in (None, "", "null") and not _fitting(item, options)):
                mended[key] = item
        return mended

    def _options(self, schema: Json, key: str | int) -> list[Json]:
        return alternatives(member(schema, key), self._root)


def _other_reading(value: Any) -> Any:
    if type(value) is int and abs(value) <= _EXACT:
        return str(value)
    if type(value) is float and value.is_integer() and abs(value) <= _EXACT:
        return int(value)
    if type(value) is not str:
        return value
    text = value.strip()
    if _INTEGER.fullmatch(text):
        return int(text)
    if len(text) <= 5 and text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        decoded = decode(text.encode())
    except (ProtocolError, UnicodeEncodeError):
        return value
    if type(decoded) is float and decoded.is_integer():
        return _other_reading(decoded)
    return value if type(decoded) is str else decoded


def _fitting(value: Any, options: list[Json]) -> list[Json]:
    """The options that take this kind of value."""
    return [option for option in options if _takes(option, value)]


def _takes(option: Json, value: Any) -> bool:
    if (choices := choices_of(option)) is not None:
        return any(choice == value and type(choice) is type(value) for choice in choices)
    if value in ("", "null") and option.get("format") in _NEVER_BLANK:
        return False
    declared = types_of(option)
    return not declared or any(kind in declared for kind in _TYPES.get(type(value), ()))


def _could_be(value: Json, option: Json) -> bool:
    """Whether an object has the keys and the tags of one option in a union."""
    for key, field in option.get("properties", {}).items():
        tag = choices_of(field) if isinstance(field, dict) else None
        if tag and len(tag) == 1 and value.get(key, tag[0]) != tag[0]:
            return False
    return all(key in value for key in option.get("required", ()))
