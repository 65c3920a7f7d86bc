"""A person at the demo, in a browser of their own. Every kind of page that they come to is examined."""

import re
from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from harness.browser import watched_page

DESK, PHONE = {"width": 1366, "height": 900}, {"width": 390, "height": 844}
PATIENCE_MS = 120_000
MARKUP = "<img src=x onerror=alert(1)>"
"""Typed into records. Taken as markup, it would put an image on the page and an error on the console."""
TABLE_IS_CUT_OFF = "[...document.querySelectorAll('.scroll')].some(box => box.scrollWidth > box.clientWidth)"


def serious_findings(page, **options):
    options |= {"resultTypes": ["violations"], "preload": False}
    violations = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]


def faults_of(page):
    """Examine a page as it is, in light, and then in dark on a phone."""
    page.evaluate(Axe().axe_script)
    size, faults = page.viewport_size, serious_findings(page)
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    faults += [f"in dark, {fault}" for fault in serious_findings(page, runOnly=["color-contrast"])]
    if page.evaluate("document.documentElement.scrollWidth") > PHONE["width"]:
        faults.append("It scrolls sideways on a phone.")
    if page.evaluate(TABLE_IS_CUT_OFF):
        faults.append("A table is cut off on a phone.")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(size)
    return faults


class Visitor:
    def __init__(self, browser, system, name, problems, examined=None):
        """`examined` is the set of kinds of page that need no second look. Without it, none is examined."""
        self.page, self.system, self.name = watched_page(browser, problems), system, name
        self.problems, self.examined = problems, examined
        self.password = system.users[name]["password"]
        self.page.set_default_timeout(PATIENCE_MS)
        self.main = self.page.locator("main")

    def log_in(self):
        self.go("/")
        self.submit("Log in", {"User name": self.name, "Password": self.password})
        return self

    def arrive(self):
        """Wait for the page and examine it, unless one of its kind has been."""
        self.page.wait_for_load_state()
        path = urlsplit(self.page.url).path
        if self.main.locator("img[src=x]").count():
            self.problems.append(f"{path}: typed text became markup.")
        kind = (path, self.name) if path == "/admin/" else re.sub(r"\d+", "N", path)
        if self.examined is not None and kind not in self.examined:
            self.examined.add(kind)
            self.examine()

    def examine(self):
        self.problems += [f"{self.page.url}: {fault}" for fault in faults_of(self.page)]

    def go(self, address):
        self.page.goto(address if address.startswith("http") else self.system.url + address)
        self.arrive()

    def leave_by(self, act):
        with self.page.expect_navigation():
            act()
        self.arrive()

    def follow(self, name, within=None):
        """Click a link, after opening the fold that hides it, if one does."""
        link = (within or self.main).get_by_role("link", name=name, exact=True, include_hidden=True).first
        if not link.is_visible():
            link.locator("xpath=ancestor::details[1]/summary").click()
        self.leave_by(link.click)

    def choose(self, name):
        """Follow a link of the menu, or else of "All pages"."""
        if name not in self.menu:
            self.choose("All pages")
            return self.follow(name)
        if not self.page.locator("#menu").is_visible():
            self.page.get_by_role("button", name="Menu").click()
        return self.follow(name, self.page.locator("#menu"))

    def open_queue(self, label):
        self.go("/")
        self.follow(re.compile(rf"^\d+\+? {label}$"))

    def open_first(self, containing=""):
        """Open a list's first record, or the first whose row holds some text."""
        self.leave_by(self.main.locator("tbody tr", has_text=containing).get_by_role("link").first.click)

    def search(self, words):
        box = self.page.get_by_label("Search all records")
        box.fill(words)
        self.leave_by(lambda: box.press("Enter"))

    def field(self, label):
        return self.main.get_by_label(label, exact=True)

    def fill(self, values):
        for label, value in values.items():
            field = self.field(label)
            if value is True:
                field.check()
            elif field.evaluate("field => field.tagName") == "SELECT":
                field.select_option(value)
            else:
                field.fill(value)

    def submit(self, button, values=None):
        self.fill(values or {})
        self.leave_by(self.main.get_by_role("button", name=button, exact=True).click)

    def save(self, values=None):
        self.submit("Save", values)
        self.expect_no_refusal()

    def sign(self, values=None):
        self.submit("Sign", (values or {}) | {"Your password": self.password})
        self.expect_no_refusal()

    def expect_no_refusal(self):
        assert not self.main.locator("[role=alert]:visible, .errorlist").all_inner_texts()

    def download(self, name, within=None):
        with self.page.expect_download() as download:
            (within or self.main).get_by_role("link", name=name).first.click()
        return download.value.path().read_bytes()

    def panel(self, title):
        return self.main.locator("section", has=self.page.get_by_role("heading", name=title, exact=True))

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text).first

    def tab_to(self, target):
        """Press Tab until `target` has the focus, and see that the focus shows."""
        for _press in range(40):
            if target.evaluate("target => target === document.activeElement"):
                return expect(target).to_have_css("outline-style", "solid")
            self.page.keyboard.press("Tab")
        raise AssertionError(f"The Tab key does not reach {target}.")

    @property
    def heading(self):
        return self.page.locator("h1")

    @property
    def offered(self):
        """The steps at the head of the page, folded or not."""
        return self.page.locator("main > .heading a").all_text_contents()

    @property
    def menu(self):
        return self.page.locator("#menu a").all_text_contents()
