"""An upstream that is signed in to once, by the command."""

from tercet import Client
from tests.client.test_oauth import provider, tercet  # noqa: F401
from tests.gateway.support import gateway_of, text


async def test_the_sign_in_is_refreshed_from_then_on(provider, tmp_path):  # noqa: F811
    answer = provider.mcp

    async def with_a_tool(request):
        response = await answer(request)
        if response.status == 200 and (await request.json())["method"] == "tools/list":
            response.text = response.text.replace('"content"', '"tools": [{"name": "who"}], "content"')
        return response

    provider.mcp = with_a_tool
    await tercet("login", provider.url)
    async with Client(gateway_of(tmp_path, f'[servers.a]\nurl = "{provider.url}"\noauth = true')) as client:
        assert await text(client, "who") == "a1"
        provider.access = "expired"
        assert await text(client, "who") == "a3"
        provider.access = provider.refresh = "withdrawn"
        assert "nothing ran" in await text(client, "who")
    assert provider.visits == 1
