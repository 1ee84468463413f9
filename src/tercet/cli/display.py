"""Catalogs and results, laid out for a person."""

import json
import shutil
import sys
from collections.abc import Iterator
from typing import Any

from rich.cells import cell_len, set_cell_size

from tercet.cli.terminal import safe, show
from tercet.client.arguments import properties_of
from tercet.protocol.wire import Json, as_dict

_WIDEST_COLUMN = 60


def catalog(name: str, offered: Json, *, named: bool) -> None:
    """`named` says that the user knows the server by `name`, as in a host's config."""
    info = offered["serverInfo"]
    _heading(f"{f'{name}: ' if named else ''}{info.get('name') or name} {info.get('version') or ''}")
    if offered["instructions"]:
        _table([[_summary(offered["instructions"])]])
    resources = offered["resources"] + offered["resourceTemplates"]
    sections = {
        "Tools": [[_tool(each), _effect(each), _about(each)] for each in offered["tools"]],
        "Resources": [
            [each.get("uri") or each["uriTemplate"], each.get("mimeType") or "", _about(each, "name")]
            for each in resources
        ],
        "Prompts": [[_prompt(each), _about(each)] for each in offered["prompts"]],
    }
    if skills := _objects(offered.get("skills")):
        sections["Skills"] = [_skill(each) for each in skills]
    for title, rows in sections.items():
        show("")
        _heading(f"{title} ({len(rows):,})")
        _table(rows)


def tool_result(result: Json) -> None:
    blocks = [block(each) for each in _objects(result.get("content"))]
    if not blocks and "structuredContent" in result:
        blocks = [json.dumps(result["structuredContent"], ensure_ascii=False, indent=2)]
    for text in blocks:
        show(text, error=bool(result.get("isError")))


def messages(result: Json) -> None:
    for position, message in enumerate(_objects(result.get("messages"))):
        if position:
            show("")
        _heading(f"{message.get('role')}:")
        show(block(message.get("content")))


def resource(result: Json) -> None:
    for each in _objects(result.get("contents")):
        show(_contents(each))


def block(content: Any) -> str:
    match content:
        case {"type": "text", "text": text}:
            return str(text)
        case {"type": "image" | "audio", "data": str(data)}:
            return _binary(content.get("mimeType"), data)
        case {"type": "resource", "resource": dict(contents)}:
            return f"[{contents.get('uri')}]\n{_contents(contents)}"
        case {"type": "resource_link", "uri": uri}:
            return f"[{content.get('name')}: {uri}]"
    return json.dumps(content, ensure_ascii=False)


def _contents(contents: Json) -> str:
    return (
        str(contents["text"])
        if "text" in contents
        else _binary(contents.get("mimeType"), contents.get("blob"))
    )


def _binary(mime_type: Any, data: Any) -> str:
    return f"[{mime_type or 'binary'}, {len(str(data or '').rstrip('=')) * 3 // 4:,} bytes]"


def _tool(tool: Json) -> str:
    schema = tool.get("inputSchema")
    required = schema.get("required") if isinstance(schema, dict) else None
    names = [
        name if isinstance(required, list) and name in required else f"{name}?"
        for name in properties_of(schema)
    ]
    return _signature(tool["name"], names)


def _prompt(prompt: Json) -> str:
    names = [
        f"{each.get('name')}{'' if each.get('required') else '?'}"
        for each in _objects(prompt.get("arguments"))
    ]
    return _signature(prompt["name"], names)


def _skill(skill: Json) -> list[Any]:
    files = skill.get("resources")
    size = f"{len(files):,} file{'s' * (len(files) != 1)}" if isinstance(files, list) else "dynamic"
    return [skill.get("uri"), size, _about(as_dict(skill.get("frontmatter")))]


def _signature(name: str, parameters: list[str]) -> str:
    """The required parameters, and as many optional ones as fit."""
    shown = sorted(parameters, key=lambda each: each.endswith("?"))
    length = len(name) + sum(len(each) + 2 for each in shown)
    while shown and shown[-1].endswith("?") and length > _WIDEST_COLUMN - 3:
        length -= len(shown.pop()) + 2
    return f"{name}({', '.join(shown + ['…'] * (len(shown) < len(parameters)))})"


def _effect(tool: Json) -> str:
    match tool.get("annotations"):
        case {"readOnlyHint": True}:
            return "read-only"
        case {"destructiveHint": True}:
            return "destructive"
        case {"readOnlyHint": False} | {"destructiveHint": False}:
            return "writes"
    return ""


def _about(item: Json, last_resort: str = "title") -> str:
    about = item.get("description") or item.get("title") or item.get(last_resort)
    return _summary(about) if about and about != item.get("uri") else ""


def _summary(text: Any) -> str:
    return str(text).strip().partition("\n\n")[0]


def _heading(text: str) -> None:
    if sys.stdout.isatty():
        from rich.console import Console

        Console().print(safe(text, one_line=True), style="bold", markup=False, highlight=False, emoji=False)
    else:
        show(safe(text, one_line=True))


def _table(rows: list[list[Any]]) -> None:
    """Names and URIs are never cut, since they get copied. Rich's own tables take seconds on long lists."""
    if not rows:
        return
    cells = [[safe(cell, one_line=True) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(*cells, strict=True)]
    room = shutil.get_terminal_size((120, 0)).columns
    show("\n".join(line for row in cells for line in _lines(row, widths, room)))


def _lines(row: list[str], widths: list[int], room: int) -> Iterator[str]:
    *names, about = row
    line = "  " + "".join(
        f"{cell}{' ' * (width - cell_len(cell))}  "
        for cell, width in zip(names, widths, strict=False)
        if width
    )
    if about and room - sum(widths[:-1]) < 40:  # Too narrow for a description beside its name.
        yield line.rstrip()
        line = " " * 6
    left = max(room - cell_len(line), 12)
    yield (
        line + (about if cell_len(about[: left + 1]) <= left else set_cell_size(about[:left], left - 1) + "…")
    ).rstrip()


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
