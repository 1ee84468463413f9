"""JWTAuth, with tokens shaped as real issuers shape them."""

import re
import time
from base64 import b64encode
from functools import partial

import httpx2
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount, Route

from tercet import Client, JWTAuth, ProtocolError, StaticTokens
from tests.auth.notes import notes
from tests.support.wire import until

METADATA = "/.well-known/oauth-protected-resource"


async def send(app, path="/mcp", token=None, tool="whoami", host="127.0.0.1", around=None):
    headers = {"host": host} | ({"authorization": f"Bearer {token}"} if token else {})
    transport = httpx2.ASGITransport(around or app)
    async with app.lifespan(), httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
        if METADATA in path:
            return await http.get(path, headers=headers)
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}}
        return await http.post(path, json=call, headers=headers)


def challenge(response):
    return dict(re.findall(r'(\w+)="(.*?)"', response.headers["www-authenticate"]))


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"aud": "other"}, "audience (aud) is 'other'. It must be 'shop'"),
        ({"aud": None}, "audience (aud) is missing"),
        ({"iss": "https://other.example"}, "issuer is 'https://other.example'"),
        ({"exp": 1}, "has expired"),
        ({"exp": None}, "missing the"),
        ({"nbf": 2**40}, "not yet valid"),
        ({"iss": 'x\r\n"é\\'}, "issuer is"),
    ],
)
async def test_a_refusal_says_why(issuer, caplog, flaw, reason):
    app, token = notes(auth=JWTAuth(issuer.url, "shop")).http_app(), issuer.token(**flaw)
    for _ in range(2):
        response = await send(app, token=token)
    assert response.status_code == 401 and reason in challenge(response)["error_description"]
    assert caplog.text.count(reason) == 1 and token not in caplog.text and caplog.text.count("\n") == 1


async def test_several_audiences_and_cognitos_client_id(issuer):
    verify = JWTAuth(issuer.url, ["api://shop", "https://shop.example/mcp"])
    named = ["api://shop", ["other", "https://shop.example/mcp"], "api://sho", [], 5]
    assert [bool(await verify(issuer.token(aud=each))) for each in named] == [True, True, False, False, False]
    metadata = (await send(notes(auth=verify).http_app(), f"{METADATA}/mcp")).json()
    assert metadata["resource"] == "https://shop.example/mcp"
    cognito = JWTAuth(issuer.url, "app", audience_claim="client_id", grants={"group:admins": "notes:admin"})
    caller = await cognito(issuer.token(aud=None, client_id="app", **{"cognito:groups": ["admins"]}))
    assert caller.scopes == {"notes:admin"}
    assert await cognito(issuer.token(aud="app")) is None  # Its ID token.


async def test_entras_tenants(issuer):
    issuer.metadata = {"issuer": f"{issuer.url}/{{tenantid}}/v2.0"}
    shared = f"{issuer.url}/organizations/v2.0"

    def token(tenant, tid=None):
        return issuer.token(iss=f"{issuer.url}/{tenant}/v2.0", tid=tid or tenant)

    verify = JWTAuth(shared, "shop", tenants=["one", "two"])
    one, two = await verify(token("one")), await verify(token("two"))
    assert one.key != two.key
    assert [await verify(each) for each in (token("three"), token("three", tid="one"))] == [None, None]
    issuer.key_fields = {"issuer": f"{issuer.url}/three/v2.0"}
    anyone = JWTAuth(shared, "shop", tenants="*")
    assert await anyone(token("three")) and await anyone(token("one")) is None
    with pytest.raises(ValueError, match="tenants="):
        JWTAuth(f"{issuer.url}/one/v2.0", "shop", tenants="*")


async def test_entras_roles_and_prefixed_scopes(issuer):
    auth = JWTAuth(issuer.url, "shop", scopes="notes:read", scope_prefix="api://id/", scope_claims="roles")
    app = notes(auth=auth).http_app()
    assert challenge(await send(app))["scope"] == "api://id/notes:read"
    assert (await send(app, f"{METADATA}/mcp")).json()["scopes_supported"] == ["api://id/notes:read"]
    refused = await send(app, token=issuer.token(scp="notes:read", roles=["Clerk"]), tool="purge")
    assert challenge(refused)["scope"] == "api://id/notes:admin api://id/notes:read"
    for claims in ({"scp": "notes:admin"}, {"roles": ["notes:admin"]}, {"scope": "api://id/notes:admin"}):
        assert "purged" in (await send(app, token=issuer.token(**claims), tool="purge")).text


async def test_required_granted_and_implied_scopes(issuer):
    implies = {"notes:admin": ["notes:write"], "notes:write": ["notes:read", "notes:write"]}
    grants = {"role:boss": ["notes:admin"], "*@example.com": ["notes:read"]}
    auth = JWTAuth(issuer.url, "shop", required_scopes=["notes:read"], implies=implies, grants=grants)
    app = notes(auth=auth).http_app()
    assert challenge(await send(app))["scope"] == "notes:read"
    for claims in ({"scope": "role:boss boss"}, {"email": "ann@example.com"}):
        refused = await send(app, token=issuer.token(**claims))
        assert refused.status_code == 403 and "notes:read" in challenge(refused)["scope"]
    boss = await send(app, token=issuer.token(realm_access={"roles": ["boss"]}))
    assert "ann notes:admin notes:read notes:write" in boss.text


async def test_each_of_several_issuers_keeps_its_own_required_scopes(issuer):
    verifiers = {name: JWTAuth(issuer.url, name, required_scopes=name) for name in ("staff", "partner")}

    async def either(token):
        return await verifiers["staff"](token) or await verifiers["partner"](token)

    app = notes(auth=either).http_app()
    tokens = [issuer.token(aud="partner", scope=scope) for scope in ("staff", "partner")]
    assert [(await send(app, token=token)).status_code for token in tokens] == [403, 200]
    assert (await send(app, f"{METADATA}/mcp")).json()["authorization_servers"] == [issuer.url]


async def test_a_tool_for_a_step_up_is_listed_and_its_scope_is_not_asked_for_at_first(issuer):
    for step_up, listed in [([], False), (["notes:admin"], True)]:
        server = notes(auth=JWTAuth(issuer.url, "shop", scopes="notes:read", step_up_scopes=step_up))
        async with Client(server, token=issuer.token()) as client:
            assert ("purge" in str(await client.list_tools())) == listed
        assert challenge(await send(server.http_app()))["scope"] == "notes:read"
        assert (await send(server.http_app(), token=issuer.token(), tool="purge")).status_code == 403


async def test_opaque_tokens_are_introspected(issuer, monkeypatch):
    good = {"active": True, "sub": "ann", "aud": ["shop"], "scope": "a b", "exp": time.time() + 600}
    known = {
        "good": good,
        "foreign": good | {"aud": "other"},
        "for anyone": {name: good[name] for name in good if name != "aud"},
        "refresh": good | {"token_type": "refresh_token"},
        "another issuer's": good | {"iss": "https://other.example"},
    }

    def introspect(_, form, headers):
        if headers["Authorization"] != f"Basic {b64encode(b'shop:se%3Acret').decode()}":
            return 401, {"error": "invalid_client"}
        return 200, known.get(form["token"], {"active": False})

    issuer.metadata, issuer.routes = {"introspection_endpoint": f"{issuer.url}/ask"}, {"/ask": introspect}
    verify = JWTAuth(issuer.url, "shop", client_id="shop", client_secret="se:cret")
    assert [token for token in [*known, "unknown"] if await verify(token)] == ["good"]
    asked = len(issuer.paths)
    assert (await verify("good")).scopes == {"a", "b"} and await verify(issuer.token())
    assert len(issuer.paths) == asked
    del known["good"]
    monkeypatch.setattr("tercet.auth.jwt.monotonic", lambda: time.monotonic() + 31)
    assert await verify("good") is None
    with pytest.raises(ProtocolError, match="cannot be asked"):
        await JWTAuth(issuer.url, "shop", client_id="shop", client_secret="wrong")("good")


@pytest.fixture
def quick(monkeypatch):
    for name in ("_REFRESH_SECONDS", "_RETRY_SECONDS", "_FETCH_PAUSE"):
        monkeypatch.setattr(f"tercet.auth.issuer.{name}", 0.02)


async def test_an_issuer_that_hangs_stalls_no_call_until_its_keys_are_too_old(issuer, quick, monkeypatch):
    verify = JWTAuth(issuer.url, "shop")
    token = issuer.token()
    assert await verify(token)
    issuer.answering.clear()
    asked = len(issuer.paths)
    await until(lambda: len(issuer.paths) > asked)
    for each in (token, issuer.token(sub="bob")):
        with pytest.raises(StopIteration) as finished:  # It ends without waiting for anything.
            verify(each).send(None)
        assert finished.value.value
    issuer.metadata = {"issuer": "broken"}
    issuer.answering.set()
    await until(lambda: "/.well-known/oauth-authorization-server" in issuer.paths)
    for module in ("issuer", "jwt"):
        monkeypatch.setattr(f"tercet.auth.{module}.monotonic", lambda: time.monotonic() + 3601)
    with pytest.raises(ProtocolError, match="cannot be reached"):
        await verify(token)


async def test_an_issuer_that_moves_and_rotates_its_keys_is_followed_unasked(issuer, quick):
    verify = JWTAuth(issuer.url, "shop")
    assert await verify(withdrawn := issuer.token())
    issuer.rotate()
    issuer.keys_path = "/new-keys"
    await until(lambda: issuer.paths.count("/new-keys") > 1)
    assert await verify(withdrawn) is None and await verify(issuer.token())


class Wrapper:
    def __init__(self, inner):
        self.inner = inner

    async def __call__(self, token):
        return await self.inner(token)


async def test_a_function_that_wraps_it_still_leads_to_the_issuer(issuer):
    jwt, fixed = JWTAuth(issuer.url, "shop", scopes="notes:read"), StaticTokens({"fixed": "robot"})

    async def either(token):
        return await jwt(token) or await fixed(token)

    for auth in (either, lambda token: either(token), Wrapper(jwt), partial(Wrapper.__call__, Wrapper(jwt))):
        app = notes(auth=auth).http_app()
        metadata = (await send(app, f"{METADATA}/mcp")).json()
        assert (metadata["authorization_servers"], metadata["scopes_supported"]) == (
            [issuer.url],
            ["notes:read"],
        )
        assert "audience" in challenge(await send(app, token=issuer.token(aud="other")))["error_description"]
    assert "robot" in (await send(notes(auth=either).http_app(), token="fixed")).text


@pytest.mark.parametrize("public_url", [None, "http://127.0.0.1/api/mcp"])
async def test_a_mounted_apps_metadata_can_be_served_at_the_root(issuer, public_url):
    app = notes(auth=JWTAuth(issuer.url, "shop")).http_app(public_url=public_url)
    outer = Starlette(routes=[Route("/.well-known/oauth-{rest:path}", app), Mount("/api", app)])
    named = challenge(await send(app, "/api/mcp", around=outer))["resource_metadata"]
    for path in (f"{METADATA}/api/mcp", named):
        assert (await send(app, path, around=outer)).json()["resource"] == "http://127.0.0.1/api/mcp"


async def test_further_hosts_can_be_allowed(monkeypatch):
    monkeypatch.setenv("TERCET_ALLOWED_HOSTS", "notes.default.svc, *.Internal:8000")
    app = notes(auth=StaticTokens({"t": "ann"})).http_app(public_url="https://notes.example/mcp")
    hosts = ["notes.example", "notes.default.svc:8000", "a.internal", "other.svc", "a.internal.example"]
    statuses = [await send(app, token="t", host=host) for host in hosts]
    assert [response.status_code for response in statuses] == [200, 200, 200, 403, 403]
    monkeypatch.setenv("TERCET_ALLOWED_HOSTS", "*")
    with pytest.raises(ValueError, match="no host's name"):
        notes().http_app()
