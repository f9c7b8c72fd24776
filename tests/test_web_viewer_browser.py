"""Looking at items and sharing them, in Chromium at the widths of a desk and a phone."""

import base64
import io
import re
import zipfile
from datetime import datetime, timedelta

import av
import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import serving
from PIL import Image
from playwright.sync_api import expect
from test_web_browser import browser, faults, noise, occasion, page, pytestmark, query, write_video  # noqa: F401

import eventlens
from eventlens.present.web import sharing

FAIR = 75  # Nine minutes apart, so over eleven hours.
PINNED, RED = 3, (200, 0, 0)
ALBUM = ["a.webp", "b.mp4", "c.mp4", "d.avi", "e.jpg", "f.jpg", "f.mp4"]


def still(path, image, minute, orientation=1):
    exif = Image.Exif()
    exif[0x112] = orientation
    exif.get_ifd(0x8769)[0x9003] = f"2023:04:01 12:0{minute}:00"
    image.save(path, exif=exif.tobytes())


def make_album(folder, random):
    """A turned WebP, a video, one that will move, one in an old codec, and a Live Photo."""
    folder.mkdir()
    paths = [folder / f"IMG_20230401_120{min(n, 5)}00_{name}" for n, name in enumerate(ALBUM)]
    still(paths[0], noise(random), 0, orientation=6)
    still(paths[4], noise(random).resize((800, 600)), 4)
    still(paths[5], noise(random), 5)
    for path in (paths[1], paths[2], paths[6]):
        write_video(path, random)
    with av.open(paths[3], "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=160, height=120)
        video.mux(stream.encode(av.VideoFrame.from_image(noise(random))))
        video.mux(stream.encode())
    return paths


def make_store(folder, site):
    start, random = datetime(2021, 6, 5, 9), np.random.default_rng(0)
    fair = occasion("fair", "Town Fair", start, FAIR, ["ada"], (60.39, 5.32))
    (folder / "pictures").mkdir()
    for number, row in enumerate(fair):
        row["taken"] = (start + timedelta(minutes=9 * number)).isoformat()
        image = Image.new("RGB", (160, 120), RED) if number == PINNED else noise(random)
        image.save(folder / "pictures" / f"{row['id']}.jpg")
    logo = f"{site}/static/gone/kite.jpg"
    kites = occasion("kites", "Kite Day", datetime(2022, 3, 1, 9), 6, ["di"], (41, -8), url=logo)
    pl.DataFrame(fair + kites, infer_schema_length=None).write_csv(folder / "photos.csv")
    paths = make_album(folder / "album", random)
    collection = eventlens.Collection(folder / "store")
    collection.add(
        folder / "photos.csv", folder / "album", images=folder / "pictures", vision="basic"
    )
    collection.edit.cover(f"fair{PINNED}")
    paths[2].unlink()
    paths[4].unlink()
    return collection


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(lambda site: make_store(tmp_path_factory.mktemp("viewer"), site)) as site:
        yield site


@pytest.fixture(params=[1280, 390], ids=["desk", "phone"])
def tab(page, request):  # noqa: F811
    page.set_viewport_size({"width": request.param, "height": 800})
    return page


def event_of(tab, year):
    [event] = tab.request.get(f"/api/events?from={year}&to={year}").json()["events"]
    return f"/events/{event['id']}"


def view(tab, year, number):
    """The viewer, opened by its address."""
    event = event_of(tab, year)
    key = tab.request.get(f"/api{event}/items").json()["items"][number]["key"]
    tab.goto(f"{event}?photo={key}&in=all")
    viewer = tab.get_by_role("dialog", name="Viewer")
    expect(viewer.locator(".counter")).to_contain_text(f"{number + 1} of")
    return viewer


def download(tab, name):
    with tab.expect_download() as started:
        tab.locator(".sheet").get_by_role("link", name=name).click()
    return started.value


def open_share(tab, address):
    tab.goto(address)
    tab.locator("summary", has_text="Share").click()
    expect(tab.locator(".sheet a").first).to_be_visible()
    return tab.locator(".sheet")


def assert_accessible(tab, part):
    found = Axe().run(tab, part, {"preload": False}).response["violations"]
    assert [one["id"] for one in found if one["impact"] in ("serious", "critical")] == []


def test_a_turned_webp_stands_upright(tab):
    image = view(tab, 2023, 0).locator(".stage img")
    expect(image).to_have_js_property("naturalWidth", 120)
    expect(image).to_have_js_property("naturalHeight", 160)


def test_what_cannot_be_shown_has_its_preview_and_the_cause(tab):
    viewer = view(tab, 2023, 2)
    causes = ["can't be played. The file was moved", "browser can't play", "preview. The file was"]
    for cause in causes:
        expect(viewer.locator(".remark")).to_contain_text(cause)
        expect(viewer.locator(".stage img")).not_to_have_js_property("naturalWidth", 0)
        assert_accessible(tab, ".lightbox")
        viewer.get_by_label("Next").click()
    expect(viewer.locator(".remark")).to_have_count(0)


def test_a_swipe_goes_past_a_video(tab):
    viewer = view(tab, 2023, 1)
    expect(viewer.locator("video")).not_to_have_js_property("currentTime", 0)
    screen = tab.context.new_cdp_session(tab)
    for kind, x in [("Start", 300), ("Move", 250), ("Move", 120), ("End", None)]:
        points = [{"x": x, "y": 150}] if x else []
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(viewer.locator(".counter")).to_contain_text("3 of")


def test_the_arrows_outlast_a_reload_and_a_button(tab):
    viewer = view(tab, 2021, 70)
    viewer.get_by_role("button", name="Hide").focus()
    for time in ("19:39", "19:48"):
        tab.keyboard.press("ArrowRight")
        expect(viewer).to_contain_text(time)
    viewer.get_by_label("Previous").click()
    expect(viewer.locator(".counter")).to_have_text(f"72 of {FAIR}")


def test_a_double_click_on_close_only_closes(tab):
    tab.goto("/overview")
    tab.goto(event := event_of(tab, 2021))
    viewer = tab.get_by_role("dialog", name="Viewer")
    for delay in (0, 150):  # The second click finds the button still there, or the page.
        tab.locator(".summary .tile").first.click()
        expect(viewer).to_be_visible()
        tab.evaluate("scrollTo(0, 0)")
        viewer.get_by_label("Close").dblclick(delay=delay)
        expect(viewer).to_be_hidden()
        tab.wait_for_timeout(200)  # A step too many would come later.
        assert tab.evaluate("location.pathname + location.search") == event


def test_why_tells_how_long_a_run_is(tab):
    viewer = view(tab, 2021, 5)
    expect(viewer).to_contain_text(re.compile(f"one of {FAIR} .* 11 hours.* pause is 9 minutes"))
    expect(viewer.locator(".signals")).to_contain_text("9 minutes from the closest other item")
    expect(viewer).not_to_contain_text("burst")


def test_share_offers_no_pictures_where_there_are_only_links(tab):
    menu = open_share(tab, event_of(tab, 2022))
    expect(menu.locator("a b")).to_have_text(["Story"])


def test_share_says_what_failed_and_what_falls_short(tab, faults):  # noqa: F811
    menu = open_share(tab, f"{event_of(tab, 2021)}?from=2021-06-07")
    menu.get_by_role("link", name="Story").click()
    expect(menu.get_by_role("status")).to_contain_text("There is no item to share")
    assert "400" in faults.pop()
    menu = open_share(tab, event_of(tab, 2023))
    download(tab, "Copies")
    expect(menu.get_by_role("status")).to_contain_text("2 items: only a small preview")
    assert_accessible(tab, ".menu")


def test_a_live_photo_has_its_sidecars_side_by_side(tab):
    open_share(tab, event_of(tab, 2023))
    names = zipfile.ZipFile(download(tab, "XMP").path()).namelist()
    assert [name.rpartition("_")[2] for name in names] == [f"{name}.xmp" for name in ALBUM]
    assert not any("/" in name for name in names)


def pictures_in(story):
    found = re.findall(r"base64,([^\"]+)", story.path().read_text("utf-8"))
    return [Image.open(io.BytesIO(base64.b64decode(data))) for data in found]


def is_pinned(image):
    return np.abs(np.asarray(image, int) - RED).max() < 10


def test_a_sheet_that_cannot_hold_all_says_so(tab, monkeypatch):
    monkeypatch.setattr(sharing, "MOST_SHOWN", 5)
    expect(open_share(tab, event_of(tab, 2021))).to_contain_text(f"Up to 5 of the {FAIR} pictures")
    assert Image.open(download(tab, "Contact sheet").path()).height < 1500


def test_what_is_shared_is_what_the_screen_shows(tab):
    event = event_of(tab, 2021)
    menu = open_share(tab, f"{event}?n=2")
    story = download(tab, "Story")
    assert re.fullmatch(r"Town Fair, .*\.html", story.suggested_filename)
    cover, *others = pictures_in(story)
    assert is_pinned(cover) and len(others) == 2
    expect(menu).to_contain_text(f"{FAIR} pictures, at a glance")
    # Rows of five, each under 420 pixels with its captions.
    assert Image.open(download(tab, "Contact sheet").path()).height > FAIR / 5 * 350

    menu = open_share(tab, f"{event}?n=3&from=2021-06-05T12:00&to=2021-06-05T13:00")
    expect(menu).to_contain_text("7 pictures of this period")
    expect(tab.locator(".summary .tile")).to_have_count(3)
    labels = [tile.get_attribute("aria-label") for tile in tab.locator(".summary .tile").all()]
    story = download(tab, "Story")
    times = re.findall(r">(\d\d:\d\d)<", story.path().read_text("utf-8"))
    assert times == [label[-5:] for label in labels]
    assert not any(map(is_pinned, pictures_in(story)))
    names = zipfile.ZipFile(download(tab, "Copies").path()).namelist()
    assert names == [*(f"00{n + 1}-fair{20 + n}.jpg" for n in range(7)), "credits.csv"]
