"""A confirmation, accepted and declined, as a person would."""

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
    with in_terminal(host) as terminal:
        host.model.follow(SCRIPT)
        terminal.say("Cancel both.")
        for number, keys in enumerate((host.yes, host.no), 1):
            terminal.wait_for(rf"Cancel order {number}\?")
            terminal.press(*keys)
        terminal.wait_until(host.model.finished.is_set)
    assert "did not run" in host.model.seen["no"] and "Cancelled: [1]" in host.model.seen["cancelled"]
