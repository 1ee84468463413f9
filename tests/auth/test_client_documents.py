"""Clients whose id is a URL. Every name here resolves, by a stub, to a mock on loopback."""

import socket
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tercet.auth.fetching import is_public
from tests.auth.support import REDIRECT, App, mock, web

HOST = "client.test"


@pytest.fixture
def tls(tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={HOST}")
    now, day = datetime.now(UTC), timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(HOST)]), False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (file := tmp_path / "client.pem").write_bytes(
        certificate.public_bytes(pem) + key.private_bytes(pem, *plain)
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(file)
    return context


@pytest.fixture
def site(tls, monkeypatch):
    """Serves a valid document at `site.id`, but for `site.changes`."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: resolve("127.0.0.1", *rest, **more))

    def answer(*_):
        time.sleep(site.delay)
        document = {"client_id": site.id, "client_name": "Chat", "redirect_uris": [REDIRECT]}
        return site.status, document | site.changes, site.headers

    with mock(answer, tls) as site:
        site.id = f"https://{HOST}:{site.server_port}/client.json"
        site.status, site.changes, site.headers, site.delay = 200, {}, {}, 0
        yield site


@pytest.fixture
def public_site(site, monkeypatch):
    monkeypatch.setattr("tercet.auth.fetching.is_public", lambda host: host == "127.0.0.1")
    return site


async def page_for(app, client_id):
    async with web() as browser:
        return await browser.get(App(app.url, client_id).authorization_url())


async def test_a_client_signs_in_by_its_document(app, provider, public_site):
    public_site.changes = {
        "token_endpoint_auth_method": "private_key_jwt",
        "token_endpoint_auth_methods_supported": ["none", "private_key_jwt"],
    }
    assert f"published by <strong>{HOST}" in (await page_for(app, public_site.id)).text
    client = App(app.url, public_site.id)
    tokens = await client.sign_in(user := provider.account())
    assert await client.call((await client.refresh(tokens)).json()) == user
    assert public_site.paths == ["/client.json"]


async def test_a_document_is_cached_as_it_asks(app, public_site):
    public_site.headers = {"Cache-Control": "no-store"}
    assert (await page_for(app, public_site.id)).status_code == 200
    public_site.changes = {"redirect_uris": ["https://client.test/done"]}
    assert (await page_for(app, public_site.id)).status_code == 400


async def test_a_bad_document_is_refused(app, public_site, monkeypatch):
    for changes, reason in [
        ({"client_id": "https://other.test/client.json"}, "no metadata for that client_id"),
        ({"client_name": ""}, "no client_name"),
        ({"redirect_uris": ["javascript:alert(1)"]}, "A redirect URI must"),
        ({"token_endpoint_auth_method": "client_secret_basic"}, "method none"),
        ({"padding": "x" * 20_000}, "longer than"),
    ]:
        public_site.changes = changes
        assert reason in (await page_for(app, public_site.id)).text
    public_site.changes, public_site.status, public_site.headers = {}, 302, {"Location": "/moved.json"}
    assert "HTTP 302" in (await page_for(app, public_site.id)).text
    origin = public_site.id.removesuffix("/client.json")
    for id in (
        origin,
        f"{origin}/a/../client.json",
        f"{public_site.id}#a",
        public_site.id.replace("//", "//a@"),
    ):
        assert "plain https URL" in (await page_for(app, id)).text
    assert set(public_site.paths) == {"/client.json"}
    monkeypatch.setattr("tercet.auth.fetching._SECONDS", 0.2)
    public_site.delay = 1
    assert "no reply" in (await page_for(app, public_site.id)).text


async def test_a_private_address_is_never_connected_to(app, site, monkeypatch):
    connections = []
    accept = site.get_request
    site.get_request = lambda: connections.append(1) or accept()
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{site.server_port}")
    for host in (HOST, "localhost", "127.0.0.1", "127.1", "2130706433", "[::ffff:127.0.0.1]"):
        page = await page_for(app, site.id.replace(HOST, host))
        assert page.status_code == 400 and "could not be fetched" in page.text
    assert "not a public one" in (await page_for(app, site.id)).text
    assert connections == []


def test_which_addresses_are_public():
    private = (
        "10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 127.0.0.2 :: ::1 fe80::1"
    )
    private += " fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:a00:1:: ::10.0.0.1"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.215.14", "2606:2800::1", "64:ff9b::93.184.215.14"]))


async def test_documents_can_be_turned_off(serve, public_site):
    async with serve(client_documents=False) as app, web() as http:
        metadata = (await http.get(f"{app.root}/.well-known/oauth-authorization-server")).json()
        assert metadata["client_id_metadata_document_supported"] is False
        assert (await page_for(app, public_site.id)).status_code == 400 and public_site.paths == []
