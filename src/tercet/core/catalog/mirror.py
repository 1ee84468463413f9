"""One read-only tool for all mirrored resources, for hosts that show only tools."""

import heapq
import re
from collections import Counter

from tercet.core.entries import ResourceEntry, ToolEntry
from tercet.core.request import Request
from tercet.protocol.content import block
from tercet.protocol.errors import BadArguments, NotFound, clip
from tercet.protocol.wire import Json

NAME = "read_resource"
_SCHEMA = {
    "type": "object",
    "properties": {"uri": {"type": "string", "description": "A listed URI, with any {variable} filled in."}},
    "required": ["uri"],
}
_DESCRIPTION_LENGTH = 2000  # Some hosts cut what is longer.
_FOUND = 10
_SUMMARY_LENGTH = 160


def definition(resources: list[ResourceEntry]) -> Json:
    """The tool as it is listed for a caller who may read these."""
    return {**TOOL.definition, "description": _describe(resources)}


async def _read(request: Request) -> Json:
    if not isinstance(uri := (request.params.get("arguments") or {}).get("uri"), str):
        raise BadArguments("uri: a string is required.")
    catalog = request.server.catalog
    entry, _ = catalog.find("resource", uri, request) or (None, None)
    if ":" in uri and isinstance(entry, ResourceEntry) and entry.mirror and catalog.shows(entry, request):
        result = await request.serve(request.nest("resources/read", {"uri": uri}))
        return {"content": [_block(contents) for contents in result["contents"]]}
    resources = [each for each in catalog.mirrored if catalog.allows(each, request)]
    if (whole := _whole_list(resources)) is None and ":" not in uri:
        return {"content": [block(_nearest(resources, uri))]}
    raise NotFound(f"{clip(uri)} cannot be read. {whole or _nearest(resources, uri)}")


TOOL = ToolEntry(
    definition={"name": NAME, "inputSchema": _SCHEMA, "annotations": {"readOnlyHint": True}},
    run=_read,
    interactive=True,
    common=True,
)


def _describe(resources: list[ResourceEntry]) -> str:
    if whole := _whole_list(resources):
        return whole
    starts = Counter(re.split(r"(?<=[^/:]/)|\{", each.address)[0] for each in resources)
    text = (
        f"Read one of {len(resources)} resources by its URI. To find a URI, give a few words in its place. "
        f"The URIs start with: {' '.join(start for start, _ in starts.most_common())} "
    )
    return text[:_DESCRIPTION_LENGTH].rpartition(" ")[0]


def _whole_list(resources: list[ResourceEntry]) -> str | None:
    """With summaries if they fit, and None if not even the URIs do."""
    for lines in (map(_line, resources), (each.address for each in resources)):
        if len(text := "\n".join(["Read one of these resources by its URI:", *lines])) <= _DESCRIPTION_LENGTH:
            return text
    return None


def _nearest(resources: list[ResourceEntry], query: str) -> str:
    """Those that share the rarest words with the query, and of these the shortest."""
    asked = _words(query[:_DESCRIPTION_LENGTH])
    shared = {each: asked & _words(f"{each.name} {_line(each)}") for each in resources}
    counts = Counter(word for words in shared.values() for word in words)
    best = heapq.nsmallest(
        _FOUND,
        (each for each in resources if shared[each]),
        key=lambda each: (-sum(1 / counts[word] for word in sorted(shared[each])), len(each.address)),
    )
    return (
        "\n".join(["The nearest URIs are:", *(_line(each, _SUMMARY_LENGTH) for each in best)])
        if best
        else "No resource matches."
    )


def _words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[^\W_]+", text.casefold())}


def _line(resource: ResourceEntry, length: int = _DESCRIPTION_LENGTH) -> str:
    summary = str(resource.definition.get("description") or "").partition("\n")[0]
    return f"{resource.address} - {clip(summary, length)}" if summary else resource.address


def _block(contents: Json) -> Json:
    if "text" in contents:
        return block(contents["text"])
    kind = contents.get("mimeType", "").partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": contents["blob"], "mimeType": contents["mimeType"]}
    return {"type": "resource", "resource": contents}
