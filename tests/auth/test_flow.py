"""Signing in, one HTTP request at a time: what works, and what is refused."""

import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from tercet.auth.signin.clients import OAuthClient
from tests.auth.support import REDIRECT, App, consent_form, follow, query_of, web
from tests.support.wire import HANDSHAKE, STATELESS, over_http, text_of


def error_of(response):
    return response.status_code, response.json()["error"]


async def test_a_client_finds_its_way_from_the_first_refusal(serve):
    async with serve(scopes=["notes:read"]) as app, web() as http:
        challenge = (await http.post(app.url, json={})).headers["www-authenticate"]
        assert 'scope="notes:read"' in challenge
        resource = (await http.get(re.search('resource_metadata="(.*?)"', challenge)[1])).json()
        assert (resource["resource"], resource["scopes_supported"]) == (app.url, ["notes:read"])
        (issuer,) = resource["authorization_servers"]
        metadata = (await http.get(f"{issuer}/.well-known/oauth-authorization-server")).json()
        assert metadata["issuer"] == issuer and metadata["code_challenge_methods_supported"] == ["S256"]


@pytest.mark.parametrize("version", [STATELESS, HANDSHAKE])
async def test_each_user_is_themselves(app, provider, version):
    for user in (provider.account(), provider.account()):
        answer = await app.authorize(user)
        assert (answer["state"], answer["iss"]) == ("the state", app.root)
        response = await app.redeem(answer["code"])
        assert response.headers["cache-control"] == "no-store" and response.json()["expires_in"] == 900
        async with over_http(app.url, version=version, token=response.json()["access_token"]) as talk:
            assert text_of(await talk.call("whoami")) == user


async def test_a_replayed_code_ends_what_it_brought(app, provider):
    code = (await app.authorize(user := provider.account()))["code"]
    tokens = (await app.redeem(code)).json()
    assert await app.call(tokens) == user
    assert error_of(await app.redeem(code)) == (400, "invalid_grant")
    assert await app.call(tokens) == 401
    assert error_of(await app.refresh(tokens)) == (400, "invalid_grant")


async def test_a_code_needs_its_verifier_redirect_client_and_resource(app, provider):
    code = (await app.authorize(provider.account()))["code"]
    other = App(app.url)
    await other.register()
    for change, error in [
        ({"code_verifier": "x" * 43}, "invalid_grant"),
        ({"code_verifier": ""}, "invalid_request"),
        ({"redirect_uri": "http://127.0.0.1:2/done"}, "invalid_grant"),
        (other.login, "invalid_grant"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"grant_type": "refresh_token", "refresh_token": code}, "invalid_grant"),
        ({"grant_type": "client_credentials"}, "unsupported_grant_type"),
        ({"grant_type": 'é"'}, "unsupported_grant_type"),
    ]:
        assert error_of(await app.redeem(code, **change)) == (400, error)
    assert await app.call({"access_token": code}) == 401
    tokens = (await app.redeem(code)).json()
    assert error_of(await app.redeem(tokens["refresh_token"])) == (400, "invalid_grant")
    assert await app.call({"access_token": tokens["refresh_token"]}) == 401


async def test_a_code_expires(app, provider, monkeypatch):
    monkeypatch.setattr("tercet.auth.signin.sign_ins._CODE_SECONDS", 0)
    assert error_of(await app.redeem((await app.authorize(provider.account()))["code"]))[1] == "invalid_grant"


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ],
)
async def test_a_bad_request_goes_back_only_to_the_users_own_machine(app, change, error):
    await app.register(redirect_uris=[REDIRECT, "https://site.example/done"])
    async with web() as browser:
        answer = query_of((await browser.get(app.authorization_url(**change))).headers["location"])
        assert (answer["error"], answer["state"], answer["iss"]) == (error, "the state", app.root)
        page = await browser.get(app.authorization_url(**change, redirect_uri="https://site.example/done"))
        assert page.status_code == 400 and error in page.text


async def test_a_redirect_matches_exactly_but_for_a_loopback_port(app, provider):
    await app.register(redirect_uris=[REDIRECT, "https://site.example/done", "cursor://editor/done"])
    foreign = "https://other.example/done https://site.example:8443/done https://site.example/done/.. "
    foreign += "https://site.example/done?a=1 http://localhost:1/done http://127.0.0.1:1/other "
    foreign += "http://127.0.0.1:1@other.example/done http://127.0.0.1:1/done#a http://127.0.0.1:x/done"
    async with web() as browser:
        for uri in foreign.split():
            assert (await browser.get(app.authorization_url(redirect_uri=uri))).status_code == 400
        assert (await browser.get(app.authorization_url(client_id="unknown"))).status_code == 400
        assert (await browser.get(app.authorization_url() + "&redirect_uri=x")).status_code == 400
    for uri in ("http://127.0.0.1:50123/done", "https://site.example/done", "cursor://editor/done"):
        assert "code" in await app.authorize(provider.account(), redirect_uri=uri)


@given(st.lists(st.sampled_from([*":@/\\?#.\t[]", "1", "%2f", "127.0.0.1", "other.example"]), max_size=5))
def test_whatever_matches_a_loopback_redirect_leads_there(pieces):
    uri = f"http://127.0.0.1{''.join(pieces)}/done"
    if OAuthClient("id", "name", [REDIRECT]).check_redirect_uri(uri):
        assert URL(uri).with_port(None) == URL("http://127.0.0.1/done")


async def test_registration_refuses_unsafe_redirects_and_odd_bodies(app):
    unsafe = [
        "http://site.example/done",
        "javascript:alert(1)",
        "javascript://a/%0aalert(1)",
        "data:text/html,",
    ]
    unsafe += ["https://a@site.example/", "https://site.example/#a", "https://site.example\\.a/", "", 5, None]
    for uris in [*([uri] for uri in unsafe), [], REDIRECT, [REDIRECT] * 21]:
        assert error_of(await app.register(redirect_uris=uris)) == (400, "invalid_redirect_uri")
    for body in (b"", b"[]", b"\xff", b"[" * 20_000):
        assert error_of(await app.post("register", content=body)) == (400, "invalid_client_metadata")
    assert (await app.register(client_name="x" * 40_000)).status_code == 413
    odd = await app.register(client_name=[1], grant_types=["device_code"], token_endpoint_auth_method={})
    assert odd.status_code == 201 and odd.json()["grant_types"] == ["authorization_code", "refresh_token"]


async def test_registration_is_limited(app):
    async with web() as http:
        asked = {"url": f"{app.root}/auth/register", "json": {"redirect_uris": [REDIRECT]}}
        responses = [await http.post(**asked) for _ in range(61)]
    assert [response.status_code for response in responses] == [201] * 60 + [429]
    assert responses[-1].headers["retry-after"] == "60"


async def test_a_client_with_a_secret_needs_it(app, provider):
    await app.register(token_endpoint_auth_method="client_secret_basic")
    code, secret = (await app.authorize(provider.account()))["code"], app.login["client_secret"]
    for wrong in ("", "guess"):
        assert error_of(await app.redeem(code, client_secret=wrong)) == (401, "invalid_client")
    form = {"grant_type": "refresh_token", "refresh_token": (await app.redeem(code)).json()["refresh_token"]}
    assert (await app.post("token", data=form, auth=(app.login["client_id"], secret))).status_code == 200


async def test_the_consent_page_tells_all_as_text_and_cannot_be_framed(serve):
    async with serve(provider_scopes=["calendar"]) as app, web() as browser:
        await app.register(
            client_name="<script>Chat\u202e</script>", redirect_uris=["https://site.example/a'b"]
        )
        page = await browser.get(app.authorization_url(redirect_uri=None, scope="notes:admin <b>"))
    assert "<script>" not in page.text and "<b>" not in page.text and "notes:read" not in page.text
    for told in ("&lt;script&gt;Chat&lt;", "https://site.example/a&#x27;b", "notes:admin", "calendar"):
        assert told in page.text
    assert page.headers["x-frame-options"] == "DENY"
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


async def test_over_https_the_cookie_is_the_hosts_alone(serve):
    async with serve(public_url="https://notes.example/mcp") as app, web() as browser:
        await app.register()
        cookie = (await browser.get(app.authorization_url(resource="https://NOTES.example:443/mcp/"))).headers
    name, *attributes = cookie["set-cookie"].split("; ")
    assert name.startswith("__Host-") and {"Secure", "HttpOnly", "SameSite=lax", "Path=/"} <= set(attributes)


async def test_a_consent_counts_only_in_its_own_browser(app):
    await app.register()
    async with web() as first, web() as second:
        action, form = consent_form(await first.get(app.authorization_url()))
        assert (await second.post(action, data=form)).status_code == 403
        await second.get(app.authorization_url())  # Now it has a cookie of its own.
        assert (await second.post(action, data=form)).status_code == 403
        assert (
            await first.post(action, data=form, headers={"sec-fetch-site": "same-site"})
        ).status_code == 403
        await first.get(app.authorization_url())  # A second tab spoils nothing.
        denied = await first.post(action, data=form | {"decision": "deny"})
        assert query_of(denied.headers["location"])["error"] == "access_denied"


async def test_only_the_browser_that_consented_can_finish_and_only_once(app, provider):
    await app.register()
    callback = f"{app.root}/auth/callback"
    async with web() as first, web() as second:
        action, form = consent_form(await first.get(app.authorization_url()))
        to_provider = await first.post(action, data=form)
        assert (
            await second.get(await follow(second, to_provider, provider.account(), callback))
        ).status_code == 403
        back = await follow(first, to_provider, provider.account(), callback)
        assert "code" in query_of((await first.get(back)).headers["location"])
        assert (await first.get(back)).status_code == 403


async def test_an_answer_in_another_providers_name_is_refused(app, provider):
    await app.register()
    async with web() as browser:
        action, form = consent_form(await browser.get(app.authorization_url()))
        back = await follow(
            browser, await browser.post(action, data=form), provider.account(), app.root + "/"
        )
        response = await browser.get(str(URL(back).update_query(iss="https://other.example")))
    assert query_of(response.headers["location"])["error"] == "access_denied"


@pytest.mark.parametrize(
    "claims",
    [
        {"email": "eve@other.example"},
        {"email": "eve@example.com.other.example"},
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None},
    ],
)
async def test_an_outsider_gets_no_code(app, provider, claims, caplog):
    answer = await app.authorize(user := provider.account(**claims))
    assert answer["error"] == "access_denied" and "code" not in answer
    assert user in caplog.text


async def test_allow_takes_groups_and_functions(serve, provider):
    insider, outsider = provider.account(groups=["staff"], name="Ann"), provider.account(groups=["other"])
    for allow in ("group:staff, bob@example.com", lambda user: user.claims.get("name") == "Ann"):
        async with serve(allow=allow) as app:
            assert ["code" in await app.authorize(user) for user in (insider, outsider)] == [True, False]
    async with serve(allow=lambda user: user.claims["missing"]) as app:
        assert (await app.authorize(insider))["error"] == "temporarily_unavailable"


async def test_a_token_is_for_one_server_even_in_a_shared_database(serve, provider):
    async with serve() as app, serve() as other:
        tokens = await app.sign_in(provider.account())
        assert await other.call(tokens) == 401
        assert "error_description" in other.last.headers["www-authenticate"]
        other.login = app.login
        assert error_of(await other.refresh(tokens))[1] == "invalid_client"


async def test_the_providers_token_works_there_and_not_here(app, provider):
    tokens = await app.sign_in(user := provider.account())
    theirs = await app.call(tokens, "token_at_provider")
    assert theirs not in str(tokens) and await app.call({"access_token": theirs}) == 401
    async with web(headers={"authorization": f"Bearer {theirs}"}) as http:
        assert (await http.get(f"{provider.url}/me")).json()["sub"] == user


async def test_a_step_up_brings_only_what_the_user_is_granted(serve, provider):
    admin, clerk = provider.account(groups=["admins"]), provider.account()
    async with serve(scopes=["notes:read"], implies={"notes:admin": ["notes:write"]}) as app:
        tokens = await app.sign_in(admin, scope="openid offline_access")
        assert await app.call(tokens, "purge") == 403
        asked = re.search('scope="(.*?)"', app.last.headers["www-authenticate"].partition(", ")[2])[1]
        assert asked == "notes:admin notes:read"
        assert error_of(await app.refresh(tokens, scope=asked)) == (400, "invalid_scope")
        assert (await app.refresh(tokens, scope="openid offline_access")).json()["scope"] == "notes:read"
        tokens = await app.sign_in(admin, scope=asked)
        assert await app.call(tokens) == f"{admin} notes:admin notes:read notes:write"
        assert (await app.sign_in(clerk, scope=asked))["scope"] == "notes:read"


async def test_a_refresh_token_used_twice_ends_its_family(app, provider):
    first = await app.sign_in(user := provider.account())
    elsewhere = await app.sign_in(user)
    second = (await app.refresh(first)).json()
    third = (await app.refresh(second)).json()
    assert await app.call(third) == user
    assert error_of(await app.refresh(first)) == (400, "invalid_grant")
    assert error_of(await app.refresh(third)) == (400, "invalid_grant")
    assert [await app.call(tokens) for tokens in (third, elsewhere)] == [401, user]


async def test_of_requests_that_race_for_a_code_one_wins(app, provider):
    code = (await app.authorize(provider.account()))["code"]
    responses = await asyncio.gather(*(app.redeem(code) for _ in range(5)))
    assert sorted(response.status_code for response in responses) == [200, 400, 400, 400, 400]


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
async def test_revocation(app, provider, kind):
    tokens = await app.sign_in(user := provider.account())
    other = App(app.url)
    await other.register()
    await app.post("revoke", data={"token": tokens[kind], **other.login})
    assert await app.call(tokens) == user
    for _ in range(2):
        assert (await app.post("revoke", data={"token": tokens[kind], **app.login})).status_code == 200
    assert await app.call(tokens) == 401 and (await app.refresh(tokens)).status_code == 400


async def test_a_user_can_be_signed_out_everywhere(app, provider):
    gone, stays = provider.account(), provider.account()
    signed_in = [await app.sign_in(user) for user in (gone, gone, stays)]
    await asyncio.gather(*map(app.call, signed_in))
    await app.auth.sign_out(gone)
    assert [await app.call(tokens) for tokens in signed_in] == [401, 401, stays]


async def test_a_refresh_asks_the_provider_again(app, provider):
    removed, moved, demoted = (provider.account(groups=["admins"]) for _ in range(3))
    signed_in = [await app.sign_in(user, scope="notes:admin") for user in (removed, moved, demoted)]
    provider.remove(removed)
    provider.account(moved, email="moved@other.example")
    provider.account(demoted)
    for tokens in signed_in[:2]:
        assert error_of(await app.refresh(tokens)) == (400, "invalid_grant")
        assert await app.call(tokens) == 401
    assert await app.call((await app.refresh(signed_in[2])).json()) == demoted
    assert await app.call(signed_in[2], "purge") == 403


async def test_a_provider_that_is_down_signs_nobody_out(app, provider):
    tokens = await app.sign_in(user := provider.account())
    with provider.down():
        assert error_of(await app.refresh(tokens)) == (503, "temporarily_unavailable")
        assert await app.call(tokens) == user
    assert (await app.refresh(tokens)).status_code == 200


async def test_one_user_cannot_flood_the_provider_or_the_database(serve, provider, monkeypatch):
    monkeypatch.setattr("tercet.auth.signin.service._REFRESHES_PER_MINUTE", 1)
    monkeypatch.setattr("tercet.auth.signin.store._MOST_SIGN_INS_OF_A_USER", 2)
    modest, greedy = provider.account(), provider.account()
    async with serve() as app:
        signed_in = [await app.sign_in(user) for user in (modest, greedy, greedy, greedy)]
        assert [(await app.refresh(tokens)).status_code for tokens in signed_in[::-1]] == [200, 429, 400, 200]


async def test_an_access_token_expires(serve, provider):
    async with serve(token_seconds=1) as app:
        tokens = await app.sign_in(provider.account())
        await app.call(tokens)
        await asyncio.sleep(1)
        assert await app.call(tokens) == 401 and "expired" in app.last.headers["www-authenticate"]
