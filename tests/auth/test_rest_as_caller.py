"""A REST API behind a sign-in, called with each user's own token."""

import json

from tercet import Server, SignIn
from tercet.gateway.openapi import OpenApiSettings, openapi_server
from tests.auth.support import APP, App, serving_app


async def test_the_api_knows_each_user(provider, tmp_path):
    document = {"openapi": "3.1.0", "paths": {"/me": {"get": {"operationId": "me"}}}}
    (tmp_path / "api.json").write_text(json.dumps(document))
    settings = OpenApiSettings("api.json", base_url=provider.url, token="caller", reads_as_tools=True)
    auth = SignIn(provider.url, **APP, allow=["*@example.com"])
    server = Server("people", auth=auth, database=tmp_path / "people.db")
    server.mount(openapi_server(settings, folder=tmp_path))
    async with serving_app(lambda origin: server.http_app(public_url=f"{origin}/mcp")) as origin:
        app, users = App(f"{origin}/mcp"), [provider.account(), provider.account()]
        tokens = [await app.sign_in(user) for user in users]
        assert [json.loads(await app.call(each, "me"))["sub"] for each in tokens] == users
