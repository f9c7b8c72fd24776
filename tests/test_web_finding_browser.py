"""Searching, going back and recovering from errors, in Chromium at two widths."""

import re
from datetime import datetime, timedelta

import polars as pl
import pytest
from browsing import CHROMIUM, TOKEN, needs_chromium, serving
from playwright.sync_api import expect, sync_playwright

import eventlens

pytestmark = [needs_chromium, pytest.mark.slow]
expect.set_options(timeout=30_000)

WALKS, BAD_ROWS = 60, 230
LYON = {"lat": 45.76, "lon": 4.84}


def occasion(title, start, size=5):
    times = (start + timedelta(minutes=2 * n) for n in range(size))
    return [
        {"user": f"u{start:%y%m%d}", "taken": time.isoformat(), "title": title, "tags": "x", **LYON}
        for time in times
    ]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finding")
    rows = occasion("Calcio", datetime(2017, 5, 6, 15))
    rows += occasion("Quartet", datetime(2017, 9, 2, 20))
    rows += occasion("Snowdrops", datetime(2018, 2, 3, 9), 2)
    for walk in range(WALKS):
        rows += occasion("River walk", datetime(2019, 1, 1, 12) + timedelta(days=20 * walk))
    rows += [{"id": f"bad{n}", "taken": "/06/05/2021"} for n in range(BAD_ROWS)]
    pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "photos.csv")
    made = eventlens.Collection(folder / "store")
    made.add(folder / "photos.csv")
    for title, type in (("calcio", "sports"), ("quartet", "concert")):
        made.edit.type(made.search(title)["id"].item(), type)
    return made


@pytest.fixture(scope="module")
def site(collection):
    with serving(lambda site: collection) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def page(request, browser, site):
    faults = []

    def on_console(message):
        if message.type == "error" and "ERR_CONNECTION_REFUSED" not in message.text:
            faults.append(message.text)

    viewport = {"width": request.param, "height": 800}
    with browser.new_context(base_url=site, viewport=viewport) as context:
        context.request.get(f"/?token={TOKEN}")
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
    assert faults == []


def search(page, words):
    box = page.get_by_role("combobox", name="Search")
    box.fill(words)
    box.press("Enter")


def test_search_finds_what_a_card_shows(page):
    page.goto("/?level=events")
    cards = page.locator(".card")
    for words, title in [
        ("Sports", "Calcio"),
        ("snowdrop", "Snowdrops"),
        ("May 2017", "Calcio"),
        ("Quartet · Lyon · 2 Sep 2017", "Quartet"),
    ]:
        search(page, words)
        expect(cards).to_contain_text([title])
        expect(page.locator("h1")).to_have_text("1 event")
    search(page, "2017")
    page.get_by_label("Sort").select_option("Newest first")
    expect(cards).to_contain_text(["Quartet", "Calcio"])


def test_a_search_starts_at_the_top_and_back_finds_every_place(page):
    page.goto("/?level=events")
    cards = page.locator(".card")
    cards.nth(23).scroll_into_view_if_needed()
    card = cards.nth(40)
    card.focus()
    expect(cards.nth(47)).to_be_attached()
    place = card.bounding_box()["y"]
    card.press("Enter")
    expect(page).to_have_url(re.compile("/events/"))
    search(page, "walk")
    expect(page.get_by_role("button", name="Remove filter: “walk”")).to_be_visible()
    expect(page.locator(".region[aria-busy=true]")).to_have_count(0)
    cards.last.scroll_into_view_if_needed()
    page.get_by_role("combobox", name="Search").fill("river")
    scrolled = page.evaluate("scrollY")
    page.keyboard.press("Enter")
    expect(page.locator(".region[aria-busy=true]")).to_have_count(0)
    assert scrolled > page.evaluate("scrollY") == 0

    page.go_back()
    assert page.evaluate("scrollY") == pytest.approx(scrolled, abs=2)
    page.go_back()
    page.go_back()
    expect(card).to_be_focused()
    expect(page.locator("h1")).to_have_text(f"{WALKS + 2} events")
    assert card.bounding_box()["y"] == pytest.approx(place, abs=2)


def test_the_list_follows_a_new_run_but_not_under_ones_hands(page, collection):
    event = collection.search("2 Sep 2017")["id"].item()
    with page.expect_response("**/api/run"):
        page.goto("/?q=2 Sep 2017")
    card = page.locator(".card")
    expect(card).to_contain_text("Quartet")
    collection.edit.rename(event, "Quintet")
    expect(card).to_contain_text("Quintet")
    card.focus()
    collection.edit.rename(event, "Quartet")
    offer = page.get_by_role("button", name="Show what has changed")
    expect(offer).to_be_in_viewport()
    expect(card).to_contain_text("Quintet")
    offer.click()
    expect(card).to_contain_text("Quartet")
    expect(offer).to_be_hidden()


def test_an_error_drops_the_count_and_trying_again_restores_everything(page):
    page.goto("/?level=events")
    expect(page.locator("h1")).to_have_text(f"{WALKS + 2} events")
    page.route("**/api/**", lambda route: route.abort("connectionrefused"))
    search(page, "2017")
    expect(page.locator("h1")).to_have_text("Events")
    expect(page.locator(".failure")).to_have_count(4)  # The list, types, timeline and map.
    page.unroute("**/api/**")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h1")).to_have_text("2 events")
    expect(page.locator(".types .chip")).to_have_count(2)
    expect(page.locator(".failure")).to_have_count(0)


def test_the_address_is_read_as_the_server_reads_it(page):
    page.goto("/?level=events&type=sports&type=concert&all=false&near=Lyon")
    chips = page.get_by_role("button", name="Remove filter")
    expect(chips).to_have_text(["Within 25 km of Lyon", "Sports", "Concert"])
    expect(page.locator("h1")).to_have_text("2 events")
    expect(page.locator(".types .on")).to_have_count(2)
    expect(page.get_by_label("Small events too")).not_to_be_checked()
    chips.nth(1).click()
    expect(page.locator(".card")).to_contain_text(["Quartet"])
    expect(page.locator("h1")).to_have_text("1 event")
    page.goto("/?near=45.76,4.84")
    expect(chips).to_have_text("Within 25 km of 45.76, 4.84")


def test_the_overview_counts_and_reports_truly(page):
    page.goto("/overview")
    expect(page.locator(".figure", has_text="items per event").locator("b")).to_have_text("5")
    values = page.locator("td", has_text="/06/05/2021")
    expect(values).to_have_count(200)
    page.get_by_role("button", name="Show more").click()
    expect(values).to_have_count(BAD_ROWS)
    expect(page.get_by_text(f"{BAD_ROWS} problems.")).to_be_visible()
