"""Each kind of target, and servers that change or go away."""

import json
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.host.browser.steps import call, press, result
from tests.host.issuer import issuer
from tests.host.launch import DESK, SHOP, ui
from tests.support.processes import TERCET, free_port, listening, node_package, serving

FIRST = """
from tercet import Server
mcp = Server("growing")
@mcp.tool
def first(word: str, times: int = 1) -> str:
    return "old " + word
"""
SECOND = (
    FIRST.replace("old", "new").replace("= 1)", "= 1, loud: bool = False)")
    + "@mcp.prompt\ndef added() -> str:\n    return 'Hello.'\n"
)
# Stands in for the browser that a sign-in opens.
FOLLOW = f"{sys.executable} -c 'import sys, urllib.request; urllib.request.urlopen(sys.argv[1])' %s"
WHO = """
from tercet import Context, Server
mcp = Server("private")
@mcp.tool
def whoami(ctx: Context) -> str:
    return f"You are {ctx.caller.subject}."
"""


@pytest.mark.parametrize("version", ["2026-07-28", "2025-11-25"])
def test_the_page_follows_a_file_through_a_broken_save(page, tmp_path, version):
    (file := tmp_path / "server.py").write_text(FIRST)
    with ui(file, "--protocol", version) as url:
        page.goto(url)
        page.get_by_role("button", name="first").click()
        page.get_by_label("word").fill("draft")
        page.get_by_label("times").fill("-")
        file.write_text("def broken(:")
        expect(page.get_by_role("alert").first).to_contain_text("SyntaxError")
        file.write_text(SECOND)
        expect(page.get_by_role("button", name="/added")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.get_by_label("loud")).to_be_visible()
        page.keyboard.type("2")
        expect(page.get_by_label("times")).to_have_value("-2")
        press(page, "Call")
        expect(page.get_by_text("new draft")).to_be_visible()
    # A request that the shutdown cuts off reports the loss too, in its own column.
    banner = page.get_by_role("alert").and_(page.locator(".banner"))
    expect(banner).to_contain_text("The connection to tercet ui is lost.")


def test_a_url_is_reached_once_it_is_up_and_again_after_a_restart(page, tmp_path):
    port, file = free_port(), tmp_path / "server.py"
    with ui(f"http://127.0.0.1:{port}/mcp") as url:
        page.goto(url)
        expect(page.get_by_role("alert")).to_be_visible()
        page.get_by_role("tab", name="Findings not checked").click()
        expect(page.get_by_role("tabpanel", name="Findings")).to_contain_text("Not checked")
        for source, name in ((FIRST, "first"), (SECOND, "/added")):
            file.write_text(source)
            with listening([*TERCET, "run", file, "--http", "--port", port], port):
                expect(page.get_by_role("button", name=name)).to_be_visible()


@pytest.mark.parametrize("version", ["2026-07-28", "2025-11-25"])
def test_a_server_over_http_with_a_token(page, version):
    token = "a-token-that-is-long-enough-for-the-server"
    with (
        serving("run", DESK, "--auth-token", token) as address,
        ui(address, "--token", token, "--protocol", version) as url,
    ):
        page.goto(url)
        tools = call(page, "close_ticket", id=4)
        press(page.get_by_role("dialog", name="front-desk asks"), "Accept")
        expect(result(tools)).to_contain_text("Closed 4.")


def test_a_server_behind_oauth(page, tmp_path):
    (file := tmp_path / "server.py").write_text(WHO)
    port, frames = free_port(), []
    address = f"http://127.0.0.1:{port}/mcp"
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    with issuer(address) as login:
        auth = ["--auth-issuer", login.url, "--auth-audience", address]
        with (
            listening([*TERCET, "run", file, "--http", "--port", port, *auth], port),
            ui(address, "--oauth", env={"HOME": str(tmp_path), "BROWSER": FOLLOW}) as url,
        ):
            page.goto(url)
            expect(result(call(page, "whoami"))).to_contain_text("You are ann.")
    assert login.tokens and login.tokens[0] not in "".join(frames)


def test_a_gateway_shows_what_it_serves_and_asks_its_own_questions(page, tmp_path):
    (file := tmp_path / "gateway.toml").write_text(
        f"""
        name = "office"
        [servers.desk]
        command = {json.dumps([*TERCET, "run", str(DESK)])}
        hide = ["delete_*"]
        [servers.desk.tools.open_ticket]
        name = "report_fault"
        confirm = "Report {{title}}?"
        """
    )
    with ui(file) as url:
        page.goto(url)
        expect(page.get_by_role("button", name="report_fault")).to_be_visible()
        expect(page.get_by_role("button", name="delete_issue")).to_have_count(0)
        tools = call(page, "report_fault", title="Lamp")
        press(page.get_by_role("dialog", name="office asks"), "Accept")
        expect(result(tools)).to_contain_text("Opened Lamp")


def test_the_findings_are_those_of_tercet_check(page, tmp_path):
    tools = [
        {"name": f"list_merge_request_emoji_reactions_{n}", "inputSchema": {"type": "object"}} for n in "ab"
    ]
    catalog = tmp_path / "a.json"
    catalog.write_text(
        json.dumps({"serverInfo": {"name": "a-server-with-a-rather-long-name"}, "tools": tools})
    )
    report = subprocess.run([*TERCET, "check", catalog, "--format", "json"], capture_output=True).stdout
    findings = json.loads(report)["findings"]
    assert any("rather-long-name" in each["fix"] for each in findings)
    with ui(catalog) as url:
        page.goto(url)
        page.get_by_role("tab", name="Findings").click()
        shown = page.get_by_role("tabpanel", name="Findings").get_by_role("listitem")
        expect(shown).to_have_text([re.compile(each["rule"]) for each in findings])


def test_a_config_shows_every_server_that_works(page, tmp_path):
    shop = {"command": sys.executable, "args": ["-m", "tercet", "run", str(SHOP)], "env": {"PIN": "s3cr3t"}}
    config = tmp_path / "mcp.json"
    config.write_text(json.dumps({"mcpServers": {"north": shop, "south": shop, "broken": {}}}))
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    with ui(config) as url:
        page.goto(url)
        expect(page.get_by_role("button", name="cancel_order")).to_have_count(2)
        expect(page.get_by_role("alert")).to_contain_text("needs a `command`")
        page.get_by_role("combobox", name="Server").select_option("south")
        expect(page.get_by_role("button", name="cancel_order")).to_have_count(1)
        expect(page.get_by_role("alert")).to_have_count(0)
    assert frames and "s3cr3t" not in "".join(frames)


def test_the_official_example_server(page):
    with ui("--", "node", node_package("@modelcontextprotocol/server-everything") / "dist/index.js") as url:
        page.goto(url)
        page.get_by_role("button", name="get-sum").click()
        for name, value in (("a", ".5"), ("b", "02")):
            page.get_by_label(name, exact=True).fill(value)
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="Result")).to_contain_text("2.5")


def test_a_saved_catalog_with_odd_entries_can_be_read_but_not_called(page, tmp_path):
    tree = {"type": "object", "properties": {"child": {"$ref": "#"}, "loop": {"$ref": "#/properties/loop"}}}
    odd = {
        "name": "odd",
        "description": {"a": 1},
        "annotations": 5,
        "inputSchema": {"properties": {"x": None}},
    }
    catalog = tmp_path / "catalog.json"
    catalog.write_text(json.dumps({"tools": [odd, {"name": "tree", "inputSchema": tree}]}))
    with ui(catalog) as url:
        page.goto(url)
        expect(page.get_by_text("No prompts")).to_be_visible()
        for name in ("odd", "tree"):
            page.get_by_role("button", name=name).click()
            page.get_by_role("button", name="Call", exact=True).click()
            expect(page.get_by_role("alert")).to_contain_text("needs a live server")
            page.get_by_role("button", name="All tools").click()
