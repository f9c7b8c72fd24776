import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.evaluate.simulator import Knobs, PostKnobs, simulate, simulate_posts

shares = st.sampled_from([0.0, 0.3, 1.0])
sizes = {
    "items": st.integers(1, 400),
    "seed": st.integers(0, 99),
    "days": st.sampled_from([1, 60, 3000]),
}


def labelled(simulation):
    assert simulation.truth["id"].equals(simulation.items["id"])
    return simulation.items.with_columns(simulation.truth["event"])


@pytest.fixture(scope="module")
def photos():
    return labelled(simulate(30_000, seed=1))


@settings(max_examples=12)
@given(
    **sizes,
    knobs=st.builds(
        Knobs,
        cities=st.sampled_from([None, 1, 700]),
        items_per_user=st.sampled_from([1, 25, 10_000]),
        burst_size=st.sampled_from([0.1, 1, 5]),
        public=shares,
        geotagged=shares,
        no_user=shares,
        wrong_clocks=shares,
        no_words=shares,
        word_noise=shares,
        titles_only=st.booleans(),
    ),
)
def test_any_world_has_exactly_the_photos_asked_for(items, seed, days, knobs):
    rows = labelled(simulate(items, seed=seed, days=days, knobs=knobs))
    assert rows.height == rows["id"].n_unique() == items
    assert not any(rows[column].has_nulls() for column in ("taken", "uploaded", "event"))
    assert rows.filter((pl.col("lat").abs() > 90) | (pl.col("lon").abs() > 180)).is_empty()
    for column, absent in {
        "lat": knobs.geotagged == 0,
        "user": knobs.no_user == 1,
        "tags": knobs.titles_only,
        "description": knobs.titles_only,
    }.items():
        assert not absent or rows[column].null_count() == items


@settings(max_examples=12)
@given(**sizes, knobs=st.builds(PostKnobs, chatter=shares, trickle=shares, retweets=shares))
def test_any_stream_has_exactly_the_posts_asked_for(items, seed, days, knobs):
    rows = labelled(simulate_posts(items, seed=seed, days=days, knobs=knobs))
    assert rows.height == rows["id"].n_unique() == items
    assert not any(column.has_nulls() for column in rows)
    assert (rows["created_at"].max() - rows["created_at"].min()).days < days
    assert knobs.chatter < 1 or rows["event"].n_unique() == items


@pytest.mark.parametrize("generate", [simulate, simulate_posts])
def test_the_seed_fixes_the_stream(generate):
    first = labelled(generate(3000, seed=5))
    assert first.equals(labelled(generate(3000, seed=5)))
    assert not first.equals(labelled(generate(3000, seed=6)))


@pytest.mark.parametrize("generate", [simulate, simulate_posts])
def test_neither_ids_nor_row_order_give_the_event_away(generate):
    rows = labelled(generate(5000))
    for order in (rows, rows.sort("id")):
        assert (order["event"] == order["event"].shift()).mean() < 0.05


@pytest.mark.parametrize(
    "impossible",
    [
        lambda: simulate(0),
        lambda: simulate_posts(10, days=0),
        lambda: Knobs(geotagged=60),
        lambda: Knobs(cities=0),
        lambda: PostKnobs(chatter=-1),
    ],
)
def test_impossible_worlds_are_refused(impossible):
    with pytest.raises(InputError):
        impossible()


def test_sizes_are_like_flickr(photos):
    days = photos.drop_nulls("user").group_by("user", pl.col("taken").dt.date()).len()
    assert 3 < days["len"].mean() < 13
    events = photos.group_by("event").agg(pl.len(), pl.col("user").n_unique())
    assert events["len"].max() > 50 * events["len"].median()
    assert events["user"].max() > 15
    assert 170 < len(photos.write_csv()) / photos.height < 240


def test_the_hard_cases_are_there(photos):
    taken = pl.col("taken")
    right = photos.filter(taken.dt.year() == 2024, taken != pl.col("uploaded"))
    assert (photos["taken"].dt.year() < 2020).any()
    assert (photos["taken"] == photos["uploaded"]).any()
    assert all(photos[name].has_nulls() for name in ("user", "lat", "title", "tags"))
    spans = right.group_by("event").agg(span=taken.max() - taken.min())["span"]
    assert 2 <= spans.max().days <= 6
    days = right.drop_nulls("user").group_by("user", taken.dt.date())
    assert days.agg(pl.col("event").n_unique())["event"].max() > 1


def test_nobody_is_at_two_events_at_once():
    rows = labelled(simulate(10_000, knobs=Knobs(wrong_clocks=0, no_user=0))).sort("user", "taken")
    moves = rows.filter(
        pl.col("user") == pl.col("user").shift(),
        pl.col("event") != pl.col("event").shift(),
        pl.col("taken").diff() < pl.duration(minutes=30),
    )
    assert moves.is_empty()
