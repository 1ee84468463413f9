"""Signing users in to a server, through its consent page and the loopback issuer."""

import re
from urllib.parse import parse_qs, urlsplit

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge

REDIRECT, VERIFIER = "http://127.0.0.1:1/done", "v" * 43


def sign_in(port, count):
    """The access tokens of `count` users."""
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}/auth/", trust_env=False, timeout=60) as http:
        metadata = {"redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none"}
        client = {"client_id": http.post("register", json=metadata).raise_for_status().json()["client_id"]}
        return [_access_token(http, client) for _ in range(count)]


def _access_token(http, client):
    challenge = {"code_challenge": create_s256_code_challenge(VERIFIER), "code_challenge_method": "S256"}
    page = http.get("authorize", params={"response_type": "code", **client, **challenge})
    response = http.post("consent", data={"request": re.search('"request" value="(.*?)"', page.text)[1]})
    while not (location := response.headers["location"]).startswith(REDIRECT):
        response = http.get(location)
    code = parse_qs(urlsplit(location).query)["code"][0]
    form = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER, **client}
    return http.post("token", data=form).raise_for_status().json()["access_token"]
