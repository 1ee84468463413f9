"""Chromium, for async tests."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.support.processes import program

_QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)


@asynccontextmanager
async def chromium():
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"), args=_QUIET.split())
        try:
            yield browser
        finally:
            await browser.close()


async def press(page, button):
    """Gives the text of the page that follows."""
    async with page.expect_navigation():
        await page.get_by_role("button", name=button, exact=True).click()
    return await page.inner_text("main")
