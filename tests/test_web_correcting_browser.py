"""Correcting many photos in Chromium, on a desktop and on a phone."""

import re
import shutil
from datetime import datetime, timedelta

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from browsing import needs_chromium, serving
from playwright.sync_api import expect
from test_web_browser import browser, faults, query  # noqa: F401
from test_web_browser import page as any_page  # noqa: F401
from test_web_photos import KITES, PHOTOS, make_store

from eventlens import Collection

pytestmark = [needs_chromium, pytest.mark.slow]

WALKS = 26


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    collection = make_store(tmp_path_factory.mktemp("correcting"))
    start = datetime(2015, 1, 1, 12)
    collection.add(
        pl.DataFrame(
            {"id": f"walk{n}", "user": f"walker{n}", "title": "Walk", "lat": 40.0 - n, "lon": -4.0}
            | {"taken": str(start + timedelta(days=40 * n))}
            for n in range(WALKS)
        )
    )
    return collection


@pytest.fixture
def collection(original, tmp_path):
    return Collection(shutil.copytree(original.store, tmp_path / "store"))


@pytest.fixture
def site(collection):
    with serving(lambda site: collection) as site:
        yield site


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def page(any_page, request):  # noqa: F811
    any_page.set_viewport_size({"width": request.param, "height": 760})
    yield any_page
    assert any_page.evaluate("document.documentElement.scrollWidth") <= request.param


@pytest.fixture
def kites(collection):
    return f"/events/{collection.events(min_items=KITES)['id'].item()}"


def press(within, name):
    within.get_by_role("button", name=name, exact=True).first.click()


def check_access(page, part):
    expect(page.locator("[aria-busy=true]:visible")).to_have_count(0)
    # To preload, it would add styles that the page's policy forbids.
    found = Axe().run(page, part, {"preload": False}).response["violations"]
    assert [each["id"] for each in found if each["impact"] in ("serious", "critical")] == []


def top_of(tile):
    return tile.evaluate("tile => tile.getBoundingClientRect().top")


def load_all(page, tiles, count):
    while (shown := tiles.count()) < count:
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(tiles).not_to_have_count(shown)


def test_an_edit_keeps_the_viewer_the_place_the_length_and_the_period(page, kites):
    view = {"n": "5", "from": "2022-03-12T09:10:00", "to": "2022-03-12T11:00:00"}
    page.goto(f"{kites}?n=5&from={view['from']}&to={view['to']}")
    tiles, viewer = page.locator(".all .tile"), page.get_by_role("dialog", name="Viewer")
    counter, toast = viewer.locator(".counter"), page.locator(".toast")
    expect(tiles.first).to_be_attached()
    load_all(page, tiles, 110)
    tiles.nth(90).click()
    expect(counter).to_have_text("91 of 110")
    opened, top = query(page), top_of(tiles.nth(89))

    press(viewer, "Hide")
    expect(toast).to_contain_text("Hid 1 item of Kites")
    expect(counter).to_have_text("91 of 109")
    press(toast, "Undo")
    expect(counter).to_have_text("91 of 110")
    expect(toast).to_contain_text("Undone")
    assert query(page) == opened

    press(viewer, "Pin as cover")
    expect(viewer).to_contain_text("Pinned as cover")
    press(viewer, "Move")
    press(page, "A new event")
    expect(toast).to_contain_text("Moved 1 item")
    page.keyboard.press("ArrowRight")
    expect(counter).to_have_text("92 of 109")
    page.keyboard.press("Escape")
    expect(viewer).to_be_hidden()
    assert query(page) == view
    expect(page.locator(".summary .tile")).to_have_count(5)
    assert top_of(tiles.nth(89)) == pytest.approx(top, abs=40)
    toast.get_by_role("link", name="Go there").click()
    expect(page.locator(".masthead")).to_contain_text("1 photo")


def test_many_are_hidden_at_once_listed_and_put_back(page, kites, faults):  # noqa: F811
    page.goto(kites)
    tiles, bar = page.locator(".all .tile"), page.get_by_role("group", name="Selection")
    press(page.locator(".all"), "Select")
    tiles.nth(2).click()
    tiles.nth(8).click(modifiers=["Shift"])
    tiles.nth(4).press("Enter")
    expect(bar).to_contain_text("6 selected")
    expect(page.locator(".all .tile[aria-pressed=true]")).to_have_count(6)
    check_access(page, ".selection, .all > header, .tile[aria-pressed=true]")
    press(bar, "Hide")
    expect(page.locator(".masthead")).to_contain_text(f"{KITES - 6} photos")
    expect(bar).to_be_hidden()

    page.get_by_role("navigation").get_by_role("link", name="Edits").click()
    latest = page.locator(".logged").first
    expect(latest).to_contain_text("Hid 6 items of Kites")
    expect(latest.locator("p a")).to_have_attribute("href", kites)
    expect(latest.locator("img").first).to_have_js_property("naturalWidth", 160)
    latest.locator("img").first.click()
    viewer = page.get_by_role("dialog", name="Viewer")
    expect(viewer).to_contain_text("It is hidden")
    press(viewer, "Unhide")
    expect(viewer.locator(".counter")).to_have_text("1 of 5")
    press(viewer, "Close")
    press(page, "Select")
    press(bar, "Select all")
    expect(bar).to_contain_text("5 selected")
    press(bar, "Unhide")
    expect(page.locator(".notice")).to_contain_text("Nothing is hidden")
    press(page.locator(".toast"), "Undo")
    expect(page.locator(".tile")).to_have_count(5)

    page.get_by_role("link", name="All edits").click()
    press(page.locator(".logged", has_text="Hid 6"), "Undo")
    expect(page.get_by_role("alert")).to_contain_text("Undo that one first")
    assert "400" in faults.pop()
    press(page.locator(".logged", has_text="Put 1 item"), "Undo")
    expect(page.locator(".logged.undone")).to_have_count(2)
    check_access(page, "main, .toast")


def test_hiding_all_leaves_the_event_and_one_undo_returns(page, kites):
    page.goto(kites)
    expect(page.locator(".all .tile").first).to_be_attached()
    press(page, "Select")
    bar = page.get_by_role("group", name="Selection")
    press(bar, "Select all")
    expect(bar).to_contain_text(f"{KITES} selected")
    press(bar, "Hide")
    expect(page.locator(".card").first).to_be_visible()
    press(page.locator(".toast"), "Undo")
    expect(page.locator(".masthead")).to_contain_text(f"{KITES} photos")


def test_merge_finds_an_event_by_its_date_or_id_or_past_the_first_page(page, kites, collection):
    page.goto(kites)
    press(page, "Merge")
    field, choices = page.get_by_label("Find an event"), page.locator(".choice")
    field.fill("31 May 2021")
    expect(choices).to_have_text([re.compile("Duomo")])
    field.fill("walk")
    expect(choices).to_have_count(20)
    choices.last.scroll_into_view_if_needed()
    expect(choices).to_have_count(WALKS)
    gondolas = collection.search("gondolas")["id"][0]
    field.fill(str(gondolas))
    expect(choices.first).to_contain_text("Gondolas")
    check_access(page, ".ask")
    choices.first.click()
    expect(page.locator(".toast")).to_contain_text("Merged 6 items into")

    press(page, "Split")
    page.get_by_label("The new event starts at").fill("2022-03-12T11:00")
    press(page.get_by_role("dialog"), "Split")
    page.get_by_role("link", name="Go there").click()
    expect(page.locator(".masthead")).to_contain_text("10 photos")


def test_the_page_shows_its_cover_and_only_a_picture_can_be_one(page, kites, collection):
    page.goto(kites)
    page.locator(".all .tile").nth(3).click()
    press(page, "Pin as cover")
    expect(page.locator(".toast")).to_contain_text("Pinned the cover of Kites")
    page.keyboard.press("Escape")
    expect(page.locator(".all .tile").nth(3)).to_contain_text("Cover")
    press(page, "Pinned cover")
    expect(page.locator(".counter")).to_have_text(f"4 of {KITES}")

    page.goto(f"/events/{collection.search('walk', all=True)['id'][0]}")
    page.locator(".all .post").click()
    expect(page.get_by_role("button", name="Hide")).to_be_visible()
    expect(page.get_by_role("button", name="Pin as cover")).to_have_count(0)


def test_the_timeline_of_photos_keeps_its_place(page):
    page.goto("/photos")
    tiles = page.locator(".tile")
    expect(tiles.first).to_be_attached()
    load_all(page, tiles, PHOTOS)
    tiles.last.click(modifiers=["ControlOrMeta"])
    tiles.nth(126).click()
    before = tiles.nth(125)
    top = top_of(before)
    press(page.get_by_role("group", name="Selection"), "Hide")
    expect(page.locator(".toast")).to_contain_text("Hid 2 items of Kites and others")
    expect(tiles).to_have_count(PHOTOS - 2)
    assert top_of(before) == pytest.approx(top, abs=40)
