"""Chat, in Chromium."""

import re
import sys
import threading

import pytest
from playwright.sync_api import expect

from tests.host.browser.steps import new_chat, send
from tests.host.endpoint import calls, chunk, says
from tests.host.launch import SHOP, ui


@pytest.fixture(scope="module")
def url(endpoint):
    chat = ["--model", "scripted", "--base-url", endpoint.url]
    with ui(*chat, "--", sys.executable, "-m", "tercet", "run", SHOP) as url:
        yield url


@pytest.fixture
def box(page, url):
    page.goto(url)
    return new_chat(page)


def test_a_call_waits_with_its_arguments_in_view_even_over_a_reload(page, box, endpoint):
    big = {"order_id": 9007199254740993, "reason": "safe\u202e"}
    endpoint.script(
        calls(("cancel_order", big), ("cancel_order", {"order_id": 3, "reason": "Late"})), says("One done.")
    )
    send(box, "Cancel them.")
    expect(page.get_by_role("button", name="Allow")).to_be_visible()
    page.reload()
    page.get_by_role("tab", name="Chat waits for you").click()
    first, second = (page.get_by_role("group", name="Call of cancel_order").nth(n) for n in range(2))
    expect(first).to_contain_text('"order_id": 9007199254740993, "reason": "safe\\u202e"')
    first.get_by_role("button", name="Deny").click()
    second.get_by_role("button", name="Allow").click()
    expect(page.get_by_role("log")).to_contain_text("One done.")
    denied, done = (each["content"] for each in endpoint.messages[-2:])
    assert "denied" in denied and '"cancelled"' in done


def test_trusted_read_only_tools_run_unasked(page, box, endpoint):
    endpoint.script(calls(("search_orders", {"customer": "Kite"}), ("label_parcel", {"text": "a"})))
    page.get_by_role("checkbox", name="run unasked").check()
    send(box, "Look.")
    expect(page.get_by_role("group", name="search_orders")).to_contain_text(re.compile("ran unasked.*done"))
    expect(page.get_by_role("group", name="label_parcel")).to_contain_text("waits for approval")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("group", name="label_parcel")).to_contain_text("stopped")


def test_the_focus_returns_to_the_box_after_an_answer_by_keyboard(page, box, endpoint):
    endpoint.script(calls(("label_parcel", {"text": "a"})), says("Left alone."))
    send(box, "Label it.")
    expect(page.get_by_role("button", name="Deny")).to_be_visible()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Left alone.")
    expect(box).to_be_focused()


def test_at_attaches_and_slash_runs_a_prompt(page, box, endpoint):
    endpoint.script(says("Sorry."))
    send(box, "@returns")
    expect(page.get_by_role("list", name="To be sent")).to_contain_text("shop://policies/returns")
    send(box, "/delay")
    send(page.get_by_role("group", name="/explain_delay").get_by_label("order_id"), "4")
    expect(page.get_by_role("log")).to_contain_text(re.compile("attached.*ran /explain_delay.*Sorry.", re.S))
    assert re.search("within 30 days.*warm note.*orders://4", endpoint.messages[-1]["content"], re.S)
    expect(page.get_by_role("region", name="Context")).to_contain_text(
        re.compile(r"Resources[1-9]\d*Prompts[1-9]")
    )


def test_a_reply_streams_and_stays_text(page, box, endpoint):
    seen = threading.Event()
    markup = "<img src=x> ![a](x.png) [b](javascript:alert(1))"
    endpoint.script([chunk(content="First, "), lambda: seen.wait(60), *says(markup)])
    send(box, "Speak.")
    expect(page.get_by_role("log")).to_contain_text("First,")
    seen.set()
    expect(page.get_by_role("log")).to_contain_text(markup)
    expect(page.get_by_role("log").locator("img, a")).to_have_count(0)


def test_a_failure_is_shown_and_can_be_tried_again(page, box, endpoint):
    endpoint.script((400, "No such model."), says("Back."))
    send(box, "Hello.")
    expect(page.get_by_role("alert")).to_contain_text("No such model.")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("log")).to_contain_text("Back.")
