"""Lets a page behind a mount or a gateway call its tools by their own names."""

from base64 import b64decode, b64encode
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from tercet import Request
from tercet.apps.inlining import with_first_script
from tercet.apps.negotiation import MIME_TYPE
from tercet.protocol import Json, as_dict, as_list, encode

# In the `_meta` of a page, and of its requests: the upstream that it belongs to, for each gateway on its way.
UPSTREAM = "tercet/upstream"


def with_prefixed_calls(result: Json, request: Request) -> Json:
    """A read's result, in whose pages a script adds the mounts' prefix to each tool call."""
    if not request.prefix or not any(map(_is_page, as_list(result.get("contents")))):
        return result
    common = [tool.name for tool in request.server.catalog.allowed("tool", request) if tool.common]
    return _with_script(result, {"names": [[name, name] for name in common], "prefix": request.prefix})


def with_renamed_calls(
    result: Json, names: Mapping[str, str], uri_starts: Mapping[str, str], upstream: Mapping[str, str]
) -> Json:
    """The same for a gateway. The page calls only the tools in `names`, and says whose page it is.

    In a URI that it reads, the first of `uri_starts` that fits is replaced.
    """
    contents = [_marked(as_dict(each), upstream) for each in as_list(result.get("contents"))]
    settings = {
        "names": list(names.items()),
        "uriStarts": list(uri_starts.items()),
        "key": UPSTREAM,
        "upstream": upstream,
    }
    return _with_script({**result, "contents": contents}, settings)


def _marked(page: Json, upstream: Mapping[str, str]) -> Json:
    meta = as_dict(page.get("_meta"))
    return {**page, "_meta": {**meta, UPSTREAM: {**as_dict(meta.get(UPSTREAM)), **upstream}}}


def _with_script(result: Json, settings: Json) -> Json:
    code = f"{{\n{_source()}renameCalls({encode(settings).decode()});\n}}"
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
