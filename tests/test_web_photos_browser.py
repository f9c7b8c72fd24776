"""The timeline of all photos, and their search, in Chromium."""

import re

import pytest
from browsing import serving
from playwright.sync_api import expect
from test_web_browser import browser, faults, page, pytestmark, query  # noqa: F401
from test_web_photos import KITES, PHOTOS, make_store


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(lambda site: make_store(tmp_path_factory.mktemp("photos"))) as site:
        yield site


def test_the_timeline_holds_every_photo_and_follows_the_reader(page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto("/")
    page.get_by_role("navigation").get_by_role("link", name="Photos").click()
    expect(page.locator(".photos-bar")).to_contain_text(f"{PHOTOS} photos")
    page.locator(".more").scroll_into_view_if_needed()
    expect(page.locator(".tile")).to_have_count(PHOTOS)
    months = ["March 2022", "June 2021", "May 2021", "1962, month unknown", "Undated"]
    expect(page.locator(".month h2")).to_have_text(months)
    # The event goes on over two pages, under one heading.
    kites = page.locator(".occasion", has_text="Kites")
    expect(kites.locator(".tile")).to_have_count(KITES)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.set_viewport_size({"width": 390, "height": 300})
    page.get_by_role("region", name="May 2021").evaluate("month => month.scrollIntoView()")
    expect(page.get_by_label("Go to a month")).to_have_value("2021-05")
    kites.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("Kites")


def test_jump_to_a_month_and_walk_on_in_the_viewer(page):  # noqa: F811
    page.goto("/photos")
    page.get_by_label("Go to a month").select_option("2021-05")
    expect(page.locator(".month h2").first).to_have_text("May 2021")
    assert query(page) == {"month": "2021-05"}
    page.locator(".occasion .tile").last.click()
    viewer = page.get_by_role("dialog", name="Viewer")
    expect(viewer).to_contain_text("31 May 2021, 09:05")
    page.keyboard.press("ArrowRight")
    expect(viewer).to_contain_text("1962")
    page.reload()
    expect(viewer).to_contain_text("1962")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Newer: June 2021").click()
    expect(page.locator(".month h2").first).to_have_text("June 2021")
    page.goto("/photos?month=2021-12")
    expect(page.locator(".month h2").first).to_have_text("June 2021")


def test_a_single_photo_is_hidden_and_brought_back(page):  # noqa: F811
    page.goto("/photos")
    page.locator(".singles .tile").first.click()
    expect(page.get_by_role("link", name="Its event")).to_be_visible()
    page.get_by_role("button", name="Hide").click()
    expect(page.locator(".photos-bar")).to_contain_text(f"{PHOTOS - 1} photos")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".photos-bar")).to_contain_text(f"{PHOTOS} photos")


def test_a_search_stays_among_photos_and_says_when_none_match(page):  # noqa: F811
    page.goto("/photos")
    box = page.get_by_role("combobox", name="Search")
    box.fill("soup")
    box.press("Enter")
    expect(page.locator("h1")).to_have_text("Photos of “soup”")
    expect(page.locator(".tile")).to_have_count(1)
    box.fill("<b>zeppelin")
    box.press("Enter")
    expect(page.locator("h1")).to_have_text("Photos of “<b>zeppelin”")
    expect(page.locator(".notice")).to_contain_text(re.compile("No photos match.*not indexed"))


def test_indexing_is_offered_shows_its_progress_and_opens_the_search(page):  # noqa: F811
    """The server's answers are played, so that no network is needed."""
    state = {"pictures": 10, "indexed": 0, "running": False}

    def index(route):
        if route.request.method == "POST":
            state.update(route.request.post_data_json, progress="4 of 10, about 2 min left")
        route.fulfill(json=state)

    page.route("**/api/index", index)
    three = page.request.get("/api/photos?limit=3").json()
    page.route("**/similar?*", lambda route: route.fulfill(json=three))
    page.goto("/?q=soup")
    offer = page.get_by_role("region", name="Search by content")
    offer.get_by_role("button", name="Index the pictures").click()
    expect(offer).to_contain_text("about 2 min left")
    state.update(running=False, indexed=10)
    expect(offer).to_contain_text("All pictures are indexed")
    page.get_by_role("region", name="Matching photos").locator(".tile").click()
    page.get_by_role("link", name="Similar photos").click()
    expect(page.locator("h1")).to_have_text("Similar photos")
    expect(page.locator(".tile")).to_have_count(3)
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.locator(".tile").first.click()
    page.get_by_role("link", name="Its event").click()
    expect(page.locator(".masthead")).to_be_visible()
    page.go_back()
    expect(page.locator(".lightbox:modal")).to_be_visible()
