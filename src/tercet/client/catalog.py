"""A catalog: all that a server offers, exactly as it was sent."""

import asyncio
import os
from typing import Any

from tercet.client.client import Client
from tercet.client.errors import ClientError
from tercet.client.files import TargetError, read_json
from tercet.client.paging import LISTS
from tercet.client.results import Skill
from tercet.client.view import View
from tercet.protocol import wire
from tercet.protocol.errors import METHOD_NOT_FOUND, ProtocolError
from tercet.protocol.wire import Json

FORMAT = 1  # A catalog with no `format` is of this one.
_UNDECLARED_SECONDS = 5


async def fetch(client: Client, *, max_resources: int | None = None) -> Json:
    """`max_resources` stops paging through resources once that many are known."""
    catalog: Json = {
        "serverInfo": client.server_info,
        "instructions": client.instructions,
        "capabilities": client.server_capabilities,
    }
    for method, (field, _) in LISTS.items():
        catalog[field] = await _items(client, method, max_resources if field == "resources" else None)
    if skills := await _skills(client):
        catalog["skills"] = skills
    plain: Json = wire.decode(wire.encode(catalog))  # Plain dicts, within the limit on nesting.
    return plain


def load(path: str | os.PathLike[str]) -> Json:
    return from_document(read_json(path), os.fspath(path))


def is_catalog(document: Any) -> bool:
    return isinstance(document, dict) and any(field in document for field, _ in LISTS.values())


def from_document(document: Any, source: str) -> Json:
    """The catalog with every field in place, or a `TargetError` that says what is wrong with it."""
    if not is_catalog(document):
        raise TargetError(f"{source} is no catalog: it has no `tools`. Save one with `tercet list --json`.")
    if document.get("format", FORMAT) != FORMAT:
        raise TargetError(f"{source} is in catalog format {document['format']!r}. Upgrade Tercet to read it.")
    catalog = {**document, "instructions": document.get("instructions")}
    for field in ("serverInfo", "capabilities"):
        catalog[field] = document.get(field) or {}
        if not isinstance(catalog[field], dict):
            raise TargetError(f"{source}: `{field}` must be an object.")
    for field, key in LISTS.values():
        items = catalog[field] = document.get(field) or []
        if not isinstance(items, list):
            raise TargetError(f"{source}: `{field}` must be a list.")
        for position, item in enumerate(items):
            if not isinstance(item, dict) or not isinstance(item.get(key), str):
                raise TargetError(f"{source}: {field}[{position}] has no `{key}`.")
    return catalog


async def _skills(client: Client) -> list[Skill]:
    try:
        return await client.list_skills()
    except ProtocolError as error:
        if error.code != METHOD_NOT_FOUND:
            raise
        return []


async def _items(client: Client, method: str, limit: int | None) -> list[View]:
    declared = method.partition("/")[0] in client.server_capabilities
    if not declared and method != "tools/list":  # Hosts list tools that a server forgets to declare.
        return []
    try:
        async with asyncio.timeout(None if declared else _UNDECLARED_SECONDS):
            return await client.list_all(method, limit=limit)
    except (ProtocolError, ClientError, TimeoutError) as error:
        # Many servers with resources have no method for templates.
        if declared and getattr(error, "code", None) != METHOD_NOT_FOUND:
            raise
        return []
