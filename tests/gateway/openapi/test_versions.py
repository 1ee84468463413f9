"""Swagger 2, and what OpenAPI 3.2 adds."""

import email
from urllib.parse import unquote

import pytest

from tercet import Client
from tests.gateway.openapi.support import TEXT, body, call, operation, tools_of

LIST = {"type": "array", "items": {"type": "integer"}}


@pytest.fixture
def swagger(build, api):
    head = {"swagger": "2.0", "host": api.url.removeprefix("http://"), "basePath": "/v2", "schemes": ["http"]}
    return lambda paths, more=None, **settings: build(paths, None, head | (more or {}), **settings)


@pytest.fixture
def newest(build, api):
    return lambda paths, **settings: build(paths, None, {"openapi": "3.2.0"}, base_url=api.url, **settings)


@pytest.mark.parametrize(
    ("joined", "sent"),
    [(None, "v=1,2"), ("ssv", "v=1%202"), ("tsv", "v=1%092"), ("pipes", "v=1%7C2"), ("multi", "v=1&v=2")],
)
async def test_collection_formats(swagger, api, joined, sent):
    given = [
        {"name": "v", "in": place, **LIST, "collectionFormat": joined} for place in ("query", "formData")
    ]
    await call(swagger({"/a": operation(*given)}), v=[1, 2], v_body=[1, 2])
    assert (api.seen[0].path, api.seen[0].body.decode()) == (f"/v2/a?{sent}", sent)


async def test_a_body_shared_parameters_and_a_key(swagger, api):
    shared = {
        "produces": ["application/xml", "application/json"],
        "definitions": {"Pet": {"required": ["name"], "properties": {"name": {**TEXT, "x-nullable": True}}}},
        "parameters": {"id": {"name": "id", "in": "path", "type": "integer", "maximum": 9}},
        "securityDefinitions": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
    }
    pet = {"name": "pet", "in": "body", "required": True, "schema": {"$ref": "#/definitions/Pet"}}
    item = operation(pet) | {"parameters": [{"$ref": "#/parameters/id"}], "get": {}}
    server = swagger({"/pets/{id}": item}, shared, api_key="k")
    assert (await call(server, id=10, name="Rex"))[0] and (await call(server, id=1))[0]
    await call(server, id=1, name=None)
    (sent,) = api.seen
    assert (sent.path, sent.body, sent.headers["X-Key"]) == ("/v2/pets/1", b'{"name":null}', "k")
    async with Client(server) as client:
        assert (await client.list_resource_templates())[0]["mimeType"] == "application/json"


async def test_a_file_makes_a_form_multipart(swagger, api):
    fields = [{"name": 'a"b', "in": "formData", "type": "file"}, {"name": "ids", "in": "formData", **LIST}]
    await call(swagger({"/a": operation(*fields)}), a_b="hello", ids=[1, 2])
    (sent,) = api.seen
    form = email.message_from_bytes(f"Content-Type: {sent.headers['Content-Type']}\n\n".encode() + sent.body)
    parts = [(part.get_filename(), part.get_payload()) for part in form.get_payload()]
    assert parts == [("a%22b", "hello"), (None, "1,2")]


async def test_further_methods(newest, api, caplog):
    search = {"requestBody": body({"properties": {"q": TEXT}})}
    server = newest(
        {"/a": {"query": search, "get": search, "trace": {}, "additionalOperations": {"COPY": {}}}}
    )
    hints = {name: tool["annotations"]["readOnlyHint"] for name, tool in (await tools_of(server)).items()}
    assert hints == {"query_a": True, "get_a": True, "copy_a": False}
    for name, arguments in [("query_a", {"q": "x"}), ("get_a", {"q": "x"}), ("copy_a", {})]:
        await call(server, name, **arguments)
    sent = [(each.command, each.body) for each in api.seen]
    assert sent == [("QUERY", b'{"q":"x"}'), ("GET", b'{"q":"x"}'), ("COPY", b"")]
    assert "'TRACE /a'" in caplog.text


@pytest.mark.parametrize(
    ("kind", "value", "sent"),
    [
        ("application/x-www-form-urlencoded", {"a": 1, "b": ["x", "y"]}, "key=k&a=1&b=x&b=y"),
        ("application/json", {"a": 1}, '{"a":1}&key=k'),
        ("application/jsonpath", "$.a[1]", "$.a[1]&key=k"),
    ],
)
async def test_a_whole_query_string(newest, api, kind, value, sent):
    schema = {"type": "object" if isinstance(value, dict) else "string"}
    whole = {"name": "q", "in": "querystring", "content": {kind: {"schema": schema}}}
    server = newest({"/a": operation(whole)}, query={"key": "k"})
    await call(server, q=value)
    assert unquote(api.seen[0].path) == f"/a?{sent}"
    await call(server, q={"key": "other"} if isinstance(value, dict) else "key=other")
    assert all("key=other" not in each.path for each in api.seen)


async def test_the_cookie_style(newest, api):
    await call(newest({"/a": operation({"name": "c", "in": "cookie", "style": "cookie"})}), c="a/b%20=;x")
    assert api.seen[0].headers["Cookie"] == "c=a/b%20=%3Bx"
