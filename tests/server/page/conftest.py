import os
import shutil
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from support.programs import node_module, require

expect.set_options(timeout=40_000)
DESKTOP, PHONE = {"width": 1280, "height": 860}, {"width": 375, "height": 760}
UNWANTED_FEATURES = [
    # Each new window would load the address bar's pop-ups and start a spare process, which takes most of a second.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"),
    # This list replaces Playwright's, so it repeats those that bear on a page on loopback, or keep the browser quiet.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "PaintHolding", "HttpsUpgrades"),
    *("ThirdPartyStoragePartitioning", "MediaRouter", "LensOverlay", "OptimizationHints", "AimEnabled"),
    *("NetworkTimeServiceQuerying", "PreconnectToSearch"),
]


def pytest_itemcollected(item):
    """The tests in this folder share a browser, and so its event loop."""
    item.add_marker(pytest.mark.asyncio(loop_scope="session"), append=False)


class Tab:
    """One user's page. Set STEPWELL_TEST_SCREENSHOTS to a folder to get a picture of each screen that is checked."""

    def __init__(self, page, server, faults):
        self.page, self.server = page, server
        self.request, self.turns, self.dialog = (
            page.get_by_label("Request"),
            page.locator("[data-turn]"),
            page.locator("dialog"),
        )
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on(
            "request", lambda sent: sent.url.removeprefix("blob:").startswith(server.url) or faults.append(sent.url)
        )

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).last

    async def go(self, name):
        await self.page.get_by_role("link", name=name).first.click()

    async def type(self, text):
        await self.request.fill(text)
        await self.request.press("Enter")

    async def ask(self, text):
        """The turn, once it has ended."""
        count = await self.turns.count()
        await self.type(text)
        await expect(self.turns).to_have_count(count + 1)
        await expect(self.button("Send")).to_be_visible()
        return self.turns.nth(count)

    async def sees(self, text):
        await expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    @property
    def thread(self):
        return self.page.url.rpartition("/threads/")[2]

    async def check(self, name):
        """In light on a desktop and in dark on a phone: nothing serious for axe, and nothing wider than the screen."""
        if not await self.page.evaluate("'axe' in window"):
            await self.page.evaluate((node_module("axe-core") / "axe.min.js").read_text())
        for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
            await self.page.set_viewport_size(size)
            await self.page.emulate_media(color_scheme=scheme)
            await expect(self.page.locator("html")).to_have_attribute("data-theme", scheme)
            found = await self.page.evaluate(
                "axe.run({iframes: false, resultTypes: ['violations']}).then(results => results.violations)"
            )
            serious = [one for one in found if one["impact"] in ("serious", "critical")]
            assert [(one["id"], one["nodes"][0]["html"][:200]) for one in serious] == []
            if folder := os.environ.get("STEPWELL_TEST_SCREENSHOTS"):
                await self.page.wait_for_timeout(400)
                await self.page.screenshot(path=Path(folder, f"{name}-{scheme}.png"))
            assert await self.page.evaluate("document.documentElement.scrollWidth") <= size["width"]


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(chromium, "needs a browser: install Chromium")
    node_module("axe-core")
    async with async_playwright() as driver:
        quiet = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        lean = ["--disable-gpu", f"--disable-features={','.join(UNWANTED_FEATURES)}"]
        async with await driver.chromium.launch(executable_path=chromium, args=quiet + lean) as browser:
            yield browser


@pytest_asyncio.fixture(loop_scope="session")
async def visit(browser):
    """Opens a server's page in real Chromium, signed in as `user` if one is named. Tabs share no cookies or storage."""
    faults = []

    async def open_tab(server, user=None, path=""):
        # The dot that pulses beside a running step would have the screen drawn 60 times a second.
        context = await browser.new_context(viewport=DESKTOP, reduced_motion="reduce")
        tab = Tab(await context.new_page(), server, faults)
        await tab.page.goto(f"{server.url}/{path}")
        if user:
            await tab.page.get_by_label("Token").fill(server.tokens[user])
            await tab.page.keyboard.press("Enter")
            await tab.sees(f"{user} · ")
        return tab

    yield open_tab
    for context in browser.contexts:
        await context.close()
    assert faults == []
