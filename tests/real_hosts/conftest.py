"""`make hosts` runs these tests, and sets TERCET_TEST_HOSTS to the folder that the hosts are in."""

import os
import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from tests.host.launch import chromium
from tests.real_hosts.hosts import HOSTS
from tests.real_hosts.model import Model
from tests.support.processes import serving

collect_ignore_glob = [] if os.environ.get("TERCET_TEST_HOSTS") else ["test_*.py"]

SHOP = Path(__file__).with_name("shop.py")


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Hosts run only where there is no network but loopback. Use `make hosts`.", 2)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A host's tests share its runs, so they go to one worker."""
    for item in items:
        if item.path.parent == SHOP.parent:
            item.add_marker(pytest.mark.xdist_group(item.callspec.params["name"]))


@pytest.fixture(scope="module", params=HOSTS)
def name(request):
    return request.param


@pytest.fixture(scope="module", params=["stdio", "http"])
def transport(request):
    return request.param


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def new_host(name, tmp_path_factory):
    """Makes the host, with a server that `tercet install` has added. Over HTTP, that is served here."""
    with ExitStack() as stack:

        def make(transport="stdio", server=SHOP, *, defer=False, env=()):
            host = HOSTS[name](tmp_path_factory.mktemp(name), stack.enter_context(closing(Model())))
            if str(server).startswith("http://"):
                host.config = host.install(server)
            elif transport == "http":
                words = ("gateway", server, "--defer") if defer else ("run", server)
                host.config = host.install(stack.enter_context(serving(*words)))
            elif defer:
                host.write("gateway.toml", f"defer = true\n[servers.shop]\ncommand = '{server}'")
                host.config = host.install(host.home / "gateway.toml", "--no-check")
            else:
                host.config = host.install(server, "--no-check", *(f"--env={each}" for each in env))
            return host

        yield make
