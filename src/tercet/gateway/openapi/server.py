"""Putting a document's operations into a server."""

import logging
from collections.abc import Callable
from pathlib import Path

import httpx2

from tercet import Entry, Request, ResourceEntry, Server, ToolEntry
from tercet.extras import SettingError
from tercet.gateway.openapi import http, primitives
from tercet.gateway.openapi.credentials import Credentials
from tercet.gateway.openapi.document import Document, Unusable, load, mapping, text
from tercet.gateway.openapi.endpoint import Endpoint, Shared
from tercet.gateway.openapi.operations import VARIABLE, Operation, operations_of, select
from tercet.gateway.openapi.replies import Outcome
from tercet.gateway.openapi.routes import Routes
from tercet.gateway.openapi.schemas import Schemas
from tercet.gateway.openapi.settings import OpenApiSettings
from tercet.protocol.content import present
from tercet.protocol.templates import UriTemplate
from tercet.protocol.wire import Json
from tercet.schema.walk import types_of

log = logging.getLogger("tercet.gateway")


def openapi_server(
    settings: OpenApiSettings, *, folder: Path, as_tool: Callable[[str], bool] = lambda name: False
) -> Server:
    """Reads the document at once, and raises `SettingError` if nothing in it can be served.

    Args:
        as_tool: Picks, by name, operations that stay tools although they could be resources.
    """
    document = load(settings, folder)
    try:
        return _Builder(settings, document, as_tool).server()
    except Unusable as error:
        raise SettingError(f"{document.name}: {error}.") from None


class _Builder:
    def __init__(self, settings: OpenApiSettings, document: Document, as_tool: Callable[[str], bool]) -> None:
        self._settings, self._document, self._as_tool = settings, document, as_tool
        self._info = mapping(document.root, "info")
        self._scheme = settings.scheme or primitives.scheme_from(text(self._info, "title"))
        self._operations = operations_of(document)
        self._shared = Shared(document, Schemas(document), Routes(self._operations))
        self._credentials = Credentials(settings, document)
        self._secrets = self._credentials.secrets
        self._api = http.Api(settings.timeout, settings.max_reply_bytes)
        self._addresses: set[str] = set()

    def server(self) -> Server:
        title, version = text(self._info, "title") or None, text(self._info, "version") or "0.0.0"
        server = Server(self._scheme, title=title, version=version, lifespan=self._api.open)
        faults = []
        for operation in select(self._operations, self._settings):
            try:
                server.add_entry(self._entry(operation))
            except (Unusable, RecursionError) as error:
                faults.append(f"{str(operation)!r}: {error}")
        if not server.catalog.entries:
            raise Unusable(f"cannot serve {faults[0]}" if faults else "there is no operation to serve")
        for fault in faults:
            log.warning("%s: left out %s.", self._document.name, fault)
        return server

    def _entry(self, operation: Operation) -> Entry:
        base_url = self._base_url(operation)
        fixed = self._credentials.fixed(operation)
        fixed.query.update(base_url.params)
        endpoint = Endpoint(operation, base_url, fixed, self._shared)
        is_tool = self._settings.reads_as_tools or self._as_tool(operation.name)
        if not is_tool and (found := primitives.template_of(endpoint, self._scheme)):
            shape = VARIABLE.sub("{}", found[0].text.partition("{?")[0])
            if shape not in self._addresses:
                self._addresses.add(shape)
                return self._resource(endpoint, *found)
        return self._tool(endpoint)

    def _base_url(self, operation: Operation) -> httpx2.URL:
        if self._settings.base_url:
            return http.checked_url(self._settings.base_url, "base_url")
        try:
            return http.checked_url(operation.server(self._document), "servers")
        except ValueError:
            raise Unusable("the document does not give the API's whole address; set base_url") from None

    async def _call(self, endpoint: Endpoint, arguments: Json) -> Outcome:
        reply = await self._api.send(endpoint.request(arguments), endpoint.fixed.query)
        return Outcome(reply, self._secrets)

    def _tool(self, endpoint: Endpoint) -> ToolEntry:
        operation = endpoint.operation

        async def run(request: Request) -> Json:
            outcome = await self._call(endpoint, request.params.get("arguments") or {})
            return outcome.result(f"{self._scheme}:{operation.name}")

        definition = {
            "name": operation.name,
            "description": operation.description,
            "inputSchema": endpoint.schema,
            "annotations": primitives.annotations(operation),
        }
        return ToolEntry(definition=definition, run=run)

    def _resource(
        self, endpoint: Endpoint, template: UriTemplate, arguments: dict[str, str]
    ) -> ResourceEntry:
        lists = {each.argument for each in endpoint.parameters if "array" in types_of(each.schema)}
        caching = {"ttlMs": round(self._settings.ttl * 1000), "cacheScope": "private"}

        async def run(request: Request) -> Json:
            given = {arguments[name]: value for name, value in request.variables.items()}
            outcome = await self._call(
                endpoint, given | {key: given[key].split(",") for key in lists & given.keys()}
            )
            return {"contents": outcome.contents(request.params["uri"]), **caching}

        definition = {"uriTemplate" if template.variables else "uri": template.text} | present(
            name=endpoint.operation.name,
            description=endpoint.operation.description,
            mimeType=endpoint.reply_type,
        )
        return ResourceEntry(
            definition=definition, run=run, template=template if template.variables else None, mirror=True
        )
