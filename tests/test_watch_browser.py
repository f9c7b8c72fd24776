"""What is happening now, in Chromium."""

import json
from datetime import timedelta

import pytest
from browsing import CHROMIUM, TOKEN, needs_chromium, serving
from playwright.sync_api import expect, sync_playwright
from test_watch import Stream

import eventlens
from eventlens.evaluate.simulator.newsday import START, newsday

pytestmark = needs_chromium
expect.set_options(timeout=30_000)
POLL = 2000


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 700}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.clock.install()
    yield page
    page.close()
    assert errors == []


def between(first, last):
    """The demo's posts of these minutes, as JSON Lines."""
    since, until = ((START + timedelta(minutes=n)).isoformat() for n in (first, last))
    return "".join(f"{json.dumps(p)}\n" for p in newsday() if since <= p["created_at"] < until)


@pytest.mark.slow
def test_an_empty_store_fills_and_follows_the_stream(tmp_path, page):
    stream = Stream(tmp_path)
    with serving(lambda site: stream.collection) as site:
        page.goto(f"{site}/?token={TOKEN}")
        expect(page.locator(".welcome")).to_contain_text("eventlens watch")
        expect(page.locator(".now")).to_be_hidden()
        stream.append(between(-120, 9))
        first = page.locator(".rising").first
        expect(first.locator("h3")).to_contain_text("power cut", ignore_case=True)
        expect(first.locator(".setting")).to_contain_text("Leeds")
        expect(first.locator(".first")).to_contain_text("Leeds")
        expect(first.locator(".curve rect")).to_have_count(12)
        expect(page.locator(".card").first).to_contain_text("posts")
        stream.append(between(9, 20))
        page.get_by_role("link", name="Now", exact=True).click()
        page.locator(".rising", has_text="whale").first.click()
        expect(page.locator("h1")).to_contain_text("whale", ignore_case=True)


def rising(id):
    return {
        "id": id,
        "name": f"Event {id}",
        "what": f"Event {id}",
        "headline": f"<b>News</b> {id} " + "and more " * (id % 20),
        "place": "Leeds",
        "noun": "post",
        "people": 30,
        "usual": 0.2,
        "age": 420,
        "curve": [0] * 10 + [8, 22],
        "first": {"id": "a", "user": "b", "time": "2024-05-16T07:31:00", "text": "<img src=x>"},
    }


class Board:
    """A page whose answers to /api/now the test writes."""

    def __init__(self, page):
        self.page, self.ids, self.state = page, list(range(1, 41)), {}
        page.route("**/api/now?*", self.answer)

    def answer(self, route):
        limit = int(route.request.url.rpartition("=")[2])
        state = {"time": "2024-05-16T07:38:00", "watched": True, "stopped": False, "idle": 1}
        events = {"total": len(self.ids), "events": list(map(rising, self.ids[:limit]))}
        route.fulfill(json=state | events | {"step": 300} | self.state)

    def change(self, ids, **state):
        self.ids, self.state = list(ids), state
        self.page.clock.fast_forward(POLL)

    def expect(self, ids):
        expect(self.page.locator(".rising h3")).to_contain_text([f"News</b> {id} " for id in ids])
        expect(self.page.locator(".rising")).to_have_count(len(ids))

    def link(self, id):
        return self.page.locator(f'.rising[href="/events/{id}"]')


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("now")
    (folder / "posts.jsonl").write_text(between(0, 12))
    collection = eventlens.Collection(folder / "store")
    collection.add([folder / "posts.jsonl"])
    with serving(lambda site: collection) as site:
        yield site


@pytest.fixture
def board(page, site):
    board = Board(page)
    page.goto(f"{site}/?token={TOKEN}")
    board.expect([1, 2, 3, 4])
    return board


def test_a_store_that_is_not_watched_has_no_board_at_home(page, site):
    page.goto(f"{site}/now?token={TOKEN}")
    expect(page.locator(".now .state")).to_have_text("No stream")
    page.get_by_role("link", name="Home").click()
    expect(page.locator(".card").first).to_be_visible()
    expect(page.locator(".now")).to_be_hidden()
    expect(page.get_by_role("link", name="Now", exact=True)).to_be_hidden()


def test_an_entry_shows_users_text_as_text(board):
    for text in ("<b>News</b>", "<img src=x>", "Leeds · began 7 min ago", "30 people", "07:31"):
        expect(board.link(1)).to_contain_text(text)


def test_an_update_keeps_the_focus_even_on_an_event_that_has_left(board):
    board.link(2).focus()
    board.change([9, 3, 1, 2])
    board.expect([9, 3, 1, 2])
    expect(board.link(2)).to_be_focused()
    board.change([3, 9])
    board.expect([3, 9, 2])
    expect(board.link(2)).to_be_focused()


@pytest.mark.parametrize("width", [1280, 390])
def test_no_update_moves_the_rest_of_the_home_page(board, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    height = page.locator(".now").bounding_box()["height"]
    for ids, state in [([19], {}), ([], {}), ([5, 6, 7, 8], {"stopped": True, "idle": 900})]:
        board.change(ids, **state)
        board.expect(ids)
        assert page.locator(".now").bounding_box()["height"] == height
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_order_waits_for_a_pointer_that_is_about_to_click(board, page):
    board.link(1).hover()
    board.change([9, 1, 2, 3])
    board.expect([1, 2, 3, 4, 9])
    board.change([9, 1, 2, 3])
    board.expect([9, 1, 2, 3])


def test_the_list_of_all_holds_still_for_a_reader_who_has_scrolled(board, page):
    page.get_by_role("link", name="See all 40").press("Enter")
    board.expect(range(1, 41))
    board.link(25).scroll_into_view_if_needed()
    place = board.link(25).bounding_box()
    board.change([99, *range(40, 1, -1)])
    board.expect([*range(1, 41), 99])
    assert board.link(25).bounding_box() == place
    page.get_by_role("button", name="Show the new order").click()
    board.expect([99, *range(40, 1, -1)])
    expect(board.link(99)).to_be_in_viewport()


def test_the_board_says_when_the_stream_or_the_server_has_stopped(board, page):
    state = page.locator(".now header p")
    expect(state).to_contain_text("Live")
    board.change([1], stopped=True, idle=900)
    expect(state).to_contain_text("The stream has stopped")
    expect(state).to_contain_text("15 min")
    page.route("**/api/now?*", lambda route: route.abort())
    board.change([1])
    expect(state).to_contain_text("The server does not answer")
    board.expect([1])


def test_matches_by_meaning_are_labelled(page, site):
    def with_meaning(route):
        answer = route.fetch().json()
        answer["stories"][-1]["match"] = "meaning"
        route.fulfill(json=answer)

    page.route("**/api/stories?*", with_meaning)
    page.goto(f"{site}/?all=true&token={TOKEN}")
    expect(page.locator(".card").last).to_contain_text("Similar in meaning")
    expect(page.locator(".card").first).not_to_contain_text("Similar in meaning")
