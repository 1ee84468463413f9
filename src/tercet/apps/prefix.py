"""Lets a mounted server's page call its tools by their own names."""

from base64 import b64decode, b64encode
from functools import cache
from pathlib import Path

from tercet import Request
from tercet.apps.inlining import with_first_script
from tercet.apps.negotiation import MIME_TYPE
from tercet.protocol import Json, as_dict, as_list, encode


def with_prefixed_calls(result: Json, request: Request) -> Json:
    """A read's result, in whose pages a script adds the mounts' prefix to each tool call."""
    if not request.prefix or not any(map(_is_page, as_list(result.get("contents")))):
        return result
    common = [tool.name for tool in request.server.catalog.allowed("tool", request) if tool.common]
    code = f"{{\n{_source()}prefixTools(...{encode([request.prefix, common]).decode()});\n}}"
    return {
        **result,
        "contents": [_with(code, each) if _is_page(each) else each for each in result["contents"]],
    }


def _is_page(contents: object) -> bool:
    return as_dict(contents).get("mimeType") == MIME_TYPE


def _with(code: str, page: Json) -> Json:
    if "text" in page:
        return {**page, "text": with_first_script(page["text"], code)}
    html = with_first_script(b64decode(page["blob"]).decode(errors="replace"), code)
    return {**page, "blob": b64encode(html.encode()).decode()}


@cache
def _source() -> str:
    return Path(__file__).with_suffix(".js").read_text("utf-8")
