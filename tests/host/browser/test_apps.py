"""An app on the official package, in Inspect and in Chat."""

import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import expect

from tests.host.browser.steps import call, new_chat, pick, press, result, send
from tests.host.endpoint import calls, says
from tests.host.launch import site, ui
from tests.support.processes import TERCET, node_package, serving

HERE = Path(__file__).parents[1]
STOCK = """
from tercet import App, Server
mcp = Server("stock")
@mcp.tool(app=App("stock.html"))
def show_stock() -> str:
    return "3 boxes"
@mcp.tool(visibility="app")
def add_one() -> str:
    return "4 boxes"
"""
STOCK_PAGE = """
<p id="input"></p><button id="add">Add one</button>
<script type="module">
  const show = (result) => (input.textContent = result.content[0].text);
  globalThis.app = await tercet.connect({ onResult: show });
  add.onclick = async () => show(await app.callTool("add_one"));
</script>
"""


def write_board(folder):
    """The package is one module, whose exports become the object `sdk`."""
    package = (node_package("@modelcontextprotocol/ext-apps") / "dist/src/app-with-deps.js").read_text()
    code, _, exports = package.rpartition("export{")
    fields = re.sub(r"([\w$]+) as ([\w$]+)", r"\2:\1", exports)
    script = f"const sdk = (() => {{{code}; return {{{fields}}})();"
    page = (HERE / "board_app.html").read_text().replace("/* The official package goes here. */", script)
    (folder / "view.html").write_text(page)
    return Path(shutil.copy(HERE / "board.py", folder))


@pytest.fixture(scope="module")
def declared():
    with site() as declared:
        yield declared


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write_board(tmp_path_factory.mktemp("board"))


@pytest.fixture(scope="module")
def url(file, endpoint, declared):
    env = {"BOARD_CSP": json.dumps({"connectDomains": [declared.url, "*", "'unsafe-eval'; img-src *"]})}
    with ui(file, "--model", "scripted", "--base-url", endpoint.url, env=env) as url:
        yield url


def view_in(place):
    """The body of the app's document, once it has its tool's input."""
    view = place.locator("iframe:visible").content_frame.locator("iframe").content_frame.locator("body")
    expect(view.locator("#input")).not_to_be_empty()
    return view


def begin(view, request):
    """Start a request of the app's. The function returned gives its result, or its error's message."""
    view.evaluate(f"() => {{ globalThis.outcome = app.{request}.catch((error) => error.message); }}")
    return lambda: json.dumps(view.evaluate("() => outcome"))


@pytest.fixture
def view(page, url):
    page.goto(url)
    return view_in(call(page, "show_board", team="blue"))


def test_an_app_gets_its_call_its_theme_and_its_size(page, view):
    expect(view).to_contain_text(re.compile('"team":"blue".*"team":"BLUE".*"theme":"light"', re.S))
    frame = page.locator("iframe")
    expect(view).to_contain_text(f'"maxHeight":600,"width":{round(frame.bounding_box()["width"])}')
    page.emulate_media(color_scheme="dark")
    expect(view).to_contain_text('"theme":"dark"')
    expect(view).to_have_css("color", page.evaluate("getComputedStyle(document.body).color"))
    for wanted, given in ((400, 424), (5000, 600)):
        view.evaluate(f"body => body.style.height = '{wanted}px'")
        expect(frame).to_have_css("height", f"{given}px")
    assert "fullscreen" in begin(view, "requestDisplayMode({mode: 'fullscreen'})")()
    assert frame.bounding_box()["width"] > 1200
    press(page, "Shrink")
    expect(view).to_contain_text('"displayMode":"inline"')


def test_an_app_outlasts_the_list_and_is_told_of_a_cancel_and_of_its_end(page, view):
    view.evaluate("body => body.append('Still me.')")
    page.get_by_role("button", name="All tools").click()
    tools = pick(page, "tools", "show_board")
    expect(view).to_contain_text("Still me.")
    send(tools.get_by_label("team"), "slow")
    expect(view).to_contain_text("slow")
    press(tools, "Cancel")
    expect(view).to_contain_text("The user cancelled the call.")
    expect(page.locator("iframe")).to_have_count(1)
    page.get_by_role("tab", name="Server output").click()
    expect(page.get_by_text("Packing up.").first).to_be_visible()


def test_an_apps_calls_wait_for_approval_and_confirmation(page, view):
    card, pin = (
        page.get_by_role("group", name="The app's call"),
        "callServerTool({name: 'pin', arguments: {text: '%s'}})",
    )
    outcome = begin(view, pin % "a")
    expect(card).to_contain_text('"text": "a"')
    press(card, "Deny")
    assert "denied" in outcome()
    outcome = begin(view, pin % "b")
    expect(card).to_contain_text('"text": "b"')
    press(card, "Allow")
    press(page.get_by_role("dialog", name="board asks"), "Accept")
    assert "Pinned ['b']" in outcome()
    assert "may not call wipe" in begin(view, "callServerTool({name: 'wipe'})")()
    assert "One note each." in begin(view, "readServerResource({uri: 'board://rules'})")()

    outcome = begin(view, "callServerTool({name: 'count_notes'})")
    card.get_by_role("checkbox", name="run unasked").check()
    press(card, "Allow")
    assert "1 notes" in outcome() and "1 notes" in begin(view, "callServerTool({name: 'count_notes'})")()
    begin(view, pin % "c")
    expect(card).to_contain_text('"text": "c"')


def test_a_link_opens_only_when_the_user_follows_it(page, view, declared):
    assert "Only a web address" in begin(view, "openLink({url: 'javascript:void 0'})")()
    outcome = begin(view, f"openLink({{url: '{declared.url}/help'}})")
    with page.context.expect_page() as opening:
        page.get_by_role("link", name="Open 127.0.0.1").click()
    opening.value.wait_for_load_state()
    assert (outcome(), opening.value.url) == ("{}", f"{declared.url}/help")


def test_an_app_reaches_what_it_declared_and_nothing_of_the_host(page, url, view, declared, faults):
    fetched = "(_, url) => fetch(url).then((reply) => reply.text(), () => 'blocked')"
    assert view.evaluate(fetched, f"{declared.url}/data") == "Hello."
    expect(page.get_by_role("region", name="App ui:")).to_contain_text(
        re.compile(rf"{declared.url}refused: \*")
    )
    with site() as other:
        assert view.evaluate(fetched, other.url) == "blocked"
        pictured = "(_, src) => Object.assign(new Image(), { src }).decode().catch(() => 'blocked')"
        assert view.evaluate(pictured, other.url) == "blocked"
        assert view.evaluate("(_, url) => open(url)", other.url) is None
        page.get_by_role("tab", name="Server output").click()
        expect(page.get_by_text(re.compile(rf"may not use {other.url}\S* \(connect-src\)"))).to_be_visible()
    assert other.paths == []

    known = view.evaluate(
        "() => [location.href, parent.location.href, document.referrer, parent.document.referrer]"
    )
    assert "token" not in str(known) and urlsplit(known[0]).hostname.endswith(".localhost")
    assert (
        view.evaluate("() => { try { top.location.href; } catch (error) { return error.name; } }")
        == "SecurityError"
    )
    with httpx2.Client(trust_env=False, headers={"host": urlsplit(known[0]).netloc}) as http:
        assert http.get(url.replace("/?", "/static/js/main.js?")).status_code == 404
    assert all(re.search("Content Security Policy|allow-popups", fault) for fault in faults)
    faults.clear()


def test_an_app_reloads_on_save_with_the_same_call(page, view, file):
    html = file.with_name("view.html")
    html.write_text(html.read_text().replace("First edition", "Second edition"))
    expect(view).to_contain_text(re.compile('Second edition.*"BLUE"', re.S))
    file.write_text(file.read_text().replace(".read_text()", '.read_text().replace("Second", "Third")'))
    expect(view).to_contain_text(re.compile('Third edition.*"BLUE"', re.S))


def test_a_page_that_is_missing_says_so_beside_the_result(page, url):
    page.goto(url)
    tools = call(page, "show_nothing")
    expect(tools.get_by_role("alert")).to_contain_text("The app cannot be shown")
    result(tools).get_by_text("Without the app").click()
    expect(result(tools)).to_contain_text("Text will do.")


def test_in_chat_an_app_speaks_only_with_consent_and_its_tools_are_not_the_models(page, url, endpoint):
    page.goto(url)
    endpoint.script(calls(("show_board", {"team": "red"})), says("Here it is."), says("Noted."))
    send(new_chat(page), "Show it.")
    expect(page.get_by_role("button", name="Allow")).to_be_visible()
    expect(page.locator("iframe")).to_have_count(0)
    press(page, "Allow")
    log = page.get_by_role("log")
    view = view_in(log)
    expect(view).to_contain_text('"RED"')
    expect(log).to_contain_text("Here it is.")
    offered = {tool["function"]["name"] for tool in endpoint.requests[-1]["tools"]}
    assert {"show_board", "wipe"} <= offered and not {"pin", "count_notes"} & offered

    for row in (1, 2):
        begin(view, f"updateModelContext({{structuredContent: {{row: {row}}}}})")()
    outcome = begin(
        view, "sendMessage({role: 'user', content: [{type: 'text', text: 'See @board://rules'}]})"
    )
    press(log, "Send message")
    assert outcome() == "{}"
    expect(log).to_contain_text("Noted.")
    told = '<resource uri="ui://board/view">\n{"row":2}\n</resource>\n\nSee @board://rules'
    assert endpoint.messages[-1]["content"] == told


def test_the_apps_of_two_servers_are_apart_and_neither_may_declare_the_other(page, tmp_path):
    file = write_board(tmp_path)
    with serving("run", file) as south:
        csp = json.dumps({"connectDomains": [south.replace("127.0.0.1", "localhost")]})
        north = {"command": TERCET[0], "args": [*TERCET[1:], "run", str(file)], "env": {"BOARD_CSP": csp}}
        (config := tmp_path / "mcp.json").write_text(
            json.dumps({"mcpServers": {"north": north, "south": {"url": south}}})
        )
        with ui(config, "--protocol", "2025-11-25") as url:
            page.goto(url)
            origins = set()
            for server, refused in (("north", 1), ("south", 0)):
                tools = pick(page, "tools", re.compile(f"show_board.*{server}"))
                send(tools.get_by_role("textbox", name="team"), server)
                origins.add(view_in(tools).evaluate("() => origin"))
                expect(tools.get_by_role("article").get_by_text("refused:")).to_have_count(refused)
                tools.get_by_role("button", name="All tools").click()
    assert len(origins) == 2


def test_behind_a_deferring_gateway_an_app_reaches_its_own_server_alone(page, tmp_path):
    (tmp_path / "stock.html").write_text(STOCK_PAGE)
    text = "defer = true\n"
    for name in ("east", "west"):
        (file := tmp_path / f"{name}.py").write_text(STOCK.replace("4 boxes", f"4 boxes in the {name}"))
        text += f'[servers.{name}]\ncommand = {json.dumps([*TERCET, "run", str(file)])}\nprefix = "{name}"\n'
    (gateway := tmp_path / "gateway.toml").write_text(text)
    with ui(gateway) as url:
        page.goto(url)
        view = view_in(call(page, re.compile("^west_show_stock")))
        expect(view).to_contain_text("3 boxes")
        press(view, "Add one")
        press(page, "Allow")
        expect(view).to_contain_text("4 boxes in the west")
        assert "offered no tool east_add_one" in begin(view, "callTool('east_add_one')")()
        # A page can leave out the gateway's script, so the host must hold it to its server too.
        view.evaluate("""() => {
            const params = { uri: "ui://east+stock/stock.html", _meta: {} };
            onmessage = ({ data }) => data.id === "raw" && (input.textContent = data.error.message);
            const message = { jsonrpc: "2.0", id: "raw", method: "resources/read", params };
            frameElement.ownerDocument.defaultView.postMessage(message, "*");
        }""")
        expect(view).to_contain_text("not found")
        page.get_by_role("tab", name="Token budget").click()
        expect(page.get_by_text("5 tools, sent with every request")).to_be_visible()
