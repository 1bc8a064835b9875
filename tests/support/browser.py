"""Pages in the Chromium on PATH."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


def off_thread(function, *arguments):
    """Playwright runs an event loop in this thread, so while a page is open `asyncio.run` needs another."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """Fails the test if a script throws, or the page breaks its own content security policy."""
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 900}) as context:
        opened = context.new_page()
        opened.set_default_timeout(15_000)
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield opened
    assert not faults
