"""A client in process stands for the same user as it would over HTTP."""

import pytest

from tercet import Caller, Client, Context, ProtocolError, Server, StaticTokens
from tercet.client import HttpError
from tests.client.support import ERAS, text

ANN, BOSS = Caller("ann", scopes=["read"]), Caller("boss", scopes=["admin"])


def office(**options):
    mcp = Server("office", **options)

    @mcp.tool
    def who(ctx: Context) -> str:
        return ctx.caller.subject

    @mcp.tool(scopes=["admin"])
    def purge() -> str:
        return "purged"

    return mcp


async def anns_token():
    return "a" * 20


@pytest.mark.parametrize("version", ERAS)
@pytest.mark.parametrize(
    "ann",
    [
        {"as_caller": ANN},
        {"token": "a" * 20 + "\n"},
        {"token": anns_token},
        {"headers": {"authorization": "Bearer " + "a" * 20}},
    ],
)
async def test_each_user_has_their_own_scopes(ann, version):
    mcp = office(auth=StaticTokens({"a" * 20: ANN}))
    async with Client(mcp, version=version, **ann) as client, Client(mcp, as_caller=BOSS) as boss:
        assert text(await boss.call_tool("purge")) == "purged"
        assert text(await client.call_tool("who")) == "ann"
        assert [tool.name for tool in await client.list_tools()] == ["who"]
        with pytest.raises(ProtocolError):
            await client.call_tool("purge")


@pytest.mark.parametrize("token", ["wrong", ""])
async def test_a_bad_token_is_refused_as_over_http(token):
    with pytest.raises(HttpError, match="refused the token") as caught:
        await Client(office(auth=StaticTokens({"a" * 20: ANN})), token=token).__aenter__()
    assert caught.value.status == 401


async def test_a_token_is_not_ignored_where_nothing_checks_it():
    with pytest.raises(ValueError, match="no auth"):
        await Client(Server("open"), token="t").__aenter__()


@pytest.mark.parametrize("target", ["http://127.0.0.1:1/mcp", "server.py"])
def test_nobody_can_claim_to_be_a_user_of_a_remote_server(target):
    with pytest.raises(ValueError, match="in this process"):
        Client(target, as_caller=BOSS)
