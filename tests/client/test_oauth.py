"""Saved sign-ins, by the real commands, against an authorization server that approves at once."""

import asyncio
import os
import stat
import sys
from itertools import count

import pytest
from aiohttp import web
from yarl import URL

from tercet import Client
from tercet.client import HttpError
from tests.client.support import text
from tests.support.processes import TERCET


class Provider:
    """An MCP server and its authorization server. A refresh token works once."""

    def __init__(self):
        self.numbers = count(1)
        self.access = self.refresh = None
        self.visits, self.grants, self.revoked = 0, [], []
        self.is_open = False  # Whether connecting needs no token.

    async def respond(self, request):
        origin = str(request.url.origin())
        if "oauth-protected-resource" in request.path:
            return web.json_response({"resource": f"{origin}/mcp", "authorization_servers": [origin]})
        if "oauth-authorization-server" in request.path:
            names = ("authorization", "token", "registration", "revocation")
            endpoints = {f"{name}_endpoint": f"{origin}/{name}" for name in names}
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return web.json_response({"issuer": origin, **endpoints, **supported})
        return await getattr(self, request.path[1:])(request)

    async def registration(self, request):
        return web.json_response({**await request.json(), "client_id": "c"}, status=201)

    async def authorization(self, request):
        self.visits += 1
        raise web.HTTPFound(
            URL(request.query["redirect_uri"]).with_query(code="c", state=request.query["state"])
        )

    async def token(self, request):
        form = await request.post()
        if form.get("refresh_token", self.refresh) != self.refresh:
            return web.json_response({"error": "invalid_grant"}, status=400)
        self.grants.append(form["grant_type"])
        self.access, self.refresh = (f"{kind}{next(self.numbers)}" for kind in "ar")
        tokens = {"access_token": self.access, "refresh_token": self.refresh}
        return web.json_response({**tokens, "token_type": "Bearer", "expires_in": 3600})

    async def revocation(self, request):
        self.revoked.append((await request.post())["token"])
        return web.Response()

    async def mcp(self, request):
        message = await request.json()
        greets = message["method"] == "server/discover"
        if request.headers.get("Authorization") != f"Bearer {self.access}" and not (greets and self.is_open):
            return web.Response(status=401, headers={"WWW-Authenticate": "Bearer"})
        said = {"content": [{"type": "text", "text": self.access}]}
        result = {"supportedVersions": ["2026-07-28"]} if greets else said
        return web.json_response({"jsonrpc": "2.0", "id": message["id"], "result": result})


@pytest.fixture
async def provider(tmp_path, monkeypatch):
    monkeypatch.setenv("TERCET_OAUTH_DIR", str(tmp_path / "tokens"))
    (tmp_path / "browser.py").write_text("import sys, urllib.request; urllib.request.urlopen(sys.argv[1])")
    monkeypatch.setenv("BROWSER", f'"{sys.executable}" "{tmp_path / "browser.py"}" %s')
    made = Provider()
    async with await asyncio.get_running_loop().create_server(
        web.Server(made.respond), "127.0.0.1", 0
    ) as server:
        made.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp"
        yield made
        server.close()


async def tercet(*words):
    process = await asyncio.create_subprocess_exec(*TERCET, *words, stdout=asyncio.subprocess.PIPE)
    output, _ = await process.communicate()
    assert process.returncode == 0
    return output.decode()


async def test_one_login_lasts_until_logout(provider, tmp_path):
    with pytest.raises(HttpError, match=f"Run: tercet login {provider.url}"):
        await Client(provider.url, oauth="saved").__aenter__()
    assert "Signed in" in await tercet("login", provider.url)
    if os.name == "posix":
        assert {stat.S_IMODE(path.stat().st_mode) for path in (tmp_path / "tokens").iterdir()} == {0o600}

    async with Client(provider.url, oauth="saved") as one, Client(provider.url, oauth="saved") as other:
        assert text(await one.call_tool("who")) == "a1"
        provider.access = "expired"
        results = await asyncio.gather(*(each.call_tool("who") for each in (one, other) * 3))
        assert set(map(text, results)) == {"a3"}
    assert (provider.visits, provider.grants) == (1, ["authorization_code", "refresh_token"])

    assert "Signed out" in await tercet("logout", provider.url)
    assert "r4" in provider.revoked
    with pytest.raises(HttpError, match="tercet login"):
        await Client(provider.url, oauth="saved").__aenter__()
    assert provider.visits == 1


async def test_a_withdrawn_sign_in_opens_no_browser(provider):
    provider.is_open = True
    await tercet("login", provider.url)
    async with Client(provider.url, oauth="saved") as client:
        provider.access = provider.refresh = "withdrawn"
        with pytest.raises(HttpError, match="tercet login"):
            await client.call_tool("who")
    assert provider.visits == 1
