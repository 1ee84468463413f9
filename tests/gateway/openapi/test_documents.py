"""From a document to a catalog."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tercet import SettingError
from tercet.gateway.openapi import OpenApiSettings, openapi_server
from tercet.schema.validation import Validator

YAML = """\
openapi: 3.0
info: {title: Lights, version: 2024-01-31}
servers:
  - url: http://127.0.0.1:{port}/v1
    variables: {port: {default: 9}}
x-shared: &query {in: query, required: true}
paths:
  /lights:
    post:
      summary: Schalter für Licht
      parameters:
        - <<: *query
          name: on
          schema: {type: string, enum: [on, no, 2024-01-31, 1:30, 007, 5]}
      responses:
        200: {description: ok}
"""


def read(folder, data, name="api.yaml"):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return openapi_server(OpenApiSettings(name), folder=folder)


def keys(server):
    return sorted(each.key for each in server.catalog.entries if each.key != "read_resource")


def posting(schema):
    return {
        "/a": {
            "post": {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
        }
    }


def schema_of(server):
    return server.catalog.tools["post_a"].definition["inputSchema"]


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


@pytest.mark.parametrize(
    "data", [YAML, "\ufeff" + YAML.replace("\n", "\r\n"), YAML.encode("utf-16"), f"---\n{YAML}---\n"]
)
def test_yaml_as_people_write_it(tmp_path, data):
    tool = read(tmp_path, data).catalog.tools["post_lights"].definition
    assert tool["description"] == "Schalter für Licht"
    assert tool["inputSchema"]["required"] == ["on"]
    assert tool["inputSchema"]["properties"]["on"]["enum"] == ["on", "no", "2024-01-31", "1:30", "007", "5"]


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ("", "no `openapi` field"),
        ("swagger: '1.2'", "Swagger 2 and OpenAPI 3 are read"),
        ("<!DOCTYPE html>", "web page"),
        ('{\n"openapi": }', "line 2"),
        ("a: 1\n\tb: 2", "line 2"),
        ("a: 1\na: 2", "line 2: the key 'a' is given twice"),
        ("a: &a [*a]", r"use \$ref"),
        (LAUGHS, "aliases"),
        ("a: " + "[" * 5000, "nest"),
        ('{"a":' * 100_000, "nested"),
        (YAML.encode("latin-1"), "UTF-8"),
        ("openapi: 3.1.0\npaths: {/a: {get: {}}}", "set base_url"),
        ("openapi: 3.1.0\npaths: [1]", "paths should be an object"),
        ("openapi: 3.1.0", "no operation"),
    ],
    ids=range(14),
)
def test_a_bad_document_names_the_cause(tmp_path, data, said):
    with pytest.raises(SettingError, match=said):
        read(tmp_path, data, "api")


def test_a_document_gets_credentials_only_at_the_apis_origin(api, elsewhere, tmp_path):
    api.replies["/doc"] = 302, {"Location": f"{elsewhere.url}/doc"}, b""
    elsewhere.replies["/doc"] = 200, {}, YAML.encode()
    given = OpenApiSettings(f"{api.url}/doc", base_url=api.url, token="secret", query={"k": "secret"})
    assert keys(openapi_server(given, folder=tmp_path)) == ["post_lights"]
    assert api.seen[0].headers["Authorization"] == "Bearer secret"
    assert "secret" not in f"{elsewhere.seen[0].path} {elsewhere.seen[0].headers} {given}"


def test_remote_references_are_not_fetched(build, elsewhere, caplog):
    remote = {"$ref": f"{elsewhere.url}/more.json"}
    server = build(
        posting({"properties": {"x": remote}}) | {"/b": {"put": {"parameters": [remote]}}, "/c": remote}
    )
    assert keys(server) == ["post_a"]
    assert schema_of(server)["properties"] == {"x": {}}
    assert "'PUT /b'" in caplog.text and "'/c'" in caplog.text
    assert not elsewhere.seen


def test_which_gets_are_resources(build):
    def taking(name, **fields):
        return {"get": {"parameters": [{"name": name, "in": "query", **fields}]}}

    paths = {"/plans": taking("lang"), "/users": taking("name"), "/report": taking("format", required=True)}
    paths |= {path: {"get": {}} for path in ("/users/{user-id}", "/users/{x}", "/search/{term}", "/logout")}
    server = build(paths)
    assert sorted(server.catalog.resources) == ["shop://plans{?lang}", "shop://users/{user_id}"]
    writers = [
        name
        for name, tool in server.catalog.tools.items()
        if not tool.definition["annotations"]["readOnlyHint"]
    ]
    assert writers == ["get_logout"]


SHOP = {
    "/orders": {"post": {"operationId": "orders/add", "tags": ["orders"]}},
    "/orders/{id}": {"delete": {"operationId": "drop", "tags": ["orders", "admin"]}},
    "/users": {"post": {"operationId": "drop"}},
}


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({}, ["drop", "drop_2", "orders_add"]),
        ({"tags": ("orders",), "exclude": ("admin",)}, ["orders_add"]),
        ({"paths": ("/orders/*", "/users")}, ["drop", "drop_2"]),
        ({"operations": ("orders/add",), "paths": ("/users",)}, ["drop_2", "orders_add"]),
        ({"exclude": ("POST *",)}, ["drop"]),
    ],
)
def test_selection(build, selection, expected):
    assert keys(build(SHOP, **selection)) == expected


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        ({"exclude": ("admn",)}, "exclude: 'admn' matches no operation. Did you mean 'admin'"),
        ({"base_url": "localhost:8000"}, "base_url must be"),
        ({"api_key": "k"}, "where a key goes"),
        ({"token": ""}, "token must be"),
        ({"headers": {"A": "b\nc"}}, "headers.A must be"),
    ],
)
def test_mistakes_in_settings(build, mistake, said):
    with pytest.raises(SettingError, match=said):
        build(SHOP, **mistake)


def test_schemas_of_3_0(build):
    base = {
        "properties": {"id": {"type": "integer", "readOnly": True}, "next": {**ref("Node"), "nullable": True}}
    }
    more = {
        "size": {"type": "number", "minimum": "0", "exclusiveMinimum": True, "required": True},
        "nullable": {"type": "string", "enum": ["a"], "nullable": True, "pattern": "("},
    }
    node = {"allOf": [ref("Base"), {"properties": more, "required": ["id", "size"]}]}
    schema = schema_of(build(posting(ref("Node")), {"schemas": {"Base": base, "Node": node}}))
    assert sorted(schema["properties"]) == ["next", "nullable", "size"]
    accepts = Validator(schema).accepts
    assert accepts({"size": 1, "nullable": None, "next": {"size": 2, "next": None}})
    assert not accepts({"size": 1, "next": {"size": 0}})
    assert not accepts({"nullable": "a"})


@pytest.mark.parametrize(
    "loop", [ref("A"), {"allOf": [ref("A")]}, {"anyOf": [ref("A"), {"type": "integer"}]}]
)
def test_a_schema_that_is_only_itself(build, loop):
    schema = schema_of(build(posting({"properties": {"x": ref("A")}}), {"schemas": {"A": loop}}))
    assert Validator(schema).accepts({"x": 1})


JUNK = [
    None,
    True,
    0,
    -1,
    1.5,
    "",
    "x",
    [],
    [None],
    [[]],
    {},
    {"x": None},
    {"$ref": "#"},
    {"$ref": 1},
    {"$ref": "#/paths"},
]
FULL = {
    "openapi": "3.1.0",
    "info": {"title": "T"},
    "servers": [{"url": "http://127.0.0.1:{p}", "variables": {"p": {"default": "9"}}}],
    "security": [{"k": []}],
    "paths": {
        "/a/{v}": {
            "parameters": [
                {"name": "v", "in": "path", "style": "label", "schema": {"type": "string", "enum": ["a"]}}
            ],
            "get": {"operationId": "g", "tags": ["t"], "responses": {"200": {"content": {"text/csv": {}}}}},
            "put": {
                "requestBody": {
                    "content": {"multipart/form-data": {"schema": ref("A"), "encoding": {"x": {}}}}
                }
            },
        }
    },
    "components": {
        "securitySchemes": {"k": {"type": "apiKey", "in": "header", "name": "K"}},
        "schemas": {
            "A": {
                "allOf": [{"required": ["x"]}],
                "properties": {
                    "x": {"type": "array", "items": ref("A"), "minItems": 1, "nullable": True, "default": []},
                    "y": {"oneOf": [{"const": 1}], "type": "integer", "minimum": 1, "exclusiveMinimum": True},
                },
            }
        },
    },
}


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(max_examples=400, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.data())
def test_a_damaged_document_is_served_or_refused_clearly(tmp_path, data):
    document = json.loads(json.dumps(FULL))
    node, key = data.draw(st.sampled_from(list(places(document))))
    node[key] = data.draw(st.sampled_from(JUNK))
    (tmp_path / "api.json").write_text(json.dumps(document))
    try:
        server = openapi_server(OpenApiSettings("api.json", api_key="k"), folder=tmp_path)
    except SettingError as error:
        assert "api.json" in str(error)
    else:
        for tool in server.catalog.tools.values():
            assert not Validator(tool.definition["inputSchema"]).accepts([])
