"""The pages, in Chromium, on a generated store."""

import math
import re
import zipfile
from datetime import datetime, timedelta
from urllib.parse import parse_qsl, urlsplit

import av
import numpy as np
import polars as pl
import pytest
from browsing import CHROMIUM, TOKEN, needs_chromium, serving
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import eventlens

pytestmark = [needs_chromium, pytest.mark.slow]
expect.set_options(timeout=30_000)

HOSTILE = "<svg onload=alert(1)><script>alert(2)</script>"
REGATTA_PHOTOS, WALKS = 70, 30
EVENTS = WALKS + 4


def occasion(name, title, start, size, users, place, **more):
    return [
        {
            "id": f"{name}{number}",
            "user": users[number % len(users)],
            "taken": (start + timedelta(minutes=2 * number)).isoformat(),
            "lat": place[0] + number * 1e-5,
            "lon": place[1],
            "title": title,
            "tags": name,
            "licence": "CC BY 4.0",
            **more,
        }
        for number in range(size)
    ]


def noise(random):
    return Image.fromarray(random.integers(0, 255, (6, 8, 3), np.uint8)).resize((160, 120))


def write_video(path, random):
    with av.open(path, "w") as video:
        stream = video.add_stream("libvpx-vp9", rate=5)
        stream.width, stream.height = 160, 120
        for _ in range(10):
            video.mux(stream.encode(av.VideoFrame.from_image(noise(random))))
        video.mux(stream.encode())


def make_store(folder, site):
    bergen, porto, crew = (60.39, 5.32), (41.15, -8.61), ["ada", "bo", "cy"]
    regatta = occasion(
        "regatta", "Harbour Regatta", datetime(2021, 6, 5, 10), REGATTA_PHOTOS, crew, bergen
    )
    rows = [
        *regatta,
        *occasion("markup", HOSTILE, datetime(2021, 9, 1, 9), 6, [HOSTILE], porto, licence=HOSTILE),
        *occasion("kites", "Kite Day", datetime(2022, 3, 1, 9), 6, ["di"], porto),
    ]
    for row in rows[-6:]:
        row["url"] = f"{site}/static/gone/{row['id']}.jpg"
    for walk in range(WALKS):
        start = datetime(2019, 1, 1, 12) + timedelta(days=20 * walk)
        rows += occasion(f"walk{walk}x", None, start, 5, [f"walker{walk}"], (40 + walk / 9, -4))
    rows[-1]["lat"] = "north"
    pl.DataFrame(rows, infer_schema_length=None).write_csv(folder / "photos.csv")

    random = np.random.default_rng(0)
    for name in ("pictures", "clips"):
        (folder / name).mkdir()
    for row in regatta:
        noise(random).save(folder / "pictures" / f"{row['id']}.jpg")
    for clip in range(5):
        write_video(folder / "clips" / f"VID_20230401_12000{clip}.mp4", random)
    collection = eventlens.Collection(folder / "store")
    collection.add(
        folder / "photos.csv", folder / "clips", images=folder / "pictures", vision="basic"
    )
    return collection


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(lambda site: make_store(tmp_path_factory.mktemp("browser"), site)) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def faults():
    """Console errors, exceptions, dialogs and requests to other sites. Any fails the test."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, site, faults):
    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def on_console(message):
        if message.type == "error" and "/static/gone/" not in message.location["url"]:
            faults.append(message.text)

    with browser.new_context(base_url=site, timezone_id="Asia/Tokyo") as context:
        context.request.get(f"/?token={TOKEN}")
        context.route(lambda url: not url.startswith(f"{site}/"), refuse)
        page = context.new_page()
        page.on("console", on_console)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page


def query(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def open_event(page, words):
    page.goto(f"/?q={words}")
    page.locator(".card").first.click()
    expect(page.locator(".summary .gallery")).to_be_visible()


def drag(page, element, start, end):
    box = element.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + end * box["width"], middle, steps=3)
    page.mouse.up()


def test_search_by_a_suggestion_and_go_back(page):
    page.goto("/")
    expect(page.locator("h1")).to_have_text(f"{EVENTS} stories")
    page.keyboard.press("/")
    page.keyboard.type("rega")
    expect(page.locator(".suggestions li").first).to_contain_text(re.compile("regatta", re.I))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text(f"{REGATTA_PHOTOS} photos · 3 people")
    page.go_back()
    expect(page.locator("h1")).to_have_text(f"{EVENTS} stories")
    expect(page.get_by_label("Search", exact=True)).to_have_value("")


def test_related_events_say_what_added_them(page):
    def expand(route):
        answer = route.fetch().json()
        answer["expansion"] = [["bergen", "sails"]]
        answer["stories"][0] |= {"match": "related", "via": answer["expansion"]}
        route.fulfill(json=answer)

    page.route(re.compile(r"/api/stories\?"), expand)
    page.goto("/?q=regatta")
    expect(page.locator(".card")).to_contain_text("Related by bergen + sails")
    expect(page.locator(".expansion a")).to_have_attribute("href", "/?q=bergen+sails")


def test_filters_live_in_the_address(page):
    page.goto("/")
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("Audience").select_option("social")
    expect(page.locator("h1")).to_have_text("1 story")
    page.reload()
    expect(page.locator(".card h3")).to_have_text(["Harbour Regatta"])
    page.get_by_label("Remove filter: Social").click()
    expect(page.locator("h1")).to_have_text(f"{EVENTS} stories")


def test_the_list_grows_and_is_kept_for_going_back(page):
    page.goto("/")
    page.locator(".more").scroll_into_view_if_needed()
    expect(page.locator(".card")).to_have_count(EVENTS)
    page.locator(".card").last.click()
    expect(page.locator(".masthead")).to_be_visible()
    page.go_back()
    expect(page.locator(".card").nth(EVENTS - 1)).to_be_in_viewport()


def test_the_timeline_zooms_to_a_dragged_range(page):
    page.goto("/")
    drag(page, page.locator(".timeline .bars"), 0.5, 0.68)
    expect(page.locator("h1")).to_have_text("2 stories")
    assert query(page)["from"] < "2021-06" < "2021-10" < query(page)["to"]
    page.get_by_label("All time").click()
    expect(page.locator("h1")).to_have_text(f"{EVENTS} stories")


def test_the_map_zooms_and_filters(page):
    page.goto("/")
    page.locator(".marker[title*=Regatta]").wait_for()
    ruler = page.locator(".leaflet-control-scale-line")
    before = ruler.inner_text()
    page.locator(".map .surface").press("+")
    expect(ruler).not_to_have_text(before)
    for _ in range(6):
        page.keyboard.press("+")
    page.get_by_role("button", name="Search this area").click()
    expect(page.get_by_text("No events match")).to_be_visible()
    assert query(page).keys() == {"bbox"}


def test_slide_and_brush_the_summary(page):
    open_event(page, "regatta")
    tiles = page.locator(".summary .tile")
    expect(tiles).to_have_count(12)
    page.get_by_label("Summary length").press("ArrowRight")
    expect(tiles).to_have_count(13)
    drag(page, page.locator(".summary .bars"), 0.001, 0.1)
    chosen = query(page)
    assert (chosen["n"], chosen["from"]) == ("13", "2021-06-05T10:00:00")
    brushed = datetime.fromisoformat(chosen["to"]) - datetime(2021, 6, 5, 10)
    expected = math.ceil(brushed / timedelta(minutes=2))
    assert 2 < expected < 13
    expect(tiles).to_have_count(expected)
    page.reload()
    expect(page.locator(".all .tile")).to_have_count(expected)
    page.get_by_label("End of range").press("End")
    expect(tiles).to_have_count(13)


def test_the_lightbox_works_by_keyboard(page):
    open_event(page, "regatta")
    first, viewer = page.locator(".all .tile").first, page.get_by_role("dialog")
    first.press("Enter")
    for text in (f"1 of {REGATTA_PHOTOS}", "ada", "CC BY 4.0", "5 Jun 2021, 10:00"):
        expect(viewer).to_contain_text(text)
    expect(viewer.locator(".signals")).to_contain_text("Time")
    expect(viewer.locator("img")).to_have_js_property("naturalWidth", 160)
    page.keyboard.press("ArrowRight")
    expect(viewer).to_contain_text("10:02")
    link = page.url
    page.keyboard.press("Escape")
    expect(viewer).to_be_hidden()
    expect(first).to_be_focused()
    assert query(page) == {}
    page.goto(link)
    expect(viewer).to_contain_text("10:02")
    for _ in range(58):
        page.keyboard.press("ArrowRight")
    expect(viewer).to_contain_text(f"60 of {REGATTA_PHOTOS}")
    page.keyboard.press("ArrowRight")  # Past the first page of photos.
    expect(viewer).to_contain_text(f"61 of {REGATTA_PHOTOS}")


def test_a_video_plays_until_the_lightbox_closes(page):
    page.goto("/?from=2023")
    page.locator(".card").click()
    page.locator(".summary .tile", has_text="Video").first.click()
    video = page.locator("video")
    expect(video).not_to_have_js_property("currentTime", 0)
    page.get_by_label("Close").click()
    expect(video).to_have_js_property("paused", True)


def test_share_downloads_a_story_and_copies(page):
    open_event(page, "regatta")
    page.locator("summary", has_text="Share").click()
    with page.expect_download() as story:
        page.get_by_role("link", name="Story").click()
    assert "Harbour Regatta" in story.value.path().read_text("utf-8")
    with page.expect_download() as copies:
        page.get_by_role("link", name="Copies").click()
    with zipfile.ZipFile(copies.value.path()) as archive:
        assert sum(name.endswith(".jpg") for name in archive.namelist()) == REGATTA_PHOTOS


def test_markup_in_users_text_stays_text(page):
    open_event(page, "markup")
    expect(page.get_by_label("Contributors")).to_contain_text(HOSTILE)
    page.locator(".post").first.click()
    expect(page.locator(".lightbox dd").first).to_have_text(HOSTILE)
    expect(page.locator(".lightbox blockquote")).to_have_text(HOSTILE)
    expect(page.locator("body script, [onload]")).to_have_count(0)
    page.goto(f"/?q={HOSTILE}")
    expect(page.locator(".chip.on")).to_contain_text(HOSTILE)
    expect(page.locator("body script, [onload]")).to_have_count(0)


def test_a_dead_link_leaves_a_placeholder(page):
    open_event(page, "kites")
    page.locator(".summary .placeholder").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("no longer available")


def test_the_overview_reports_the_import(page):
    page.goto("/overview")
    expect(page.locator(".figure b").first).to_have_text(str(EVENTS))
    expect(page.locator("tr", has_text="north")).to_contain_text("photos.csv")
    page.get_by_role("link", name="Social").click()
    expect(page.locator("h1")).to_have_text("1 story")


def test_failures_say_why_and_can_be_retried(page, faults):
    page.route("**/api/overview", lambda route: route.fulfill(status=503, json={"detail": "busy"}))
    page.goto("/overview")
    expect(page.get_by_role("alert")).to_contain_text("busy")
    page.unroute("**/api/overview")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("h1")).to_have_text("Overview")
    page.goto("/events/99999")
    expect(page.get_by_role("alert")).to_contain_text("Not found")
    faults[:] = [fault for fault in faults if not re.search("status of (503|404)", fault)]


def test_no_page_is_wider_than_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    open_event(page, "markup")
    for address, last in ((page.url, ".all .post"), ("/", ".card"), ("/overview", "table")):
        page.goto(address)
        page.locator(last).first.wait_for()
        assert page.evaluate("document.documentElement.scrollWidth") <= 340, address
