"""Every page at every size: no console error, no serious finding by axe-core, nothing sideways."""

from contextlib import contextmanager
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import TOKEN, client_for, serving
from playwright.sync_api import expect
from test_web_browser import browser, faults, noise, occasion, page, pytestmark  # noqa: F401
from test_web_stories import NEWS, STOPS, story_of

from eventlens import Collection

YEARS = range(2005, 2019)
# The elements that reach past the right edge, if the page can be scrolled there.
TOO_WIDE = """(() => {
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth <= clientWidth) return "";
  const wide = [...document.body.querySelectorAll("*")].filter(
    (each) => each.getBoundingClientRect().right > clientWidth);
  return `${scrollWidth} px: ${wide.slice(0, 6).map((each) => each.cloneNode().outerHTML)}`;
})()"""
SCREENS = {"desktop": (1280, 800, "light"), "phone": (320, 568, "dark")}
USUAL_FONT, LARGE_FONT = 16, 32
TWO_FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def make_store(folder):
    """A yearly festival, a trip with pictures, and news."""
    rows, random = [], np.random.default_rng(0)
    for year in YEARS:
        start, users = datetime(year, 6, 8, 20), [f"visitor{year}{n}" for n in range(3)]
        festival = occasion(f"lantern{year}x", "Lantern Festival", start, 12, users, (45.76, 4.83))
        rows += [row | {"tags": "lanternfestival"} for row in festival]
    (folder / "pictures").mkdir()
    for day, (title, *place) in enumerate(STOPS):
        for row in occasion(title, title, datetime(2021, 5, 3 + 2 * day, 10), 8, ["ada"], place):
            noise(random).save(folder / "pictures" / f"{row['id']}.jpg")
            rows.append(row)
    for day, (text, word) in enumerate(NEWS):
        rows += [
            {"id": f"{word}{n}", "user": f"{word}{n}", "title": text}
            | {"taken": datetime(2022, 2, 1 + 3 * day, 12, n).isoformat()}
            for n in range(30)
        ]
    pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "items.csv")
    collection = Collection(folder / "store")
    collection.add(folder / "items.csv", images=folder / "pictures", vision="basic")
    story_of(collection, "2022", "2022")
    story_of(collection, "2021", "2021")
    collection.edit.hide("Duomo7")
    return collection


def event_of(collection, year):
    return collection.events(since=str(year), until=str(year))["id"][0]


def addresses_of(collection):
    """One of each kind of page that a reader without the right to edit can open."""
    client, stop = client_for(collection), event_of(collection, 2021)
    photo = client.get(f"/api/events/{stop}/items").json()["items"][0]["key"]
    return [
        *("/", "/?q=zeppelin", "/?level=events&from=2010", "/photos", "/now", "/overview"),
        *("/series", f"/series/{client.get('/api/series').json()['series'][0]['id']}"),
        *(f"/stories/{story_of(collection, year, year)}" for year in ("2021", "2022")),
        *(f"/events/{event_of(collection, year)}" for year in (2010, 2021, 2022)),
        f"/photos?photo={photo}",
    ]


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("everywhere"))


@pytest.fixture(scope="module")
def site(collection):
    with serving(lambda site: collection) as site:
        yield site


def use_screen(page, width, height, colours):  # noqa: F811
    page.set_viewport_size({"width": width, "height": height})
    page.emulate_media(color_scheme=colours, reduced_motion="reduce")


@contextmanager
def large_text(page):  # noqa: F811
    """As when the font size is doubled in the browser's settings."""
    settings = page.context.new_cdp_session(page)
    settings.send("Page.setFontSizes", {"fontSizes": {"standard": LARGE_FONT}})
    page.evaluate(TWO_FRAMES)
    yield
    settings.send("Page.setFontSizes", {"fontSizes": {"standard": USUAL_FONT}})


def flaws_of(page):  # noqa: F811
    page.wait_for_load_state("networkidle")
    expect(page.locator("[aria-busy=true]:visible, .skeleton:visible")).to_have_count(0)
    expect(page.locator("main *:visible").first).to_be_visible()
    # To preload, axe would make requests that the page's policy forbids.
    judged = Axe().run(page, options={"resultTypes": ["violations"], "preload": False})
    found = [
        f"{flaw['id']}: {[node['html'][:120] for node in flaw['nodes'][:3]]}"
        for flaw in judged.response["violations"]
        if flaw["impact"] in ("serious", "critical")
    ]
    found.append(page.evaluate(TOO_WIDE))
    with large_text(page):
        found.append(page.evaluate(TOO_WIDE))
    return list(filter(None, found))


@pytest.mark.parametrize("screen", SCREENS)
def test_no_page_has_a_flaw(page, collection, screen):  # noqa: F811
    use_screen(page, *SCREENS[screen])
    flaws = {}
    for address in [*addresses_of(collection), "/edits", "/hidden"]:
        page.goto(address)
        flaws[address] = flaws_of(page)
    stop = f"/events/{event_of(collection, 2021)}"
    for address, control in [("/", "Filters"), (stop, "Share"), (stop, "Merge")]:
        page.goto(address)
        page.locator("button, summary").get_by_text(control, exact=True).first.click()
        flaws[control] = flaws_of(page)
    assert [f"{where} {flaw}" for where, found in flaws.items() for flaw in found] == []


def test_flaws_are_noticed(page):  # noqa: F811
    page.goto("/series")
    page.evaluate("document.body.appendChild(document.createElement('button')).style.width='200vw'")
    unnamed, wide, _ = flaws_of(page)
    assert unnamed.startswith("button-name") and "<button" in wide


def test_text_follows_the_browsers_font_size(page):  # noqa: F811
    page.goto("/")
    with large_text(page):
        expect(page.locator(".search input")).to_have_css("font-size", f"{LARGE_FONT}px")


def test_a_phone_shows_a_hit_at_once_and_the_charts_on_request(page):  # noqa: F811
    use_screen(page, 360, 640, "light")
    page.goto("/?q=lantern")
    page.wait_for_load_state("networkidle")
    expect(page.locator(".card h3").first).to_be_in_viewport(ratio=1)
    expect(page.locator(".timeline")).to_be_hidden()
    page.get_by_role("button", name="Timeline and map").click()
    expect(page.locator(".timeline")).to_be_visible()
    page.goto("/?from=2010")
    expect(page.locator(".timeline")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 360])
def test_a_series_panel_shows_the_latest_years_and_the_events_own(page, collection, width):  # noqa: F811
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(f"/events/{event_of(collection, 2006)}")
    panel = page.get_by_role("region", name="Series")
    years = [*YEARS[:-9:-1], 2006]
    expect(panel.locator(".label")).to_contain_text([str(year) for year in years])
    expect(panel.locator("[aria-current]")).to_contain_text("2006")
    assert panel.locator(".bar-list").evaluate("list => list.scrollHeight <= list.clientHeight")
    panel.get_by_role("link", name=f"All {len(YEARS)} occurrences").click()
    bars = page.get_by_role("region", name="Activity").locator(".bar-list")
    expect(bars.get_by_role("link")).to_have_count(len(YEARS))
    assert bars.evaluate("list => list.scrollHeight <= list.clientHeight")


@pytest.mark.parametrize("address", ["/series", "/api/overview"])
def test_without_the_token_a_browser_gets_a_form(page, faults, site, address):  # noqa: F811
    use_screen(page, *SCREENS["phone"])
    page.context.clear_cookies()
    page.goto(address)
    expect(page.locator("h1")).to_have_text("eventlens needs its token")
    assert flaws_of(page) == []
    assert "401" in faults.pop()
    page.get_by_label("Token").fill(TOKEN)
    with page.expect_response(lambda answer: answer.url == site + address and answer.ok):
        page.get_by_role("button", name="Open").click()
    expect(page).to_have_url(site + address)
    faults[:] = [fault for fault in faults if "404" not in fault]  # JSON names no icon.


def test_an_open_page_asks_for_the_token_once_it_is_gone(page, faults):  # noqa: F811
    def forget(route):
        page.context.clear_cookies()
        route.fulfill(status=401, json={})

    page.route("**/api/series*", forget)
    page.goto("/")
    page.get_by_role("link", name="Series").click()
    expect(page.locator("h1")).to_have_text("eventlens needs its token")
    faults[:] = [fault for fault in faults if "401" not in fault]


def test_a_mistyped_address_gets_a_page_that_leads_home(page, faults):  # noqa: F811
    assert page.goto("/event/3").status == 404
    expect(page.get_by_role("alert")).to_contain_text("no page at this address")
    assert "404" in faults.pop()
    page.get_by_role("link", name="See all events").click()
    expect(page.locator(".card").first).to_be_visible()
