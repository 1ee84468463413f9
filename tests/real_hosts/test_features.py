"""What reaches the model in each host. The table in docs/hosts.md says the same."""

import re
import time
from itertools import chain

import pytest

from tests.real_hosts.shop import PNG

ORDER = {"address": {"city": "Tromsø"}, "items": [{"product": "cup", "count": 2}, {"product": "pot"}]}


@pytest.fixture(scope="module")
def talk(new_host, name, transport):
    """One conversation serves many tests, since a host is slow to start."""
    host = new_host(transport, env=["SHOP_TOKEN"])
    own_reader = "ReadMcpResourceTool" if name == "claude-code" else "read_mcp_resource"
    script = {
        "order": ("place_order", ORDER),
        "order in full": ("place_order", {**ORDER, "address": {"city": "Oslo", "floor": 2}, "note": "Ring"}),
        "order in turn": ("place_order", {**ORDER, "wait_for_previous": True}),
        "photo": ("photo", {}),
        "link": ("receipt", {}),
        "mirror": ("read_resource", {"uri": "receipts://7"}),
        "resource": (
            own_reader,
            {"uri": "shop://policy"} | ({} if name == "gemini-cli" else {"server": "shop"}),
        ),
        "open": ("open_sale", {}),
        "cancel": ("cancel_order", {"number": 1}),
        "cancelled": ("list_cancelled", {}),
        "surroundings": ("surroundings", {}),
    }
    host.run(chain(script.items(), ask_for_the_sale_price(host.model)), host.complain or "Go.")
    return host


def ask_for_the_sale_price(model):
    """A scripted model is quicker than a host is to list the tools again, so it fills the time."""
    for number in range(8):
        if not model.offered("sale_price"):
            time.sleep(0.4)
            yield f"waiting {number}", ("read_resource", {"uri": f"receipts://{number}"})
    yield "sale", ("sale_price", {})


def test_instructions(talk):
    assert "Prices are in crowns." in talk.model.first_request


def test_nested_and_optional_arguments(talk):
    schema = talk.model.offered("place_order").schema
    assert schema["required"] == ["address", "items"]
    assert schema["properties"]["items"]["items"]["properties"]["count"]["type"] == "integer"
    assert "Tromsø/None/None" in talk.model.seen["order"]
    assert "Oslo/2/Ring" in talk.model.seen["order in full"]


def test_an_argument_that_the_host_adds(talk, name):
    if "wait_for_previous" not in talk.model.offered("place_order").schema["properties"]:
        assert name != "gemini-cli"
    else:
        assert "Tromsø/None/None" in talk.model.seen["order in turn"]


def test_a_structured_result_arrives_once(talk):
    assert talk.model.seen["order"].count(r"\"pieces\":3") == 1


def test_an_image(talk):
    assert PNG in talk.model.seen["photo"]


def test_a_link_arrives_once(talk):
    assert talk.model.seen["link"].count("receipts://7") == 1


def test_a_resource_directly_and_by_its_mirror(talk):
    assert "within thirty days" in talk.model.seen["resource"]
    assert "Paid 42 crowns." in talk.model.seen["mirror"]


def test_a_prompt(talk, name):
    assert ("polite complaint about the kettle" in talk.model.first_request) == (name != "codex")


def test_with_nobody_to_ask_nothing_runs(talk):
    assert "Cancelled: []" in talk.model.seen["cancelled"]


def test_a_list_that_changes(talk, name):
    assert ("Half price." in (talk.model.seen["sale"] or "")) == (name != "codex")


def test_tercet_uses_the_config_as_the_host_does(talk):
    in_host = re.search("<(/.*?)>", talk.model.seen["surroundings"].replace("</untrusted_context>", ""))[1]
    assert talk.tercet("call", talk.config, "surroundings") == f"<{in_host}>\n"


def test_a_deferred_gateway(new_host, transport):
    host = new_host(transport, defer=True)
    call = {"name": "place_order", "arguments": ORDER}
    if host.name == "gemini-cli":
        call["wait_for_previous"] = True
    seen = host.run({"find": ("find_tools", {"query": "order products"}), "call": ("call_write_tool", call)})
    assert not host.model.offered("place_order")
    assert "place_order" in seen["find"] and "Tromsø/None/None" in seen["call"]


def test_uninstall(new_host, name):
    host = new_host()
    assert "shop" in host.execute([*host.command, "mcp", "list"])
    host.tercet("uninstall", "shop", "--from", name)
    assert "shop" not in host.execute([*host.command, "mcp", "list"])
