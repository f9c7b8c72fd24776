"""The map and the timeline in Chromium, at a desktop's width and a phone's."""

import io
import re
import subprocess
import sys
import threading
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest
from browsing import TOKEN, needs_chromium
from PIL import Image
from playwright.sync_api import expect
from test_web_browser import browser, faults, occasion, query  # noqa: F401

import eventlens

pytestmark = [needs_chromium, pytest.mark.slow]

DAY = datetime(2021, 6, 5)
HALL, SHOWS = (45.76, 4.83), ["Ballet", "Boxing", "<i>Opera</i>"]
AREA = "4.8,45.74,4.86,45.78"  # It holds the hall and the fair, and not the walks beside it.
PAUSE = "from=2021-06-05T14:00:00&to=2021-06-05T16:00:00"
EVENTS = len(SHOWS) + 1 + 4 + 1


def make_store(folder):
    rows = []
    for number, title in enumerate(SHOWS):
        start = DAY - timedelta(days=90 * (number + 1), hours=-20)
        rows += occasion(f"show{number}x", title, start, 6, [f"fan{number}"], HALL)
    for hour, first in ((12, 0), (16, 30)):  # The fair pauses from 13:00 to 16:00.
        part = occasion("fair", "Fair", DAY + timedelta(hours=hour), 30, ["ada"], (45.77, 4.85))
        rows += [row | {"id": f"fair{first + number}"} for number, row in enumerate(part)]
    for walk in range(4):
        start = DAY - timedelta(days=30 * walk + 10, hours=-9)
        rows += occasion(
            f"walk{walk}x", None, start, 5, [f"walker{walk}"], (45.75, 4.87 + walk / 99)
        )
    start = DAY + timedelta(hours=13, minutes=30)
    rows += occasion("regatta", "Regatta", start, 40, ["bo"], (60.39, 5.32))
    pl.DataFrame(rows).write_csv(folder / "photos.csv")
    collection = eventlens.Collection(folder / "store")
    collection.add(folder / "photos.csv")
    return collection


@pytest.fixture(scope="module")
def tiles():
    """A tile server that notes what it is `asked`."""
    picture = io.BytesIO()
    Image.new("RGB", (256, 256), "wheat").save(picture, "PNG")

    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "image/png")
            self.end_headers()
            self.wfile.write(picture.getvalue())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as server:
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site(tmp_path_factory, tiles):
    store = make_store(tmp_path_factory.mktemp("charts")).store
    command = [sys.executable, "-m", "eventlens", "serve", "--store", store, "--port", "0"]
    command += ["--token", TOKEN, "--tiles", f"http://{tiles.host}/{{z}}/{{x}}/{{y}}.png"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **output) as server:
        try:
            links = (re.search(r"(http://[\d.:]+)/\?token", line) for line in server.stdout)
            yield next(filter(None, links))[1]
        finally:
            server.terminate()


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def page(request, browser, site, tiles, faults):  # noqa: F811
    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    size = {"width": request.param, "height": 800}
    with browser.new_context(base_url=site, viewport=size) as context:
        context.request.get(f"/?token={TOKEN}")
        context.route(lambda url: not url.startswith((f"{site}/", f"http://{tiles.host}/")), refuse)
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page


def visit(page, parameters=""):
    page.goto(f"/?level=events&{parameters}")
    expect(page.locator("h1")).to_have_text(re.compile(r"\d+ events?"))
    if (folded := page.locator(".explore-toggle[aria-expanded=false]")).is_visible():
        folded.click()
    expect(page.locator(".streets")).to_be_visible()


def settled(page):
    expect(page.locator(".home [aria-busy=true]")).to_have_count(0)


def marked(page):
    """How many events the markers stand for."""
    return sum(int(text or 1) for text in page.locator(".marker").all_inner_texts())


def scale(page):
    """The ruler's length in pixels, and in metres."""
    return page.locator(".leaflet-control-scale-line").evaluate("e => [e.offsetWidth, e.innerText]")


def test_a_searched_area_opens_as_it_was(page):
    visit(page, "q=ballet")
    page.get_by_label("Zoom in").click()
    before = scale(page)
    page.get_by_role("button", name="Search this area").click()
    visit(page, f"bbox={query(page)['bbox']}")
    assert scale(page) == [pytest.approx(before[0], abs=1), before[1]]


def test_the_area_is_drawn_and_holds_every_marker(page):
    visit(page, f"bbox={AREA}")
    expect(page.locator("h1")).to_have_text("4 events")
    expect(page.locator(".area")).to_be_visible()
    with page.expect_response("**/api/map?*") as answer:
        page.get_by_label("Zoom out").click(click_count=2)
    assert sum(point["events"] for point in answer.value.json()["points"]) == marked(page) == 4


def test_a_type_keeps_the_view_and_a_search_moves_it(page):
    visit(page)
    page.get_by_label("Zoom in").click()
    before = scale(page)
    page.locator(".filter-bar").get_by_role("button", name=re.compile("^Sports")).click()
    expect(page.locator("h1")).not_to_have_text(f"{EVENTS} events")
    settled(page)
    assert scale(page) == before
    page.get_by_label("Search", exact=True).fill("regatta")
    page.keyboard.press("Enter")
    expect(page.locator(".leaflet-control-scale-line")).not_to_have_text(before[1])


def test_a_marker_that_no_zoom_parts_lists_its_events(page):
    visit(page, "bbox=4.8299,45.7599,4.8301,45.7601")
    page.locator("button.marker").click()
    links = page.locator(".spot a")
    expect(links).to_have_count(len(SHOWS))
    page.keyboard.press("Escape")
    expect(links).to_have_count(0)
    page.locator("button.marker").click()
    links.filter(has_text="Ballet").click()
    expect(page.locator(".masthead h1")).to_have_text("Ballet")


def test_streets_come_only_after_a_click(page, site, tiles):
    requests, tiles.asked = [], []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, "q=regatta")
    with page.expect_response("**/api/basemap?*"):
        page.get_by_label("Zoom in").click()
    streets = page.get_by_role("button", name="Street map")
    expect(streets).to_contain_text(f"tells {tiles.host} where you look")
    assert not tiles.asked and all(url.startswith(f"{site}/") for url in requests)

    streets.click()
    expect(page.locator("img.leaflet-tile-loaded").first).to_be_visible()
    # Bergen's tile at zoom 14, by the usual formula.
    expect(page.locator("img.leaflet-tile-loaded[src$='/14/8434/4722.png']")).to_be_visible()
    assert "/14/8434/4722.png" in tiles.asked
    expect(page.locator(".credit")).to_contain_text("© OpenStreetMap contributors")
    visit(page, "q=regatta")
    expect(streets).to_have_attribute("aria-pressed", "true")
    streets.click()
    expect(page.locator("img.leaflet-tile")).to_have_count(0)


def test_a_period_lists_the_events_with_an_item_in_it(page):
    visit(page, "from=2021-06-05T12:00:00&to=2021-06-05T17:00:00")
    expect(page.locator(".card")).to_have_count(2)
    visit(page, PAUSE)
    expect(page.locator(".card h3")).to_have_text(["Regatta"])
    assert page.request.get(f"/api/events?q=fair&{PAUSE}").json()["events"] == []
    # It began earlier, and goes on to 14:48.
    bars = page.locator(".timeline .bars i")
    assert 0.35 < page.locator(".timeline .bars i:not(.none)").count() / bars.count() < 0.45


@pytest.mark.parametrize("along", [0.02, 0.37, 0.7])
def test_a_bar_counts_what_a_click_on_it_lists(page, along):
    visit(page, "from=2021-06-05T12:30:00&to=2021-06-05T17:00:00")
    bars = page.locator(".timeline .bars")
    at = {"x": along * bars.bounding_box()["width"], "y": 20}
    bars.hover(position=at)
    said = re.search(r": (\d+ events?)", page.locator(".tip").text_content())[1]
    assert said == ("0 events" if along == 0.7 else "1 event")
    bars.click(position=at)
    expect(page.locator("h1")).to_have_text(said)


def test_captions_end_with_the_last_day(page):
    visit(page, "from=2021-01-01&to=2021-05-31")
    expect(page.locator(".timeline header .muted")).to_have_text(re.compile("31 May 2021$"))
    page.get_by_label("Start of range").press("ArrowRight")
    expect(page.locator(".timeline header .muted")).to_have_text(re.compile("^[35] Jan.*31 May"))
    assert query(page)["to"] == "2021-05-31"


def test_keys_move_a_handle_both_ways_in_one_step(page):
    visit(page, "from=2021-06-05T12:00:00&to=2021-06-05T16:30:00")
    steps = page.evaluate("history.length")
    for key, is_later in (("ArrowRight", True), ("ArrowLeft", False), ("ArrowLeft", False)):
        before = query(page)["from"]
        page.get_by_label("Start of range").press(key)
        settled(page)
        assert query(page)["from"] != before and (query(page)["from"] > before) == is_later
    assert query(page)["from"] < "2021-06-05T12"
    assert page.evaluate("history.length") == steps + 1
    page.get_by_label("End of range").press("ArrowRight")
    assert query(page)["to"] > "2021-06-05T16:30:00"


def test_one_result_shows_when_its_items_came(page):
    visit(page, "q=fair")
    bars, filled = page.locator(".timeline .bars i"), page.locator(".timeline .bars i:not(.none)")
    assert 0.3 < filled.count() / bars.count() < 0.5
