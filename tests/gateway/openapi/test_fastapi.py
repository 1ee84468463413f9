"""A real FastAPI app, on loopback and in process, from its own document."""

import socket
import threading
from base64 import b64encode
from pathlib import Path
from typing import Annotated

import pytest
import uvicorn
from fastapi import Depends, FastAPI, Form, HTTPException, Query, UploadFile
from fastapi.security import APIKeyQuery, HTTPBearer
from pydantic import BaseModel

from tercet import Client, ProtocolError
from tercet.gateway.openapi import OpenApiSettings, from_app, openapi_server

TOKEN, KEY = "token-0123456789", "key-0123456789"


class Category(BaseModel):
    name: str
    children: list["Category"] = []


class Change(BaseModel):
    note: str | None = None
    count: int | None = None


def signed_in(
    bearer: Annotated[object, Depends(HTTPBearer())], key: Annotated[str, Depends(APIKeyQuery(name="k"))]
):
    if (bearer.credentials, key) != (TOKEN, KEY):
        raise HTTPException(401)


app = FastAPI(title="Shop", dependencies=[Depends(signed_in)])


@app.get("/orders/{order_id}")
def get_order(order_id: int, fields: Annotated[list[str] | None, Query()] = None):
    if order_id != 7:
        raise HTTPException(404, "No such order")
    return {"id": order_id, "fields": fields}


@app.get("/orders")
def list_orders(tag: Annotated[list[str] | None, Query()] = None, open: bool = False, limit: int = 10):
    return {"tag": tag, "open": open, "limit": limit}


@app.patch("/orders/{order_id}")
def change_order(order_id: int, change: Change):
    return change.model_dump(exclude_unset=True)


@app.delete("/orders/{order_id}", status_code=204)
def delete_order(order_id: int):
    pass


@app.post("/categories")
def create_category(category: Category):
    return category


@app.post("/notes")
def add_note(text: Annotated[str, Form()], stars: Annotated[list[int], Form()]):
    return {"text": text, "stars": stars}


@app.post("/files")
def upload(file: UploadFile, label: Annotated[str, Form()]):
    return {"name": file.filename, "hex": file.file.read().hex(), "label": label}


@pytest.fixture(scope="module", params=["over HTTP", "in process"])
def server(request):
    if request.param == "in process":
        yield from_app(app, token=TOKEN, api_key=KEY, ttl=5)
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = uvicorn.Server(uvicorn.Config(app, log_level="error"))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/openapi.json"
        try:
            yield openapi_server(OpenApiSettings(url, token=TOKEN, api_key=KEY, ttl=5), folder=Path())
        finally:
            running.should_exit = True
            thread.join()


async def test_each_operation_becomes_the_right_primitive(server):
    async with Client(server) as client:
        hints = {tool["name"]: tool["annotations"] for tool in await client.list_tools()}
        templates = [each["uriTemplate"] for each in await client.list_resource_templates()]
    assert templates == ["shop://orders/{order_id}{?fields}"]
    assert hints["list_orders"] == hints["read_resource"] == {"readOnlyHint": True}
    assert hints["create_category"] == {"readOnlyHint": False, "destructiveHint": False}
    assert hints["delete_order"] == {"readOnlyHint": False, "destructiveHint": True, "idempotentHint": True}
    assert "get_order" not in hints


async def test_resources(server):
    async with Client(server) as client:
        read = await client.read_resource("shop://orders/7?fields=a,b")
        assert read["contents"][0]["text"] == '{"id":7,"fields":["a","b"]}'
        assert (read["ttlMs"], read["cacheScope"]) == (5000, "private")
        mirrored = await client.call_tool("read_resource", {"uri": "shop://orders/7"})
        assert mirrored["content"][0]["text"] == '{"id":7,"fields":null}'
        for uri, said in [("shop://orders/8", "No such order"), ("shop://orders/x", "order_id")]:
            with pytest.raises(ProtocolError, match=said) as caught:
                await client.read_resource(uri)
            assert caught.value.code == -32602


TREE = {"name": "a", "children": [{"name": "b", "children": [{"name": "c", "children": []}]}]}


@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        (
            "list_orders",
            {"tag": ["a&b", "é +"], "open": True},
            {"tag": ["a&b", "é +"], "open": True, "limit": 10},
        ),
        ("list_orders", {"tag": None, "limit": "3"}, {"tag": None, "open": False, "limit": 3}),
        ("change_order", {"order_id": 7, "note": None}, {"note": None}),
        ("change_order", {"order_id": 7}, {}),
        ("create_category", TREE, TREE),
        ("add_note", {"text": "a=b&c", "stars": [1, 2]}, {"text": "a=b&c", "stars": [1, 2]}),
        ("upload", {"file": "hi", "label": "x"}, {"name": "file", "hex": "6869", "label": "x"}),
        (
            "upload",
            {"file": f"data:image/png;name=a.png;base64,{b64encode(bytes([0, 255])).decode()}", "label": "x"},
            {"name": "a.png", "hex": "00ff", "label": "x"},
        ),
    ],
)
async def test_the_app_gets_what_was_meant(server, tool, arguments, expected):
    async with Client(server) as client:
        assert (await client.call_tool(tool, arguments))["structuredContent"] == expected


async def test_an_empty_reply_gives_its_status(server):
    async with Client(server) as client:
        assert (await client.call_tool("delete_order", {"order_id": 7}))["content"][0][
            "text"
        ] == "204 No Content"
