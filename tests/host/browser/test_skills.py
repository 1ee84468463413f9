"""Skills on the page."""

import re

from playwright.sync_api import expect

from tests.host.browser.steps import pick, press, send
from tests.host.endpoint import calls, says
from tests.host.launch import ui
from tests.host.skill import REFUNDS, write_skill

SERVER = """
from pathlib import Path
from tercet import Server
mcp = Server("shop")
mcp.add_skills(Path(__file__).with_name("skills"))
"""


def test_a_skill_is_listed_read_and_loaded_and_asks_again_once_it_has_changed(page, endpoint, tmp_path):
    folder = write_skill(tmp_path / "skills")
    (file := tmp_path / "server.py").write_text(SERVER)
    with ui(file, "--model", "scripted", "--base-url", endpoint.url) as url:
        page.goto(url)
        prompts = pick(page, "prompts", re.compile("refunds.*skill.*Refund an order."))
        prompts.get_by_text("letters/sorry.md").click()
        expect(prompts).to_contain_text(re.compile("fits its digest.*We are sorry."))

        endpoint.script(says("Ready."), calls(("read_skill", {"uri": REFUNDS})), says("Read again."))
        page.get_by_role("tab", name="Chat").click()
        box, log = page.get_by_label("Message", exact=True), page.get_by_role("log")
        send(box, "/refunds")
        expect(page.get_by_role("list", name="To be sent")).to_contain_text("/refunds")
        send(box, "Order 4.")
        expect(log).to_contain_text(re.compile("ran /refunds.*Ready."))
        assert re.search("Check the date.*Order 4.", endpoint.messages[-1]["content"], re.S)

        (folder / "rates.md").write_text("Ten percent.")
        expect(page.locator("#inspect")).to_contain_text("rates.md")
        send(box, "Once more.")
        expect(log).to_contain_text(re.compile("reads the skill refunds.*Refund an order.*its 3 files", re.S))
        press(log, "Allow")
        expect(log).to_contain_text("Read again.")
