"""Refusals that a model can act on: the parameter, what came, and what is wanted."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

from tercet.protocol.errors import BadArguments, clip, nearest
from tercet.protocol.wire import Json, encode
from tercet.schema.walk import SchemaPath, alternatives, choices_of, member, types_of

ANY_VALUE = "a value"
_MAX_PROBLEMS = 3
_MAX_LISTED = 20
_BOUNDS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
_FORMATS = {
    "date": "a date such as 2030-01-31",
    "date-time": "a date and time such as 2030-01-31T09:30:00Z",
    "time": "a time such as 09:30:00",
    "duration": "a duration such as PT1H30M",
}


def refusal(problems: Iterable[str]) -> BadArguments:
    shown = list(islice(problems, _MAX_PROBLEMS + 1))
    more = " There are more problems." if len(shown) > _MAX_PROBLEMS else ""
    return BadArguments("Invalid arguments: " + " ".join(dict.fromkeys(shown[:_MAX_PROBLEMS])) + more)


def missing(path: SchemaPath, root: Json) -> str:
    return f"{place(path)} is missing; expected {expected(path, root)}."


def wrong(path: SchemaPath, value: Any, root: Json, reason: str = "") -> str:
    secret = any(option.get("writeOnly") for option in options_at(path, root))
    came = "is not valid" if secret or not path else f"got {_quoted(value)}"
    return f"{place(path)} {came}; {clip(reason, 300).rstrip('.') or f'expected {expected(path, root)}'}."


def unknown(parent: SchemaPath, keys: Sequence[str], root: Json) -> str:
    known = {name: None for option in options_at(parent, root) for name in option.get("properties", ())}
    names = _listed([place((*parent, key)) for key in keys[: _MAX_LISTED + 1]], 5)
    verb = "is" if len(keys) == 1 else "are"
    for name in known:
        shapes = options_at((*parent, name), root)
        if any(all(key in shape.get("properties", ()) for key in keys) for shape in shapes):
            inside = _listed([f"{_quoted(key)}: …" for key in keys], 5)
            return f'{names} {verb} at the wrong level; send {{"{name}": {{{inside}}}}}.'
    hint = nearest(keys[0], known) if len(keys) == 1 else ""
    choices = f" The names are: {_listed(list(known))}." if known else " Send none."
    return f"{names} {verb} not known.{hint or choices}"


def place(path: SchemaPath, whole: str = "The input") -> str:
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{clip(str(step), 60)}" for step in path)
    return f"`{clip(steps.removeprefix('.'))}`" if path else whole


def options_at(path: SchemaPath, root: Json) -> list[Json]:
    options = alternatives(root, root)
    for step in path:
        kind = "object" if isinstance(step, str) else "array"
        holders = [option for option in options if kind in types_of(option)]
        naming = [option for option in holders if step in option.get("properties", ())]
        options = alternatives({"anyOf": [member(each, step) for each in naming or holders]}, root)
    return options


def expected(path: SchemaPath, root: Json) -> str:
    return _described(options_at(path, root), root, detail=True)


def _described(options: list[Json], root: Json, *, detail: bool) -> str:
    phrases = dict.fromkeys(phrase for option in options for phrase in _phrases(option, root, detail))
    return clip(" or ".join(phrases), 500) or ANY_VALUE


def _phrases(option: Json, root: Json, detail: bool) -> Iterable[str]:
    if (choices := choices_of(option)) is not None:
        listed = _listed([_quoted(choice) for choice in choices[: _MAX_LISTED + 1]])
        yield listed if len(choices) == 1 else f"one of {listed}"
        return
    for kind in types_of(option):
        if kind == "string" and "format" in option:
            yield _FORMATS.get(option["format"], f"a string ({option['format']})")
        elif kind in ("integer", "number"):
            bounds = " and".join(f" {sign} {option[key]}" for key, sign in _BOUNDS.items() if key in option)
            yield ("an integer" if kind == "integer" else "a number") + bounds
        elif kind == "object" and detail and option.get("properties"):
            yield f"an object {{{_shape(option, root)}}}"
        elif kind == "array" and detail and option.get("items") and "prefixItems" not in option:
            item = _described(alternatives(member(option, 0), root), root, detail=False)
            yield f"an array (each item {item})"
        else:
            yield {"null": "null", "boolean": "true or false", "string": "a string"}.get(kind, f"an {kind}")


def _shape(option: Json, root: Json) -> str:
    required = option.get("required", ())
    fields = [
        f"{name}{'' if name in required else '?'}: {_described(alternatives(each, root), root, detail=False)}"
        for name, each in islice(option["properties"].items(), _MAX_LISTED + 1)
    ]
    return _listed(fields)


def _listed(items: list[str], limit: int = _MAX_LISTED) -> str:
    return ", ".join(items[:limit]) + (", …" if len(items) > limit else "")


def _quoted(value: Any) -> str:
    try:
        return clip(encode(value).decode(), 60)
    except TypeError:  # A validator's work, not what was sent.
        return "another value"
