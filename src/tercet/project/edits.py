"""Setting or removing one entry in a config's text, in each format, with its comments and layout kept."""

import io
import re
import tomllib
from collections.abc import Iterator, Sequence
from itertools import takewhile
from textwrap import indent
from typing import Any

from tercet.client.files import Format
from tercet.extras import needs
from tercet.project import edit_json
from tercet.protocol.wire import Json

_EMPTY_YAML_VALUE = re.compile(r":(?: +(?:\{ *\}|~|null))?(?= +#| *$)")


def edit(text: str, format: Format, keys: Sequence[str], entry: Json | None) -> str:
    """With `entry` at this path. None removes what is there."""
    if format == "JSON":
        return edit_json.remove(text, keys) if entry is None else edit_json.put(text, keys, entry)
    return (_toml if format == "TOML" else _yaml)(text, keys, entry)


def change(document: Any, keys: Sequence[str], entry: Json | None) -> None:
    """The same, in a parsed document."""
    for key in keys[:-1]:
        if document.get(key) is None:
            document[key] = {}
        document = document[key]
    if entry is None:
        del document[keys[-1]]
    else:
        document[keys[-1]] = entry


def _toml(text: str, keys: Sequence[str], entry: Json | None) -> str:
    with needs("hosts"):
        import tomlkit
    from tomlkit.items import InlineTable

    # To tomlkit, the comments above a table are the end of the one before it, and would go with that.
    text = "".join(_closing_comments(table) if _is_under(table, keys) else table for table in _tables(text))
    document = tomlkit.parse(text)
    servers = document.get(keys[0], {})
    if isinstance(servers, InlineTable):
        change(document, keys, entry)
        return tomlkit.dumps(document)
    if keys[1] in servers:  # It is written as a key, not as a table.
        change(document, keys, None)
        text = tomlkit.dumps(document)
    # At the very end, a new table comes between no comment and what it is about.
    parts = [text.rstrip("\n"), tomlkit.dumps({keys[0]: {keys[1]: entry}}).rstrip("\n") if entry else ""]
    return "\n".join(f"{part}\n" for part in parts if part)


def _tables(text: str) -> Iterator[str]:
    """The text, cut before each table's header."""
    table = ""
    for part in re.split(r"(?m)^(?=[ \t]*\[)", text):
        table += part
        try:
            tomllib.loads(table)
        except ValueError:  # The next bracket is within a string or an array.
            continue
        yield table
        table = ""


def _is_under(table: str, keys: Sequence[str]) -> bool:
    header = table.partition("\n")[0]
    if not header.lstrip().startswith("["):
        return False
    return keys[1] in tomllib.loads(header).get(keys[0], {})


def _closing_comments(table: str) -> str:
    closing = takewhile(lambda line: line.lstrip()[:1] in ("", "#"), reversed(table.split("\n")))
    return "\n".join(reversed([*closing])).lstrip("\n")


def _yaml(text: str, keys: Sequence[str], entry: Json | None) -> str:
    with needs("hosts"):
        from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 16

    def dumped(value: Any) -> str:
        yaml.dump(value, written := io.StringIO())
        return written.getvalue()

    document, (key, name) = yaml.load(text), keys
    if not document or key not in document:
        return f"{text.rstrip()}\n".lstrip("\n") + dumped({key: {name: entry}})
    # The library would indent lists and spell null in its own way, so only the entry's lines are changed.
    servers, lines = document[key], f"{text.rstrip()}\n".splitlines(keepends=True)
    top, top_column = document.lc.key(key)
    if not servers:
        lines[top] = _EMPTY_YAML_VALUE.sub(":", lines[top], count=1)
        lines.insert(top + 1, indent(dumped({name: entry}), " " * (top_column + 2)))
        return "".join(lines)
    if servers.fa.flow_style():
        if dumped(document) != "".join(lines):
            raise ValueError("The entry has no lines of its own, and the library would change others.")
        change(document, keys, entry)
        return dumped(document)
    if entry is None and len(servers) == 1:
        lines[top] = _EMPTY_YAML_VALUE.sub(": {}", lines[top], count=1)
    start, column = servers.lc.key(name if name in servers else list(servers)[-1])
    end = start + 1
    for number, line in enumerate(lines[end:], end):
        if line.lstrip()[:1] not in ("", "#"):
            if line[: column + 1].strip():
                break
            end = number + 1
    new = indent(dumped({name: entry}), " " * column) if entry else ""
    return "".join([*lines[: start if name in servers else end], new, *lines[end:]])
