"""What an app may declare."""

import pytest

from tercet.host.web.sandbox import Sandboxes


@pytest.mark.parametrize(
    ("source", "is_allowed"),
    [
        ("https://api.example.com", True),
        ("https://*.cdn.example.com/assets/", True),
        ("wss://live.example.com:8443", True),
        ("fonts.example.com", True),
        ("http://localhost:5173", True),
        ("*", False),
        ("https:", False),
        ("https://*", False),
        ("http://localhost:*", False),
        ("'unsafe-eval'", False),
        ("https://a.example.com; script-src *", False),
        ("https://a.example.com\n", False),
        ("https://a.example.com:99999", False),
        ("ws://localhost:4000", False),
        ("http://*.localhost:4000", False),
        ("http://127.0.0.1:8000/mcp", False),
        ("https://WIKI.example.org:443", False),
        ("https://*.example.org", False),
    ],
)
def test_only_plain_addresses_that_are_not_the_pages_or_another_servers(source, is_allowed):
    others = ["http://localhost:8000/mcp", "https://wiki.example.org/mcp"]
    expected = ({"connectDomains": [source]}, []) if is_allowed else ({}, [source])
    assert Sandboxes(4000, print).allowed({"connectDomains": [source]}, others) == expected


def test_an_origin_has_one_server_one_page_and_one_policy():
    sandboxes = Sandboxes(4000, print)
    apps = [
        ("a", "ui://x", {}),
        ("b", "ui://x", {}),
        ("a", "ui://y", {}),
        ("a", "ui://x", {"frameDomains": ["b.c"]}),
    ]
    assert len({sandboxes.origin(*app) for app in apps * 2}) == len(apps)
