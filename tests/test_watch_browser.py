"""The strip of active events, in Chromium."""

import pytest
from browsing import CHROMIUM, TOKEN, serving
from playwright.sync_api import expect, sync_playwright
from test_watch import Stream, posts


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")
def test_the_home_page_follows_the_stream(tmp_path):
    stream = Stream(tmp_path)
    stream.append(posts("regatta", 0) + posts("future", 9000))
    with serving(lambda site: stream.collection) as site, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.goto(f"{site}/?token={TOKEN}")
        names = page.locator(".now a strong")
        expect(names).to_have_text(["Regatta"], ignore_case=True)
        stream.append(posts("parade", 5))
        expect(names).to_have_text(["Parade"], ignore_case=True)
        names.click()
        expect(page.locator("h1")).to_contain_text("Parade", ignore_case=True)
