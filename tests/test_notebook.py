from base64 import b64decode
from datetime import datetime, timedelta
from io import BytesIO

import polars as pl
import pytest
from lxml import html
from PIL import Image

import eventlens
from eventlens.evaluate.simulator import simulate, simulate_trip
from eventlens.present.notebook import MOST_EVENTS, MOST_ITEMS

MARKUP = '"><script>alert(1)</script>'


def page(shown):
    return html.fromstring(shown._repr_html_())


def stored(folder, source, **options):
    collection = eventlens.Collection(folder / "store")
    collection.add(source, **options)
    return collection


@pytest.mark.slow
def test_events_and_summaries_show_their_thumbnails(tmp_path):
    simulate_trip(tmp_path / "trip", occasions=2, wrong_clocks=False, size=(160, 120))
    photos = stored(tmp_path, tmp_path / "trip", vision="basic")
    summary = photos.summary(1, n=3)
    cards = page(photos.show(summary)).xpath("//div[img]")
    assert len(cards) == 3
    for card, path in zip(cards, summary["path"], strict=True):
        assert path.endswith(card.get("title"))
        assert Image.open(BytesIO(b64decode(card[0].get("src").split(",")[1]))).size == (160, 120)
    assert len(page(photos.show(photos.events(), n=2)).xpath("//img")) == 4
    event = photos.event(1)
    assert event.name in page(event).text_content()
    assert len(page(event).xpath("//img")) == photos.summary(1).height


def test_users_text_stays_text(tmp_path):
    taken = [datetime(2021, 6, 5, 10) + timedelta(minutes=n) for n in range(6)]
    rows = pl.DataFrame({"taken": taken}).with_columns(
        pl.lit(MARKUP).alias(name) for name in ("id", "user", "title")
    )
    photos = stored(tmp_path, rows)
    photos.edit.rename(1, MARKUP)
    photos.edit.type(1, MARKUP)
    for shown in (photos.event(1), photos.show(photos.events()), photos.show(photos.items())):
        assert not page(shown).xpath("//script")
        assert page(shown).text_content().count(MARKUP) >= 3


def test_long_and_empty_tables_say_so(tmp_path):
    rows = simulate(500).items
    photos, result = stored(tmp_path, rows), eventlens.detect(rows)
    assert f"first {MOST_ITEMS} of 500 items" in photos.show(photos.items()).html
    assert f"first {MOST_EVENTS} of {result.events.height} events" in result._repr_html_()
    assert "No events" in photos.show(photos.search("xyzzy")).html
    with pytest.raises(eventlens.InputError, match="events, stories or items"):
        photos.show(photos.cameras())
