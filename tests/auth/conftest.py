import os
from contextlib import asynccontextmanager

import pytest

from tercet import SignIn
from tests.auth.issuer import mock_issuer
from tests.auth.notes import notes
from tests.auth.support import APP, App, running_provider, serving_app

GRANTS = {"*": ["notes:read"], "group:admins": ["notes:admin"]}


@pytest.fixture(scope="session")
def provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture(autouse=True)
def settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TERCET_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")


@pytest.fixture
def serve(provider, tmp_path):
    """Serve the notes behind `SignIn(**options)`, and give a client of them."""

    @asynccontextmanager
    async def serving(port=0, database=tmp_path / "notes.db", public_url=None, at=provider.url, **options):
        auth = SignIn(at, **{**APP, "allow": ["*@example.com"], "grants": GRANTS, **options})
        server = notes(auth=auth, database=database)
        make_app = lambda origin: server.http_app(public_url=public_url or f"{origin}/mcp")  # noqa: E731
        async with serving_app(make_app, port) as origin:
            app = App(f"{origin}/mcp")
            app.auth, app.port = auth, int(origin.rpartition(":")[2])
            yield app

    return serving


@pytest.fixture
async def app(serve):
    async with serve() as app:
        yield app


@pytest.fixture
def issuer():
    with mock_issuer() as issuer:
        yield issuer
