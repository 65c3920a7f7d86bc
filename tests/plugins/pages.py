"""A page in a real browser, on which a console error or a request to another host fails the test."""

import pytest

from tests.plugins.people import PASSWORD
from tests.plugins.prerequisites import missing


def log_in(page, name, url):
    """Open `url` as one of the tests' usual accounts."""
    page.context.clear_cookies()
    page.goto(url)
    page.fill("[name=username]", name)
    page.fill("[name=password]", PASSWORD)
    with page.expect_navigation():
        page.press("[name=password]", "Enter")


def click(page, name):
    page.click(f".button:text-is('{name}'), button:text-is('{name}')")


@pytest.fixture(scope="module")
def browser():
    from tests.browser import chromium, find_chromium  # Slow to import, and most runs open no page.

    if not find_chromium():
        missing("Chromium is absent: install it, or set QMS_CHROMIUM to the browser's path.")
    # Playwright keeps an event loop in this thread, which Django would take for asynchronous code.
    with pytest.MonkeyPatch.context() as patch, chromium() as browser:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        yield browser


@pytest.fixture
def page_problems():
    """What has gone wrong on the page. A test that expects a problem checks it, then clears the list."""
    return []


@pytest.fixture
def page(browser, page_problems):
    from tests.browser import watched_page

    page = watched_page(browser, page_problems)
    yield page
    page.context.close()
    assert not page_problems
