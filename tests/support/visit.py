"""The inspector in a browser, reached by what a person sees: roles and labels."""

import asyncio

from playwright.async_api import expect


class Visit:
    def __init__(self, page, url):
        self.page, self._url = page, url
        self.panel, self.dialog = page.get_by_role("tabpanel"), page.get_by_role("dialog")
        self.requested, self._errors = [], []
        self.tolerated = []  # the browser itself logs each refusal, also one that a test provokes
        page.on("request", lambda request: self.requested.append(request.url))
        page.on("pageerror", lambda error: self._errors.append(str(error)))
        page.on("console", lambda line: self._errors.append(line.text) if line.type == "error" else None)

    def faults(self):
        # Chromium draws the icon of a date field from a data URL of its own.
        foreign = [url for url in self.requested if not url.startswith((f"{self._url}/", "data:"))]
        return foreign + [error for error in self._errors if not any(part in error for part in self.tolerated)]

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def link(self, name, within=None):
        return (within or self.page).get_by_role("link", name=name, exact=True)

    @property
    def notice(self):
        return self.page.locator("#notices")

    async def settled(self):
        await expect(self.panel).to_be_visible()
        await expect(self.page.locator("[aria-busy]")).to_have_count(0)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def rows(self, name):
        return self.page.get_by_role("list", name=name, exact=True).locator("> li")

    def texts(self, name):
        return self.rows(name).locator(".headline > .stored")

    async def press(self, name, within=None):
        await self.button(name, within).click()

    async def confirm(self, verb):
        await self.press(verb, self.dialog)
        await expect(self.dialog).to_have_count(0)

    async def show(self, tab):
        await self.page.get_by_role("tab", name=tab).click()

    async def enter(self, label, text):
        await self.field(label).fill(text)
        await self.field(label).press("Enter")

    async def tab_to(self, control, key="Tab"):
        await expect(control).to_be_visible()
        for _ in range(80):
            if await control.evaluate("element => element === document.activeElement"):
                return
            await self.page.keyboard.press(key)
        raise AssertionError(f"the keyboard does not reach {control}")

    async def hold(self, wanted):
        """The routes of the requests whose URL is wanted, which wait until the test lets them go."""
        held = asyncio.Queue()
        await self.page.route(wanted, lambda route: held.put_nowait(route))
        return held
