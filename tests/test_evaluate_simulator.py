import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eventlens.base.errors import InputError
from eventlens.evaluate.simulator import (
    FamilyKnobs,
    Knobs,
    PostKnobs,
    simulate,
    simulate_family,
    simulate_posts,
)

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


def family(photos, **options):
    return simulate_family(photos // 10, **options)


def accounts(posts, **options):
    knobs = PostKnobs(accounts=40, bots=0.2, links=0.3, geotagged=0.5)
    return simulate_posts(posts, knobs=knobs, **options)


@pytest.mark.parametrize("generate", [simulate, simulate_posts, family, accounts])
def test_the_seed_fixes_the_stream(generate):
    first = labelled(generate(3000, seed=5))
    assert first.equals(labelled(generate(3000, seed=5)))
    assert not first.equals(labelled(generate(3000, seed=6)))


@pytest.mark.parametrize("generate", [simulate, simulate_posts, family, accounts])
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
        lambda: PostKnobs(accounts=0),
        lambda: simulate_family(0),
        lambda: FamilyKnobs(phones=0),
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


@settings(max_examples=20)
@given(
    **sizes,
    knobs=st.builds(
        PostKnobs,
        chatter=shares,
        accounts=st.sampled_from([None, 1, 5]),
        bots=shares,
        links=shares,
        geotagged=shares,
        local=shares,
    ),
)
def test_any_accounts_write_exactly_the_posts_asked_for(items, seed, days, knobs):
    rows = labelled(simulate_posts(items, seed=seed, days=days, knobs=knobs))
    assert rows.height == rows["id"].n_unique() == items
    assert not any(rows[name].has_nulls() for name in ("user", "created_at", "text", "event"))
    people = rows["user"].filter(rows["user"].str.starts_with("user"))
    assert people.n_unique() <= (knobs.accounts or items)
    assert ("lat" in rows.columns) == bool(knobs.geotagged)


def test_bots_repeat_themselves_and_a_page_is_of_one_story():
    rows = labelled(accounts(3000))
    bots = rows.filter(pl.col("user").str.starts_with("bot"))
    assert bots["event"].n_unique() == bots.height > 200
    assert bots["text"].str.head(15).n_unique() <= bots["user"].n_unique()
    rows = labelled(simulate_posts(3000, knobs=PostKnobs(links=0.3)))
    pages = rows.select("event", page=pl.col("text").str.extract(r"/news/(\S+)")).drop_nulls()
    assert pages.n_unique() == pages["page"].n_unique() < pages.height / 2


def test_a_local_story_is_told_from_one_spot_within_hours():
    knobs = PostKnobs(chatter=0, geotagged=0.1, local=1)
    stories = labelled(simulate_posts(1000, knobs=knobs)).group_by("event")
    ranges = stories.agg(pl.col("lat", "created_at").max() - pl.col("lat", "created_at").min())
    assert ranges["lat"].max() < 0.005
    assert ranges["created_at"].max().total_seconds() <= 4 * 3600 + 1


@settings(max_examples=20)
@given(
    st.sampled_from([1, 3, 90]),
    st.integers(0, 99),
    st.builds(
        FamilyKnobs,
        phones=st.sampled_from([1, 4]),
        geotagged=shares,
        captions=shares,
        snaps=shares,
        outings=shares,
        trips=st.sampled_from([0, 6, 400]),
    ),
)
def test_a_family_is_at_one_occasion_at_a_time(days, seed, knobs):
    world = simulate_family(days, seed=seed, knobs=knobs)
    rows = labelled(world).sort("taken")
    assert 0 < rows["user"].n_unique() <= knobs.phones
    assert rows["event"].rle().len() == rows["event"].n_unique()
    assert world.truth.select("event", "story").n_unique() == rows["event"].n_unique()
    # A phone records its place always or never.
    assert rows.select("user", pl.col("lat").is_null()).n_unique() == rows["user"].n_unique()


def test_a_familys_year_has_snaps_parties_and_trips():
    world = simulate_family(365, seed=1)
    events = labelled(world).group_by("event").agg(pl.len(), pl.col("user").n_unique())
    assert (events["len"] == 1).sum() > 100
    assert (events["user"] > 1).sum() > 30
    assert world.truth.group_by("story").agg(pl.col("event").n_unique())["event"].max() > 3
