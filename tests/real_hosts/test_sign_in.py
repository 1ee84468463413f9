"""Signing in from each host, through `SignIn` and a real OpenID provider."""

import re

import pytest

from tests.auth.support import running_provider
from tests.real_hosts.conftest import SHOP
from tests.real_hosts.terminal import in_terminal
from tests.support.processes import TERCET, free_port, listening

CANCEL = {"cancel": ("cancel_order", {"number": 1}), "cancelled": ("list_cancelled", {})}


@pytest.fixture(scope="module")
def provider():
    with running_provider() as provider:
        provider.account("ann")
        yield provider


@pytest.fixture(scope="module")
def signed_in(new_host, provider, browser, tmp_path_factory):
    """The host, and its user's browser."""
    url = f"http://127.0.0.1:{(port := free_port())}/mcp"
    # Claude Code and Codex would name themselves by documents on their makers' sites. So they register.
    env = provider.environment(url, tmp_path_factory.mktemp("sign-ins") / "shop.db", client_documents="0")
    with listening(
        [*TERCET, "run", SHOP, "--http", "--port", port], port, env | {"TERCET_ASK_IN_BROWSER": "1"}
    ):
        host, page = new_host(server=url), browser.new_page()
        opener = host.give_browser()
        with in_terminal(
            host, [*host.command, *host.login] if host.login else host.interactive()
        ) as terminal:
            if not host.login:
                terminal.wait_for(host.ready)
                terminal.say("/mcp auth shop ")
                terminal.wait_for("Do you want to continue")
                terminal.press("Enter")
            terminal.wait_until(lambda: opener.opened)
            page.goto(opener.next_url())
            page.get_by_role("button", name="Allow").click()
            page.fill("[name=login]", "ann")
            page.get_by_role("button", name="Sign in").click()
            terminal.wait_for('(?i)success|authenticated with "')
        yield host, page


def test_the_host_calls_as_its_user(signed_in):
    host, _ = signed_in
    assert "Signed in as ann." in host.run({"who": ("whoami", {})})["who"]


@pytest.mark.parametrize("name", ["gemini-cli", "opencode"], indirect=True)
def test_a_confirmation_by_link(signed_in, name):
    host, page = signed_in
    seen = host.run(CANCEL)
    assert "Nothing ran" in seen["cancel"] and "Cancelled: []" in seen["cancelled"]
    page.goto(re.search(r"http://[\w.:/-]+", seen["cancel"])[0])
    page.get_by_role("button", name="Confirm").click()
    page.get_by_text("Go back to your chat").wait_for()
    seen = host.run(CANCEL | {"again": CANCEL["cancel"]})
    assert "Cancelled: [1]" in seen["cancelled"] and "Nothing ran" in seen["again"]
