"""What goes over the wire, and what comes back."""

import json
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tercet import Client
from tests.gateway.openapi.support import TEXT, call, operation, parameter, tools_of

JSON = {"Content-Type": "application/json"}
SECRET = "s3cret/0123456789"
PLAIN = {"/a": {"get": {"operationId": "read"}, "post": {"operationId": "write"}}}


def key_in(place):
    return {"securitySchemes": {"key": {"type": "apiKey", "in": place, "name": "key"}}}


@pytest.mark.parametrize(
    ("place", "style", "explode", "as_list", "as_object"),
    [
        ("path", "simple", False, "1,b", "x,1,y,b"),
        ("path", "simple", True, "1,b", "x=1,y=b"),
        ("path", "label", False, ".1,b", ".x,1,y,b"),
        ("path", "label", True, ".1.b", ".x=1.y=b"),
        ("path", "matrix", False, ";v=1,b", ";v=x,1,y,b"),
        ("path", "matrix", True, ";v=1;v=b", ";x=1;y=b"),
        ("query", "form", False, "?v=1,b", "?v=x,1,y,b"),
        ("query", "form", True, "?v=1&v=b", "?x=1&y=b"),
        ("query", "spaceDelimited", False, "?v=1%20b", "?v=x%201%20y%20b"),
        ("query", "pipeDelimited", False, "?v=1%7Cb", "?v=x%7C1%7Cy%7Cb"),
        ("query", "deepObject", True, "?v%5B%5D=1&v%5B%5D=b", "?v%5Bx%5D=1&v%5By%5D=b"),
    ],
)
async def test_styles(build, api, place, style, explode, as_list, as_object):
    spec = parameter("v", place, {"type": ["array", "object"]}, style=style, explode=explode)
    server = build({"/a/{v}" if place == "path" else "/a/": operation(spec)})
    await call(server, v=[1, "b"])
    await call(server, v={"x": 1, "y": "b"})
    assert [each.path for each in api.seen] == [f"/a/{as_list}", f"/a/{as_object}"]


async def test_headers_cookies_and_odd_names(build, api):
    server = build(
        {
            "/a/{id}": operation(
                parameter("id", "query"),
                parameter("page[size]", "query", {"type": "integer"}),
                {
                    "name": "where",
                    "in": "query",
                    "content": {"application/json": {"schema": {"type": "object"}}},
                },
                parameter("X-Version", "header", {**TEXT, "default": "2"}),
                parameter("X-Trace", "header"),
                parameter("Host", "header"),
                parameter("theme", "cookie"),
            )
        }
    )
    await call(server, id="p", id_query="q", page_size=5, where={"a": 1}, theme="a; b=c", **{"X-Trace": "t"})
    (sent,) = api.seen
    assert unquote(sent.path) == '/a/p?id=q&page[size]=5&where={"a":1}'
    assert [sent.headers[name] for name in ("X-Version", "X-Trace", "Cookie")] == [
        "2",
        "t",
        "theme=a%3B%20b%3Dc",
    ]
    for wrong in ({"X-Trace": "a\r\nB: c"}, {"Host": "other"}, {"id_qeury": "q"}):
        assert (await call(server, id="p", **wrong))[0]
    assert len(api.seen) == 1


async def test_form_encodings(build, api):
    fields = {"meta": {"type": "object"}, "raw": {"type": "object"}, "on": {"type": "boolean"}}
    form = {"schema": {"properties": fields}, "encoding": {"meta": {"style": "deepObject"}}}
    server = build({"/a": operation(requestBody={"content": {"application/x-www-form-urlencoded": form}})})
    await call(server, meta={"a": [{"b": 1}]}, raw={"c": 2}, on=True)
    assert parse_qsl(api.seen[0].body.decode()) == [
        ("meta[a][0][b]", "1"),
        ("raw", '{"c":2}'),
        ("on", "true"),
    ]


@pytest.mark.parametrize(
    "value",
    ["", ".", "..", "../b", "b/..", "%2e%2e", "%252e%252e", "..\\b", "..;x", "/b", "b/", "me", "b/keys"],
)
async def test_an_argument_stays_on_its_operation(build, api, value):
    paths = {"/a/{v}": operation(), "/a/me": {"post": {}}, "/a/{v}/keys": {"post": {}}}
    assert (await call(build(paths, operations=("go",)), v=value))[0]
    assert not api.seen


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text("ab./\\%2e?#@:;&= é\n", max_size=8))
async def test_any_text_arrives_whole_or_is_refused(build, api, value):
    api.seen.clear()
    server = build(
        {"/a/{v}/z": operation(parameter("q", "query", allowReserved=True))}, base_url=f"{api.url}/v1/"
    )
    refused, _ = await call(server, v=value, q=value)
    assert len(api.seen) == (not refused)
    for sent in api.seen:
        path, _, query = sent.path.partition("?")
        assert [unquote(each) for each in path.split("/")] == ["", "v1", "a", value, "z"]
        assert parse_qsl(query) == [("q", value)]


async def test_an_exploded_object_cannot_set_other_parameters(build, api):
    paths = {"/a": operation(parameter("filter", "query", {"type": "object"}), parameter("owner", "query"))}
    server = build(paths, query={"tenant": "1"})
    for key in ("owner", "tenant", "Owner", "tenant[]"):
        assert (await call(server, filter={key: "2"}))[0]
    assert not api.seen


@pytest.mark.parametrize("place", ["header", "query", "cookie"])
async def test_a_key_goes_where_the_document_says_and_is_no_argument(build, api, place):
    server = build({"/a": operation(parameter("key", place))}, key_in(place), api_key=SECRET)
    assert (await tools_of(server))["go"]["inputSchema"]["properties"] == {}
    await call(server)
    sent = api.seen[0]
    found = {
        "header": f"key={sent.headers['key']}",
        "query": unquote(sent.path[3:]),
        "cookie": sent.headers["Cookie"],
    }
    assert [where for where in found if found[where] == f"key={SECRET}"] == [place]


async def test_echoed_secrets_are_removed(build, api):
    link = "</a?key=s3cret%2F0123456789>; rel=next"
    api.replies["/a"] = 200, {**JSON, "Link": link}, json.dumps({"you": SECRET}).encode()
    _, said = await call(build(PLAIN, key_in("query"), api_key=SECRET), "write")
    assert said == '{"you":"[redacted]"}\nLink: </a?key=[redacted]>; rel=next'


async def test_a_redirect_to_another_origin_is_not_followed(build, api, elsewhere):
    api.replies["/a"] = 307, {"Location": f"{elsewhere.url}/b"}, b""
    for name in ("read", "write"):
        failed, said = await call(build(PLAIN, token=SECRET, reads_as_tools=True), name)
        assert failed and f"{elsewhere.url}/b" in said
    assert not elsewhere.seen


async def test_redirects_at_home(build, api):
    server = build(PLAIN, key_in("query"), api_key="k", token=SECRET, reads_as_tools=True)
    api.replies["/a"] = 307, {"Location": "/b", "Set-Cookie": "session=1"}, b""
    assert await call(server, "write") == (False, "ok")
    sent = api.seen[1]
    assert (sent.command, sent.path, sent.headers["Authorization"]) == (
        "POST",
        "/b?key=k",
        f"Bearer {SECRET}",
    )
    assert "Cookie" not in sent.headers
    api.replies["/a"] = 301, {"Location": "/b"}, b""
    assert await call(server, "read") == (False, "ok")
    assert (await call(server, "write"))[0]
    api.replies["/a"] = 303, {"Location": "/b"}, b""
    assert await call(server, "write") == (False, "303 See Other\nLocation: /b")
    api.replies["/a"] = 302, {"Location": "/a"}, b""
    assert "more than 5 times" in (await call(server, "read"))[1]


async def test_an_error_gives_the_status_and_the_start_of_the_body(build, api):
    api.replies["/a"] = 429, {"Retry-After": "3"}, b"Slow down" + b"!" * 9000
    failed, said = await call(build(PLAIN), "write")
    assert failed and len(said) < 2200
    assert said.startswith("The API answered 429 Too Many Requests.\nRetry-After: 3\nSlow down")


@pytest.mark.parametrize(("reply", "timeout"), [("hang", 0.2), ("drop", 30), ((502, {}, b""), 30)])
async def test_a_write_with_no_answer_is_not_repeated(build, api, reply, timeout):
    api.replies["/a"] = reply
    failed, said = await call(build(PLAIN, timeout=timeout), "write")
    assert failed and "may still have been made" in said
    assert len(api.seen) <= 1


async def test_a_write_that_a_proxy_setting_stops_is_known_not_to_have_run(build, api, monkeypatch):
    monkeypatch.setenv("http_proxy", api.url.replace("http", "socks5"))
    monkeypatch.setenv("no_proxy", "")
    failed, said = await call(build(PLAIN), "write")
    assert failed and "SOCKS" in said and "may still" not in said
    assert api.seen == []


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
async def test_oversized_replies(build, api, headers):
    api.replies["/a"] = 200, headers, b"x" * 5000
    server = build(PLAIN, max_reply_bytes=1000, reads_as_tools=True)
    failed, said = await call(server, "read")
    assert failed and "1,000 bytes" in said
    failed, said = await call(server, "write")
    assert not failed and "it was done" in said


@pytest.mark.parametrize(
    ("kind", "body", "expected"),
    [
        (
            "application/json",
            b"[ 1.10,\n 12345678901234567890123 ]",
            {"text": "[1.10,12345678901234567890123]"},
        ),
        ("application/json", b"{broken", {"text": "{broken"}),
        ("text/csv; charset=latin-1", b"caf\xe9", {"text": "café"}),
        ("image/png", b"PNG", {"type": "image", "data": "UE5H"}),
        ("application/zip", b"\xff", {"type": "resource"}),
    ],
)
async def test_kinds_of_reply(build, api, kind, body, expected):
    api.replies["/a"] = 200, {"Content-Type": kind}, body
    async with Client(build(PLAIN)) as client:
        (block,) = (await client.call_tool("write", {}))["content"]
    assert {key: block[key] for key in expected} == expected


async def test_middleware_sees_a_uri_as_it_is_sent(build, api):
    server = build({"/orders/{id}": {"get": {"parameters": [parameter("id", "path", {"type": "integer"})]}}})
    targets = []

    async def record(request, call_next):
        targets.extend([request.target] if request.method == "resources/read" else [])
        return await call_next(request)

    server.add_middleware(record)
    async with Client(server) as client:
        for spelling in ("007", "%37", "7.0"):
            await client.read_resource(f"shop://orders/{spelling}")
    assert (set(targets), {each.path for each in api.seen}) == ({"shop://orders/7"}, {"/orders/7"})
