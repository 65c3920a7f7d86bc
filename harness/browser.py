"""The system's Chromium, for tests and benchmarks."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright


def find_chromium():
    names = (os.environ.get("QMS_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu"])
        yield browser
        browser.close()


def watched_page(browser, problems):
    """Return a page that adds script errors, and requests that it stopped for another host, to `problems`."""

    def is_elsewhere(url):
        return urlsplit(url).hostname not in ("127.0.0.1", "localhost", None)

    def stop(route):
        problems.append(f"Request to another host: {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error":
            problems.append(f"Console error at {message.location['url']}: {message.text}")

    context = browser.new_context(viewport={"width": 1366, "height": 900})
    context.route(is_elsewhere, stop)
    context.on("console", note)
    context.on("weberror", lambda error: problems.append(f"Script error: {error.error}"))
    return context.new_page()
