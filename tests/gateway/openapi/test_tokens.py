"""Tokens that are not in the gateway file: a client's, and each caller's."""

import asyncio
import json
import time
from base64 import b64decode
from urllib.parse import parse_qsl

import pytest

from tercet import Caller, Client, Server, SettingError
from tercet.core.provider_tokens import SOURCES
from tercet.gateway import load
from tests.gateway.openapi.support import call, operation

PATHS = {"/a": operation()}
CLIENT = {"client_id": "the:id", "client_secret": "the secret+0123"}


def flow(url):
    return {"securitySchemes": {"o": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": url}}}}}


@pytest.fixture
def issuer(elsewhere):
    def issue(_):
        return (
            200,
            {},
            json.dumps({"access_token": f"access-{len(elsewhere.seen)}", "expires_in": "600"}).encode(),
        )

    elsewhere.replies["/token"] = elsewhere.issue = issue
    return elsewhere


def bearers(api):
    return [each.headers["Authorization"].removeprefix("Bearer ") for each in api.seen]


async def test_one_token_serves_many_calls_until_it_is_about_to_expire(build, api, issuer, monkeypatch):
    api.replies["/a"] = lambda sent: (200, {}, sent.headers["Authorization"].encode())
    server = build(
        PATHS, flow(f"{issuer.url}/token"), **CLIENT, token_scopes=("a", "b"), token_form={"audience": "x"}
    )
    async with Client(server) as client:
        results = await asyncio.gather(*(client.call_tool("go", {}) for _ in range(4)))
        later = time.time() + 550
        monkeypatch.setattr(time, "time", lambda: later)
        await client.call_tool("go", {})
    assert bearers(api) == ["access-1"] * 4 + ["access-2"]
    assert {each.content[0].text for each in results} == {"Bearer [redacted]"}
    asked = issuer.seen[0]
    assert b64decode(asked.headers["Authorization"].removeprefix("Basic ")) == b"the%3Aid:the+secret%2B0123"
    assert asked.body == b"grant_type=client_credentials&scope=a+b&audience=x"


async def test_a_revoked_token_is_replaced_once(build, api, issuer):
    server = build(PATHS, **CLIENT, token_url=f"{issuer.url}/token")
    await call(server)
    api.replies["/a"] = lambda sent: (401 if "access-1" in sent.headers["Authorization"] else 200, {}, b"ok")
    assert await call(server) == (False, "ok")
    api.replies["/a"] = 401, {}, b""
    assert "401" in (await call(server))[1]
    assert bearers(api) == ["access-1", "access-1", "access-2", "access-2", "access-3"]


async def test_an_issuer_that_takes_the_secret_only_in_the_body(build, api, issuer):
    def answer(sent):
        right = CLIENT.items() <= dict(parse_qsl(sent.body.decode())).items()
        return issuer.issue(sent) if right else (401, {}, b'{"error":"invalid_client"}')

    issuer.replies["/token"] = answer
    assert await call(build(PATHS, **CLIENT, token_url=f"{issuer.url}/token")) == (False, "ok")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (
            (400, {}, b'{"error":"invalid_scope","error_description":"the secret+0123"}'),
            "invalid_scope: [redacted]",
        ),
        ((200, {}, b"<html>"), "no access_token"),
        ("drop", "no whole reply"),
    ],
)
async def test_without_a_token_nothing_is_sent_and_the_next_call_asks_again(build, api, issuer, reply, said):
    server = build(PATHS, **CLIENT, token_url=f"{issuer.url}/token")
    issuer.replies["/token"] = reply
    failed, text = await call(server)
    assert failed and said in text and "was not called" in text and "may still" not in text
    assert not api.seen
    issuer.replies["/token"] = issuer.issue
    assert await call(server) == (False, "ok")


def test_mistakes_in_the_settings(build, api, issuer):
    build(PATHS, flow("/token"), **CLIENT, base_url=api.url)
    for components, settings, said in [
        (None, CLIENT, "Set token_url"),
        (flow(f"{issuer.url}/token"), CLIENT | {"base_url": api.url}, "would send client_secret to"),
        (None, {"client_id": "a"}, "both client_id and client_secret"),
        (None, CLIENT | {"token": "t"}, "either token or client_id"),
    ]:
        with pytest.raises(SettingError, match=said):
            build(PATHS, components, **settings)


async def test_with_no_caller_there_is_no_caller_s_token(build, api):
    assert (await call(build(PATHS, token="caller")))[0]
    assert not api.seen


async def test_each_caller_s_own_token_is_sent(build, api, monkeypatch):
    async def token_of(caller):
        return f"token-of-{caller.subject}"

    monkeypatch.setitem(SOURCES, "login", token_of)
    api.replies["/me"] = lambda sent: (200, {}, sent.headers["Authorization"].encode())
    outer = Server("outer")
    outer.mount(build(PATHS | {"/me": {"get": {}}}, token="caller"))
    for name in ("ann", "bob"):
        async with Client(outer, as_caller=Caller(name, issuer="login")) as client:
            await client.call_tool("go", {})
            mirrored = await client.call_tool("read_resource", {"uri": "shop://me"})
            assert mirrored.content[0].text == "Bearer [redacted]"
    assert bearers(api) == ["token-of-ann"] * 2 + ["token-of-bob"] * 2


@pytest.mark.parametrize("version", ["2026-07-28", "2025-11-25"])
async def test_from_a_gateway_file(build, api, issuer, tmp_path, monkeypatch, version):
    build(PATHS, flow(f"{issuer.url}/token"))
    monkeypatch.setenv("SECRET", "from-the-environment")
    (tmp_path / "gateway.toml").write_text("""
        [servers.shop]
        openapi = "api.json"
        client_id = "gateway"
        client_secret = "${SECRET}"
        token_scopes = ["orders"]
    """)
    async with Client(load(tmp_path / "gateway.toml"), version=version) as client:
        assert not (await client.call_tool("go", {})).is_error
    assert b64decode(issuer.seen[0].headers["Authorization"][6:]) == b"gateway:from-the-environment"
    assert bearers(api) == ["access-1"]
