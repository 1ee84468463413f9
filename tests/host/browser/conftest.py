import pytest
from playwright.sync_api import expect

from tests.host.endpoint import scripted
from tests.host.launch import chromium

expect.set_options(timeout=30_000)


# Playwright holds the thread's event loop, so it must be gone before another module's async tests run.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def endpoint():
    with scripted() as endpoint:
        yield endpoint


@pytest.fixture
def faults():
    return []


@pytest.fixture
def page(browser, faults):
    """Any script error, or breach of the content security policy, fails the test."""
    page = browser.new_page()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.context.close()
    assert faults == []
