"""YAML 1.2 with only what JSON can hold, as OpenAPI and skills use it.

PyYAML's loaders follow 1.1, where `no` is false, `1:30` is 90 and a date is no string, and they bound neither
nesting nor aliases. So only its parser is used.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from tercet.protocol import MAX_NESTING, Json

MAX_ALIASED_VALUES = 2_000_000

_TEXT = "tag:yaml.org,2002:str"
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None}.items()
    for spelling in (word, word.title(), word.upper())
} | {"~": None, "": None}
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_FRONTMATTER = re.compile(r"(---[ \t]*[\r\n].*?)(?<=[\r\n])---[ \t]*(?:[\r\n]|\Z)", re.DOTALL)


def read_frontmatter(text: str) -> Json:
    """The fields between the two `---` lines that begin a Markdown file. Raises `ValueError`."""
    if not (found := _FRONTMATTER.match(text)):
        raise ValueError("it must begin with frontmatter: a line of ---, the fields, and another line of ---")
    if not isinstance(fields := read_yaml(found[1]) or {}, dict):
        raise ValueError("its frontmatter must hold fields, such as `name: value`")
    return fields


def read_yaml(text: str) -> Any:
    """Raises `ValueError`, which names the line."""
    events = yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        builder = _Builder(events)
        documents = [
            builder.value(next(events), 0) for event in events if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        raise _fault(error.problem_mark, str(error.problem)) from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None
    documents = [each for each in documents if each is not None]
    if len(documents) > 1:
        raise ValueError("it holds several YAML documents, with --- between them")
    return documents[0] if documents else None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}  # Each value, and how many values it holds.
        self._written = self._aliased = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise _fault(event.start_mark, f"it is nested over {MAX_NESTING} levels deep")
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self._written + self._aliased
        self._written += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag in ("!", _TEXT) else _plain(event.value)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = [self.value(item, depth + 1) for item in self._members()]
        if event.anchor:
            self._anchors[event.anchor] = value, self._written + self._aliased - before
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            key = self.value(event, depth)
            if isinstance(key, dict | list):
                raise _fault(event.start_mark, "a key must be text; put it in quotes")
            key, value = getattr(event, "value", str(key)), self.value(next(self._events), depth)
            if key == "<<" and not getattr(event, "style", None):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise _fault(event.start_mark, "<< merges only mappings")
                    merged = source | merged
            elif own.setdefault(key, value) != value:
                raise _fault(event.start_mark, f"the key {key!r} is given twice")
        return merged | own if merged else own

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _fault(event.start_mark, f"*{event.anchor} follows no finished anchor; to recur, use $ref")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise _fault(event.start_mark, f"its aliases stand for over {MAX_ALIASED_VALUES:,} values")
        return value


def _plain(text: str) -> Any:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number.lastindex else int(text)
    return _WORDS.get(text, text)


def _fault(mark: Any, problem: str) -> ValueError:
    if problem.startswith("mapping values are not allowed"):
        problem += "; put text that holds a colon in quotes"
    return ValueError(f"line {mark.line + 1}: {problem}")
