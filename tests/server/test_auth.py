import asyncio
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tercet import JWTAuth
from tests.server.running import SHOP
from tests.support.processes import serving
from tests.support.wire import HANDSHAKE, STATELESS, WITH_TASKS, YES, over_http, text_of

AUDIENCE = "https://Shop.example.com"


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), IssuerHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/realm/"
        self.keys = {"first": ec.generate_private_key(ec.SECP256R1())}
        self.fetches = 0

    def token(self, kid="first", key=None, algorithm="ES256", **claims):
        claims = {"iss": self.url, "aud": AUDIENCE, "sub": "clerk", "exp": time.time() + 600, **claims}
        present = {name: value for name, value in claims.items() if value is not None}
        return jwt.encode(present, self.keys[kid] if key is None else key, algorithm, {"kid": kid})


class IssuerHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        issuer, as_jwk = self.server, jwt.algorithms.ECAlgorithm.to_jwk
        issuer.fetches += self.path == "/realm/keys"
        documents = {
            "/realm/.well-known/openid-configuration": {
                "issuer": issuer.url,
                "jwks_uri": f"{issuer.url}keys",
            },
            "/realm/keys": {
                "keys": [as_jwk(key.public_key(), True) | {"kid": kid} for kid, key in issuer.keys.items()]
            },
        }
        self.send_response(200 if self.path in documents else 404)
        self.end_headers()
        self.wfile.write(json.dumps(documents.get(self.path)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def issuer():
    with Issuer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def url(issuer):
    with serving("run", SHOP, "--auth-issuer", issuer.url, "--auth-audience", AUDIENCE) as url:
        yield url


async def whoami(url, token):
    async with over_http(url, token=token) as talk:
        reply = await talk.call("whoami")
        return reply["result"]["structuredContent"]["caller"] if "result" in reply else talk.last.status_code


async def test_the_challenge_leads_to_the_metadata(url, issuer):
    response = httpx2.post(url, json={})
    assert response.status_code == 401
    metadata = httpx2.get(
        response.headers["www-authenticate"].split('resource_metadata="')[1].rstrip('"')
    ).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [issuer.url])
    assert "scopes_supported" not in metadata


async def test_each_request_sees_its_own_caller(url, issuer):
    names = [f"user-{number}" for number in range(10)]
    assert await asyncio.gather(*(whoami(url, issuer.token(sub=name)) for name in names)) == names


@pytest.mark.parametrize(
    "flaw",
    [
        {"aud": "https://other.example"},
        {"aud": None},
        {"iss": "https://other.example"},
        {"exp": 1},
        {"exp": None},
        {"nbf": 2**40},
        {"sub": None},
        {"key": ec.generate_private_key(ec.SECP256R1())},
        {"key": "k" * 32, "algorithm": "HS256"},
        {"key": "", "algorithm": "none"},
    ],
    ids=lambda flaw: "-".join(flaw),
)
async def test_bad_tokens(url, issuer, flaw):
    assert await whoami(url, issuer.token(**flaw)) == 401


async def test_a_remembered_token_still_expires_and_ends_its_stream(url, issuer):
    await whoami(url, issuer.token())
    token = issuer.token(exp=time.time() + 3)
    async with over_http(url, token=token) as talk:
        await asyncio.wait_for(await talk.follow("orders://1"), 30)
    await asyncio.sleep(0.1)
    assert await whoami(url, token) == 401


async def test_keys_rotate_and_unknown_ones_cause_no_flood(url, issuer):
    assert await whoami(url, issuer.token()) == "clerk"
    issuer.keys["second"] = ec.generate_private_key(ec.SECP256R1())
    assert await whoami(url, issuer.token("second")) == "clerk"
    verify, before = JWTAuth(issuer.url, AUDIENCE), issuer.fetches
    forged = [issuer.token(f"kid-{number}", issuer.keys["first"]) for number in range(50)]
    assert set(await asyncio.gather(*map(verify, forged))) == {None}
    assert issuer.fetches - before <= 2


async def test_scopes_hide_and_refuse_by_every_route(url, issuer, version):
    subscribe = ("resources/subscribe", {"uri": "safe://top"})
    if version == STATELESS:
        subscribe = ("subscriptions/listen", {"notifications": {"resourceSubscriptions": ["safe://top"]}})
    routes = [
        ("tools/call", {"name": "open_safe"}),
        ("tools/call", {"name": "read_resource", "arguments": {"uri": "safe://top"}}),
        ("resources/read", {"uri": "safe://top"}),
        ("prompts/get", {"name": "audit", "arguments": {"depth": "deep"}}),
        ("prompts/get", {"name": "explain", "arguments": {"uri": "safe://top"}}),
        (
            "completion/complete",
            {
                "ref": {"type": "ref/resource", "uri": "safe://{shelf}"},
                "argument": {"name": "shelf", "value": ""},
            },
        ),
        (
            "completion/complete",
            {"ref": {"type": "ref/prompt", "name": "audit"}, "argument": {"name": "depth", "value": ""}},
        ),
    ]
    lists = ["tools/list", "prompts/list", "resources/list", "resources/templates/list"]
    async with (
        over_http(url, version=version, token=issuer.token(scope="admin")) as manager,
        over_http(url, version=version, token=issuer.token(scope="read")) as clerk,
    ):
        for method in lists:
            assert re.search("safe|audit", str(await manager.request(method)))
            assert not re.search("safe|audit", str(await clerk.request(method)))
        assert "open_safe" not in str(await clerk.call("open_saf"))
        for route in routes:
            assert "result" in await manager.request(*route)
        for route in [*routes, subscribe]:
            assert "error" in await clerk.request(*route)
            assert clerk.last.status_code == 403
            assert 'error="insufficient_scope", scope="admin read"' in clerk.last.headers["www-authenticate"]


async def test_scopes_stay_closed_over_http_without_auth(shop_url):
    async with over_http(shop_url) as talk:
        assert "error" in await talk.call("open_safe")


async def test_nobody_can_use_anothers_question_or_task(url, issuer):
    async with (
        over_http(url, token=issuer.token(sub="one"), capabilities=WITH_TASKS) as owner,
        over_http(url, token=issuer.token(sub="two"), capabilities=WITH_TASKS) as other,
    ):
        params = {"name": "cancel_order", "arguments": {"order_id": 1}}
        state = (await owner.request("tools/call", params))["result"]["requestState"]
        params |= {"requestState": state, "inputResponses": {"confirm": YES}}
        assert "error" in await other.request("tools/call", params)
        assert "result" in await owner.request("tools/call", params)
        task = {"taskId": (await owner.call("stocktake", ask=True))["result"]["taskId"]}
        for method in ("tasks/get", "tasks/cancel"):
            assert "error" in await other.request(method, task)
            assert "result" in await owner.request(method, task)


async def test_nobody_can_use_anothers_session(url, issuer):
    async with (
        over_http(url, version=HANDSHAKE, token=issuer.token(sub="one")) as owner,
        over_http(url, version=HANDSHAKE, token=issuer.token(sub="two")) as other,
    ):
        other.session = owner.session
        reply = await owner.start("tools/call", {"name": "ship", "arguments": {"tag": "parcel"}})
        question = await owner.next("elicitation/create")
        await other.cancel(reply)
        for talk, city in ((other, "Elsewhere"), (owner, "Oslo")):
            await talk.send(
                {
                    "jsonrpc": "2.0",
                    "id": question["id"],
                    "result": {"action": "accept", "content": {"city": city}},
                }
            )
        assert text_of(await asyncio.wait_for(reply, 30)) == "parcel to Oslo"


async def test_static_tokens_from_the_environment():
    with serving("run", SHOP, env={"TERCET_AUTH_TOKENS": "abc, def manager admin"}) as url:
        assert [await whoami(url, token) for token in ("abc", "def", "ab")] == ["token-1", "manager", 401]


async def test_a_verifier_of_ones_own(tmp_path):
    source = "from tercet import Caller\nfrom tests.server.shop import mcp\n"
    (tmp_path / "own.py").write_text(
        source + "mcp.auth = lambda token: {'a': Caller('own'), 'b': True}[token]\n"
    )
    with (tmp_path / "log").open("w") as log, serving("run", tmp_path / "own.py", stderr=log) as url:
        assert [await whoami(url, token) for token in ("a", "b")] == ["own", 401]
        assert httpx2.post(url, json={}, headers={"authorization": "Bearer hunter2"}).status_code == 503
    assert "hunter2" not in (tmp_path / "log").read_text()
