"""A confirmation, accepted and declined, as a person would."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.real_hosts.terminal import in_terminal

SCRIPT = {
    "yes": ("cancel_order", {"number": 1}),
    "no": ("cancel_order", {"number": 2}),
    "cancelled": ("list_cancelled", {}),
}


@pytest.mark.parametrize("name", ["claude-code", "codex"], indirect=True)
def test_in_the_terminal(new_host, name, transport):
    host = new_host(transport)
    with in_terminal(host, host.interactive()) as terminal:
        terminal.wait_for_tools()
        host.model.follow(SCRIPT)
        terminal.say("Cancel both.")
        for number, keys in enumerate((host.yes, host.no), 1):
            terminal.wait_for(rf"Cancel order {number}\?")
            terminal.press(*keys)
        terminal.wait_until(host.model.finished.is_set)
    assert "did not run" in host.model.seen["no"] and "Cancelled: [1]" in host.model.seen["cancelled"]


@pytest.mark.parametrize("name", ["gemini-cli", "opencode"], indirect=True)
def test_in_the_browser_on_stdio(new_host, name, browser):
    host, page = new_host(), browser.new_page()
    opener = host.give_browser()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(host.run, {**SCRIPT, "form": ("ship", {})})
        for button in ("Confirm", "Decline", "Submit"):
            page.goto(opener.next_url())
            if button == "Submit":
                page.get_by_label("City").fill("Oslo")
            page.get_by_role("button", name=button).click()
            page.get_by_text("You can close this tab").wait_for()
        seen = running.result()
    assert "did not run" in seen["no"] and "Cancelled: [1]" in seen["cancelled"]
    assert "Shipped to Oslo." in seen["form"]
    kept = b"".join(file.read_bytes() for file in host.home.rglob("*") if file.is_file())
    assert b"Shipped to Oslo." in kept  # So the host's logs and history are among these files.
    assert not any(url.rpartition("/")[2].encode() in kept for url in opener.opened)
