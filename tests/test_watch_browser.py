"""The strip of active events, in Chromium."""

import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from test_watch import Stream, posts
from test_web_browser import CHROMIUM

from eventlens.web.app import create_app


@pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")
def test_the_home_page_follows_the_stream(tmp_path):
    stream = Stream(tmp_path)
    stream.append(posts("regatta", 0) + posts("future", 9000))
    config = uvicorn.Config(create_app(stream.collection), log_level="warning", ws="none")
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener, sync_playwright() as playwright:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
            page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/")
            names = page.locator(".now a strong")
            expect(names).to_have_text(["Regatta"], ignore_case=True)
            stream.append(posts("parade", 5))
            expect(names).to_have_text(["Parade"], ignore_case=True)
            names.click()
            expect(page.locator("h1")).to_contain_text("Parade", ignore_case=True)
        finally:
            server.should_exit = True
            thread.join()
