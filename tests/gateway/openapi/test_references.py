"""A document in several files."""

import json

import pytest

from tercet import SettingError
from tercet.gateway.openapi import OpenApiSettings, loading, openapi_server
from tests.gateway.openapi.support import body, call, operation, tools_of

ROOT = {
    "openapi": "3.1.0",
    "paths": {"$ref": "paths.yaml"},
    "components": {"schemas": {"Size": {"type": "integer", "minimum": 1}}},
}
FILES = {
    "api.json": json.dumps(ROOT),
    "paths.yaml": "/boxes: {post: {$ref: 'boxes/add box.yaml'}}",
    "boxes/add box.yaml": """
operationId: go
description: {$ref: '../texts.json#/add'}
parameters: [{$ref: '#/x-dry'}]
requestBody: {required: true, content: {application/json: {schema: {$ref: box.yaml}}}}
x-dry: {name: dry, in: query, schema: {type: boolean}}
x-codeSamples: {$ref: never-read.yaml}
""",
    "boxes/box.yaml": """
properties:
  example: {$ref: '../api.json#/components/schemas/Size'}
  inside: {type: array, items: {$ref: '#'}}
""",
    "texts.json": '{"add": "Add a box."}',
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text(text)


@pytest.mark.parametrize("by_url", [False, True])
async def test_files_beside_the_document_are_read_once(api, tmp_path, caplog, by_url):
    write(tmp_path, FILES)
    api.replies = {f"/v/{name}".replace(" ", "%20"): (200, {}, text.encode()) for name, text in FILES.items()}
    address = f"{api.url}/v/api.json" if by_url else "api.json"
    server = openapi_server(OpenApiSettings(address, base_url=api.url), folder=tmp_path)
    assert len(api.seen) == (len(FILES) if by_url else 0)
    assert (await tools_of(server))["go"]["description"] == "Add a box."
    assert (await call(server, inside=[{"inside": [{"example": 0}]}]))[0]
    assert not (await call(server, dry=True, inside=[{"example": 2}]))[0]
    assert (api.seen[-1].path, api.seen[-1].body) == ("/boxes?dry=true", b'{"inside":[{"example":2}]}')
    assert not caplog.text


@pytest.mark.parametrize(
    ("ref", "reason"),
    [
        ("../secret.json", "outside the document's folder"),
        ("%2e%2e/secret.json", "outside the document's folder"),
        ("link.json", "outside the document's folder"),
        (".env.json", "hidden"),
        ("none.json", "no such file"),
        ("broken.json", "not valid JSON"),
        ("other.json#/none", "no such part"),
        ("other.json#/a", "no such part"),
        ("other.json#/loop", "leads nowhere"),
    ],
)
async def test_what_cannot_be_read_is_left_out_with_the_reason(api, tmp_path, caplog, ref, reason):
    secret = '{"description": "the secret"}'
    other = {"a": {"$ref": "#/openapi"}, "loop": {"$ref": "#/loop"}}
    root = {"openapi": "3.1.0", "paths": {"/a": operation(), "/b": {"put": {"$ref": ref}}}}
    write(tmp_path, {"secret.json": secret, "in/.env.json": secret, "in/api.json": json.dumps(root)})
    write(tmp_path, {"in/broken.json": "{", "in/other.json": json.dumps(other)})
    (tmp_path / "in/link.json").symlink_to(tmp_path / "secret.json")
    server = openapi_server(OpenApiSettings("in/api.json", base_url=api.url), folder=tmp_path)
    assert list(await tools_of(server)) == ["go"]
    assert "'PUT /b'" in caplog.text and reason in caplog.text


async def test_a_downloaded_document_stays_at_its_origin(api, elsewhere, tmp_path, caplog):
    write(tmp_path, {"local.json": '{"description": "the secret"}'})
    refs = [f"{elsewhere.url}/a.json", "moved.json", (tmp_path / "local.json").as_uri()]
    schema = {"properties": {f"p{at}": {"$ref": ref} for at, ref in enumerate(refs)}}
    root = {"openapi": "3.1.0", "paths": {"/a": operation(requestBody=body(schema))}}
    api.replies["/api.json"] = 200, {}, json.dumps(root).encode()
    api.replies["/moved.json"] = 302, {"Location": refs[0]}, b""
    server = openapi_server(OpenApiSettings(f"{api.url}/api.json"), folder=tmp_path)
    assert (await tools_of(server))["go"]["inputSchema"]["properties"] == {"p0": {}, "p1": {}, "p2": {}}
    assert caplog.text.count("not at the document's origin") == 3
    assert not elsewhere.seen


async def test_files_may_use_the_name_that_the_document_gives_itself(api, tmp_path):
    root = {"openapi": "3.2.0", "$self": "https://shop.example/v1/api"}
    root["paths"] = {"/a": {"$ref": "https://shop.example/v1/a.json"}}
    write(tmp_path, {"api.json": json.dumps(root), "a.json": json.dumps(operation())})
    assert "go" in await tools_of(
        openapi_server(OpenApiSettings("api.json", base_url=api.url), folder=tmp_path)
    )


def test_the_limit_holds_for_all_files_together(tmp_path, monkeypatch):
    write(tmp_path, FILES)
    monkeypatch.setattr(loading, "MAX_FILES", 3)
    with pytest.raises(SettingError, match="or 3 files"):
        openapi_server(OpenApiSettings("api.json"), folder=tmp_path)
