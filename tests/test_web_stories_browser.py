"""Stories in Chromium."""

import re

import pytest
from browsing import serving
from playwright.sync_api import expect
from test_web_browser import browser, faults, page, pytestmark, query  # noqa: F401
from test_web_stories import NEWS, PHOTOS, POSTS, make_store


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(lambda site: make_store(tmp_path_factory.mktemp("stories"))) as site:
        yield site


def open_story(page, words):  # noqa: F811
    page.goto(f"/?q={words}")
    page.locator(".card").click()
    expect(page.locator(".step").first).to_be_visible()


def test_the_home_page_repeats_no_event_of_a_story(page):  # noqa: F811
    page.goto("/?to=2021&sort=start")
    expect(page.locator("h1")).to_have_text("2 stories")
    expect(page.locator(".card").first).to_have_attribute("href", re.compile("^/events/"))
    expect(page.locator(".card.story")).to_contain_text(f"3 events · {3 * PHOTOS} photos")
    page.get_by_role("button", name="Events", exact=True).click()
    expect(page.locator("h1")).to_have_text("4 events")
    assert query(page)["level"] == "events"


def test_a_trip_shows_its_days_on_a_map_and_its_stops_lead_back(page):  # noqa: F811
    page.set_viewport_size({"width": 390, "height": 800})
    open_story(page, "gondolas")
    address, course = page.url, page.get_by_role("region", name="Days and stops")
    expect(course.locator(".number")).to_have_text(["Day 1", "Day 3", "Day 5"])
    expect(course.locator(".marker")).to_have_text(["1", "3", "5"])
    expect(page.get_by_role("region", name="Events").locator(".card")).to_have_count(3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    course.locator(".step").last.click()
    expect(page.locator("h1")).to_have_text("Gondolas")
    expect(page.locator(".confidence")).to_contain_text(re.compile(r"Confidence \d+%"))
    page.get_by_role("link", name="Part of").click()
    expect(page).to_have_url(address)


def test_news_shows_its_headline_and_developments(page):  # noqa: F811
    page.goto("/?q=varnholt")
    headline = page.request.get("/api/stories?q=varnholt").json()["stories"][0]["headline"]
    expect(page.locator(".card q")).to_have_text(headline)
    open_story(page, "varnholt")
    steps = page.get_by_role("region", name="Developments").locator(".step")
    expect(steps).to_contain_text([text[:-1] for text, _ in NEWS])
    expect(steps.locator("time")).to_have_text(["12:00"] * 3)
    steps.nth(1).click()
    expect(page.locator("section.all > header .muted")).to_have_text(str(POSTS))


def test_a_story_of_one_event_has_that_events_page(page):  # noqa: F811
    [kites] = page.request.get("/api/stories?q=kites").json()["stories"]
    page.goto(f"/stories/{kites['id']}")
    expect(page).to_have_url(re.compile(f"/events/{kites['event']}$"))
    expect(page.locator("h1")).to_have_text("Kites")


def test_edit_a_story(page):  # noqa: F811
    def press(name, within=page):
        within.get_by_role("button", name=name, exact=True).click()

    open_story(page, "gondolas")
    heading = page.locator(".masthead")
    press("Rename")
    page.keyboard.type("<b>Grand</b> tour\n")
    expect(page.locator("h1")).to_have_text("<b>Grand</b> tour")

    press("Split")
    page.get_by_label("The new story starts at").fill("2021-05-07T00:00")
    press("Split", page.get_by_role("dialog"))
    expect(heading).to_contain_text("2 events")
    press("Merge")
    page.get_by_role("dialog").get_by_role("button", name="Gondolas").click()
    expect(heading).to_contain_text("3 events")

    page.locator("a.step").first.click()
    press("Move to a story")
    press("Take out of its story")
    expect(page.locator(".toast")).to_be_visible()
    expect(heading).not_to_contain_text("Part of")
    press("Move to a story")
    page.get_by_role("dialog").get_by_role("button", name="Grand").click()
    expect(page.locator(".part-of")).to_contain_text(re.compile("<b>Grand</b> tour.*3 events"))
