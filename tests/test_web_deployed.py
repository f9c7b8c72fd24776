"""The app behind a proxy with TLS, from a published copy, and in Firefox."""

import os
import secrets
import subprocess
import sys

import httpx
import pytest
from browsing import TOKEN, client_for, needs_chromium
from firefox import ENTER, ESCAPE, FIREFOX, RIGHT, firefox
from playwright.sync_api import expect
from test_servers import addresses  # noqa: F401
from test_web_browser import browser, faults  # noqa: F401
from test_web_everywhere import TOO_WIDE, addresses_of, collection, site  # noqa: F401
from tls_proxy import AUTHORITY, behind_tls

from eventlens import Servers

pytestmark = pytest.mark.slow
EVENTLENS = [sys.executable, "-m", "eventlens"]
PICTURE = "[...document.querySelectorAll('.lightbox img')].some((each) => each.naturalWidth > 0)"


@pytest.fixture
def page(browser, faults):  # noqa: F811
    """A browser without the token, that takes the proxy's certificate."""
    with browser.new_context(ignore_https_errors=True) as context:
        page = context.new_page()
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page


def photos_in(collection):  # noqa: F811
    return client_for(collection).get("/api/photos").json()["total"]


def search_and_look(page):
    page.get_by_role("combobox", name="Search").fill("gondolas")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    page.locator(".card").click()
    page.locator(".step").last.click()
    expect(page.locator("h1")).to_have_text("Gondolas")
    page.locator(".tile").first.click()
    expect(page.locator(".lightbox:modal")).to_be_visible()


@needs_chromium
def test_behind_tls_the_link_lets_in_and_edits_are_taken(page, site, collection):  # noqa: F811
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    with behind_tls(site) as public:
        assert page.request.get(f"{public}/api/overview").status == 401
        page.goto(f"{public}/series/?token={TOKEN}")
        expect(page).to_have_url(f"{public}/series")
        [cookie] = page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]
        search_and_look(page)
        page.wait_for_function(f"() => {PICTURE}")
        before = photos_in(collection)
        page.get_by_role("dialog").get_by_role("button", name="Hide").click()
        undo = page.get_by_role("button", name="Undo")
        expect(undo).to_be_visible()
        assert photos_in(collection) == before - 1
        with page.expect_response(lambda answer: answer.request.method == "POST"):
            undo.click()
        assert photos_in(collection) == before
        page.wait_for_load_state("networkidle")
    assert [url for url in asked if not url.startswith((public, "data:"))] == []


@pytest.fixture
def published(addresses, tmp_path):  # noqa: F811
    """A name for a copy, and the variables that lead to an OpenSearch behind TLS."""
    name = f"test-{secrets.token_hex(6)}"
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")
    with behind_tls(addresses["opensearch"]) as opensearch:
        yield (
            name,
            os.environ
            | {"EVENTLENS_MONGODB": addresses["mongodb"], "EVENTLENS_OPENSEARCH": opensearch}
            | {"EVENTLENS_TOKEN": TOKEN, "SSL_CERT_FILE": str(tmp_path / "authority.pem")},
        )
    link = Servers(name, **addresses).connect()
    link.db.client.drop_database(link.db)
    link.search.indices.delete(index=link.index("*"))


@needs_chromium
def test_a_copy_is_published_over_tls_and_browsed(page, collection, published, tmp_path):  # noqa: F811
    name, trusting = published
    publish = [*EVENTLENS, "publish", name, "--store", collection.store]
    wary = {key: value for key, value in trusting.items() if key != "SSL_CERT_FILE"}
    wary["SSL_CERT_DIR"] = str(tmp_path)
    refused = subprocess.run(publish, env=wary, capture_output=True, text=True)
    assert refused.returncode and "SSL_CERT_FILE" in refused.stderr
    assert "Traceback" not in refused.stderr
    subprocess.run(publish, env=trusting, check=True)

    serve = [*EVENTLENS, "serve", "--published", name, "--port", "0"]
    with subprocess.Popen(serve, env=trusting, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().split()[-1]
            httpx.get(link, timeout=90, trust_env=False)  # It answers once it has started.
            page.goto(link)
            search_and_look(page)
            expect(page.get_by_role("button", name="Hide")).to_have_count(0)
            links = page.get_by_role("navigation", name="Pages", include_hidden=True)
            expect(links.locator("a:not([hidden])")).to_have_text(["Home", "Series", "Overview"])
            # A copy has no page of all photos.
            for address in (one for one in addresses_of(collection) if "/photos" not in one):
                page.goto(link.partition("/?")[0] + address, wait_until="networkidle")
                expect(page.locator("h1")).to_be_visible()
                expect(page.locator(".failure:visible")).to_have_count(0)
        finally:
            server.terminate()


@pytest.mark.skipif(not FIREFOX, reason="there is no firefox on the PATH")
def test_firefox_finds_shows_and_corrects(site, collection, tmp_path):  # noqa: F811
    with firefox(tmp_path) as tab:
        tab.resize(1280, 800)
        tab.goto(site)
        tab.click("[name=token]")
        tab.type(TOKEN + ENTER)
        tab.click(".search input")
        tab.type("gondolas" + ENTER)
        tab.find("h1", "1 story")
        tab.click(".card")
        tab.click(".step", "Gondolas")
        tab.find("h1", "Gondolas")
        tab.click(".tile")
        tab.wait_for(PICTURE)
        first = tab.evaluate("location.search")["value"]
        tab.type(RIGHT)
        tab.wait_for(f"location.search != {first!r}")
        before = photos_in(collection)
        tab.click(".lightbox button", "Hide")
        tab.find("button", "Undo")
        assert photos_in(collection) == before - 1
        collection.edit.undo()
        tab.type(ESCAPE)
        tab.wait_for("!document.querySelector(':modal')")

        tab.resize(320, 568)
        for address in addresses_of(collection):
            tab.goto(site + address)
            tab.find("h1")
            tab.wait_for("!document.querySelector('[aria-busy=true]')")
            assert tab.evaluate(TOO_WIDE)["value"] == "", address
        assert tab.faults == []
        tab.evaluate("console.error('heard')")
        tab.wait_for("true")
        assert tab.faults == ["heard"]
