"""Editing in Chromium, on a screen of a phone's size."""

from playwright.sync_api import expect
from test_web_browser import browser, faults, page, pytestmark, site  # noqa: F401


def test_edit_by_keyboard_and_undo(page):  # noqa: F811
    def press(name, within=page):
        within.get_by_role("button", name=name, exact=True).press("Enter")

    page.set_viewport_size({"width": 390, "height": 800})
    event = page.request.get("/api/events?q=regatta").json()["events"][0]
    page.goto(f"/events/{event['id']}")
    heading, toast = page.locator(".masthead"), page.locator(".toast")

    press("Rename")
    page.keyboard.type("<b>Race</b> day\n")
    expect(page.locator("h1")).to_have_text("<b>Race</b> day")
    expect(toast).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(event["what"])

    page.locator(".summary .tile").first.press("Enter")
    press("Hide")
    expect(heading).to_contain_text("69 photos")
    press("Undo", toast)
    expect(heading).to_contain_text("70 photos")
    expect(toast).to_contain_text("Undone")
    page.keyboard.press("Escape")

    press("Merge")
    page.keyboard.type("kite")
    page.get_by_role("button", name="Kite Day").press("Enter")
    expect(heading).to_contain_text("76 photos")

    press("Split")
    page.get_by_label("The new event starts at").fill("2021-06-05T10:20")
    press("Split", page.get_by_role("dialog"))
    expect(heading).to_contain_text("10 photos")

    page.locator(".summary .tile").first.press("Enter")
    press("Move")
    press("A new event")
    expect(heading).to_contain_text("9 photos")

    page.goto("/edits")
    expect(page.locator(".logged")).to_have_count(5)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_corrected_type_shows_and_filters(page):  # noqa: F811
    event = page.request.get("/api/events?q=walk3x").json()["events"][0]
    page.goto(f"/events/{event['id']}")
    page.get_by_role("button", name="Type", exact=True).click()
    page.get_by_role("button", name="Another").click()
    page.keyboard.type("<i>ramble\n")
    page.get_by_role("link", name="<i>ramble").click()
    expect(page.locator(".card .type-badge")).to_have_text(["<i>ramble"])

    chip = page.get_by_role("group", name="Types").get_by_role("button", pressed=True)
    expect(chip.locator("small")).to_have_text("1")
    chip.click()
    expect(page.locator(".card")).to_have_count(24)
