"""From the items of an upstream's lists to catalog entries that forward to it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from tercet import Entry, Handler, PromptEntry, Request, ResourceEntry, Source, ToolEntry, UriTemplate
from tercet.protocol import Json, as_dict, as_list

E = TypeVar("E", bound=Entry)

MIRROR = "read_resource"  # The tool through which the core offers mirrored resources.


def entry_of(method: str, item: Json, run: Handler, completes: bool, source: Source) -> Entry:
    """Raises `ValueError` for an item that no client could use."""
    common: dict[str, Any] = {"run": run, "interactive": True}
    if method == "tools/list":
        return ToolEntry(definition=_tool(item), **common)
    common |= {"complete": run if completes else None, "has_choices": completes}
    if method == "prompts/list":
        return PromptEntry(definition=item, **common)
    address = item.get("uri" if method == "resources/list" else "uriTemplate")
    template = None
    if method == "resources/templates/list":
        with suppress(ValueError):  # It is still listed, and its URIs go by `Source.claim`.
            template = UriTemplate(item["uriTemplate"])
    return ResourceEntry(definition={"name": address, **item}, template=template, source=source, **common)


def renamed(entry: E, name: str) -> E:
    """Requests reach it under the name that it had."""
    if (own := entry.name) == name:
        return entry

    def rename(request: Request) -> Request:
        params = request.params
        if request.method == "completion/complete":
            return request.replace({**params, "ref": {**params["ref"], "name": own}})
        return request.replace({**params, "name": own}) if "name" in params else request

    entry = replace(entry, definition={**entry.definition, "name": name})
    return entry if entry.kind == "resource" else entry.adapted(rename)


def addressed(result: Json) -> Iterator[Json]:
    """The parts of a result that have a `uri`: links, resources of every form, and skills."""
    if "skills" in result or "skill" in result:
        for skill in map(as_dict, [*as_list(result.get("skills")), result.get("skill")]):
            yield from addressed({"resources": [skill, *as_list(skill.get("resources"))]})
    for field in ("content", "messages", "contents", "resources"):
        parts = result.get(field)
        for part in parts if type(parts) is list else ():
            for inner in ("content", "resource"):
                part = part.get(inner, part) if isinstance(part, dict) else None
            if isinstance(part, dict) and type(part.get("uri")) is str:
                yield part


def scheme_of(uri: str) -> str:
    return uri.partition(":")[0]


def _tool(item: Json) -> Json:
    """The gateway sees an upstream's tasks through itself, so a client need not know of them."""
    tool = dict(item)
    if type(how := tool.get("execution")) is dict and how.get("taskSupport") in ("optional", "required"):
        tool["execution"] = {**how, "taskSupport": "forbidden"}
    if type(tool.get("inputSchema")) is not dict:
        tool["inputSchema"] = {"type": "object"}
    if type(tool.get("outputSchema", {})) is not dict:
        del tool["outputSchema"]
    return tool
