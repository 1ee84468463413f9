"""What particular providers do, played by mocks on loopback from their own docs."""

import time

import pytest

from tercet.auth.policy import UserPattern
from tercet.auth.signin.providers import GitHub
from tests.auth.support import query_of
from tests.support.wire import until


def authorizes(issuer, path, **answer):
    """Let everyone straight through, and keep what was asked."""

    def authorize(path, *_):
        issuer.asked = asked = query_of(path)
        extra = "".join(f"&{name}={value}" for name, value in answer.items())
        return 302, None, {"Location": f"{asked['redirect_uri']}?code=c&state={asked['state']}{extra}"}

    issuer.routes[path] = authorize


@pytest.fixture
def openid(issuer):
    issuer.claims, issuer.userinfo, issuer.reply = {}, (401, None), {"refresh_token": "r"}

    def token(*_):
        claims = {"aud": "tercet", "iat": int(time.time()), "nonce": issuer.asked["nonce"], **issuer.claims}
        return 200, {"access_token": "a", "id_token": issuer.token(**claims), **issuer.reply}

    issuer.routes = {"/token": token, "/userinfo": lambda *_: issuer.userinfo}
    authorizes(issuer, "/authorization")
    issuer.metadata = {
        f"{name}_endpoint": f"{issuer.url}/{name}" for name in ("authorization", "token", "userinfo")
    }
    return issuer


async def gets_in(app):
    return "code" in await app.authorize("anyone")


async def test_only_an_address_that_its_own_source_verifies_counts(serve, openid):
    ann = {"email": "ann@example.com"}
    async with serve(at=openid.url) as app:
        for openid.claims, openid.userinfo, expected in [
            (ann | {"xms_edov": True}, (401, None), True),  # Entra ID
            (ann | {"xms_edov": False}, (401, None), False),
            (ann, (200, {"sub": "ann", **ann, "email_verified": "true"}), True),  # Cognito
            (ann, (200, {"sub": "ann", "email": "eve@other.example", "email_verified": True}), False),
            ({}, (200, {"sub": "eve", **ann, "email_verified": True}), False),
            ({"verified_emails": ["ann@example.com"]}, (401, None), False),
        ]:
            assert await gets_in(app) == expected, openid.claims


async def test_the_log_tells_of_a_wrong_issuer_at_the_start(serve, openid, caplog):
    async with serve(at=f"{openid.url}/"):
        await until(lambda: f"Its metadata calls it {openid.url!r}" in caplog.text)


async def test_an_id_token_must_be_for_this_app_and_this_visit(serve, openid):
    async with serve(at=openid.url, allow="*") as app:
        assert await gets_in(app)
        for openid.claims in (
            {"aud": "other"},
            {"nonce": "other"},
            {"nonce": None},
            {"exp": 1},
            {"iss": "x"},
        ):
            assert not await gets_in(app)


async def test_with_no_refresh_token_userinfo_must_still_know_the_user(serve, openid):
    openid.reply, openid.userinfo = {}, (200, {"sub": "ann"})
    async with serve(at=openid.url, allow="*") as app:
        tokens = (await app.refresh(await app.sign_in("ann"))).raise_for_status().json()
        openid.userinfo = 401, None
        assert (await app.refresh(tokens)).json()["error"] == "invalid_grant"


async def test_an_expired_client_secret_signs_nobody_out(serve, openid):
    async with serve(at=openid.url, allow="*") as app:
        tokens, working = await app.sign_in("ann"), openid.routes["/token"]
        openid.routes["/token"] = lambda *_: (401, {"error": "invalid_client"})
        assert (await app.refresh(tokens)).status_code == 503
        openid.routes["/token"] = working
        assert (await app.refresh(tokens)).status_code == 200


async def test_google_vouches_for_a_companys_address_only_with_its_workspace(serve, openid, monkeypatch):
    monkeypatch.setattr("tercet.auth.signin.providers._GOOGLE", openid.url)
    openid.claims = {"email": "ann@example.com", "email_verified": True}
    for allow in ("*@example.com", "org:example.com"):
        async with serve(at="google", allow=allow) as app:
            openid.claims.pop("hd", None)
            assert not await gets_in(app)
            openid.claims["hd"] = "example.com"
            assert await gets_in(app)
    assert (openid.asked["access_type"], openid.asked["scope"]) == ("offline", "openid email profile")


async def test_github(serve, issuer, monkeypatch):
    monkeypatch.setattr(GitHub, "issuer", issuer.url)
    monkeypatch.setattr(GitHub, "api", issuer.url)
    orgs = [{"login": f"org-{number}"} for number in range(100)] + [{"login": "Acme"}]
    emails = [
        {"email": "ann@home.example", "primary": True, "verified": True},
        {"email": "ann@example.com", "primary": False, "verified": True},
        {"email": "ann@other.example", "primary": False, "verified": False},
    ]

    def token(_, form, headers):
        assert (form["client_id"], headers["Accept"]) == ("tercet", "application/json")
        return 200, {"access_token": "gho_a", "token_type": "bearer"}

    issuer.routes = {
        "/login/oauth/access_token": token,
        "/user": lambda *_: (200, {"id": 7, "login": "ann"}),
        "/user/emails": lambda *_: (200, emails),
        "/user/orgs": lambda path, *_: (200, orgs[(int(query_of(path)["page"]) - 1) * 100 :][:100]),
        "/user/teams": lambda *_: (200, [{"slug": "ops", "organization": {"login": "Acme"}}]),
    }
    authorizes(issuer, "/login/oauth/authorize", iss=f"{issuer.url}/login/oauth")
    for allow, expected in {"*@example.com": True, "*@other.example": False}.items():
        async with serve(at="github", allow=allow, grants={}) as app:
            assert await gets_in(app) == expected and issuer.asked["scope"] == "user:email"
    async with serve(at="github", allow="org:acme", grants={"group:Acme/ops": "notes:admin"}) as app:
        left, revoked = await app.sign_in("ann", scope="notes:admin"), await app.sign_in("ann")
        assert await app.call(left) == "7 notes:admin"
        assert await app.call(left, "token_at_provider") == "gho_a"
        orgs.pop()
        assert (await app.refresh(left)).json()["error"] == "invalid_grant"
        issuer.routes["/user"] = lambda *_: (401, {"message": "Bad credentials"})
        assert (await app.refresh(revoked)).json()["error"] == "invalid_grant"


def test_an_address_matches_in_any_ascii_case_and_no_other():
    pattern = UserPattern(" Kim@Example.com ")
    verdicts = [
        pattern.matches({"email": f"{name}@example.COM", "email_verified": True})
        for name in ("kIM", "\u212aim")
    ]
    assert verdicts == [True, False]
