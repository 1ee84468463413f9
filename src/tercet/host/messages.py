"""MCP content as the messages of the Chat Completions API."""

from collections.abc import Iterable
from html import escape
from typing import Any

from tercet.protocol import Json, as_dict, as_list, as_string, encode

MAX_RESULT_CHARACTERS = 100_000
_SEEN_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def result_text(result: Json) -> str:
    """A tool's message holds only text."""
    blocks = [as_dict(block) for block in as_list(result.get("content"))]
    texts = [_text(block) for block in blocks]
    if "structuredContent" in result and not any(block.get("type") == "text" for block in blocks):
        texts.append(encode(result["structuredContent"]).decode())
    text = "\n".join(texts) or "The tool returned nothing."
    if (excess := len(text) - MAX_RESULT_CHARACTERS) > 0:
        text = f"{text[:MAX_RESULT_CHARACTERS]}\n[{excess:,} more characters were left out. Ask for less.]"
    return f"Error: {text}" if result.get("isError") else text


def from_instructions(server: str, text: str) -> Json:
    return {"role": "system", "content": f"About the server {server}:\n{text}"}


def from_resource(contents: Iterable[Any]) -> Json:
    return _message("user", [{"type": "resource", "resource": each} for each in contents])


def from_prompt(message: Json) -> Json:
    role = "assistant" if message.get("role") == "assistant" else "user"
    return _message(role, [as_dict(message.get("content"))])


def unsent(contents: Iterable[Any]) -> list[Json]:
    """The contents of a resource that the model is only told of."""
    found = map(as_dict, contents)
    return [each for each in found if "text" not in each and not _image(each)]


def merged(messages: Iterable[Json]) -> list[Json]:
    """Many chat templates refuse two messages in a row from one side."""
    joined: list[Json] = []
    for message in messages:
        last = joined[-1] if joined else {}
        if last.get("role") == message["role"] != "tool" and "tool_calls" not in last:
            joined[-1] = {**last, **message, "content": _content([*parts(last), *parts(message)])}
        else:
            joined.append(message)
    return joined


def parts(message: Json) -> list[Json]:
    content = message["content"]
    return content if isinstance(content, list) else [{"type": "text", "text": content}] if content else []


def _message(role: str, blocks: list[Json]) -> Json:
    found = [(role == "user" and _image(block)) or {"type": "text", "text": _text(block)} for block in blocks]
    return {"role": role, "content": _content(found)}


def _content(found: list[Json]) -> str | list[Json]:
    """Plain text where it can be, since not every endpoint takes parts."""
    only_text = all(part["type"] == "text" for part in found)
    return "\n\n".join(part["text"] for part in found) if only_text else found


def _image(block: Json) -> Json | None:
    source = as_dict(block.get("resource")) or block
    data = source.get("blob") or source.get("data")
    if not data or source.get("mimeType") not in _SEEN_IMAGES:
        return None
    return {"type": "image_url", "image_url": {"url": f"data:{source['mimeType']};base64,{data}"}}


def _text(block: Json) -> str:
    match block.get("type"):
        case "text":
            return as_string(block.get("text"))
        case "resource_link":
            return f"[A link to the resource {block.get('uri')}]"
        case "resource":
            resource = as_dict(block.get("resource"))
            body = resource["text"] if "text" in resource else _left_out(resource)
            return f'<resource uri="{escape(as_string(resource.get("uri")))}">\n{body}\n</resource>'
    return _left_out(block)


def _left_out(source: Json) -> str:
    return f"[{source.get('mimeType') or 'Binary'} content, which only the user can see]"
