"""Inspect, in Chromium."""

import re
import sys

import pytest
from playwright.sync_api import expect

from tests.host.browser.steps import column, pick, press, result
from tests.host.launch import SHOP, ui

MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"


@pytest.fixture(scope="module")
def url():
    with ui("--", sys.executable, "-m", "tercet", "run", SHOP) as url:
        yield url


@pytest.fixture(autouse=True)
def opened(page, url):
    page.goto(url)


def test_three_columns_with_badges_costs_and_findings(page):
    for name in ("Model · tools", "Application · resources", "User · prompts"):
        expect(page.get_by_role("heading", name=name)).to_be_in_viewport()
    expect(page.get_by_role("button", name="cancel_order")).to_contain_text(
        re.compile(r"\d+ tokens.*destructive")
    )
    expect(pick(page, "tools", "label_parcel").get_by_role("list", name="Findings")).to_contain_text(
        "missing-annotations"
    )
    page.get_by_role("tab", name="Token budget").click()
    expect(page.get_by_role("list", name="Tokens by tool").get_by_role("listitem").first).to_contain_text(
        "label_parcel"
    )
    page.get_by_role("tab", name="Chat").click()
    expect(page.get_by_text("Chat needs a model")).to_be_visible()


def test_a_call_by_keyboard_alone(page):
    expect(page.get_by_role("button", name="search_orders")).to_be_visible()
    page.get_by_label("Search tools").focus()
    page.keyboard.type("oldest")
    for key in ("ArrowDown", "Enter", "Tab", "Tab", *"kite", "Enter"):
        page.keyboard.press(key)
    expect(result(page)).to_contain_text(re.compile("Structured content.*Kite Studio", re.S))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="search_orders")).to_be_focused()


def test_the_form_sends_typed_values_and_a_servers_text_stays_text(page):
    tools = pick(page, "tools", "label_parcel")
    press(tools, "Call")
    expect(tools.get_by_role("alert")).to_have_text("text is required.")
    for name, value in {
        "text": MARKUP,
        "copies": "9007199254740993",
        "tags": "a, b",
        "street": "Quay",
    }.items():
        tools.get_by_label(name, exact=True).fill(value)
    tools.get_by_label("fragile").select_option("false")
    press(tools, "Call")
    expect(tools.get_by_role("alert")).to_contain_text("tags must be a JSON array")
    tools.get_by_label("tags").fill('["a"]')
    press(tools, "Call")
    expect(result(tools)).to_contain_text(
        f"{MARKUP}|9007199254740993|small|False|['a']|street='Quay' floor=None"
    )
    page.get_by_role("tab", name="Server output").click()
    expect(page.get_by_text(f"Printing {MARKUP}")).to_be_visible()
    expect(page.locator("img[src=x], body script")).to_have_count(0)


def test_raw_json_and_the_form_hold_the_same(page):
    tools = pick(page, "tools", "cancel_order")
    tools.get_by_label("order_id").fill("7")
    press(tools, "Edit as JSON")
    raw = tools.get_by_label("Arguments as JSON")
    expect(raw).to_have_value('{\n  "order_id": 7\n}')
    raw.fill('{"order_id": 8, "extra": 1}')
    press(tools, "Edit as a form")
    expect(tools.get_by_role("alert")).to_contain_text("cannot hold this extra")
    raw.fill('{"order_id": 9999, "reason": "Late"}')
    press(tools, "Call")
    expect(result(tools)).to_contain_text("There is no order 9999.")


def test_an_image(page):
    press(pick(page, "tools", "draw_sales"), "Call")
    expect(result(page).get_by_role("img")).to_have_js_property("naturalWidth", 260)


def test_the_picker_pages_and_searches_past_what_is_listed(page):
    resources = column(page, "resources")
    press(resources, "Next")
    expect(resources.get_by_role("status")).to_contain_text("51–100 of")
    resources.get_by_role("searchbox").fill("KITE 239")
    expect(resources.get_by_role("listitem")).to_have_text(
        [re.compile("Order 239, Kite Studio.*orders://239")]
    )
    resources.get_by_role("searchbox").fill("no such thing")
    expect(resources.get_by_text("No match")).to_be_visible()
    resources.get_by_role("searchbox").fill("returns policy")
    page.keyboard.press("Enter")
    expect(result(resources)).to_contain_text("within 30 days")


def test_a_template_and_a_prompt_complete_their_arguments(page):
    resources = pick(page, "resources", "orders://{order_id}")
    resources.get_by_label("order_id").fill("19")
    resources.get_by_role("option", name="195").click()
    press(resources, "Read")
    expect(result(resources)).to_contain_text('"id": 195')
    prompts = pick(page, "prompts", "/explain_delay")
    prompts.get_by_label("order_id").fill("12")
    expect(prompts.get_by_role("option", name="125")).to_be_visible()
    press(prompts, "Render")
    expect(result(prompts)).to_contain_text(re.compile("Write a warm note.*orders://12a", re.S))


@pytest.mark.parametrize(
    ("template", "uri"),
    [
        ("a://{x}", "a://b%20c%2Fd%3F"),
        ("a://{+x}{?y,z}", "a://b%20c/d%3F?z=1"),
        ("a://r{/x*}", "a://r/b%20c/d%3F"),
    ],
)
def test_templates_expand(page, template, uri):
    script = "async (t) => (await import('/static/js/parts/arguments.js')).expand(t, {x: 'b c/d?', z: '1'})"
    assert page.evaluate(script, template) == uri


@pytest.mark.parametrize(("address", "links"), [("http://127.0.0.1/pay", 1), ("javascript:alert(1)", 0)])
def test_only_a_web_address_becomes_a_link(page, address, links):
    tools = pick(page, "tools", "take_payment")
    tools.get_by_label("url").fill(address)
    press(tools, "Call")
    expect(page.get_by_role("dialog")).to_contain_text(address)
    expect(page.get_by_role("link")).to_have_count(links)
    page.keyboard.press("Escape")
    expect(result(tools)).to_contain_text("cancel")


@pytest.mark.parametrize(
    ("version", "greeting"), [("2025-11-25", "initialize"), ("2026-07-28", "server/discover")]
)
def test_questions_progress_cancel_and_subscriptions_in_each_kind_of_version(page, version, greeting):
    page.get_by_role("tab", name="Wire log").click()
    expect(page.get_by_role("tabpanel", name="Wire log")).to_contain_text("tools/list")
    press(page, "Clear")
    page.get_by_label("Protocol version").select_option(version)
    page.locator("summary", has_text=re.compile(rf"result\s*{greeting}.*\d (ms|s)")).click()
    expect(page.get_by_role("tabpanel", name="Wire log")).to_contain_text(version)
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()

    tools = pick(page, "tools", "schedule_delivery")
    tools.get_by_label("order_id").fill("5")
    press(tools, "Call")
    page.get_by_role("dialog").get_by_label("day").select_option("Friday")
    press(page, "Accept")
    expect(result(tools)).to_contain_text("Friday: Ring twice")

    resources = pick(page, "resources", "Recent events")
    press(resources, "Subscribe")
    expect(resources.get_by_role("status")).to_contain_text("Live")
    tools.get_by_role("button", name="All tools").click()
    press(pick(page, "tools", "recount_stock"), "Call")
    expect(result(tools)).to_contain_text("Aisle C · 3 of 10")
    press(tools, "Cancel")
    expect(result(resources)).to_contain_text("The count was cancelled.")


def test_a_narrow_window_needs_no_sideways_scrolling(page):
    page.set_viewport_size({"width": 360, "height": 700})
    pick(page, "tools", "label_parcel")
    page.get_by_role("tab", name="Wire log").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
