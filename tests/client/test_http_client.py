import asyncio
import datetime
import ipaddress
import os
import socket
import ssl
import threading
from contextlib import asynccontextmanager

import aiohttp
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tercet.http_client import HttpClient, describe, parse_url, read_body, redirect_of, shown
from tests.client.support import http_mock


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(1)
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    signed = made.add_extension(address, critical=False).sign(key, hashes.SHA256())
    (path := tmp_path / "test.pem").write_bytes(signed.public_bytes(pem) + secret)
    return path


@asynccontextmanager
async def https_server(certificate):
    async def respond(request):
        return web.Response(text=request.headers.get("Authorization", ""))

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    loop = asyncio.get_running_loop()
    async with await loop.create_server(web.Server(respond), "127.0.0.1", 0, ssl=context) as server:
        yield f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"


async def fetch(url, method="GET", **options):
    async with HttpClient() as http, http.request(method, url, **options) as response:
        return response.status, await response.text()


async def failure(url, method="GET", **options):
    with pytest.raises(aiohttp.ClientError) as caught:
        await fetch(url, method, **options)
    return describe(caught.value)


async def test_a_certificate_is_trusted_only_if_the_environment_names_it(certificate, monkeypatch):
    async with https_server(certificate) as url:
        assert "certificate verify failed" in await failure(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert await fetch(url) == (200, "")
        monkeypatch.setenv("SSL_CERT_FILE", f"{certificate}.gone")
        assert "SSL_CERT_FILE names" in await failure(url)


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
async def test_a_proxy_is_used_unless_the_host_is_exempt(variable, monkeypatch):
    async with (
        http_mock(
            lambda verb, path, headers, _: (200, {}, f"{path} {headers['proxy-authorization']}")
        ) as proxy,
        http_mock(lambda *_: (200, {}, "direct")) as url,
    ):
        monkeypatch.setenv(variable, proxy.replace("http://", "a:b@"))
        assert await fetch(f"{url}/x") == (200, f"{url}/x Basic YTpi")
        monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.1")
        assert await fetch(url) == (200, "direct")


@pytest.mark.parametrize(
    ("variable", "value"),
    [("ALL_PROXY", "socks5://{}"), ("http_proxy", "SOCKS5H://a:secret@{}"), ("SOCKS_PROXY", "{}")],
)
async def test_with_a_socks_proxy_nothing_goes_direct(variable, value, monkeypatch):
    seen = []
    async with http_mock(lambda *request: seen.append(request) or (200, {}, "direct")) as url:
        monkeypatch.setenv(variable, value.format(url.removeprefix("http://")))
        said = await failure(url)
        assert ("SOCKS" in said, "secret" in said, seen) == (True, False, [])
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert await fetch(url) == (200, "direct")


async def test_a_proxy_sees_no_credential_for_an_https_server(certificate, monkeypatch):
    seen = []

    def refuse(verb, path, headers, _):
        seen.append((verb, str(headers)))
        return 407, {}, ""

    async with http_mock(refuse) as proxy, https_server(certificate) as url:
        monkeypatch.setenv("HTTPS_PROXY", proxy)
        assert await failure(url, headers={"X-Key": "secret"}) == "The proxy answered HTTP 407"
    assert [(verb, "secret" in headers) for verb, headers in seen] == [("CONNECT", False)]


@pytest.mark.parametrize(
    ("method", "status", "followed"), [("GET", 302, True), ("POST", 307, True), ("POST", 302, False)]
)
async def test_a_write_is_redirected_only_by_307_and_308(method, status, followed):
    def respond(verb, path, headers, message):
        return (status, {"Location": "new?a=%2F"}, "") if path == "/old" else (200, {}, f"{verb} {path}")

    async with http_mock(respond) as url:
        assert await fetch(f"{url}/old", method) == (
            (200, f"{method} /new?a=%2F") if followed else (status, "")
        )


async def test_a_redirect_to_another_origin_is_the_response():
    seen = []
    async with (
        http_mock(lambda *request: seen.append(request)) as elsewhere,
        http_mock(lambda *_: (307, {"Location": f"{elsewhere}/x?key=1"}, "")) as url,
        HttpClient() as http,
        http.request("GET", url) as response,
    ):
        assert (shown(redirect_of(response)), seen) == (f"{elsewhere}/x", [])


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE", "POST"])
async def test_nothing_is_sent_twice(method):
    seen = []
    async with http_mock(lambda *request: seen.append(request)) as url:
        assert await failure(url, method) == "The connection broke off"
    assert len(seen) == 1


@pytest.mark.parametrize(("cookies", "sent"), [(False, ""), (True, "route=a/b=")])
async def test_cookies_are_kept_only_on_request(cookies, sent):
    def respond(verb, path, headers, _):
        return 200, {"Set-Cookie": "route=a/b="}, headers.get("cookie", "")

    async with http_mock(respond) as url, HttpClient(cookies=cookies) as http:
        for expected in ("", sent):
            async with http.request("GET", url) as response:
                assert await response.text() == expected


async def test_a_url_is_sent_as_written_and_its_user_signs_in():
    async with http_mock(
        lambda verb, path, headers, _: (200, {}, f"{path} {headers['authorization']}")
    ) as url:
        written = url.replace("//", "//a:b@") + "/a%2Fb/é c?sig=x%2By%3D&q=[1]#part"
        assert await fetch(written) == (200, "/a%2Fb/%C3%A9%20c?sig=x%2By%3D&q=[1] Basic YTpi")


async def test_reading_stops_past_the_limit():
    async with http_mock(lambda *_: (200, {}, "x" * 2**23)) as url, HttpClient() as http:
        async with http.request("GET", url) as response:
            assert 10 < len(await read_body(response, 10)) < 2**23
        async with http.request("GET", url) as response:
            assert len(await read_body(response, 2**23)) == 2**23


@pytest.mark.parametrize("text", ["ftp://h/", "http://", "http://h:x/", "http://[::1/", "/path"])
def test_a_bad_url_is_refused(text):
    with pytest.raises(aiohttp.InvalidURL):
        parse_url(text)


async def test_a_connection_that_the_server_closed_unnoticed_is_not_used():
    """The loop may be busy, or blocked by a script, when a server drops an idle connection."""
    drop, dropped = threading.Event(), threading.Event()

    def serve(listener):
        for _ in range(2):
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
                drop.wait(30)
            dropped.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        async with HttpClient() as http:
            for _ in range(2):
                async with http.request("POST", f"http://127.0.0.1:{listener.getsockname()[1]}") as response:
                    assert response.status == 200
                drop.set()
                dropped.wait(30)


async def test_an_address_that_is_refused_gets_no_request():
    seen = []

    def refuse(address):
        raise OSError(f"Not {address}")

    async with (
        http_mock(lambda *request: seen.append(request)) as url,
        HttpClient(check_address=refuse) as http,
    ):
        with pytest.raises(aiohttp.ClientConnectorError) as caught:
            await http.send("GET", url)
    assert (describe(caught.value), seen) == ("Not 127.0.0.1", [])
