"""The keys of an OpenAPI upstream in a gateway file."""

from typing import Annotated

from msgspec import Meta, Struct

CALLER = "caller"  # As `token`: each user's own.


class OpenApiSettings(Struct, frozen=True, forbid_unknown_fields=True):
    openapi: str  # A path or a URL.
    base_url: str | None = None
    scheme: Annotated[str, Meta(pattern="^[a-z][a-z0-9+.-]*$")] | None = None  # Of the resources' URIs.
    token: str | None = None
    api_key: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    token_url: str | None = None
    token_scopes: tuple[str, ...] = ()
    token_form: dict[str, str] = {}  # Further fields of the request for a token.
    headers: dict[str, str] = {}
    query: dict[str, str] = {}
    tags: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    reads_as_tools: bool = False
    check_arguments: bool = True
    timeout: Annotated[float, Meta(gt=0)] = 30
    max_reply_bytes: Annotated[int, Meta(gt=0)] = 2**20
    ttl: Annotated[float, Meta(ge=0, le=10**9)] = 0

    def __repr__(self) -> str:
        return "OpenApiSettings(…)"  # Most fields can hold a secret.
