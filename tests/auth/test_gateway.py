"""A gateway with sign-in sends an upstream each user's own token at the provider."""

from tercet import Caller, Context, Server, SignIn
from tercet.gateway import proxy
from tests.auth.support import APP, App, serving_app, web


async def test_an_upstream_knows_each_user_by_the_providers_token(provider, tmp_path):
    async def ask_provider(token):
        async with web(headers={"authorization": f"Bearer {token}"}) as http:
            metadata = (await http.get(f"{provider.url}/.well-known/openid-configuration")).json()
            answer = await http.get(metadata["userinfo_endpoint"])
        return Caller(answer.json()["sub"]) if answer.is_success else None

    upstream = Server("mail", auth=ask_provider)

    @upstream.tool
    def whoami(ctx: Context) -> str:
        return ctx.caller.subject

    gateway = Server("team", auth=SignIn(provider.url, **APP, allow=["*"]), database=tmp_path / "team.db")
    async with serving_app(lambda origin: upstream.http_app()) as inner:
        gateway.mount(proxy(f"{inner}/mcp", token="caller", wait=60))
        async with serving_app(lambda origin: gateway.http_app(public_url=f"{origin}/mcp")) as outer:
            app, users = App(f"{outer}/mcp"), [provider.account(), provider.account()]
            assert [await app.call(await app.sign_in(user)) for user in users] == users
