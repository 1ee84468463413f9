"""Questions, forms, searches and logs that are easy to get wrong, in Inspect and in Chat."""

import re
import sys
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.host.browser.steps import call, column, new_chat, pick, press, result, send
from tests.host.desk import PDF
from tests.host.endpoint import calls, chunk, says
from tests.host.launch import DESK, site, ui

ANSWER = """# Plan

| Ticket | Owner | A rather long heading | Another rather long heading |
|---|--:|---|---|
| 1 | **Ann** | incomprehensibilities | incomprehensibilities |

1. First, `look`
   - nested
2. [Read on](https://example.com/a)

```python
print("<b>" + "a long line " * 20)
```

![chart](SITE/chart.png)
"""


@pytest.fixture(scope="module")
def url(endpoint):
    chat = ["--model", "scripted", "--base-url", endpoint.url]
    with ui(*chat, "--", sys.executable, "-m", "tercet", "run", DESK) as url:
        yield url


@pytest.fixture(autouse=True)
def opened(page, url):
    page.goto(url)


@pytest.fixture
def box(page, opened):
    return new_chat(page)


@pytest.fixture
def log(page):
    return page.get_by_role("log")


def test_a_request_that_is_aborted_within_a_batch_costs_no_other_its_reply(page):
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()
    script = """async () => {
      const { act } = await import("/static/js/socket.js");
      const [send, ids, aborts] = [WebSocket.prototype.send, [], new AbortController()];
      let socket;
      WebSocket.prototype.send = function (text) { socket = this; ids.push(JSON.parse(text).id); };
      act("watch", {}, { onProgress: () => aborts.abort() });
      act("request", {}, aborts).catch(() => {});
      const last = act("request");
      const batch = [{ id: ids[0], progress: 1 }, { id: ids[1], result: 1 }, { id: ids[2], result: "Came." }];
      socket.dispatchEvent(new MessageEvent("message", { data: JSON.stringify(batch) }));
      WebSocket.prototype.send = send;
      return Promise.race([last, "Lost."]);
    }"""
    assert page.evaluate(script) == "Came."


def test_a_preview_follows_faster_changes_and_its_subscription_outlasts_the_list(page):
    resources = pick(page, "resources", "Clock")
    press(resources, "Subscribe")
    expect(resources.get_by_role("status")).to_contain_text("Live")
    tools = call(page, re.compile(r"^tick "), times=20)
    expect(result(tools)).to_contain_text("Ticked.")
    expect(result(resources)).to_contain_text("20 ticks")
    resources.get_by_role("button", name="All resources").click()
    tools.get_by_label("times").fill("-1")
    press(tools, "Call")
    pick(page, "resources", re.compile("Clock.*subscribed"))
    first = result(resources).locator("pre").first
    for _ in range(3):
        expect(first).not_to_have_text(first.inner_text())
    press(tools, "Cancel")


def test_a_confirmation_is_two_buttons_and_a_no_is_no_failure(page):
    tools, dialog = call(page, "close_ticket", id=1), page.get_by_role("dialog")
    expect(dialog.get_by_role("heading")).to_have_text("front-desk asks")
    expect(dialog.locator("button, input")).to_have_text(["Accept", "Decline"])
    press(dialog, "Accept")
    expect(result(tools)).to_contain_text("Closed 1.")
    press(tools, "Call")
    press(dialog, "Decline")
    expect(result(tools).locator(".badge")).to_have_text("declined")


def test_a_question_of_yes_or_no_has_a_button_for_each(page):
    tools = call(page, "offer_wrapping")
    press(page.get_by_role("dialog"), "No")
    expect(result(tools)).to_contain_text("Wrap: False")


def test_a_wrong_answer_keeps_the_question_open(page):
    tools, dialog = call(page, "book_visit"), page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile("date.*1 to 8"))
    day, guests = dialog.get_by_label("day"), dialog.get_by_label("guests")
    dialog.get_by_label("note").fill("By train")
    for field, wrong in (
        (day, ("tomorrow", "2")),
        (guests, ("2027-03-01", "9")),
        (guests, ("2027-03-01", "1.5")),
    ):
        day.fill(wrong[0])
        guests.fill(wrong[1])
        press(dialog, "Accept")
        expect(field).to_have_attribute("aria-invalid", "true")
    send(guests, "8")
    expect(result(tools)).to_contain_text("2027-03-01 for 8: By train")


def test_a_url_question_opens_its_page_only_when_asked(page):
    with site() as shop:
        tools = call(page, "pay", url=f"{shop.url}/pay")
        link = page.get_by_role("link", name="Open 127.0.0.1")
        expect(link).to_be_visible()
        assert shop.paths == []
        with page.context.expect_page() as opening:
            link.click()
        opening.value.wait_for_load_state()
        assert opening.value.evaluate("[opener, document.referrer]") == [None, ""]
        assert shop.paths[0] == "/pay"
    expect(result(tools)).to_contain_text("chose to accept")


def test_a_double_click_calls_once_and_a_new_error_clears_the_old_result(page):
    tools = pick(page, "tools", "open_ticket")
    tools.get_by_label("title").fill("Lamp")
    tools.get_by_role("button", name="Call", exact=True).hover()
    for clicks in (1, 2):  # The call is over before the second half.
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(result(tools)).to_contain_text("Opened Lamp")
    send(tools.get_by_label("title"), "")
    expect(tools.get_by_role("alert")).to_have_text("title is required.")
    expect(result(tools)).to_be_hidden()
    send(tools.get_by_label("title"), "Lamp")
    expect(result(tools)).to_contain_text("Opened Lamp 2 times.")


@pytest.mark.parametrize(
    ("noun", "typed", "title"),
    [
        ("tools", "delete_issue", "delete_issue"),
        ("resources", "tickets://1", "Ticket 1"),
        ("resources", "ticket 1", "Ticket 1"),
        ("resources", "tickets://77", "Read this URI"),
        ("resources", "desk://clo", "Clock"),
    ],
)
def test_enter_opens_the_exact_match(page, noun, typed, title):
    expect(page.get_by_role("button", name="Ticket 15")).to_be_visible()
    send(column(page, noun).get_by_role("searchbox"), typed)
    expect(column(page, noun).get_by_role("heading", level=3)).to_have_text(title)


def test_a_list_of_objects_has_fields_for_each(page):
    tools = pick(page, "tools", "order_parts")
    for _ in range(2):
        press(tools, "Add an item")
    for index, sku in enumerate("abc"):
        tools.get_by_label("sku").nth(index).fill(sku)
    tools.get_by_role("button", name="Remove").nth(1).click()
    press(tools, "Edit as JSON")
    press(tools, "Edit as a form")
    send(tools.get_by_label("count").last, "4")
    expect(result(tools)).to_contain_text("1 of a, 4 of c")


def test_the_logs_show_a_whole_exchange_as_it_was_sent(page):
    tools = call(page, "weigh")
    expect(result(tools)).to_contain_text('"kilos": 10.0')
    tools.get_by_role("button", name="All tools").click()
    expect(result(call(page, re.compile(r"^delete_issue \d")))).to_contain_text("Issues are kept.")
    page.get_by_role("tab", name="Wire log").click()
    wire = page.get_by_role("tabpanel", name="Wire log")
    lines = wire.get_by_role("listitem")
    wire.get_by_role("searchbox").fill("weigh")
    expect(lines).to_have_text([re.compile(each) for each in ("request", "notifications/progress", "result")])
    lines.last.click()
    expect(lines.last).to_contain_text('"kilos": 10.0')
    wire.get_by_label("Spaced as it was sent").check()
    expect(lines.last).to_contain_text('"structuredContent":{"kilos":10.0}')
    wire.get_by_role("searchbox").fill("delete_issue")
    expect(lines.last).to_contain_text("tool error")
    page.get_by_role("tab", name="Server output").click()
    expect(page.get_by_text("Scales ready", exact=True)).to_be_visible()


def test_images_are_shown_and_other_bytes_are_downloaded(page):
    expect(result(call(page, "photograph")).get_by_role("img")).to_have_js_property("naturalWidth", 1)
    resources = pick(page, "resources", "Logo")
    expect(result(resources).get_by_role("img")).to_have_js_property("naturalWidth", 1)
    resources.get_by_role("button", name="All resources").click()
    with page.expect_download() as download:
        press(pick(page, "resources", "Manual"), "Download")
    assert (download.value.suggested_filename, Path(download.value.path()).read_bytes()) == (
        "manual.pdf",
        PDF,
    )


def test_an_answer_is_rendered_at_any_width_and_loads_no_image(page, box, log, endpoint):
    page.set_viewport_size({"width": 400, "height": 800})
    with site() as elsewhere:
        text = ANSWER.replace("SITE", elsewhere.url)
        endpoint.script(says(*re.findall(r".{1,7}", text, re.S)))
        send(box, "Plan.")
        expect(log.get_by_role("link", name="Image: chart")).to_be_visible()
    assert elsewhere.paths == []
    expect(log.get_by_role("heading")).to_have_text("Plan")
    expect(log.get_by_role("cell").nth(1).locator("strong")).to_have_text("Ann")
    expect(log.locator("ol ul > li")).to_have_text("nested")
    expect(log.locator("pre")).to_contain_text('print("<b>"')
    expect(log.get_by_role("link", name="Read on")).to_have_attribute("rel", "noopener noreferrer")
    assert log.evaluate("log => log.scrollWidth <= log.clientWidth && log.clientWidth < 400")


def test_a_selection_outlasts_the_stream_and_stopping_leaves_a_mark(page, box, log, endpoint):
    selected, stopped = threading.Event(), threading.Event()
    endpoint.script(
        [
            chunk(content="Keep this"),
            lambda: selected.wait(60),
            chunk(content=" and more"),
            lambda: stopped.wait(60),
        ]
    )
    box.fill("Speak.")
    page.get_by_role("button", name="Send").hover()
    for clicks in (1, 2):  # The second half lands on Stop.
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(log).to_contain_text("Keep this")
    log.get_by_text("Keep this").evaluate(
        "p => getSelection().setBaseAndExtent(p.firstChild, 0, p.firstChild, 4)"
    )
    selected.set()
    expect(log).to_contain_text("Keep this and more")
    assert page.evaluate("getSelection().toString()") == "Keep"
    press(page, "Stop")
    page.reload()
    expect(log).to_contain_text(re.compile("and more.*unfinished.*You stopped the turn."))
    stopped.set()


def test_a_second_try_replaces_the_fragment_and_the_failure_stays_marked(page, box, log, endpoint):
    endpoint.script([chunk(content="Half a")], says("A whole answer."))
    send(box, "Speak.")
    press(page, "Try again")
    expect(log).to_contain_text(re.compile("stream ended.*A whole answer."))
    expect(log).not_to_contain_text("Half a")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_attachment_can_be_taken_back_and_one_that_cannot_be_sent_says_so(page, box, log, endpoint):
    endpoint.script((400, "The context is full."), says("Better."))
    send(box, "@tickets://1")
    expect(page.get_by_role("list", name="To be sent").locator("code")).to_have_text("tickets://1")
    send(box, "Compare @tickets://77, (@desk://manual.pdf) and @https://example.com, not `@tickets://3`.")
    expect(page.get_by_role("alert")).to_contain_text("The context is full.")
    expect(log.locator("summary code")).to_have_text(["tickets://1", "tickets://77", "desk://manual.pdf"])
    expect(log).to_contain_text("The model gets none of it")
    log.get_by_role("button", name="Take back").first.click()
    expect(log).to_contain_text("taken back")
    press(page, "Try again")
    expect(log).to_contain_text("Better.")
    assert re.findall(r"This is ticket (\d+)", endpoint.messages[-1]["content"]) == ["77"]


def test_a_prompts_form_stays_until_the_server_takes_its_values(page, box, log, endpoint):
    page.set_viewport_size({"width": 380, "height": 640})
    endpoint.script(says("Sorted."))
    send(box, "/triage")
    form = page.get_by_role("group", name="/triage")
    form.get_by_label("team").fill("Blue")
    send(form.get_by_label("id", exact=True), "seven")
    expect(form.get_by_label("id", exact=True)).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_role("list", name="To be sent")).to_be_empty()
    expect(box).to_be_in_viewport(ratio=1)
    send(form.get_by_label("id", exact=True), "7")
    expect(log).to_contain_text("Sorted.")
    assert endpoint.messages[-1]["content"] == "Sort ticket 7 for Blue."


def test_a_reload_keeps_the_chat_and_its_draft(page, box):
    send(box, "@Clock")
    expect(page.get_by_role("list", name="To be sent")).to_contain_text("desk://clock")
    box.fill("Half a thought")
    page.reload()
    expect(box).to_have_value("Half a thought")
    expect(page.get_by_role("list", name="To be sent")).to_be_visible()


def test_sending_brings_the_end_into_view_and_a_declined_call_is_no_failure(page, box, log, endpoint):
    endpoint.script(says("Line\n\n" * 80 + "End"), calls(("close_ticket", {"id": 2})), says("Left open."))
    send(box, "Speak.")
    expect(log.get_by_text("End")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    log.get_by_text("Speak.").scroll_into_view_if_needed()
    send(box, "Close it.")
    expect(page.get_by_role("button", name="Allow")).to_be_in_viewport()
    card = page.get_by_role("group", name="Call of close_ticket")
    title = card.get_by_text("Model", exact=True)
    left = title.bounding_box()["x"]
    press(page, "Allow")
    expect(card).to_contain_text("running")
    assert title.bounding_box()["x"] == left
    press(page.get_by_role("dialog"), "Decline")
    expect(card.locator(".verdict")).to_have_text("declined")
