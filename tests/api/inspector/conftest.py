from urllib.parse import urlencode

import pytest
from playwright.async_api import async_playwright, expect

from support.visit import Visit

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=30_000)  # only keeps a broken test from hanging


@pytest.fixture
async def visit(tool):
    """`await visit(api, panel)`. Every test also holds that the page logs no error and calls no other origin."""
    visits = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=tool("chromium"), args=QUIET)

        async def visit(api, panel=None, *, user="u", view=(), **options):
            page = await browser.new_page(**{"locale": "en-GB", "timezone_id": "UTC"} | options)
            visits.append(Visit(page, api.url))
            place = urlencode(
                {name: value for name, value in {"user": user, "panel": panel, **dict(view)}.items() if value}
            )
            await page.goto(f"{api.url}/#{place}")
            return visits[-1]

        yield visit
        faults = [fault for each in visits for fault in each.faults()]
        await browser.close()
    assert faults == []
