"""Setting or removing one entry in a config's text, in each format, with its comments and layout kept."""

import io
from collections.abc import Sequence
from itertools import takewhile
from textwrap import indent
from typing import Any

from tercet.client.files import Format
from tercet.extras import needs
from tercet.project import edit_json
from tercet.protocol.wire import Json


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

    document = tomlkit.parse(text)
    servers = document.get(keys[0], {})
    if isinstance(servers, InlineTable):
        change(document, keys, entry)
        return tomlkit.dumps(document)
    if keys[1] in servers:
        change(document, keys, None)
        text = _with_closing_comments(tomlkit.dumps(document), text)
    # At the very end, a new table comes between no comment and what it is about.
    parts = [text.rstrip("\n"), tomlkit.dumps({keys[0]: {keys[1]: entry}}).rstrip("\n") if entry else ""]
    return "\n".join(f"{part}\n" for part in parts if part)


def _with_closing_comments(shorter: str, original: str) -> str:
    """To tomlkit, the comments above a table are the end of the one before it, and go with that."""
    lines, kept = original.splitlines(keepends=True), shorter.splitlines(keepends=True)
    at = next((number for number, line in enumerate(kept) if line != lines[number]), len(kept))
    removed = lines[at : at + len(lines) - len(kept)]
    closing = [*takewhile(lambda line: line.lstrip()[:1] in ("", "#"), reversed(removed))][::-1]
    return "".join([*kept[:at], "".join(closing).lstrip("\n"), *kept[at:]])


def _yaml(text: str, keys: Sequence[str], entry: Json | None) -> str:
    with needs("hosts"):
        from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 1 << 16

    def dumped(value: Any) -> str:
        yaml.dump(value, written := io.StringIO())
        return written.getvalue()

    document, (key, name) = yaml.load(text) or {}, keys
    if key not in document:
        return f"{text.rstrip()}\n".lstrip("\n") + dumped({key: {name: entry}})
    servers = document[key]
    if not servers or servers.fa.flow_style() or (entry is None and len(servers) == 1):
        document[key] = servers or None  # An empty one would stay on one line.
        change(document, keys, entry)
        return dumped(document)
    # The library would indent lists and spell null in its own way, so only the entry's lines are changed.
    lines = f"{text.rstrip()}\n".splitlines(keepends=True)
    start, column = servers.lc.key(name if name in servers else list(servers)[-1])
    end = start + 1
    for number, line in enumerate(lines[end:], end):
        if line.lstrip()[:1] not in ("", "#"):
            if line[: column + 1].strip():
                break
            end = number + 1
    new = indent(dumped({name: entry}), " " * column) if entry else ""
    return "".join([*lines[: start if name in servers else end], new, *lines[end:]])
