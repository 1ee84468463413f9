"""A REST API as an MCP server, from its OpenAPI 3 or Swagger 2 document."""

from tercet.gateway.openapi.server import from_app, openapi_server
from tercet.gateway.openapi.settings import OpenApiSettings

__all__ = ["OpenApiSettings", "from_app", "openapi_server"]
