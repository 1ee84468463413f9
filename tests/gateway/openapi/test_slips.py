"""Documents that say less than they mean, or contradict themselves."""

import json

import pytest

from tercet import Client
from tests.gateway.openapi.support import TEXT, body, call, operation, parameter, tools_of

CLOSED = {"type": "object", "additionalProperties": False}
A, B = {"properties": {"a": TEXT}}, {"properties": {"b": TEXT}}
SHARED = {"schemas": {"A": CLOSED | A}}
REF = {"$ref": "#/components/schemas/A"}


def taking(schema, **media):
    return {
        "/a": operation(
            parameter("n", "query", {"type": "integer"}),
            requestBody=body({"properties": {"v": schema}}, **media),
        )
    }


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (CLOSED | {"oneOf": [A, B]}, {"a": "x"}),
        ({"allOf": [REF, B]}, {"a": "x", "b": "y"}),
        (REF | B, {"a": "x", "b": "y"}),
        (B | {"oneOf": [REF]}, {"a": "x", "b": "y"}),
        (CLOSED | A | {"required": ["old"]}, {"a": "x"}),
        (CLOSED | A | {"required": ["old"]}, {"old": "x"}),
        ({"allOf": [A, {"properties": {"a": {"type": "integer"}}}]}, {"a": 1}),
        ({"type": "object", "oneOf": [TEXT, A]}, "1"),
        ({"type": "string", "format": "int-or-string"}, 8080),
        ({"type": "string", "example": {"a": 1}}, {"a": 2}),
        ({"type": "string"} | A, {"a": "x"}),
        ({"type": "integer", "enum": ["1", "2"]}, 1),
        ({"type": "string", "pattern": "/^a+$/", "example": "aa"}, "a"),
        ({"type": "integer", "minimum": 5, "maximum": 1}, 3),
    ],
)
async def test_a_contradiction_is_reported_and_left_to_the_api(build, api, caplog, schema, value):
    assert await call(build(taking(schema), SHARED), v=value) == (False, "ok")
    assert json.loads(api.seen[0].body) == {"v": value}
    assert caplog.text.rstrip().endswith(": go.")


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"oneOf": [REF, CLOSED | B]}, {"a": "x"}, {"a": "x", "b": "y"}),
        ({"allOf": [{"oneOf": [REF, CLOSED | B]}, {"minProperties": 1}]}, {"a": "x"}, {"a": "x", "b": "y"}),
        (A | {"allOf": [B, {"required": ["a", "b"]}]}, {"a": "x", "b": "y"}, {"a": "x"}),
        (A | {"anyOf": [{"required": ["a"]}]}, {"a": "x"}, {}),
        ({"type": "array", "enum": ["x", "y"]}, ["x"], ["z"]),
        ({"type": "integer", "example": "5"}, 5, "five"),
        ({"type": "object", "additionalProperties": {"type": "object"}}, {"a": "1", "b": [2]}, 1),
    ],
)
async def test_a_sound_schema_is_still_enforced(build, api, caplog, schema, good, bad):
    server = build(taking(schema), SHARED)
    assert [(await call(server, v=each))[0] for each in (good, bad)] == [False, True]
    assert [json.loads(each.body) for each in api.seen] == [{"v": good}]
    assert not caplog.text


async def test_a_body_whose_own_example_would_be_refused_is_left_to_the_api(build, api):
    assert (await call(build(taking(REF, example={"v": {"a": "x"}}), SHARED), v={"b": 1}))[0]
    server = build(taking(REF, examples={"one": {"value": {"v": {"b": 2}}}}), SHARED)
    assert (await call(server, v={"b": 1}, n="many"))[0] and (await call(server, w=1))[0]
    await call(server, v={"a": 5, "b": 1}, n="3")
    assert [(each.path, each.body) for each in api.seen] == [("/a?n=3", b'{"v":{"a":5,"b":1}}')]


async def test_checks_can_be_turned_off(build, api):
    server = build(taking(TEXT), check_arguments=False)
    assert (await call(server, w=1))[0]
    await call(server, v=None, n="many")
    assert [(each.path, each.body) for each in api.seen] == [("/a?n=many", b'{"v":null}')]


@pytest.mark.parametrize("value", ["text", "[1]", 5, [1], {"a": None}])
async def test_an_untyped_body_is_any_json(build, api, value):
    await call(build({"/a": operation(requestBody=body({}))}), body=value)
    assert json.loads(api.seen[0].body) == value


async def test_a_null_that_is_not_sent_is_mentioned(build, api):
    failed, said = await call(build(taking(A)), v={"a": None}, n=None)
    assert (failed, api.seen[0].body) == (False, b'{"v":{}}')
    assert said == "ok\nNot sent, since the API allows no empty value there: v.a."


async def test_names_keep_their_meaning(build, api):
    names = ["Day<", "Day>=", "Day", "$top", "top"]
    server = build({"/a": operation(*(parameter(name, "query") for name in names))})
    properties = (await tools_of(server))["go"]["inputSchema"]["properties"]
    assert {name: each.get("description") for name, each in properties.items()} == {
        "Day_lt": "Sent as `Day<`.",
        "Day_gte": "Sent as `Day>=`.",
        "Day": None,
        "top": None,
        "top_query": "Sent as `top`.",
    }
    await call(server, Day_lt="1", Day_gte="2")
    assert api.seen[0].path == "/a?Day%3C=1&Day%3E%3D=2"


async def test_a_patch_is_labelled_by_its_shape(build, api):
    kinds = ["application/apply-patch+yaml", "application/json-patch+json", "application/merge-patch+json"]
    server = build({"/a": operation(requestBody=body({"type": "object"}, *kinds))})
    await call(server, body=[{"op": "remove", "path": "/a"}])
    await call(server, body={"a": None})
    await call(build({"/a": operation(requestBody=body(A, kinds[1], "application/json"))}), a="x")
    assert [each.headers["Content-Type"] for each in api.seen] == [*kinds[1:], "application/json"]


async def test_a_write_with_no_body_has_no_content_type(build, api):
    await call(build({"/a": operation()}))
    assert "Content-Type" not in api.seen[0].headers


async def test_a_get_that_runs_something_is_not_read_only(build):
    names = {"/{box}/exec": "getExec", "/{box}/proxy/{rest}": "connectGetProxy", "/exec/{id}": "inspectExec"}
    names |= {"/views.open": "views_open", "/issues/open": "issues_open"}
    server = build(
        {path: {"get": {"operationId": name}} for path, name in names.items()}, reads_as_tools=True
    )
    tools = (await tools_of(server)).items()
    assert [name for name, tool in tools if tool["annotations"]["readOnlyHint"]] == [
        "inspectExec",
        "issues_open",
    ]


async def test_a_path_in_a_uri_may_have_slashes(build, api):
    whole = {"get": {"parameters": [parameter("name", "path", allowReserved=True)]}}
    paths = {f"/files/{{path}}{end}": {"get": {}} for end in ("", "/raw", "/owner")} | {"/v1/{name}": whole}
    async with Client(build(paths, exclude=("*/owner",))) as client:
        for uri in ("files/src/a.txt", "files/src%2Fa.txt", "files/src/a.txt/raw", "v1/shelves/1"):
            await client.read_resource(f"shop://{uri}")
        for uri in ("files/src/../../b", "files/a/owner"):
            assert (await client.call_tool("read_resource", {"uri": f"shop://{uri}"})).is_error
    sent = ["/files/src%2Fa.txt", "/files/src%2Fa.txt", "/files/src%2Fa.txt/raw", "/v1/shelves/1"]
    assert [each.path for each in api.seen] == sent


async def test_a_parameter_for_the_token_is_no_argument(build):
    def taking_token(place, description=""):
        return {"post": {"parameters": [parameter("token", place, description=description, required=True)]}}

    async def with_token(paths, **settings):
        tools = (await tools_of(build(paths, **settings))).items()
        return [name for name, tool in tools if tool["inputSchema"]["properties"]]

    usual = {"/a": taking_token("query"), "/b": taking_token("header"), "/c/{token}": {"post": {}}}
    assert await with_token(usual, token="t") == ["post_c_by_token"]
    assert len(await with_token(usual)) == 3
    rare = {"/a": taking_token("query", "Authentication token."), "/b": taking_token("query", "To revoke.")}
    assert await with_token(rare | {"/c": {"post": {}}, "/d": {"post": {}}}, token="t") == ["post_b"]
