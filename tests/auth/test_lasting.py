"""Sign-ins through restarts, outages and new keys, and on two workers."""

import asyncio
import sqlite3
import stat
from contextlib import closing
from pathlib import Path
from time import monotonic

import psycopg
import pytest

from tercet import Caller, SettingError, SignIn, ToolError, provider_token
from tercet.auth.signin.sign_ins import SignIns
from tests.auth.notes import notes
from tests.auth.support import APP, App, serving_app, web
from tests.support.wire import over_http

KEY, NEW_KEY = "k" * 32, "n" * 32


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    return tmp_path / "notes.db" if request.param == "sqlite" else request.getfixturevalue("postgres_url")


async def until(check):
    while not await check():
        await asyncio.sleep(0.05)


def sql(file, statement):
    with closing(sqlite3.connect(file)) as connection, connection:
        return connection.execute(statement).fetchall()


async def test_a_restart_signs_nobody_out_but_those_no_longer_allowed(serve, provider, database):
    stays, leaves = provider.account(), provider.account()
    async with serve(database=database) as app:
        signed_in = [await app.sign_in(user) for user in (stays, leaves)]
    async with serve(app.port, database, allow=f"{stays}@example.com"):
        assert await app.call(signed_in[0]) == stays
        assert [(await app.refresh(tokens)).status_code for tokens in signed_in] == [200, 400]


async def test_the_file_is_private_and_holds_no_secret(app, provider, tmp_path):
    await app.register(token_endpoint_auth_method="client_secret_post")
    code = (await app.authorize(provider.account()))["code"]
    tokens = (await app.redeem(code)).json()
    secrets = [
        code,
        tokens["access_token"],
        tokens["refresh_token"],
        await app.call(tokens, "token_at_provider"),
    ]
    stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    for secret in (*secrets, app.login["client_secret"], APP["client_secret"]):
        assert not any(part.encode() in stored for part in secret.split("."))
    assert stat.S_IMODE((tmp_path / "notes.db").stat().st_mode) == 0o600


async def test_a_key_can_be_replaced_and_a_lost_one_means_signing_in_again(serve, provider):
    async with serve() as app:
        tokens = await app.sign_in(provider.account())
    for keys in ([KEY], [NEW_KEY, KEY], [NEW_KEY]):
        async with serve(app.port, encryption_keys=keys):
            tokens = (await app.refresh(tokens)).raise_for_status().json()
    async with serve(app.port):
        assert "sign in again" in await app.call(tokens, "token_at_provider")
        assert (await app.refresh(tokens)).json()["error"] == "invalid_grant"


async def test_schema_1_as_it_was_first_written_opens(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "notes.db")) as connection:
        connection.executescript(Path(__file__).with_name("schema-1.sql").read_text())
    server = notes(
        auth=SignIn("http://127.0.0.1:1", **APP, allow="*", grants={"*": "notes:read"}), database=file
    )
    # The sample's provider is only a name, so nothing may ask it.
    server.auth.token_seconds, server.auth.provider.discover = 2**40, lambda: asyncio.sleep(0)
    async with serving_app(lambda _: server.http_app(public_url="https://notes.example/mcp")) as origin:
        app, tokens = App(f"{origin}/mcp"), {"access_token": "tercet_sample"}
        assert await app.call(tokens) == "ann notes:read"
        assert await app.call(tokens, "token_at_provider") == "the provider's token"
        await app.post(
            "revoke", data={"token": "family.secret", "client_id": "app", "client_secret": "its secret"}
        )
        assert await app.call(tokens) == 401


async def test_a_newer_schema_is_refused_untouched(serve, provider, tmp_path):
    async with serve():
        pass
    sql(file := tmp_path / "notes.db", "UPDATE tercet_signin_schema SET version = 2")
    before = file.read_bytes()
    server = notes(auth=SignIn(provider.url, **APP, allow="*"), database=file)
    with pytest.raises(SettingError, match="schema 2"):
        async with server.http_app(public_url="https://notes.example/mcp").lifespan():
            pass
    assert file.read_bytes() == before


async def test_unused_clients_expire_and_are_capped(serve, provider, tmp_path, monkeypatch):
    monkeypatch.setattr("tercet.auth.signin.service._SWEEP_SECONDS", 0.05)
    monkeypatch.setattr("tercet.auth.signin.store._MOST_UNUSED_CLIENTS", 2)

    async def clients_are(count):
        return len(sql(tmp_path / "notes.db", "SELECT id FROM tercet_signin_clients")) == count

    async with serve() as app:
        tokens = await app.sign_in(provider.account())
        for _ in range(5):
            await App(app.url).register()
        await until(lambda: clients_are(3))
        sql(tmp_path / "notes.db", "UPDATE tercet_signin_clients SET expires_at = expires_at - 86400")
        await until(lambda: clients_are(1))
        assert (await app.refresh(tokens)).status_code == 200


async def test_a_provider_token_needs_only_the_caller_and_is_kept_fresh(app, provider, monkeypatch):
    monkeypatch.setattr("tercet.auth.signin.sign_ins._REMEMBERED_SECONDS", 0)
    # One that has under a minute to live is renewed.
    lasting, brief = provider.account(), provider.account(token_seconds=30)
    callers = [
        Caller(user, (), (await app.sign_in(user)) and app.login["client_id"], app.root)
        for user in (lasting, brief)
    ]
    for caller, different in zip(callers, (1, 2), strict=True):
        tokens = {await provider_token(caller) for _ in range(2)}
        assert len(tokens) == different
        async with web(headers={"authorization": f"Bearer {tokens.pop()}"}) as http:
            assert (await http.get(f"{provider.url}/me")).json()["sub"] == caller.subject
    provider.remove(brief)
    for nobody in (callers[1], Caller(lasting, (), "another client", app.root), Caller(lasting), None):
        with pytest.raises(ToolError):
            await provider_token(nobody)


async def test_two_workers_take_turns_at_the_provider(serve, provider, database):
    """This provider ends the user's grant if one of its refresh tokens is used twice."""
    async with serve(database=database) as first, serve(0, database, first.url) as second:
        tokens = await first.sign_in(provider.account(token_seconds=30))
        said = await asyncio.gather(*(app.call(tokens, "token_at_provider") for app in (first, second) * 4))
        assert all(len(token) == 43 for token in said), said
        second.login = first.login
        assert (await second.refresh(tokens)).status_code == 200


async def test_refreshes_that_overlap_count_as_one_use(serve, provider, database, monkeypatch):
    all_arrived, check_again = asyncio.Barrier(4), SignIns.check_again

    async def slowly(*arguments):
        await all_arrived.wait()
        return await check_again(*arguments)

    async with serve(database=database) as first, serve(0, database, first.url) as second:
        old = await first.sign_in(user := provider.account())
        second.login = first.login
        with monkeypatch.context() as patch:
            patch.setattr(SignIns, "check_again", slowly)
            responses = await asyncio.gather(*(app.refresh(old) for app in (first, second) * 2))
        new = [response.raise_for_status().json() for response in responses]
        assert len({tokens["refresh_token"] for tokens in new}) == 1
        assert [await first.call(tokens) for tokens in new] == [user] * 4
        assert (await first.refresh(old)).json()["error"] == "invalid_grant"
        assert (await second.refresh(new[0])).json()["error"] == "invalid_grant"


async def test_a_revocation_reaches_the_other_worker_and_ends_its_streams(serve, provider, database):
    async with serve(database=database) as first, serve(0, database, first.url) as second:
        tokens = await first.sign_in(user := provider.account())
        assert await second.call(tokens) == user
        async with over_http(second.url, token=tokens["access_token"]) as talk:
            stream = await talk.follow("notes://all")
            await first.post("revoke", data={"token": tokens["refresh_token"], **first.login})
            promised = monotonic() + 5  # On a slow machine, the worker asks for itself by then.
            while monotonic() < promised and await second.call(tokens) == user:
                await asyncio.sleep(0.2)
            assert await second.call(tokens) == 401
            await asyncio.wait_for(asyncio.gather(*talk.exchanges.values()), 60)
            stream.cancel()


async def test_while_the_database_is_down_nobody_gets_in_or_is_signed_out(
    serve, provider, postgres_url, monkeypatch
):
    monkeypatch.setattr("tercet.auth.signin.access._TRUSTED_SECONDS", 0)
    server, _, name = postgres_url.rpartition("/")
    async with serve(database=postgres_url) as app:
        tokens = await app.sign_in(user := provider.account())
        assert await app.call(tokens) == user
        with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
            admin.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
            )
            assert await app.call(tokens) == 503
            assert (await app.refresh(tokens)).json()["error"] == "temporarily_unavailable"
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        assert await app.call((await app.refresh(tokens)).json()) == user
