"""One Chromium for each module, and a visitor who fails the test on any console error."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.browser import chromium
from support.processes import REPOSITORY

AXE = REPOSITORY / "tests/node/node_modules/axe-core/axe.min.js"

# A rule has one impact, so those that could find nothing serious are not run.
_FINDINGS = """async only => {
    const isSerious = rule => rule.enabled && ["serious", "critical"].includes(rule.impact);
    const rules = axe._audit.rules.filter(rule => isSerious(rule) && !rule.tags.includes("experimental"));
    const runOnly = only ?? rules.map(rule => rule.id);
    const { violations } = await axe.run(document, { iframes: false, resultTypes: ["violations"], runOnly });
    return violations.map(found => `${found.id}: ${found.nodes[0].html} ${found.nodes[0].failureSummary}`);
}"""
_GO = """address => {
    document.querySelector("main").replaceChildren();
    history.pushState(null, "", address);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


class Visitor:
    def __init__(self, page):
        self.page, self.errors, self.refusals = page, [], []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)

    def _note(self, message):
        """Chromium logs each refused request. A test that means to be refused says so."""
        if message.type == "error" and "the server responded with a status of" in message.text:
            self.refusals.append((int(message.text.split("status of ")[1][:3]), urlsplit(message.location["url"]).path))
        elif message.type == "error":
            self.errors.append(message.text)

    def was_refused(self, *refusals):
        assert self.refusals == list(refusals)
        self.refusals.clear()

    def sign_in(self, url, key):
        self.page.goto(url)
        self.field("Your key").fill(key)
        self.press("Sign in")
        expect(self.page.locator(".shell main h1")).to_be_visible()

    def go(self, view):
        """As the back button does, which spares loading the page and axe again."""
        self.page.evaluate(_GO, f"/studio/{view}")
        expect(self.page.locator("main h1"), view).to_be_visible()

    @property
    def front(self):
        """The open dialog, or else the page."""
        return self.page.locator("body, dialog[open]").last

    def field(self, label):
        return self.page.get_by_label(label, exact=True).last

    def press(self, name):
        self.front.get_by_role("button", name=name, exact=True).first.click()

    def open(self, name):
        self.press(name)
        expect(self.page.get_by_role("dialog")).to_be_visible()

    def follow(self, name):
        self.page.locator("main").get_by_role("link", name=name).first.click()

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def audit(self, *, dark=True):
        """The themes differ in colours alone, so the dark one is checked for those."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text() + ";null")
        expect(self.page.locator("[aria-busy], [aria-disabled]")).to_have_count(0)
        for scheme, only in [("light", None), ("dark", ["color-contrast"])][: 1 + dark]:
            self.page.emulate_media(color_scheme=scheme)
            assert self.page.evaluate(_FINDINGS, only) == [], f"{self.page.url} in {scheme}"


@pytest.fixture(scope="module")
def browser():
    with chromium() as page:
        page.close()
        yield page.context.browser


@pytest.fixture
def server(request, serve):
    """One worker, which is cheaper to start. A test of what crosses between workers asks for two."""
    return serve(TAIKIT_WORKERS=str(getattr(request, "param", 1)))


@pytest.fixture
def visitor(browser):
    with browser.new_context(reduced_motion="reduce") as context:
        visiting = Visitor(context.new_page())
        yield visiting
        assert (visiting.errors, visiting.refusals) == ([], [])


@pytest.fixture
def studio(visitor, server, admin):
    """A visitor who is signed in as an admin, and has the front page of an empty home before it."""
    visitor.page.request.post(f"{server.url}/api/login", data={"key": admin})
    visitor.page.goto(server.url)
    visitor.sees("Nothing is indexed yet")
    return visitor
