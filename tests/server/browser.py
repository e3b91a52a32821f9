"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic", *_OFFLINE]
        )
        try:
            yield browser
        finally:
            browser.close()


def sign_in(page, token):
    """Fills in the form that the page shows, and waits for the next page."""
    page.locator("#token").fill(token)
    with page.expect_navigation():
        page.locator("form button").click()


def go_back(page):
    """Goes back once the page has loaded, and waits for the earlier one.

    A loading page names its entry of the history, which Playwright would take for the way back.
    """
    page.wait_for_load_state()
    left = page.url
    page.go_back()
    page.wait_for_url(lambda url: url != left)
